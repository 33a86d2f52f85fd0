"""Answers each message once, however often Slack sends it and whichever process dies."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from orgmem.domain.errors import InvalidInput, OutOfMemory
from orgmem.memory.inbox import Inbox, Queued
from orgmem.slack.client import SlackFailed
from orgmem.slack.conversation import answer
from orgmem.slack.failures import attempt
from orgmem.slack.incoming import MessageReader, Node, shares_of, tables_of, words_of
from orgmem.slack.interaction import Interaction
from orgmem.slack.place import is_dm
from orgmem.slack.services import Services
from orgmem.slack.text import decode_but_mentions, encode
from orgmem.telemetry import record

POLL_SECONDS = 2
_GIVING_WAY_SECONDS = 1
_SEND_AGAIN = "I restarted before I could answer that, and had kept no copy. Please send it again."


class Messages:
    def __init__(self, services: Services) -> None:
        self._services, self._inbox = services, Inbox(services.org)
        self._unacknowledged, self._all_acknowledged = 0, asyncio.Event()

    async def take(self, interaction: Interaction, is_safe: asyncio.Future[None]) -> None:
        """`is_safe` is set once the message would outlive this process."""
        event, queued = interaction.event, _queued(interaction.body)
        is_ours = True
        self._unacknowledged += 1
        self._all_acknowledged.clear()
        try:
            with suppress(OutOfMemory):  # questions can still be answered, and nothing saved twice
                is_ours = await self._inbox.add(queued)
        finally:
            self._unacknowledged -= 1
            if not self._unacknowledged:
                self._all_acknowledged.set()
        is_safe.set_result(None)
        if is_ours:
            async with self._inbox.answering(queued):
                await self._let_others_be_acknowledged()
                thread = await self._thread(event) if event.get("edited") else ()
                if not self._is_answered(event, thread):
                    await answer(interaction)

    async def _let_others_be_acknowledged(self) -> None:
        """In a rush, the work of answering would keep them past Slack's three seconds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_GIVING_WAY_SECONDS):
                while self._unacknowledged:
                    await self._all_acknowledged.wait()

    async def keep_recovering(self) -> None:
        while True:
            await attempt(self._recover_all())
            await asyncio.sleep(POLL_SECONDS)

    async def _recover_all(self) -> None:
        await self._services.tie_to_workspace()
        async for queued in self._inbox.abandoned():
            record("slack_message_recovered")
            interaction = Interaction(self._services, _payload(queued))
            self._services.tasks.start(
                attempt(self._recover(queued, interaction), interaction.tell)
            )

    async def _recover(self, queued: Queued, interaction: Interaction) -> None:
        async with self._inbox.answering(queued):
            event = interaction.event
            thread = await self._thread(event)
            if self._is_answered(event, thread):  # its process died just after that
                return
            original = next((each for each in thread if each["ts"] == queued.ts), None)
            if original and not queued.is_whole:
                event = {**original, "type": event["type"], "channel": queued.channel_id}
                interaction = Interaction(self._services, {**interaction.body, "event": event})
            elif not (queued.is_whole or queued.text or queued.file_ids):
                raise InvalidInput(_SEND_AGAIN)
            await answer(interaction)

    async def _thread(self, event: Node) -> Sequence[Node]:
        """Empty if the bot may not read it."""
        with suppress(SlackFailed):
            reader = MessageReader(self._services, event["user"], event["channel"])
            return await reader.thread_of(event)
        return ()

    def _is_answered(self, event: Node, thread: Sequence[Node]) -> bool:
        """Each of the bot's messages is taken to answer the latest request that was waiting."""
        workspace, waiting = self._services.workspace, list[str]()
        for message in thread:
            if workspace.wrote(message):
                if waiting and waiting.pop() == event["ts"]:
                    return True
            elif is_dm(event["channel"]) or workspace.is_mentioned_in(message):
                waiting.append(message["ts"])
        return False


def _queued(body: Mapping[str, Any]) -> Queued:
    event = body["event"]
    is_whole = not (shares_of(event) or tables_of(event))  # other people's words are never kept
    return Queued(
        user_id=event["user"],
        channel_id=event["channel"],
        ts=event["ts"],
        thread_ts=event.get("thread_ts"),
        text=decode_but_mentions(words_of(event)) if is_whole else "",
        file_ids=tuple(file["id"] for file in event.get("files") or () if "id" in file),
        app_id=event.get("bot_id"),
        is_shared_outside=bool(body.get("is_ext_shared_channel")),
        is_whole=is_whole and not event.get("files"),
    )


def _payload(queued: Queued) -> dict[str, Any]:
    event = {
        "type": "message" if is_dm(queued.channel_id) else "app_mention",
        "user": queued.user_id,
        "channel": queued.channel_id,
        "ts": queued.ts,
        "thread_ts": queued.thread_ts,
        "text": encode(queued.text),
        "files": [{"id": id_, "file_access": "check_file_info"} for id_ in queued.file_ids],
        "bot_id": queued.app_id,
    }
    return {"event": event, "is_ext_shared_channel": queued.is_shared_outside}
