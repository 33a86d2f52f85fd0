"""Messages, slash commands and the shortcut: each goes to the assistant, and its reply back."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from orgmem.assistant.replies import Reply
from orgmem.assistant.service import Command
from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.errors import InvalidInput
from orgmem.domain.people import Standing
from orgmem.slack import claims, connect
from orgmem.slack.client import SlackFailed
from orgmem.slack.incoming import as_typed, text_of
from orgmem.slack.replying import send_reply
from orgmem.slack.text import without_address
from orgmem.slack.uploads.receiving import files_to_read, take_files
from orgmem.slack.visit import Visit

_STATUS_SECONDS = 3
# Slack runs no command in a thread or after a mention, so there it arrives as a message.
_COMMAND = re.compile(r"/(memory|remember)(?:\s+|$)(.*)", re.DOTALL)
_TOKENS_ELSEWHERE = "Tokens are under Agents in my Home tab, where they stay out of any message."


async def answer(visit: Visit) -> None:
    await claims.once(visit, _answer)


async def _answer(visit: Visit) -> None:
    event, bot = visit.event, visit.bot
    if (await bot.directory.person(visit.user_id)).standing is Standing.BOT:
        return  # even a refusal could set two bots talking
    await visit.session()  # before anything is looked up for someone who gets nothing
    is_mention = event["type"] == "app_mention"
    sent = without_address(text_of(event), bot.workspace.bot_user_id, in_channel=is_mention)
    said = await as_typed(sent, bot.directory)
    async with _busy(visit):
        if files := files_to_read(event, said):
            await take_files(visit, files, said)
            return
        await send_reply(visit, await _reply_to(visit, said or "help"))


async def _reply_to(visit: Visit, said: str) -> Reply:
    assistant, session = visit.bot.assistant, await visit.session()
    sources = [_source(visit, visit.event["ts"])]
    if not (command := _COMMAND.match(said)):
        return await assistant.reply(session, visit.thread_id, said, sources=sources)
    name: Command = "memory" if command[1] == "memory" else "remember"
    if name == "memory" and connect.is_about_tokens(command[2]):
        raise InvalidInput(_TOKENS_ELSEWHERE)
    return await assistant.command(session, visit.thread_id, name, command[2], sources=sources)


async def run_command(visit: Visit) -> None:
    session, said = await visit.session(), await as_typed(text_of(visit.body), visit.bot.directory)
    name = visit.body["command"].removeprefix("/")
    if name == "memory" and connect.is_about_tokens(said):
        await connect.run_command(visit, said)
        return
    await send_reply(visit, await visit.bot.assistant.command(session, visit.thread_id, name, said))


async def run_clicked_command(visit: Visit) -> None:
    session = await visit.session()
    reply = await visit.bot.assistant.command(session, visit.thread_id, "memory", visit.value)
    await send_reply(visit, reply)


async def save_message(visit: Visit) -> None:
    session, message = await visit.session(), visit.body["message"]
    said = await as_typed(text_of(message), visit.bot.directory)
    if not said.strip():
        raise InvalidInput("That message has no text to save. Send me a file to import it.")
    sources = [_source(visit, message["ts"])]
    assistant = visit.bot.assistant
    await send_reply(
        visit, await assistant.command(session, visit.thread_id, "remember", said, sources=sources)
    )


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
        try:
            await set_status("processing")
            await finished.wait()
        finally:
            await set_status("active")  # a reply does not end `processing`

    if not (await visit.session()).place.outside_reason:
        visit.bot.tasks.start(show())
    try:
        yield
    finally:
        finished.set()
