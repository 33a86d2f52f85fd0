"""Where a list goes on from: a key or a revision, which holds while entries come and go."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress

from orgmem.domain.errors import InvalidInput

_FOREIGN = "That cursor is not from this list. Send the `next_cursor` of the page before."
_MAX_DIGITS = 18


def after_key(key: str) -> str:
    return urlsafe_b64encode(key.encode()).decode()


def key_in(cursor: str) -> str:
    with suppress(ValueError):
        if after_key(key := urlsafe_b64decode(cursor).decode()) == cursor:
            return key
    raise InvalidInput(_FOREIGN)


def revision_in(cursor: str) -> int:
    if not cursor.isdecimal() or len(cursor) > _MAX_DIGITS:
        raise InvalidInput(_FOREIGN)
    return int(cursor)
