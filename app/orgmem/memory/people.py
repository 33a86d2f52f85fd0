"""People in memory: whom a name means, what names them, and what those who have left leave."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta

from pydantic import AwareDatetime

from orgmem.domain.entries import Entry
from orgmem.domain.errors import InvalidInput, LookupFailed, OutOfMemory
from orgmem.domain.keys import fold_key
from orgmem.domain.mentions import Namebook, names
from orgmem.domain.people import Actor, Person, Role, Roster
from orgmem.domain.records import Record
from orgmem.domain.requests import Save, still_true
from orgmem.domain.scopes import Scope
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.access import Access
from orgmem.memory.resources import compute
from orgmem.recall.review import Finding, FindingKind

_MEMBER_ID = re.compile(r"(?:<@)?([UW][A-Z0-9]{2,20})(?:\|[^>]*)?>?")
_NOBODY = (Role.BOT, Role.DEACTIVATED)


class _Departure(Record):
    noticed_at: AwareDatetime


class People:
    def __init__(self, access: Access) -> None:
        self._access = access

    async def owner_named(self, name: str, scope: Scope) -> Actor:
        """As `named`, for handing over an entry of this scope."""
        access = self._access
        head = await access.enter(scope)
        if name.strip().lower() in ("me", "myself"):
            return access.actor
        person = await self.named(name)
        if not (person.is_full_member and await access.sees(person.as_actor(), head.states[scope])):
            where = access.label(head, scope).name
            raise InvalidInput(f"{person.name} cannot see {where}, so cannot own an entry there.")
        return person.as_actor()

    async def named(self, name: str) -> Person:
        """By Slack id, or by a name that only one person has."""
        access, given = self._access, _MEMBER_ID.fullmatch(name.strip())
        await access.member(access.actor)
        try:
            return await (access.resources.directory.person(given[1]) if given else self._one(name))
        except LookupFailed:
            if not access.actor.is_at_server:
                raise
            if not given:
                raise InvalidInput("Give their Slack member id, such as U012AB3CD.") from None
            return Person(given[1], given[1], Role.MEMBER)  # with no Slack, on the operator's word

    async def names(self, person_ids: Iterable[str]) -> dict[str, str]:
        """Someone unknown goes by their id."""
        await self._access.member(self._access.actor)
        people = (await self._roster()).people
        return {id_: people[id_].name if id_ in people else id_ for id_ in person_ids}

    async def mentions(
        self, name: str, views: Sequence[ScopeView]
    ) -> list[tuple[ScopeView, Entry]]:
        """The entries that name this person or thing, or that they own."""
        if not fold_key(name):
            raise InvalidInput("Whom should I look for? Give a name.")
        entries = [(view, entry) for view in views for entry in view.entries]
        size = sum(len(entry.value) for _, entry in entries)
        return await compute(lambda: [pair for pair in entries if names(pair[1], name)], size)

    async def departed_ids(self) -> set[str]:
        return {person.id for person in _departed(await self._roster())}

    async def left_behind(self, view: ScopeView) -> list[Finding]:
        """What people who were deactivated own, or what names them and is unchanged since."""
        roster, now = await self._roster(), self._access.resources.clock()
        if not (departed := _departed(roster)):
            return []
        named = await asyncio.to_thread(_named_in, view.entries, departed, roster)
        noticed = await self._noticed({person.id for _, person in named}, now)
        gone = {person.id: person for person in departed}
        findings = [
            Finding(
                FindingKind.OWNER_LEFT,
                (entry,),
                f"{entry.key} is owned by {gone[entry.owned_by.id].name}, who has left.",
                Save(entry.key, owner=self._access.actor, expect_revision=entry.revision),
            )
            for entry in view.entries
            if entry.owned_by.id in gone
        ]
        unchecked = {e.id: (e, person) for e, person in named if e.stamp.at <= noticed[person.id]}
        return findings + [_names_someone_gone(*pair, now.date()) for pair in unchecked.values()]

    async def _one(self, name: str) -> Person:
        wanted, roster = fold_key(name), await self._access.resources.directory.roster()
        start = wanted.partition("_")[0]
        near = [
            p
            for p in roster.people.values()
            if p.role not in _NOBODY and start in p.name.casefold()
        ]
        found = [person for person in near if fold_key(person.name) == wanted] or [
            person for person in near if f"_{wanted}_" in f"_{fold_key(person.name)}_"
        ]
        if len(found) != 1:
            who = "Several people have" if found else "I know nobody with"
            raise InvalidInput(f"{who} that name. Use their full name or Slack member id.")
        return found[0]

    async def _roster(self) -> Roster:
        with suppress(LookupFailed):  # with no Slack, nobody is known to have left
            return await self._access.resources.directory.roster()
        return Roster({}, (), is_complete=False)

    async def _noticed(self, person_ids: set[str], now: datetime) -> dict[str, datetime]:
        """Slack does not say when someone left. Any change after we first said so counts."""
        table = self._access.resources.store.table("departures", _Departure)
        known = await table.some(list(person_ids))
        if new := {id_: _Departure(noticed_at=now) for id_ in person_ids - known.keys()}:
            with suppress(OutOfMemory):
                await table.put_many(new)
        return {id_: row.noticed_at for id_, row in (known | new).items()}


def _departed(roster: Roster) -> list[Person]:
    return [person for person in roster.people.values() if person.role is Role.DEACTIVATED]


def _named_in(
    entries: Sequence[Entry], sought: Sequence[Person], roster: Roster
) -> list[tuple[Entry, Person]]:
    book = Namebook(sought, list(roster.people.values()))
    return [(entry, person) for entry in entries for person in book.named_in(entry)]


def _names_someone_gone(entry: Entry, person: Person, today: date) -> Finding:
    message = f"{entry.key} names {person.name}, who has left."
    remedy = still_true(entry.key, entry.revision, today)
    if remedy.review_on == entry.review_on:  # it must make a revision, or the finding would stay
        remedy = still_true(entry.key, entry.revision, today + timedelta(days=1))
    return Finding(FindingKind.NAMES_LEAVER, (entry,), message, remedy)
