"""A model's opinion of what memory holds. It changes and approves nothing."""

from enum import StrEnum
from typing import Literal

from pydantic import AwareDatetime

from orgmem.domain.records import Record
from orgmem.domain.scopes import Scope


class Concern(StrEnum):
    CONTRADICTION = "contradiction"
    VAGUE = "vague"
    RISKY = "risky"
    OUT_OF_DATE = "out_of_date"


class Cited(Record):
    """One revision of an entry."""

    scope: Scope
    key: str
    revision: int


class Risk(Record):
    kind: Concern
    entries: tuple[Cited, ...]  # one at least, all of them covered
    explanation: str  # the model's own words, checked: to be shown as plain text


class Assessment(Record):
    status: Literal["assessed", "not_configured"]
    findings: tuple[Risk, ...] = ()
    covered: tuple[Cited, ...] = ()
    not_covered: tuple[Cited, ...] = ()  # they did not fit in the model's context
    damaged: tuple[str, ...] = ()  # keys that could not be read
    discarded: int = 0  # findings that cited an entry which the model was not shown
    model: str | None = None
    at: AwareDatetime | None = None
    reused: bool = False

    @property
    def summary(self) -> str:
        """What was looked at and what was not, to be shown above the findings."""
        if self.status == "not_configured":
            return "Nothing was assessed: no model is set up. Whoever runs the server can set one."
        total = len(self.covered) + len(self.not_covered) + len(self.damaged)
        if not total:
            return "There is nothing to assess."
        count = len(self.findings)
        found = f"{count or 'no'} possible problem{'' if count == 1 else 's'}"
        sentences = [
            f"{self.model} read {len(self.covered):,} of {total:,} entries and found {found}.",
            "This is a model's opinion, and nothing was changed.",
        ]
        if unread := [*self.damaged, *(each.key for each in self.not_covered)]:
            more = f" and {len(unread) - 20:,} more" if unread[20:] else ""
            sentences.append(f"Not assessed: {', '.join(unread[:20])}{more}.")
        if self.discarded:
            sentences.append(f"Left out for citing no entry that it read: {self.discarded}.")
        return " ".join(sentences)
