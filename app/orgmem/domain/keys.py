"""How a typed name becomes a key."""

import re
import unicodedata
from itertools import groupby

from orgmem.domain.errors import InvalidInput

MAX_KEY_CHARS = 64

_PLAIN_NAME = re.compile(r"[\w ().,:/-]*+", re.ASCII)
_PLAIN_WORD = re.compile(r"[a-z0-9]+")
# Letters and marks that show nothing, and format characters that hide inside a word.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200e\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]"
)
# Where a symbol tells two names apart, as in C++, C#, ETH+, -5% or "€ rate", not joins them.
_TELLING_SYMBOL = re.compile(
    r"(?<=[^\W_])\+\++|(?<=[^\W_])\+(?![^\W_])|(?<=[^\W\d_])(?<![^\W_]{2})\#(?![^\W_])"
    r"|[$€£¥](?![^\W_])|(?<![^\s(])[-+−](?=\d[\d.,]{0,20} ?%)"
)
_SPELLED = str.maketrans(
    {"+": " plus ", "#": " sharp ", "$": " usd ", "€": " eur ", "£": " gbp ", "¥": " yen "}
    | dict.fromkeys("-−", " minus ")
)


def fold_key(name: str) -> str:
    """`Treasury Wallet` and `treasury-wallet` both give `treasury_wallet`; `?!` gives nothing."""
    if _PLAIN_NAME.fullmatch(name):  # most are, and this is ten times quicker
        return "_".join(_PLAIN_WORD.findall(name.lower()))
    # Case-folding can undo NFKC, so it runs again: a key must fold to itself.
    visible = _INVISIBLE.sub("", name)
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold())
    spelled = _TELLING_SYMBOL.sub(lambda symbol: symbol[0].translate(_SPELLED), folded)
    return "_".join("".join(run) for kept, run in groupby(spelled, _belongs_in_key) if kept)


def to_key(name: str) -> str:
    """The key that a name stands for. The error leaves the name out: it may be a secret."""
    key = fold_key(name)
    if not key:
        raise InvalidInput("A key needs at least one letter or digit, as in treasury_wallet.")
    if len(key) > MAX_KEY_CHARS:
        raise InvalidInput(
            f"That key has {len(key):,} characters and the limit is {MAX_KEY_CHARS}. "
            "Choose a shorter one."
        )
    return key


def _belongs_in_key(character: str) -> bool:
    # Marks count: Thai and Hindi write their vowels with them, and `\w` leaves them out.
    return unicodedata.category(character)[0] in "LMN"
