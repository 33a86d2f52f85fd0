"""Finds entries by their words: BM25, in an index that changes one entry at a time."""

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from orgmem.domain.entries import Entry
from orgmem.recall.terms import COMMON_WORDS, stem_of, telling_words_of, words_holding, words_of

Scores = NDArray[np.float64]  # one for each slot

_SATURATION = 0.9  # BM25's k1
_LENGTH_PENALTY = 0.5  # BM25's b
_KEY_WEIGHT = 2
_CHARS_PER_WORD = 6
_MAX_QUERY_TERMS = 128
_MIN_CODE_CHARS = 20
_MIN_CODE_DIGITS = 7
_LIKE_CODE = re.compile(r"[a-f]+|.*\d.*")

# How much another spelling counts for, where the word itself counts for 1.
_SAME_STEM = 0.7
_TYPO = 0.6
_PART = 0.4
_MAX_PARTS = 30


class WordIndex:
    """Entries are known here only by slot, which is their place in an array of scores."""

    def __init__(self) -> None:
        self._size = 0
        self._postings: dict[str, array[int]] = {}  # a slot, how often it holds the word, and so on
        self._lengths: Scores = np.zeros(0)
        self._vocabulary = _Vocabulary()
        # One to a line. Nearly each is unique, so indexing them would cost much and save little.
        self._codes: dict[int, str] = {}

    @classmethod
    def for_query(cls, query: str, entries: Mapping[int, Entry]) -> "WordIndex":
        """An index that answers this one query, made in a fraction of the time.

        Of each value it holds only the words that the query's stems occur in, so it forgives no
        typos there.
        """
        index, stems = cls(), set(map(_shared_start, _terms_of(query)))
        for slot, entry in entries.items():
            words = [*_naming_words(entry), *words_holding(entry.value, stems)]
            index._hold(slot, words, length=1 + len(entry.value) // _CHARS_PER_WORD)
        return index

    def add(self, slot: int, entry: Entry) -> None:
        words = _words_in(entry)
        self._hold(slot, words, len(words))

    def remove(self, slot: int, entry: Entry) -> None:
        self._size -= 1
        self._lengths[slot] = 0
        self._codes.pop(slot, None)
        for word in self._postings.keys() & _words_in(entry):
            posting = self._postings[word]
            at = 2 * (np.frombuffer(posting, np.intc)[::2] == slot).argmax()
            del posting[at : at + 2]
            if not posting:
                del self._postings[word]
                self._vocabulary.remove(word)

    def scores(self, query: str, slots: int) -> Scores:
        """How much of the query each slot matches, from 0 to 1."""
        terms = _terms_of(query)
        total = np.zeros(slots)
        if not terms or not self._size:
            return total
        self._make_room(slots)
        lengths = self._lengths[:slots] * (self._size / max(1.0, self._lengths.sum()))
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths)
        possible = 0.0
        for term in terms:
            counts = self._in_words(term, slots)
            # Among enough addresses, any short word of a sentence turns up by chance.
            if len(terms) <= 2 or _LIKE_CODE.fullmatch(term):
                counts += self._in_codes(term, slots)
            holders = float(np.minimum(counts, 1).sum())
            rarity = math.log(1 + (self._size - holders + 0.5) / (holders + 0.5))
            # Entries are short, so matching more of the query tells more than one rare word does.
            weight = math.sqrt(rarity)
            total += weight * counts / (counts + damping)
            possible += weight
        return total / possible

    def _make_room(self, slots: int) -> None:
        if slots > len(self._lengths):
            self._lengths = np.pad(self._lengths, (0, slots))

    def _hold(self, slot: int, words: list[str], length: int) -> None:
        self._make_room(slot + 1)
        self._lengths[slot] = length
        self._size += 1
        codes = []
        for word, count in Counter(words).items():
            if posting := self._postings.get(word):
                posting.append(slot)
                posting.append(count)
            elif _is_code(word):
                codes.append(word)
            else:
                self._postings[word] = array("i", (slot, count))
                self._vocabulary.add(word)
        if codes:
            self._codes[slot] = "\n".join(["", *codes, ""])

    def _in_words(self, term: str, slots: int) -> Scores:
        """How often each slot holds the term; another spelling counts as a part of one."""
        counts = np.zeros(slots)
        for spelling, weight in self._vocabulary.spellings(term).items():
            holders, times = np.array(self._postings[spelling]).reshape(-1, 2).T
            counts[holders] += weight * times
        return counts

    def _in_codes(self, term: str, slots: int) -> Scores:
        counts, whole = np.zeros(slots), f"\n{term}\n"
        if len(term) >= 4 and term not in self._postings:
            holders = [slot for slot, codes in self._codes.items() if term in codes]
            exact = [slot for slot in holders if whole in self._codes[slot]]
            counts[exact or holders] = 1 if exact else _PART
        return counts


def _words_in(entry: Entry) -> list[str]:
    return _naming_words(entry) + words_of(entry.value)


def _naming_words(entry: Entry) -> list[str]:
    return words_of(entry.key) * _KEY_WEIGHT + words_of(entry.note)


def _terms_of(query: str) -> list[str]:
    return list(dict.fromkeys(telling_words_of(query)))[:_MAX_QUERY_TERMS]


def _shared_start(term: str) -> str:
    """`policies` has the stem `polici`, and `policy` is found by `polic`."""
    stem = stem_of(term)
    stem = stem.removesuffix("i") if len(stem) > 3 else stem
    return stem if term.startswith(stem) else term


class _Vocabulary:
    """Which indexed words a typed word may stand for."""

    def __init__(self) -> None:
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        self._by_length: defaultdict[int, dict[str, None]] = defaultdict(dict)
        self._joined = ""  # one to a line, which `str.find` scans far faster than a loop could

    def add(self, word: str) -> None:
        self._by_stem[stem_of(word)].append(word)
        self._by_length[len(word)][word], self._joined = None, ""

    def remove(self, word: str) -> None:
        stem, self._joined = stem_of(word), ""
        self._by_stem[stem].remove(word)
        if not self._by_stem[stem]:
            del self._by_stem[stem]
        del self._by_length[len(word)][word]

    def spellings(self, word: str) -> dict[str, float]:
        """Each match with its weight."""
        if word.endswith(("+", "#")):
            return {word: 1.0} if self._holds(word) else {}
        stem = stem_of(word)
        forms = self._by_stem.get(stem, ())
        found = dict.fromkeys(islice(self._parts(word, stem, bool(forms)), _MAX_PARTS), _PART)
        if not forms:
            return found | dict.fromkeys(self._typos(word), _TYPO)
        return found | {form: 1.0 if form == word else _SAME_STEM for form in forms}

    def _holds(self, word: str) -> bool:
        return word in self._by_length.get(len(word), ())

    def _containing(self, part: str) -> Iterator[str]:
        self._joined = self._joined or "\n".join(["", *chain(*self._by_length.values()), ""])
        joined, end = self._joined, 0
        while (at := joined.find(part, end)) >= 0:
            end = joined.index("\n", at + 1)
            yield joined[joined.rindex("\n", 0, at + 1) + 1 : end]

    def _parts(self, word: str, stem: str, is_known: bool) -> Iterator[str]:
        """Words that this one is a part of, and short forms of it."""
        if len(word) >= 4 and not is_known:
            yield from filter(_has_digit, self._containing(word))
        if _has_digit(word):
            return
        if len(stem) >= 5:
            yield from self._containing(stem)
        elif len(word) >= (4 if is_known else 3):
            yield from self._containing(f"\n{word}")  # inside a word, this is chance
        starts = (word[:length] for length in range(max(4, len(word) // 2), len(word)))
        yield from (start for start in starts if self._holds(start) and start not in COMMON_WORDS)

    def _typos(self, word: str) -> Iterator[str]:
        # A code with another character is another thing: 2026 and 2027, or two addresses.
        if len(word) < 4 or _has_digit(word):
            return
        edits = 1 if len(word) < 8 else 2
        for length in range(len(word) - edits, len(word) + edits + 1):
            known = self._by_length.get(length, {}).keys()
            for close, _, _ in process.extract(
                word, known, scorer=OSA.distance, score_cutoff=edits
            ):
                # Change or drop one letter of four, and it is nearly always another word.
                if len(word) > 4 or set(word) <= set(close):
                    yield close


def _is_code(word: str) -> bool:
    """An address, a hash or a long number."""
    least = _MIN_CODE_DIGITS if word.isdigit() else _MIN_CODE_CHARS
    return len(word) >= least and not word.isalpha()


def _has_digit(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))
