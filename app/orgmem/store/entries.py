"""Reads entries and their revisions."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from heapq import nlargest
from itertools import islice

from orgmem.domain.entries import Entry, RevisionRef
from orgmem.domain.scopes import Scope
from orgmem.domain.snapshots import ScopeState, Snapshot
from orgmem.store.connection import Connection
from orgmem.store.head import Head
from orgmem.store.keyspace import Keyspace, counter_of, field_of, revision_field
from orgmem.store.lookups import Lookup, Wanted, look_up
from orgmem.store.records import Damaged, parse

_BATCH = 200  # revisions a round trip, so that a large load lets other work in between


@dataclass(frozen=True, slots=True)
class _Cached:
    snapshot: Snapshot
    pointers: Mapping[str, str]


class Entries:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names
        self._cache: dict[Scope, _Cached] = {}
        self._loading: defaultdict[Scope, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def snapshot(self, state: ScopeState) -> Snapshot:
        """All of a scope. Costs nothing while its counter stands, and else only what changed."""
        if current := self._cached_at(state):
            return current
        async with self._loading[state.scope]:
            if current := self._cached_at(state):
                return current
            cached = self._cache[state.scope] = await self._load(state)
            return cached.snapshot

    async def lookup(self, scope: Scope, keys: Sequence[str], head: Head | None = None) -> Lookup:
        """Costs nothing if these keys were read along with `head`."""
        wanted = Wanted(scope, keys)
        if head and head.lookup and head.lookup.wanted == wanted:
            return head.lookup
        _, live_count, texts = await look_up(self._connection, self._names, wanted)
        return Lookup.parse(wanted, live_count, texts)

    async def revisions(self, refs: Sequence[RevisionRef]) -> list[Entry | None]:
        """Revisions of one scope, with `None` for any that was purged or never was."""
        if not refs:
            return []
        fields = [revision_field(ref.entry_id, ref.revision) for ref in refs]
        texts = await self._texts(refs[0].scope, fields)
        return [None if text is None else parse(Entry, text) for text in texts]

    async def deleted(self, scope: Scope, limit: int) -> list[Entry]:
        """The revisions that deleted entries, latest first."""
        pointers = await self._connection.call("HVALS", self._names.deleted(scope))
        fields = [field_of(pointer) for pointer in nlargest(limit, pointers, key=counter_of)]
        texts = await self._texts(scope, fields) if fields else []
        return [parse(Entry, text) for text in texts if text]

    async def renamed_from(self, scope: Scope, key: str) -> list[RevisionRef]:
        """The revisions by which entries gave up this key for another."""
        former = await self._connection.call("HGETALL", self._names.former_keys(scope))
        return [
            RevisionRef(scope=scope, entry_id=field.removeprefix(f"{key}:"), revision=revision)
            for field, revision in former.items()
            if field.startswith(f"{key}:")
        ]

    def forget(self, scope: Scope) -> None:
        self._cache.pop(scope, None)

    def _cached_at(self, state: ScopeState) -> Snapshot | None:
        cached = self._cache.get(state.scope)
        return cached.snapshot if cached and cached.snapshot.counter == state.counter else None

    async def _load(self, state: ScopeState) -> _Cached:
        scope, old = state.scope, self._cache.get(state.scope)
        pointers: dict[str, str] = await self._connection.call("HGETALL", self._names.live(scope))
        kept = old.snapshot.by_key.items() if old else ()
        by_key = {k: entry for k, entry in kept if old and old.pointers[k] == pointers.get(k)}
        missing = (key for key in pointers if key not in by_key)
        while batch := list(islice(missing, _BATCH)):
            texts = await self._texts(scope, [field_of(pointers[key]) for key in batch])
            for key, text in zip(batch, texts, strict=True):
                with suppress(Damaged):  # one bad record must not take the rest with it
                    by_key[key] = parse(Entry, text or "")
        unreadable = tuple(sorted(pointers.keys() - by_key.keys()))
        if unreadable and pointers != await self._connection.call(
            "HGETALL", self._names.live(scope)
        ):
            return await self._load(state)  # no damage: a purge came between the two reads
        return _Cached(Snapshot(scope, state.counter, state.settings, by_key, unreadable), pointers)

    async def _texts(self, scope: Scope, fields: Sequence[str]) -> list[str | None]:
        texts: list[str | None] = await self._connection.call(
            "HMGET", self._names.revisions(scope), *fields
        )
        return texts
