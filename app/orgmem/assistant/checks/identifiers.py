"""Addresses, hashes and URLs: the text that must be copied, never recalled from a model's head."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from rapidfuzz.distance import Levenshtein

from orgmem.domain.addresses import find_addresses
from orgmem.domain.entries import Entry
from orgmem.domain.snapshots import ScopeView, kept_while_alive

CODE_BLOCK = r"```.*?```"
LINK_TARGET = r"https?://[^\s<>]+"
ELLIPSIS = re.compile(r" ?(?:…|\.{2,}|\*{3,}) ?")

_CANDIDATE = re.compile(
    r"""(?:(?=https?://)|(?<![0-9a-z])(?=0x|[0-9a-z-]{18}|[0-9a-z-]++[.…]))(?:  # a quick first test
        (?:https?://|(?<![0-9a-z.@/-])(?:[0-9a-z-]++\.)+(?:com|org|net|io|app|dev|xyz|fi)(?=/))
            [^\s<>"'`|“”‘’\u3000-\u303f\uff00-\uffef]+
      | (?<![0-9a-z.-])(?:[0-9a-z-]++\.)+eth(?![0-9a-z(]|\.\w)  # an ENS name
      | (?<![0-9A-Za-z])(?:  # first as wallets shorten them, then whole
            0x[0-9a-f]{2,39}+(?:\ ?(?:…|\.{2,}|\*{3,})\ ?[0-9a-f]{3,}+\b|…|\.\.\.)
          | (?=[a-z]{0,7}\d)(?=\d{0,7}[a-z])[0-9a-z]{4,8}+(?:…|\.\.\.)[0-9a-z]{4,8}+\b
          | 0x[0-9a-f]{10}[0-9a-z]*+
          | [0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}(?![0-9A-Za-z])
          | [0-9A-Za-z]{18,}+
        ))""",
    re.VERBOSE | re.IGNORECASE,
)
_HASH = re.compile(r"0[xX].+|.+[-.…].+|(?=.*[a-fA-F])[0-9a-fA-F]{32,}")
_MIXED = re.compile(r"(?=(?:\D*\d){2})(?=.*[A-Za-z]).{32,}")  # a signature, or a damaged address
_CASELESS = re.compile(r"(?:0x)?[0-9a-f.…* -]+|.+\.eth", re.IGNORECASE)
_WHOLE_CHARS = 26  # the shortest address
_START, _PIECE = 2, 4  # characters. A shortened address may keep as few as two of its first
_BRACKETS = {")": "(", "]": "[", "}": "{"}


def locate_identifiers(text: str) -> list[tuple[int, str]]:
    """Each identifier in the text, with the offset at which it starts."""
    located = []
    for found in _CANDIDATE.finditer(text):
        word = found[0]
        if is_url(word):
            located.append((found.start(), _without_closers(word)))
        elif _HASH.fullmatch(word) or _MIXED.fullmatch(word) or find_addresses(word):
            located.append((found.start(), word))
    return located


def find_identifiers(text: str) -> list[str]:
    return [identifier for _, identifier in locate_identifiers(text)]


def identifiers_in(*texts: str) -> set[str]:
    """With those inside URLs, such as the address in an explorer's link."""
    found = {identifier for text in texts for identifier in find_identifiers(text)}
    return found.union(*(find_identifiers(url.replace("/", " ")) for url in found if is_url(url)))


def is_identifier(text: str) -> bool:
    return find_identifiers(text) == [text]


def is_url(identifier: str) -> bool:
    return "/" in identifier


def folded(identifier: str) -> str:
    """Hex means the same in either case, and a URL the same without its scheme or final slash."""
    if is_url(identifier):
        return identifier.removeprefix("https://").removeprefix("http://").removesuffix("/")
    return identifier.lower() if _CASELESS.fullmatch(identifier) else identifier


def resembles(written: str, stored: str) -> bool:
    """Whether an address or a hash is easily taken for a stored one."""
    if is_url(stored):
        return False
    a, b = (each.lower().removeprefix("0x") for each in (written, stored))
    if ELLIPSIS.search(a):
        head, *_, tail = ELLIPSIS.split(a)
        return b.startswith(head[:4]) or (len(tail) >= 4 and b.endswith(tail[-4:]))
    # The same ends around another middle is how address poisoning works.
    if (a[:4], a[-4:]) == (b[:4], b[-4:]) or a in b:
        return True
    return Levenshtein.distance(a, b, score_cutoff=len(b) // 4) <= len(b) // 4


def _without_closers(url: str) -> str:
    """Drops the punctuation and Markdown of the sentence around a URL."""
    url = url.partition("](")[0]
    unopened = {end: url.count(end) - url.count(start) for end, start in _BRACKETS.items()}
    end = len(url)
    while (last := url[end - 1]) in ".,;:!?*" or unopened.get(last, 0) > 0:
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    return url[:end]


class _Catalog:
    """A scope's identifiers, each filed under its start, its middle and its end."""

    def __init__(self) -> None:
        self.holders: dict[str, list[Entry]] = {}
        self.by_piece: dict[str, list[str]] = {}

    def add(self, entry: Entry) -> None:
        for identifier in _identifiers_of(entry):
            if identifier not in self.holders:
                for piece in _pieces(identifier):
                    self.by_piece.setdefault(piece, []).append(identifier)
            self.holders.setdefault(identifier, []).append(entry)

    def remove(self, entry: Entry) -> None:
        for identifier in _identifiers_of(entry):
            if others := [each for each in self.holders[identifier] if each is not entry]:
                self.holders[identifier] = others
                continue
            del self.holders[identifier]
            for piece in _pieces(identifier):
                self.by_piece[piece].remove(identifier)


@kept_while_alive
def _identifiers_of(entry: Entry) -> tuple[str, ...]:
    words = f"{entry.value} {entry.note}".split()  # plain ones are dropped first, for speed
    return tuple(identifiers_in(" ".join(w for w in words if len(w) > 17 or not w[:-1].isalpha())))


def _body(identifier: str) -> str:
    return identifier.lower().split("://", 1)[-1].removeprefix("0x").removesuffix("/")


def _pieces(identifier: str) -> set[str]:
    body = _body(identifier)
    return {body[:_START], body[len(body) // 2 :][:_PIECE], body[-_PIECE:]}


@dataclass(frozen=True, slots=True)
class Stored:
    """The identifiers of some scopes. A change that lands during a turn shows here at once."""

    catalogs: Sequence[_Catalog] = ()

    @classmethod
    async def of(cls, views: Sequence[ScopeView]) -> Self:
        return cls([await view.snapshot.indexed(_Catalog) for view in reversed(views)])

    def __contains__(self, identifier: str) -> bool:
        return any(identifier in catalog.holders for catalog in self.catalogs)

    def holder(self, identifier: str) -> Entry | None:
        """In the narrowest scope. An entry that holds nothing else is preferred."""
        held = (catalog.holders.get(identifier) for catalog in self.catalogs)
        return min(next(filter(None, held), ()), key=lambda entry: len(entry.value), default=None)

    def starting(self, start: str) -> list[str]:
        """Whatever their letter case or scheme."""
        body = _body(start)
        return [each for each in self._under(body[:_START]) if _body(each).startswith(body)]

    def near(self, written: str) -> list[str]:
        """A copy with a few slips, or with one end cut off, keeps one piece of its original."""
        body = _body(written)
        pieces = (body[:_START], *(body[at : at + _PIECE] for at in range(len(body) - _PIECE + 1)))
        return list(dict.fromkeys(each for piece in pieces for each in self._under(piece)))

    def _under(self, piece: str) -> Iterator[str]:
        return (each for catalog in self.catalogs for each in catalog.by_piece.get(piece, ()))


_UNSEEN = r"[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]"
_INVISIBLE = re.compile(rf"{_UNSEEN}(?<=[!-~].){_UNSEEN}*")
_FRAGMENT = re.compile(
    r"""https?://\S+
      | (?=[0-9a-z])(?<![0-9a-z])(?:
            (?P<split>
                (?:0x\ ?)?+[0-9a-f]{1,39}+(?:[\s*_`~-]{1,4}+[0-9a-f]{1,39}+(?![0-9a-z]))++
              | [0-9a-z]++(?:[*`~]{1,2}+[0-9a-z]++)++
            )
          | (?P<start>0x[0-9a-f]{6,9}+|(?=[a-z]{0,30}\d)[0-9a-z]{12,31}+)(?![0-9a-z…]|\ ?\.\.|\*{3})
        )""",
    re.VERBOSE | re.IGNORECASE,
)


def made_whole(text: str, stored: Stored) -> str:
    """Leaves alone whatever is not close to a stored identifier, such as a row of numbers."""

    def mended(found: re.Match[str]) -> str:
        if found["split"]:
            return _joined(found[0], stored)
        if found["start"] and not is_identifier(found[0]):
            starting = list({*stored.starting(found[0])})
            return starting[0] if len(starting) == 1 else found[0]
        return found[0]

    return _FRAGMENT.sub(mended, _INVISIBLE.sub("", text))


def _joined(split: str, stored: Stored) -> str:
    pieces = re.findall(r"[0-9A-Za-z]+", split)
    whole = "".join(pieces)
    if len(whole) < _WHOLE_CHARS or split in stored or any(piece in stored for piece in pieces):
        return split
    if not any(resembles(whole, each) for each in stored.near(whole)):
        return split
    # Emphasis that opened or closed outside the pieces still needs its other half.
    marks = Counter(re.findall(r"\*+|`+|~+", split))
    return whole + "".join(mark for mark, count in marks.items() if count % 2)
