"""What a turn returns. A door that can draw each `Part` can hold the whole conversation.

Every string is plain text, to be escaped by the door, apart from `Answer.markdown`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal, Self

from orgmem.domain.audit import AuditPage
from orgmem.domain.cards import Card, Outcome
from orgmem.domain.entries import Entry
from orgmem.domain.errors import Error
from orgmem.domain.scopes import ScopeLabel
from orgmem.domain.whois import Whois
from orgmem.memory.history import AuditFilter
from orgmem.views.panels import Panel

MAX_COMMAND_CHARS = 1_500  # so that it fits in a Slack button's value

Format = Literal["json", "csv", "markdown", "safe"]


@dataclass(frozen=True, slots=True)
class Text:
    """Our own words."""

    text: str


@dataclass(frozen=True, slots=True)
class Refusal:
    """Something was not done, and why. `code` is that of the error behind it."""

    message: str
    code: str
    error: Error | None = None  # which may offer a way on, such as trying again

    @classmethod
    def of(cls, error: Error) -> Self:
        return cls(str(error), error.code, error)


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
    """Entries of one scope, each shown by its key, the start of its value and its stamp."""

    where: ScopeLabel
    entries: tuple[Entry, ...]
    usage: str  # "12 of 50"
    page: int = 1
    pages: int = 1
    more: str | None = None  # what to put after `/memory` for the next page


@dataclass(frozen=True, slots=True)
class History:
    """Revisions, newest first. Unless it is the entry's first, the last is only compared with."""

    where: ScopeLabel
    revisions: tuple[Entry, ...]
    link_keys: Mapping[str, str] = field(default_factory=dict)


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
    """One memory's upkeep: a heading, then each finding with what can be done about it."""

    panels: tuple[Panel, ...]


@dataclass(frozen=True, slots=True)
class Export:
    """The person asked for a file of this scope. The door makes it and hands it over."""

    where: ScopeLabel
    format: Format
    audit: AuditFilter | None = None  # the audit log is wanted, and not the entries
    as_of: datetime | None = None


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


_Words = Text | Refusal | Answer | Choices | EditByHand
_OfMemory = Recalled | Listing | History | Audit | ValueAt | Review | Export | Whois
Part = _Words | _OfMemory | Card | Outcome


@dataclass(frozen=True, slots=True)
class Reply:
    """One or more parts, to be drawn in order."""

    parts: tuple[Part, ...]
    settles: str | None = None  # the proposal that a typed yes or no decided; its card is spent
    is_private: bool = False  # about personal memory: for the asker alone, even in a channel
    is_unrecorded: bool = False  # it holds a sign-in link, which no thread's history may keep
    exchange_id: str | None = None  # what `threads.to_share` takes, if this is an answer

    def after(self, *parts: Part) -> Self:
        return replace(self, parts=(*parts, *self.parts))


def command_in(where: ScopeLabel, verb: str, *arguments: str) -> str:
    """A button's command. It names a channel, since it may be pressed outside it."""
    channel = ["in", where.name] if where.name.startswith("#") else []
    return " ".join([verb, where.scope.kind, *arguments, *channel])
