"""Finds the projects that an actor may see."""

import re
from contextlib import suppress
from dataclasses import replace

from orgmem.domain.errors import Forbidden, InvalidInput, LookupFailed, NotStored
from orgmem.domain.keys import fold_key, to_key
from orgmem.domain.scopes import Scope, ScopeKind, ScopeLabel, project_name
from orgmem.guard import check
from orgmem.memory.access import NOT_YOUR_PROJECT, Access, Place
from orgmem.store.head import Head

_CHANNEL_ID = re.compile(r"[CG][A-Z0-9]{2,20}")


class Projects:
    def __init__(self, access: Access) -> None:
        self._access = access

    async def visible(self, limit: int | None = None) -> list[ScopeLabel]:
        """By name, for the actor's eyes only. One that cannot be looked up is left out."""
        head, names = await self._all()
        labels: list[ScopeLabel] = []
        for scope in sorted(names, key=names.__getitem__):
            with suppress(Forbidden, LookupFailed):
                labels.append(await self._admitted(head, scope))
            if len(labels) == limit:
                break
        return labels

    async def named(self, name: str, *, create: bool = False) -> Scope:
        """The project with this name, channel id or scope. The operator may `create` one."""
        head, names = await self._all()
        actor, key = self._access.actor, fold_key(name)
        matches = [scope for scope in names if name in (scope, scope.id)]
        matches = matches or [scope for scope, known in names.items() if key and key == known]
        if not matches and create and actor.is_at_server:
            check(name, "")
            return Scope.local_project(to_key(name))
        if not matches and not actor.is_at_server and _CHANNEL_ID.fullmatch(name):
            matches = [Scope.project(name)]
            head = await self._access.head(*matches)
        found = [scope for scope in matches if await self._is_visible(head, scope)]
        if len(found) > 1:
            raise InvalidInput(f"Several projects have that name. Name one of: {', '.join(found)}.")
        if not found:
            raise NotStored(NOT_YOUR_PROJECT)
        return found[0]

    async def _all(self) -> tuple[Head, dict[Scope, str]]:
        """Every project, with its name folded like a key."""
        scopes = await self._access.resources.store.heads.scopes()
        projects = [scope for scope in scopes if scope.kind is ScopeKind.PROJECT]
        head = await self._access.head(*projects)
        return head, {s: fold_key(project_name(s, head.states[s].settings)) for s in projects}

    async def _is_visible(self, head: Head, scope: Scope) -> bool:
        try:
            await self._admitted(head, scope)
        except Forbidden:
            return False
        except LookupFailed:
            # Saying that it failed says that it exists, which only its own people may learn.
            closed_to = head.states[scope].settings.closed_to
            if closed_to is None or self._access.actor.id in closed_to:
                raise
            return False
        return True

    async def _admitted(self, head: Head, scope: Scope) -> ScopeLabel:
        there = replace(self._access, place=Place(project=scope))
        return there.label(await there.admit(head, scope), scope)
