"""Finds entries under other keys that may be the same fact. It suggests, and never acts.

Built for precision: a false alarm teaches people to click past warnings, and `payroll_wallet`
beside `treasury_wallet` is how teams name things.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice, product
from typing import Self

from orgmem.domain.addresses import find_addresses
from orgmem.domain.cards import CardWarning, WarningKind
from orgmem.domain.chains import split_chain
from orgmem.domain.entries import Content, Entry
from orgmem.domain.snapshots import Snapshot, kept_while_alive
from orgmem.recall.terms import COMMON_WORDS, stems_of, words_of

_MAX_CAUTIONS = 3
_MAX_COMPARED = 20  # in one bucket, so that thousands of alike entries stay linear

Buckets = dict[int, list[Entry]]


def similar_warnings(content: Content, entry_id: str, buckets: Buckets) -> list[CardWarning]:
    """Warnings for saving `content` as the entry with this id, new or not."""
    return [
        CardWarning(kind, content.key, _message(kind, content, other), update_instead=other.key)
        for kind, other in islice(alike(content, entry_id, buckets), _MAX_CAUTIONS)
    ]


def alike(content: Content, entry_id: str, buckets: Buckets) -> Iterator[tuple[WarningKind, Entry]]:
    """Duplicates and conflicts, but for linked entries: a person has already told those apart."""
    seen = {entry_id, *(link.entry_id for link in content.links)}
    for bucket in _buckets_of(content):
        for other in buckets.get(bucket, [])[:_MAX_COMPARED]:
            if other.id in seen or other.key == content.key:
                continue
            seen.add(other.id)
            kind = likeness(_profile_of(content), _profile_of(other))
            is_linked = any(link.entry_id == entry_id for link in other.links)
            if kind and not is_linked and not _on_two_chains(content, other):
                yield kind, other


def _on_two_chains(one: Content, other: Content) -> bool:
    """A wallet has an entry for each chain, often with the same address."""
    chains = {split_chain(one.key)[1], split_chain(other.key)[1]}
    return len(chains - {None}) == 2


def _message(kind: WarningKind, content: Content, other: Entry) -> str:
    if kind is WarningKind.CONFLICT:
        return f"{other.key} looks like the same fact, and has a different value."
    if other.value == content.value:
        return f"{other.key} already holds this value."
    return f"{other.key} already says nearly the same."


def buckets_for(contents: Iterable[Content], snapshot: Snapshot) -> Buckets:
    """The entries that any of these contents is worth comparing with."""
    wanted = {bucket for content in contents for bucket in _buckets_of(content)}
    near = [e for e in snapshot.by_key.values() if not wanted.isdisjoint(_buckets_of(e))]
    buckets: Buckets = defaultdict(list)
    # Newest first: of many copies, those are the ones worth comparing with.
    for entry in sorted(near, key=lambda e: (e.stamp.at, e.key), reverse=True):
        for bucket in wanted.intersection(_buckets_of(entry)):
            buckets[bucket].append(entry)
    return buckets


_FILLER = re.compile(
    r"(?<![^_])(?:the|our|my|of|for|main|current|new|address|addr)(?![^_])|地址|アドレス|주소"
)
# Words that say only what the value plainly is.
_IMPLIED = {"address": {"wallet"}, "url": {"url", "link"}, "email": {"email", "mail"}}
_URL_OR_EMAIL = re.compile(r"(?P<url>https?://\S+)|(?P<email>[^\s@]+@[^\s@]+)")
_NEGATIONS = frozenset({"no", "not", "never", "t", "without", "except"})
_MIN_SENTENCE_WORDS = 4  # shorter values, such as "30 days", are equal by chance
_MIN_SENTENCE_CHARS = 11  # for scripts whose words are counted in overlapping pieces
_MIN_SHARED = 0.8
_LONG_CHARS = 1_000
_EDGE_CHARS = 80
_VOWELS = frozenset("aeiouy")

Name = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Profile:
    """What is compared of an entry."""

    names: frozenset[Name]  # the key's telling words, with and without those that are implied
    shape: str  # address, url, email, or nothing
    text: str  # the value, with only its case and spacing evened out
    words: frozenset[str]
    figures: tuple[str, ...]  # numbers, addresses and negations: a reworded fact keeps them all

    @classmethod
    def of(cls, content: Content) -> Self:
        value = " ".join(content.value.split())
        shape = _shape_of(value)
        names = _names_of(content.key, shape)
        said = words_of(value)
        figures = tuple(word for word in said if word in _NEGATIONS or not word.isalpha())
        words = frozenset(stems_of(set(said) - COMMON_WORDS))
        # Case is part of a URL and of a base58 address.
        text = value if shape and not value.startswith("0x") else value.casefold()
        return cls(names, shape, text, words, figures)


_profile_of = kept_while_alive(Profile.of)


@kept_while_alive
def _buckets_of(content: Content) -> tuple[int, ...]:
    """Alike entries share one, so few need comparing. A long value is not read to its end."""
    value = content.value
    if len(value) <= _LONG_CHARS:
        profile = _profile_of(content)
        buckets = [*_name_buckets(profile.names), *_value_buckets(profile)]
    else:
        buckets = [*_name_buckets(_names_of(content.key, ""))]
    if len(value) > _LONG_CHARS // 2:  # a long copy that was edited keeps its start or its end
        start, end = value[: 2 * _EDGE_CHARS], value[-2 * _EDGE_CHARS :]
        buckets += _evened(start)[:_EDGE_CHARS], _evened(end)[-_EDGE_CHARS:]
    return tuple(dict.fromkeys(map(hash, buckets)))


def _evened(text: str) -> str:
    return " ".join(text.casefold().split())


def likeness(one: Profile, other: Profile) -> WarningKind | None:
    same_name = _same_subject(one, other)
    if one.text == other.text:
        is_sentence = len(one.words) >= _MIN_SENTENCE_WORDS and len(one.text) >= _MIN_SENTENCE_CHARS
        return WarningKind.DUPLICATE if same_name or one.shape or is_sentence else None
    if _reworded(one, other):
        return WarningKind.DUPLICATE
    return WarningKind.CONFLICT if same_name else None


def _shape_of(value: str) -> str:
    if found := _URL_OR_EMAIL.fullmatch(value):
        return found.lastgroup or ""
    return "address" if len(value) < 100 and find_addresses(value) == [value] else ""


def _names_of(key: str, shape: str) -> frozenset[Name]:
    words = words_of(_FILLER.sub("", key)) or words_of(key)
    name = tuple(word.removesuffix("s") if len(word) > 3 else word for word in words)
    bare = tuple(word for word in name if word not in _IMPLIED.get(shape, ()))
    return frozenset({name, bare} - {()})


def _name_buckets(names: frozenset[Name]) -> Iterator[Hashable]:
    for name in sorted(names):
        yield "".join(name)
        yield frozenset(name)
        # One slip leaves either a word's beginning or its end as it was.
        yield tuple(word[:2] if _may_hold_typo(word) else word for word in name)
        yield tuple(word[-2:] if _may_hold_typo(word) else word for word in name)


def _value_buckets(profile: Profile) -> Iterator[Hashable]:
    if profile.shape:
        yield profile.shape, profile.text
    elif len(profile.words) >= _MIN_SENTENCE_WORDS:
        # Nearly equal sets nearly always share two of their four lowest hashes.
        lowest = sorted(zlib.crc32(word.encode()) for word in profile.words)[:4]
        figures_hash = hash(profile.figures)
        yield from ((figures_hash, pair) for pair in combinations(lowest, 2))


def _reworded(one: Profile, other: Profile) -> bool:
    """One says what the other says and little more. A swapped word makes another fact."""
    fewer, more = sorted((one.words, other.words), key=len)
    return (
        not (one.shape or other.shape)
        and one.figures == other.figures
        and len(fewer) >= max(_MIN_SENTENCE_WORDS, _MIN_SHARED * len(more))
        and fewer <= more
    )


def _same_subject(one: Profile, other: Profile) -> bool:
    if one.shape and other.shape and one.shape != other.shape:
        return False
    return any(_same_name(a, b) for a, b in product(one.names, other.names))


def _same_name(one: Name, other: Name) -> bool:
    if _numbers(one) != _numbers(other):
        return False
    if "".join(one) == "".join(other):
        return True
    if sorted(one) == sorted(other):
        return "to" not in one  # `eth_to_usd` is not `usd_to_eth`
    if len(one) != len(other):
        return False
    differing = [(a, b) for a, b in zip(one, other, strict=True) if a != b]
    return len(differing) == 1 and _is_typo(*differing[0])


def _numbers(name: Name) -> list[str]:
    return re.findall(r"\d+", " ".join(name))


def _may_hold_typo(word: str) -> bool:
    return len(word) >= 5 and word.isalpha()


def _is_typo(one: str, other: str) -> bool:
    """One slip of the fingers, of a kind that seldom makes another real word."""
    from rapidfuzz.distance import OSA  # slow to import, and few keys come this near

    if not (_may_hold_typo(one) and _may_hold_typo(other)) or OSA.distance(one, other) != 1:
        return False
    if sorted(one) == sorted(other):
        return True
    if one[0] != other[0]:  # steth, wsteth
        return False
    if one[-1] != other[-1]:  # maria, mario
        return min(len(one), len(other)) >= 7
    if len(one) != len(other) or len(one) >= 8:
        return True
    # In a short word, only vowels: staging, staking.
    return all(a == b or {a, b} <= _VOWELS for a, b in zip(one, other, strict=True))
