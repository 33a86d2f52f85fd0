"""`AgentMemory` over a session of this process's org."""

from __future__ import annotations

import builtins
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime

from orgmem.api.lookups import (
    after_key,
    check_any_read,
    find_key,
    home_of,
    key_in,
    prevailing_at,
    revision_in,
    scope_results,
    status_of,
    views_of,
)
from orgmem.api.phrases import phrase
from orgmem.api.results import (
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
from orgmem.domain.errors import Error, Forbidden, InvalidInput, NotStored
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG, Scope, ScopeKind
from orgmem.memory.read import Found, ScopeRead, Status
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

    async def get(self, key: str, scope: ScopeKind | None = None) -> Findings:
        session = await self._here()
        reads = await session.read.read_all()
        check_any_read(reads)
        with self._naming_org():
            if scope:
                where = await session.read.label(_scope_of(session, scope))
                found = [Found(where, await session.read.get(key, where.scope))]
            else:
                found = await find_key(session, key, reads)
        return self._findings(reads, found)

    async def recall(self, query: str, limit: int = MATCHES) -> Findings:
        session, reads = await self._survey()
        check_any_read(reads)
        return self._findings(reads, await session.read.search(query, limit, views_of(reads)))

    async def context(self, question: str = "") -> Briefing:
        session, reads = await self._survey()
        check_any_read(reads)
        context = await session.read.context(question, views_of(reads))
        return Briefing(org=self.org, text=context.text, scopes=self._findings(reads, []).scopes)

    async def list(
        self, scope: ScopeKind | None = None, *, limit: int = PAGE, cursor: str | None = None
    ) -> Listing:
        session = await self._here()
        view = await session.read.view(_scope_of(session, scope))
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

    def _findings(self, reads: Sequence[ScopeRead], ranked: Sequence[Found]) -> Findings:
        today = self.session.clock().date()
        return Findings(org=self.org, scopes=scope_results(reads, ranked, today))


def _scope_of(session: Session, kind: ScopeKind | None) -> Scope:
    project = session.place.project
    if kind is ScopeKind.PROJECT and project is None:
        raise InvalidInput("No project is named. Name one, or bind this repository to one.")
    if kind is ScopeKind.PERSONAL:
        return session.personal_scope
    return ORG if kind is ScopeKind.ORG else project or ORG
