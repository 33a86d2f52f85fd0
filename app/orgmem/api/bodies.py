"""What a caller may send, and what is wrong with it, said without repeating any of it."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from datetime import date
from typing import Any, Literal, Self

from pydantic import AwareDatetime, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError, PydanticSerializationError

from orgmem.api.results import MATCHES, MAX_PAGE
from orgmem.domain.entries import MAX_LINKS, MAX_SOURCES, Kind, Source, SourceKind
from orgmem.domain.errors import InvalidInput
from orgmem.domain.records import Record
from orgmem.domain.requests import Delete, LinkTo, Request, Restore, Save
from orgmem.domain.scopes import ScopeKind

MAX_CHANGES = 100
_MAX_NAMED = 5
_UNKNOWN_FIELD = ("extra_forbidden", "unexpected_keyword_argument")
_NOT_KNOWN = "There is a field that orgmem does not know"
_IN_EVERY_CHANGE = {"key", "expect_revision", "reason"}
_TAKES_ONLY = {
    Save: "Only a restore takes a revision. A save may name an `expect_revision`.",
    Delete: "A delete takes only a key, an expected revision and a reason.",
    Restore: "A restore takes only a key, a revision, an expected revision and a reason.",
}


class Body(Record):
    # A misspelt `expect_revision` or `scope` must not pass for one that was left out.
    model_config = ConfigDict(extra="forbid", defer_build=False)

    @model_validator(mode="before")
    @classmethod
    def _has_known_fields(cls, sent: object) -> object:
        """Lists ours, because what was sent may be a secret."""
        if isinstance(sent, dict) and not sent.keys() <= cls.model_fields.keys():
            known = {"known": ", ".join(cls.model_fields)}
            raise PydanticCustomError("unknown_field", _NOT_KNOWN + ". It takes: {known}", known)
        return sent

    @model_validator(mode="after")
    def _is_unicode(self) -> Self:
        """JSON can spell half of a surrogate pair, which nothing can store or print."""
        try:
            self.model_dump_json()
        except PydanticSerializationError:
            raise PydanticCustomError("string_unicode", "Some text is not valid Unicode") from None
        return self


class Assessable(Body):
    assess: bool = Field(False, description="Have the model look for contradictions and risks.")


class RecallBody(Assessable):
    query: str
    limit: int = Field(MATCHES, ge=1, le=MAX_PAGE)


class ContextBody(Assessable):
    question: str = Field("", description="It matters only when not all of memory fits.")


class WhoisBody(Body):
    address: str


class SourceRequest(Record):
    """What a caller may say of a source. Who wrote it is only ever orgmem's own finding."""

    kind: SourceKind
    reference: str
    captured_at: AwareDatetime | None = None
    sha256: str | None = Field(None, pattern=r"^[0-9a-f]{64}$")


class ChangeRequest(Body):
    """A save, in which whatever is left out stays as it is, a delete or a restore."""

    key: str
    value: str | None = None
    note: str | None = Field(None, description="What qualifies the value. Empty removes it.")
    kind: Kind | None = None
    # Bounded here too, so that a huge list is refused before its items are looked at.
    sources: tuple[SourceRequest, ...] = Field((), max_length=MAX_SOURCES, fail_fast=True)
    cite: tuple[str, ...] = Field(
        (), max_length=MAX_SOURCES, fail_fast=True, description="Links to keep as evidence."
    )
    pinned: bool | None = None
    protected: bool | None = None
    overrides_org: bool | None = None
    review_on: date | Literal["never"] | None = None
    rename_to: str | None = None
    link: tuple[LinkTo, ...] = Field((), max_length=MAX_LINKS, fail_fast=True)
    unlink: tuple[str, ...] = Field((), max_length=MAX_LINKS, fail_fast=True)
    as_written: bool = Field(False, description="Keep an address that looks malformed.")
    delete: bool = False
    restore: bool = False
    revision: int | None = Field(None, description="The one to restore.")
    expect_revision: int | None = Field(None, description="0: the key must be free.")
    reason: str = Field("", description="Why. It is shown on the card and in history.")

    @classmethod
    def fields_of(cls, request: Request) -> dict[str, object]:
        given = {name: getattr(request, name) for name in _shared_with(type(request))}
        if isinstance(request, Save):
            if request.owner:
                raise InvalidInput("Hand an entry over in Slack, in the console or at the server.")
            return given | {"sources": [dict(source) for source in request.sources]}
        return given | {"delete" if isinstance(request, Delete) else "restore": True}

    def as_request(self) -> Request:
        kind: type[Request] = Delete if self.delete else Restore if self.restore else Save
        given = self.model_dump(exclude_defaults=True).keys()
        if given <= _IN_EVERY_CHANGE:
            raise InvalidInput("That change has only a key. Give a value, or say what to alter.")
        if given - {*_shared_with(kind), kind.__name__.lower()}:
            raise InvalidInput(_TAKES_ONLY[kind])
        values = {name: getattr(self, name) for name in _shared_with(kind)}
        if kind is Save:
            values["sources"] = tuple(Source(**dict(source)) for source in self.sources)
        return kind(**values)


def _shared_with(kind: type[Request]) -> list[str]:
    return [field.name for field in fields(kind) if field.name in ChangeRequest.model_fields]


class ProposalBody(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"changes": [{"key": "main_chain", "value": "Base"}]}]}
    )

    changes: tuple[ChangeRequest, ...] = Field(min_length=1, max_length=MAX_CHANGES, fail_fast=True)
    scope: ScopeKind | None = Field(
        None, description="Left out: where the keys are, or the named project, or else the org."
    )


def invalid_input(problems: Sequence[Mapping[str, Any]]) -> InvalidInput:
    """From pydantic's errors, whose places are our own field names but for an unknown field's."""
    # A list whose only item is wrong is also called too short, which would mislead.
    causes = [problem for problem in problems if problem["type"] != "too_short"] or problems
    return InvalidInput(" ".join(dict.fromkeys(map(_sentence, causes[:_MAX_NAMED]))))


def _sentence(problem: Mapping[str, Any]) -> str:
    path, message = problem["loc"], problem["msg"]
    if problem["type"] in _UNKNOWN_FIELD:
        path, message = path[:-1], _NOT_KNOWN
    elif problem["type"] == "json_invalid":
        path, message = (), "The body is not valid JSON"
    message = message.replace("valid tuple", "list").replace("Tuple", "The list")  # JSON has none
    place = ".".join(map(str, path))
    return f"{place}: {message}." if place else f"{message}."
