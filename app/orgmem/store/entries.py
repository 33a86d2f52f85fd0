"""Reads entries, their revisions and the audit log."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from heapq import nlargest

from orgmem.domain.audit import AuditRecord
from orgmem.domain.damage import NEVER, REPAIR, is_lost, stand_in, unknown_stamp
from orgmem.domain.entries import Action, Entry, RevisionRef
from orgmem.domain.scopes import Scope
from orgmem.domain.snapshots import ScopeState, Snapshot
from orgmem.store.audit_index import AuditIndexes
from orgmem.store.connection import Connection
from orgmem.store.head import Head
from orgmem.store.keyspace import Keyspace, revision_field
from orgmem.store.lookups import Lookup, Pointer, Wanted, look_up, resolve
from orgmem.store.records import all_intact, intact, is_sealed

_BATCH = 200  # revisions a round trip, so that a large load lets other work in between
_STAMP, _TIME = '"stamp":{', '"at":"'


@dataclass(frozen=True, slots=True)
class _Cached:
    snapshot: Snapshot
    audit_length: int
    last_record: str | None  # if the audit log still has it there, all before it is as it was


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
            old = self._cache.get(state.scope)
            new = await self._caught_up(old, state) if old else None
            new = new or await self._load(state, old.snapshot.by_key if old else {})
            self._cache[state.scope] = new
            return new.snapshot

    async def lookup(self, scope: Scope, keys: Sequence[str], head: Head | None = None) -> Lookup:
        """Costs nothing if these keys were read along with `head`."""
        wanted = Wanted(scope, keys)
        if head and head.lookup and head.lookup.wanted == wanted:
            return head.lookup
        _, live_count, found = await look_up(self._connection, self._names, wanted)
        return await resolve(self._connection, self._names, wanted, live_count, found)

    async def revisions(self, refs: Sequence[RevisionRef]) -> list[Entry | None]:
        """Of one scope: a stand-in if damaged, and `None` for any that was purged or never was."""
        if not refs:
            return []
        scope = refs[0].scope
        texts = await self._texts(scope, [revision_field(r.entry_id, r.revision) for r in refs])
        found = [intact(Entry, text) for text in texts]
        if all(entry or ref.revision < 1 for entry, ref in zip(found, refs, strict=True)):
            return found
        mirror = _pointers(await self._connection.call("HGETALL", self._names.mirror(scope)))
        held = {pointer.entry_id: (key, pointer) for key, pointer in mirror.items()}
        return [entry or _stand_in(ref, held) for entry, ref in zip(found, refs, strict=True)]

    async def times(self, last: RevisionRef) -> list[datetime | None]:
        """When each revision up to this one was made, or `None` if it is damaged."""
        fields = [revision_field(last.entry_id, n + 1) for n in range(last.revision)]
        times: list[datetime | None] = []
        for start in range(0, len(fields), _BATCH):
            times += map(_time_in, await self._texts(last.scope, fields[start : start + _BATCH]))
        return times

    async def deleted(self, scope: Scope, limit: int) -> list[Entry]:
        """The revisions that deleted entries, latest first."""
        pointers = _pointers(await self._connection.call("HGETALL", self._names.deleted(scope)))
        keys = nlargest(limit, pointers, key=lambda key: pointers[key].seconds)
        return [e for e in (await self.lookup(scope, keys)).latest.values() if e.deleted]

    async def renamed_from(self, scope: Scope, key: str) -> list[RevisionRef]:
        """The revisions by which entries gave up this key for another."""
        former = await self._connection.call("HGETALL", self._names.former_keys(scope))
        return [
            RevisionRef(scope=scope, entry_id=field.removeprefix(f"{key}:"), revision=revision)
            for field, revision in former.items()
            if field.startswith(f"{key}:") and revision.isdecimal()
        ]

    def forget(self, scope: Scope) -> None:
        self._cache.pop(scope, None)

    def _cached_at(self, state: ScopeState) -> Snapshot | None:
        cached = self._cache.get(state.scope)
        return cached.snapshot if cached and cached.snapshot.counter == state.counter else None

    async def _caught_up(self, old: _Cached, state: ScopeState) -> _Cached | None:
        """By the end of the audit log, if that holds a few revisions and nothing else."""
        scope, start = state.scope, old.audit_length - 1
        if start < 0 or old.snapshot.unreadable:
            return None
        texts = await self._connection.call(
            "LRANGE", self._names.audit(scope), start, start + _BATCH
        )
        if texts[:1] != [old.last_record] or len(texts) > _BATCH:
            return None
        refs = [ref for record in all_intact(AuditRecord, texts[1:]) if (ref := record.ref)]
        fields = [revision_field(ref.entry_id, ref.revision) for ref in refs]
        made = all_intact(Entry, await self._texts(scope, fields))
        if len(made) < len(texts) - 1 or any(map(is_lost, made)):
            return None
        return _Cached(old.snapshot.after(made, state), start + len(texts), texts[-1])

    async def _load(self, state: ScopeState, known: Mapping[str, Entry]) -> _Cached:
        scope, names = state.scope, self._names
        live, mirror, length, last = await self._connection.pipeline(
            [
                ("HGETALL", names.live(scope)),
                ("HGETALL", names.mirror(scope)),
                ("LLEN", names.audit(scope)),
                ("LINDEX", names.audit(scope), -1),
            ],
            atomic=True,
        )
        pointers = _pointers({key: text for key, text in live.items() if mirror.get(key) == text})
        by_key = {k: entry for k, entry in known.items() if Pointer.to(entry) == pointers.get(k)}
        by_key |= await self._fetch(scope, {k: p for k, p in pointers.items() if k not in by_key})
        others = _pointers({key: mirror[key] for key in mirror.keys() - live.keys()})
        missing = (live.keys() | mirror.keys()) - by_key.keys()
        missing -= {key for key, pointer in others.items() if pointer.deleted}
        if missing and length != await self._connection.call("LLEN", names.audit(scope)):
            return await self._load(state, by_key)  # a purge may have come between the reads
        old = self._cache.get(scope)  # its indexes go if another process may have purged an entry
        followers = old.snapshot.followers if old and known.keys() <= mirror.keys() else {}
        damaged = tuple(sorted(missing))
        snapshot = Snapshot(scope, state.counter, state.settings, by_key, damaged, followers)
        return _Cached(snapshot, length, last)

    async def _fetch(self, scope: Scope, pointers: Mapping[str, Pointer]) -> dict[str, Entry]:
        """The intact revisions: one bad record must not take the rest with it."""
        wanted, entries = list(pointers.items()), {}
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            texts = await self._texts(scope, [pointer.field for _, pointer in batch])
            for (key, pointer), text in zip(batch, texts, strict=True):
                if (entry := pointer.revision_in(text)) and not is_lost(entry):
                    entries[key] = entry
        return entries

    async def _texts(self, scope: Scope, fields: Sequence[str]) -> Iterable[str | None]:
        key = self._names.revisions(scope)
        return await self._connection.call("HMGET", key, *fields) if fields else []


def _time_in(text: str | None) -> datetime | None:
    """Far cheaper than parsing the record. Inside a value, these quotes would be escaped."""
    if not text or not is_sealed(text):
        return None
    start = text.index(_TIME, text.rindex(_STAMP)) + len(_TIME)
    return datetime.fromisoformat(text[start : text.index('"', start)])


def _pointers(texts: Mapping[str, str]) -> dict[str, Pointer]:
    return {key: pointer for key, text in texts.items() if (pointer := Pointer.read(key, text))}


def _stand_in(ref: RevisionRef, held: Mapping[str, tuple[str, Pointer]]) -> Entry | None:
    key, latest = held.get(ref.entry_id, ("", None))
    if latest is None or not 0 < ref.revision <= latest.revision:
        return None
    at = datetime.fromtimestamp(latest.seconds, UTC)
    return stand_in(ref, key, unknown_stamp(Action.UPDATE, at))


class AuditLists:
    """By position: 0 is a scope's oldest record."""

    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names
        self.indexes = AuditIndexes(connection, names)

    async def length(self, scope: Scope) -> int:
        return int(await self._connection.call("LLEN", self._names.audit(scope)))

    async def between(self, scope: Scope, start: int, end: int) -> list[AuditRecord]:
        """The records from `start` up to, but without, `end`. A damaged one says that it is."""
        key = self._names.audit(scope)
        texts = await self._connection.call("LRANGE", key, start, end - 1) if start < end else []
        return [intact(AuditRecord, text) or _damaged_record(scope) for text in texts]


def _damaged_record(scope: Scope) -> AuditRecord:
    stamp = unknown_stamp(Action.CONFIGURE, NEVER)
    return AuditRecord(**vars(stamp), scope=scope, setting=f"This record is damaged. {REPAIR}")
