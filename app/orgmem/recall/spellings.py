"""Which indexed terms a typed word may stand for."""

from collections.abc import Collection, Iterator
from itertools import islice

from rapidfuzz import process
from rapidfuzz.distance import OSA

_TYPO_WEIGHT = 0.6
_PART_WEIGHT = 0.4
_MAX_SPELLINGS = 50


class Vocabulary:
    def __init__(self, terms: Collection[str]) -> None:
        self._terms = terms
        self._listed = list(terms)
        self._joined = "\n" + "\n".join(terms) + "\n"

    def spellings(self, term: str, word: str) -> dict[str, float]:
        """Terms that match `word`, whose stem is `term`, each with a weight of up to 1."""
        found: dict[str, float] = {}
        if len(term) >= 4:
            found |= dict.fromkeys(islice(self._containing(term), _MAX_SPELLINGS), _PART_WEIGHT)
        if term in self._terms:
            found[term] = 1.0
        elif len(word) >= 4 and not word.isdigit():
            edits = 1 if len(word) < 8 else 2
            close = process.extract(term, self._listed, scorer=OSA.distance, score_cutoff=edits)
            found |= {spelling: _TYPO_WEIGHT for spelling, _, _ in close}
        return found

    def _containing(self, part: str) -> Iterator[str]:
        end = 0
        while (at := self._joined.find(part, end)) >= 0:
            end = self._joined.index("\n", at + 1)
            yield self._joined[self._joined.rindex("\n", 0, at + 1) + 1 : end]
