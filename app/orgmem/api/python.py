"""The Python API: the same memory that the command line would use in this folder."""

from __future__ import annotations

import builtins
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from orgmem.api.local import LocalMemory, scope_of
from orgmem.api.results import MAX_PAGE, AgentMemory, Findings, ProposalStatus, ScopeResult
from orgmem.api.target import Target
from orgmem.domain.audit import AuditLine
from orgmem.domain.cards import Receipt
from orgmem.domain.damage import Damaged, left_out
from orgmem.domain.entries import Entry, Kind
from orgmem.domain.errors import Forbidden, InvalidInput, NeedsApproval, Unreachable
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, Request, Restore, Save
from orgmem.domain.scopes import ScopeKind
from orgmem.domain.whois import Whois
from orgmem.memory.history import AuditFilter
from orgmem.memory.session import Session
from orgmem.settings import load_settings


@asynccontextmanager
async def connect(
    *,
    project: str | None = None,
    profile: str | None = None,
    local: bool = False,
    env_file: str | Path | None = None,
) -> AsyncIterator[Memory]:
    """Org memory, or a project's: on the team's server if one is set up here, or else local."""
    settings = load_settings(Path(env_file) if env_file else None)
    target = Target(settings, project or None, profile, local)
    if settings.redis_url and not (profile or settings.url or settings.token or target.bound):
        target = replace(target, local=True)  # a script that was given Redis means no profile
    if target.server:
        async with target.memory() as remote:
            yield Memory(target, remote)
    else:
        async with target.session(Door.PYTHON, create=True) as session:
            yield Memory(target, LocalMemory(session, settings.org), session)


class Memory:
    """Every write is guarded and audited. Every failure is a subclass of `orgmem.Error`."""

    def __init__(
        self, target: Target, memory: AgentMemory, operator: Session | None = None
    ) -> None:
        self._target, self._memory, self._operator = target, memory, operator
        # A bound repository reads the org too, as the command line does there.
        is_bound = target.project is None and target.project_name is not None
        named = ScopeKind.PROJECT if target.project else ScopeKind.ORG
        self._scope = None if is_bound else named

    async def set(
        self,
        key: str,
        value: str,
        *,
        note: str | None = None,
        reason: str = "",
        as_written: bool = False,
        kind: Kind | str | None = None,
        pinned: bool | None = None,
        protected: bool | None = None,
        review_on: date | None = None,
        expect_revision: int | None = None,
        override_protection: bool = False,
    ) -> Entry:
        """Create or update an entry. Saving what it already holds changes nothing."""
        _check_type("value", value, str)
        _check_type("note", note, str | None)
        _check_type("review_on", review_on, date | None)
        if isinstance(review_on, datetime):
            review_on = review_on.date()
        if kind is not None and kind not in builtins.list(Kind):
            raise InvalidInput(f"A kind is one of: {', '.join(Kind)}.")
        request = Save(
            key,
            value,
            note=note,
            reason=reason,
            as_written=as_written,
            kind=Kind(kind) if kind else None,
            pinned=pinned,
            protected=protected,
            review_on=review_on,
            expect_revision=expect_revision,
        )
        return await self._apply(request, override_protection)

    async def delete(
        self,
        key: str,
        *,
        reason: str = "",
        expect_revision: int | None = None,
        override_protection: bool = False,
    ) -> Entry:
        """Free the key's slot. Its history stays, and `restore` brings it back."""
        return await self._apply(Delete(key, expect_revision, reason), override_protection)

    async def restore(
        self,
        key: str,
        revision: int | None = None,
        *,
        reason: str = "",
        override_protection: bool = False,
    ) -> Entry:
        """Bring back a revision: by default what was deleted, or else the previous one."""
        return await self._apply(Restore(key, revision, reason=reason), override_protection)

    async def propose(
        self, key: str, value: str, *, note: str | None = None, reason: str = ""
    ) -> ProposalStatus:
        """Ask a person to save a value. It is how a program with a token writes."""
        for name, text in (
            ("key", key),
            ("value", value),
            ("note", note or ""),
            ("reason", reason),
        ):
            _check_type(name, text, str)
        return await self._memory.propose([Save(key, value, note=note, reason=reason)], self._scope)

    async def get(self, key: str, *, at: date | None = None) -> Entry:
        """The entry now, at a time, or at the end of a UTC day. Raises `orgmem.NotStored`."""
        _check_type("key", key, str)
        if at is not None:
            return (await self._memory.at(key, _moment("at", at, days_later=1), self._scope)).entry
        return self._entries(await self._memory.get(key, self._scope, alone=True))[0]

    async def list(self) -> builtins.list[Entry]:
        """In order of key. In a bound repository, the org's and then the project's."""
        entries: builtins.list[Entry] = []
        for scope in [self._scope] if self._scope else [ScopeKind.ORG, ScopeKind.PROJECT]:
            whole = await self._memory.export(scope)
            if whole.unreadable:
                raise Damaged(left_out(whole.unreadable))
            entries += whole.entries
        return entries

    async def search(self, query: str, limit: int = 5) -> builtins.list[Entry]:
        """Best first. A project's search covers the org too."""
        _check_type("query", query, str)
        findings = await self._memory.recall(query, limit)
        if damaged := [key for scope in findings.scopes for key in scope.unreadable]:
            warnings.warn(left_out(damaged), stacklevel=2)
        return self._entries(findings)

    async def context(self, question: str = "") -> str:
        """Memory as text for a prompt: all of it if it fits, or else what the question needs."""
        briefing = await self._memory.context(question)
        self._check_read(briefing.scopes)
        return briefing.text

    async def whois(self, address: str) -> Whois:
        """Whether an address is ours. Only the verdict `known` says that it is."""
        _check_type("address", address, str)
        return (await self._memory.whois(address)).as_whois()

    async def history(self, key: str, limit: int = 50) -> builtins.list[Entry]:
        """Revisions, newest first."""
        page = await self._memory.history(key, self._scope, limit=min(limit, MAX_PAGE))
        entries = builtins.list(page.entries)
        while page.next_cursor and len(entries) < limit:
            kind, size = page.where.scope.kind, min(limit - len(entries), MAX_PAGE)
            page = await self._memory.history(key, kind, limit=size, cursor=page.next_cursor)
            entries += page.entries
        return entries

    async def audit(
        self,
        *,
        key: str | None = None,
        person: str | None = None,
        since: date | None = None,
        until: date | None = None,
        limit: int = 50,
    ) -> builtins.list[AuditLine]:
        """Who changed what and when, newest first."""
        only = AuditFilter(
            key,
            person,
            _moment("since", since) if since else None,
            _moment("until", until, days_later=1) if until else None,
        )
        if self._operator is None:
            raise Forbidden(f"A token cannot read the audit log, and {self._in_use}")
        scope = scope_of(self._operator, self._scope)
        return builtins.list((await self._operator.history.audit(scope, only, limit=limit)).lines)

    @property
    def _in_use(self) -> str:
        return (
            f"{self._target.server_name} is in use here. "
            "For this machine's own memory, pass `local=True`."
        )

    async def _apply(self, request: Request, override_protection: bool) -> Entry:
        _check_type("key", request.key, str)
        _check_type("reason", request.reason, str)
        if (session := self._operator) is None:
            raise NeedsApproval(f"A token can only `propose`, and {self._in_use}")
        scope = scope_of(session, self._scope)
        outcome = await session.write.apply(
            [request], scope, override_protection=override_protection
        )
        if isinstance(outcome, Receipt):
            return outcome.entries[0]
        return await session.read.get(request.key, scope)

    def _entries(self, findings: Findings) -> builtins.list[Entry]:
        self._check_read(findings.scopes)
        matches = [match for _, match in findings.best_first]
        for warning in (each for match in matches for each in match.warnings):
            warnings.warn(warning, stacklevel=3)
        return [match.entry for match in matches]

    def _check_read(self, scopes: tuple[ScopeResult, ...]) -> None:
        """A scope that could not be read must not pass for an empty one."""
        for scope in scopes:
            is_named = scope.kind is ScopeKind.PROJECT and self._target.project_name
            if scope.status == "failed" or (is_named and not scope.where):
                failure = Unreachable if scope.status == "failed" else Forbidden
                raise failure(f"The {scope.kind} memory could not be read. {scope.reason}")


def _check_type(name: str, argument: object, expected: Any) -> None:
    if not isinstance(argument, expected):
        wanted = getattr(expected, "__name__", expected)
        raise InvalidInput(f"`{name}` takes {wanted}, not {type(argument).__name__}.")


def _moment(name: str, when: date, days_later: int = 0) -> datetime:
    """A time as it is, local if it names no zone. A day is UTC, and counts from its midnight."""
    _check_type(name, when, date)
    if isinstance(when, datetime):
        return when.astimezone()
    return datetime.combine(when + timedelta(days=days_later), time(), UTC)
