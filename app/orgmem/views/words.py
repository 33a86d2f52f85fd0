"""Counts, times and lists, written the same way in every door."""

from collections.abc import Callable, Sequence
from datetime import datetime
from string import ascii_letters, digits, punctuation

from orgmem.domain.entries import Content, Kind, Stamp
from orgmem.domain.scopes import ScopeLabel

PREVIEW_CHARS = 120
LONGEST_IDENTIFIER = 130  # an uncompressed public key in hex
_UNBROKEN = ascii_letters + digits + punctuation  # as in an address or a URL


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def entries(count: int) -> str:
    return counted(count, "entry", "entries")


def when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def stamped(stamp: Stamp) -> str:
    return f"{stamp.who}, {when(stamp.at)}"


def dotted(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def named(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def preview(value: str, room: int = PREVIEW_CHARS, width: Callable[[str], int] = len) -> str:
    """The start of a value on one line. An address in it is whole, or left out.

    A line break stays in sight: without it, a comment in a query would swallow the next line.
    """
    line = " ".join(" ↵ ".join(value.strip().splitlines()).split(maxsplit=room)[:room])
    if len(line) <= room and width(line) <= room:
        return line
    start = line[: room - 1]
    while width(start) >= room:
        start = start[:-1]
    if line[len(start)] in _UNBROKEN:
        first = line[: len(line) - len(line.lstrip(_UNBROKEN))]
        start = start.rstrip(_UNBROKEN) or (first if len(first) <= LONGEST_IDENTIFIER else start)
    return line if start == line else f"{start.rstrip()}…"


def audience(where: ScopeLabel) -> tuple[str, ...]:
    """Who can see a place, and any standing approval that is on there."""
    readers = f"Visible to {where.readers}".replace("to only ", "only to ", 1)
    return (readers, where.standing_approval) if where.standing_approval else (readers,)


def traits(content: Content) -> list[str]:
    """What sets an entry apart from a plain fact."""
    holding = {
        f"a {content.kind}": content.kind is not Kind.FACT,
        "pinned": content.pinned,
        "protected": content.protected,
        "overrides the org's value": content.overrides_org,
    }
    return [name for name, holds in holding.items() if holds]
