"""What a caller may send, and what is wrong with it, said without repeating any of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError, PydanticSerializationError

from orgmem.api.results import MATCHES, MAX_PAGE
from orgmem.domain.entries import MAX_LINKS, MAX_SOURCES, Source
from orgmem.domain.errors import InvalidInput
from orgmem.domain.records import Record
from orgmem.domain.requests import Delete, LinkTo, Save
from orgmem.domain.scopes import ScopeKind

MAX_CHANGES = 100
_MAX_NAMED = 5
_UNKNOWN_FIELD = ("extra_forbidden", "unexpected_keyword_argument")


@dataclass(frozen=True, slots=True)
class ChangeRequest(Save):
    """A save, in which whatever is left out stays as it is, or a delete."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    delete: bool = False
    # Bounded here too, so that a huge list is refused before its items are looked at.
    sources: Annotated[tuple[Source, ...], Field(max_length=MAX_SOURCES, fail_fast=True)] = ()
    link: Annotated[tuple[LinkTo, ...], Field(max_length=MAX_LINKS, fail_fast=True)] = ()
    unlink: Annotated[tuple[str, ...], Field(max_length=MAX_LINKS, fail_fast=True)] = ()

    @classmethod
    def of(cls, request: Save | Delete) -> Self:
        given = {field.name: getattr(request, field.name) for field in fields(request)}
        return cls(**given, delete=isinstance(request, Delete))

    def as_request(self) -> Save | Delete:
        if self == ChangeRequest(self.key, expect_revision=self.expect_revision):
            raise InvalidInput("That change has only a key. Give a value, or say what to alter.")
        if not self.delete:
            return Save(**{field.name: getattr(self, field.name) for field in fields(Save)})
        delete = Delete(self.key, self.expect_revision)
        if self != self.of(delete):
            raise InvalidInput("A delete takes only a key and an expected revision.")
        return delete


class Body(Record):
    # A misspelt `expect_revision` or `scope` must not pass for one that was left out.
    model_config = ConfigDict(extra="forbid", defer_build=False)

    @model_validator(mode="after")
    def _is_unicode(self) -> Self:
        """JSON can spell half of a surrogate pair, which nothing can store or print."""
        try:
            self.model_dump_json()
        except PydanticSerializationError:
            raise PydanticCustomError("string_unicode", "Some text is not valid Unicode") from None
        return self


class RecallBody(Body):
    query: str
    limit: int = Field(MATCHES, ge=1, le=MAX_PAGE)


class ContextBody(Body):
    question: str = Field("", description="It matters only when not all of memory fits.")


class ProposalBody(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"changes": [{"key": "main_chain", "value": "Base"}]}]}
    )

    changes: tuple[ChangeRequest, ...] = Field(min_length=1, max_length=MAX_CHANGES, fail_fast=True)
    scope: ScopeKind | None = Field(None, description="The named project, or else the org.")


def invalid_input(problems: Sequence[Mapping[str, Any]]) -> InvalidInput:
    """From pydantic's errors, whose places are our own field names but for an unknown field's."""
    # A list whose only item is wrong is also called too short, which would mislead.
    causes = [problem for problem in problems if problem["type"] != "too_short"] or problems
    return InvalidInput(" ".join(dict.fromkeys(map(_sentence, causes[:_MAX_NAMED]))))


def _sentence(problem: Mapping[str, Any]) -> str:
    path, message = problem["loc"], problem["msg"]
    if problem["type"] in _UNKNOWN_FIELD:
        path, message = path[:-1], "There is a field that orgmem does not know"
    elif problem["type"] == "json_invalid":
        path, message = (), "The body is not valid JSON"
    place = ".".join(map(str, path))
    return f"{place}: {message}." if place else f"{message}."
