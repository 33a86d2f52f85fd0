"""The shapes that every view has. A door that can draw a `Panel` can show any of them.

Every string is plain text, and the door escapes it.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from typing import NamedTuple, Self

from orgmem.domain.entries import Entry
from orgmem.domain.scopes import Scope
from orgmem.views.diff import Diff
from orgmem.views.words import preview


class Do(StrEnum):
    """What a button does. `views.presses.press` carries out those in its `PRESSABLE`."""

    # The argument starts with the id of a proposal, or of a receipt.
    CONFIRM = "confirm"
    CANCEL = "cancel"
    DECLINE = "decline"  # the door first asks for an optional reason
    SAVE_ELSEWHERE = "move_card"
    SAVE_AND_PROTECT = "protect_card"
    UPDATE_INSTEAD = "update_instead"
    UNDO = "undo"
    EDIT_CARD = "edit_card"
    CHOOSE = "choose_changes"

    # The argument starts with a `Target`.
    OPEN = "open_entry"
    HISTORY = "show_history"
    EDIT = "edit_entry"
    RENAME = "rename_entry"
    LINK = "link_entry"
    HAND_OVER = "hand_over"
    MARK = "mark_entry"
    UNLINK = "unlink_entry"
    PROMOTE = "promote_entry"
    STILL_TRUE = "still_true"
    DELETE = "delete_entry"
    RESTORE = "restore_entry"
    ASK_PURGE = "ask_purge"
    PURGE = "purge_entry"

    REVISION = "show_revision"  # a scope, an entry's id and a revision, since keys change
    CLEAR = "clear_finding"  # a scope, the finding's kind and its keys
    ANSWER = "answer_question"  # a scope and a question's id
    DISMISS = "dismiss_question"  # the same
    RETRY = "retry_save"  # a proposal's id
    REVOKE = "revoke_token"  # a token's id
    COMMAND = "run_command"  # what would follow `/memory`


class Target(NamedTuple):
    """The revision that was on screen, so that a click never acts on a newer one unseen."""

    scope: Scope
    key: str
    revision: int

    def __str__(self) -> str:
        return f"{self.scope} {self.key} {self.revision}"

    @classmethod
    def of(cls, entry: Entry) -> Self:
        return cls(entry.scope, entry.key, entry.revision)

    @classmethod
    def parse(cls, argument: str) -> Self:
        scope, key, revision, *_ = argument.split(" ")
        return cls(Scope(scope), key, int(revision))


class Style(StrEnum):
    PLAIN = auto()
    PRIMARY = auto()
    DANGER = auto()


@dataclass(frozen=True, slots=True)
class Button:
    """An offered action. Its argument holds ids and keys, never a value."""

    id: Do
    label: str
    argument: str
    style: Style = Style.PLAIN
    why_not: str = ""  # if set, this person may not; show the reason, or leave the button out
    asks_first: str = ""  # if set, a consequence to agree to before it is pressed


@dataclass(frozen=True, slots=True)
class Fact:
    """A labelled line under a value: its note, a source, the reason for a change."""

    label: str
    text: str
    url: str = ""  # only ever http or https
    button: Button | None = None

    @property
    def is_warning(self) -> bool:
        return self.label.startswith("⚠")


@dataclass(frozen=True, slots=True)
class Caution:
    """A warning. The door starts it with ⚠."""

    text: str
    key: str = ""
    detail: str = ""  # lines to show in a fixed-width font
    button: Button | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """One entry, change, revision, audit row or token. Show `diff` if set, otherwise `shown`."""

    key: str
    label: str = ""  # what happens or happened: "delete", "changed the value"
    value: str = ""  # exact and whole
    diff: Diff | None = None
    is_reminder: bool = False  # the value is not the point, so its start is enough
    removes: bool = False  # the value goes; never leave such an item out unnamed
    details: tuple[str, ...] = ()  # "pinned", "renamed from x"
    facts: tuple[Fact, ...] = ()
    who: str = ""
    at: datetime | None = None
    buttons: tuple[Button, ...] = ()

    @property
    def subject(self) -> str:
        """`who` at the start of a sentence, as in "Ada, approved by Bo, saved fee"."""
        return f"{self.who}," if ", " in self.who else self.who

    @property
    def shown(self) -> str:
        return preview(self.value) if self.is_reminder else self.value


class Tone(StrEnum):
    PLAIN = auto()
    QUESTION = auto()  # a card that waits for this person
    WAITING = auto()
    DONE = auto()
    ENDED = auto()  # nothing changed
    WARNING = auto()


@dataclass(frozen=True, slots=True)
class Panel:
    """Drawn in the order of its fields."""

    preface: str = ""
    title: str = ""
    tone: Tone = Tone.PLAIN
    text: str = ""
    items: tuple[Item, ...] = ()
    cautions: tuple[Caution, ...] = ()
    small_print: tuple[str, ...] = ()
    buttons: tuple[Button, ...] = ()
    short_title: str = ""  # will do instead, where the items are drawn right beneath it
    proposal_id: str = ""  # of the open proposal that it shows
