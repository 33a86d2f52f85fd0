"""BIP-39's word lists, and the checksum that a seed phrase carries."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import product

from mnemonic import Mnemonic
from rapidfuzz import process
from rapidfuzz.distance import OSA

LENGTHS = (12, 15, 18, 21, 24)


class Language:
    def __init__(self, wordlist: list[str]) -> None:
        self._wordlist = wordlist
        # The lists keep accents apart from their letters; people type them joined, or not at all.
        accented = " ".join(wordlist)
        self.places = {
            word: place
            for spelling in (re.sub("[\u0300-\u036f]", "", accented), accented)
            for place, word in enumerate(unicodedata.normalize("NFC", spelling).split())
        }

    def readings(self, word: str) -> list[int]:
        """Its place in the list or, if it is mistyped, those of the nearest words."""
        if word in self.places:
            return [self.places[word]]
        slips = 1 if len(word) < 5 else 2
        near = process.extract(word, self._wordlist, scorer=OSA.distance, score_cutoff=slips)
        return [place for _, distance, place in near if distance == near[0][1]]

    def is_valid(self, words: Sequence[str]) -> bool:
        """Whether the checksum holds, once a mistyped word is put right."""
        if len(words) not in LENGTHS or sum(word not in self.places for word in words) > 1:
            return False
        return any(map(_passes_checksum, product(*map(self.readings, words))))


@cache
def languages() -> tuple[list[Language], frozenset[str]]:
    """Each language, and the words of them all."""
    found = [Language(Mnemonic(name).wordlist) for name in sorted(Mnemonic.list_languages())]
    return found, frozenset(word for language in found for word in language.places)


def _passes_checksum(places: Sequence[int]) -> bool:
    """Each word is eleven bits, and the last few bits are the start of a digest of the others."""
    bits = sum(place << 11 * index for index, place in enumerate(reversed(places)))
    checked = len(places) // 3
    digest = hashlib.sha256((bits >> checked).to_bytes(4 * checked)).digest()
    return digest[0] >> (8 - checked) == bits % (1 << checked)
