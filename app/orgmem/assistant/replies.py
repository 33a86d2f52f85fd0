"""What a turn returns. A door that can draw each `Part` can hold the whole conversation.

Every string is plain text, to be escaped by the door, apart from `Answer.markdown`.
"""

from dataclasses import dataclass
from datetime import date
from typing import Literal, Self

from orgmem.domain.audit import AuditPage
from orgmem.domain.cards import Card, Outcome
from orgmem.domain.entries import Entry
from orgmem.domain.errors import Error
from orgmem.domain.scopes import ScopeLabel

PREVIEW_CHARS = 120
MAX_COMMAND_CHARS = 1_500  # so that it fits in a Slack button's value


@dataclass(frozen=True, slots=True)
class Text:
    """Our own words."""

    text: str


@dataclass(frozen=True, slots=True)
class Refusal:
    """Something was not done, and why. `code` is that of the error behind it."""

    message: str
    code: str

    @classmethod
    def of(cls, error: Error) -> Self:
        return cls(str(error), error.code)


@dataclass(frozen=True, slots=True)
class Recalled:
    """An entry's whole value, to be shown with its scope and its stamp."""

    entry: Entry
    where: ScopeLabel
    review_due: bool  # say so, and offer "Still true"
    is_closest: bool = False  # shown for want of an answer, as the text before it says


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's words, already checked. Name the entries and tools that it used beneath."""

    markdown: str
    used: tuple[Recalled, ...] = ()
    tools: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Listing:
    """Entries of one scope, each shown by its key, its `preview` and its stamp."""

    where: ScopeLabel
    entries: tuple[Entry, ...]
    usage: str  # "12 of 50"
    page: int = 1
    pages: int = 1
    more: str | None = None  # what to put after `/memory` for the next page


@dataclass(frozen=True, slots=True)
class History:
    """An entry's revisions, newest first."""

    where: ScopeLabel
    revisions: tuple[Entry, ...]


@dataclass(frozen=True, slots=True)
class Audit:
    page: AuditPage
    more: str | None = None  # what to put after `/memory` for the next page


@dataclass(frozen=True, slots=True)
class ValueAt:
    """The revision in force at the end of a day, with who proposed and who confirmed it."""

    entry: Entry
    where: ScopeLabel
    day: date


@dataclass(frozen=True, slots=True)
class Review:
    """One scope's upkeep: a sentence for each finding, and one for each thing not checked."""

    where: ScopeLabel
    usage: str
    findings: tuple[str, ...]
    not_checked: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Export:
    """The person asked for a file of this scope. The door makes it and hands it over."""

    where: ScopeLabel
    format: Literal["json", "csv", "markdown"]


@dataclass(frozen=True, slots=True)
class Option:
    """A button. Pressing it runs `/memory COMMAND` as that person, in the same thread."""

    label: str
    command: str


@dataclass(frozen=True, slots=True)
class Choices:
    """Our own words, with up to five buttons beneath."""

    text: str
    options: tuple[Option, ...]


@dataclass(frozen=True, slots=True)
class EditByHand:
    """Our own words, with an Edit button that opens this entry in the door's editor."""

    text: str
    entry: Entry
    where: ScopeLabel


Part = (
    Text
    | Refusal
    | Answer
    | Recalled
    | Listing
    | History
    | Audit
    | ValueAt
    | Review
    | Export
    | Choices
    | EditByHand
    | Card
    | Outcome
)


@dataclass(frozen=True, slots=True)
class Reply:
    """One or more parts, to be drawn in order."""

    parts: tuple[Part, ...]
    settles: str | None = None  # the proposal that a typed yes or no decided; its card is spent
    is_private: bool = False  # about personal memory: for the asker alone, even in a channel
    exchange_id: str | None = None  # what `threads.to_share` takes, if this is an answer


def preview(value: str) -> str:
    """The start of a value on one line, ending in `…` if there is more."""
    line = " ".join(value[: 4 * PREVIEW_CHARS].split())
    is_whole = len(line) <= PREVIEW_CHARS and len(value) <= 4 * PREVIEW_CHARS
    return line if is_whole else line[:PREVIEW_CHARS] + "…"
