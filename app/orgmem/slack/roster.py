"""Reads the whole list of a workspace's people, in the background and in one process at a time."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from orgmem import guard
from orgmem.domain.errors import Error
from orgmem.domain.people import Person, Role
from orgmem.memory.org import Org
from orgmem.memory.roster import Account, SharedRoster
from orgmem.slack.client import SlackClient, SlackFailed, Workspace

User = Mapping[str, Any]

REST_SECONDS = 30  # at least, between two readings
_PAGE_SECONDS = 3  # Slack allows 20 pages a minute
_SPARE_SECONDS = 20
_LEASE, _LEASE_SECONDS = "roster", 75  # a page may wait out a minute's rate limit
_ADMIN_FLAGS = ("is_admin", "is_owner", "is_primary_owner")


class RosterReader:
    def __init__(
        self, client: SlackClient, workspace: Workspace, org: Org, roster: SharedRoster
    ) -> None:
        self._client, self._workspace = client, workspace
        self._scratch, self._roster = org.scratch, roster

    def account_of(self, user: User) -> Account:
        known = self._roster.people.get(user["id"])
        is_listed = known is not None and known.role is not Role.OUTSIDER
        return self._account(user, guard.redact(_name(user)).text, is_listed=is_listed)

    async def read(self) -> None:
        """Unless another process is at it."""
        if not await self._scratch.claim(_LEASE, _LEASE_SECONDS):
            return
        try:
            await self._read_pages()
        except SlackFailed:
            await self._roster.distrust(due_in=_PAGE_SECONDS)
            raise
        finally:
            with suppress(Error):
                await self._scratch.release(_LEASE)

    async def _read_pages(self) -> None:
        roster, listed_ids, cost = self._roster, set[str](), 0
        first_version = version = roster.version
        async for users in self._client.pages("users.list", "members"):
            accounts = await asyncio.to_thread(self._listed, users)
            await roster.put_page(accounts, as_of=version)
            await self._scratch.put(_LEASE, "reading", _LEASE_SECONDS)
            listed_ids.update(account.person.id for account in accounts)
            version, cost = roster.version, cost + _PAGE_SECONDS
        # Trusted until the next reading must have ended. Events keep it true meanwhile.
        rest = max(REST_SECONDS, cost)
        await roster.complete(
            listed_ids,
            as_of=first_version,
            due_in=rest,
            trusted_for=rest + 2 * cost + _SPARE_SECONDS,
        )

    def _listed(self, users: list[User]) -> list[Account]:
        names = list(map(_name, users))
        if guard.redact("\n".join(names)).reasons:  # all at once takes a tenth of the time
            names = [guard.redact(name).text for name in names]
        pairs = zip(users, names, strict=True)
        return [self._account(user, name, is_listed=True) for user, name in pairs]

    def _account(self, user: User, name: str, *, is_listed: bool) -> Account:
        role = _role(user, self._workspace, is_listed=is_listed)
        return Account(Person(user["id"], name, role), int(user.get("updated") or 0))


def _name(user: User) -> str:
    profile = user.get("profile", {})
    name = profile.get("display_name") or profile.get("real_name") or user.get("real_name")
    return str(name or user.get("name") or user["id"])


def _role(user: User, workspace: Workspace, *, is_listed: bool) -> Role:
    """If Slack names no workspace, only being on this one's list shows that someone is ours."""
    grid, company = user.get("enterprise_user") or {}, workspace.enterprise_id
    if company is None or grid.get("enterprise_id") != company:
        grid = {}
    is_home = user["team_id"] == workspace.id if "team_id" in user else is_listed
    # On Grid, `team_id` may name the company or another of the person's workspaces.
    is_here = is_home or workspace.id in (grid.get("teams") or ())
    if user.get("deleted"):
        return Role.DEACTIVATED
    if user.get("is_bot") or user["id"] == "USLACKBOT":
        return Role.BOT
    if user.get("is_stranger") or not (is_here or grid):
        return Role.OUTSIDER
    if user.get("is_restricted") or user.get("is_ultra_restricted"):
        return Role.GUEST
    # Being an admin of another workspace counts for nothing here.
    is_admin = any(grid.get(flag) or (is_here and user.get(flag)) for flag in _ADMIN_FLAGS)
    return Role.ADMIN if is_admin else Role.MEMBER
