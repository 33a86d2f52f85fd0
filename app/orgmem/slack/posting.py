"""Getting blocks in front of people, whatever Slack refuses on the way."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

import aiohttp
from slack_sdk.errors import SlackRequestError
from slack_sdk.webhook.async_client import AsyncWebhookClient

from orgmem.slack.blocks import Block, paginate, readable
from orgmem.slack.client import SILENT, UNREACHABLE, SlackClient, SlackFailed
from orgmem.slack.place import ReplyTarget, marked_private
from orgmem.slack.text import defuse, escape, shorten, split
from orgmem.telemetry import record

_BAD_CONTENT = {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"}
_LITERAL: dict[str, Any] = {"mrkdwn": False, "parse": "none"}
_NO_PREVIEWS: dict[str, Any] = {"unfurl_links": False, "unfurl_media": False}
_SUMMARY_CHARS = 300
_NO_BUTTONS = "Slack refused my buttons. You will find the same in App Home."
_PROMPT = "What would you like to do?"

Send = Callable[..., Awaitable[Any]]


class Poster:
    """Long content takes several messages, and refused blocks go again as plain text."""

    def __init__(self, client: SlackClient) -> None:
        self._client = client
        self._dm_ids: dict[str, str] = {}

    async def post(self, channel_id: str, thread_ts: str | None, blocks: Sequence[Block]) -> str:
        """Returns the `ts` of the last message."""
        return str((await self._post(channel_id, thread_ts, blocks))["ts"])

    async def whisper(
        self, channel_id: str, thread_ts: str | None, user_id: str, blocks: Sequence[Block]
    ) -> None:
        send = partial(self._client.chat_postEphemeral, **_LITERAL, **_NO_PREVIEWS)
        send = partial(send, channel=channel_id, thread_ts=thread_ts, user=user_id)
        await _send_all(send, blocks, is_private=True)

    async def dm(self, user_id: str, blocks: Sequence[Block]) -> tuple[str, str]:
        """Returns the channel and the `ts` of the last message."""
        try:
            channel_id = await self._dm_id(user_id)
        except SlackFailed:
            channel_id = user_id  # a message, unlike a file, can be addressed to a person
        answer = await self._post(channel_id, None, blocks)
        return answer.get("channel", channel_id), answer["ts"]

    async def update(self, channel_id: str, ts: str, blocks: Sequence[Block]) -> None:
        """`blocks` must fit one message."""
        await self._client.chat_update(
            channel=channel_id, ts=ts, text=_summary(blocks), blocks=blocks, **_LITERAL
        )

    async def respond(
        self, url: str, thread_ts: str | None, blocks: Sequence[Block], *, replace: bool = False
    ) -> None:
        """Answers an interaction privately, or replaces the message that was clicked."""
        webhook = AsyncWebhookClient(
            url,
            session=self._client.http,
            logger=SILENT,
            retry_handlers=self._client.retry_handlers,
        )
        extras = {"response_type": "ephemeral", **_LITERAL, **_NO_PREVIEWS}
        extras |= {"thread_ts": thread_ts} if thread_ts else {}

        async def send(**content: Any) -> None:
            nonlocal replace
            try:
                answer = await webhook.send_dict({**content, **extras, "replace_original": replace})
            except (aiohttp.ClientError, TimeoutError):
                raise SlackFailed("response_url", UNREACHABLE) from None
            if answer.status_code != 200:
                # Slack can answer blocks that it does not take here with an empty 500.
                is_bare = answer.status_code == 500 and not answer.body and "blocks" in content
                named = (code for code in _BAD_CONTENT if code in (answer.body or ""))
                refusal = next(named, "invalid_blocks" if is_bare else "refused")
                raise SlackFailed("response_url", refusal)
            replace = False  # any further message follows the first

        await _send_all(send, blocks, is_private=True)

    async def upload(self, user_id: str, name: str, content: bytes, asked_in: ReplyTarget) -> None:
        """Hands a file to one person, in their conversation with the bot."""
        channel_id = await self._dm_id(user_id)
        thread_ts = asked_in.thread_ts if asked_in.channel_id == channel_id else None
        try:
            await self._client.files_upload_v2(
                channel=channel_id, thread_ts=thread_ts, filename=name, content=content
            )
        except (SlackRequestError, aiohttp.ClientError, TimeoutError):
            raise SlackFailed("file upload", UNREACHABLE) from None

    async def _post(self, channel_id: str, thread_ts: str | None, blocks: Sequence[Block]) -> Any:
        send = partial(self._client.chat_postMessage, **_LITERAL, **_NO_PREVIEWS)
        return await _send_all(partial(send, channel=channel_id, thread_ts=thread_ts), blocks)

    async def _dm_id(self, user_id: str) -> str:
        if user_id not in self._dm_ids:
            answer = await self._client.conversations_open(users=user_id)
            self._dm_ids[user_id] = answer["channel"]["id"]
        return self._dm_ids[user_id]


async def _send_all(send: Send, blocks: Sequence[Block], *, is_private: bool = False) -> Any:
    answer = None
    for fitted in paginate(blocks):
        page = marked_private(fitted) if is_private else fitted
        try:
            answer = await send(text=_summary(page), blocks=page)
        except SlackFailed as failure:
            if failure.reason not in _BAD_CONTENT:
                raise
            record("slack_blocks_refused", reason=failure.reason)
            answer = await _send_plainly(send, page)
    return answer


async def _send_plainly(send: Send, blocks: Sequence[Block]) -> Any:
    answer = None
    for piece in split(readable(blocks), 3500):
        answer = await send(text=_as_text(piece))
    if buttons := [block for block in blocks if block["type"] == "actions"]:
        try:
            answer = await send(text=_PROMPT, blocks=buttons)
        except SlackFailed:
            answer = await send(text=_NO_BUTTONS)
    return answer


def _summary(blocks: Sequence[Block]) -> str:
    """What notifications and screen readers get."""
    return _as_text(shorten(readable(blocks), _SUMMARY_CHARS)) or _PROMPT


def _as_text(text: str) -> str:
    return defuse(escape(text))
