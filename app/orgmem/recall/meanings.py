"""Finds entries by meaning: an entry is cut into passages, and is as near as its nearest."""

import asyncio
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

import numpy as np
from pydantic import ConfigDict

from orgmem.domain.entries import Entry
from orgmem.domain.errors import Unreachable
from orgmem.domain.records import Record
from orgmem.domain.snapshots import Snapshot
from orgmem.recall.embedding import Embedder
from orgmem.recall.words import Scores

if TYPE_CHECKING:
    from orgmem.recall.encoder import Encoding

_OPENING_CHARS = 320
_MAX_DEEP_CHARS = 1_000_000  # in a larger scope, only the opening of each value is embedded
_EMBED_CHARS = 2_000  # at a time, so that closing never waits long
_ROWS_AT_ONCE = 200
_MIN_PASSAGE_CHARS = 40
_MAX_PASSAGE_CHARS = 200
_MAX_QUERY_TOKENS = 48  # that are matched one by one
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
    """An entry's passages, as Redis keeps them."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    digest: str  # of the model's name and the text
    vectors: bytes  # a byte for each number of each passage's vector
    tokens: tuple[bytes, ...]  # for each passage, the sign of each number of each token's vector

    @classmethod
    def of(cls, passages: "Sequence[Encoding]", digest: str) -> Self:
        vectors = np.stack([passage.vector for passage in passages])
        scaled = np.round(vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True))
        tokens = tuple(np.packbits(passage.tokens > 0, axis=1).tobytes() for passage in passages)
        return cls(digest=digest, vectors=scaled.astype(np.int8).tobytes(), tokens=tokens)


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


class Passages:
    """Those of a scope's embedded entries, side by side."""

    def __init__(self, rows: Mapping[int, Embedded]) -> None:
        self.slots = np.array([*rows])
        self.tokens = [tokens for row in rows.values() for tokens in row.tokens]
        self.bounds = np.cumsum([0, *(len(row.tokens) for row in rows.values())])  # of each entry
        numbers = np.frombuffer(b"".join(row.vectors for row in rows.values()), np.int8)
        self.vectors = vectors = numbers.reshape(len(self.tokens), -1).astype(np.float32)
        # Nowhere `@`, which starts BLAS threads that spin for milliseconds on a busy machine.
        vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None]
        # What all of the scope has in common, and so what counts for less in a query.
        self.centre = vectors.sum(axis=0) / (len(vectors) + _CENTRE_PRIOR)
        self.commonness = np.vecdot(vectors, self.centre)


class Comparison:
    """How near each slot is to a query. One that is not embedded scores 0."""

    def __init__(self, query: "Encoding", passages: Passages, slots: int) -> None:
        self._passages = passages
        self._asked = query.tokens[:_MAX_QUERY_TOKENS] - passages.centre
        cosines = np.vecdot(passages.vectors, query.vector)
        self._of_passages = cosines - passages.commonness
        self._places = np.full(slots, -1)  # of each slot among the passages' entries
        self._places[passages.slots] = range(len(passages.slots))
        self.is_embedded = self._places >= 0
        self.cosines = self._best(cosines)
        self.centred = self._best(self._of_passages)

    def by_tokens(self, slots: Sequence[int]) -> Scores:
        """How well each token of the query finds its like, as in ColBERT. Slower and finer."""
        asked, width = self._asked, self._asked.shape[1]
        row_bytes = math.ceil(width / 8)
        texts = [self._tokens_of_nearest(place) for place in self._places[slots]]
        packed = np.frombuffer(b"".join(texts), np.uint8).reshape(-1, row_bytes)
        signs = np.unpackbits(packed, axis=1, count=width).astype(np.float32) * 2 - 1
        starts = np.cumsum([0, *map(len, texts)])[:-1] // row_bytes
        matches = np.maximum.reduceat(np.vecdot(signs[:, None], asked), starts)
        scores: Scores = matches.sum(axis=1) / np.sqrt(np.vecdot(asked, asked) * width).sum()
        return scores

    def _tokens_of_nearest(self, place: int) -> bytes:
        start, end = self._passages.bounds[place : place + 2].tolist()
        return self._passages.tokens[int(start + self._of_passages[start:end].argmax())]

    def _best(self, of_passages: Scores) -> Scores:
        of_entries = np.maximum.reduceat(of_passages, self._passages.bounds[:-1], dtype=float)
        return np.where(self.is_embedded, of_entries[self._places], 0)


class _Wanted(NamedTuple):
    entry_id: str
    text: Embeddable


class MeaningIndex:
    """One scope's vectors: taken from the shelf, or else made in the background and left there."""

    def __init__(self, embedder: Embedder, shelf: Shelf) -> None:
        self.embedder = embedder
        self._shelf = shelf
        # By slot. An entry is new, then in the backlog unless the shelf has it, then embedded.
        self._new: dict[int, Entry] = {}
        self._backlog: dict[int, _Wanted] = {}
        self.embedded: dict[int, Embedded] = {}
        self._passages: Passages | None = None
        self._read: list[Snapshot] = []  # what the backlog comes from
        self._worker: asyncio.Task[None] | None = None

    @property
    def backlog_chars(self) -> int:
        return sum(wanted.text.size for wanted in self._backlog.values())

    @property
    def passages(self) -> Passages | None:
        if self.embedded and not self._passages:
            self._passages = Passages(self.embedded)
        return self._passages

    def add(self, slot: int, entry: Entry) -> None:
        self._new[slot] = entry

    def remove(self, slot: int) -> None:
        for stage in (self._new, self._backlog, self.embedded):
            stage.pop(slot, None)
        self._passages = None

    async def look_on_shelf(self, snapshot: Snapshot, chars: int) -> None:
        """For the new entries, which are of this snapshot, whose values are that long in all."""
        self._read = [snapshot]
        depth = None if chars <= _MAX_DEEP_CHARS else _OPENING_CHARS
        while batch := dict(islice(self._new.items(), _ROWS_AT_ONCE)):
            try:
                rows = await self._shelf.some([entry.id for entry in batch.values()])
            except Unreachable:  # words find them, and the next search looks again
                return
            for slot, entry in batch.items():
                text = Embeddable(entry.key, entry.value[:depth], entry.note)
                del self._new[slot]
                if (row := rows.get(entry.id)) and row.digest == text.digest(self.embedder.name):
                    self.embedded[slot], self._passages = row, None
                else:
                    self._backlog[slot] = _Wanted(entry.id, text)

    def work(self) -> asyncio.Task[None] | None:
        """The task that is clearing the backlog, if there is one and the model is ready."""
        if not (self._backlog and self.embedder.is_ready):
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
            made = await self.embedder.embed_passages(passages_of(w.text) for w in batch.values())
            rows = {
                wanted.entry_id: Embedded.of(passages, wanted.text.digest(self.embedder.name))
                for wanted, passages in zip(batch.values(), made, strict=True)
            }
            with suppress(Unreachable):
                await self._shelf.put_many(rows, read=read)
            for slot, wanted in batch.items():
                if self._backlog.get(slot) is wanted:  # it may have changed meanwhile
                    del self._backlog[slot]
                    self.embedded[slot], self._passages = rows[wanted.entry_id], None


def _first_batch(backlog: Iterable[tuple[int, _Wanted]]) -> Iterator[tuple[int, _Wanted]]:
    room = _EMBED_CHARS
    for slot, wanted in backlog:
        yield slot, wanted
        if (room := room - wanted.text.size) <= 0:
            return
