"""Finds entries by their words: BM25, in an index that changes one entry at a time."""

import math
import sys
from collections import Counter
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from orgmem.domain.entries import Entry
from orgmem.recall.spellings import Vocabulary
from orgmem.recall.terms import stem_of, telling_words_of, words_holding, words_of

Scores = NDArray[np.float64]

_SATURATION = 0.9  # BM25's k1
_LENGTH_PENALTY = 0.5  # BM25's b
_KEY_WEIGHT = 2
_CHARS_PER_WORD = 6
_MAX_QUERY_TERMS = 128


def count_terms(entry: Entry) -> Counter[str]:
    return Counter(_naming_words(entry) + words_of(entry.value))


def scanned_for(query: str, entries: Mapping[int, Entry]) -> "WordIndex":
    """An index that answers this one query, of entries by slot, in a tenth of the time.

    Of each value it holds only the words that the query's stems occur in, so it forgives no typos
    there.
    """
    stems = {_shared_start(term, stem_of(term)) for term in _terms_of(query)}
    index = WordIndex()
    for slot, entry in entries.items():
        counts = Counter([*_naming_words(entry), *words_holding(entry.value, stems)])
        index.add(slot, counts, length=1 + len(entry.value) // _CHARS_PER_WORD)
    return index


def _shared_start(term: str, stem: str) -> str:
    """`policies` has the stem `polici`, and `policy` is found by `polic`."""
    stem = stem.removesuffix("i") if len(stem) > 3 else stem
    return stem if term.startswith(stem) else term


def _naming_words(entry: Entry) -> list[str]:
    return words_of(entry.key) * _KEY_WEIGHT + words_of(entry.note)


def _terms_of(query: str) -> list[str]:
    return list(dict.fromkeys(telling_words_of(query)))[:_MAX_QUERY_TERMS]


class WordIndex:
    """Entries are known here only by slot, which is their place in an array of scores."""

    def __init__(self) -> None:
        self._terms: dict[int, tuple[str, ...]] = {}
        self._postings: dict[str, dict[int, int]] = {}
        self._arrays: dict[str, tuple[NDArray[np.intp], Scores]] = {}
        self._lengths: Scores = np.zeros(0)
        self._vocabulary = Vocabulary()

    def add(self, slot: int, counts: Counter[str], length: int | None = None) -> None:
        if slot >= len(self._lengths):
            self._lengths = np.pad(self._lengths, (0, slot + 1))
        self._terms[slot] = terms = tuple(map(sys.intern, counts))  # one copy of each word
        self._lengths[slot] = length or counts.total()
        for term, count in zip(terms, counts.values(), strict=True):
            if term not in self._postings:
                self._postings[term] = {}
                self._vocabulary.add(term)
            self._postings[term][slot] = count
            self._arrays.pop(term, None)

    def remove(self, slot: int) -> None:
        self._lengths[slot] = 0
        for term in self._terms.pop(slot):
            del self._postings[term][slot]
            self._arrays.pop(term, None)
            if not self._postings[term]:
                del self._postings[term]
                self._vocabulary.remove(term)

    def scores(self, query: str, slots: int) -> Scores:
        """How much of the query each slot matches, from 0 to 1."""
        terms = _terms_of(query)
        total = np.zeros(slots)
        if not terms or not self._terms:
            return total
        lengths = self._lengths[:slots] * (len(self._terms) / max(1.0, self._lengths.sum()))
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths)
        possible = 0.0
        for term in terms:
            counts = self._occurrences(term, slots)
            holders = float(np.minimum(counts, 1).sum())
            rarity = math.log(1 + (len(self._terms) - holders + 0.5) / (holders + 0.5))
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
