"""Delivers the assistant's reply to those who may read it."""

import asyncio
from collections.abc import Sequence

from orgmem import intake
from orgmem.assistant.replies import Export, Part, Reply
from orgmem.domain.cards import Card, Outcome
from orgmem.domain.proposals import PROPOSAL_LIFETIME
from orgmem.domain.scopes import Scope
from orgmem.slack.blocks import Block, actions, button, context, paragraph
from orgmem.slack.cards import draw_spent
from orgmem.slack.client import SlackFailed
from orgmem.slack.failures import attempt
from orgmem.slack.interaction import Interaction
from orgmem.slack.place import thread_of
from orgmem.slack.replies import ReplyAction, draw, paragraphs

_KEPT_SECONDS = int(PROPOSAL_LIFETIME.total_seconds())


async def send_reply(interaction: Interaction, reply: Reply) -> None:
    for part in reply.parts:
        if isinstance(part, Export):
            await send_export(interaction, part.where.scope, intake.ExportFormat(part.format))
    reason = (await interaction.session()).place.outside_reason
    send = interaction.whisper if reply.is_private else interaction.reply
    for index, parts in enumerate(_by_message(reply.parts)):
        blocks = [block for part in parts for block in draw(part)]
        if reason and index == 0:
            blocks += _why_private(interaction, reply, reason)
        if ts := await send(blocks):
            await attempt(_keep_track_of_cards(interaction, parts[0], ts, reply.settles))


async def share_answer(interaction: Interaction) -> None:
    """Puts one private answer in its channel, because its asker chose to."""
    session, bot = await interaction.session(), interaction.bot
    thread_id, exchange_id = interaction.value.split()
    exchange = await session.threads.to_share(thread_id, exchange_id)
    claim = f"share:{exchange_id}"
    if not await bot.org.scratch.claim(claim, _KEPT_SECONDS):
        return
    channel_id, thread_ts = thread_of(thread_id)
    blocks = [*paragraphs(exchange.answered), context(f"Shared by {session.actor.name}")]
    try:
        await bot.poster.post(channel_id, thread_ts, blocks)
    except SlackFailed:
        await bot.org.scratch.release(claim)
        raise
    await interaction.replace([paragraph("Shared with the channel.")])


async def send_export(interaction: Interaction, scope: Scope, kind: intake.ExportFormat) -> None:
    """Always to the person's DM: a file in a channel outlives its audience."""
    views = await (await interaction.session()).read.for_export([scope])
    content = await asyncio.to_thread(intake.export, views, kind)
    name = f"{scope.kind}-memory{kind.suffix}"
    await interaction.bot.poster.upload(
        interaction.user_id, name, content.encode(), interaction.place
    )


def _by_message(parts: Sequence[Part]) -> list[list[Part]]:
    """A click replaces its whole message, so each card has one to itself."""
    messages: list[list[Part]] = []
    for part in parts:
        if not messages or any(isinstance(p, Card | Outcome) for p in (part, messages[-1][0])):
            messages.append([])
        messages[-1].append(part)
    return messages


def _why_private(interaction: Interaction, reply: Reply, reason: str) -> list[Block]:
    blocks = [context(f"Only you can see this, because {reason}.")]
    if reply.exchange_id and not reply.is_private:
        value = f"{interaction.thread_id} {reply.exchange_id}"
        blocks.append(actions(button("Share in channel", ReplyAction.SHARE, value)))
    return blocks


async def _keep_track_of_cards(
    interaction: Interaction, part: Part, ts: str, settled_id: str | None
) -> None:
    """So that a typed yes or no leaves its card saying how it ended, as a click would."""
    scratch, channel_id = interaction.bot.org.scratch, str(interaction.place.channel_id)
    if isinstance(part, Card):
        await scratch.put(f"card:{channel_id}:{part.proposal.id}", ts, _KEPT_SECONDS)
    card_ts = settled_id and await scratch.get(f"card:{channel_id}:{settled_id}")
    if card_ts and isinstance(part, Outcome):
        await interaction.bot.poster.update(channel_id, card_ts, draw_spent(part))
