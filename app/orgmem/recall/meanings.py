"""Finds entries by meaning: one vector for each passage, and an entry is as near as its nearest."""

import re
import textwrap
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from orgmem.domain.entries import Entry

Vector = NDArray[np.float32]

_OPENING_CHARS = 320
_MIN_PASSAGE_CHARS = 40
_MAX_PASSAGE_CHARS = 200
_MIN_COSINE = 0.25  # below this, nearness is chance
_CENTRE_PRIOR = 20  # a scope needs about this many passages before its centre means much
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？।])|\n")
# An address or a hash means nothing to a model, and its many tokens drown the words around it.
_IDENTIFIER = re.compile(r"(?<![0-9A-Za-z])(?=[A-Za-z]{0,64}\d)[0-9A-Za-z]{20,}")


def passages_of(entry: Entry) -> list[str]:
    """The key with the value's opening, and for a longer value each sentence on its own.

    Among even three other sentences, the one that answers a question is averaged away.
    """
    title = " ".join(word for word in entry.key.split("_") if not any(map(str.isdigit, word)))
    value = _IDENTIFIER.sub("", entry.value)
    opening = f"{title}: {value[:_OPENING_CHARS]}".removeprefix(": ")
    return [opening, *dict.fromkeys(_sentences(value) if len(value) > _OPENING_CHARS else ())]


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


class MeaningIndex:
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

    def scores(self, query: Vector, slots: int) -> tuple[Vector, NDArray[np.bool_]]:
        """How near each slot is, from 0 to 1, and whether that alone makes it a match."""
        nearness, matches = np.zeros(slots, np.float32), np.zeros(slots, np.bool_)
        if self._rows:
            owners = self._owners[: self._used]
            # Not `@`, which starts BLAS threads that spin for milliseconds on a busy machine.
            cosines = np.vecdot(self._vectors[: self._used], query)
            matches[owners[cosines >= _MIN_COSINE]] = True
            centred = self._from_centre(query, cosines)
            centred[self._free_rows] = 0
            np.maximum.at(nearness, owners, centred)
        return nearness, matches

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
            more = max(64, self._used)
            self._vectors = np.pad(self._vectors.reshape(self._used, width), ((0, more), (0, 0)))
            self._owners = np.pad(self._owners, (0, more))
        self._used += 1
        return self._used - 1
