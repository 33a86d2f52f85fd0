"""Moving about in Home, and taking a copy of what it shows."""

import asyncio

from orgmem import guard
from orgmem.domain.scopes import Scope
from orgmem.intake import ExportFormat
from orgmem.slack.blocks import Block, modal, paragraph
from orgmem.slack.home.entries import MAX_QUERY_CHARS
from orgmem.slack.home.position import Position, Tab
from orgmem.slack.home.publishing import publish
from orgmem.slack.interaction import Interaction
from orgmem.slack.replying import send_export
from orgmem.slack.text import head


async def open_home(interaction: Interaction) -> None:
    if interaction.event.get("tab") == "home":  # opening the conversation raises the same event
        await publish(interaction, Position())


async def go(interaction: Interaction) -> None:
    await publish(interaction, Position.parse(interaction.value))


async def switch_scope(interaction: Interaction) -> None:
    channel_id = interaction.action.get("selected_conversation")
    scope = Scope.project(channel_id) if channel_id else Scope(interaction.value)
    await publish(interaction, Position(scope=scope, tab=_here(interaction).tab))


async def search(interaction: Interaction) -> None:
    everything, query = (
        _here(interaction).at_tab(Tab.ENTRIES),
        head(interaction.value.strip(), MAX_QUERY_CHARS),
    )
    # The page repeats the query, so a pasted secret must not become one.
    if advice := (await asyncio.to_thread(guard.redact, interaction.value)).advice:
        await publish(interaction, everything, advice)
    else:
        await publish(interaction, everything.but(query=query))


async def filter_audit(interaction: Interaction) -> None:
    await publish(
        interaction,
        _here(interaction).at_tab(Tab.AUDIT).but(person=interaction.action["selected_user"]),
    )


async def export(interaction: Interaction) -> None:
    async def send() -> Block:
        await send_export(interaction, _here(interaction).scope, ExportFormat(interaction.value))
        return modal("Export", [paragraph("The file is in your messages with me.")])

    await interaction.open_modal(send())


def _here(interaction: Interaction) -> Position:
    return Position.parse(interaction.place.home)
