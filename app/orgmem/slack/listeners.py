"""Hands what Slack sends to its handler, and acknowledges it in time."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from orgmem.slack import conversation, routes
from orgmem.slack.failures import attempt
from orgmem.slack.inbox import Messages
from orgmem.slack.incoming import shares_of, tables_of
from orgmem.slack.interaction import Handler, Interaction
from orgmem.slack.manifest import CHANNEL_EVENTS, PERSON_EVENTS, SAVE_SHORTCUT
from orgmem.slack.place import is_dm
from orgmem.slack.services import Services

_ACKNOWLEDGE_SECONDS = 2  # of the three that Slack waits
_ANYTHING = re.compile("")


def register(app: AsyncApp, services: Services, messages: Messages) -> None:
    def listener(handle: Handler) -> Callable[..., Awaitable[None]]:
        async def listen(ack: AsyncAck, body: dict[str, Any]) -> None:
            interaction = Interaction(services, body)
            work = services.tasks.start(attempt(handle(interaction), interaction.tell))
            await ack(**await interaction.acknowledgement(work))

        return listen

    async def answer(body: dict[str, Any]) -> None:
        """Bolt acknowledges the message when this returns, and Slack then forgets it."""
        interaction = Interaction(services, body)
        is_safe: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        work = services.tasks.start(attempt(messages.take(interaction, is_safe), interaction.tell))
        await asyncio.wait(
            [work, is_safe], timeout=_ACKNOWLEDGE_SECONDS, return_when="FIRST_COMPLETED"
        )

    async def is_for_the_bot(event: dict[str, Any]) -> bool:
        # Reports differ on whether a mention in a group conversation comes as one too.
        is_in_group = event.get("channel_type") == "mpim"
        return is_dm(event["channel"]) or (
            is_in_group and services.workspace.is_mentioned_in(event)
        )

    app.event("app_mention", [_is_from_a_person])(answer)
    app.event("message", [_is_from_a_person, is_for_the_bot])(answer)
    for command in ("/memory", "/remember"):
        app.command(command)(listener(conversation.run_command))
    app.message_shortcut(SAVE_SHORTCUT)(listener(conversation.save_message))
    for action_id, handle in routes.CLICKS.items():
        # A suffix tells apart the buttons of one block that do the same thing.
        app.action(re.compile(rf"^{action_id}(:|$)"))(listener(handle))
    for callback_id, handle in routes.FORMS.items():
        app.view(callback_id)(listener(handle))
    for name, handle in routes.EVENTS.items():
        app.event(name)(listener(handle))
    _follow_the_workspace(app, services)
    # Slack sends again, or shows an error for, whatever is not acknowledged.
    app.event(_ANYTHING)(_acknowledge)
    app.action(_ANYTHING)(_acknowledge)


def _follow_the_workspace(app: AsyncApp, services: Services) -> None:
    async def hear(event: dict[str, Any]) -> None:
        # Waited for, so that by the next message every process can know.
        heard = services.tasks.start(attempt(services.directory.hear(event)))
        await asyncio.wait([heard], timeout=_ACKNOWLEDGE_SECONDS)

    for name in (*PERSON_EVENTS, *CHANNEL_EVENTS):
        app.event(name)(hear)


async def _is_from_a_person(event: dict[str, Any]) -> bool:
    """A message with something in it. Edits, unfurls and joins come as messages too.

    An edited mention counts, since the edit may be what added the mention.
    """
    return (
        event.get("subtype") in (None, "file_share", "thread_broadcast")
        and (event["type"] == "app_mention" or not event.get("edited"))
        and bool(event.get("user"))
        and bool(event.get("text") or event.get("files") or shares_of(event) or tables_of(event))
    )


async def _acknowledge(ack: AsyncAck) -> None:
    await ack()
