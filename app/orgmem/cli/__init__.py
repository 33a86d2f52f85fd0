"""The terminal door. A run imports only the command that it names, so that it starts quickly."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from orgmem.cli import catalog, terminal
from orgmem.cli.terminal import UsageError
from orgmem.domain.errors import Error

# At Python's 700, a short command spends much of its life looking for garbage that is not there.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main() -> NoReturn:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # Looking for pydantic's plugins means reading every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # asyncio would swap the default handler for one that cannot interrupt a wait for input.
    signal.signal(signal.SIGINT, lambda *caught: signal.default_int_handler(*caught))
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed, as some schedulers leave it
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    try:
        status = run(sys.argv[1:])
    except* KeyboardInterrupt:
        status = _INTERRUPTED
    except* BrokenPipeError:
        status = _PIPE_CLOSED
    except* Exception as group:  # noqa: BLE001 - the last resort
        terminal.complain(_unexpected(group.exceptions[0]))
        status = 1
    if status:  # what could not be written must not fail again in Python's last flush
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # nor is there any need to look on the way out
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        _check_is_text(arguments)
        return _dispatch(_command_first(arguments))
    except Error as error:
        terminal.complain(str(error))
        return 2 if isinstance(error, UsageError) else 1


def _dispatch(arguments: list[str]) -> int:
    match arguments:
        case ["--version", *_]:
            from importlib.metadata import version

            terminal.show(f"orgmem {version('orgmem')}")
        case [] | ["--help" | "-h", *_] | ["help"]:
            terminal.show(*catalog.overview())
        case ["help", *topic]:
            return _dispatch([*topic, "--help"])
        case [family, "list", *rest] if catalog.family(family):
            return _dispatch([family, *rest])
        case _ if command := catalog.find(arguments):
            from orgmem.cli.parser import Parser

            return Parser(command).run(arguments[len(command.words) :])
        case [family] | [family, "--help" | "-h"] if catalog.family(family):
            terminal.show(*catalog.family_overview(family))
        case _:
            raise catalog.no_such_command(arguments)
    return 0


def _check_is_text(arguments: Sequence[str]) -> None:
    try:
        "".join(arguments).encode()
    except UnicodeEncodeError:
        raise UsageError("The command line holds bytes that are not UTF-8 text.") from None


def _unexpected(error: Exception) -> str:
    """Its own message may quote a secret, so this gives only its kind and its place."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"orgmem failed unexpectedly: {type(error).__name__} at {place.filename}:{place.lineno}. "
        "Please report it."
    )


def _command_first(arguments: Sequence[str]) -> list[str]:
    """Options such as `--env-file` may also stand before the command, or between its words."""
    match arguments:
        case ["--env-file" | "--profile" | "--project" as option, value, *rest]:
            return _command_first([f"{option}={value}", *rest])
        case [option, *rest] if option.startswith("--") and option not in ("--help", "--version"):
            rest = _command_first(rest)
            command = catalog.find(rest)
            return [*command.words, option, *rest[len(command.words) :]] if command else [option]
        case [family, "--env-file" | "--project" as option, value, word, *rest] if (
            f"{family} {word}" in catalog.COMMANDS
        ):
            return [family, word, option, value, *rest]
        case _:
            return list(arguments)
