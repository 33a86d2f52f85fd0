"""What all of a process's sessions share."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NoReturn, TypeVar

from orgmem.domain.citations import Check
from orgmem.domain.errors import LookupFailed, Unreachable
from orgmem.domain.people import Directory
from orgmem.memory.search import Search
from orgmem.settings import Settings
from orgmem.store.store import Store
from orgmem.store.tables import Table
from orgmem.store.transaction import Moved

T = TypeVar("T")

_MAX_ATTEMPTS = 200
_INLINE_CHARS = 20_000


class NoDirectory:
    """Stands for Slack in a process that has none: it knows nobody, so it grants nothing."""

    async def person(self, *_: str, fresh: bool = False) -> NoReturn:
        raise LookupFailed("This server is not connected to Slack, so it cannot check who is who.")

    roster = channel = member_ids = guests_in = channels_near = project_id = person


@dataclass
class Resources:
    settings: Settings
    store: Store
    directory: Directory
    clock: Callable[[], datetime]
    search: Search = field(init=False)
    token_uses: dict[str, datetime] = field(default_factory=dict)  # the last that we wrote down
    _retrying: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self.search = Search(self.settings, self.store)

    @cached_property
    def checks(self) -> Table[Check]:
        """Of what entries cite."""
        return self.store.table("evidence", Check, quotes=True, backed_up=False)

    async def decide(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Run a read-decide-commit step until it commits on what it read."""
        try:
            return await attempt()
        except Moved:
            pass
        async with self._retrying:  # losers take turns, or a crowd would keep beating itself
            for tries in range(_MAX_ATTEMPTS):
                try:
                    return await attempt()
                except Moved:
                    await asyncio.sleep(random.uniform(0, min(tries, 20) / 1_000))
        raise Unreachable("Memory is too busy, so nothing was changed. Try again.")


async def compute(work: Callable[[], T], chars: int, inline: int = _INLINE_CHARS) -> T:
    """Do work on that much text: at once if it is little, and else off the event loop."""
    return work() if chars <= inline else await asyncio.to_thread(work)
