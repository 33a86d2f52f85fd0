"""A scope's live entries and settings at one moment, and indexes that follow it as it changes."""

import asyncio
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from orgmem.domain.entries import Content, Entry
from orgmem.domain.scopes import Scope, ScopeLabel, ScopeSettings

_SLICE_SECONDS = 0.002  # of indexing, before the event loop has a turn


class EntryIndex(Protocol):
    """Starts empty. A changed entry is removed as it was, and then added as it is."""

    def add(self, entry: Entry, /) -> None: ...

    def remove(self, entry: Entry, /) -> None: ...


_Index = TypeVar("_Index", bound=EntryIndex)


@dataclass(frozen=True, slots=True)
class ScopeState:
    """What a decision about a scope rests on. Every commit raises the counter."""

    scope: Scope
    counter: int
    settings: ScopeSettings


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Immutable, and the same object for as long as the scope is unchanged."""

    scope: Scope
    counter: int
    settings: ScopeSettings
    by_key: Mapping[str, Entry]
    unreadable: tuple[str, ...] = ()  # keys whose stored record is damaged
    # Handed from each of a scope's snapshots to the next, until a purge.
    followers: "dict[object, _Follower[Any]]" = field(default_factory=dict, repr=False)

    def index(self, kind: Callable[[], _Index]) -> _Index:
        """The scope's one index of this kind, moved to this snapshot at the cost of what changed.

        It is good until the next `await`, when another reader may move it.
        """
        follower = self._follower(kind)
        for _ in follower.steps_to(self.by_key):
            pass
        return follower.index

    async def indexed(self, kind: Callable[[], _Index]) -> _Index:
        """As `index`, letting other work in between. What is done is kept if it is cancelled."""
        follower = self._follower(kind)
        async with follower.turn:
            pause_at = time.monotonic() + _SLICE_SECONDS
            for _ in follower.steps_to(self.by_key):
                if time.monotonic() > pause_at:
                    await asyncio.sleep(0)
                    pause_at = time.monotonic() + _SLICE_SECONDS
        return follower.index

    def _follower(self, kind: Callable[[], _Index]) -> "_Follower[_Index]":
        if kind not in self.followers:
            self.followers[kind] = _Follower(kind())
        return self.followers[kind]

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """In order of key."""
        return tuple(self.by_key[key] for key in sorted(self.by_key))

    @cached_property
    def by_id(self) -> Mapping[str, Entry]:
        return {entry.id: entry for entry in self.by_key.values()}

    @cached_property
    def shortest_first(self) -> tuple[Entry, ...]:
        return tuple(sorted(self.by_key.values(), key=lambda entry: len(entry.value)))

    @cached_property
    def linked_channels(self) -> frozenset[str]:
        return channels_linked_from(self.by_key.values())

    @cached_property
    def citation_names(self) -> frozenset[str]:
        return citations_in(self.by_key.values())

    @cached_property
    def dated(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if entry.review_on)

    @cached_property
    def with_links(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if entry.links)


class _Follower(Generic[_Index]):
    def __init__(self, index: _Index) -> None:
        self.index = index
        self.turn = asyncio.Lock()
        self._held: dict[str, Entry] = {}
        self._at: object = None

    def steps_to(self, by_key: Mapping[str, Entry]) -> Iterator[None]:
        """One for each entry that differs. It starts again if it was moved between two."""
        held = self._held
        while self._at is not by_key:
            self._at = under_way = object()
            gone = [entry for key, entry in held.items() if by_key.get(key) is not entry]
            come = [entry for key, entry in by_key.items() if held.get(key) is not entry]
            for entry in (*gone, *come):
                if entry.key in held:
                    self.index.remove(held.pop(entry.key))
                else:
                    self.index.add(entry)
                    held[entry.key] = entry
                yield
                if self._at is not under_way:
                    break
            else:
                self._at = by_key


def channels_linked_from(contents: Iterable[Content]) -> frozenset[str]:
    return frozenset(filter(None, (s.channel_id for each in contents for s in each.sources)))


def citations_in(contents: Iterable[Content]) -> frozenset[str]:
    return frozenset(s.citation.name for each in contents for s in each.sources if s.citation)


@dataclass(frozen=True)
class ScopeView:
    """A snapshot that its reader has been found to be allowed to see.

    Show `entries` and `get`: the snapshot's own still hold sources that this reader may not see.
    """

    where: ScopeLabel
    snapshot: Snapshot
    max_entries: int
    shown: Callable[[Entry], Entry] = field(default=lambda entry: entry, compare=False)

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        entries = self.snapshot.entries
        differs = self.snapshot.linked_channels or self.snapshot.citation_names
        return tuple(map(self.shown, entries)) if differs else entries

    def get(self, key: str) -> Entry | None:
        entry = self.snapshot.by_key.get(key)
        return entry and self.shown(entry)

    @property
    def used(self) -> int:
        return len(self.snapshot.by_key) + len(self.snapshot.unreadable)

    @property
    def room(self) -> int:
        return max(self.max_entries - self.used, 0)

    @property
    def usage(self) -> str:
        unreadable = self.snapshot.unreadable
        usage = f"{self.used:,} of {self.max_entries:,}"
        return f"{usage} (damaged: {', '.join(unreadable)})" if unreadable else usage


_Owner = TypeVar("_Owner")
_Result = TypeVar("_Result")


def kept_while_alive(compute: Callable[[_Owner], _Result]) -> Callable[[_Owner], _Result]:
    """Caches by identity and goes with the argument, so that no purged text outlives its entry."""
    results: dict[int, _Result] = {}

    def cached(owner: _Owner) -> _Result:
        if id(owner) not in results:
            results[id(owner)] = compute(owner)
            weakref.finalize(owner, results.pop, id(owner), None).atexit = False
        return results[id(owner)]

    return cached
