"""Which handler gets what is done in Home and its modals."""

from orgmem.slack.home import browsing, changing, forms, history, purging, settings
from orgmem.slack.home.entry import entry_modal
from orgmem.slack.home.modals import showing
from orgmem.slack.home.position import HomeAction
from orgmem.slack.home.publishing import refreshing
from orgmem.slack.interaction import Handler

CLICKS: dict[str, Handler] = {
    HomeAction.GO: browsing.go,
    HomeAction.SWITCH_SCOPE: browsing.switch_scope,
    HomeAction.PICK_CHANNEL: browsing.switch_scope,
    HomeAction.SEARCH: browsing.search,
    HomeAction.FILTER_AUDIT: browsing.filter_audit,
    HomeAction.EXPORT: refreshing(browsing.export),
    HomeAction.CONFIGURE: refreshing(settings.configure),
    HomeAction.OPEN: refreshing(showing(entry_modal)),
    HomeAction.ADD: showing(forms.add_form),
    HomeAction.EDIT: showing(forms.edit_form),
    HomeAction.RENAME: showing(forms.rename_form),
    HomeAction.LINK: showing(forms.link_form),
    HomeAction.HISTORY: refreshing(showing(history.history_modal)),
    HomeAction.REVISION: showing(history.revision_modal),
    HomeAction.ASK_PURGE: showing(purging.purge_modal),
    HomeAction.PURGE: refreshing(purging.purge),
    HomeAction.MARK: refreshing(changing.mark),
    HomeAction.UNLINK: refreshing(changing.unlink),
    HomeAction.PROMOTE: refreshing(changing.promote),
    HomeAction.DELETE: refreshing(changing.delete),
    HomeAction.RESTORE: refreshing(changing.restore),
}
FORMS: dict[str, Handler] = {
    HomeAction.ADD: refreshing(forms.submit_add),
    HomeAction.EDIT: refreshing(forms.submit_edit),
    HomeAction.RENAME: refreshing(forms.submit_rename),
    HomeAction.LINK: refreshing(forms.submit_link),
}
