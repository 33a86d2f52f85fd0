"""Tries texts against the guard. It needs no Redis, and stores nothing."""

import json
import sys

from orgmem.cli.keyboard import input_lines
from orgmem.cli.options import THIS_MACHINE, Machine
from orgmem.cli.terminal import dim, show, tell
from orgmem.domain.entries import check_value
from orgmem.domain.errors import InvalidInput
from orgmem.guard import reasons

_SHAPE = 'Each line is a JSON object whose key and value are text: {"key": "...", "value": "..."}.'


def guard(*, machine: Machine = THIS_MACHINE) -> None:
    """Each line of {"key", "value"} is answered at once by a line of {"allowed", "reasons"}.

    A line that cannot be read is refused with its cause, and an empty one is passed over. The
    verdicts do not affect the exit status.

    $ echo '{"key": "db", "value": "the password is in 1Password"}' | orgmem guard
    """
    if sys.stdin.isatty():
        tell(dim(f"{_SHAPE} Ctrl-D ends."))
    for line in input_lines():
        if isinstance(line, str) and not line.strip():
            continue
        try:
            found = reasons(*_entry(line))
        except InvalidInput as problem:
            found = (str(problem),)
        show(json.dumps({"allowed": not found, "reasons": found}))


def _entry(line: str | InvalidInput) -> tuple[str, str]:
    if isinstance(line, InvalidInput):
        raise line
    try:
        entry = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        raise InvalidInput(f"That is not JSON. {_SHAPE}") from None
    match entry:
        case {"value": str(value)} if isinstance(key := entry.get("key", ""), str):
            check_value(value)
            return key, value
        case _:
            raise InvalidInput(_SHAPE)
