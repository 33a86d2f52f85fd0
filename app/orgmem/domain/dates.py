"""Dates as people write them. Days are UTC days, like every stamp."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from orgmem.domain.errors import InvalidInput
from orgmem.domain.patterns import pattern

# Not `calendar`'s names, which follow the locale.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_WEEKDAY = "|".join(_WEEKDAYS)
_UNIT = "|".join(_DAYS_IN)
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7}
_COUNT = r"\d{1,4}|" + "|".join(_COUNTS)

_NOISE = pattern(r"^(?:on|in|at|as of|during) |\b(?:the|of)\b|(?<=\d)(?:st|nd|rd|th)\b|,|\.$")
_YEAR_FIRST = pattern(r"(\d{4})[-/. ](\d\d?)(?:[-/. ](\d\d?))?")
_YEAR_LAST = pattern(r"(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}|\d\d))?")
_NAMED_MONTH = pattern(
    rf"(?:(?:{_WEEKDAY}) )?(?:(\d\d?)[-. ]*)?([a-z]{{3,9}})(?:[-. ]*(\d\d?)\b)?(?:[-. ]+(\d{{4}}))?"
)
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4}
_ORDINAL_PART = pattern(rf"\b({'|'.join(_ORDINALS)}|[1-4]) (quarter|half)\b")
_PART_OF_YEAR = pattern(
    r"(?:(20\d\d)[-/ ]?)?([qh])([1-4])(?:[-/ ']*(20\d\d|\d\d|(?:last|this|next) year))?"
)
_RANGE = pattern(r"(?:from |between )?(.{1,30}?) (?:to|and|until|through) (.{1,30})")
_RELATIVE = pattern(
    rf"""\b(?:today|tonight|tomorrow|yesterday
      | (?<!the\ )(?:this|next|last|coming)\ (?:{_WEEKDAY}|week(?:end)?|month|quarter|year)
      | (?:{_COUNT})\ (?:{_UNIT})s?\ (?:ago|from\ now)
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + "|sept"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WRITTEN = pattern(
    rf"""\b(?:\d{{4}}[-/.]\d\d?(?:[-/.]\d\d?)? | \d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)
      | (?:{_DAY}\ (?:of\ )?(?:{_MONTH}) | (?:{_MONTH})\.?\ {_DAY})(?:,?\ \d{{4}})?
      | (?:{_MONTH}|[qh][1-4])\ \d{{4}}
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Span:
    """The days from `first` to `last`, both included."""

    first: date
    last: date

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first, time.min, UTC)

    @property
    def end(self) -> datetime:
        return datetime.combine(self.last, time.max, UTC)


def has_relative_date(text: str) -> bool:
    """Whether the text says "today", "next Friday" or the like, which will not stay true."""
    return _RELATIVE.search(text) is not None


def dates_written_in(text: str) -> set[str]:
    return set(_WRITTEN.findall(text.lower()))


def parse_span(text: str, today: date, *, ahead: bool = False) -> Span:
    """The days that a text names. See `find_span`."""
    span = find_span(text, today, ahead=ahead)
    if span is None:
        raise InvalidInput(
            "That is not a date that I can read. Write it as 2026-03-14, 14 March, yesterday or Q1."
        )
    return span


def find_span(text: str, today: date, *, ahead: bool = False) -> Span | None:
    """The days that the whole text names, or `None` if it is no date at all.

    A date with no year is the latest such day, or with `ahead` the next one.
    """
    words = " ".join(_NOISE.sub(" ", text.strip().lower()).split())
    named = words.removeprefix("since ")
    try:
        span = (
            _relative(named, today, ahead)
            or _part_of_year(named, today, ahead)
            or _absolute(named, today, ahead)
            or _range(named, today, ahead)
        )
    except (ValueError, OverflowError):
        raise InvalidInput("The calendar has no such date. Write it as 2026-03-14.") from None
    return Span(span.first, today) if span and named != words else span


def _relative(words: str, today: date, ahead: bool) -> Span | None:
    if words in (near := {"yesterday": -1, "today": 0, "now": 0, "tomorrow": 1}):
        return _day(today + timedelta(near[words]))
    if found := re.fullmatch(r"(this|last|next) (week|month|quarter|year)", words):
        return _period(found[2], today, {"last": -1, "this": 0, "next": 1}[found[1]])
    if found := re.fullmatch(rf"(last |next |this )?({_WEEKDAY})", words):
        step = 1 if found[1] == "next " or (ahead and found[1] != "last ") else -1
        days = step * (_WEEKDAYS.index(found[2]) - today.weekday()) % 7
        return _day(today + step * timedelta(days or (7 if found[1] in ("last ", "next ") else 0)))
    if found := re.fullmatch(rf"(last |past )?(?:({_COUNT}) )?({_UNIT})s?( ago)?", words):
        count = found[2] or "1"
        length = timedelta((_COUNTS.get(count) or int(count)) * _DAYS_IN[found[3]])
        if found[1]:
            return Span(today - length, today)
        if found[4] or (ahead and found[2]):
            return _day(today - length if found[4] else today + length)
    return None


def _part_of_year(words: str, today: date, ahead: bool) -> Span | None:
    if re.fullmatch(r"20\d\d", words):
        return _period("year", date(int(words), 1, 1), 0)
    if words in ("ytd", "year to date"):
        return Span(date(today.year, 1, 1), today)
    words = _ORDINAL_PART.sub(lambda m: f"{m[2][0]}{_ORDINALS.get(m[1], m[1])}", words)
    if not (found := _PART_OF_YEAR.fullmatch(words)):
        return None
    unit, months = ("quarter", 3) if found[2] == "q" else ("half", 6)
    first_month = (int(found[3]) - 1) * months + 1
    named = found[1] or found[4]
    if named in (offsets := {"last year": -1, "this year": 0, "next year": 1}):
        year = today.year + offsets[named]
    elif named:
        year = int(f"20{named}"[-4:])
    else:  # the one that we are in counts as both the latest and the next
        year = _nearest_year(first_month + ahead * (months - 1), 0, today, ahead)
    return _period(unit, date(year, first_month, 1), 0)


def _range(words: str, today: date, ahead: bool) -> Span | None:
    if not (found := _RANGE.fullmatch(words)):
        return None
    last = find_span(found[2], today, ahead=ahead)
    # A start with no year lies in or before the year of the end.
    is_dated = last and not _relative(found[1], today, ahead)
    first = last and find_span(found[1], last.last if last and is_dated else today)
    return Span(first.first, last.last) if first and last else None


def _absolute(words: str, today: date, ahead: bool) -> Span | None:
    if found := _YEAR_FIRST.fullmatch(words):
        year, month, day = found.groups()
    elif found := _YEAR_LAST.fullmatch(words):
        day, month = _day_and_month(found[1], found[2])
        year = f"20{found[3]}"[-4:] if found[3] else None
    elif (found := _NAMED_MONTH.fullmatch(words)) and not (found[1] and found[3]):
        named = [n for n, name in enumerate(_MONTHS, 1) if name.startswith(found[2])]
        if not named:
            return None
        year, month, day = found[4], str(named[0]), found[1] or found[3]
    else:
        return None
    number = int(year) if year else _nearest_year(int(month), int(day or 0), today, ahead)
    if day:
        return _day(date(number, int(month), int(day)))
    return _period("month", date(number, int(month), 1), 0)


def _day_and_month(first: str, second: str) -> tuple[str, str]:
    a, b = int(first), int(second)
    if a != b and 1 <= a <= 12 and 1 <= b <= 12:
        raise InvalidInput(
            f"{first}/{second} could be {a} {_MONTHS[b - 1].title()} or "
            f"{b} {_MONTHS[a - 1].title()}. Name the month, or write it as 2026-03-14."
        )
    return (first, second) if b <= 12 else (second, first)


def _nearest_year(month: int, day: int, today: date, ahead: bool) -> int:
    step = 1 if ahead else -1
    named, now = (month, day or today.day), (today.month, today.day)
    year = today.year + step * (named < now if ahead else named > now)
    while (month, day) == (2, 29) and not calendar.isleap(year):
        year += step
    return year


def _period(unit: str, today: date, offset: int) -> Span:
    if unit == "week":
        monday = today + timedelta(7 * offset - today.weekday())
        return Span(monday, monday + timedelta(6))
    months = {"month": 1, "quarter": 3, "half": 6, "year": 12}[unit]
    first = ((today.year * 12 + today.month - 1) // months + offset) * months
    start, after = (date(index // 12, index % 12 + 1, 1) for index in (first, first + months))
    return Span(start, after - timedelta(1))


def _day(day: date) -> Span:
    return Span(day, day)
