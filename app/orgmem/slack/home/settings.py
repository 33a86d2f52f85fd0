"""The Settings tab, which offers what `Permissions` allows, and what its controls do."""

import asyncio
from collections.abc import Iterator
from datetime import timedelta
from enum import StrEnum, auto

from orgmem.domain.errors import LookupFailed
from orgmem.domain.scopes import ORG, Policy, Scope
from orgmem.memory.admin import Admin
from orgmem.slack.blocks import Block, actions, button, context, divider, option
from orgmem.slack.controls import MAX_OPTIONS, asking_first, menu, picker, row
from orgmem.slack.home.page import Page
from orgmem.slack.home.position import HomeAction, Position, detail_of
from orgmem.slack.interaction import Interaction
from orgmem.slack.text import shorten

_ON, _OFF = "on", "off"
_WRITE_MODE_MINUTES = (15, 30, 60)
_POLICIES = {
    Policy.OPEN: "Members confirm their own changes. Rules and procedures need an admin.",
    Policy.REVIEW: "An admin approves every change.",
    Policy.ADMINS: "Only admins make changes. Members read.",
}


class Setting(StrEnum):
    POLICY = auto()
    PERSONAL_MEMORY = auto()
    WRITE_MODE = auto()
    ADD_ADMIN = auto()
    REMOVE_ADMIN = auto()
    ADD_GUEST = auto()
    REMOVE_GUEST = auto()
    ISOLATED = auto()
    MODEL = auto()
    TOOLS = auto()
    OPEN_ENTRIES = auto()
    AUTO_SAVE = auto()

    @property
    def action_id(self) -> str:
        return HomeAction.CONFIGURE.of(self)


async def draw_settings(page: Page) -> list[Block]:
    if not page.has_settings:
        return [row("Nothing to set here", "Settings are for admins and a channel's creator.")]
    policy = [_policy(page)] if page.permissions.administer else []
    rest = await _of_org(page) if page.at.scope == ORG else _of_project(page)
    return [*policy, *rest, divider(), context("A change applies at once, and is audited.")]


async def configure(interaction: Interaction) -> None:
    admin, scope = (await interaction.session()).admin, Position.parse(interaction.place.home).scope
    value = interaction.action.get("selected_user") or interaction.value
    match setting := Setting(detail_of(interaction.action["action_id"])):
        case Setting.POLICY:
            await admin.set_policy(Policy(value), scope)
        case Setting.PERSONAL_MEMORY:
            await admin.set_personal_memory(value == _ON)
        case Setting.WRITE_MODE:
            await admin.set_write_mode(None if value == _OFF else timedelta(minutes=int(value)))
        case Setting.ADD_ADMIN | Setting.REMOVE_ADMIN:
            await admin.set_memory_admin(value, setting is Setting.ADD_ADMIN)
        case Setting.ADD_GUEST | Setting.REMOVE_GUEST:
            await admin.set_trusted_guest(value, setting is Setting.ADD_GUEST)
        case Setting.ISOLATED | Setting.MODEL | Setting.TOOLS:
            await _set_isolation(admin, scope, setting, value == _ON)
        case Setting.OPEN_ENTRIES:
            await admin.open_project(scope)
        case Setting.AUTO_SAVE:
            await admin.set_auto_save(scope, value == _ON)


async def _set_isolation(admin: Admin, project: Scope, setting: Setting, on: bool) -> None:
    """The other two switches stay as they are now, which an old page may not show."""
    now = (await admin.permissions(project)).settings
    await admin.set_isolation(
        project,
        on if setting is Setting.ISOLATED else now.isolated,
        model_allowed=on if setting is Setting.MODEL else now.model_allowed,
        tools_allowed=on if setting is Setting.TOOLS else now.tools_allowed,
    )


def _policy(page: Page) -> Block:
    policy = page.permissions.settings.policy
    options = [option(each.capitalize(), each) for each in Policy]
    choice = menu("Policy", Setting.POLICY.action_id, options, policy)
    return row("Who can make changes", _POLICIES[policy], choice)


async def _of_org(page: Page) -> list[Block]:
    settings = page.permissions.settings
    admins = await _named(page, settings.memory_admins)
    guests = await _named(page, settings.trusted_guests)
    naming = _add_or_remove(Setting.ADD_ADMIN, Setting.REMOVE_ADMIN, admins)
    return [
        _switch(
            Setting.PERSONAL_MEMORY,
            "Personal memory",
            "Members keep entries that only they can see. Turning it off deletes nothing.",
            on=settings.personal_memory,
        ),
        _write_mode(page),
        divider(),
        row("Memory admins", "Slack's own admins always are, and they can name others."),
        _names(admins, len(settings.memory_admins)),
        *([naming] if page.permissions.name_admins else []),
        row("Trusted guests", "I answer openly in their channels. They still cannot ask or save."),
        _names(guests, len(settings.trusted_guests)),
        _add_or_remove(Setting.ADD_GUEST, Setting.REMOVE_GUEST, guests),
    ]


def _write_mode(page: Page) -> Block:
    action_id = Setting.WRITE_MODE.action_id
    if standing := page.view.where.standing_approval:
        return row("Org write mode: on", f"{standing}.", button("End now", action_id, _OFF))
    detail = "Your own agent writes to org memory without cards, protected entries aside."
    spans = [option(f"For {minutes} minutes", str(minutes)) for minutes in _WRITE_MODE_MINUTES]
    start = asking_first(
        menu("Turn on", action_id, spans), "Turn write mode on?", detail, "Turn on"
    )
    return row("Org write mode: off", detail, start)


def _of_project(page: Page) -> Iterator[Block]:
    permissions, settings = page.permissions, page.permissions.settings
    if permissions.open:
        detail = "This channel is public now, but only its people from before can see its entries."
        opening = asking_first(
            button("Open entries", Setting.OPEN_ENTRIES.action_id),
            "Open the entries?",
            "Everything that was saved while the channel was private opens, history included.",
            "Open entries",
        )
        yield row("Entries are closed", detail, opening)
    if permissions.isolate:
        detail = (
            "Only this channel's people see its entries, and nothing is saved elsewhere from it."
        )
        yield _switch(Setting.ISOLATED, "Isolation", detail, on=settings.isolated)
    if permissions.isolate and settings.isolated:
        detail = "This channel's messages and entries go to the language model, and to agents."
        yield _switch(Setting.MODEL, "Model", detail, on=settings.model_allowed)
        detail = "The assistant calls the team's tools with what this channel knows."
        yield _switch(Setting.TOOLS, "Tools", detail, on=settings.tools_allowed)
    if permissions.administer:
        detail = (
            "Agents and the assistant save sourced facts here without a card, announced with "
            "Undo. Never rules, addresses or other people's entries."
        )
        yield _switch(Setting.AUTO_SAVE, "Auto-save", detail, on=settings.auto_save is not None)


def _switch(setting: Setting, title: str, detail: str, *, on: bool) -> Block:
    now, then = (_ON, _OFF) if on else (_OFF, _ON)
    label = f"Turn {then}"
    toggle = button(label, setting.action_id, then)
    question = f"Turn {title.lower()} {then}?"
    return row(
        f"{title}: {now}", detail, asking_first(toggle, question, f"While on: {detail}", label)
    )


async def _named(page: Page, person_ids: frozenset[str]) -> dict[str, str]:
    async def name_of(person_id: str) -> str:
        try:
            return (await page.directory.person(person_id)).name
        except LookupFailed:  # they must still be removable
            return person_id

    listed = sorted(person_ids)[:MAX_OPTIONS]
    return dict(zip(listed, await asyncio.gather(*map(name_of, listed)), strict=True))


def _names(people: dict[str, str], count: int) -> Block:
    names = shorten(", ".join(sorted(people.values())), 2_000)
    return context(f"{count:,} named: {names}" if count else "Nobody is named.")


def _add_or_remove(add: Setting, remove: Setting, people: dict[str, str]) -> Block:
    options = [option(name, person_id) for person_id, name in people.items()]
    removal = [menu("Remove someone", remove.action_id, options)] if options else []
    return actions(picker("users", "Add someone", add.action_id), *removal)
