"""One page of Home: where it is, which Slack hands back, and what every tab is drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self
from urllib.parse import parse_qsl

from orgmem.domain.policy import Permissions
from orgmem.domain.records import Record
from orgmem.domain.scopes import ORG, Scope
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.gate import Draft
from orgmem.memory.session import Session
from orgmem.slack.blocks import Block, button, field, pager, plain, text_box
from orgmem.slack.interaction import Interaction
from orgmem.views.lists import Paged, T

MAX_TYPED_CHARS = 200  # a position has to fit in a button
_QUOTED = {ord(each): f"%{ord(each):X}" for each in "%&+=: "}


class HomeAction(StrEnum):
    """An action id may go on with a colon and a detail, which also keeps it unique in its block."""

    GO = "home_go"
    SWITCH_SCOPE = "home_scope"
    PICK_CHANNEL = "home_channel"
    SEARCH = "home_search"
    FILTER_AUDIT = "home_audit"  # the detail is a field of `Position`
    EXPORT = "home_export"
    EXPORT_AUDIT = "home_export_audit"
    EXPORT_AS_OF = "home_export_as_of"
    CONFIGURE = "home_setting"
    CONSOLE = "home_console"
    ASSESS = "home_assess"

    def of(self, detail: object) -> str:
        return f"{self}:{detail}"


class Tab(StrEnum):
    ENTRIES = "entries"
    PENDING = "pending"
    QUESTIONS = "questions"
    REVIEW = "review"
    DELETED = "deleted"
    AUDIT = "audit"
    AGENTS = "agents"
    SETTINGS = "settings"


class Position(Record):
    """The default is the front page."""

    scope: Scope = ORG
    tab: Tab = Tab.ENTRIES
    page: int = 0
    query: str = ""

    # Of the audit log.
    person: str = ""
    key: str = ""
    period: str = ""
    cursor: int | None = None

    @classmethod
    def parse(cls, text: str | None) -> Self:
        return cls.model_validate(dict(parse_qsl(text or "")))

    @classmethod
    def of(cls, interaction: Interaction) -> Self:
        return cls.parse(interaction.place.home)

    def __str__(self) -> str:
        fields = {"tab": self.tab} | self.model_dump(exclude_defaults=True)
        # Only the separators are quoted: a hundred quoted emoji would not fit in a button.
        return "&".join(f"{name}={str(value).translate(_QUOTED)}" for name, value in fields.items())

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def at_tab(self, tab: Tab) -> "Position":
        return Position(scope=self.scope, tab=tab)


@dataclass(frozen=True, slots=True)
class Page:
    session: Session
    at: Position
    view: ScopeView
    permissions: Permissions
    pending: Sequence[Draft]  # of every scope

    @classmethod
    async def load(cls, interaction: Interaction, at: Position) -> Self:
        session = await interaction.session()
        view = await session.read.view(at.scope)
        permissions = await session.admin.permissions(at.scope)
        pending = await session.proposals.waiting()
        return cls(session, at, view, permissions, pending)

    def part_of(self, items: Sequence[T], size: int) -> Paged[T]:
        return Paged(items, size, self.at.page)

    def footer(self, paged: Paged[Any]) -> list[Block]:
        return pager(paged, HomeAction.GO, lambda number: self.at.but(page=number))


def go(label: str, to: Position) -> Block:
    return button(label, HomeAction.GO.of(label), str(to))


def typed_into(action_id: str, label: str, text: str, placeholder: str) -> Block:
    """A box that acts on Enter."""
    box = text_box(text, limit=MAX_TYPED_CHARS) | {
        "placeholder": plain(placeholder),
        "dispatch_action_config": {"trigger_actions_on": ["on_enter_pressed"]},
    }
    return field(action_id, label, box, optional=True) | {"dispatch_action": True}
