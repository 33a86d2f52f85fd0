"""Messages, slash commands and the shortcut: each goes to the assistant, and its reply back."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from orgmem import intake
from orgmem.assistant.replies import Answer, Export, Recalled, Reply, ValueAt
from orgmem.domain.cards import Card
from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.errors import InvalidInput, LookupFailed
from orgmem.domain.proposals import PROPOSAL_LIFETIME
from orgmem.domain.scopes import Scope
from orgmem.slack import text
from orgmem.slack.blocks import Block, actions, button, context, paragraph
from orgmem.slack.client import SlackFailed
from orgmem.slack.failures import attempt
from orgmem.slack.layout import markdown
from orgmem.slack.place import thread_of
from orgmem.slack.replies import ReplyAction, draw
from orgmem.slack.visit import Visit

_CLAIM_SECONDS = 3_600  # Slack's last retry comes after about six minutes
_MAX_NAMES = 20
_STATUS_SECONDS = 3


async def answer(visit: Visit) -> None:
    event, bot = visit.event, visit.bot
    # By message, not by event id: one message can come as several events, to several processes.
    if not await bot.org.scratch.claim(f"message:{event['channel']}:{event['ts']}", _CLAIM_SECONDS):
        return
    session = await visit.session()
    said = await _as_typed(
        visit, text.without_address(event.get("text") or "", bot.workspace.bot_user_id)
    )
    async with _busy(visit):
        source = _source(visit, event["ts"])
        reply = await bot.assistant.reply(
            session, visit.thread_id, said or "help", sources=[source]
        )
        await _send(visit, reply)


async def run_command(visit: Visit) -> None:
    session, said = await visit.session(), await _as_typed(visit, visit.body.get("text") or "")
    name = visit.body["command"].removeprefix("/")
    await _send(visit, await visit.bot.assistant.command(session, visit.thread_id, name, said))


async def run_clicked_command(visit: Visit) -> None:
    session = await visit.session()
    reply = await visit.bot.assistant.command(session, visit.thread_id, "memory", visit.value)
    await _send(visit, reply)


async def save_message(visit: Visit) -> None:
    session, message = await visit.session(), visit.body["message"]
    said = await _as_typed(visit, message.get("text") or "")
    if not said.strip():
        raise InvalidInput("That message has no text to save. Send me a file to import it.")
    sources = [_source(visit, message["ts"])]
    assistant = visit.bot.assistant
    await _send(
        visit, await assistant.command(session, visit.thread_id, "remember", said, sources=sources)
    )


async def share_answer(visit: Visit) -> None:
    """Puts one private answer in its channel, because its asker chose to."""
    session, bot = await visit.session(), visit.bot
    thread_id, exchange_id = visit.value.split()
    exchange = await session.threads.to_share(thread_id, exchange_id)
    claim = f"share:{exchange_id}"
    if not await bot.org.scratch.claim(claim, _CLAIM_SECONDS):
        return
    channel_id, thread_ts = thread_of(thread_id)
    blocks = [*markdown(exchange.answered), context(f"Shared by {session.actor.name}")]
    try:
        await bot.poster.post(channel_id, thread_ts, blocks)
    except SlackFailed:
        await bot.org.scratch.release(claim)
        raise
    await visit.replace([paragraph("Shared with the channel.")])


async def send_export(visit: Visit, scope: Scope, kind: intake.ExportFormat) -> None:
    """Always to the person's DM: a file in a channel outlives its audience."""
    views = await (await visit.session()).read.for_export([scope])
    content = await asyncio.to_thread(intake.export, views, kind)
    await visit.bot.poster.upload(
        visit.user_id, f"{scope.kind}-memory{kind.suffix}", content.encode()
    )


async def _send(visit: Visit, reply: Reply) -> None:
    for part in reply.parts:
        if isinstance(part, Export):
            await send_export(visit, part.where.scope, intake.ExportFormat(part.format))
    blocks = [block for part in reply.parts for block in draw(part)]
    if reason := (await visit.session()).place.outside_reason:
        blocks += _why_private(visit, reply, reason)
    if reply.is_private:
        await visit.whisper(blocks)
    elif ts := await visit.reply(blocks):
        await attempt(_keep_track_of_cards(visit, reply, ts))


def _why_private(visit: Visit, reply: Reply, reason: str) -> list[Block]:
    blocks = [context(f"Only you can see this, because {reason}.")]
    is_answer = all(isinstance(part, Answer | Recalled | ValueAt) for part in reply.parts)
    if is_answer and reply.exchange_id and not reply.is_private:
        value = f"{visit.thread_id} {reply.exchange_id}"
        blocks.append(actions(button("Share in channel", ReplyAction.SHARE, value)))
    return blocks


async def _keep_track_of_cards(visit: Visit, reply: Reply, ts: str) -> None:
    """So that a typed yes or no can take the buttons off its card."""
    scratch, channel_id = visit.bot.org.scratch, str(visit.place.channel_id)
    match reply:
        case Reply(parts=(Card() as card,)):
            seconds = int(PROPOSAL_LIFETIME.total_seconds())
            await scratch.put(f"card:{channel_id}:{card.proposal.id}", ts, seconds)
        case Reply(settles=str(proposal_id)):
            if card_ts := await scratch.get(f"card:{channel_id}:{proposal_id}"):
                spent = [paragraph("You have answered this card.")]
                await visit.bot.poster.update(channel_id, card_ts, spent)


async def _as_typed(visit: Visit, sent: str) -> str:
    directory, names = visit.bot.directory, {}

    async def look_up(mention: str) -> None:
        find = directory.person if mention[0] == "@" else directory.channel
        with suppress(LookupFailed):  # its id will do
            names[mention] = (await find(mention[1:])).name

    await asyncio.gather(*map(look_up, text.unnamed_mentions(sent)[:_MAX_NAMES]))
    return text.decode(sent, names)


def _source(visit: Visit, ts: str) -> Source:
    link = visit.bot.workspace.link_to(str(visit.place.channel_id), ts, visit.place.thread_ts)
    return Source(kind=SourceKind.SLACK, reference=link)


@asynccontextmanager
async def _busy(visit: Visit) -> AsyncIterator[None]:
    """Shows that the bot is at work. The answer never waits for this, nor fails with it."""
    finished = asyncio.Event()

    async def set_status(status: str) -> None:
        with suppress(SlackFailed, TimeoutError):
            async with asyncio.timeout(_STATUS_SECONDS):
                await visit.bot.client.agents_sessions_setStatus(
                    channel_id=visit.event["channel"],
                    thread_ts=visit.place.thread_ts,
                    status=status,
                )

    async def show() -> None:
        await set_status("processing")
        await finished.wait()
        await set_status("active")  # a reply does not end `processing`

    if not (await visit.session()).place.outside_reason:
        visit.bot.tasks.start(show())
    try:
        yield
    finally:
        finished.set()
