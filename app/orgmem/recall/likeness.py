"""Whether two entries look like one fact. Built for precision: a false alarm teaches people to
click past warnings, and `payroll_wallet` beside `treasury_wallet` is how teams name things."""

import re
import zlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from rapidfuzz.distance import OSA

from orgmem.domain.addresses import find_addresses
from orgmem.domain.cards import CautionKind
from orgmem.domain.entries import Content
from orgmem.recall.terms import COMMON_WORDS, stem_of, words_of

_FILLER = frozenset({"the", "our", "my", "of", "for", "current", "new", "address", "addr"})
# Words that say only what the value plainly is.
_IMPLIED = {"address": {"wallet"}, "url": {"url", "link"}, "email": {"email", "mail"}, "": set()}
_URL_OR_EMAIL = re.compile(r"(?P<url>https?://\S+)|(?P<email>[^\s@]+@[^\s@]+)")
_NEGATIONS = frozenset({"no", "not", "never", "t", "without", "except"})
_MIN_SENTENCE_WORDS = 4  # shorter values, such as "30 days", are equal by chance
_MIN_SHARED = 0.8
_VOWELS = frozenset("aeiouy")


@dataclass(frozen=True, slots=True)
class Profile:
    """What is compared of an entry."""

    name: tuple[str, ...]  # the key's words that tell it from others
    shape: str
    text: str  # the value, with only its case and spacing evened out
    words: frozenset[str]
    figures: tuple[str, ...]  # numbers, addresses and negations: a reworded fact keeps them all
    buckets: tuple[Hashable, ...]  # alike profiles share one, so few need comparing

    @classmethod
    def of(cls, content: Content) -> Self:
        value = " ".join(content.value.split())
        shape = _shape_of(value)
        all_words = words_of(content.key)
        kept = [word for word in all_words if word not in _FILLER and word not in _IMPLIED[shape]]
        name = tuple(
            word.removesuffix("s") if len(word) > 3 else word for word in kept or all_words
        )
        said = words_of(value)
        figures = tuple(word for word in said if word in _NEGATIONS or not word.isalpha())
        words = frozenset(map(stem_of, set(said) - COMMON_WORDS))
        # Case is part of a URL and of a base58 address.
        text = value if shape and not value.startswith("0x") else value.casefold()
        buckets = (*_name_buckets(name), *_value_buckets(shape, text, words, figures))
        return cls(name, shape, text, words, figures, buckets)


def likeness(one: Profile, other: Profile) -> CautionKind | None:
    same_name = _same_name(one, other)
    if one.text == other.text:
        telling = one.shape or len(one.words) >= _MIN_SENTENCE_WORDS
        return CautionKind.DUPLICATE if same_name or telling else None
    if _reworded(one, other):
        return CautionKind.DUPLICATE
    return CautionKind.CONFLICT if same_name else None


def _shape_of(value: str) -> str:
    if found := _URL_OR_EMAIL.fullmatch(value):
        return found.lastgroup or ""
    return "address" if len(value) < 100 and find_addresses(value) == [value] else ""


def _name_buckets(name: tuple[str, ...]) -> Iterator[Hashable]:
    yield "".join(name)
    yield tuple(sorted(word[0] + word[-1] if _may_hold_typo(word) else word for word in name))


def _value_buckets(
    shape: str, text: str, words: frozenset[str], figures: tuple[str, ...]
) -> Iterator[Hashable]:
    if shape:
        yield shape, text
    elif len(words) >= _MIN_SENTENCE_WORDS:
        # Nearly equal sets nearly always share two of their four lowest hashes.
        lowest = sorted(zlib.crc32(word.encode()) for word in words)[:4]
        yield from (hash((figures, pair)) for pair in combinations(lowest, 2))


def _reworded(one: Profile, other: Profile) -> bool:
    """One says what the other says and little more. A swapped word makes another fact."""
    fewer, more = sorted((one.words, other.words), key=len)
    return (
        not (one.shape or other.shape)
        and one.figures == other.figures
        and len(fewer) >= max(_MIN_SENTENCE_WORDS, _MIN_SHARED * len(more))
        and fewer <= more
    )


def _same_name(one: Profile, other: Profile) -> bool:
    if one.shape and other.shape and one.shape != other.shape:
        return False
    if "".join(one.name) == "".join(other.name):
        # `v1_2` is not `v12`.
        return one.name == other.name or _numbers(one.name) == _numbers(other.name)
    if len(one.name) != len(other.name) or _numbers(one.name) != _numbers(other.name):
        return False
    only_one, only_other = set(one.name) - set(other.name), set(other.name) - set(one.name)
    if not only_one and not only_other:
        return "to" not in one.name  # `eth_to_usd` is not `usd_to_eth`
    return (
        len(only_one) == len(only_other) == 1
        and one.shape == other.shape
        and _is_typo(only_one.pop(), only_other.pop())
    )


def _numbers(name: tuple[str, ...]) -> list[str]:
    return re.findall(r"\d+", " ".join(name))


def _may_hold_typo(word: str) -> bool:
    return len(word) >= 5 and word.isalpha()


def _is_typo(one: str, other: str) -> bool:
    """One slip inside a word. Changed ends and consonants make real words: wsteth, staking."""
    if not (_may_hold_typo(one) and _may_hold_typo(other)) or OSA.distance(one, other) != 1:
        return False
    if (one[0], one[-1]) != (other[0], other[-1]):
        return False
    if len(one) != len(other):
        return True
    changed = [{a, b} for a, b in zip(one, other, strict=True) if a != b]
    return len(changed) == 2 or changed[0] <= _VOWELS or len(one) >= 8
