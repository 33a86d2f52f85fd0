"""`AgentMemory` over a session of this process's org."""

from __future__ import annotations

import builtins
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime

from orgmem.domain.errors import Error, Forbidden, InvalidInput, NotStored
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG, Scope, ScopeKind
from orgmem.memory.reading import Found, Reach, Status
from orgmem.memory.session import Session
from orgmem.server import cursors
from orgmem.server.findings import scope_results, views_of
from orgmem.server.lookups import check_any_read, find_key, home_of, prevailing_at
from orgmem.server.outcomes import status_of
from orgmem.server.phrases import phrase
from orgmem.server.wire import (
    MATCHES,
    PAGE,
    Briefing,
    Findings,
    Identity,
    Listing,
    Page,
    Past,
    ProposalStatus,
)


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
        check_any_read(reaches)
        with self._naming_org():
            if scope:
                where = await session.read.label(_scope_of(session, scope))
                found = [Found(where, await session.read.get(key, where.scope))]
            else:
                found = await find_key(session, key, reaches)
        return self._findings(reaches, found)

    async def recall(self, query: str, limit: int = MATCHES) -> Findings:
        session, reaches = await self._survey()
        check_any_read(reaches)
        return self._findings(reaches, await session.read.search(query, limit, views_of(reaches)))

    async def context(self, question: str = "") -> Briefing:
        session, reaches = await self._survey()
        check_any_read(reaches)
        context = await session.read.context(question, views_of(reaches))
        return Briefing(org=self.org, text=context.text, scopes=self._findings(reaches, []).scopes)

    async def list(
        self, scope: ScopeKind | None = None, *, limit: int = PAGE, cursor: str | None = None
    ) -> Listing:
        session = await self._here()
        view = await session.read.view(_scope_of(session, scope))
        last_key = cursors.key_in(cursor) if cursor else ""
        start = bisect_right(view.entries, last_key, key=lambda entry: entry.key)
        entries = view.entries[start : start + limit]
        is_more = start + limit < len(view.entries)
        return Listing(
            org=self.org,
            where=view.where,
            usage=view.usage,
            unreadable=view.snapshot.unreadable,
            entries=entries,
            next_cursor=cursors.after_key(entries[-1].key) if is_more else None,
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
        before = cursors.revision_in(cursor) if cursor else None
        with self._naming_org():
            home = _scope_of(session, scope) if scope else await home_of(session, key)
            entries = await session.history.of(key, home, limit=limit, before=before)
        oldest = entries[-1].revision if entries else 1
        return Page(
            org=self.org,
            where=await session.read.label(home),
            entries=tuple(entries),
            next_cursor=str(oldest) if oldest > 1 else None,
        )

    async def at(self, key: str, moment: datetime, scope: ScopeKind | None = None) -> Past:
        session = await self._here()
        with self._naming_org():
            if scope:
                entry = await session.history.at(key, moment, _scope_of(session, scope))
            else:
                entry = await prevailing_at(session, key, moment)
        return Past(org=self.org, where=await session.read.label(entry.scope), entry=entry)

    async def propose(
        self, requests: Sequence[Save | Delete], scope: ScopeKind | None = None
    ) -> ProposalStatus:
        session = await self._here()
        target = _scope_of(session, scope) if scope else await session.write.default_scope()
        return status_of(await session.write.propose(requests, target), self.org)

    async def proposal(self, proposal_id: str) -> ProposalStatus:
        session = await self._here()
        return status_of(await session.proposals.get(proposal_id), self.org)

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

    @contextmanager
    def _naming_org(self) -> Iterator[None]:
        """An agent that finds nothing may be asking the wrong org."""
        try:
            yield
        except NotStored as absence:
            raise NotStored(f"{absence} {phrase('in_org', org=self.org)}") from None

    def _findings(self, reaches: Sequence[Reach], ranked: Sequence[Found]) -> Findings:
        today = self.session.clock().date()
        return Findings(org=self.org, scopes=scope_results(reaches, ranked, today))


def _scope_of(session: Session, kind: ScopeKind | None) -> Scope:
    project = session.place.project
    if kind is ScopeKind.PROJECT and project is None:
        raise InvalidInput("No project is named. Name one, or bind this repository to one.")
    if kind is ScopeKind.PERSONAL:
        return session.personal_scope
    return ORG if kind is ScopeKind.ORG else project or ORG
