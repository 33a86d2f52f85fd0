"""An agent's tools, whatever the transport. None of them approves."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import Field, ValidationError

from orgmem.api.bodies import MAX_CHANGES, Body, ChangeRequest, SourceRequest, invalid_input
from orgmem.api.phrases import phrase
from orgmem.api.results import MATCHES, AgentMemory
from orgmem.domain.entries import Kind, Relation, SourceKind
from orgmem.domain.errors import Forbidden, InvalidInput, NotStored
from orgmem.domain.records import utc_now
from orgmem.domain.requests import LinkTo, Request
from orgmem.domain.scopes import ScopeKind
from orgmem.server import digests
from orgmem.server.digests import Digest

_MAX_MATCHES = 20
_REVISIONS = 10
_FOR_EVERY_CHANGE = {"reason", "source", "cite"}  # if given beside `changes`, and not inside one
_PASSED_ON = ("key", "value", "note", "reason", "delete", "kind", "expect_revision")


class Tool(Body):
    """A tool's fields are its arguments."""

    project: str | None = Field(None, max_length=200)

    @abstractmethod
    async def run(self, memory: AgentMemory) -> Digest: ...


class Context(Tool):
    question: str = ""
    assess: bool = False

    async def run(self, memory: AgentMemory) -> Digest:
        return digests.briefing(await memory.context(self.question, assess=self.assess))


class Recall(Tool):
    query: str
    limit: int = Field(MATCHES, ge=1)
    assess: bool = False

    async def run(self, memory: AgentMemory) -> Digest:
        limit = min(self.limit, _MAX_MATCHES)
        return digests.findings(await memory.recall(self.query, limit, assess=self.assess))


class Get(Tool):
    key: str
    scope: ScopeKind | None = None
    history: bool = False

    async def run(self, memory: AgentMemory) -> Digest:
        if not self.history:
            return digests.findings(await memory.get(self.key, self.scope))
        past = digests.history(await memory.history(self.key, self.scope, limit=_REVISIONS))
        try:
            return digests.findings(await memory.get(self.key, self.scope)) | past
        except NotStored as deleted:
            return {"message": str(deleted)} | past


class List(Tool):
    scope: ScopeKind | None = None
    cursor: str | None = None

    async def run(self, memory: AgentMemory) -> Digest:
        return digests.listing(await memory.list(self.scope, cursor=self.cursor))


class Whois(Tool):
    address: str

    async def run(self, memory: AgentMemory) -> Digest:
        return digests.ownership(await memory.whois(self.address))


class Change(Body):
    key: str | None = None
    value: str | None = None
    note: str | None = None
    reason: str = ""
    delete: bool = False
    kind: Kind | None = None
    source: str | None = None
    cite: str | None = None
    related: str | None = None
    supersedes: str | None = None
    expect_revision: int | None = None

    def as_request(self) -> Request:
        if self.key is None:
            raise InvalidInput(phrase("key_needed"))
        links = ((self.related, Relation.RELATED), (self.supersedes, Relation.SUPERSEDES))
        return ChangeRequest(
            **{name: getattr(self, name) for name in _PASSED_ON},
            sources=(_source(self.source),) if self.source else (),
            cite=(self.cite,) if self.cite else (),
            link=tuple(LinkTo(key, relation) for key, relation in links if key),
        ).as_request()


class Propose(Tool, Change):
    changes: tuple[Change, ...] = Field((), max_length=MAX_CHANGES - 1, fail_fast=True)
    scope: ScopeKind | None = None

    async def run(self, memory: AgentMemory) -> Digest:
        own = {name: said for name in Change.model_fields if (said := getattr(self, name))}
        changes: Sequence[Change] = (self, *self.changes)
        if self.changes and self.key is None:
            if strays := own.keys() - _FOR_EVERY_CHANGE:
                raise InvalidInput(f"{phrase('key_needed')} Put {min(strays)} inside a change.")
            changes = [
                Change(**own | each.model_dump(exclude_defaults=True)) for each in self.changes
            ]
        requests = [change.as_request() for change in changes]
        return digests.proposal(await memory.propose(requests, self.scope))


TOOLS: dict[str, type[Tool]] = {
    tool.__name__.lower(): tool for tool in (Context, Recall, Get, List, Whois, Propose)
}


@dataclass(frozen=True, slots=True)
class Toolset:
    memory: AgentMemory
    may_choose_project: bool  # never the operator's agent, nor one that a person has bound

    def schema(self, name: str) -> dict[str, Any]:
        return _schema(TOOLS[name], self.may_choose_project)

    async def call(self, name: str, arguments: dict[str, Any]) -> Digest:
        if name not in TOOLS:
            raise InvalidInput(phrase("no_such_tool", tools=", ".join(TOOLS)))
        try:
            # Models often send null for what they mean to leave out.
            tool = TOOLS[name].model_validate({k: v for k, v in arguments.items() if v is not None})
        except ValidationError as error:
            raise invalid_input(error.errors()) from None
        if not tool.project or tool.project == self.memory.project:
            return await tool.run(self.memory)
        if not self.may_choose_project:
            raise Forbidden(phrase("project_is_fixed"))
        return await tool.run(self.memory.in_project(tool.project))


def _source(reference: str) -> SourceRequest:
    if reference.lower().startswith(("http://", "https://")):
        return SourceRequest(kind=SourceKind.URL, reference=reference, captured_at=utc_now())
    return SourceRequest(kind=SourceKind.FILE, reference=reference)


@cache
def _schema(tool: type[Tool], with_project: bool) -> dict[str, Any]:
    """Pydantic's schema without titles, references or nulls: every word costs every task."""
    full = tool.model_json_schema()

    def lean(node: dict[str, Any]) -> dict[str, Any]:
        if "anyOf" in node:
            return lean(node["anyOf"][0])
        if "$ref" in node:
            return lean(full["$defs"][node["$ref"].rpartition("/")[2]])
        kept = {word: said for word, said in node.items() if word in ("type", "enum", "required")}
        if "items" in node:
            kept["items"] = lean(node["items"])
        if "properties" in node:
            named = node["properties"].items()
            kept["properties"] = {k: lean(v) for k, v in named if with_project or k != "project"}
        return kept

    return lean(full)
