"""Searches one scope, and keeps up with it by indexing only what changed."""

import asyncio
import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
from rapidfuzz.distance import OSA

from orgmem.domain.entries import Entry
from orgmem.domain.keys import fold_key
from orgmem.domain.snapshots import Snapshot
from orgmem.recall.embedding import Embedder
from orgmem.recall.meanings import MeaningIndex, Shelf, Vector, without_identifiers
from orgmem.recall.words import Scores, WordIndex, count_terms, scanned_for

_MAX_QUERY_CHARS = 2_000
_TOKENISE_CHARS = 16_000  # at a time: a few milliseconds of work
_SCAN_CHARS = 2_000_000  # a command that searches once does not index more than this
# A search waits for a backlog of up to this many characters to be embedded, and not for more.
_AWAITED_CHARS = 600_000
_AWAITED_CHARS_IF_LASTING = 30_000
_PATIENCE_SECONDS = 10  # what is done by then is kept, so the next command has less to do
_FOLLOW_DELAY_SECONDS = 0.25

_NAMED_BONUS = 2.0  # more than any other entry can score
_MIN_COSINE = 0.25  # below this, nearness is chance
_CODE = re.compile(r"(?<![0-9A-Za-z])(?:0[xX])?+([0-9A-Za-z]{24,})")
_HEX = re.compile("[0-9a-fA-F]+")
_NEAR_MISS = 3  # characters


@dataclass(frozen=True, slots=True)
class Hit:
    entry: Entry
    score: float  # on one scale for all scopes
    nearness: float | None = None  # the cosine, if meaning was used


class Index:
    """In a process that `lasts`, no search waits long: the work goes on in the background."""

    def __init__(
        self, embedder: Embedder | None, shelf: Shelf | None = None, *, lasts: bool = False
    ) -> None:
        self._embedder = embedder
        self._lasts = lasts
        self._words = WordIndex()
        self._meanings = embedder and MeaningIndex(embedder, shelf)
        self._entries: dict[int, Entry] = {}  # by slot
        self._slots: dict[str, int] = {}  # by entry id
        self._free_slots: list[int] = []
        self._uncounted: dict[int, Entry] = {}  # by slot: not in the word index yet
        self._may_scan = not lasts
        self._synced: Snapshot | None = None
        self._newest = -1
        self._busy = asyncio.Lock()
        self.is_behind = False  # the last search had too many entries to embed first
        self._followed: Snapshot | None = None
        self._follower: asyncio.Task[None] | None = None

    async def search(self, snapshot: Snapshot, query: str, limit: int) -> list[Hit]:
        """The entries of this snapshot that match, best first."""
        query = query[:_MAX_QUERY_CHARS].encode(errors="replace").decode()
        async with self._busy:
            await self._sync(snapshot)
        if not (key := fold_key(query)) or not snapshot.by_key or limit < 1:
            return []
        vector = await self._meaning_of(query)
        async with self._busy:
            await self._sync(snapshot)  # another search may have moved the index to its own
            slots = len(self._entries) + len(self._free_slots)
            scores, cosines = (await self._word_index(query)).scores(query, slots), None
            if self._meanings and vector is not None:
                nearness, cosines = self._meanings.matrix.scores(vector, slots)
                scores += nearness * ((cosines >= _MIN_COSINE) | (scores > 0))
            if named := snapshot.by_key.get(key):
                scores[self._slots[named.id]] += _NAMED_BONUS
            codes = _codes_in(query)
            hits = (h for h in self._ranked(scores, cosines) if not _is_near_miss(h.entry, codes))
            return sorted(islice(hits, limit), key=lambda hit: (-hit.score, hit.entry.key))

    def follow(self, snapshot: Snapshot) -> None:
        """Starts to index and embed this snapshot in the background, and returns at once."""
        if snapshot.counter <= self._newest:
            return
        self._followed = snapshot
        if self._follower is None or self._follower.done():
            self._follower = asyncio.create_task(self._catch_up())

    async def close(self) -> None:
        if self._follower and self._follower.cancel():
            await asyncio.wait([self._follower])
        if self._meanings:
            await self._meanings.close()

    def _ranked(self, scores: Scores, cosines: Vector | None) -> Iterator[Hit]:
        slots = np.flatnonzero(scores)
        for slot in slots[np.argsort(-scores[slots], kind="stable")].tolist():
            nearness = None if cosines is None else float(cosines[slot])
            yield Hit(self._entries[slot], float(scores[slot]), nearness)

    async def _meaning_of(self, query: str) -> Vector | None:
        """The query's vector, once the entries that are worth waiting for have theirs."""
        embedder, meanings, words = self._embedder, self._meanings, without_identifiers(query)
        if not (embedder and meanings and fold_key(words)):
            return None
        awaited = _AWAITED_CHARS_IF_LASTING if self._lasts else _AWAITED_CHARS
        is_brief = meanings.backlog_chars <= awaited
        self.is_behind = not is_brief
        if not (self._lasts or is_brief or len(meanings.matrix)):
            return None
        embedder.start()
        if not (self._lasts or embedder.is_being_fetched):
            await embedder.wait()
        if not embedder.is_ready:
            return None
        if (worker := meanings.work()) and is_brief:
            _, unfinished = await asyncio.wait([worker], timeout=_PATIENCE_SECONDS)
            self.is_behind = bool(unfinished)
        return await embedder.embed_query(words)

    async def _word_index(self, query: str) -> WordIndex:
        may_scan, self._may_scan = self._may_scan, False
        if may_scan and sum(len(entry.value) for entry in self._uncounted.values()) > _SCAN_CHARS:
            return await asyncio.to_thread(scanned_for, query, self._entries)
        await self._count()
        return self._words

    async def _catch_up(self) -> None:
        while self._followed:
            await asyncio.sleep(_FOLLOW_DELAY_SECONDS)
            snapshot, self._followed = self._followed, None
            async with self._busy:
                if snapshot.counter > self._newest:  # or a search has already gone further
                    await self._sync(snapshot)
                    await self._count()
            if self._embedder and self._meanings:
                await self._embedder.wait()
                self._meanings.work()

    async def _sync(self, snapshot: Snapshot) -> None:
        self._newest = max(self._newest, snapshot.counter)
        if snapshot is self._synced:
            return
        # By identity, which is far quicker than reading a field of each entry.
        held = {id(entry): entry for entry in snapshot.by_key.values()}
        self._drop_outdated(snapshot, held)
        known = set(map(id, self._entries.values()))
        new = {self._place(entry): entry for id_, entry in held.items() if id_ not in known}
        self._uncounted |= new
        self._synced = snapshot
        if self._meanings:
            await self._meanings.add(new, snapshot)

    async def _count(self) -> None:
        batches = list(_batches(self._uncounted))
        for batch in batches:
            counting = map(count_terms, batch.values())
            counts = await asyncio.to_thread(list, counting) if batches[1:] else counting
            for slot, terms in zip(batch, counts, strict=True):
                self._words.add(slot, terms)
                del self._uncounted[slot]

    def _drop_outdated(self, snapshot: Snapshot, held: Container[int]) -> None:
        for slot in [slot for slot, known in self._entries.items() if id(known) not in held]:
            known = self._entries[slot]
            current = snapshot.by_key.get(known.key)
            if current and _searched(current) == _searched(known):
                self._entries[slot] = current
                continue
            del self._entries[slot], self._slots[known.id]
            if not self._uncounted.pop(slot, None):
                self._words.remove(slot)
            if self._meanings:
                self._meanings.remove(slot)
            self._free_slots.append(slot)

    def _place(self, entry: Entry) -> int:
        slot = self._free_slots.pop() if self._free_slots else len(self._entries)
        self._entries[slot], self._slots[entry.id] = entry, slot
        return slot


def _searched(entry: Entry) -> tuple[str, ...]:
    return entry.id, entry.value, entry.note


def _codes_in(text: str) -> set[str]:
    """Whole addresses and hashes. Only hex means the same in either case."""
    return {code.lower() if _HEX.fullmatch(code) else code for code in _CODE.findall(text)}


def _is_near_miss(entry: Entry, asked: set[str]) -> bool:
    """Whether the entry could pass for holding an address that was asked for, and does not."""
    held = _codes_in(f"{entry.value} {entry.note}") if asked else set()
    return asked.isdisjoint(held) and any(
        OSA.distance(one.lower(), other.lower(), score_cutoff=_NEAR_MISS) <= _NEAR_MISS
        for one in asked
        for other in held
    )


def _batches(entries: Mapping[int, Entry]) -> Iterator[dict[int, Entry]]:
    batch, size = dict[int, Entry](), 0
    for slot, entry in entries.items():
        batch[slot] = entry
        size += len(entry.key) + len(entry.value)
        if size >= _TOKENISE_CHARS:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch
