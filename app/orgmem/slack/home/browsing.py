"""Moving about in Home, and taking a copy of what it shows."""

import asyncio

from orgmem import guard
from orgmem.domain.scopes import Scope
from orgmem.intake import ExportFormat
from orgmem.slack.blocks import Block, modal, paragraph
from orgmem.slack.home.entries import MAX_QUERY_CHARS
from orgmem.slack.home.position import Position, Tab
from orgmem.slack.home.publishing import publish
from orgmem.slack.replying import send_export
from orgmem.slack.text import head
from orgmem.slack.visit import Visit


async def open_home(visit: Visit) -> None:
    if visit.event.get("tab") == "home":  # opening the conversation raises the same event
        await publish(visit, Position())


async def go(visit: Visit) -> None:
    await publish(visit, Position.parse(visit.value))


async def switch_scope(visit: Visit) -> None:
    channel_id = visit.action.get("selected_conversation")
    scope = Scope.project(channel_id) if channel_id else Scope(visit.value)
    await publish(visit, Position(scope=scope, tab=_here(visit).tab))


async def search(visit: Visit) -> None:
    everything, query = _here(visit).at_tab(Tab.ENTRIES), head(visit.value.strip(), MAX_QUERY_CHARS)
    # The page repeats the query, so a pasted secret must not become one.
    if advice := (await asyncio.to_thread(guard.redact, visit.value)).advice:
        await publish(visit, everything, advice)
    else:
        await publish(visit, everything.but(query=query))


async def filter_audit(visit: Visit) -> None:
    await publish(visit, _here(visit).at_tab(Tab.AUDIT).but(person=visit.action["selected_user"]))


async def export(visit: Visit) -> None:
    async def send() -> Block:
        await send_export(visit, _here(visit).scope, ExportFormat(visit.value))
        return modal("Export", [paragraph("The file is in your messages with me.")])

    await visit.open_modal(send())


def _here(visit: Visit) -> Position:
    return Position.parse(visit.place.home)
