"""Searches one scope, and keeps up with it by indexing only what changed."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from orgmem.domain.entries import Entry
from orgmem.domain.errors import Misconfigured
from orgmem.domain.keys import fold_key
from orgmem.domain.snapshots import Snapshot
from orgmem.recall.embedding import Embedder
from orgmem.recall.meanings import MeaningIndex, passages_of
from orgmem.recall.words import Scores, WordIndex, count_terms

_MAX_QUERY_CHARS = 2_000
_TOKENISE_CHARS = 16_000  # at a time: a few milliseconds of work
_EMBED_CHARS = 2_000  # at a time, so that closing never waits long
_FOLLOW_DELAY_SECONDS = 0.25  # a command that writes and exits never loads the model

_NAMED_BONUS = 2.0  # more than any other entry can score


@dataclass(frozen=True, slots=True)
class Hit:
    entry: Entry
    score: float  # on one scale for all scopes


class Index:
    """`patience` is how many seconds searches may spend waiting for one backlog to be embedded."""

    def __init__(self, embedder: Embedder | None, *, patience: float = 10.0) -> None:
        self._embedder = embedder
        self._patience = patience
        self._words = WordIndex()
        self._meanings = MeaningIndex()
        self._entries: dict[int, Entry] = {}  # by slot
        self._slots: dict[str, int] = {}  # by entry id
        self._free_slots: list[int] = []
        self._synced: Snapshot | None = None
        self._newest = -1
        self._syncing = asyncio.Lock()
        self._followed: Snapshot | None = None
        self._follower: asyncio.Task[None] | None = None
        self._backlog: dict[int, Entry] = {}  # by slot
        self._worker: asyncio.Task[None] | None = None
        self._wait_until: float | None = None

    async def search(self, snapshot: Snapshot, query: str, limit: int) -> list[Hit]:
        """The entries of this snapshot that match, best first."""
        query = query[:_MAX_QUERY_CHARS].encode(errors="replace").decode()
        key = fold_key(query)
        if not key or not snapshot.by_key or limit < 1:
            await self._sync(snapshot)
            return []
        vector = None
        if self._embedder:
            vector = await self._embedder.embed_query(query)
            await self._sync(snapshot)
            await self._wait_for_backlog()
        # Nothing is awaited after this, so no other search can move the index to its snapshot.
        await self._sync(snapshot)
        slots = len(self._entries) + len(self._free_slots)
        scores = self._words.scores(query, slots)
        if vector is not None:
            nearness, matches = self._meanings.scores(vector, slots)
            scores += nearness * (matches | (scores > 0))
        if named := snapshot.by_key.get(key):
            scores[self._slots[named.id]] += _NAMED_BONUS
        return self._best(scores, limit)

    def follow(self, snapshot: Snapshot) -> None:
        """Starts to index and embed this snapshot in the background, and returns at once."""
        if snapshot.counter <= self._newest:
            return
        self._followed = snapshot
        if self._follower is None or self._follower.done():
            self._follower = asyncio.create_task(self._catch_up())

    async def close(self) -> None:
        for task in (self._follower, self._worker):
            if task and task.cancel():
                await asyncio.wait([task])

    def _best(self, scores: Scores, limit: int) -> list[Hit]:
        slots = np.flatnonzero(scores)
        if len(slots) > limit:
            slots = slots[np.argpartition(scores[slots], -limit)[-limit:]]
        hits = [Hit(self._entries[slot], float(scores[slot])) for slot in slots.tolist()]
        return sorted(hits, key=lambda hit: (-hit.score, hit.entry.key))

    async def _catch_up(self) -> None:
        while self._followed:
            await asyncio.sleep(_FOLLOW_DELAY_SECONDS)
            snapshot, self._followed = self._followed, None
            if snapshot.counter > self._newest:  # or a search has already gone further
                await self._sync(snapshot)

    async def _sync(self, snapshot: Snapshot) -> None:
        self._newest = max(self._newest, snapshot.counter)
        async with self._syncing:
            if snapshot is not self._synced:
                self._synced = None  # in case this is cancelled half-way
                batches = list(_batches(self._drop_outdated(snapshot), _TOKENISE_CHARS))
                for batch in batches:
                    counting = map(count_terms, batch)
                    counts = await asyncio.to_thread(list, counting) if batches[1:] else counting
                    for entry, terms in zip(batch, counts, strict=True):
                        self._words.add(self._place(entry), terms)
                self._synced = snapshot
        if self._embedder and self._backlog and (self._worker is None or self._worker.done()):
            self._wait_until = None
            self._worker = asyncio.create_task(self._embed_backlog(self._embedder))

    def _drop_outdated(self, snapshot: Snapshot) -> list[Entry]:
        """Forgets text that the snapshot no longer holds, and returns what is new in it."""
        for slot, known in list(self._entries.items()):
            current = snapshot.by_key.get(known.key)
            if current is known:
                continue
            if current and (current.id, current.value) == (known.id, known.value):
                self._entries[slot] = current
                continue
            del self._entries[slot], self._slots[known.id]
            self._backlog.pop(slot, None)
            self._words.remove(slot)
            self._meanings.remove(slot)
            self._free_slots.append(slot)
        return [entry for entry in snapshot.by_key.values() if entry.id not in self._slots]

    def _place(self, entry: Entry) -> int:
        slot = self._free_slots.pop() if self._free_slots else len(self._entries)
        self._entries[slot], self._slots[entry.id] = entry, slot
        if self._embedder:
            self._backlog[slot] = entry
        return slot

    async def _wait_for_backlog(self) -> None:
        if self._worker and self._backlog:
            self._wait_until = self._wait_until or time.monotonic() + self._patience
            if (left := self._wait_until - time.monotonic()) > 0:
                await asyncio.wait([self._worker], timeout=left)

    async def _embed_backlog(self, embedder: Embedder) -> None:
        while self._backlog:
            batch = next(_batches(self._backlog.values(), _EMBED_CHARS))
            slots = [self._slots[entry.id] for entry in batch]
            try:
                embedded = await embedder.embed_passages(map(passages_of, batch))
            except Misconfigured:
                return  # the next search meets the same error, and has someone to tell
            for slot, entry, vectors in zip(slots, batch, embedded, strict=True):
                if self._backlog.get(slot) is entry:  # it may have changed meanwhile
                    del self._backlog[slot]
                    self._meanings.add(slot, vectors)


def _batches(entries: Iterable[Entry], chars: int) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        batch.append(entry)
        size += len(entry.key) + len(entry.value)
        if size >= chars:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
