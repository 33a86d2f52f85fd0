"""Searches one scope, and decides what indexing a search waits for."""

import asyncio
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from orgmem.domain.entries import Entry
from orgmem.domain.indexes import Follower, in_slices
from orgmem.domain.keys import fold_key
from orgmem.domain.snapshots import Snapshot
from orgmem.recall.meanings import Comparison, MeaningIndex, without_identifiers
from orgmem.recall.ranking import Hit, Sittings, blend, hits
from orgmem.recall.words import WordIndex

if TYPE_CHECKING:
    from orgmem.recall.encoder import Encoding

_MAX_QUERY_CHARS = 2_000
_SCAN_CHARS = 2_000_000  # a command that searches once does not index more than this
# A search waits for a backlog of up to this many characters to be embedded, and not for more.
_AWAITED_CHARS = 600_000
_AWAITED_CHARS_IF_LASTING = 30_000
_PATIENCE_SECONDS = 10  # what is done by then is kept, so the next command has less to do
_FOLLOW_DELAY_SECONDS = 0.25
_NAMED_BONUS = 2.0  # more than any other entry can score


class Index:
    """In a process that `lasts`, no search waits long: the work goes on in the background."""

    def __init__(self, meanings: MeaningIndex | None = None, *, lasts: bool = False) -> None:
        self._meanings = meanings
        self._lasts = lasts
        self._slots = _Slots(meanings)
        self._follower = Follower(self._slots)
        self._may_scan = not lasts
        self._newest = -1
        self._busy = asyncio.Lock()
        self.is_behind = False  # the last search had too many entries to embed first
        self._followed: Snapshot | None = None
        self._background: asyncio.Task[None] | None = None

    async def search(self, snapshot: Snapshot, query: str, limit: int) -> list[Hit]:
        """The entries of this snapshot that match, best first."""
        query, slots = query[:_MAX_QUERY_CHARS].encode(errors="replace").decode(), self._slots
        async with self._busy:
            await self._move_to(snapshot)
        if not (key := fold_key(query)) or not snapshot.by_key:
            return []
        encoding = await self._encoding_of(query)
        async with self._busy:
            await self._move_to(snapshot)  # another search may have moved the index to its own
            scores, meaning = (await self._word_index(query)).scores(query, len(slots)), None
            if encoding and self._meanings and (passages := self._meanings.passages):
                meaning = Comparison(encoding, passages, len(slots))
                scores = blend(scores, meaning, slots.sittings)
            scores = slots.sittings.lifted(scores)
            if key in slots.by_key:
                scores[slots.by_key[key]] += _NAMED_BONUS
            ranked, best = hits(query, slots.entries, scores, meaning), list[Hit]()
            await in_slices(map(best.append, islice(ranked, limit)))  # each may be read whole
            return sorted(best, key=lambda hit: (-hit.score, hit.entry.key))

    def follow(self, snapshot: Snapshot) -> None:
        """Starts to index and embed this snapshot in the background, and returns at once."""
        if snapshot.counter <= self._newest:
            return
        self._followed = snapshot
        if self._background is None or self._background.done():
            self._background = asyncio.create_task(self._catch_up())

    async def close(self) -> None:
        if self._background and self._background.cancel():
            await asyncio.wait([self._background])
        if self._meanings:
            await self._meanings.close()

    async def _encoding_of(self, query: str) -> "Encoding | None":
        """What the query means, once the entries that are worth waiting for are embedded."""
        meanings, words = self._meanings, without_identifiers(query)
        if not (meanings and fold_key(words)):
            return None
        awaited = _AWAITED_CHARS_IF_LASTING if self._lasts else _AWAITED_CHARS
        self.is_behind = is_long = meanings.backlog_chars > awaited
        if is_long and not (self._lasts or meanings.embedded):
            return None
        embedder = meanings.embedder
        embedder.start()
        if not (self._lasts or embedder.is_being_fetched):
            await embedder.wait()
        if not embedder.is_ready:
            return None
        if (worker := meanings.work()) and not is_long:
            _, unfinished = await asyncio.wait([worker], timeout=_PATIENCE_SECONDS)
            self.is_behind = bool(unfinished)
        return await embedder.embed_query(words)

    async def _word_index(self, query: str) -> WordIndex:
        may_scan, self._may_scan = self._may_scan, False
        if may_scan and self._slots.chars > _SCAN_CHARS:
            return await asyncio.to_thread(WordIndex.for_query, query, dict(self._slots.entries))
        await in_slices(self._slots.count_words())
        return self._slots.words

    async def _catch_up(self) -> None:
        while self._followed:
            await asyncio.sleep(_FOLLOW_DELAY_SECONDS)
            snapshot, self._followed = self._followed, None
            async with self._busy:
                if snapshot.counter > self._newest:  # or a search has already gone further
                    await self._move_to(snapshot)
                    await in_slices(self._slots.count_words())
            if self._meanings:
                await self._meanings.embedder.wait()
                self._meanings.work()

    async def _move_to(self, snapshot: Snapshot) -> None:
        self._newest = max(self._newest, snapshot.counter)
        await self._follower.walk_to(snapshot.by_key)
        if self._meanings:
            await self._meanings.look_on_shelf(snapshot, self._slots.chars)


class _Slots:
    """Gives each entry its place in the arrays of scores, and tells the other indexes."""

    def __init__(self, meanings: MeaningIndex | None) -> None:
        self.entries: dict[int, Entry] = {}
        self.by_key: dict[str, int] = {}
        self.chars = 0  # of all values
        self.words = WordIndex()
        self._meanings = meanings
        self._free: list[int] = []
        self._uncounted: set[int] = set()  # not among `words` yet
        self._saved_at: dict[int, float] = {}  # in order of slot; 0 for a free one
        self._sittings: Sittings | None = None

    def __len__(self) -> int:
        return len(self._saved_at)

    @property
    def sittings(self) -> Sittings:
        self._sittings = self._sittings or Sittings(np.array([*self._saved_at.values()]))
        return self._sittings

    def add(self, entry: Entry) -> None:
        slot = self.by_key[entry.key] = self._free.pop() if self._free else len(self)
        self.entries[slot] = entry
        self.chars += len(entry.value)
        self._saved_at[slot], self._sittings = entry.value_stamp.at.timestamp(), None
        self._uncounted.add(slot)
        if self._meanings:
            self._meanings.add(slot, entry)

    def remove(self, entry: Entry) -> None:
        self._free.append(slot := self.by_key.pop(entry.key))
        del self.entries[slot]
        self.chars -= len(entry.value)
        self._saved_at[slot], self._sittings = 0, None
        if slot in self._uncounted:
            self._uncounted.remove(slot)
        else:
            self.words.remove(slot, entry)
        if self._meanings:
            self._meanings.remove(slot)

    def count_words(self) -> Iterator[None]:
        while self._uncounted:
            slot = self._uncounted.pop()
            self.words.add(slot, self.entries[slot])
            yield
