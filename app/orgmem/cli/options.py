"""Arguments and options that several commands share."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from typer import Argument, Option

from orgmem.domain.dates import Span, parse_span
from orgmem.domain.records import utc_now

Key = Annotated[str, Argument(metavar="KEY", help="The entry's key.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Confirm without being asked.")]
Override = Annotated[
    bool,
    Option("--override-protection", help="Change a protected entry alone. This is audited."),
]
Limit = Annotated[
    int | None,
    Option("--limit", "-n", min=1, metavar="N", help="Show at most this many, from 1 up."),
]
ExpectRevision = Annotated[
    int | None,
    Option(
        min=0, metavar="N", help="Refuse unless the entry is at this revision; 0 for a new key."
    ),
]


@dataclass(frozen=True)
class Consent:
    """How a change is confirmed and reported."""

    yes: Yes = False
    override_protection: Override = False
    as_json: AsJson = False


def past_days(text: str) -> Span:
    return parse_span(text, utc_now().date())


def review_date(text: str) -> date | Literal["never"]:
    if text.strip().lower() == "never":
        return "never"
    return parse_span(text, utc_now().date(), ahead=True).first
