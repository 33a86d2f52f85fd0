"""Which handler gets what from Slack."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from orgmem.slack import connect, conversation, editing, replying, settling
from orgmem.slack.cards import CardAction
from orgmem.slack.editor import ADD_BOX
from orgmem.slack.home import routes as home
from orgmem.slack.home.browsing import open_home
from orgmem.slack.home.publishing import refreshing
from orgmem.slack.manifest import CHANNEL_EVENTS, PERSON_EVENTS, SAVE_SHORTCUT
from orgmem.slack.place import is_dm
from orgmem.slack.replies import ReplyAction
from orgmem.slack.uploads import choosing

if TYPE_CHECKING:
    from orgmem.slack.bot import Bot

_ANYTHING = re.compile("")
_CLICKS = {
    CardAction.CONFIRM: refreshing(settling.confirm),
    CardAction.CANCEL: refreshing(settling.cancel),
    CardAction.MOVE: refreshing(settling.save_elsewhere),
    CardAction.PROTECT: refreshing(settling.save_and_protect),
    CardAction.UPDATE_INSTEAD: refreshing(settling.update_instead),
    CardAction.UNDO: refreshing(settling.undo),
    CardAction.EDIT: editing.open_editor,
    CardAction.EXPAND: editing.show_in_full,
    CardAction.TURN_PAGE: editing.turn_page,
    ADD_BOX: editing.add_box,
    ReplyAction.STILL_TRUE: refreshing(settling.still_true),
    ReplyAction.COMMAND: conversation.run_clicked_command,
    ReplyAction.SHARE: replying.share_answer,
    connect.TokenAction.ISSUE: refreshing(connect.issue),
    connect.TokenAction.REVOKE: refreshing(connect.revoke),
    CardAction.CHOOSE: choosing.open_list,
    choosing.ChoiceAction.TURN_PAGE: choosing.turn_page,
    choosing.ChoiceAction.TICK_ALL: choosing.tick_all,
    choosing.ChoiceAction.EDIT: choosing.open_one,
    **home.CLICKS,
}
_FORMS = {
    editing.EDIT_FORM: refreshing(editing.submit_edit),
    choosing.ChoiceAction.EDIT: refreshing(choosing.submit_one),
    choosing.ChoiceAction.SUBMIT: refreshing(choosing.submit_list),
    **home.FORMS,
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
    for callback_id, handle in _FORMS.items():
        app.view(callback_id)(bot.listener(handle))
    app.event("app_home_opened")(bot.listener(open_home))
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
    return is_dm(event["channel"])


async def _acknowledge(ack: AsyncAck) -> None:
    await ack()
