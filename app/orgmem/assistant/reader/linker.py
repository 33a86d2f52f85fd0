"""Which entry some words mean, judged by its key, its value and the sort of its value."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, product
from string import ascii_lowercase
from typing import Self

from orgmem.assistant.reader.edits import TELLING_CHARS, Shape
from orgmem.assistant.reader.lexicon import (
    ASPECTS,
    CHAIN_WORDS,
    DOINGS,
    NEAR,
    PART_OF,
    QUALIFIERS,
    SAME,
    SILENT,
    SORTS,
    VAGUE,
)
from orgmem.domain.addresses import may_hold_address
from orgmem.domain.entries import Entry
from orgmem.domain.keys import fold_key
from orgmem.domain.snapshots import kept_while_alive
from orgmem.recall.terms import stems_of, words_of

MARGIN = 0.08  # by which an entry must lead the next, to be the one that is meant
_NAME_CHARS = 200
_MAX_CANDIDATES = 60
_MAX_KEYS_OF_A_TERM = 1_000
_MAX_TERMS = 24
# How well a word is answered by each thing. Less than `_ACCOUNTED` only hints.
_KEY, _KEY_SAME, _KEY_NEAR = 1, 0.85, 0.4
_VALUE, _VALUE_SAME, _VALUE_NEAR = 0.65, 0.5, 0.25
_SORT = _ACCOUNTED = 0.45
_NEAR_ENOUGH = 0.5  # a cosine
_WELL_BACKED = 0.25
_ASIDE_WEIGHT = 0.4
_LONG_WORD = 7
_VOWELS = frozenset("aeiou")
_PAST = SAME["old"]
_PURSES = frozenset(stems_of(["wallet", "safe", "multisig"]))
_GENERAL = ASPECTS | VAGUE | _PURSES


def terms_of(text: str, limit: int = _NAME_CHARS) -> list[str]:
    """Stems, less the small words. Two words that are also written as one become that one."""
    plain = re.sub("['’]s\\b", "", text[:limit]).replace("’", "").replace("'", "")
    words = words_of(fold_key(plain) if re.search(r"\w[+#]", plain) else plain)
    words = ["operations" if word == "ops" else word for word in words]  # its stem is Optimism's OP
    joined = stems_of(map("".join, pairwise(words)))
    terms, at, stems = [], 0, stems_of(words)
    while at < len(words):
        is_pair = at < len(joined) and joined[at] in SAME and words[at + 1] not in ("s", "a")
        if is_pair or words[at] not in SILENT:
            terms.append(joined[at] if is_pair else stems[at])
        at += 1 + is_pair
    return terms


@dataclass(frozen=True, slots=True)
class Query:
    name: str  # as typed
    telling: tuple[str, ...]  # the terms that tell this thing from others
    aside: tuple[str, ...]  # those that only help to rank
    joined: tuple[str, ...] = ()  # neighbours as one word, in case a key writes them so
    sort: str = ""  # the word that says what sort of answer is wanted, such as "when"

    @classmethod
    def of(cls, name: str, around: str = "") -> Self:
        named, others = terms_of(name)[:_MAX_TERMS], terms_of(around)[:_MAX_TERMS]
        telling = [term for term in named if term not in VAGUE] or named[-1:]
        aside = (term for term in named + others if term not in telling)
        joined = stems_of(map("".join, pairwise(words_of(name[:100]))))
        return cls(name, tuple(dict.fromkeys(telling)), tuple(dict.fromkeys(aside)), tuple(joined))


@dataclass(frozen=True, slots=True)
class Match:
    entry: Entry
    score: float
    missing: frozenset[str]  # telling terms that the entry does not account for
    hinted: frozenset[str]  # those of them that it at least suggests
    unasked: frozenset[str]  # terms of its key that were not said
    said: frozenset[str]  # terms of its key that were
    own: frozenset[str]  # those of them that were said as the key has them, not by a synonym
    is_literal: bool  # no telling term needed a synonym
    suggested: frozenset[str]  # terms of its key that some word at least hints at
    unanswered: frozenset[str]  # asides that it does not account for
    is_named: bool  # its key has a telling term that is more than a sort, or was said in full
    nearness: float
    is_off_sort: bool  # it is about the subject, but a fee is no answer to "who"

    @property
    def spare(self) -> frozenset[str]:
        """What the key says that makes it something narrower than was asked for."""
        return self.unasked - _GENERAL

    @property
    def has_address(self) -> bool:
        return _profile(self.entry).has_address

    @property
    def is_something_else(self) -> bool:
        """As `gas_budget` is to "marketing budget", or any address to a name that it lacks."""
        unknown = self.missing - self.hinted
        if any(term in QUALIFIERS or not term.isalpha() for term in unknown):
            return True
        if self.has_address:
            return bool(unknown)
        return bool(unknown - ASPECTS and self.spare) and self.nearness < _NEAR_ENOUGH

    def could_be_meant(self, *, backing: float) -> bool:
        """Though it misses a word. `backing` is how much its value speaks for it."""
        if self.missing & QUALIFIERS or self.has_address:
            return not (self.is_something_else or self.missing & QUALIFIERS or self.spare)
        is_indicated = self.is_named or self.nearness > _NEAR_ENOUGH
        if self.missing == self.hinted:
            return is_indicated or (backing > 0 and not self.spare - self.suggested)
        if self.is_something_else:
            return self.is_named and backing > _WELL_BACKED and not self.missing & QUALIFIERS
        return is_indicated and backing > 0

    @property
    def names_an_address(self) -> bool:
        """Whether a word that was said tells this address from others."""
        is_short = len(self.entry.value) <= TELLING_CHARS
        return bool(self.own - _GENERAL - QUALIFIERS - DOINGS) and is_short and self.has_address

    @property
    def may_be_shown(self) -> bool:
        """An address is shown only if its entry accounts for every telling word."""
        is_meant = self.is_named and not self.missing and not self.unasked & _PAST
        return is_meant or not self.has_address


@dataclass(frozen=True, slots=True)
class _Profile:
    key: Sequence[str]
    value: frozenset[str]
    sorts: frozenset[str]  # the words that its sort of value answers to
    shape: Shape
    has_address: bool


def shape_of(entry: Entry) -> Shape:
    return _profile(entry).shape


@kept_while_alive
def _profile(entry: Entry) -> _Profile:
    start, shape = entry.value[:TELLING_CHARS], Shape.of(entry.value)  # search covers the rest
    sorts = frozenset[str]().union(*(SORTS.get(sort, ()) for sort in shape.sorts))
    key = terms_of(entry.key) or stems_of(words_of(entry.key))
    if "contract" in key or _PURSES.intersection(key):  # the one is never the other
        sorts -= {"wallet" if "contract" in key else "contract"}
    words = f"{start} {entry.note} {entry.kind if entry.kind != 'fact' else ''}"
    said = frozenset(terms_of(words, len(words)))
    return _Profile(key, said, sorts, shape, may_hold_address(entry.value))


class Terms:
    """The entries that hold each term."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.by_key: dict[str, Entry] = {}
        self.in_keys: dict[str, dict[str, None]] = {}
        self.anywhere: dict[str, dict[str, None]] = {}
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        self.by_key[entry.key] = entry
        for postings, term in self._places(entry):
            postings.setdefault(term, {})[entry.key] = None

    def remove(self, entry: Entry) -> None:
        del self.by_key[entry.key]
        for postings, term in self._places(entry):
            del postings[term][entry.key]
            if not postings[term]:
                del postings[term]

    def _places(self, entry: Entry) -> Iterator[tuple[dict[str, dict[str, None]], str]]:
        profile = _profile(entry)
        in_key = {*profile.key, *map("".join, pairwise(profile.key))}
        yield from ((self.in_keys, term) for term in in_key)
        yield from ((self.anywhere, term) for term in in_key | profile.value | profile.sorts)


def rank(query: Query, indexes: Sequence[Terms], nearness: Mapping[str, float]) -> list[Match]:
    """Best first, one for each key. `nearness` says how near in meaning some keys' entries are."""
    known = [index.anywhere for index in indexes]
    terms = {term: _spelled(term, known) for term in (*query.telling, *query.aside)}
    terms |= {term: term for term in query.joined if any(term in each for each in known)}
    hits = Counter[str]()
    for term, index in product(terms.values(), indexes):
        for other in sorted({term, *SAME.get(term, ()), *NEAR.get(term, ())}):
            hits.update(islice(index.anywhere.get(other, ()), _MAX_CANDIDATES))
        for other in (term, term, *SAME.get(term, ())):  # so a key's own word counts most
            hits.update(islice(index.in_keys.get(other, ()), _MAX_KEYS_OF_A_TERM))
    likely = sorted(sorted(hits, key=len), key=hits.__getitem__, reverse=True)[:_MAX_CANDIDATES]
    matches = [
        _match(entry, query, terms, nearness.get(key, 0))
        for key in {*nearness, *likely}
        if (entry := next(filter(None, (index.by_key.get(key) for index in indexes)), None))
    ]
    return sorted(matches, key=lambda match: (-match.score, match.entry.key))


def sole_answer(matches: Sequence[Match]) -> Match | None:
    """The entry that accounts for every telling word, if no other does nearly as well."""
    whole = [match for match in matches if not match.missing]
    if not whole or not (best := whole[0]).is_named or best.spare & QUALIFIERS or best.is_off_sort:
        return None
    if best.has_address and not best.is_literal:  # `vendor_wallet` is only close to "supplier"
        return None
    has_rival = any(best.spare or other.score > best.score - MARGIN for other in whole[1:])
    return None if has_rival else best


def key_for(name: str) -> str:
    """`our new Cold Wallet` gives `cold_wallet`."""
    typed = name.strip()[:_NAME_CHARS]
    bare = re.sub(r"(?i)^(?:(?:our|the|my|an?|new|current)\s+)+|['’]s\b", "", typed)
    return fold_key(bare)


def _spelled(term: str, indexes: Sequence[Mapping[str, object]]) -> str:
    """The stored term that this is a slip for: `tresuri` is one, `stage` for `stake` is not."""
    is_known = term in SAME or term in NEAR or term in VAGUE or term in ASPECTS
    if is_known or not 4 < len(term) < 20 or not term.isalpha() or any(term in i for i in indexes):
        return term
    cuts = [(term[:at], term[at:]) for at in range(1, len(term) + 1)]
    swapped = [head + tail[1::-1] + tail[2:] for head, tail in cuts]
    letters = ("", *ascii_lowercase)
    retyped = [a + letter + b[skip:] for a, b in cuts for letter in letters for skip in (0, 1)]
    stored = (word for index in indexes for word in (*swapped, *retyped) if word in index)
    is_long = len(term) >= _LONG_WORD and term not in PART_OF  # few others are that close to it
    return next((w for w in stored if is_long or set(w) - _VOWELS == set(term) - _VOWELS), term)


def _match(entry: Entry, query: Query, terms: Mapping[str, str], nearness: float) -> Match:
    profile, said, suggested, strengths = _profile(entry), set[str](), set[str](), {}
    pairs = {one + two: {one, two} for one, two in pairwise(profile.key)}
    for typed, term in terms.items():
        same, near = SAME.get(term, frozenset()), NEAR.get(term, frozenset())
        own = {term}.intersection(profile.key) or pairs.get(term, set())
        alike = same.intersection(profile.key)
        akin = {word for word in profile.key if word in near or _shares_a_start(word, term)}
        said |= own or alike
        suggested |= akin
        found = (
            *((_KEY, own), (_KEY_SAME, alike)),
            *((_VALUE, term in profile.value), (_VALUE_SAME, same & profile.value)),
            *((_SORT, term in profile.sorts), (_KEY_NEAR, akin)),
            (_VALUE_NEAR, near & profile.value),
        )
        strengths[typed] = next((strength for strength, holds in found if holds), 0)
    weights = {
        term: _weight(term) * (1 if term in query.telling else _ASIDE_WEIGHT) for term in terms
    }
    answered = sum(weights[term] * strengths[term] for term in terms) / (sum(weights.values()) or 1)
    covered = (sum(map(_weight, said)) + sum(map(_weight, suggested - said)) / 2) / (
        sum(map(_weight, profile.key)) or 1
    )
    # "pay" adds nothing to "salaries", where both point at `payroll`.
    echoes = {term for term in DOINGS.intersection(terms) if NEAR.get(term, frozenset()) & said}
    unmet = frozenset(term for term in terms if strengths[term] < _ACCOUNTED) - echoes
    missing, unasked = unmet.intersection(query.telling), frozenset(profile.key) - said
    is_of_sort = query.sort in profile.sorts or (
        query.sort == "who" and not profile.sorts - SORTS["email"] - SORTS["phone"]
    )
    if query.sort in ("when", "many", "long") and not is_of_sort and profile.has_address:
        missing |= {query.sort}
    least = _KEY_SAME if len(entry.value) > TELLING_CHARS // 2 else _VALUE_SAME
    subject = [term for term in query.telling or terms if _weight(term) == 1]
    return Match(
        entry,
        answered
        + 0.3 * covered
        + 0.15 * is_of_sort
        + nearness
        - 0.15 * len((unasked | missing) & QUALIFIERS),
        missing,
        frozenset(term for term in missing if strengths.get(term)),
        unasked,
        frozenset(said),
        frozenset(said.intersection(terms.values())),
        all(strengths[t] in (_KEY, _VALUE) for t in set(query.telling) - _GENERAL - CHAIN_WORDS),
        frozenset(suggested),
        unmet - missing - VAGUE,
        is_named=not unasked or any(strengths[term] >= least for term in subject),
        nearness=nearness,
        is_off_sort=query.sort in ("who", "when") and not is_of_sort and bool(unasked),
    )


def _shares_a_start(one: str, other: str) -> bool:
    shorter, longer = (one, other) if len(one) < len(other) else (other, one)
    return longer.startswith(shorter) and len(shorter) >= (3 if len(longer) < 6 else 4)


def _weight(term: str) -> float:
    return 0.25 if term in VAGUE else 0.6 if term in ASPECTS else 1
