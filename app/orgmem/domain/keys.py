"""How a typed name becomes a key."""

import unicodedata
from itertools import groupby

from orgmem.domain.errors import InvalidInput

MAX_KEY_CHARS = 64


def fold_key(name: str) -> str:
    """`Treasury Wallet` and `treasury-wallet` both give `treasury_wallet`; `?!` gives nothing."""
    # Case-folding can undo NFKC, so it runs again: a key must fold to itself.
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return "_".join("".join(run) for kept, run in groupby(folded, _belongs_in_key) if kept)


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
