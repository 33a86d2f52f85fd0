"""What Home's buttons and views carry. Slack hands it back, so no process has to remember it."""

from enum import StrEnum
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, urlencode

from orgmem.domain.entries import Entry
from orgmem.domain.records import Record
from orgmem.domain.scopes import ORG, Scope


class HomeAction(StrEnum):
    """An action id may go on with a colon and a detail, which also keeps it unique in its block."""

    GO = "home_go"
    SWITCH_SCOPE = "home_scope"
    PICK_CHANNEL = "home_channel"
    SEARCH = "home_search"
    FILTER_AUDIT = "home_audit_person"
    EXPORT = "home_export"
    CONFIGURE = "home_setting"
    OPEN = "home_open"
    ADD = "home_add"
    EDIT = "home_edit"
    RENAME = "home_rename"
    LINK = "home_link"
    UNLINK = "home_unlink"
    MARK = "home_mark"
    PROMOTE = "home_promote"
    DELETE = "home_delete"
    HISTORY = "home_history"
    REVISION = "home_revision"
    RESTORE = "home_restore"
    ASK_PURGE = "home_ask_purge"
    PURGE = "home_purge"

    def of(self, detail: object) -> str:
        return f"{self}:{detail}"


def detail_of(action_id: str) -> str:
    return action_id.partition(":")[2]


class Tab(StrEnum):
    ENTRIES = "entries"
    PENDING = "pending"
    REVIEW = "review"
    DELETED = "deleted"
    AUDIT = "audit"
    AGENTS = "agents"
    SETTINGS = "settings"


class Position(Record):
    """One page of Home. The default is the front page."""

    scope: Scope = ORG
    tab: Tab = Tab.ENTRIES
    page: int = 0
    query: str = ""
    person: str | None = None  # whose changes the audit list shows
    cursor: int | None = None  # of the audit list

    @classmethod
    def parse(cls, text: str | None) -> Self:
        return cls.model_validate(dict(parse_qsl(text or "")))

    def __str__(self) -> str:
        return urlencode({"tab": self.tab} | self.model_dump(exclude_defaults=True))

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def at_tab(self, tab: Tab) -> "Position":
        return Position(scope=self.scope, tab=tab)


class Target(NamedTuple):
    """The revision that a person was shown, and that what they then do is tied to."""

    scope: Scope
    key: str
    revision: int

    @classmethod
    def of(cls, entry: Entry) -> Self:
        return cls(entry.scope, entry.key, entry.revision)

    @classmethod
    def parse(cls, text: str) -> Self:
        scope, key, revision = text.split()
        return cls(Scope(scope), key, int(revision))

    def __str__(self) -> str:
        return f"{self.scope} {self.key} {self.revision}"
