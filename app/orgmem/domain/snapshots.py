"""A scope's live entries and settings at one moment, and indexes that follow it as it changes."""

import asyncio
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from orgmem.domain.entries import Content, Entry
from orgmem.domain.scopes import Scope, ScopeLabel, ScopeSettings

_SLICE_SECONDS = 0.002
_MAX_TRAIL = 1_000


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


class _Trail(NamedTuple):
    """The keys that have changed, in order, since some earlier snapshot."""

    start: object
    keys: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Immutable, and the same object for as long as the scope is unchanged."""

    scope: Scope
    counter: int
    settings: ScopeSettings
    by_key: Mapping[str, Entry]
    unreadable: tuple[str, ...] = ()  # keys whose stored record is damaged
    # Handed from each of a scope's snapshots to the next, until a purge.
    followers: "dict[object, Follower[Any]]" = field(default_factory=dict, repr=False)
    trail: _Trail = field(default_factory=lambda: _Trail(object()), init=False, repr=False)

    def after(self, revisions: Sequence[Entry], state: ScopeState) -> "Snapshot":
        """The next snapshot, made without reading any entry that these leave alone."""
        by_key, by_id, keys = dict(self.by_key), dict(self.by_id), list[str]()
        for entry in revisions:
            if (old := by_id.pop(entry.id, None)) and by_key.get(old.key) is old:
                keys.append(by_key.pop(old.key).key)
            if not entry.deleted:
                keys.append(entry.key)
                by_key[entry.key] = by_id[entry.id] = entry
        later = Snapshot(self.scope, state.counter, state.settings, by_key, (), self.followers)
        linking = {e.key: e for e in (*self.with_links, *revisions) if by_key.get(e.key) is e}
        vars(later).update(  # as `cached_property` would
            by_id=by_id,
            with_links=_with_links(linking.values()),
            linked_channels=self.linked_channels | channels_linked_from(revisions),
            citation_names=self.citation_names | citations_in(revisions),
        )
        if len(self.trail.keys) < _MAX_TRAIL:
            vars(later)["trail"] = _Trail(self.trail.start, (*self.trail.keys, *keys))
        return later

    def index(self, kind: Callable[[], _Index]) -> _Index:
        """The scope's one index of this kind, moved to this snapshot at the cost of what changed.

        It is good until the next `await`, when another reader may move it.
        """
        return self._follower(kind).jump_to(self)

    async def indexed(self, kind: Callable[[], _Index]) -> _Index:
        """As `index`, letting other work in between."""
        return await self._follower(kind).walk_to(self)

    def _follower(self, kind: Callable[[], _Index]) -> "Follower[_Index]":
        if kind not in self.followers:
            self.followers[kind] = Follower(kind())
        return self.followers[kind]

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """In order of key."""
        return tuple(map(self.by_key.__getitem__, sorted(self.by_key)))

    @cached_property
    def by_id(self) -> Mapping[str, Entry]:
        return {entry.id: entry for entry in self.by_key.values()}

    @cached_property
    def linked_channels(self) -> frozenset[str]:
        """Like `citation_names`, it may still name those of entries that have since changed."""
        return channels_linked_from(self.by_key.values())

    @cached_property
    def citation_names(self) -> frozenset[str]:
        return citations_in(self.by_key.values())

    @cached_property
    def dated(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if entry.review_on)

    @cached_property
    def with_links(self) -> tuple[Entry, ...]:
        return _with_links(self.by_key.values())


def _with_links(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    return tuple(sorted((entry for entry in entries if entry.links), key=lambda entry: entry.key))


class Follower(Generic[_Index]):
    """Moves an index from one snapshot to another, forwards or back."""

    def __init__(self, index: _Index) -> None:
        self._index = index
        self._turn = asyncio.Lock()
        self._held: dict[str, Entry] = {}
        self._at = _Trail(object())

    def jump_to(self, snapshot: Snapshot) -> _Index:
        for _ in self._steps_to(snapshot):
            pass
        return self._index

    async def walk_to(self, snapshot: Snapshot) -> _Index:
        async with self._turn:
            await in_slices(self._steps_to(snapshot))
        return self._index

    def _steps_to(self, snapshot: Snapshot) -> Iterator[None]:
        """One for each entry that differs. It starts again if it was moved between two."""
        held, wanted = self._held, snapshot.by_key
        while self._at is not snapshot.trail:
            (start, ours), (its_start, its) = self._at, snapshot.trail
            between = dict.fromkeys(ours[len(its) :] + its[len(ours) :])
            suspects = between if start is its_start else {**held, **wanted}
            keys = [key for key in suspects if held.get(key) is not wanted.get(key)]
            gone = [held[key] for key in keys if key in held]
            come = [wanted[key] for key in keys if key in wanted]
            self._at = under_way = _Trail(object())
            for entry in (*gone, *come):
                if entry.key in held:
                    self._index.remove(held.pop(entry.key))
                else:
                    self._index.add(entry)
                    held[entry.key] = entry
                yield
                if self._at is not under_way:
                    break
            else:
                self._at = snapshot.trail


async def in_slices(steps: Iterable[object]) -> None:
    """Takes the steps on the event loop, pausing for other work. A thread would hold the GIL."""
    pause_at = time.monotonic() + _SLICE_SECONDS
    for _ in steps:
        if time.monotonic() > pause_at:
            await asyncio.sleep(0)
            pause_at = time.monotonic() + _SLICE_SECONDS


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
        return entries if self.is_as_stored else tuple(map(self.shown, entries))

    @property
    def is_as_stored(self) -> bool:
        """Whether every reader is shown the same."""
        return not (self.snapshot.linked_channels or self.snapshot.citation_names)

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
