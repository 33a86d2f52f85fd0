"""Which indexed words a typed word may stand for."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from rapidfuzz import process
from rapidfuzz.distance import OSA

from orgmem.recall.terms import COMMON_WORDS, stem_of

_SAME_STEM = 0.7
_TYPO = 0.6
_PART = 0.4
_MAX_SPELLINGS = 30


class Vocabulary:
    def __init__(self) -> None:
        self._by_stem: defaultdict[str, set[str]] = defaultdict(set)
        self._by_length: defaultdict[int, dict[str, None]] = defaultdict(dict)
        self._plain = _Haystack()
        self._codes = _Haystack()  # with a digit in them: addresses, hashes, ids

    def add(self, word: str) -> None:
        self._by_stem[stem_of(word)].add(word)
        self._by_length[len(word)][word] = None
        (self._codes if _has_digit(word) else self._plain).add(word)

    def remove(self, word: str) -> None:
        stem = stem_of(word)
        self._by_stem[stem].remove(word)
        if not self._by_stem[stem]:
            del self._by_stem[stem]
        del self._by_length[len(word)][word]
        (self._codes if _has_digit(word) else self._plain).remove(word)

    def spellings(self, word: str) -> dict[str, float]:
        """Each match with its weight: 1 for the word itself, less the further it is from it."""
        if word.endswith(("+", "#")):
            return {word: 1.0} if word in self._by_length.get(len(word), ()) else {}
        stem = stem_of(word)
        forms = self._by_stem.get(stem, ())
        found = dict.fromkeys(islice(self._parts(word, stem, bool(forms)), _MAX_SPELLINGS), _PART)
        if not forms:
            return found | dict.fromkeys(self._typos(word), _TYPO)
        return found | {form: 1.0 if form == word else _SAME_STEM for form in forms}

    def _parts(self, word: str, stem: str, is_known: bool) -> Iterator[str]:
        """Words that this one is a part of, and short forms of it."""
        if len(word) >= 4 and not is_known:
            yield from self._codes.containing(word)
        if _has_digit(word):
            return
        if len(stem) >= 5:
            yield from self._plain.containing(stem)
        elif len(word) >= (4 if is_known else 3):
            yield from self._plain.containing(f"\n{word}")  # inside a word, this is chance
        for length in range(max(4, len(word) // 2), len(word)):
            if (
                word[:length] in self._by_length.get(length, ())
                and word[:length] not in COMMON_WORDS
            ):
                yield word[:length]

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


class _Haystack:
    """Words joined into one string, which `str.find` scans far faster than a loop could."""

    def __init__(self) -> None:
        self._words: dict[str, None] = {}
        self._joined = ""

    def add(self, word: str) -> None:
        self._words[word] = None
        self._joined = ""

    def remove(self, word: str) -> None:
        del self._words[word]
        self._joined = ""

    def containing(self, part: str) -> Iterator[str]:
        joined = self._joined = self._joined or "\n".join(["", *self._words, ""])
        end = 0
        while (at := joined.find(part, end)) >= 0:
            end = joined.index("\n", at + 1)
            yield joined[joined.rindex("\n", 0, at + 1) + 1 : end]


def _has_digit(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))
