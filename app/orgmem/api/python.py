"""The Python API: memory as the operator, for scripts and for other assistants."""

from __future__ import annotations

import builtins
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from orgmem.domain.audit import AuditLine
from orgmem.domain.cards import Receipt
from orgmem.domain.entries import Entry, Kind
from orgmem.domain.errors import InvalidInput, Unreachable
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, Request, Restore, Save
from orgmem.domain.scopes import ORG
from orgmem.memory.history import AuditFilter
from orgmem.memory.org import Org
from orgmem.memory.session import Session
from orgmem.settings import load_settings


@asynccontextmanager
async def connect(
    *, project: str | None = None, env_file: str | Path | None = None
) -> AsyncIterator[Memory]:
    """Org memory, or a project's, with settings from the environment."""
    async with Org(load_settings(Path(env_file) if env_file else None)) as org:
        session = org.operator(Door.PYTHON)
        yield Memory(await session.in_project(project, create=True) if project else session)


class Memory:
    """Every write is guarded and audited. Every failure is a subclass of `orgmem.Error`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._scope = session.place.project or ORG

    async def set(
        self,
        key: str,
        value: str,
        *,
        kind: Kind | str | None = None,
        pinned: bool | None = None,
        protected: bool | None = None,
        review_on: date | None = None,
        expect_revision: int | None = None,
        override_protection: bool = False,
    ) -> Entry:
        """Create or update an entry. Saving what it already holds changes nothing."""
        _check_type("value", value, str)
        _check_type("review_on", review_on, date | None)
        if isinstance(review_on, datetime):
            review_on = review_on.date()
        if kind is not None and kind not in builtins.list(Kind):
            raise InvalidInput(f"A kind is one of: {', '.join(Kind)}.")
        request = Save(
            key,
            value,
            kind=Kind(kind) if kind else None,
            pinned=pinned,
            protected=protected,
            review_on=review_on,
            expect_revision=expect_revision,
        )
        return await self._apply(request, override_protection)

    async def delete(
        self, key: str, *, expect_revision: int | None = None, override_protection: bool = False
    ) -> Entry:
        """Free the key's slot. Its history stays, and `restore` brings it back."""
        return await self._apply(Delete(key, expect_revision), override_protection)

    async def restore(
        self, key: str, revision: int | None = None, *, override_protection: bool = False
    ) -> Entry:
        """Bring back a revision: by default what was deleted, or else the previous one."""
        return await self._apply(Restore(key, revision), override_protection)

    async def get(self, key: str, *, at: date | None = None) -> Entry:
        """The entry now, at a time, or at the end of a UTC day. Raises `orgmem.NotStored`."""
        _check_type("key", key, str)
        if at is not None:
            return await self._session.history.at(key, _moment("at", at, days_later=1), self._scope)
        return await self._session.read.get(key, self._scope)

    async def list(self) -> builtins.list[Entry]:
        """In order of key."""
        view = await self._session.read.view(self._scope)
        if view.snapshot.unreadable:
            raise Unreachable(
                f"The list would be incomplete: {view.where.name} holds {view.usage}."
            )
        return builtins.list(view.entries)

    async def search(self, query: str, limit: int = 5) -> builtins.list[Entry]:
        """Best first. A project's search covers the org too."""
        _check_type("query", query, str)
        return [found.entry for found in await self._session.read.search(query, limit)]

    async def context(self, question: str = "") -> str:
        """Memory as text for a prompt: all of it if it fits, or else what the question needs."""
        return (await self._session.read.context(question)).text

    async def history(self, key: str, limit: int = 50) -> builtins.list[Entry]:
        """Revisions, newest first."""
        return await self._session.history.of(key, self._scope, limit=limit)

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
        return builtins.list(
            (await self._session.history.audit(self._scope, only, limit=limit)).lines
        )

    async def _apply(self, request: Request, override_protection: bool) -> Entry:
        _check_type("key", request.key, str)
        outcome = await self._session.write.apply(
            [request], self._scope, override_protection=override_protection
        )
        return outcome.entries[0] if isinstance(outcome, Receipt) else await self.get(request.key)


def _check_type(name: str, argument: object, expected: Any) -> None:
    if not isinstance(argument, expected):
        raise InvalidInput(f"`{name}` cannot be of type {type(argument).__name__}.")


def _moment(name: str, when: date, days_later: int = 0) -> datetime:
    """A time as it is, local if it names no zone. A day is UTC, and counts from its midnight."""
    _check_type(name, when, date)
    if isinstance(when, datetime):
        return when.astimezone()
    return datetime.combine(when + timedelta(days=days_later), time(), UTC)
