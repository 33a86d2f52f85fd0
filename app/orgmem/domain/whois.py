"""Whose an address is: ours, once ours, made to look like ours, malformed or unknown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import groupby, takewhile

from orgmem.domain.addresses import identity, locate_addresses, long_words
from orgmem.domain.entries import Entry
from orgmem.domain.records import Record
from orgmem.domain.scopes import ScopeLabel

# Wallets and explorers shorten an address to about 0x742…bD28, so that is what a poisoner
# matches. Among hex addresses, seven digits agree by chance in one pair of a hundred million.
_LEAST_AT_EACH_END = 3
_LEAST_AT_BOTH_ENDS = 7
_MOST_SLIPS = 4  # characters wrong, missing or added, in a near miss
_PIECE = 8
_MAX_COMPARED = 50  # that share one piece, so that thousands of vanity addresses stay linear
_SHARED_BY_A_CHAIN = re.compile(r"0x|[a-z]{2,6}1[qp]?(?=[a-z0-9]{25,}$)|")
# System contracts, such as 0x4200…0006 and 0xdeaddead…0001, differ this little by design.
_NUMBERED = re.compile(r"(....)\1{4}|^0000.*0{8}$")
# Sound or not, since an address with a character missing is a near miss too. TON's hold - and _.
_ATTEMPT = re.compile(r"[EU]Q[\w-]{46}(?![\w-])|[0-9A-Za-z]{26,}")
# An EVM address as SQL and logs write it: bare, after \x, or padded to 32 bytes.
_HEX_FORMS = re.compile(r"(?:0?[xX])?(?:0{24})?([0-9a-fA-F]{40})")
_URL = re.compile(r"""https?://[^\s<>"'`\\|]*[^\s<>"'`\\|.,;:!?)\]}/]""")


class Verdict(StrEnum):
    KNOWN = "known"
    FORMER = "former"
    LOOK_ALIKE = "look_alike"
    MALFORMED = "malformed"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Holder:
    """An entry that holds or held the address, or the one that it resembles."""

    where: ScopeLabel
    entry: Entry
    address: str  # as that entry writes it
    ended: Entry | None = None  # the revision that replaced or deleted it: when, by whom and why
    now: Entry | None = None  # what that entry is today, if it has ended and was not deleted

    @property
    def key(self) -> str:
        return (self.now or self.ended or self.entry).key


@dataclass(frozen=True, slots=True)
class Whois:
    address: str  # empty if what was asked about is nothing like one, and so may be a secret
    verdict: Verdict
    holders: tuple[Holder, ...] = ()
    problem: str | None = None  # a sentence: what is malformed, or that a checksum fails
    warnings: tuple[str, ...] = ()  # sentences: what memory says against using it
    looked_in: tuple[str, ...] = ()  # the names of the memories that were searched

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.key for each in self.holders))

    @property
    def difference(self) -> str | None:
        """For a fixed-width font: ours, this one, and a mark under each place that differs."""
        if self.verdict not in (Verdict.LOOK_ALIKE, Verdict.MALFORMED) or not self.holders:
            return None
        return difference(self.holders[0].address, self.address, "asked")


def difference(stored: str, other: str, label: str) -> str:
    from rapidfuzz.distance import Hamming, Levenshtein

    # After a missing character everything shifts, and only the gap is worth a mark.
    metric = Hamming if len(stored) == len(other) else Levenshtein
    places = {edit.dest_pos for edit in metric.editops(identity(stored), identity(other))}
    marks = "".join(" ^"[place in places] for place in range(len(other) + 1)).rstrip()
    return f"stored {stored}\n{label:<6} {other}\n       {marks}"


class Lookalikes:
    """Finds the address that another imitates or nearly is, without comparing it with all."""

    def __init__(self, addresses: Iterable[str] = ()) -> None:
        self._by_piece: defaultdict[str, list[str]] = defaultdict(list)
        for address in addresses:
            self.add(address)

    def add(self, address: str) -> None:
        for piece in _pieces(_body(address)):
            self._by_piece[piece].append(address)

    def remove(self, address: str) -> None:
        for piece in _pieces(_body(address)):
            self._by_piece[piece].remove(address)

    def resembled_by(self, address: str) -> str | None:
        body = _body(address)
        for piece in _pieces(body):
            for other in self._by_piece.get(piece, ())[:_MAX_COMPARED]:
                if identity(other) != identity(address) and _resembles(body, _body(other)):
                    return other
        return None


def _body(address: str) -> str:
    return _SHARED_BY_A_CHAIN.sub("", address.lower(), count=1)


def _pieces(body: str) -> tuple[str, ...]:
    """What `_resembles` shares at least one of, unless three slips each spoil one."""
    ends = f"{body[:_LEAST_AT_EACH_END]}…{body[-_LEAST_AT_EACH_END:]}"
    return ends, body[:_PIECE], body[2 * _PIECE : 3 * _PIECE] or ends, body[-_PIECE:]


def telltales(address: str) -> tuple[str, str]:
    """An imitation shares the first, and a copy with one slip shares at least one."""
    ends, _, middle, _ = _pieces(_body(address))
    return ends, f"…{middle}…"


def _resembles(body: str, other: str, least: int = _LEAST_AT_BOTH_ENDS) -> bool:
    from rapidfuzz.distance import Levenshtein

    if _NUMBERED.search(body) and _NUMBERED.search(other):
        return False
    start, end = _shared_start(body, other), _shared_start(body[::-1], other[::-1])
    is_imitation = min(start, end) >= _LEAST_AT_EACH_END and start + end >= least
    is_part = len(body) >= _PIECE and body in other
    return is_imitation or is_part or Levenshtein.distance(body, other) <= _MOST_SLIPS


def _shared_start(one: str, other: str) -> int:
    """A run of one character counts for little: many vanity addresses start with zeros."""
    runs = groupby(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
    return sum(min(len(list(run)), _LEAST_AT_EACH_END) for _, run in runs)


def addresses_in(value: str) -> dict[str, str]:
    """By identity, as they are written."""
    return {identity(found[0]): found[0] for found in locate_addresses(value, long_hex=True)}


def urls_in(value: str) -> dict[str, str]:
    return {url: url for url in _URL.findall(value)}


def retired_by(before: Entry, after: Entry) -> dict[str, str | None]:
    """The addresses and URLs that a revision gave up, and what took the place of each, if known."""
    if before.deleted or (before.value == after.value and not after.deleted):
        return {}
    retired: dict[str, str | None] = {}
    for find in (addresses_in, urls_in):
        old, new = find(before.value), {} if after.deleted else find(after.value)
        gone = [text for name, text in old.items() if name not in new]
        added = [text for name, text in new.items() if name not in old]
        if len(gone) == len(added):
            retired |= zip(gone, added, strict=True)
        elif added or find is addresses_in:  # a URL that was only dropped may still be right
            retired |= dict.fromkeys(gone, added[0] if len(added) == 1 else None)
    return retired


class Listed(Record):
    key: str
    current: str | None = None  # what the key holds in its place; nothing if it was deleted
    mark: str = ""  # if the key still holds it, the sentence that says not to use it


@dataclass(frozen=True, slots=True)
class Sighting:
    offset: int
    text: str
    verdict: Verdict  # former or look-alike
    key: str
    current: str | None
    mark: str = ""  # as on a `Listed`

    @property
    def is_faint(self) -> bool:
        """A look-alike so slight that a large enough list of addresses holds one by chance."""
        bodies = _body(self.text), _body(self.current or "")
        return self.verdict is Verdict.LOOK_ALIKE and not _resembles(
            *bodies, _LEAST_AT_BOTH_ENDS + 1
        )


class AddressBook(Record):
    """Enough of memory to check files where they are, so that none of them need be sent."""

    ours: dict[str, str]  # address or URL, as it is stored → key
    retired: dict[str, Listed]  # by identity; none of them is ours now

    def scan(self, text: str) -> Iterator[Sighting]:
        """Each use of a retired address or URL, and each address that resembles one of ours."""
        for start, end in long_words(text):
            if (word := text[start:end]).isalnum() and not self._may_concern(word.lower()):
                continue
            for found in _ATTEMPT.finditer(text, start, end):
                if self._may_concern(found[0].lower()) and (verdict := self._judge(found[0])):
                    yield Sighting(found.start(), found[0], *verdict)
        for found in _URL.finditer(text) if any(u in text for u in self._retired_urls) else ():
            url = found[0]
            # The longest decides: example.com may be retired in favour of example.com/v2.
            ends = (len(url), *(at for at in range(len(url) - 1, 8, -1) if url[at] in "/?#"))
            known = next(
                (url[:e] for e in ends if url[:e] in self.ours or url[:e] in self.retired), ""
            )
            if listed := self.retired.get(known):
                yield Sighting(found.start(), known, Verdict.FORMER, listed.key, listed.current)

    def _may_concern(self, word: str) -> bool:
        """Clears nearly every word at once: what resembles an address shares a piece with it."""
        body = word[2:] if word.startswith("0x") else _body(word)
        return not self._all_pieces.isdisjoint(_pieces(body))

    def _judge(self, word: str) -> tuple[Verdict, str, str | None, str] | None:
        in_hex = _HEX_FORMS.fullmatch(word)
        names = [identity(word), *([f"0x{in_hex[1].lower()}"] if in_hex else [])]
        if not self._identities.isdisjoint(names):
            return None
        if listed := next(filter(None, map(self.retired.get, names)), None):
            return Verdict.FORMER, listed.key, listed.current, listed.mark
        original = self._lookalikes.resembled_by(word)
        # A hash may begin as an address does, and a word of prose is no attempt at one.
        if original and abs(len(original) - len(word)) <= _MOST_SLIPS and not word.isalpha():
            return Verdict.LOOK_ALIKE, self.ours[original], original, ""
        return None

    @cached_property
    def _identities(self) -> set[str]:
        return set(map(identity, self.ours))

    @cached_property
    def _all_pieces(self) -> set[str]:
        addresses = (each for each in (*self.ours, *self.retired) if "://" not in each)
        return {piece for address in addresses for piece in _pieces(_body(address))}

    @cached_property
    def _lookalikes(self) -> Lookalikes:
        return Lookalikes(each for each in self.ours if "://" not in each)

    @cached_property
    def _retired_urls(self) -> list[str]:
        return [each for each in self.retired if "://" in each]
