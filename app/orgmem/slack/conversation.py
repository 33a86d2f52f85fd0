"""Messages, slash commands and the shortcut: each goes to the assistant, and its reply back."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from orgmem.assistant.replies import Reply
from orgmem.assistant.service import Command
from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.errors import InvalidInput
from orgmem.domain.people import Role
from orgmem.slack import claims, connect
from orgmem.slack.client import SlackFailed
from orgmem.slack.incoming import as_typed, text_of
from orgmem.slack.interaction import Interaction
from orgmem.slack.replying import send_reply
from orgmem.slack.text import without_address
from orgmem.slack.uploads.receiving import files_to_read, take_files

_STATUS_SECONDS = 3
# Slack runs no command in a thread or after a mention, so there it arrives as a message.
_COMMAND = re.compile(r"/(memory|remember)(?:\s+|$)(.*)", re.DOTALL)
_TOKENS_ELSEWHERE = "Tokens are under Agents in my Home tab, where they stay out of any message."


async def answer(interaction: Interaction) -> None:
    await claims.once(interaction, _answer)


async def _answer(interaction: Interaction) -> None:
    event, bot = interaction.event, interaction.bot
    if (await bot.directory.person(interaction.user_id)).role is Role.BOT:
        return  # even a refusal could set two bots talking
    await interaction.session()  # before anything is looked up for someone who gets nothing
    is_mention = event["type"] == "app_mention"
    sent = without_address(text_of(event), bot.workspace.bot_user_id, in_channel=is_mention)
    said = await as_typed(sent, bot.directory)
    async with _busy(interaction):
        if files := files_to_read(event, said):
            await take_files(interaction, files, said)
            return
        await send_reply(interaction, await _reply_to(interaction, said or "help"))


async def _reply_to(interaction: Interaction, said: str) -> Reply:
    assistant, session = interaction.bot.assistant, await interaction.session()
    sources = [_source(interaction, interaction.event["ts"])]
    if not (command := _COMMAND.match(said)):
        return await assistant.reply(session, interaction.thread_id, said, sources=sources)
    name: Command = "memory" if command[1] == "memory" else "remember"
    if name == "memory" and connect.is_about_tokens(command[2]):
        raise InvalidInput(_TOKENS_ELSEWHERE)
    return await assistant.command(
        session, interaction.thread_id, name, command[2], sources=sources
    )


async def run_command(interaction: Interaction) -> None:
    session, said = (
        await interaction.session(),
        await as_typed(text_of(interaction.body), interaction.bot.directory),
    )
    name = interaction.body["command"].removeprefix("/")
    if name == "memory" and connect.is_about_tokens(said):
        await connect.run_command(interaction, said)
        return
    await send_reply(
        interaction,
        await interaction.bot.assistant.command(session, interaction.thread_id, name, said),
    )


async def run_clicked_command(interaction: Interaction) -> None:
    session = await interaction.session()
    reply = await interaction.bot.assistant.command(
        session, interaction.thread_id, "memory", interaction.value
    )
    await send_reply(interaction, reply)


async def save_message(interaction: Interaction) -> None:
    session, message = await interaction.session(), interaction.body["message"]
    said = await as_typed(text_of(message), interaction.bot.directory)
    if not said.strip():
        raise InvalidInput("That message has no text to save. Send me a file to import it.")
    sources = [_source(interaction, message["ts"])]
    assistant = interaction.bot.assistant
    await send_reply(
        interaction,
        await assistant.command(session, interaction.thread_id, "remember", said, sources=sources),
    )


def _source(interaction: Interaction, ts: str) -> Source:
    link = interaction.bot.workspace.link_to(
        str(interaction.place.channel_id), ts, interaction.place.thread_ts
    )
    return Source(kind=SourceKind.SLACK, reference=link)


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
