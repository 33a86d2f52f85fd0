"""Whose an address is: ours, once ours, made to look like ours, malformed or unknown."""

from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from orgmem.domain.addresses import addresses_in, identity
from orgmem.domain.entries import Entry
from orgmem.domain.lookalikes import Lookalikes, difference
from orgmem.domain.records import Record
from orgmem.domain.scopes import ScopeLabel

_KEY = attrgetter("key")


class Verdict(StrEnum):
    KNOWN = "known"
    FORMER = "former"
    LOOK_ALIKE = "look_alike"
    MALFORMED = "malformed"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Holder:
    """An entry that holds or held the address, or the one that it resembles."""

    where: ScopeLabel
    entry: Entry
    address: str  # as that entry writes it
    ended: Entry | None = None  # the revision that replaced or deleted it: when, by whom and why
    now: Entry | None = None  # what that entry is today, if it has ended and was not deleted

    @property
    def key(self) -> str:
        return (self.now or self.ended or self.entry).key


@dataclass(frozen=True, slots=True)
class Whois:
    address: str  # empty if what was asked about is nothing like one, and so may be a secret
    verdict: Verdict
    holders: tuple[Holder, ...] = ()
    problem: str | None = None  # a sentence: what is malformed, or that a checksum fails
    warnings: tuple[str, ...] = ()  # sentences: what memory says against using it
    looked_in: tuple[str, ...] = ()  # the names of the memories that were searched

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.key for each in self.holders))

    @property
    def difference(self) -> str | None:
        if self.verdict not in (Verdict.LOOK_ALIKE, Verdict.MALFORMED) or not self.holders:
            return None
        return difference(self.holders[0].address, self.address, "asked")


class Listed(Record):
    key: str
    current: str | None = None  # what the key holds in its place; nothing if it was deleted
    mark: str = ""  # if the key still holds it, the sentence that says not to use it


class AddressBook(Record):
    """Enough of memory to check files where they are, so that none of them need be sent."""

    ours: dict[str, str]  # address or URL, as it is stored → key
    retired: dict[str, Listed]  # by identity; none of them is ours now
    is_unused: bool = False  # nothing was ever saved, so it is likely the wrong memory


class Holding(NamedTuple):
    """What one scope holds of an address. Entries are in order of key."""

    holders: Sequence[Entry]
    noted_in: Sequence[Entry]
    resembled: str  # the identity of another address, if it looks like one
    resembled_in: Sequence[Entry]


class Holdings:
    """An index of the addresses in a scope's entries."""

    def __init__(self) -> None:
        self._in_values: dict[str, list[Entry]] = {}
        self._in_notes: dict[str, list[Entry]] = {}
        self._lookalikes = Lookalikes()

    def add(self, entry: Entry) -> None:
        self._lookalikes.add(_enter(self._in_values, entry, entry.value))
        _enter(self._in_notes, entry, entry.note)

    def remove(self, entry: Entry) -> None:
        self._lookalikes.remove(_leave(self._in_values, entry, entry.value))
        _leave(self._in_notes, entry, entry.note)

    def of(self, address: str, *, alike: bool = True) -> Holding:
        """Looking for what it resembles takes most of the time."""
        name, resembled = (
            identity(address),
            (alike and self._lookalikes.resembled_by(address)) or "",
        )
        holders, noted_in = self._in_values.get(name, ()), self._in_notes.get(name, ())
        return Holding([*holders], [*noted_in], resembled, [*self._in_values.get(resembled, ())])


def _enter(by_name: dict[str, list[Entry]], entry: Entry, text: str) -> list[str]:
    """Gives the addresses that no other entry holds."""
    names = addresses_in(text)
    for name in names:
        insort(by_name.setdefault(name, []), entry, key=_KEY)
    return [name for name in names if len(by_name[name]) == 1]


def _leave(by_name: dict[str, list[Entry]], entry: Entry, text: str) -> set[str]:
    """Gives the addresses that no other entry holds."""
    names = addresses_in(text)
    for name in names:
        if rest := [each for each in by_name.pop(name) if each is not entry]:
            by_name[name] = rest
    return {name for name in names if name not in by_name}
