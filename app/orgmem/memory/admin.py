"""Settings of the org and of projects. Only a person changes one, and that is audited."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from orgmem import guard
from orgmem.domain.audit import AuditRecord
from orgmem.domain.citations import citable
from orgmem.domain.entries import Action
from orgmem.domain.errors import Forbidden, InvalidInput, LookupFailed
from orgmem.domain.policy import MAX_WRITE_MODE, Permissions
from orgmem.domain.scopes import ORG, Policy, Scope, ScopeKind, ScopeSettings, StandingApproval
from orgmem.memory.access import Access
from orgmem.store.transaction import Transaction


class Admin:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._resources = access.resources

    async def permissions(self, scope: Scope = ORG) -> Permissions:
        return await self._access.permissions(await self._access.enter(scope), scope)

    async def set_policy(self, policy: Policy, scope: Scope = ORG) -> None:
        await self._set(scope, f"policy: {policy}", policy=policy)

    async def set_personal_memory(self, on: bool) -> None:
        await self._set(ORG, f"personal memory: {_on_off(on)}", personal_memory=on)

    async def set_memory_admin(self, person_id: str, on: bool) -> None:
        await self._set_listed("memory_admins", "memory admin", person_id, on, "name_admins")

    async def set_trusted_guest(self, person_id: str, on: bool) -> None:
        """A trusted guest may read along in a channel, and still cannot ask or save."""
        await self._set_listed("trusted_guests", "trusted guest", person_id, on, "administer")

    async def set_isolation(
        self,
        project: Scope,
        isolated: bool | None = None,
        *,
        model_allowed: bool | None = None,
        tools_allowed: bool | None = None,
    ) -> None:
        """A switch that is left out stays as it is."""
        _check_is_project(project)
        switches = {
            "isolated": isolated,
            "model_allowed": model_allowed,
            "tools_allowed": tools_allowed,
        }
        given = {name: on for name, on in switches.items() if on is not None}
        await self._configure(project, _describe_isolation, "isolate", lambda _: given)

    async def open_project(self, project: Scope) -> None:
        """Let everyone see the entries from when a channel was private."""
        _check_is_project(project)
        await self._set(project, "entries opened", "open", closed_to=None)

    async def set_auto_save(self, project: Scope, on: bool) -> None:
        _check_is_project(project)
        approval = StandingApproval(by=self._access.actor) if on else None
        await self._set(project, f"auto-save: {_on_off(on)}", auto_save=approval)

    async def set_following(self, on: bool) -> None:
        """Have this channel told of changes to addresses and protected entries that it may see."""
        from orgmem.memory.following import note_switch  # no command has a use for notices

        place = self._access.place
        if (channel := place.project) is None or not channel.is_channel:
            raise InvalidInput("Only a channel can follow changes. Ask me in that channel.")
        if on and place.outside_reason:
            raise Forbidden(f"I cannot post changes here, because {place.outside_reason}.")
        where = self._access.label(await self._access.enter(channel), channel)
        name = "a private channel" if where.is_closed else where.name  # everyone reads this log

        def update(settings: ScopeSettings) -> dict[str, Any]:
            following = settings.following
            return {"following": following | {channel} if on else following - {channel}}

        setting = f"alerts in {name}: {_on_off(on)}"
        announce = partial(note_switch, self._access, channel, on)
        await self._configure(ORG, lambda _: setting, "follow", update, announce)

    async def set_citable(self, name: str, on: bool) -> None:
        """Let entries cite a repository, team or project, which orgmem may then ask about."""
        guard.check("source", name)
        name = citable(name)

        def update(settings: ScopeSettings) -> dict[str, Any]:
            return {"citable": settings.citable | {name} if on else settings.citable - {name}}

        await self._configure(ORG, lambda _: f"citing {name}: {_on_off(on)}", "administer", update)

    async def set_write_mode(self, duration: timedelta | None) -> None:
        """Let this admin's agent write to the org without cards for a while; `None` ends it."""
        if duration is None:
            return await self._set(ORG, "org write mode: off", write_mode=None)
        if not timedelta() < duration <= MAX_WRITE_MODE:
            raise InvalidInput("Org write mode lasts from 1 to 60 minutes.")
        mode = StandingApproval(by=self._access.actor, until=self._resources.clock() + duration)
        return await self._set(
            ORG, f"org write mode: until {mode.until:%H:%M} UTC", write_mode=mode
        )

    async def _set_listed(
        self, field: str, title: str, person_id: str, on: bool, power: str
    ) -> None:
        await self._access.member(self._access.actor)
        if not person_id.isalnum() or not person_id.isupper() or len(person_id) > 21:
            raise InvalidInput("Name the person by their Slack member id, such as U012AB3CD.")
        name = person_id
        with suppress(*[LookupFailed] * self._access.actor.is_at_server):  # it may have no Slack
            person = await self._resources.directory.person(person_id, fresh=True)
            if on and field == "memory_admins" and not person.is_full_member:
                raise InvalidInput(f"{person.name} is not a full member, so cannot be an admin.")
            name = person.name

        def update(settings: ScopeSettings) -> dict[str, Any]:
            listed = getattr(settings, field)
            return {field: listed | {person_id} if on else listed - {person_id}}

        setting = f"{title} {'added' if on else 'removed'}: {name}"
        await self._configure(ORG, lambda _: setting, power, update)

    async def _set(
        self, scope: Scope, setting: str, power: str = "administer", **fields: Any
    ) -> None:
        await self._configure(scope, lambda _: setting, power, lambda _: fields)

    async def _configure(
        self,
        scope: Scope,
        describe: Callable[[ScopeSettings], str],
        power: str,
        update: Callable[[ScopeSettings], dict[str, Any]],
        along: Callable[[Transaction], Awaitable[None]] | None = None,
    ) -> None:
        access = self._access
        access.check_is_person("change a setting")
        await access.refresh(scope)

        async def attempt() -> None:
            head = await access.enter(scope)
            permissions = await access.permissions(head, scope)
            permissions.require(power)
            settings = permissions.settings.model_copy(update=update(permissions.settings))
            if settings != permissions.settings:
                transaction = self._resources.store.transaction(head)
                transaction.configure(scope, settings)
                transaction.audit(own_record(access, scope, setting=describe(settings)))
                if along:
                    await along(transaction)
                await transaction.commit()

        await self._resources.decide(attempt)


def own_record(
    access: Access, scope: Scope, action: Action = Action.CONFIGURE, **details: Any
) -> AuditRecord:
    """The audit record of something that one person both asks for and decides."""
    actor, now = access.actor, access.resources.clock()
    return AuditRecord(
        scope=scope, action=action, at=now, proposed_by=actor, confirmed_by=actor, **details
    )


def _check_is_project(scope: Scope) -> None:
    if scope.kind is not ScopeKind.PROJECT:
        raise InvalidInput("That setting belongs to a project. Name one.")


def _describe_isolation(settings: ScopeSettings) -> str:
    if not settings.isolated:
        return "isolation: off"
    model, tools = _on_off(settings.model_allowed), _on_off(settings.tools_allowed)
    return f"isolation: on, model {model}, tools {tools}"


def _on_off(on: bool) -> str:
    return "on" if on else "off"
