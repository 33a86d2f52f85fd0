"""How the guard writes its word lists and patterns, and spares most texts most of them.

A pattern that is tried at every character costs as much as all the rest of a check. So one pass
finds every detector's clues, which are fixed strings, and patterns are tried only near those.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from ahocorasick_rs import AhoCorasick, Implementation

from orgmem.domain.patterns import pattern


def vocabulary(words: str) -> frozenset[str]:
    """A set of words, written with spaces between them and `+` for a space inside one."""
    return frozenset(word.replace("+", " ") for word in words.split())


def any_of(words: Iterable[str]) -> str:
    """Finds the longest of these words. Branching on the first letter makes it thrice as quick."""
    by_initial = groupby(sorted(words, reverse=True), key=lambda word: word[0])
    return "|".join(f"{first}(?:{'|'.join(w[1:] for w in rest)})" for first, rest in by_initial)


_ONLY_LETTERS = bytes(code if code > 127 or chr(code).isalpha() else 32 for code in range(256))
_FOREIGN_MARK = pattern(r"[^\x00-\x7f](?<!\w)")
_CLUES: list[str] = []


def letters_of(text: str) -> str:
    """With a space in place of everything else."""
    letters = text.encode().translate(_ONLY_LETTERS).decode()
    return letters if letters.isascii() else _FOREIGN_MARK.sub(" ", letters)


def clues(fragments: Iterable[str], *, whole: bool = False) -> frozenset[str]:
    """Have every passage look for these, in lower case. Only their letters need agree."""
    edge = " " * whole
    wanted = frozenset(f"{edge}{letters_of(fragment)}{edge}" for fragment in fragments)
    _CLUES.extend(wanted.difference(_CLUES))
    return wanted


def find_clues(letters: str) -> dict[str, list[int]]:
    """The clues that occur, and where the first letter of each is."""
    places = defaultdict(list)
    finder = _finder(len(_CLUES))
    for index, start, _ in finder.find_matches_as_indexes(f" {letters} ", overlapping=True):
        clue = _CLUES[index]
        places[clue].append(start if clue[0] == " " else start - 1)
    return places


@lru_cache(1)
def _finder(count: int) -> AhoCorasick:
    return AhoCorasick(_CLUES[:count], implementation=Implementation.DFA)
