"""Which handler gets each message, click, form and event, and its acknowledgement in time."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from orgmem.slack import cards, chooser, connect, conversation, editor, entries, replies, uploads
from orgmem.slack.chooser import ChoiceAction
from orgmem.slack.failures import attempt
from orgmem.slack.home import frame, settings, tabs
from orgmem.slack.home.frame import refreshing
from orgmem.slack.home.page import HomeAction
from orgmem.slack.inbox import Messages
from orgmem.slack.incoming import shares_of, tables_of
from orgmem.slack.interaction import Handler, Interaction, over, showing
from orgmem.slack.panels import SHOW_IN_FULL
from orgmem.slack.place import is_dm
from orgmem.slack.services import Services
from orgmem.slack.setup import CHANNEL_EVENTS, PERSON_EVENTS, SAVE_SHORTCUT
from orgmem.views.panels import Do
from orgmem.views.presses import PRESSABLE

_CLICKS: dict[str, Handler] = {
    **dict.fromkeys(PRESSABLE, refreshing(cards.pressed)),
    Do.DECLINE: showing(cards.reason_form),
    Do.EDIT_CARD: showing(cards.edit_form),
    Do.CHOOSE: showing(chooser.first_list),
    Do.OPEN: refreshing(showing(entries.entry_modal)),
    Do.HISTORY: refreshing(showing(entries.history_modal)),
    Do.REVISION: over(entries.revision_modal),
    Do.EDIT: showing(entries.edit_form),
    Do.RENAME: showing(entries.rename_form),
    Do.LINK: showing(entries.link_form),
    Do.HAND_OVER: showing(entries.hand_over_form),
    Do.ANSWER: showing(entries.answer_form),
    Do.COMMAND: conversation.run_clicked_command,
    SHOW_IN_FULL: over(cards.full_view),
    cards.TURN_PAGE: showing(cards.full_view),
    entries.ADD: showing(entries.add_form),
    editor.ADD_BOX: editor.add_box,
    replies.SHARE: replies.share_answer,
    connect.NEW_TOKEN: showing(connect.token_form),
    ChoiceAction.TURN_PAGE: chooser.turn_page,
    ChoiceAction.TICK_ALL: chooser.tick_all,
    ChoiceAction.EDIT: chooser.open_one,
    uploads.CHOOSE_COLUMNS: showing(uploads.columns_form),
    uploads.OFFER_UNTICKED: uploads.offer_unticked,
    HomeAction.GO: frame.go_there,
    HomeAction.SWITCH_SCOPE: frame.switch_scope,
    HomeAction.PICK_CHANNEL: frame.switch_scope,
    HomeAction.SEARCH: frame.search,
    HomeAction.FILTER_AUDIT: frame.filter_audit,
    HomeAction.EXPORT: refreshing(showing(frame.export)),
    HomeAction.EXPORT_AUDIT: showing(frame.export),
    HomeAction.EXPORT_AS_OF: refreshing(showing(frame.export)),
    HomeAction.CONSOLE: showing(frame.console_modal),
    HomeAction.ASSESS: showing(tabs.assessment_modal),
    HomeAction.CONFIGURE: refreshing(settings.configure),
}
_FORMS: dict[str, Handler] = {
    Do.DECLINE: cards.submit_decline,
    Do.EDIT_CARD: cards.submit_edit,
    Do.EDIT: entries.submit_edit,
    Do.RENAME: entries.submit_rename,
    Do.LINK: entries.submit_link,
    Do.HAND_OVER: entries.submit_hand_over,
    Do.ANSWER: entries.submit_answer,
    entries.ADD: entries.submit_add,
    connect.NEW_TOKEN: connect.submit_token,
    ChoiceAction.EDIT: chooser.submit_one,
    ChoiceAction.SUBMIT: chooser.submit_list,
    uploads.CHOOSE_COLUMNS: uploads.submit_columns,
}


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
    for action_id, handle in _CLICKS.items():
        # A suffix tells apart the buttons of one block that do the same thing.
        app.action(re.compile(rf"^{action_id}(:|$)"))(listener(handle))
    for callback_id, handle in _FORMS.items():
        app.view(callback_id)(listener(refreshing(handle)))
    app.event("app_home_opened")(listener(frame.open_home))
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
