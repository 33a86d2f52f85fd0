"""Looks for a key in every scope here. A scope that failed never passes for one without it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from orgmem.domain.entries import Entry
from orgmem.domain.errors import Error, Forbidden, NotStored, Unreachable
from orgmem.domain.precedence import prevailing
from orgmem.domain.scopes import Scope
from orgmem.memory.reading import Found, Reach, Status
from orgmem.memory.session import Session
from orgmem.server.findings import views_of


async def find_key(session: Session, key: str, reaches: Sequence[Reach]) -> list[Found]:
    try:
        return await session.read.find(key, views_of(reaches))
    except NotStored as absence:
        raise _first_failure(reaches) or absence from None


async def home_of(session: Session, key: str) -> Scope:
    """The scope in which a key prevails, or else the first one that deleted it."""
    reaches = await session.read.survey()
    try:
        return (await find_key(session, key, reaches))[0].where.scope
    except NotStored:
        for view in views_of(reaches):
            with suppress(NotStored):
                await session.history.of(key, view.where.scope, limit=1)
                return view.where.scope
        raise


async def prevailing_at(session: Session, key: str, moment: datetime) -> Entry:
    reaches, held = await session.read.survey(), []
    if failure := _first_failure(reaches):
        raise failure
    for view in views_of(reaches):
        with suppress(NotStored):
            held.append(await session.history.at(key, moment, view.where.scope))
    if not held:
        places = " or ".join(view.where.name for view in views_of(reaches))
        raise NotStored(f"That key was not stored in {places} at that time.")
    return prevailing(held) or held[0]


def check_any_read(reaches: Sequence[Reach]) -> None:
    if not views_of(reaches):
        raise _first_failure(reaches) or Forbidden(reaches[0].reason)


def _first_failure(reaches: Sequence[Reach]) -> Error | None:
    for reach in reaches:
        if reach.status is Status.FAILED:
            return Unreachable(f"The {reach.kind} memory could not be read. {reach.reason}")
    return None
