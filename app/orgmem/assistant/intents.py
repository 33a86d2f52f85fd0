"""What a message asks for, once the reader or a slash command has tied it to entries."""

from dataclasses import dataclass

from orgmem.assistant.reader.linker import Query
from orgmem.assistant.replies import Format, Option, Part
from orgmem.domain.dates import Span
from orgmem.domain.requests import Request, Save
from orgmem.domain.scopes import ScopeKind


@dataclass(frozen=True, kw_only=True)
class _Intent:
    scope: ScopeKind | None = None  # if the person named one
    channel: str | None = None  # "#treasury", if they named that
    unused: str = ""  # words that ask for less or other than is given, which the reply then says
    tentative: bool = False  # a model reads this better, so it is acted on only without one


@dataclass(frozen=True)
class Remember(_Intent):
    """Save where new facts go from here."""

    saves: tuple[Save, ...]


@dataclass(frozen=True)
class RememberThat(_Intent):
    """Save something that was said before, or forwarded."""

    name: str = ""
    author: str = ""


@dataclass(frozen=True)
class Edit(_Intent):
    """Change entries in the memory that holds them."""

    requests: tuple[Request, ...]


@dataclass(frozen=True)
class Amend(_Intent):
    """Correct a card that is still waiting."""

    proposal_id: str
    request: Request


@dataclass(frozen=True)
class HandOver(_Intent):
    key: str
    person: str


@dataclass(frozen=True)
class Promote(_Intent):
    key: str


@dataclass(frozen=True)
class Settle(_Intent):
    """A bare yes or no."""

    yes: bool


class Undo(_Intent):
    pass


@dataclass(frozen=True)
class Follow(_Intent):
    on: bool


@dataclass(frozen=True)
class AskTeam(_Intent):
    question: str


@dataclass(frozen=True)
class Get(_Intent):
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Closest(_Intent):
    """A question that no entry answers exactly."""

    query: Query
    is_plain: bool = False  # it asks for a name and nothing else
    otherwise: Part | None = None  # what to say if nothing is close, as it may be no question
    buttons: tuple[Option, ...] = ()  # for what else it may be


@dataclass(frozen=True)
class GetAt(_Intent):
    key: str
    span: Span


@dataclass(frozen=True)
class Identify(_Intent):
    addresses: tuple[str, ...]


@dataclass(frozen=True)
class ShowHistory(_Intent):
    key: str


@dataclass(frozen=True)
class ShowAudit(_Intent):
    span: Span | None = None
    cursor: int | None = None
    person: str | None = None
    key: str | None = None


@dataclass(frozen=True)
class ShowAll(_Intent):
    page: int = 1


@dataclass(frozen=True)
class ShowTopic(_Intent):
    """The entries of a sort, on a subject, or that name someone."""

    topic: str


@dataclass(frozen=True)
class Search(_Intent):
    query: str


class ShowReview(_Intent):
    pass


@dataclass(frozen=True)
class SendFile(_Intent):
    format: Format
    is_audit: bool = False
    span: Span | None = None  # the days of an audit log, or the end of which entries are given


class ShowReminders(_Intent):
    pass


class ShowPending(_Intent):
    """The cards that wait for the asker, or that the asker waits on."""


class Introduce(_Intent):
    """What a newcomer should know."""


class OpenConsole(_Intent):
    pass


@dataclass(frozen=True)
class Say(_Intent):
    """The reply is already known."""

    part: Part


Question = (
    Get | Closest | GetAt | Identify | ShowHistory | ShowAudit | ShowAll | ShowTopic | Search
) | (ShowReview | ShowReminders | SendFile | Introduce | Say)
Instruction = (Remember | RememberThat | Edit | Amend | HandOver | Promote | Settle | Undo) | (
    Follow | ShowPending | AskTeam | OpenConsole
)
Intent = Question | Instruction
OfAWholeMemory = ShowAudit | ShowAll | ShowReview | SendFile
