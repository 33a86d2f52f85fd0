"""Delivers the assistant's reply, and files that were asked for, to those who may read them."""

from collections.abc import Sequence

from orgmem import intake
from orgmem.assistant.panels import panels_of
from orgmem.assistant.replies import Answer, Audit, Export, History, Part, Refusal, Reply
from orgmem.domain.cards import Card, Outcome
from orgmem.domain.errors import MemoryFull
from orgmem.domain.proposals import PROPOSAL_LIFETIME
from orgmem.slack import copies
from orgmem.slack.blocks import Block, actions, button, context, markdown, paragraph, paragraphs
from orgmem.slack.cards import drawn, track
from orgmem.slack.client import SlackFailed
from orgmem.slack.failures import attempt
from orgmem.slack.interaction import Interaction
from orgmem.slack.panels import ROW_CHARS, draw_all
from orgmem.slack.place import is_dm, thread_of
from orgmem.views.exports import File, audit_file, export_file
from orgmem.views.panels import Panel

SHARE = "share_answer"

_KEPT_SECONDS = int(PROPOSAL_LIFETIME.total_seconds())


async def send_reply(interaction: Interaction, reply: Reply) -> None:
    session = await interaction.session()
    if reply.settles:
        await attempt(copies.spend(interaction.bot, reply.settles, only_of=interaction.user_id))
    reason, today = session.place.outside_reason, session.clock().date()
    send = interaction.whisper if reply.is_private else interaction.reply
    for index, parts in enumerate(_by_message(reply.parts)):
        blocks, panels = [], []
        for part in parts:
            panels = panels_of(part, today)
            blocks += await _draw(interaction, part, panels)
        if reason and index == 0 and "command" not in interaction.body:  # that is always private
            blocks += _why_private(interaction, reply, reason)
        if (ts := await send(blocks)) and panels:
            await track(interaction, panels[0], ts)


async def send_file(interaction: Interaction, file: File) -> list[Block]:
    """Always to the person's DM: a file in a channel outlives its audience. Returns what to say."""
    poster = interaction.bot.poster
    await poster.upload(interaction.user_id, file.name, file.text.encode(), interaction.place)
    is_here = is_dm(interaction.place.channel_id or "")
    sent = f"I have sent you {file.name}{'' if is_here else ' in a direct message'}."
    return paragraphs("\n".join([sent, *file.notes]))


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


async def _draw(interaction: Interaction, part: Part, panels: Sequence[Panel]) -> list[Block]:
    session = await interaction.session()
    match part:
        case Export(where, audit=only) if only:
            return await send_file(interaction, await audit_file(session, where.scope, only))
        case Export(where, kind, as_of=as_of):
            file = await export_file(session, where.scope, intake.ExportFormat(kind), as_of)
            return await send_file(interaction, file)
        case Answer():
            return [*markdown(part.markdown), *await draw_all(panels)]
        case History() | Audit():
            return await draw_all(panels, ROW_CHARS)
        case _ if isinstance(part, Card | Outcome):
            return [block for panel in panels for block in await drawn(session, panel)]
    return await draw_all(panels)


def _by_message(parts: Sequence[Part]) -> list[list[Part]]:
    """A click replaces its whole message, so each card has one to itself."""
    messages: list[list[Part]] = []
    for part in parts:
        if not messages or any(map(_stands_alone, (part, messages[-1][0]))):
            messages.append([])
        messages[-1].append(part)
    return messages


def _stands_alone(part: Part) -> bool:
    can_be_retried = isinstance(part, Refusal) and isinstance(part.error, MemoryFull)
    return can_be_retried or isinstance(part, Card | Outcome)


def _why_private(interaction: Interaction, reply: Reply, reason: str) -> list[Block]:
    blocks = [only_you(reason)]
    if reply.exchange_id and not reply.is_private:
        value = f"{interaction.thread_id} {reply.exchange_id}"
        blocks.append(actions(button("Share in channel", SHARE, value)))
    return blocks


def only_you(reason: str) -> Block:
    return context(f"Only you can see this, because {reason}.")
