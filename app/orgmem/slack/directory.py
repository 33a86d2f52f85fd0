"""Who is who in the workspace, asked of Slack as seldom as is safe."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from orgmem.domain.errors import LookupFailed
from orgmem.domain.people import Channel, Person, Standing
from orgmem.slack.client import SlackClient, SlackFailed, Workspace

TRUSTED_SECONDS = 60
# A channel shared within a company's Grid counts too: we cannot list other workspaces' guests.
_SHARED_FLAGS = ("is_ext_shared", "is_pending_ext_shared", "is_org_shared", "is_shared")

T = TypeVar("T")


class _Cache(Generic[T]):
    """Keeps look-ups rather than answers, so that everyone who asks meanwhile shares one."""

    def __init__(self, fetch: Callable[[str], Coroutine[Any, Any, T]], seconds: float) -> None:
        self._fetch, self._seconds = fetch, seconds
        self._lookups: dict[str, tuple[float, asyncio.Task[T]]] = {}

    async def get(self, key: str = "", *, fresh: bool = False) -> T:
        expiry, lookup = self._lookups.get(key, (0.0, None))
        if lookup is None or fresh or time.monotonic() >= expiry or _has_failed(lookup):
            lookup = asyncio.create_task(self._fetch(key))
            self._lookups[key] = (time.monotonic() + self._seconds, lookup)
        try:
            return await asyncio.shield(lookup)
        except SlackFailed as failure:
            raise LookupFailed(
                f"Slack could not tell me who is who ({failure.reason}), so I have done nothing. "
                "Try again shortly."
            ) from None

    def peek(self, key: str = "") -> T | None:
        _, lookup = self._lookups.get(key, (0.0, None))
        return lookup.result() if lookup and lookup.done() and not _has_failed(lookup) else None

    def forget(self, key: str = "") -> None:
        self._lookups.pop(key, None)


def _has_failed(lookup: asyncio.Task[Any]) -> bool:
    return lookup.done() and (lookup.cancelled() or lookup.exception() is not None)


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
        self._people = _Cache(self._fetch_person, trusted_seconds)
        self._roster = _Cache(self._fetch_roster, trusted_seconds)
        self._channels = _Cache(self._fetch_channel, trusted_seconds)
        self._members = _Cache(self._fetch_members, trusted_seconds)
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
        try:
            person = self._to_person((await self._client.users_info(user=person_id))["user"])
        except SlackFailed as failure:
            if failure.reason != "user_not_found":
                raise
            return Person(person_id, person_id, Standing.OUTSIDER)
        if (roster := self._roster.peek()) and person.id in roster.people:
            self._check_roster(person)
        return person

    async def _fetch_roster(self, _: str) -> _Roster:
        users = await _all_members(self._client.users_list)
        people = {user["id"]: self._to_person(user) for user in users}
        self._known_ids |= people.keys()
        not_ours = (Standing.GUEST, Standing.OUTSIDER)
        return _Roster(people, frozenset(p.id for p in people.values() if p.standing in not_ours))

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

    def _to_person(self, user: Mapping[str, Any]) -> Person:
        profile = user.get("profile", {})
        name = profile.get("display_name") or profile.get("real_name") or user.get("real_name")
        return Person(user["id"], name or user.get("name") or user["id"], self._standing(user))

    def _standing(self, user: Mapping[str, Any]) -> Standing:
        grid = user.get("enterprise_user") or {}
        is_here = user.get("team_id") == self._workspace.id
        is_in_company = bool(grid) and grid.get("enterprise_id") == self._workspace.enterprise_id
        if user.get("deleted"):
            return Standing.DEACTIVATED
        if user.get("is_bot") or user["id"] == "USLACKBOT":
            return Standing.BOT
        if user.get("is_stranger") or not (is_here or is_in_company):
            return Standing.OUTSIDER
        if user.get("is_restricted") or user.get("is_ultra_restricted"):
            return Standing.GUEST
        # Being an admin of another workspace counts for nothing here.
        roles = user if is_here else grid
        is_admin = any(roles.get(flag) for flag in ("is_admin", "is_owner", "is_primary_owner"))
        return Standing.ADMIN if is_admin else Standing.MEMBER


async def _all_members(list_page: Callable[..., Awaitable[AsyncSlackResponse]]) -> list[Any]:
    # The SDK's own paging goes round `api_call`, and so round our handling of its failures.
    members, cursor = [], None
    while True:
        page = await list_page(limit=1000, cursor=cursor)
        members += page["members"]
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return members
