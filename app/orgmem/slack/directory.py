"""Who is who in the workspace, asked of Slack as seldom as is safe."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from orgmem.domain.people import Channel, Person, Role
from orgmem.slack.client import SlackClient, SlackFailed, Workspace
from orgmem.slack.lookups import Lookups

TRUSTED_SECONDS = 60
# A channel shared within a company's Grid counts too: we cannot list other workspaces' guests.
_SHARED_FLAGS = ("is_ext_shared", "is_pending_ext_shared", "is_org_shared", "is_shared")
_NOT_OURS = (Role.GUEST, Role.OUTSIDER)
_MAX_ASKED_ABOUT = 20


@dataclass(frozen=True, slots=True)
class _Roster:
    people: Mapping[str, Person]
    guest_ids: frozenset[str]


class SlackDirectory:
    """The `Directory` of one workspace."""

    def __init__(
        self, client: SlackClient, workspace: Workspace, trusted_seconds: float = TRUSTED_SECONDS
    ) -> None:
        self._client, self._workspace = client, workspace
        self._people = Lookups(self._fetch_person, trusted_seconds)
        self._roster = Lookups(self._fetch_roster, trusted_seconds)
        self._channels = Lookups(self._fetch_channel, trusted_seconds)
        self._members = Lookups(self._fetch_members, trusted_seconds)
        self._known_ids: set[str] = set()

    async def person(self, person_id: str, *, fresh: bool = False) -> Person:
        return await self._people.get(person_id, fresh=fresh)

    async def people(self) -> Sequence[Person]:
        return list((await self._roster.get()).people.values())

    async def guest_ids(self) -> frozenset[str]:
        return (await self._roster.get()).guest_ids

    async def channel(self, channel_id: str, *, fresh: bool = False) -> Channel:
        return await self._channels.get(channel_id, fresh=fresh)

    async def member_ids(self, channel_id: str, *, fresh: bool = False) -> frozenset[str]:
        return await self._members.get(channel_id, fresh=fresh)

    def person_changed(self, user: Mapping[str, Any]) -> None:
        self._people.forget(user["id"])
        self._check_roster(self._to_person(user))

    def channel_changed(self, channel_id: str) -> None:
        self._channels.forget(channel_id)
        self._members.forget(channel_id)

    def _check_roster(self, person: Person) -> None:
        # Most changes are to a status or a photo, and the roster is dear to fetch.
        roster = self._roster.peek()
        if roster is None or roster.people.get(person.id) != person:
            self._roster.forget()

    async def _fetch_person(self, person_id: str) -> Person:
        user = await self._user(person_id)
        # If Slack names no workspace, only being on this one's list shows that someone is ours.
        is_listed = "team_id" not in user and person_id in (await self._roster.get()).people
        person = self._to_person(user, is_listed=is_listed)
        if (roster := self._roster.peek()) and person.id in roster.people:
            self._check_roster(person)
        return person

    async def _fetch_roster(self, _: str) -> _Roster:
        users = await _all_members(self._client.users_list)
        people = {user["id"]: self._to_person(user, is_listed=True) for user in users}
        self._known_ids |= people.keys()
        # Whoever is in a channel and not on the list is an outsider, unless Slack says otherwise.
        unlisted = self._known_ids - people.keys() - {self._workspace.bot_user_id}
        asked_about = await asyncio.gather(*map(self._user, sorted(unlisted)[:_MAX_ASKED_ABOUT]))
        unlisted -= {p.id for p in map(self._to_person, asked_about) if p.role not in _NOT_OURS}
        guests = {person.id for person in people.values() if person.role in _NOT_OURS}
        return _Roster(people, frozenset(guests | unlisted))

    async def _user(self, person_id: str) -> Mapping[str, Any]:
        try:
            return dict((await self._client.users_info(user=person_id))["user"])
        except SlackFailed as failure:
            if failure.reason != "user_not_found":
                raise
            return {"id": person_id, "team_id": None}

    async def _fetch_channel(self, channel_id: str) -> Channel:
        channel = (await self._client.conversations_info(channel=channel_id))["channel"]
        return Channel(
            id=channel_id,
            name=channel.get("name", channel_id),
            creator_id=channel.get("creator", ""),
            is_private=any(channel.get(flag) for flag in ("is_private", "is_mpim", "is_im")),
            is_shared_outside=any(channel.get(flag) for flag in _SHARED_FLAGS),
        )

    async def _fetch_members(self, channel_id: str) -> frozenset[str]:
        list_members = partial(self._client.conversations_members, channel=channel_id)
        members = frozenset(await _all_members(list_members))
        if not members <= self._known_ids:  # a newcomer may be a guest whom the roster lacks
            self._known_ids |= members
            self._roster.forget()
        return members

    def _to_person(self, user: Mapping[str, Any], *, is_listed: bool = False) -> Person:
        profile = user.get("profile", {})
        name = profile.get("display_name") or profile.get("real_name") or user.get("real_name")
        is_here = user["team_id"] == self._workspace.id if "team_id" in user else is_listed
        standing = self._standing(user, is_here=is_here)
        return Person(user["id"], name or user.get("name") or user["id"], standing)

    def _standing(self, user: Mapping[str, Any], *, is_here: bool) -> Role:
        grid, company = user.get("enterprise_user") or {}, self._workspace.enterprise_id
        is_in_company = company is not None and grid.get("enterprise_id") == company
        if user.get("deleted"):
            return Role.DEACTIVATED
        if user.get("is_bot") or user["id"] == "USLACKBOT":
            return Role.BOT
        if user.get("is_stranger") or not (is_here or is_in_company):
            return Role.OUTSIDER
        if user.get("is_restricted") or user.get("is_ultra_restricted"):
            return Role.GUEST
        # Being an admin of another workspace counts for nothing here.
        roles = user if is_here else grid
        is_admin = any(roles.get(flag) for flag in ("is_admin", "is_owner", "is_primary_owner"))
        return Role.ADMIN if is_admin else Role.MEMBER


async def _all_members(list_page: Callable[..., Awaitable[AsyncSlackResponse]]) -> list[Any]:
    # The SDK's own paging goes round `api_call`, and so round our handling of its failures.
    members, cursor = [], None
    while True:
        page = await list_page(limit=1000, cursor=cursor)
        members += page["members"]
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return members
