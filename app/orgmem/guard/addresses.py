"""Warnings about addresses: one that was mistyped, and one made to look like a stored one."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile, zip_longest
from operator import eq

from orgmem.domain.addresses import find_addresses
from orgmem.domain.cards import CardWarning, WarningKind
from orgmem.domain.entries import Entry
from orgmem.domain.snapshots import kept_while_alive
from orgmem.guard.checksums import failed_checksum

# Wallets and explorers shorten an address to about 0x742…bD28, so that is what a poisoner
# matches. Among hex addresses, seven digits agree by chance in one pair of a hundred million.
_LEAST_AT_EACH_END = 3
_LEAST_AT_BOTH_ENDS = 7
_SHARED_BY_A_CHAIN = re.compile(r"0x|[a-z]{2,6}1[qp]?(?=[a-z0-9]{25,}$)|")

_ByEnds = dict[str, list[str]]


def address_warnings(key: str, value: str, stored: Iterable[Entry]) -> list[CardWarning]:
    """What to show on the card for this value. `stored` includes the entry's previous value."""
    addresses = dict.fromkeys(find_addresses(value))
    if not addresses:
        return []
    warnings = [
        CardWarning(
            WarningKind.CHECKSUM,
            key,
            f"{address} fails its {checksum} checksum, so it may hold a typo. "
            "Check it against its source; it will be saved exactly as written.",
        )
        for address in addresses
        if (checksum := failed_checksum(address))
    ]
    return warnings + list(_lookalike_warnings(key, value, stored))


def _lookalike_warnings(key: str, value: str, stored: Iterable[Entry]) -> Iterator[CardWarning]:
    proposed = _by_ends(value)
    seen: set[str] = set()
    for entry in stored:
        known = _stored_by_ends(entry)
        for ends in sorted(known.keys() & proposed.keys()):
            for address in proposed[ends]:
                original = None if address in seen else _imitated(address, known[ends])
                if original:
                    seen.add(address)
                    yield _lookalike_caution(key, address, entry.key, original)


def _imitated(address: str, known: list[str]) -> str | None:
    body = _body(address)
    bodies = {_body(other): other for other in known}
    if body in bodies:  # the entry lists both, so they are known to be two addresses
        return None
    for other_body, other in bodies.items():
        alike = _same_start(body, other_body) + _same_start(body[::-1], other_body[::-1])
        if alike >= _LEAST_AT_BOTH_ENDS:
            return other
    return None


def _same_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _lookalike_caution(key: str, address: str, stored_key: str, original: str) -> CardWarning:
    pairs = zip_longest(_comparable(original), _comparable(address))
    marks = "".join(" " if old == new else "^" for old, new in pairs).rstrip()
    whose = "the address saved now" if stored_key == key else f"an address in {stored_key}"
    return CardWarning(
        WarningKind.LOOKALIKE,
        key,
        f"{address} starts and ends like {whose}, but its middle differs. That is how address "
        "poisoning works: check every character against a source you trust.",
        detail=f"stored {original}\nnew    {address}\n       {marks}",
    )


@kept_while_alive
def _stored_by_ends(entry: Entry) -> _ByEnds:
    return _by_ends(entry.value)


def _by_ends(value: str) -> _ByEnds:
    index: _ByEnds = {}
    for address in dict.fromkeys(find_addresses(value)):
        body = _body(address)
        ends = body[:_LEAST_AT_EACH_END] + body[-_LEAST_AT_EACH_END:]
        index.setdefault(ends.lower(), []).append(address)
    return index


def _comparable(address: str) -> str:
    """In hex, letter case is only a checksum; in base58 it is part of the address."""
    return address.lower() if address[:2] in ("0x", "0X") else address


def _body(address: str) -> str:
    return _SHARED_BY_A_CHAIN.sub("", _comparable(address), count=1)
