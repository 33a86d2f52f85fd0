"""The JSON API: each route is one call of `AgentMemory`."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.security import HTTPBearer
from pydantic import AwareDatetime, Field

from orgmem.api.bodies import Body, ContextBody, ProposalBody, RecallBody, WhoisBody
from orgmem.api.results import (
    API,
    MAX_PAGE,
    PAGE,
    Addresses,
    AgentMemory,
    Briefing,
    FailureBody,
    Findings,
    Identity,
    Listing,
    Ownership,
    Page,
    Past,
    ProposalStatus,
)
from orgmem.domain.scopes import ScopeKind
from orgmem.server.failures import STATUSES


class InProject(Body):
    project: str | None = Field(None, max_length=200, description="A project's name or channel id.")


class InScope(InProject):
    scope: ScopeKind | None = None


class AtTime(InScope):
    at: AwareDatetime = Field(description="Such as `2026-03-14T12:00:00Z`.")


class AsOf(InScope):
    at: AwareDatetime | None = Field(None, description="Left out, it is now.")


class Paged(InScope):
    limit: int = Field(PAGE, ge=1, le=MAX_PAGE)
    cursor: str | None = Field(None, description="The `next_cursor` of the page before.")


Project = Annotated[InProject, Query()]


def _documented_failures() -> dict[int | str, dict[str, Any]]:
    codes: dict[int, list[str]] = {}
    for error, status in STATUSES.items():
        codes.setdefault(status, []).append(f"`{error.code}`")
    return {
        status: {"model": FailureBody, "description": f"Such as {', '.join(names)}."}
        for status, names in codes.items()
    }


# `Admission` has checked the token by now; this only puts it on the OpenAPI page.
_TOKEN = HTTPBearer(scheme_name="token", description="From /memory connect.", auto_error=False)
router = APIRouter(prefix=API, responses=_documented_failures(), dependencies=[Depends(_TOKEN)])


@router.get("/me")
async def whoami(request: Request, query: Project) -> Identity:
    """Whose agent this token is, and which projects it may read."""
    return await _memory(request, query).whoami()


@router.get("/entries")
async def list_entries(request: Request, query: Annotated[Paged, Query()]) -> Listing:
    """One scope's entries in order of key: by default the named project's, or else the org's."""
    return await _memory(request, query).list(query.scope, limit=query.limit, cursor=query.cursor)


@router.get("/entries/{key}")
async def get_entry(request: Request, key: str, query: Annotated[InScope, Query()]) -> Findings:
    """A key's entry in each scope that holds it, with related keys. Rank 1 prevails."""
    return await _memory(request, query).get(key, query.scope)


@router.get("/entries/{key}/history")
async def history(request: Request, key: str, query: Annotated[Paged, Query()]) -> Page:
    """The revisions of a live or deleted entry, newest first."""
    memory = _memory(request, query)
    return await memory.history(key, query.scope, limit=query.limit, cursor=query.cursor)


@router.get("/entries/{key}/past")
async def past(request: Request, key: str, query: Annotated[AtTime, Query()]) -> Past:
    """What a key held at a moment, with who proposed and who confirmed it."""
    return await _memory(request, query).at(key, query.at, query.scope)


@router.get("/export")
async def export(request: Request, query: Annotated[AsOf, Query()]) -> Listing:
    """All of one scope's entries at once."""
    return await _memory(request, query).export(query.scope, query.at)


# Questions travel in bodies, because proxies log addresses.
@router.post("/recall")
async def recall(request: Request, body: RecallBody, query: Project) -> Findings:
    """Search org, project and personal memory, each with its own status."""
    return await _memory(request, query).recall(body.query, body.limit, assess=body.assess)


@router.post("/context")
async def context(request: Request, body: ContextBody, query: Project) -> Briefing:
    """Memory as text for a prompt."""
    return await _memory(request, query).context(body.question, assess=body.assess)


@router.post("/whois")
async def whois(request: Request, body: WhoisBody, query: Project) -> Ownership:
    """Whether an address is ours, was ours, only looks like ours, is malformed or is unknown."""
    return await _memory(request, query).whois(body.address)


@router.get("/addresses")
async def address_book(request: Request, query: Project) -> Addresses:
    """The addresses and URLs that memory holds and has retired, to check files against."""
    return await _memory(request, query).address_book()


@router.post("/proposals")
async def propose(request: Request, body: ProposalBody, query: Project) -> ProposalStatus:
    """Ask a person for changes to one scope, on one card. No route approves."""
    requests = [change.as_request() for change in body.changes]
    return await _memory(request, query).propose(requests, body.scope)


@router.get("/proposals/{proposal_id}")
async def get_proposal(request: Request, proposal_id: str, query: Project) -> ProposalStatus:
    """Whether a proposal is still pending, or how it ended."""
    return await _memory(request, query).proposal(proposal_id)


def _memory(request: Request, query: InProject) -> AgentMemory:
    memory: AgentMemory = request.state.memory
    return memory.in_project(query.project) if query.project else memory
