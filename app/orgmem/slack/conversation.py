"""Messages, slash commands and the shortcut: each goes to the assistant, and its reply back."""

import asyncio
import csv
import io
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from orgmem.assistant.replies import Reply
from orgmem.assistant.service import Command, asks_to_import
from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.errors import InvalidInput
from orgmem.domain.people import Role
from orgmem.slack import connect
from orgmem.slack.client import SlackFailed
from orgmem.slack.incoming import (
    MessageReader,
    Node,
    Table,
    files_to_read,
    tables_of,
    text_of,
    words_of,
)
from orgmem.slack.interaction import Interaction
from orgmem.slack.place import is_dm
from orgmem.slack.replies import send_reply
from orgmem.slack.text import decode, without_address
from orgmem.slack.uploads import pasted, take_files

QUIET_SECONDS = 0.3  # an answer that comes sooner needs no status, which costs two calls
_STATUS_SECONDS = 3
_APP_MESSAGES_A_MINUTE = 10  # an app that answers in a person's name could answer for ever
# Slack runs no command in a thread or after a mention, so there it arrives as a message.
_COMMAND = re.compile(r"/(memory|remember)(?:\s+|$)(.*)", re.DOTALL)
_TOKENS_ELSEWHERE = "Tokens are under Agents in my Home tab, where they stay out of any message."


async def answer(interaction: Interaction) -> None:
    event, bot = interaction.event, interaction.bot
    if await _is_to_be_ignored(interaction):
        return
    await interaction.session()  # before anything is looked up for someone who gets nothing
    is_mention, reader = not is_dm(event["channel"]), _reader(interaction)

    async def typed(sent: str) -> str:
        bot_id = bot.workspace.bot_user_id
        return await reader.typed(without_address(sent, bot_id, in_channel=is_mention))

    said, tables = await typed(words_of(event)), tables_of(event)
    files = files_to_read(event, said)
    if asks_to_import(said):
        files += map(_as_file, tables)
    async with _busy(interaction):
        if files:
            await take_files(interaction, files, said)
        else:
            said = await typed(text_of(event)) if tables else said
            await send_reply(interaction, await _reply_to(interaction, said))


async def _is_to_be_ignored(interaction: Interaction) -> bool:
    """Even a refusal could set two bots talking."""
    bot, user_id = interaction.bot, interaction.user_id
    if (await bot.directory.person(user_id)).role is Role.BOT:
        return True
    if interaction.event.get("bot_id"):
        return await bot.org.scratch.count(f"by-app:{user_id}", 60) > _APP_MESSAGES_A_MINUTE
    return False


async def _reply_to(interaction: Interaction, said: str) -> Reply:
    event, assistant, reader = interaction.event, interaction.bot.assistant, _reader(interaction)
    session = await interaction.session()
    if event.get("bot_id"):  # an app wrote it in the person's name, so it cannot say their yes
        session = session.as_agent()
    sources = [Source(kind=SourceKind.SLACK, reference=reader.link_to(event))]
    if command := _COMMAND.match(said):
        name: Command = "memory" if command[1] == "memory" else "remember"
        if name == "memory" and connect.is_about_tokens(command[2]):
            raise InvalidInput(_TOKENS_ELSEWHERE)
        return await assistant.command(
            session, interaction.thread_id, name, command[2], sources=sources
        )
    forwarded, is_in_thread = await reader.forwarded(event), interaction.place.has_replies
    return await assistant.reply(
        session,
        interaction.thread_id,
        said or ("" if forwarded else "help"),
        sources=sources,
        forwarded=forwarded,
        read_thread=partial(reader.thread_before, event) if is_in_thread else None,
    )


async def run_command(interaction: Interaction) -> None:
    await interaction.session()  # before anything is looked up for someone who gets nothing
    said = await _reader(interaction).typed(text_of(interaction.body))
    name = interaction.body["command"].removeprefix("/")
    if name == "memory" and connect.is_about_tokens(said):
        await connect.run_command(interaction, said)
        return
    await _command(interaction, name, said)


async def run_clicked_command(interaction: Interaction) -> None:
    await _command(interaction, "memory", interaction.value)


async def save_message(interaction: Interaction) -> None:
    await interaction.session()
    message, reader = interaction.body["message"], _reader(interaction)
    post = await reader.post(message)
    if not post.text.strip():
        post = next(iter(await reader.forwarded(message)), post)
    if not post.text.strip():
        raise InvalidInput("That message has no text to save. Send me a file to import it.")
    source = Source(
        kind=SourceKind.SLACK,
        reference=post.link or reader.link_to(message),
        author=None if post.is_askers else post.author,
    )
    await _command(interaction, "remember", post.text, source)


async def _command(interaction: Interaction, name: Command, text: str, *sources: Source) -> None:
    session, assistant = await interaction.session(), interaction.bot.assistant
    reply = await assistant.command(session, interaction.thread_id, name, text, sources=sources)
    await send_reply(interaction, reply)


def _reader(interaction: Interaction) -> MessageReader:
    return MessageReader(interaction.bot, interaction.user_id, str(interaction.place.channel_id))


def _as_file(table: Table) -> Node:
    content = io.StringIO()
    csv.writer(content).writerows(map(decode, row) for row in table)
    return pasted("pasted table.csv", content.getvalue().encode())


@asynccontextmanager
async def _busy(interaction: Interaction) -> AsyncIterator[None]:
    """Shows that the bot is at work. The answer never waits for this, nor fails with it."""
    finished = asyncio.Event()

    async def set_status(status: str) -> None:
        with suppress(SlackFailed, TimeoutError):
            async with asyncio.timeout(_STATUS_SECONDS):
                await interaction.bot.client.agents_sessions_setStatus(
                    channel_id=interaction.event["channel"],
                    thread_ts=interaction.place.thread_ts,
                    status=status,
                )

    async def show() -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(finished.wait(), QUIET_SECONDS)
            return
        try:
            await set_status("processing")
            await finished.wait()
        finally:
            await set_status("active")  # a reply does not end `processing`

    if not (await interaction.session()).place.outside_reason:
        interaction.bot.tasks.start(show())
    try:
        yield
    finally:
        finished.set()
