"""Addresses, hashes and URLs: the text that must be copied, never recalled from a model's head."""

import re
from collections import Counter
from collections.abc import Collection

from rapidfuzz.distance import Levenshtein

from orgmem.domain.addresses import find_addresses

CODE_BLOCK = r"```.*?```"
LINK_TARGET = r"https?://[^\s<>]+"
ELLIPSIS = re.compile(r" ?(?:…|\.{2,}|\*{3,}) ?")

_CANDIDATE = re.compile(
    r"""(?:https?://|(?<![0-9a-z.@/-])(?:[0-9a-z-]++\.)+(?:com|org|net|io|app|dev|xyz|fi)(?=/))
            [^\s<>"'`|“”‘’\u3000-\u303f\uff00-\uffef]+
      | (?<![0-9a-z.-])(?:[0-9a-z-]++\.)+eth(?![0-9a-z(]|\.\w)  # an ENS name
      | (?<![0-9A-Za-z])(?:  # first as wallets shorten them, then whole
            0x[0-9a-f]{2,39}+(?:\ ?(?:…|\.{2,}|\*{3,})\ ?[0-9a-f]{3,}+\b|…|\.\.\.)
          | (?=[a-z]{0,7}\d)(?=\d{0,7}[a-z])[0-9a-z]{4,8}+(?:…|\.\.\.)[0-9a-z]{4,8}+\b
          | 0x[0-9a-f]{10}[0-9a-z]*+
          | [0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}(?![0-9A-Za-z])
          | [0-9A-Za-z]{18,}+
        )""",
    re.VERBOSE | re.IGNORECASE,
)
_HASH = re.compile(r"0[xX].+|.+[-.…].+|(?=.*[a-fA-F])[0-9a-fA-F]{32,}")
_MIXED = re.compile(r"(?=(?:\D*\d){2})(?=.*[A-Za-z]).{32,}")  # a signature, or a damaged address
_CASELESS = re.compile(r"(?:0x)?[0-9a-f.…* -]+|.+\.eth", re.IGNORECASE)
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
        return identifier.removeprefix("https://").removesuffix("/")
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


_WHOLE_CHARS = 26  # the shortest address

_INVISIBLE = re.compile(r"(?<=[!-~])[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]+")
_FRAGMENT = re.compile(
    r"""https?://\S+
      | (?<![0-9a-z])(?:
            (?P<split>
                (?:0x\ ?)?+[0-9a-f]{1,39}+(?:[\s*_`~-]{1,4}+[0-9a-f]{1,39}+(?![0-9a-z]))++
              | [0-9a-z]++(?:[*`~]{1,2}+[0-9a-z]++)++
            )
          | (?P<start>0x[0-9a-f]{6,9}+|(?=[a-z]{0,30}\d)[0-9a-z]{12,31}+)(?![0-9a-z…]|\ ?\.\.|\*{3})
        )""",
    re.VERBOSE | re.IGNORECASE,
)


def made_whole(text: str, stored: Collection[str]) -> str:
    """Leaves alone whatever is not close to a stored identifier, such as a row of numbers."""

    def mended(found: re.Match[str]) -> str:
        if found["split"]:
            return _joined(found[0], stored)
        if found["start"] and not is_identifier(found[0]):
            starting = [each for each in stored if each.lower().startswith(found[0].lower())]
            return starting[0] if len(starting) == 1 else found[0]
        return found[0]

    return _FRAGMENT.sub(mended, _INVISIBLE.sub("", text))


def _joined(split: str, stored: Collection[str]) -> str:
    pieces = re.findall(r"[0-9A-Za-z]+", split)
    whole = "".join(pieces)
    if len(whole) < _WHOLE_CHARS or split in stored or any(piece in stored for piece in pieces):
        return split
    if not any(resembles(whole, each) for each in stored):
        return split
    # Emphasis that opened or closed outside the pieces still needs its other half.
    marks = Counter(re.findall(r"\*+|`+|~+", split))
    return whole + "".join(mark for mark, count in marks.items() if count % 2)
