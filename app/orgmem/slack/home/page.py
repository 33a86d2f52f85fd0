"""What every tab of Home is drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from orgmem.domain.cards import Card
from orgmem.domain.people import Directory
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.admin import Permissions
from orgmem.memory.session import Session
from orgmem.slack.blocks import Block, button
from orgmem.slack.controls import Item, Paged
from orgmem.slack.home.position import HomeAction, Position
from orgmem.slack.interaction import Interaction


@dataclass(frozen=True, slots=True)
class Page:
    session: Session
    directory: Directory
    at: Position
    view: ScopeView
    permissions: Permissions
    pending: Sequence[Card]  # of every scope

    @classmethod
    async def load(cls, interaction: Interaction, at: Position) -> Self:
        session = await interaction.session()
        view, permissions = (
            await session.read.view(at.scope),
            await session.admin.permissions(at.scope),
        )
        pending = await session.proposals.pending()
        return cls(session, interaction.bot.directory, at, view, permissions, pending)

    @property
    def has_settings(self) -> bool:
        return self.permissions.administer or self.permissions.isolate or self.permissions.open

    def part_of(self, items: Sequence[Item], size: int) -> Paged[Item]:
        return Paged(items, size, self.at.page)

    def footer(self, paged: Paged[Any]) -> list[Block]:
        return paged.footer(HomeAction.GO, lambda number: self.at.but(page=number))


def go(label: str, to: Position) -> Block:
    return button(label, HomeAction.GO.of(label), str(to))
