"""Which handler gets each click, form and event, and what runs for as long as the bot does."""

from orgmem.slack import connect, conversation, editing, replying, settling
from orgmem.slack.cards import CardAction
from orgmem.slack.editor import ADD_BOX
from orgmem.slack.home import routes as home
from orgmem.slack.home.browsing import open_home
from orgmem.slack.home.publishing import refreshing
from orgmem.slack.interaction import Handler
from orgmem.slack.notices import deliver_notices
from orgmem.slack.replies import ReplyAction
from orgmem.slack.uploads import choosing

CLICKS: dict[str, Handler] = {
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
FORMS: dict[str, Handler] = {
    editing.EDIT_FORM: refreshing(editing.submit_edit),
    choosing.ChoiceAction.EDIT: refreshing(choosing.submit_one),
    choosing.ChoiceAction.SUBMIT: refreshing(choosing.submit_list),
    **home.FORMS,
}
EVENTS: dict[str, Handler] = {"app_home_opened": open_home}
JOBS = (deliver_notices,)
