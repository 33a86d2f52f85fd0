"""Addresses, hashes and URLs: the text that must be copied, never recalled from a model's head."""

import re

from rapidfuzz.distance import Levenshtein

from orgmem.domain.addresses import find_addresses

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


def is_identifier(text: str) -> bool:
    return find_identifiers(text) == [text]


def is_url(identifier: str) -> bool:
    return "/" in identifier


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
