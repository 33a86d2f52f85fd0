"""What every tab of Home is drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from orgmem.domain.cards import Card
from orgmem.domain.people import Directory
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.admin import Powers
from orgmem.memory.session import Session
from orgmem.slack.blocks import Block, button
from orgmem.slack.controls import Item, Paged
from orgmem.slack.home.position import HomeAction, Position
from orgmem.slack.visit import Visit


@dataclass(frozen=True, slots=True)
class Page:
    session: Session
    directory: Directory
    at: Position
    view: ScopeView
    powers: Powers
    pending: Sequence[Card]  # of every scope

    @classmethod
    async def load(cls, visit: Visit, at: Position) -> Self:
        session = await visit.session()
        view, powers = await session.read.view(at.scope), await session.admin.powers(at.scope)
        pending = await session.proposals.pending()
        return cls(session, visit.bot.directory, at, view, powers, pending)

    @property
    def has_settings(self) -> bool:
        return self.powers.administer or self.powers.isolate or self.powers.open

    def part_of(self, items: Sequence[Item], size: int) -> Paged[Item]:
        return Paged(items, size, self.at.page)

    def footer(self, paged: Paged[Any]) -> list[Block]:
        return paged.footer(HomeAction.GO, lambda number: self.at.but(page=number))


def go(label: str, to: Position) -> Block:
    return button(label, HomeAction.GO.of(label), str(to))
