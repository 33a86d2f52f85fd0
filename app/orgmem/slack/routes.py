"""Which handler gets each click, form and event, and what runs for as long as the bot does."""

from orgmem.slack import cards, chooser, connect, conversation, editor, entries, replies
from orgmem.slack.chooser import ChoiceAction
from orgmem.slack.home import frame, settings, tabs
from orgmem.slack.home.frame import refreshing
from orgmem.slack.home.page import HomeAction
from orgmem.slack.interaction import Handler, showing
from orgmem.slack.notices import deliver_notices
from orgmem.slack.panels import SHOW_IN_FULL
from orgmem.slack.uploads import offers
from orgmem.views.panels import Do
from orgmem.views.presses import PRESSABLE

CLICKS: dict[str, Handler] = {
    **dict.fromkeys(PRESSABLE, refreshing(cards.pressed)),
    Do.DECLINE: showing(cards.reason_form),
    Do.EDIT_CARD: showing(cards.edit_form),
    Do.CHOOSE: showing(chooser.first_list),
    Do.OPEN: refreshing(showing(entries.entry_modal)),
    Do.HISTORY: refreshing(showing(entries.history_modal)),
    Do.REVISION: entries.open_revision,
    Do.EDIT: showing(entries.edit_form),
    Do.RENAME: showing(entries.rename_form),
    Do.LINK: showing(entries.link_form),
    Do.HAND_OVER: showing(entries.hand_over_form),
    Do.ANSWER: showing(entries.answer_form),
    Do.COMMAND: conversation.run_clicked_command,
    SHOW_IN_FULL: cards.open_full_view,
    cards.TURN_PAGE: showing(cards.full_view),
    entries.ADD: showing(entries.add_form),
    editor.ADD_BOX: editor.add_box,
    replies.SHARE: replies.share_answer,
    connect.NEW_TOKEN: showing(connect.token_form),
    ChoiceAction.TURN_PAGE: chooser.turn_page,
    ChoiceAction.TICK_ALL: chooser.tick_all,
    ChoiceAction.EDIT: chooser.open_one,
    offers.CHOOSE_COLUMNS: showing(offers.columns_form),
    offers.OFFER_UNTICKED: offers.offer_unticked,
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
    offers.CHOOSE_COLUMNS: offers.submit_columns,
}
FORMS = {name: refreshing(handle) for name, handle in _FORMS.items()}
EVENTS: dict[str, Handler] = {"app_home_opened": frame.open_home}
JOBS = (deliver_notices,)
