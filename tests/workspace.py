"""A small `Directory` and a clock, for tests of everything below the Slack door."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from orgmem.domain.cards import Receipt
from orgmem.domain.errors import LookupFailed
from orgmem.domain.people import Channel, NearbyChannels, Person, Role, Roster
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG

ADMIN, OTHER_ADMIN, MEMBER, COLLEAGUE, BYSTANDER = (
    "UADMIN",
    "UADMIN2",
    "UMEMBER",
    "UCOLLEAGUE",
    "UBY",
)
GUEST, OUTSIDER = "UGUEST", "UOUTSIDER"
PUBLIC, PRIVATE, WITH_GUEST, SHARED = "CPUBLIC", "CPRIVATE", "CGUESTS", "CSHARED"

WALLET = "0x97F536CD5B39308601290FF34787747cA08cf16F"
OTHER_WALLET = "0xE0937c6DCA7f679a8123354B5E8C9E1102548182"


class Workspace:
    """MEMBER made every channel and is in it with COLLEAGUE and ADMIN; the rest are in none."""

    def __init__(self):
        self.down = False
        self.is_roster_complete = True  # if not, it is empty
        self.persons = {
            id_: Person(id_, name, role)
            for id_, name, role in [
                (ADMIN, "Admin", Role.ADMIN),
                (OTHER_ADMIN, "Second admin", Role.ADMIN),
                (MEMBER, "Member", Role.MEMBER),
                (COLLEAGUE, "Colleague", Role.MEMBER),
                (BYSTANDER, "Bystander", Role.MEMBER),
                (GUEST, "Guest", Role.GUEST),
                (OUTSIDER, "Outsider", Role.OUTSIDER),
            ]
        }
        self.channels = {
            id_: Channel(id_, id_[1:].lower(), MEMBER, id_ == PRIVATE, id_ == SHARED)
            for id_ in (PUBLIC, PRIVATE, WITH_GUEST, SHARED)
        }
        self.members = {id_: {MEMBER, COLLEAGUE, ADMIN} for id_ in self.channels}
        self.members[WITH_GUEST].add(GUEST)
        self.members[SHARED].add(OUTSIDER)

    def set_role(self, person_id, role):
        self.persons[person_id] = replace(self.persons[person_id], role=role)

    def change_channel(self, channel_id, **changes):
        self.channels[channel_id] = replace(self.channels[channel_id], **changes)

    async def person(self, person_id, *, fresh=False):
        return self._look_up(self.persons, person_id)

    async def channel(self, channel_id, *, fresh=False):
        return self._look_up(self.channels, channel_id)

    async def member_ids(self, channel_id, *, fresh=False):
        return frozenset(self._look_up(self.members, channel_id))

    async def roster(self):
        people = self.persons if self.is_roster_complete else {}
        admins = [person for person in people.values() if person.role is Role.ADMIN]
        return Roster(people, admins, self.is_roster_complete)

    async def guests_in(self, channel_id, *, fresh=False):
        people = [await self.person(id_) for id_ in await self.member_ids(channel_id)]
        return frozenset(p.id for p in people if p.role in (Role.GUEST, Role.OUTSIDER))

    async def channels_near(self, person_id):
        channels = {id_: await self.channel(id_) for id_ in self.channels}
        return NearbyChannels(channels, {id_ for id_ in channels if person_id in self.members[id_]})

    async def project_id(self, channel_id):
        return channel_id

    def _look_up(self, table, id_):
        if self.down or id_ not in table:
            raise LookupFailed("Slack did not answer.")
        return table[id_]


class Clock:
    """The real time, which a test can move on."""

    def __init__(self):
        self._ahead = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self._ahead

    def advance(self, **duration):
        self._ahead += timedelta(**duration)


async def offer(session, key, value=None, scope=ORG, **attributes):
    """Propose one save, and return the proposal's id."""
    return (await session.write.propose([Save(key, value, **attributes)], scope)).proposal.id


async def save(session, key, value=None, scope=ORG, **attributes):
    """Propose one save and confirm it."""
    receipt = await session.proposals.confirm(await offer(session, key, value, scope, **attributes))
    assert isinstance(receipt, Receipt)
    return receipt
