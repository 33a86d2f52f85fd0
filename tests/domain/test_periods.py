from datetime import date

import pytest

from orgmem.domain.dates import parse_span


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("q1", "2027-01-01", "2027-03-31"),
        ("Q4", "2026-10-01", "2026-12-31"),
        ("in Q3 2025", "2025-07-01", "2025-09-30"),
        ("2026-q2", "2026-04-01", "2026-06-30"),
        ("q1 last year", "2026-01-01", "2026-03-31"),
        ("the 2nd quarter of 2026", "2026-04-01", "2026-06-30"),
        ("last quarter", "2026-10-01", "2026-12-31"),
        ("h2", "2026-07-01", "2026-12-31"),
        ("2026", "2026-01-01", "2026-12-31"),
        ("from 1 March to 5 April 2025", "2025-03-01", "2025-04-05"),
        ("between last month and yesterday", "2027-01-01", "2027-02-09"),
    ],
)
def test_a_period_gives_its_days(text, first, last):
    span = parse_span(text, date(2027, 2, 10))
    assert (str(span.first), str(span.last)) == (first, last)
