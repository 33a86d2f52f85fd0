"""`AgentMemory` over a session of this process's org."""

from __future__ import annotations

import builtins
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime

from orgmem.api.findings import (
    after_key,
    check_any_read,
    find_key,
    first_failure,
    key_in,
    revision_in,
    scope_results,
    status_of,
    views_of,
)
from orgmem.api.phrases import phrase
from orgmem.api.results import (
    MATCHES,
    PAGE,
    Addresses,
    Briefing,
    Findings,
    Identity,
    Listing,
    Match,
    Ownership,
    Page,
    Past,
    ProposalStatus,
    ScopeResult,
    State,
)
from orgmem.domain.assessments import Assessment
from orgmem.domain.cards import Card, Outcome
from orgmem.domain.damage import Damaged
from orgmem.domain.errors import Error, Forbidden, InvalidInput, NotStored
from orgmem.domain.requests import Request
from orgmem.domain.scopes import ORG, Scope, ScopeKind
from orgmem.memory.read import ScopeRead, Status
from orgmem.memory.session import Session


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

    async def get(
        self, key: str, scope: ScopeKind | None = None, *, alone: bool = False
    ) -> Findings:
        session = await self._here()
        if scope and alone:
            return await self._get_alone(session, key, scope_of(session, scope))
        reads = await session.read.read_all()
        check_any_read(reads)
        with self._naming_org():
            if scope:
                found = [await session.read.found(key, scope_of(session, scope))]
            else:
                found = await find_key(session, key, reads)
        return Findings(org=self.org, scopes=await scope_results(session, reads, found))

    async def recall(self, query: str, limit: int = MATCHES, *, assess: bool = False) -> Findings:
        session, reads = await self._survey()
        check_any_read(reads)
        found = await session.read.search(query, limit, views_of(reads))
        return Findings(
            org=self.org,
            scopes=await scope_results(session, reads, found),
            notice=session.read.search_notice,
            assessment=await _assessed(session, reads) if assess else None,
        )

    async def context(self, question: str = "", *, assess: bool = False) -> Briefing:
        session, reads = await self._survey()
        check_any_read(reads)
        context = await session.read.context(question, views_of(reads))
        return Briefing(
            org=self.org,
            text=context.text,
            scopes=await scope_results(session, reads),
            notice=session.read.search_notice,
            assessment=await _assessed(session, reads) if assess else None,
        )

    async def list(
        self, scope: ScopeKind | None = None, *, limit: int = PAGE, cursor: str | None = None
    ) -> Listing:
        session = await self._here()
        view = await session.read.view(scope_of(session, scope))
        last_key = key_in(cursor) if cursor else ""
        start = bisect_right(view.entries, last_key, key=lambda entry: entry.key)
        entries = view.entries[start : start + limit]
        is_more = start + limit < len(view.entries)
        return Listing(
            org=self.org,
            where=view.where,
            usage=view.usage,
            unreadable=view.snapshot.unreadable,
            entries=entries,
            next_cursor=after_key(entries[-1].key) if is_more else None,
        )

    async def export(self, scope: ScopeKind | None = None, at: datetime | None = None) -> Listing:
        session = await self._here()
        [view] = await session.read.for_export([scope_of(session, scope)])
        then = at and tuple(await session.history.scope_at(at, view.where.scope))
        return Listing(
            org=self.org,
            where=view.where,
            usage=view.usage,
            unreadable=view.snapshot.unreadable,
            entries=view.entries if then is None else then,
            next_cursor=None,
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
        before = revision_in(cursor) if cursor else None
        with self._naming_org():
            home = await session.history.home_of(key, await _scopes_for(session, key, scope))
            entries = await session.history.of(key, home, limit=limit, before=before)
        oldest = entries[-1].revision if entries else 1
        return Page(
            org=self.org,
            where=await session.read.label(home),
            entries=tuple(entries),
            link_keys=await session.read.link_keys(*entries),
            next_cursor=str(oldest) if oldest > 1 else None,
        )

    async def at(self, key: str, moment: datetime, scope: ScopeKind | None = None) -> Past:
        session = await self._here()
        with self._naming_org():
            scopes = [scope_of(session, scope)] if scope else await _readable(session)
            entry = await session.history.prevailing_at(key, moment, scopes)
        return Past(org=self.org, where=await session.read.label(entry.scope), entry=entry)

    async def whois(self, address: str) -> Ownership:
        return Ownership.of(await (await self._here()).addresses.whois(address), self.org)

    async def address_book(self) -> Addresses:
        return Addresses(org=self.org, book=await (await self._here()).addresses.book())

    async def propose(
        self, requests: Sequence[Request], scope: ScopeKind | None = None
    ) -> ProposalStatus:
        session = await self._here()
        target = await (
            session.write.scope_for(scope) if scope else session.write.home_for(requests)
        )
        try:
            return await self._status(await session.write.propose(requests, target))
        except Error as refusal:
            if len(requests) > 1 and refusal.position is not None:
                refusal.args = (f"Change {refusal.position + 1} of {len(requests)}: {refusal}",)
            raise

    async def proposal(self, proposal_id: str) -> ProposalStatus:
        session = await self._here()
        status = await self._status(await session.proposals.get(proposal_id))
        return status.model_copy(update={"id": status.id or proposal_id})

    async def _status(self, outcome: Card | Outcome) -> ProposalStatus:
        status = status_of(outcome, self.org)
        if status.status is not State.PENDING or status.id is None:
            return status
        link = await self.session.console.proposal_link(status.id)
        return status.model_copy(update={"link": link})

    async def _get_alone(self, session: Session, key: str, scope: Scope) -> Findings:
        with self._naming_org():
            found = await session.read.found(key, scope)
        entry = found.entry
        match = Match(
            entry=entry,
            rank=1,
            related=(),
            review_due=entry.is_due_for_review(session.clock().date()),
            conflict=None,
            warnings=(await session.read.warnings([entry])).get(entry.id, ()),
        )
        only = ScopeResult(kind=scope.kind, status="included", where=found.where, matches=(match,))
        return Findings(org=self.org, scopes=(only,))

    async def _here(self) -> Session:
        if self.project is None:
            return self.session
        # A repository can be bound to a local project before anything is saved in it.
        token = self.session.token
        session = await self.session.in_project(self.project, create=token is None)
        if token and token.grant and token.grant.project not in (None, session.place.project):
            raise Forbidden("This agent was connected to another project. Connect it again.")
        return session

    async def _survey(self) -> tuple[Session, builtins.list[ScopeRead]]:
        """A project that is out of reach gets a status, and does not hide the other scopes."""
        try:
            session = await self._here()
        except Error as error:
            status = Status.EXCLUDED if isinstance(error, NotStored | Forbidden) else Status.FAILED
            org, _, personal = await self.session.read.read_all()
            return self.session, [
                org,
                ScopeRead(ScopeKind.PROJECT, status, None, str(error)),
                personal,
            ]
        return session, await session.read.read_all()

    @contextmanager
    def _naming_org(self) -> Iterator[None]:
        """An agent that finds nothing may be asking the wrong org."""
        try:
            yield
        except NotStored as absence:
            raise NotStored(f"{absence} {phrase('in_org', org=self.org)}") from None


async def _assessed(session: Session, reads: Sequence[ScopeRead]) -> Assessment:
    from orgmem.assistant.assessment import assess  # few calls should pay for the model's library

    return await assess(session, views_of(reads))


async def _readable(session: Session) -> builtins.list[Scope]:
    reads = await session.read.read_all()
    if failure := first_failure(reads):
        raise failure
    return [view.where.scope for view in views_of(reads)]


async def _scopes_for(session: Session, key: str, kind: ScopeKind | None) -> builtins.list[Scope]:
    """The named one, or else the one where the key prevails, or else all where it may have been."""
    if kind:
        return [scope_of(session, kind)]
    with suppress(NotStored, Damaged):
        return [(await find_key(session, key, await session.read.read_all()))[0].where.scope]
    return await _readable(session)


def scope_of(session: Session, kind: ScopeKind | None) -> Scope:
    project = session.place.project
    if kind is ScopeKind.PROJECT and project is None:
        raise InvalidInput("No project is named. Name one, or bind this repository to one.")
    if kind is ScopeKind.PERSONAL:
        return session.personal_scope
    return ORG if kind is ScopeKind.ORG else project or ORG
