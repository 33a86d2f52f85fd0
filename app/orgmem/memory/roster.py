"""What the bot's processes know of the workspace together: who is in it, and what has changed."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from orgmem.domain.people import Person, Role, Roster
from orgmem.memory.org import Org
from orgmem.store.roster import RosterRows

NOT_OURS = (Role.GUEST, Role.OUTSIDER)
_CHANNEL = "#"  # starts the name of a row that only says that a channel has changed
_TRUST = "!trust"


class Account(NamedTuple):
    person: Person
    updated: int  # when Slack last changed it, which puts events that come late in order


class SharedRoster:
    """This process's copy. The two callbacks hear of what any process has changed."""

    def __init__(
        self, org: Org, on_person: Callable[[Person], None], on_channel: Callable[[str], None]
    ) -> None:
        store = org.resources.store
        self._rows = RosterRows(store.connection, store.names)
        self._on_person, self._on_channel = on_person, on_channel
        self._catching_up = asyncio.Lock()
        self._updated: dict[str, int] = {}
        self._admins: dict[str, Person] = {}
        self._size = self._trusted_until = 0
        self.people: dict[str, Person] = {}
        self.guest_ids: set[str] = set()
        self.version = 0
        self.due_at = 0  # for reading it whole from Slack again

    @property
    def is_complete(self) -> bool:
        return time.time() < self._trusted_until and len(self.people) >= self._size

    def as_it_stands(self) -> Roster:
        return Roster(self.people, tuple(self._admins.values()), self.is_complete)

    def is_news(self, account: Account) -> bool:
        person, updated = account
        return self.people.get(person.id) != person and updated >= self._updated.get(person.id, 0)

    async def catch_up(self) -> None:
        async with self._catching_up:
            self.version, rows = await self._rows.since(self.version)
            for name, text in rows.items():
                with suppress(ValueError):  # a damaged row is as good as none, until the next read
                    self._apply(name, text)

    async def put(self, account: Account) -> None:
        """It holds in this process even if Redis refuses it."""
        self._keep(account)
        await self._rows.write({account.person.id: _text_of(account)})

    async def put_page(self, accounts: Iterable[Account], *, as_of: int) -> None:
        """`as_of` is the version from before Slack was asked, as an event since then is newer."""
        await self._rows.write({a.person.id: _text_of(a) for a in accounts}, as_of=as_of)
        await self.catch_up()

    async def complete(
        self, listed_ids: Collection[str], *, as_of: int, due_in: float, trusted_for: float
    ) -> None:
        """Every page has been put."""
        if gone := self.people.keys() - listed_ids:
            await self._rows.write(dict.fromkeys(gone, ""), as_of=as_of)
        now = time.time()
        await self._trust(len(listed_ids), now + due_in, now + trusted_for)

    async def distrust(self, *, due_in: float) -> None:
        self._trusted_until = 0
        await self._trust(0, time.time() + due_in, 0)

    async def announce_channel(self, channel_id: str) -> None:
        await self._rows.write({_CHANNEL + channel_id: ""})

    async def _trust(self, size: int, due_at: float, until: float) -> None:
        await self._rows.write({_TRUST: f"{size} {due_at:.0f} {until:.0f}"})
        await self.catch_up()

    def _apply(self, name: str, text: str) -> None:
        if name.startswith(_CHANNEL):
            self._on_channel(name.removeprefix(_CHANNEL))
        elif name == _TRUST:
            self._size, self.due_at, self._trusted_until = map(int, text.split())
        else:
            self._drop(name)
            if text:
                role, updated, called = text.split(" ", 2)
                person = Person(name, called, Role(role))
                self._keep(Account(person, int(updated)))
                self._on_person(person)

    def _keep(self, account: Account) -> None:
        person = account.person
        self._drop(person.id)
        self.people[person.id], self._updated[person.id] = account
        if person.role is Role.ADMIN:
            self._admins[person.id] = person
        elif person.role in NOT_OURS:
            self.guest_ids.add(person.id)

    def _drop(self, person_id: str) -> None:
        if self.people.pop(person_id, None):
            del self._updated[person_id]
            self._admins.pop(person_id, None)
            self.guest_ids.discard(person_id)


def _text_of(account: Account) -> str:
    return f"{account.person.role} {account.updated} {account.person.name}"
