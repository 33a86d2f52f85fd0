"""Review dates, as spreadsheets in different countries write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Literal

from orgmem.domain.dates import find_span
from orgmem.domain.errors import InvalidInput
from orgmem.domain.records import utc_now

_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})(?: 0?0:00(?::00)?)?")
_SERIAL = re.compile(r"[4-6]\d{4}")  # a date cell that has lost its format: 2009 to 2091
_SERIAL_EPOCH = date(1899, 12, 30)


def puts_day_first(column: Iterable[str]) -> bool | None:
    """A `25/03/2027` settles its column's `04/03/2027`. None if no date does, or they disagree."""
    orders = set()
    for cell in column:
        if parts := _YEAR_LAST.fullmatch(cell):
            first, second = int(parts[1]), int(parts[3])
            if max(first, second) > 12:
                orders.add(first > second)
    return orders.pop() if len(orders) == 1 else None


def read_review_date(word: str, day_first: bool | None) -> date | Literal["never"]:
    if word in ("never", "none"):
        return "never"
    if _SERIAL.fullmatch(word):
        return _SERIAL_EPOCH + timedelta(int(word))
    with suppress(ValueError):
        return datetime.fromisoformat(word.upper()).date()
    if (parts := _YEAR_LAST.fullmatch(word)) and day_first is not None:
        day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
        word = f"{parts[4]}-{month}-{day}"
    with suppress(InvalidInput):  # its message quotes the cell
        span = find_span(word[:100], utc_now().date(), ahead=True)
        if span and span.first == span.last:
            return span.first
    raise InvalidInput(
        "Its review date is not a date, or could have the day or the month first. "
        "Write it as YYYY-MM-DD."
    )
