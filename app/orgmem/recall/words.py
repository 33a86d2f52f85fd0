"""Finds entries by their words: BM25, in an index that changes one entry at a time."""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from orgmem.domain.entries import Entry
from orgmem.recall.spellings import Vocabulary
from orgmem.recall.terms import telling_words_of, words_of

Scores = NDArray[np.float64]

_SATURATION = 0.9  # BM25's k1
_LENGTH_PENALTY = 0.5  # BM25's b
_KEY_WEIGHT = 2
_MAX_QUERY_TERMS = 128


def count_terms(entry: Entry) -> Counter[str]:
    return Counter(words_of(entry.key) * _KEY_WEIGHT + words_of(entry.value))


class WordIndex:
    """Entries are known here only by slot, which is their place in an array of scores."""

    def __init__(self) -> None:
        self._counts: dict[int, Counter[str]] = {}
        self._postings: dict[str, dict[int, int]] = {}
        self._arrays: dict[str, tuple[NDArray[np.intp], Scores]] = {}
        self._lengths: Scores = np.zeros(0)
        self._vocabulary = Vocabulary()

    def add(self, slot: int, counts: Counter[str]) -> None:
        if slot >= len(self._lengths):
            self._lengths = np.pad(self._lengths, (0, slot + 1))
        self._counts[slot] = counts
        self._lengths[slot] = counts.total()
        for term, count in counts.items():
            if term not in self._postings:
                self._postings[term] = {}
                self._vocabulary.add(term)
            self._postings[term][slot] = count
            self._arrays.pop(term, None)

    def remove(self, slot: int) -> None:
        self._lengths[slot] = 0
        for term in self._counts.pop(slot):
            del self._postings[term][slot]
            self._arrays.pop(term, None)
            if not self._postings[term]:
                del self._postings[term]
                self._vocabulary.remove(term)

    def scores(self, query: str, slots: int) -> Scores:
        """How much of the query each slot matches, from 0 to 1."""
        terms = list(dict.fromkeys(telling_words_of(query)))[:_MAX_QUERY_TERMS]
        total = np.zeros(slots)
        if not terms or not self._counts:
            return total
        lengths = self._lengths[:slots] * (len(self._counts) / max(1.0, self._lengths.sum()))
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths)
        possible = 0.0
        for term in terms:
            counts = self._occurrences(term, slots)
            holders = float(np.minimum(counts, 1).sum())
            rarity = math.log(1 + (len(self._counts) - holders + 0.5) / (holders + 0.5))
            # Entries are short, so matching more of the query tells more than one rare word does.
            weight = math.sqrt(rarity)
            total += weight * counts / (counts + damping)
            possible += weight
        return total / possible

    def _occurrences(self, term: str, slots: int) -> Scores:
        """How often each slot holds the term; another spelling counts as a part of one."""
        counts = np.zeros(slots)
        for spelling, weight in self._vocabulary.spellings(term).items():
            holders, times = self._array(spelling)
            counts[holders] += weight * times
        return counts

    def _array(self, term: str) -> tuple[NDArray[np.intp], Scores]:
        if term not in self._arrays:
            posting = self._postings[term]
            self._arrays[term] = (
                np.fromiter(posting, np.intp, len(posting)),
                np.fromiter(posting.values(), np.float64, len(posting)),
            )
        return self._arrays[term]
