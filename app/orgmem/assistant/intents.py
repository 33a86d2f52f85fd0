"""What a message can ask for, once the grammar or a slash command has read it."""

from dataclasses import dataclass
from typing import Literal

from orgmem.domain.dates import Span
from orgmem.domain.requests import Request, Save
from orgmem.domain.scopes import ScopeKind

Format = Literal["json", "csv", "markdown"]
FORMATS: dict[str, Format] = {
    "json": "json",
    "csv": "csv",
    "markdown": "markdown",
    "md": "markdown",
}


@dataclass(frozen=True, kw_only=True)
class _Intent:
    scope: ScopeKind | None = None  # if the person named one
    tentative: bool = False  # a model reads this better, so it is acted on only without one
    is_partial: bool = False  # the message says more than this


@dataclass(frozen=True)
class Remember(_Intent):
    """Save where new facts go from here."""

    saves: tuple[Save, ...]


@dataclass(frozen=True)
class RememberThat(_Intent):
    """Save what the person said last."""

    key: str | None = None


@dataclass(frozen=True)
class Edit(_Intent):
    """Change entries in the scope that holds them."""

    requests: tuple[Request, ...]


@dataclass(frozen=True)
class Promote(_Intent):
    key: str


@dataclass(frozen=True)
class Settle(_Intent):
    """A bare yes or no."""

    yes: bool


@dataclass(frozen=True)
class Undo(_Intent):
    pass


@dataclass(frozen=True)
class Get(_Intent):
    keys: tuple[str, ...]


@dataclass(frozen=True)
class GetAt(_Intent):
    key: str
    span: Span


@dataclass(frozen=True)
class ShowHistory(_Intent):
    key: str


@dataclass(frozen=True)
class ShowAudit(_Intent):
    span: Span | None = None
    cursor: int | None = None


@dataclass(frozen=True)
class ShowAll(_Intent):
    page: int = 1


@dataclass(frozen=True)
class Search(_Intent):
    query: str


@dataclass(frozen=True)
class ShowReview(_Intent):
    pass


@dataclass(frozen=True)
class SendFile(_Intent):
    format: Format


@dataclass(frozen=True)
class Help(_Intent):
    pass


Question = Get | GetAt | ShowHistory | ShowAudit | ShowAll | Search | ShowReview | SendFile | Help
Instruction = Remember | RememberThat | Edit | Promote | Settle | Undo
Intent = Question | Instruction
