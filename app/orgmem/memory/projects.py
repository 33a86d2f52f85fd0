"""Finds the projects that an actor may see, and keeps each with its channel."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from orgmem.domain import policy
from orgmem.domain.errors import Forbidden, InvalidInput, LookupFailed, NotStored
from orgmem.domain.keys import fold_key, to_key
from orgmem.domain.people import NearbyChannels
from orgmem.domain.scopes import Place, Scope, ScopeLabel, ScopeSettings, project_name
from orgmem.guard import check
from orgmem.memory.access import Access
from orgmem.memory.resources import Resources
from orgmem.store.head import Head

_CHANNEL_ID = re.compile(r"[CG][A-Z0-9]{2,20}")
_FEW = 3  # channels that are worth asking Slack about one by one


class Projects:
    def __init__(self, access: Access) -> None:
        self._access = access

    async def visible(self, limit: int | None = None) -> list[ScopeLabel]:
        """By name, for the actor's eyes only. One that cannot be looked up is left out.

        A list with a `limit` is a menu, which may lack channels that the bot is not in.
        """
        names = await self._names()
        head, nearby = await self._access.head(*names), await self._nearby(names)
        labels: list[ScopeLabel] = []
        looked_up = 0
        for scope in sorted(names, key=names.__getitem__):
            with suppress(Forbidden, LookupFailed):
                if nearby and scope.id in nearby.by_id:
                    labels.append(self._admitted_among(nearby, head, scope))
                elif not (nearby and scope.is_channel):
                    labels.append(await self._admitted(head, scope))
                elif self._may_know_of(head, scope) and not (limit and looked_up == _FEW):
                    looked_up += 1
                    labels.append(await self._admitted(head, scope))
            if len(labels) == limit:
                break
        return labels

    async def among(self, scopes: Collection[Scope]) -> set[Scope]:
        """Less the channels that the actor plainly may not see. Entering one still checks."""
        kept, nearby = set(scopes), await self._nearby(scopes)
        if nearby:
            listed = [scope for scope in scopes if scope.is_channel and scope.id in nearby.by_id]
            head = await self._access.head(*listed)
            for scope in listed:
                try:
                    self._admitted_among(nearby, head, scope)
                except Forbidden:
                    kept.remove(scope)
        return kept

    async def named(self, name: str, *, create: bool = False) -> Scope:
        """The project with this name, channel id or scope. The operator may `create` one."""
        names, actor, key = await self._names(), self._access.actor, fold_key(name)
        matches = [scope for scope in names if name in (scope, scope.id)]
        matches = matches or [scope for scope, known in names.items() if key and key == known]
        if not matches and create and actor.is_at_server:
            check(name, "")
            return Scope.local_project(to_key(name))
        if not matches and not actor.is_at_server and _CHANNEL_ID.fullmatch(name):
            matches = [Scope.project(await self._access.resources.directory.project_id(name))]
        head = await self._access.head(*matches)
        found = [scope for scope in matches if await self._is_visible(head, scope)]
        if len(found) > 1:
            raise InvalidInput(f"Several projects have that name. Name one of: {', '.join(found)}.")
        if not found:
            raise NotStored(policy.NOT_YOUR_PROJECT)
        return found[0]

    async def _names(self) -> dict[Scope, str]:
        """Every project, with its name folded like a key."""
        names = await self._access.resources.store.heads.project_names()
        unset = ScopeSettings()
        return {
            scope: fold_key(name or project_name(scope, unset)) for scope, name in names.items()
        }

    async def _nearby(self, scopes: Collection[Scope]) -> NearbyChannels | None:
        """`None` where asking about each of these is as cheap."""
        actor = self._access.actor
        if actor.is_at_server or sum(scope.is_channel for scope in scopes) <= _FEW:
            return None
        try:
            return await self._access.resources.directory.channels_near(actor.id)
        except LookupFailed:
            return NearbyChannels({}, ())

    async def _is_visible(self, head: Head, scope: Scope) -> bool:
        try:
            await self._admitted(head, scope)
        except Forbidden:
            return False
        except LookupFailed:
            if self._may_know_of(head, scope):  # saying that it failed says that it exists
                raise
            return False
        return True

    def _may_know_of(self, head: Head, scope: Scope) -> bool:
        return policy.may_know_of(self._access.actor, head.states[scope].settings)

    async def _admitted(self, head: Head, scope: Scope) -> ScopeLabel:
        there = replace(self._access, place=Place(project=scope))
        return there.label(await there.admit(head, scope), scope)

    def _admitted_among(self, nearby: NearbyChannels, head: Head, scope: Scope) -> ScopeLabel:
        """As `_admitted`, from what a list of channels says, and recording nothing."""
        actor, channel, state = self._access.actor, nearby.by_id[scope.id], head.states[scope]
        members = frozenset([actor.id] if scope.id in nearby.joined_ids else [])
        closed_to = members if channel.is_private else state.settings.closed_to
        settings = state.settings.model_copy(update={"name": channel.name, "closed_to": closed_to})
        state = replace(state, settings=settings)
        sees = policy.may_see(actor, state, members)
        policy.check_may_enter(actor, state, head.org_settings, sees=sees)
        return self._access.label(replace(head, states={scope: state}), scope)


async def moved_channels(resources: Resources) -> dict[str, str]:
    """For each project whose channel Slack has given a new id: its own id, and that one."""
    head = await resources.store.heads.read(await resources.store.heads.project_names())
    moves = {scope.id: state.settings.channel_id for scope, state in head.states.items()}
    return {project_id: channel_id for project_id, channel_id in moves.items() if channel_id}


async def move_channel(resources: Resources, project_id: str, channel_id: str) -> None:
    scope = Scope.project(project_id)

    async def attempt() -> None:
        head = await resources.store.heads.read([scope])
        if head.states[scope].counter:  # or else there is no project to keep
            transaction = resources.store.transaction(head)
            settings = head.states[scope].settings
            transaction.configure(scope, settings.model_copy(update={"channel_id": channel_id}))
            await transaction.commit()

    await resources.decide(attempt)
