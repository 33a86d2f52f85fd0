"""Finds entries by meaning: one vector for each passage, and an entry is as near as its nearest."""

import asyncio
import re
import textwrap
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from orgmem.domain.entries import Entry
from orgmem.domain.errors import Unreachable
from orgmem.domain.records import Record
from orgmem.domain.snapshots import Snapshot
from orgmem.recall.embedding import Embedder

Vector = NDArray[np.float32]

_OPENING_CHARS = 320
_MAX_DEEP_CHARS = 1_000_000  # in a larger scope, only the opening of each value is embedded
_EMBED_CHARS = 2_000  # at a time, so that closing never waits long
_ROWS_AT_ONCE = 500
_MIN_PASSAGE_CHARS = 40
_MAX_PASSAGE_CHARS = 200
_CENTRE_PRIOR = 20  # a scope needs about this many passages before its centre means much
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？।])|\n")
# An address or a hash means nothing to a model, and its many tokens drown the words around it.
_IDENTIFIER = re.compile(r"(?<![0-9A-Za-z])(?=[A-Za-z]{0,64}\d)[0-9A-Za-z]{20,}")


class Embeddable(NamedTuple):
    """As much of an entry as is embedded."""

    key: str
    value: str
    note: str

    @property
    def size(self) -> int:
        return sum(map(len, self))

    def digest(self, model_name: str) -> str:
        return sha256("\0".join([model_name, *self]).encode()).hexdigest()[:16]


class Embedded(Record):
    """An entry's vectors as Redis keeps them, a byte for each number."""

    digest: str  # of the model's name and the text
    count: int
    numbers: str

    @classmethod
    def of(cls, vectors: Vector, digest: str) -> Self:
        scaled = np.round(vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True))
        numbers = b64encode(scaled.astype(np.int8).tobytes()).decode()
        return cls(digest=digest, count=len(vectors), numbers=numbers)

    @property
    def vectors(self) -> Vector:
        rows = np.frombuffer(b64decode(self.numbers), np.int8).reshape(self.count, -1)
        vectors: Vector = rows.astype(np.float32)
        vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None]
        return vectors


class Shelf(Protocol):
    """Where vectors outlast a process, under the id of their entry."""

    async def some(self, names: Sequence[str]) -> Mapping[str, Embedded]: ...

    async def put_many(
        self, rows: Mapping[str, Embedded], *, read: Sequence[Snapshot]
    ) -> object: ...


def without_identifiers(text: str) -> str:
    return _IDENTIFIER.sub("", text)


def passages_of(text: Embeddable) -> list[str]:
    """The key with the value's opening, and for a longer value each sentence on its own.

    Among even three other sentences, the one that answers a question is averaged away.
    """
    title = " ".join(word for word in text.key.split("_") if not any(map(str.isdigit, word)))
    value = without_identifiers(text.value)
    opening = f"{title}: {value[:_OPENING_CHARS]}".removeprefix(": ")
    note = [f"{title}: {without_identifiers(text.note)}"] if text.note else []
    rest = dict.fromkeys(_sentences(value) if len(value) > _OPENING_CHARS else ())
    return [opening, *note, *rest]


def _sentences(text: str) -> Iterator[str]:
    """Short ones are joined to the next, and long ones are cut."""
    held = ""
    for sentence in _SENTENCE_END.split(text):
        held = f"{held} {sentence}".strip()
        if len(held) >= _MIN_PASSAGE_CHARS:
            yield from textwrap.wrap(held, _MAX_PASSAGE_CHARS)
            held = ""
    if held:
        yield held


class _Matrix:
    """Entries are known here only by slot, which is their place in an array of scores."""

    def __init__(self) -> None:
        self._vectors: Vector = np.zeros((0, 0), np.float32)
        self._owners: NDArray[np.intp] = np.zeros(0, np.intp)
        self._rows: dict[int, list[int]] = {}
        self._free_rows: list[int] = []
        self._used = 0
        self._centre: tuple[Vector, Vector] | None = None

    def add(self, slot: int, vectors: Vector) -> None:
        rows = self._rows[slot] = [self._take_row(vectors.shape[1]) for _ in vectors]
        self._vectors[rows] = vectors
        self._owners[rows] = slot
        self._centre = None

    def remove(self, slot: int) -> None:
        rows = self._rows.pop(slot, [])
        self._vectors[rows] = 0
        self._free_rows += rows
        self._centre = None

    def __len__(self) -> int:
        return len(self._rows)

    def scores(self, query: Vector, slots: int) -> tuple[Vector, Vector]:
        """How near each slot is, from 0 to 1: as seen from the centre, and as a plain cosine."""
        nearness, plain = np.zeros(slots, np.float32), np.zeros(slots, np.float32)
        if self._rows:
            owners = self._owners[: self._used]
            # Not `@`, which starts BLAS threads that spin for milliseconds on a busy machine.
            cosines = np.vecdot(self._vectors[: self._used], query)
            np.maximum.at(plain, owners, cosines)
            centred = self._from_centre(query, cosines)
            centred[self._free_rows] = 0
            np.maximum.at(nearness, owners, centred)
        return nearness, plain

    def _from_centre(self, query: Vector, cosines: Vector) -> Vector:
        """The cosines as seen from the scope's average, so that what all share counts for less."""
        if self._centre is None:
            vectors = self._vectors[: self._used]
            mean = vectors.sum(axis=0) / (self._used - len(self._free_rows) + _CENTRE_PRIOR)
            self._centre = mean, np.vecdot(vectors, mean)
        centre, overlaps = self._centre
        squared, overlap = centre @ centre, query @ centre
        distances = np.sqrt((1 - 2 * overlaps + squared) * (1 - 2 * overlap + squared))
        centred: Vector = (cosines - overlaps - overlap + squared) / distances
        return centred

    def _take_row(self, width: int) -> int:
        if self._free_rows:
            return self._free_rows.pop()
        if self._used == len(self._owners):
            more = max(8, self._used // 2)
            self._vectors = np.pad(self._vectors.reshape(self._used, width), ((0, more), (0, 0)))
            self._owners = np.pad(self._owners, (0, more))
        self._used += 1
        return self._used - 1


class _Wanted(NamedTuple):
    entry_id: str
    text: Embeddable


class MeaningIndex:
    """One scope's vectors: taken from the shelf, or else made in the background and left there."""

    def __init__(self, embedder: Embedder, shelf: Shelf | None) -> None:
        self._embedder = embedder
        self._shelf = shelf
        self.matrix = _Matrix()
        self._backlog: dict[int, _Wanted] = {}  # by slot
        self._read: list[Snapshot] = []  # what the backlog comes from
        self._worker: asyncio.Task[None] | None = None

    @property
    def backlog_chars(self) -> int:
        return sum(wanted.text.size for wanted in self._backlog.values())

    def remove(self, slot: int) -> None:
        self._backlog.pop(slot, None)
        self.matrix.remove(slot)

    async def add(self, entries: Mapping[int, Entry], snapshot: Snapshot) -> None:
        """New entries by slot. Those that the shelf lacks join the backlog."""
        self._read = [snapshot]
        is_deep = sum(len(each.value) for each in snapshot.by_key.values()) <= _MAX_DEEP_CHARS
        depth = None if is_deep else _OPENING_CHARS
        self._backlog |= {
            slot: _Wanted(entry.id, Embeddable(entry.key, entry.value[:depth], entry.note))
            for slot, entry in entries.items()
        }
        slots = iter(entries)
        with suppress(Unreachable):  # they can be made again
            while self._shelf and (batch := list(islice(slots, _ROWS_AT_ONCE))):
                rows = await self._shelf.some([entries[slot].id for slot in batch])
                for slot in batch:
                    wanted, row = self._backlog.get(slot), rows.get(entries[slot].id)
                    if wanted and row and row.digest == wanted.text.digest(self._embedder.name):
                        self._settle(slot, row)

    def work(self) -> asyncio.Task[None] | None:
        """The task that is clearing the backlog, if there is one and the model is ready."""
        if not (self._backlog and self._embedder.is_ready):
            return None
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._clear_backlog())
        return self._worker

    async def close(self) -> None:
        if self._worker and self._worker.cancel():
            await asyncio.wait([self._worker])

    async def _clear_backlog(self) -> None:
        while batch := dict(_first_batch(reversed(self._backlog.items()))):  # the newest first
            read = self._read
            made = await self._embedder.embed_passages(passages_of(w.text) for w in batch.values())
            rows = {
                wanted.entry_id: Embedded.of(vectors, wanted.text.digest(self._embedder.name))
                for wanted, vectors in zip(batch.values(), made, strict=True)
            }
            with suppress(Unreachable):
                if self._shelf:
                    await self._shelf.put_many(rows, read=read)
            for slot, wanted in batch.items():
                if self._backlog.get(slot) is wanted:  # it may have changed meanwhile
                    self._settle(slot, rows[wanted.entry_id])

    def _settle(self, slot: int, row: Embedded) -> None:
        del self._backlog[slot]
        self.matrix.add(slot, row.vectors)


def _first_batch(backlog: Iterable[tuple[int, _Wanted]]) -> Iterator[tuple[int, _Wanted]]:
    room = _EMBED_CHARS
    for slot, wanted in backlog:
        yield slot, wanted
        if (room := room - wanted.text.size) <= 0:
            return
