from datetime import date

import pytest

from orgmem.domain.dates import Span, find_span, has_relative_date, parse_span
from orgmem.domain.errors import InvalidInput

TODAY = date(2026, 6, 10)  # a Wednesday


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-03-14", "2026/3/14", "14 March", "on 14 march", "March 14", "March 14th 2026"),
        *("Mar. 14, 2026", "the 14th of March", "14-Mar-2026", "14.03.2026", "3/14/26", "14/3"),
        *("Saturday, 14 March 2026", "88 days ago", " 14. March "),
    ],
)
def test_every_spelling_of_a_day_gives_that_day(spelling):
    assert parse_span(spelling, TODAY) == Span(date(2026, 3, 14), date(2026, 3, 14))


@pytest.mark.parametrize(
    ("spelling", "first", "last"),
    [
        ("yesterday", "2026-06-09", "2026-06-09"),
        ("Monday", "2026-06-08", "2026-06-08"),
        ("last Wednesday", "2026-06-03", "2026-06-03"),
        ("this week", "2026-06-08", "2026-06-14"),
        ("last month", "2026-05-01", "2026-05-31"),
        ("last quarter", "2026-01-01", "2026-03-31"),
        ("in the past 7 days", "2026-06-03", "2026-06-10"),
        ("since 1 June", "2026-06-01", "2026-06-10"),
        ("December", "2025-12-01", "2025-12-31"),
        ("February 2024", "2024-02-01", "2024-02-29"),
        ("29 February", "2024-02-29", "2024-02-29"),
    ],
)
def test_spans_look_back_from_today(spelling, first, last):
    assert parse_span(spelling, TODAY) == Span(date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize(
    ("spelling", "day"),
    [("14 March", "2027-03-14"), ("in 2 weeks", "2026-06-24"), ("Monday", "2026-06-15")],
)
def test_a_review_date_looks_ahead(spelling, day):
    assert parse_span(spelling, TODAY, ahead=True).first == date.fromisoformat(day)


def test_an_ambiguous_date_names_both_readings():
    with pytest.raises(InvalidInput, match="1 February or 2 January"):
        parse_span("01/02/2026", TODAY)


@pytest.mark.parametrize("spelling", ["30 February", "2026-13-01", "31/31/2026", "9999 years ago"])
def test_a_date_that_does_not_exist_is_refused(spelling):
    with pytest.raises(InvalidInput, match="no such date"):
        parse_span(spelling, TODAY)


def test_other_words_are_no_date():
    assert find_span("the marketing budget", TODAY) is None
    with pytest.raises(InvalidInput, match="2026-03-14"):
        parse_span("soon", TODAY)


def test_relative_dates_are_told_from_lasting_ones():
    assert all(map(has_relative_date, ["from today", "due next Friday", "set 3 days ago"]))
    assert not any(map(has_relative_date, ["last 30 days", "every Friday", "the last week of May"]))
