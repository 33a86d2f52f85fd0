"""How much a caller may send, and how often."""

import asyncio
import re
import time
from collections import Counter

from starlette.requests import Request

from orgmem.domain.errors import InvalidInput, RateLimited

MAX_BODY_BYTES = 2 << 20  # a full scope of the largest values, with room for JSON's escapes
MAX_BODY_ITEMS = 20_000  # each one that is wrong costs a validation error, of a kilobyte or so
WINDOW_SECONDS = 60
_BODY_SECONDS = 30
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class BodyTooLarge(InvalidInput):
    code = "body_too_large"


class RateLimit:
    """Counts in this process, so that it costs no write and holds while Redis is down."""

    def __init__(self, per_minute: int, of_what: str) -> None:
        self._per_minute, self._of_what = per_minute, of_what
        self._counts: Counter[str] = Counter()
        self._ends = 0.0

    def count(self, caller: str) -> None:
        if (now := time.monotonic()) >= self._ends:
            self._counts.clear()
            self._ends = now + WINDOW_SECONDS
        self._counts[caller] += 1
        if self._counts[caller] > self._per_minute:
            raise RateLimited(
                f"The limit is {self._per_minute:,} {self._of_what} a minute. Wait a minute."
            )


async def read_body(request: Request) -> bytes:
    body = bytearray()
    _check_size(int(request.headers.get("content-length", 0)))
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body))
    except TimeoutError:
        raise InvalidInput(f"The body did not arrive within {_BODY_SECONDS} seconds.") from None
    if len(body) > MAX_BODY_ITEMS and _JSON_STRING.sub(b"", body).count(b",") > MAX_BODY_ITEMS:
        raise BodyTooLarge(f"A request's body holds at most {MAX_BODY_ITEMS:,} items. Send less.")
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise BodyTooLarge(f"A request's body is at most {MAX_BODY_BYTES:,} bytes. Send less.")
