"""Which handler gets what from Slack."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from orgmem.slack import conversation, editing, replying, settling
from orgmem.slack.cards import CardAction
from orgmem.slack.editor import ADD_BOX
from orgmem.slack.manifest import CHANNEL_EVENTS, PERSON_EVENTS, SAVE_SHORTCUT
from orgmem.slack.replies import ReplyAction

if TYPE_CHECKING:
    from orgmem.slack.bot import Bot

_ANYTHING = re.compile("")
_CLICKS = {
    CardAction.CONFIRM: settling.confirm,
    CardAction.CANCEL: settling.cancel,
    CardAction.MOVE: settling.save_elsewhere,
    CardAction.PROTECT: settling.save_and_protect,
    CardAction.UPDATE_INSTEAD: settling.update_instead,
    CardAction.UNDO: settling.undo,
    CardAction.EDIT: editing.open_editor,
    CardAction.EXPAND: editing.show_in_full,
    CardAction.TURN_PAGE: editing.turn_page,
    ADD_BOX: editing.add_box,
    ReplyAction.STILL_TRUE: settling.still_true,
    ReplyAction.COMMAND: conversation.run_clicked_command,
    ReplyAction.SHARE: replying.share_answer,
}


def register(app: AsyncApp, bot: Bot) -> None:
    answer = bot.listener(conversation.answer)
    app.event("app_mention", [_is_from_a_person])(answer)
    app.event("message", [_is_from_a_person, _is_direct])(answer)
    for command in ("/memory", "/remember"):
        app.command(command)(bot.listener(conversation.run_command))
    app.message_shortcut(SAVE_SHORTCUT)(bot.listener(conversation.save_message))
    for action_id, handle in _CLICKS.items():
        # A suffix tells apart the buttons of one block that do the same thing.
        app.action(re.compile(rf"^{action_id}(:|$)"))(bot.listener(handle))
    app.view(editing.EDIT_FORM)(bot.listener(editing.submit_edit))
    _follow_the_workspace(app, bot)
    # Slack sends again, or shows an error for, whatever is not acknowledged.
    app.event(_ANYTHING)(_acknowledge)
    app.action(_ANYTHING)(_acknowledge)


def _follow_the_workspace(app: AsyncApp, bot: Bot) -> None:
    async def person_changed(event: dict[str, Any]) -> None:
        bot.directory.person_changed(event["user"])

    async def channel_changed(event: dict[str, Any]) -> None:
        channel = event["channel"]
        bot.directory.channel_changed(channel if isinstance(channel, str) else channel["id"])

    for name in PERSON_EVENTS:
        app.event(name)(person_changed)
    for name in CHANNEL_EVENTS:
        app.event(name)(channel_changed)


async def _is_from_a_person(event: dict[str, Any]) -> bool:
    """A new message with something in it. Edits, unfurls and joins come as messages too."""
    return (
        event.get("subtype") in (None, "file_share", "thread_broadcast")
        and not (event.get("bot_id") or event.get("edited"))
        and bool(event.get("user") and (event.get("text") or event.get("files")))
    )


async def _is_direct(event: dict[str, Any]) -> bool:
    return event.get("channel_type") == "im"


async def _acknowledge(ack: AsyncAck) -> None:
    await ack()
