"""Who is who in the workspace, asked of Slack as seldom as is safe, and never waited for long."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from orgmem import guard
from orgmem.domain.errors import Error, LookupFailed
from orgmem.domain.people import Channel, NearbyChannels, Person, Roster
from orgmem.memory.org import Org
from orgmem.memory.projects import move_channel, moved_channels
from orgmem.memory.roster import NOT_OURS, SharedRoster
from orgmem.slack.client import PAGE_SIZE, SlackClient, SlackFailed, Workspace
from orgmem.slack.failures import attempt
from orgmem.slack.lookups import LastMinute, Lookups
from orgmem.slack.roster import RosterReader

TRUSTED_SECONDS = 60
POLL_SECONDS = 1
PATIENCE_SECONDS = 1.5  # with an answer that a turn can do without
_CLICK_PATIENCE_SECONDS = 10
_SMALL_CHANNEL = 20
# Slack allows 100 look-ups of people a minute, and 50 of channels. What an audience or a list can
# do without stops short of that, to leave room for whoever is asking.
_AUDIENCE_CALLS, _PEOPLE_CALLS, _CHANNEL_CALLS = 30, 80, 20
_UNPACED_PAGES, _PACE_SECONDS = 30, 2  # of a channel's members, of which it allows 100 a minute
_HUGE_CHANNEL = 5_000
_OUTSIDE_FLAGS = ("is_ext_shared", "is_pending_ext_shared")
# These count too: the guests of a company's other workspaces are on no list of ours.
_GRID_FLAGS = ("is_org_shared", "is_shared")
_BOT = ""  # whose channels are listed if nobody is named
_MOVES = "moves"  # announced as a channel is, when one has a new id
_NOT_YET = "I do not know who is who here yet. Try again in a minute."


class SlackDirectory:
    """The `Directory` of one workspace. Run `keep_current` for as long as it is in use."""

    def __init__(
        self,
        client: SlackClient,
        workspace: Workspace,
        org: Org,
        trusted_seconds: float = TRUSTED_SECONDS,
    ) -> None:
        self._client, self._workspace, self._org = client, workspace, org
        self._people = Lookups("who is who", self._fetch_person, trusted_seconds)
        self._channels = Lookups("that channel", self._fetch_channel, trusted_seconds)
        self._members = Lookups(
            "who is in that channel", self._fetch_members, trusted_seconds, _stretch
        )
        self._lists = Lookups("your channels", self._fetch_list, trusted_seconds)
        self._groups = Lookups("that group", self._fetch_groups, trusted_seconds)
        self._roster = SharedRoster(org, self._compare_person, self.channel_changed)
        self._reader = RosterReader(client, workspace, org, self._roster)
        self._project_ids: dict[str, str] | None = None  # by channel id, where the two differ
        self._audience_calls = LastMinute()
        self._first_reading = asyncio.Event()

    async def person(self, person_id: str, *, fresh: bool = False) -> Person:
        return await self._people.get(person_id, fresh=fresh)

    async def roster(self) -> Roster:
        if not (self._roster.is_complete or self._first_reading.is_set()):
            with suppress(TimeoutError):  # at the start, a small workspace's is a moment away
                await asyncio.wait_for(self._first_reading.wait(), PATIENCE_SECONDS)
            self._first_reading.set()
        return self._roster.as_it_stands()

    async def channel(self, channel_id: str, *, fresh: bool = False) -> Channel:
        channel_id, channels = await self._current_id(channel_id), self._channels
        if not (fresh or channels.has_asked(channel_id)) and (
            self._lists.peek(_BOT) or channels.calls.count() >= _CHANNEL_CALLS
        ):
            with suppress(LookupFailed):
                async with _within(PATIENCE_SECONDS):
                    if listed := (await self._lists.get(_BOT)).get(channel_id):
                        return listed
        return await channels.get(channel_id, fresh=fresh)

    async def member_ids(self, channel_id: str, *, fresh: bool = False) -> frozenset[str]:
        return await self._members.get(await self._current_id(channel_id), fresh=fresh)

    async def guests_in(self, channel_id: str, *, fresh: bool = False) -> frozenset[str]:
        await self._roster.catch_up()  # another process may have heard that a guest has joined
        known = self._members.peek(await self._current_id(channel_id)) or ()
        fresh = fresh and len(known) < _HUGE_CHANNEL
        async with _within(_CLICK_PATIENCE_SECONDS if fresh else PATIENCE_SECONDS):
            members = await self.member_ids(channel_id, fresh=fresh) - {self._workspace.bot_user_id}
            is_affordable = len(members) <= _SMALL_CHANNEL and self._can_ask_about(members)
            if is_affordable or not self._roster.is_complete:
                return await self._guests_among(members)
            unlisted = members.difference(self._roster.people)
            return members & self._roster.guest_ids | await self._guests_among(unlisted)

    async def channels_near(self, person_id: str) -> NearbyChannels:
        async with _within(PATIENCE_SECONDS):
            bots, own = await asyncio.gather(self._lists.get(_BOT), self._lists.get(person_id))
        ids = {id_: await self.project_id(id_) for id_ in (*bots, *own)}
        by_id = {ids[id_]: channel for id_, channel in {**bots, **own}.items()}
        return NearbyChannels(by_id, {ids[id_] for id_ in own})

    async def group_handle(self, group_id: str) -> str:
        async with _within(PATIENCE_SECONDS):
            return (await self._groups.get("")).get(group_id, group_id)

    async def project_id(self, channel_id: str) -> str:
        return (await self._moves()).get(channel_id, channel_id)

    async def hear(self, event: Mapping[str, Any]) -> None:
        """Takes in an event about a person or a channel, and passes it to the other processes."""
        match event:
            case {"old_channel_id": old_id, "new_channel_id": new_id}:
                await move_channel(self._org.resources, await self.project_id(old_id), new_id)
                await self._announce(_MOVES)
            case {"channel": {"id": channel_id}} | {"channel": str(channel_id)}:
                await self._announce(channel_id)
            case {"user": user}:
                account = self._reader.account_of(user)
                self._compare_person(account.person)
                if self._roster.is_news(account):
                    await self._roster.put(account)

    def channel_changed(self, channel_id: str) -> None:
        self._channels.forget(channel_id)
        self._members.forget(channel_id)
        self._lists.forget_all()
        if channel_id == _MOVES:
            self._project_ids = None

    async def keep_current(self) -> None:
        await asyncio.gather(self._follow_other_processes(), self._keep_reading_the_roster())

    async def _follow_other_processes(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(Error):  # whoever asks for something meanwhile is told
                await self._roster.catch_up()
            for lookups in (self._people, self._channels, self._members, self._lists):
                lookups.forget_old()

    async def _keep_reading_the_roster(self) -> None:
        await attempt(self._roster.catch_up())
        # Events were missed if no process was running, and a small roster is one call.
        is_due = len(self._roster.people) < PAGE_SIZE
        while True:
            if is_due or time.time() >= self._roster.due_at:
                await attempt(self._reader.read())
            is_due = False
            if self._roster.is_complete:
                self._first_reading.set()
            await asyncio.sleep(POLL_SECONDS)

    async def _announce(self, channel_id: str) -> None:
        self.channel_changed(channel_id)
        await self._roster.announce_channel(channel_id)

    def _compare_person(self, person: Person) -> None:
        # Most changes are to a status or a photo.
        if self._people.peek(person.id) != person:
            self._people.forget(person.id)

    def _can_ask_about(self, person_ids: Collection[str]) -> bool:
        calls = sum(not self._people.has_asked(person_id) for person_id in person_ids)
        left = min(
            _AUDIENCE_CALLS - self._audience_calls.count(),
            _PEOPLE_CALLS - self._people.calls.count(),
        )
        return calls <= max(left, 0)

    async def _guests_among(self, person_ids: Collection[str]) -> frozenset[str]:
        if not self._can_ask_about(person_ids):
            raise LookupFailed(_NOT_YET)
        known = {id_: person for id_ in person_ids if (person := self._people.peek(id_))}
        self._audience_calls.add(sum(not self._people.has_asked(id_) for id_ in person_ids))
        asked = await asyncio.gather(*(self.person(id_) for id_ in person_ids if id_ not in known))
        return frozenset(p.id for p in (*known.values(), *asked) if p.role in NOT_OURS)

    async def _moves(self) -> Mapping[str, str]:
        if self._project_ids is None:
            moved = self._client.new_channel_ids = await moved_channels(self._org.resources)
            self._project_ids = {channel_id: own_id for own_id, channel_id in moved.items()}
        return self._project_ids

    async def _current_id(self, channel_id: str) -> str:
        await self._moves()
        return self._client.new_channel_ids.get(channel_id, channel_id)

    async def _fetch_person(self, person_id: str) -> Person:
        version = self._roster.version
        try:
            user = (await self._client.users_info(user=person_id))["user"]
        except SlackFailed as failure:
            if failure.reason != "user_not_found":
                raise
            user = {"id": person_id, "team_id": None}
        is_in_doubt = "team_id" not in user and person_id not in self._roster.people
        if is_in_doubt and not (await self.roster()).is_complete:
            raise LookupFailed(_NOT_YET)
        account = self._reader.account_of(user)
        if person_id in self._roster.people and self._roster.is_news(account):
            with suppress(Error):  # an event went missing, and the next reading mends that too
                await self._roster.put_page([account], as_of=version)
        return account.person

    async def _fetch_channel(self, channel_id: str) -> Channel:
        return _channel((await self._client.conversations_info(channel=channel_id))["channel"])

    async def _fetch_members(self, channel_id: str) -> frozenset[str]:
        members, lookups = set[str](), self._members
        async for page in self._client.pages(
            "conversations.members", "members", channel=channel_id
        ):
            members.update(page)
            if len(members) > PAGE_SIZE:  # a huge channel must leave calls for all the others
                if lookups.is_outdated(channel_id):
                    return await lookups.get(channel_id)
                lookups.calls.add(1)
                await asyncio.sleep(_PACE_SECONDS if lookups.calls.count() > _UNPACED_PAGES else 0)
        return frozenset(members)

    async def _fetch_groups(self, _: str) -> Mapping[str, str]:
        groups = (await self._client.usergroups_list())["usergroups"]
        return {group["id"]: group["handle"] for group in groups}

    async def _fetch_list(self, person_id: str) -> Mapping[str, Channel]:
        whose = {"user": person_id} if person_id else {}
        channels = await self._client.every(
            "users.conversations", "channels", types="public_channel,private_channel,mpim", **whose
        )
        return {channel["id"]: _channel(channel) for channel in channels}


def _stretch(members: frozenset[str]) -> float:
    """A huge channel is listed again less often. Joining it is an event, which clears the list."""
    return max(1, len(members) / _HUGE_CHANNEL)


def _channel(channel: Mapping[str, Any]) -> Channel:
    is_outside = any(map(channel.get, _OUTSIDE_FLAGS))
    return Channel(
        id=channel["id"],
        name=guard.redact(channel.get("name", channel["id"])).text,
        creator_id=channel.get("creator", ""),
        is_private=any(map(channel.get, ("is_private", "is_mpim", "is_im"))),
        is_shared_outside=is_outside or any(map(channel.get, _GRID_FLAGS)),
        is_within_company=bool(channel.get("is_org_shared")) and not is_outside,
    )


@asynccontextmanager
async def _within(seconds: float) -> AsyncIterator[None]:
    """A look-up that takes longer goes on, and serves whoever asks next."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise LookupFailed(_NOT_YET) from None
