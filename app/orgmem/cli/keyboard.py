"""What a person types, or what a pipe holds in their place."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from orgmem.cli.terminal import is_attended, tell
from orgmem.domain.errors import Forbidden, InvalidInput

MAX_LINE_BYTES = 1 << 20
YES = ("y", "yes", "yes please", "confirm", "approve")
NO = ("n", "no", "no thanks", "cancel", "decline")


class Keyboard(Protocol):
    async def read(self, label: str = "", default: str = "") -> str | None:
        """`default` if nothing is typed, and `None` at the end of input."""
        ...


class Pipe:
    """A line for each question. Nothing is echoed, since a line may hold a secret."""

    def __init__(self) -> None:
        self._lines = input_lines()

    async def read(self, label: str = "", default: str = "") -> str | None:
        line = next(self._lines, None)
        if isinstance(line, InvalidInput):
            raise line
        return line if line is None else line or default


def terminal_keyboard(completions: Sequence[str] = ()) -> Keyboard:
    from orgmem.cli.line_editor import Terminal  # slow to import, and `--yes` has no use for it

    return Terminal(completions)


def check_can_confirm(yes: bool) -> None:
    if not yes and not is_attended():
        raise Forbidden(
            "Nothing was changed: a person must confirm this, and there is no terminal to ask "
            "at. Run it at a terminal, or confirm it with --yes."
        )


def check_is_person(deed: str) -> None:
    """There is no `--yes` for these, and a piped yes does not count: an agent could give either."""
    if not is_attended():
        raise Forbidden(f"Only a person at a terminal can {deed}. Nothing was changed.")


async def require_yes(question: str) -> None:
    answer = await terminal_keyboard().read(f"{question} [y/n]")
    if (answer or "").strip().lower() not in YES:
        raise Forbidden("Cancelled. Nothing was changed.")


def input_lines() -> Iterator[str | InvalidInput]:
    """Each line of standard input as soon as it ends, or why it cannot be read."""
    stream = sys.stdin.buffer
    while line := stream.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = stream.readline(MAX_LINE_BYTES)
            yield InvalidInput(f"That line is longer than {MAX_LINE_BYTES:,} bytes.")
            continue
        try:
            yield line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            yield InvalidInput("That line is not UTF-8 text.")


def read_bytes(path: str, limit: int) -> bytes:
    """A file, or for `-` standard input, up to one byte past the limit."""
    if path == "-":
        if sys.stdin.isatty():
            tell("Reading standard input. End it with Ctrl-D.")
        return sys.stdin.buffer.read(limit + 1)
    try:
        with Path(path).open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:  # the name stays out: it may be a secret in the wrong place
        raise InvalidInput(f"Cannot read that file: {error.strerror}.") from None
