"""`AgentMemory` over a session of this process's org."""

from __future__ import annotations

import builtins
from base64 import urlsafe_b64decode, urlsafe_b64encode
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from orgmem.domain.cards import (
    AskedAgain,
    AwaitingApproval,
    Cancelled,
    Card,
    Outcome,
    Receipt,
    Unchanged,
)
from orgmem.domain.errors import Error, Forbidden, InvalidInput, NotStored, Unreachable
from orgmem.domain.proposals import Change
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG, Scope, ScopeKind, ScopeLabel
from orgmem.memory.reading import Found, Reach, Status
from orgmem.memory.session import Session
from orgmem.server.findings import scope_results, views_of
from orgmem.server.phrases import phrase
from orgmem.server.wire import (
    MATCHES,
    PAGE,
    Briefing,
    Effect,
    Findings,
    Identity,
    Listing,
    Page,
    ProposalStatus,
    State,
)

_BAD_CURSOR = "That cursor is not from this list. Send the `next_cursor` of the page before."


@dataclass(frozen=True, slots=True)
class LocalMemory:
    """The project is looked up at each call, so leaving its channel counts at once."""

    session: Session
    org: str
    project: str | None = None

    def in_project(self, name: str) -> LocalMemory:
        return replace(self, project=name)

    async def whoami(self) -> Identity:
        session = await self._here()
        token, project = session.token, session.place.project
        if token:
            projects = await session.projects.visible()
        else:
            projects = [await session.read.label(project)] if project else []
        return Identity(
            org=self.org,
            actor=session.actor.label,
            can_propose=not token or token.can_propose,
            expires_at=token and token.expires_at,
            projects=tuple(projects),
        )

    async def get(self, key: str, scope: ScopeKind | None = None) -> Findings:
        session = await self._here()
        reaches = await session.read.survey()
        if scope:
            named = _scope_of(session, scope)
            entry = await session.read.get(key, named)
            return self._findings(reaches, [Found(await session.read.label(named), entry)])
        try:
            return self._findings(reaches, await session.read.find(key, views_of(reaches)))
        except NotStored as absence:
            raise _first_failure(reaches) or absence from None

    async def recall(self, query: str, limit: int = MATCHES) -> Findings:
        session, reaches = await self._survey()
        return self._findings(reaches, await session.read.search(query, limit, views_of(reaches)))

    async def context(self, question: str = "") -> Briefing:
        session, reaches = await self._survey()
        context = await session.read.context(question, views_of(reaches))
        return Briefing(org=self.org, text=context.text, scopes=self._findings(reaches, []).scopes)

    async def list(
        self, scope: ScopeKind | None = None, *, limit: int = PAGE, cursor: str | None = None
    ) -> Listing:
        session = await self._here()
        view = await session.read.view(_scope_of(session, scope))
        start = bisect_right(view.entries, _position(cursor or ""), key=lambda entry: entry.key)
        entries = view.entries[start : start + limit]
        return Listing(
            org=self.org,
            where=view.where,
            usage=view.usage,
            entries=entries,
            next_cursor=_cursor(entries[-1].key) if start + limit < len(view.entries) else None,
        )

    async def history(
        self,
        key: str,
        scope: ScopeKind | None = None,
        *,
        limit: int = PAGE,
        cursor: str | None = None,
    ) -> Page:
        session = await self._here()
        if cursor and not (cursor.isdecimal() and len(cursor) < 19):
            raise InvalidInput(_BAD_CURSOR)
        where = await (
            session.read.label(_scope_of(session, scope)) if scope else _home_of(session, key)
        )
        before = int(cursor) if cursor else None
        entries = await session.history.of(key, where.scope, limit=limit, before=before)
        oldest = entries[-1].revision if entries else 1
        return Page(
            org=self.org,
            where=where,
            entries=tuple(entries),
            next_cursor=str(oldest) if oldest > 1 else None,
        )

    async def propose(
        self, requests: Sequence[Save | Delete], scope: ScopeKind | None = None
    ) -> ProposalStatus:
        session = await self._here()
        target = _scope_of(session, scope) if scope else await session.write.default_scope()
        return self._status(await session.write.propose(requests, target))

    async def proposal(self, proposal_id: str) -> ProposalStatus:
        session = await self._here()
        return self._status(await session.proposals.get(proposal_id))

    async def _here(self) -> Session:
        if self.project is None:
            return self.session
        # A repository can be bound to a local project before anything is saved in it.
        return await self.session.in_project(self.project, create=self.session.token is None)

    async def _survey(self) -> tuple[Session, builtins.list[Reach]]:
        """A project that is out of reach gets a status, and does not hide the other scopes."""
        try:
            session = await self._here()
        except Error as error:
            status = Status.EXCLUDED if isinstance(error, NotStored | Forbidden) else Status.FAILED
            org, _, personal = await self.session.read.survey()
            return self.session, [org, Reach(ScopeKind.PROJECT, status, None, str(error)), personal]
        return session, await session.read.survey()

    def _findings(self, reaches: Sequence[Reach], ranked: Sequence[Found]) -> Findings:
        if not views_of(reaches):
            raise _first_failure(reaches) or Forbidden(reaches[0].reason)
        today = self.session.clock().date()
        return Findings(org=self.org, scopes=scope_results(reaches, ranked, today))

    def _status(self, outcome: Card | Outcome) -> ProposalStatus:
        match outcome:
            case AwaitingApproval(card=card) | AskedAgain(card=card) | (Card() as card):
                return ProposalStatus(
                    org=self.org,
                    status=State.PENDING,
                    message=_where_to_approve(card),
                    where=card.where,
                    id=card.proposal.id,
                    changes=_effects(card.proposal.changes),
                    warnings=tuple(caution.message for caution in card.cautions),
                )
            case Receipt(where=where):
                return ProposalStatus(
                    org=self.org,
                    status=State.SAVED,
                    message=phrase("saved", where=where.name, who=outcome.stamp.who),
                    where=where,
                    id=outcome.id,
                    changes=_effects(outcome.changes),
                )
            case Unchanged(where=where):
                status, message = State.UNCHANGED, phrase("unchanged", where=where.name)
            case Cancelled(where=where):
                status, message = State.CANCELLED, phrase("cancelled", who=outcome.by.label)
        return ProposalStatus(org=self.org, status=status, message=message, where=where)


def _scope_of(session: Session, kind: ScopeKind | None) -> Scope:
    project = session.place.project
    if kind is ScopeKind.PROJECT and project is None:
        raise InvalidInput("No project is named. Name one, or bind this repository to one.")
    if kind is ScopeKind.PERSONAL:
        return session.personal_scope
    return ORG if kind is ScopeKind.ORG else project or ORG


async def _home_of(session: Session, key: str) -> ScopeLabel:
    """The scope in which a key prevails, or else the first one that deleted it."""
    reaches = await session.read.survey()
    try:
        return (await session.read.find(key, views_of(reaches)))[0].where
    except NotStored as absence:
        for view in views_of(reaches):
            with suppress(NotStored):
                await session.history.of(key, view.where.scope, limit=1)
                return view.where
        raise _first_failure(reaches) or absence from None


def _first_failure(reaches: Sequence[Reach]) -> Error | None:
    """While a scope cannot be read, nobody can say that a key is not stored."""
    for reach in reaches:
        if reach.status is Status.FAILED:
            return Unreachable(f"The {reach.kind} memory could not be read. {reach.reason}")
    return None


def _where_to_approve(card: Card) -> str:
    proposal = card.proposal
    if proposal.submitted:
        return phrase("submitted", where=card.where.name)
    name = "pending_at_server" if proposal.proposer.is_at_server else "pending_in_slack"
    return phrase(name, where=card.where.name, person=proposal.proposer.name)


def _effects(changes: Sequence[Change]) -> tuple[Effect, ...]:
    return tuple(Effect(action=change.action, key=change.key) for change in changes)


def _cursor(key: str) -> str:
    return urlsafe_b64encode(key.encode()).decode()


def _position(cursor: str) -> str:
    """The key that a list goes on from. Unlike an offset, it holds while entries come and go."""
    with suppress(ValueError):
        if _cursor(key := urlsafe_b64decode(cursor).decode()) == cursor:
            return key
    raise InvalidInput(_BAD_CURSOR)
