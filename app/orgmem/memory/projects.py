"""Finds the projects that an actor may see."""

import re
from contextlib import suppress
from dataclasses import replace

from orgmem.domain.errors import Forbidden, InvalidInput, LookupFailed, NotStored
from orgmem.domain.keys import fold_key, to_key
from orgmem.domain.scopes import Scope, ScopeKind, ScopeLabel
from orgmem.guard import check
from orgmem.memory.access import NOT_YOUR_PROJECT, Access
from orgmem.memory.places import Place
from orgmem.store.head import Head

_CHANNEL_ID = re.compile(r"[CG][A-Z0-9]{2,20}")


class Projects:
    def __init__(self, access: Access) -> None:
        self._access = access

    async def visible(self) -> list[ScopeLabel]:
        """By name, for the actor's eyes only. One that cannot be looked up is left out."""
        head, scopes = await self._all()
        return sorted(await self._admitted(head, scopes), key=lambda label: label.name)

    async def named(self, name: str, *, create: bool = False) -> Scope:
        """The project with this name, channel id or scope. The operator may `create` one."""
        head, scopes = await self._all()
        actor, key = self._access.actor, fold_key(name)
        matches = [scope for scope in scopes if name in (scope, scope.id)] or [
            scope
            for scope in scopes
            if key
            and key == fold_key(head.states[scope].settings.name or scope.id.partition(":")[2])
        ]
        if not matches and not actor.is_at_server and _CHANNEL_ID.fullmatch(name):
            matches = [Scope.project(name)]
            head = await self._access.head(*matches)
        found = [label.scope for label in await self._admitted(head, matches)]
        if len(found) > 1:
            raise InvalidInput(f"Several projects have that name. Name one of: {', '.join(found)}.")
        if found:
            return found[0]
        if create and actor.is_at_server and not matches:
            check(name, "")
            return Scope.local_project(to_key(name))
        raise NotStored(NOT_YOUR_PROJECT)

    async def _all(self) -> tuple[Head, list[Scope]]:
        scopes = await self._access.shared.store.heads.scopes()
        projects = [scope for scope in scopes if scope.kind is ScopeKind.PROJECT]
        return await self._access.head(*projects), projects

    async def _admitted(self, head: Head, scopes: list[Scope]) -> list[ScopeLabel]:
        labels = []
        for scope in scopes:
            there = replace(self._access, place=Place(project=scope))
            with suppress(Forbidden, LookupFailed):
                head = await there.admit(head, scope)
                labels.append(there.label(head, scope))
        return labels
