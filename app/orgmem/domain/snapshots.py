"""A scope's live entries and settings at one moment."""

import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from orgmem.domain.entries import Content, Entry
from orgmem.domain.indexes import EntryIndex, Follower
from orgmem.domain.scopes import Scope, ScopeLabel, ScopeSettings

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
    followers: "dict[object, Follower[Any]]" = field(default_factory=dict, repr=False)

    def after(self, revisions: Sequence[Entry], state: ScopeState) -> "Snapshot":
        """The next snapshot, made without reading any entry that these leave alone."""
        by_key, by_id = dict(self.by_key), dict(self.by_id)
        for entry in revisions:
            if (old := by_id.pop(entry.id, None)) and by_key.get(old.key) is old:
                del by_key[old.key]
            if not entry.deleted:
                by_key[entry.key] = by_id[entry.id] = entry
        later = Snapshot(self.scope, state.counter, state.settings, by_key, (), self.followers)
        linking = {e.key: e for e in (*self.with_links, *revisions) if by_key.get(e.key) is e}
        vars(later).update(  # as `cached_property` would
            by_id=by_id,
            with_links=_with_links(linking.values()),
            linked_channels=self.linked_channels | channels_linked_from(revisions),
            citation_names=self.citation_names | citations_in(revisions),
        )
        return later

    def index(self, kind: Callable[[], _Index]) -> _Index:
        """The scope's one index of this kind, moved to this snapshot at the cost of what changed.

        It is good until the next `await`, when another reader may move it.
        """
        return self._follower(kind).jump_to(self.by_key)

    async def indexed(self, kind: Callable[[], _Index]) -> _Index:
        """As `index`, letting other work in between."""
        return await self._follower(kind).walk_to(self.by_key)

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
