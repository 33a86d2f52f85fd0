"""Memory as an agent or a remote CLI sees it: one protocol, and the data that crosses it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from enum import StrEnum
from typing import Literal, Protocol

from pydantic import AwareDatetime, Field

from orgmem.domain.assessments import Assessment
from orgmem.domain.entries import Action, Entry
from orgmem.domain.records import Record
from orgmem.domain.requests import Request
from orgmem.domain.scopes import ScopeKind, ScopeLabel
from orgmem.domain.whois import AddressBook, Holder, Verdict, Whois

API = "/v1"
PAGE = 50
MATCHES = 5
MAX_PAGE = 200


class Result(Record):
    org: str


class Identity(Result):
    actor: str = Field(description="How the audit log names this agent.")
    can_propose: bool
    expires_at: AwareDatetime | None = Field(description="When the token does.")
    projects: tuple[ScopeLabel, ...] = Field(description="Those that this agent may read.")


class Related(Record):
    relation: Literal["related", "supersedes", "superseded_by"]
    key: str


class Match(Record):
    entry: Entry
    rank: int = Field(description="Its place among the matches of all scopes, from 1.")
    related: tuple[Related, ...]
    review_due: bool
    conflict: Literal["wins", "loses", "unresolved"] | None = Field(
        description="Set when another scope holds another value under this key."
    )
    warnings: tuple[str, ...] = Field((), description="It holds an address that is retired.")


class ScopeResult(Record):
    """Whether one kind of scope was read and, if it was, what it gave."""

    kind: ScopeKind
    status: Literal["included", "excluded", "selection_required", "failed"]
    reason: str | None = None
    where: ScopeLabel | None = None
    usage: str | None = Field(None, description="Such as `12 of 50`. It names damaged entries.")
    unreadable: tuple[str, ...] = Field((), description="Keys left out because they are damaged.")
    matches: tuple[Match, ...] = ()


class Survey(Result):
    scopes: tuple[ScopeResult, ...] = Field(description="The org, the project, personal memory.")
    notice: str | None = Field(None, description="Why the search was not a full one.")
    assessment: Assessment | None = Field(None, description="Of those scopes, if it was asked for.")


class Findings(Survey):
    @property
    def best_first(self) -> list[tuple[ScopeLabel, Match]]:
        found = [(s.where, match) for s in self.scopes if s.where for match in s.matches]
        return sorted(found, key=lambda pair: pair[1].rank)


class Briefing(Survey):
    text: str = Field(description="Ready for a prompt.")


class Page(Result):
    where: ScopeLabel
    entries: tuple[Entry, ...]
    next_cursor: str | None = Field(description="Send it as `cursor` for the next page.")
    link_keys: dict[str, str] = Field(
        default_factory=dict, description="In a history, the keys of what is linked to, by id."
    )


class Past(Result):
    where: ScopeLabel
    entry: Entry


class Listing(Page):
    usage: str
    unreadable: tuple[str, ...] = Field(description="Keys left out because they are damaged.")


class Ownership(Result):
    """Whose an address is. Only `known` means that it is ours now."""

    address: str = Field(description="Empty if what was asked about is nothing like one.")
    verdict: Verdict
    keys: tuple[str, ...]
    holders: tuple[Holder, ...] = Field(description="Entries that hold, held or resemble it.")
    problem: str | None = None
    difference: str | None = Field(None, description="From ours, for a fixed-width font.")
    warnings: tuple[str, ...] = Field((), description="Against using it, even if it is `known`.")
    looked_in: tuple[str, ...] = ()

    @classmethod
    def of(cls, whois: Whois, org: str) -> Ownership:
        return cls(org=org, **{n: getattr(whois, n) for n in cls.model_fields if n != "org"})

    def as_whois(self) -> Whois:
        return Whois(**{field.name: getattr(self, field.name) for field in fields(Whois)})


class Addresses(Result):
    book: AddressBook


class State(StrEnum):
    PENDING = "pending"
    SAVED = "saved"
    UNCHANGED = "unchanged"
    CANCELLED = "cancelled"


class Effect(Record):
    action: Action
    key: str


class ProposalStatus(Result):
    status: State
    message: str = Field(description="What happened and, if it is pending, where to approve it.")
    where: ScopeLabel
    id: str | None = None
    changes: tuple[Effect, ...] = ()
    warnings: tuple[str, ...] = ()
    link: str | None = Field(None, description="Its page in the console, while it is pending.")


class Failure(Record):
    code: str = Field(description="Stable, such as `revision_conflict` or `memory_full`.")
    message: str
    reasons: tuple[str, ...] = Field((), description="The kinds of text that the guard found.")


class FailureBody(Record):
    error: Failure


class AgentMemory(Protocol):
    """It reads and proposes, and cannot approve. Failures are subclasses of `orgmem.Error`.

    Where `scope` is left out, `list` and `propose` mean the named project, or else the org.
    """

    @property
    def project(self) -> str | None: ...

    def in_project(self, name: str) -> AgentMemory: ...

    async def whoami(self) -> Identity: ...

    async def get(
        self, key: str, scope: ScopeKind | None = None, *, alone: bool = False
    ) -> Findings:
        """The key's entry in each scope, the prevailing one ranked first. Raises `NotStored`.

        With a scope, `alone` allows an answer without related keys, conflicts or other scopes,
        which is quick however much is stored.
        """
        ...

    async def recall(
        self, query: str, limit: int = MATCHES, *, assess: bool = False
    ) -> Findings: ...

    async def context(self, question: str = "", *, assess: bool = False) -> Briefing: ...

    async def list(
        self, scope: ScopeKind | None = None, *, limit: int = PAGE, cursor: str | None = None
    ) -> Listing:
        """In order of key."""
        ...

    async def export(self, scope: ScopeKind | None = None, at: datetime | None = None) -> Listing:
        """A whole scope, now or as it stood just before a moment, with roles looked up afresh."""
        ...

    async def history(
        self,
        key: str,
        scope: ScopeKind | None = None,
        *,
        limit: int = PAGE,
        cursor: str | None = None,
    ) -> Page:
        """Newest first. With no scope, from the one where the key prevails or was deleted."""
        ...

    async def at(self, key: str, moment: datetime, scope: ScopeKind | None = None) -> Past:
        """What the key held just before that moment. With no scope, the value that prevailed."""
        ...

    async def whois(self, address: str) -> Ownership: ...

    async def address_book(self) -> Addresses:
        """What `orgmem check` compares files with, so that none of them is sent anywhere."""
        ...

    async def propose(
        self, requests: Sequence[Request], scope: ScopeKind | None = None
    ) -> ProposalStatus:
        """All of the requests make one card."""
        ...

    async def proposal(self, proposal_id: str) -> ProposalStatus: ...
