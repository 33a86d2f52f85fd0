"""Which stored entry a phrase names. Every word must agree, so a neighbour is never taken."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from orgmem.assistant.checks.identifiers import find_identifiers, is_identifier, is_url
from orgmem.assistant.grammar.wording import is_slip, pattern, unquote, vocabulary
from orgmem.domain.addresses import find_addresses
from orgmem.domain.entries import Entry
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.domain.snapshots import Snapshot

MAX_NAME_WORDS = 7
MAX_MENTIONS = 5

_DETERMINER = pattern(r"(?:our|the|my) (?:(?:team|org|company)'s )?")
_WRAPPING = pattern(
    r"^(?:(?:the|our) )?(?:(?:current|stored|saved) )?(?:(?:value|entry|key|definition) "
    r"(?:of|for|about|on) "
    r"|(?:entry|key) (?:(?:called|named) )?)?| (?:entry|key|value|again|now|right now)$"
)
_SILENT = {"our", "the", "my", "definition"}
# A phrase with one of these is a clause, not a name.
_NOT_IN_A_NAME = vocabulary(
    "i we you he she they it its this that these those there here me us your everything something "
    "anything nothing what who when where why how which if because but is are was were be been "
    "has have do does did not never always should must can will would a an"
)


def key_for(phrase: str) -> str | None:
    """The key that a noun phrase would be saved under, or `None` if it is no name."""
    phrase = phrase.strip()
    if determiner := _DETERMINER.match(phrase):
        phrase = phrase[determiner.end() :]
    if (quoted := unquote(phrase)) is not None:
        phrase = quoted
    elif _is_clause(phrase):
        return None
    key = fold_key(re.sub(r"['’]s\b", "", phrase))
    return key if 0 < len(key) <= MAX_KEY_CHARS and not find_identifiers(phrase) else None


def _is_clause(phrase: str) -> bool:
    # `wallet A` and `IT budget` are names.
    words = [re.split("['’]", w)[0].lower() for w in phrase.split() if w not in ("A", "IT")]
    punctuated = re.search(r"[,;:?!<>=%$\n]|\.\s", phrase)
    return bool(punctuated or len(words) > MAX_NAME_WORDS or _NOT_IN_A_NAME.intersection(words))


def key_meant(phrase: str) -> str | None:
    """Like `key_for`, for a phrase that refers to an entry: `the "x" entry` gives `x`."""
    return key_for(_WRAPPING.sub("", phrase.strip()))


def is_marked(phrase: str) -> bool:
    """Whether a phrase is plainly about memory, as `our auditor` is and `the weather` is not."""
    return bool(re.search(r"(?i)^(?:our|my)\s|[_`\"“]|\bentry\b", phrase))


def is_neighbour(key: str, entry: Entry) -> bool:
    """Whether an entry is another of the same sort, as `treasury_wallet` is to `payroll_wallet`."""
    asked, stored = _words(key), _words(entry.key)
    if not stored or stored[-1] not in asked:
        return False
    qualifiers = set(asked[: asked.index(stored[-1])])
    return not qualifiers <= {*stored, *_words(fold_key(entry.value))}


class Names:
    """The entries that a message may be about, nearest scope first."""

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self._snapshots = snapshots

    def find(self, phrase: str, *, typos: bool = True) -> Entry | None:
        keys = [key for key in (fold_key(phrase), key_for(phrase), key_meant(phrase)) if key]
        for key in keys:
            for snapshot in self._snapshots:
                if entry := snapshot.by_key.get(key):
                    return entry
        readings = {words for key in keys[1:] for words in _readings(key)}
        found: dict[str, Entry] = {}
        for snapshot in self._snapshots:
            for entry in snapshot.entries:
                if any(_agrees(words, entry, typos) for words in readings):
                    found.setdefault(entry.key, entry)
        return next(iter(found.values())) if len(found) == 1 else None

    def find_each(self, phrase: str) -> list[Entry]:
        """The entries of `a, b and c`, or none unless all are stored."""
        parts = re.split(r",? and |, ", phrase)
        entries = [self.find(part) for part in parts] if len(parts) > 1 else []
        return list(filter(None, entries)) if all(entries) else []

    def address_of(self, owner: str) -> Entry | None:
        """The address that `our treasury` stands for, if only one key can be meant."""
        words = _words(key_meant(owner) or "")
        found = {
            entry.key: entry
            for snapshot in self._snapshots
            for entry in snapshot.entries
            if words
            and words in (_words(entry.key), _words(entry.key)[:-1])
            and find_addresses(entry.value[:100]) == [entry.value]
        }
        return next(iter(found.values())) if len(found) == 1 else None

    def mentioned_in(self, entry: Entry) -> list[str]:
        """The keys of the other entries that an entry's value speaks of."""
        text = "_".join(("", *_words(fold_key(entry.value)), ""))
        keys = [
            key
            for snapshot in self._snapshots
            for key in snapshot.by_key
            if "_" in key and "_".join(("", *_words(key), "")) in text
        ]
        owners = re.findall(r"(?i)\bour\s+(\w+)", entry.value)[:MAX_MENTIONS]
        keys += (address.key for address in map(self.address_of, owners) if address)
        return [key for key in dict.fromkeys(keys) if key != entry.key][:MAX_MENTIONS]

    def key(self, phrase: str) -> str | None:
        """The stored key that a phrase names, or else the one that it would have."""
        entry = self.find(phrase)
        return entry.key if entry else key_meant(phrase)


@lru_cache(maxsize=16_384)
def _words(key: str) -> tuple[str, ...]:
    words = (word for word in key.split("_") if word not in _SILENT)
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in words)


def _readings(key: str) -> Iterator[tuple[str, ...]]:
    """`wallet for payroll` may also be `payroll wallet`."""
    if words := _words(key):
        yield words
    for index, word in enumerate(words[1:-1], 1):
        if word in ("of", "for"):
            yield words[index + 1 :] + words[:index]


def _agrees(typed: tuple[str, ...], entry: Entry, typos: bool) -> bool:
    stored = _words(entry.key)
    if not stored or typed[0][0] != stored[0][0]:
        return False
    # `treasury wallet address` names `treasury_wallet`, provided that it holds an address.
    if {typed[-1], stored[-1]} & {"addres", "url", "link"} and is_identifier(entry.value):
        implied = ("url", "link") if is_url(entry.value) else ("addres",)
        typed, stored = (w[:-1] if w[-1] in implied else w for w in (typed, stored))
    if len(typed) != len(stored):
        return "".join(typed) == "".join(stored) and "".join(typed).isalpha()
    return all(a == b or (typos and _is_typo(a, b)) for a, b in zip(typed, stored, strict=True))


def _is_typo(typed: str, stored: str) -> bool:
    """A slip that keeps the consonants: `tresury` is one, `contact` for `contract` is not."""
    same_consonants = set(typed) - set("aeiou") == set(stored) - set("aeiou")
    return typed.isascii() and typed.isalpha() and same_consonants and is_slip(typed, stored)
