"""The terminal door. A run imports only the command that it names, so that it starts quickly."""

import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from orgmem.cli import catalog, terminal
from orgmem.cli.terminal import UsageError
from orgmem.domain.errors import Error

_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main() -> NoReturn:
    # asyncio would swap the default handler for one that cannot interrupt a wait for input.
    signal.signal(signal.SIGINT, lambda *caught: signal.default_int_handler(*caught))
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        # Or Python's own last flush would fail, and say so.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _PIPE_CLOSED
    except Exception as error:  # noqa: BLE001 - its message may quote a secret, so only its place
        place = traceback.extract_tb(error.__traceback__)[-1]
        terminal.complain(
            f"orgmem failed unexpectedly: {type(error).__name__} at {place.filename}:"
            f"{place.lineno}. Please report it."
        )
        status = 1
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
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
        case _ if command := catalog.find(arguments):
            from orgmem.cli.parsing import invoke

            return invoke(command, arguments[len(command.words) :])
        case [family] | [family, "--help" | "-h"] if catalog.family(family):
            terminal.show(*catalog.family_overview(family))
        case _:
            raise catalog.no_such_command(arguments)
    return 0


def _command_first(arguments: Sequence[str]) -> list[str]:
    """Options such as `--env-file` may also stand before the command."""
    match arguments:
        case ["--env-file" | "--profile" | "--project" as option, value, *rest]:
            return _command_first([f"{option}={value}", *rest])
        case [option, *rest] if option.startswith("--") and option not in ("--help", "--version"):
            rest = _command_first(rest)
            command = catalog.find(rest)
            return [*command.words, option, *rest[len(command.words) :]] if command else [option]
        case _:
            return list(arguments)
