"""How words, meaning and what was saved together make one order."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from orgmem.domain.entries import Entry
from orgmem.recall.meanings import Comparison
from orgmem.recall.words import Scores

_MIN_COSINE = 0.25  # below this, nearness is chance
_MIN_IF_VAGUE = 0.15
_SHORTLIST = 30  # entries that are compared token by token
_SITTING_SECONDS = 600  # a longer pause between two saves starts another subject
_REACH = 5  # saves, either way
_FALL_OFF = 0.6 ** np.abs(np.arange(-_REACH, _REACH + 1))
_SHARPNESS = 20  # the higher, the more that only the best neighbour counts
_LEAST = 1e-6  # that a match scores
_CODE = re.compile(r"(?<![0-9A-Za-z])(?:0[xX])?+([0-9A-Za-z]{24,})")
_HEX = re.compile("[0-9a-fA-F]+")
_NEAR_MISS = 3  # characters


@dataclass(frozen=True, slots=True)
class Hit:
    entry: Entry
    score: float  # on one scale for all scopes
    nearness: float | None = None  # the cosine, if meaning was used


class Sittings:
    """Facts that are saved one after another tend to share a subject that only some of them name.

    The entries of one change, such as an import, have no order, and so are not neighbours.
    """

    def __init__(self, saved_at: Scores) -> None:
        order = np.argsort(saved_at)
        pauses = np.diff(saved_at[order], prepend=0)
        is_alone = (pauses > 0) & np.append(pauses[1:] > 0, True)
        follows = is_alone & np.roll(is_alone, 1) & (pauses <= _SITTING_SECONDS)
        self._places = np.zeros_like(order)  # on a line, with sittings out of each other's reach
        self._places[order] = np.cumsum(np.where(follows, 1, _REACH + 1))

    def lifted(self, scores: Scores) -> Scores:
        """Each match, moved halfway to the best around it. What did not match stays at 0."""
        matches = np.flatnonzero(scores)
        places, own = self._places[matches], scores[matches]
        line = np.zeros(self._places.max() + 1)
        line[places] = np.exp(_SHARPNESS * own)
        around = np.log(np.convolve(line, _FALL_OFF)[places + _REACH]) / _SHARPNESS
        lifted = np.zeros_like(scores)
        lifted[matches] = (own + around) / 2
        return lifted


def blend(words: Scores, meaning: Comparison, sittings: Sittings) -> Scores:
    """A quarter each for words and whole passages, and half for tokens. 0 is no match."""
    matches = (words > 0) | (meaning.cosines >= _MIN_COSINE)
    if matches.any():  # a vague question is far from every entry, its answer included
        matches |= meaning.cosines >= max(meaning.cosines.max() - _MIN_COSINE, _MIN_IF_VAGUE)
    rough = np.maximum((words + meaning.centred) / 4, _LEAST) * matches
    shortlist = _best_first(sittings.lifted(rough) * meaning.is_embedded)[:_SHORTLIST]
    rough[shortlist] += np.maximum(meaning.by_tokens(shortlist), 0) / 2
    return np.where(meaning.is_embedded, rough, words)


def hits(
    query: str, entries: Mapping[int, Entry], scores: Scores, meaning: Comparison | None
) -> Iterator[Hit]:
    """Best first."""
    codes = _codes_in(query)
    for slot in _best_first(scores):
        if not _is_near_miss(entries[slot], codes):
            nearness = float(meaning.cosines[slot]) if meaning else None
            yield Hit(entries[slot], float(scores[slot]), nearness)


def _best_first(scores: Scores) -> list[int]:
    slots = np.flatnonzero(scores)
    return list(slots[np.argsort(-scores[slots], kind="stable")].tolist())


def _codes_in(text: str) -> set[str]:
    """Whole addresses and hashes. Only hex means the same in either case."""
    return {code.lower() if _HEX.fullmatch(code) else code for code in _CODE.findall(text)}


def _is_near_miss(entry: Entry, asked: set[str]) -> bool:
    """Whether the entry could pass for holding an address that was asked for, and does not."""
    held = _codes_in(f"{entry.value} {entry.note}") if asked else set()
    folded = [code.lower() for code in held]
    return asked.isdisjoint(held) and any(
        process.extractOne(code.lower(), folded, scorer=OSA.distance, score_cutoff=_NEAR_MISS)
        for code in asked
    )
