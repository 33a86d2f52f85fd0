"""A place's settings: what each one means, and who may change it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum, auto
from typing import TYPE_CHECKING

from orgmem.domain.errors import InvalidInput
from orgmem.domain.policy import Permissions
from orgmem.domain.scopes import ORG, Policy, Scope, ScopeKind, ScopeLabel

if TYPE_CHECKING:
    from orgmem.memory.admin import Admin

ON, OFF = "on", "off"
SETTINGS_FOOTER = "A change applies at once, and is audited."
_WRITE_MODE_MINUTES = (15, 30, 60)
_POLICIES = {
    Policy.OPEN: "Members confirm their own changes. Rules and procedures need an admin.",
    Policy.REVIEW: "An admin approves every change.",
    Policy.ADMINS: "Only admins make changes. Members read.",
}


class SettingId(StrEnum):
    POLICY = auto()
    PERSONAL_MEMORY = auto()
    WRITE_MODE = auto()
    MEMORY_ADMINS = auto()
    TRUSTED_GUESTS = auto()
    CITABLE = auto()
    ISOLATED = auto()
    MODEL = auto()
    TOOLS = auto()
    OPEN_ENTRIES = auto()
    AUTO_SAVE = auto()


@dataclass(frozen=True, slots=True)
class Setting:
    id: SettingId
    title: str
    state: str  # "on", "review", "2 named"
    meaning: str
    choices: Mapping[str, str] = field(default_factory=dict)  # labels, by what `configure` takes
    people: tuple[str, ...] | None = None  # ids; `configure` takes "on ID" or "off ID"
    names: tuple[str, ...] | None = None  # typed in; `configure` takes "on NAME" or "off NAME"
    asks_first: str = ""
    why_not: str = ""


def settings_of(where: ScopeLabel, permissions: Permissions) -> list[Setting]:
    if where.scope.kind is ScopeKind.PERSONAL:
        return []
    policy = permissions.settings.policy
    who_changes = Setting(
        SettingId.POLICY,
        "Who can make changes",
        policy,
        _POLICIES[policy],
        {each: each.capitalize() for each in Policy},
        why_not=permissions.why_not("administer"),
    )
    rest = _of_org(where, permissions) if where.scope == ORG else _of_project(permissions)
    return [who_changes, *rest]


async def configure(admin: "Admin", scope: Scope, setting: SettingId, choice: str) -> None:  # noqa: C901
    word, _, name = choice.partition(" ")
    on = word == ON
    match setting:
        case SettingId.POLICY if choice in _POLICIES:
            await admin.set_policy(Policy(choice), scope)
        case SettingId.WRITE_MODE if choice == OFF or choice in map(str, _WRITE_MODE_MINUTES):
            await admin.set_write_mode(None if choice == OFF else timedelta(minutes=int(choice)))
        case _ if word not in (ON, OFF) or setting in (SettingId.POLICY, SettingId.WRITE_MODE):
            raise InvalidInput("That is not one of this setting's choices.")
        case SettingId.PERSONAL_MEMORY:
            await admin.set_personal_memory(on)
        case SettingId.MEMORY_ADMINS:
            await admin.set_memory_admin(name, on)
        case SettingId.TRUSTED_GUESTS:
            await admin.set_trusted_guest(name, on)
        case SettingId.CITABLE:
            await admin.set_citable(name, on)
        case SettingId.OPEN_ENTRIES if on:
            await admin.open_project(scope)
        case SettingId.AUTO_SAVE:
            await admin.set_auto_save(scope, on)
        case SettingId.ISOLATED:
            await admin.set_isolation(scope, on)
        case SettingId.MODEL:
            await admin.set_isolation(scope, model_allowed=on)
        case SettingId.TOOLS:
            await admin.set_isolation(scope, tools_allowed=on)


def _of_org(where: ScopeLabel, permissions: Permissions) -> Iterator[Setting]:
    settings, why_not = permissions.settings, permissions.why_not("administer")
    meaning = "Members keep entries that only they can see. Turning it off deletes nothing."
    yield _switch(
        SettingId.PERSONAL_MEMORY, "Personal memory", meaning, settings.personal_memory, why_not
    )
    yield _write_mode(where, why_not)
    yield _people(
        SettingId.MEMORY_ADMINS,
        "Memory admins",
        "Slack's own admins always are, and they can name others.",
        settings.memory_admins,
        permissions.why_not("name_admins"),
    )
    meaning = "The assistant answers openly in their channels. They still cannot ask or save."
    yield _people(
        SettingId.TRUSTED_GUESTS, "Trusted guests", meaning, settings.trusted_guests, why_not
    )
    yield Setting(
        SettingId.CITABLE,
        "Evidence that entries can cite",
        f"{len(settings.citable):,} allowed" if settings.citable else "none yet",
        "Entries can cite these as evidence: github:OWNER/REPO, linear:TEAM or jira:PROJECT.",
        names=tuple(sorted(settings.citable)),
        why_not=why_not,
    )


def _write_mode(where: ScopeLabel, why_not: str) -> Setting:
    setting, title = SettingId.WRITE_MODE, "Write mode"
    if standing := where.standing_approval:
        return Setting(setting, title, ON, f"{standing}.", {OFF: "End now"}, why_not=why_not)
    meaning = "Your agent changes org memory with no card, apart from protected entries."
    spans = {str(minutes): f"For {minutes} minutes" for minutes in _WRITE_MODE_MINUTES}
    return Setting(setting, title, OFF, meaning, spans, asks_first=meaning, why_not=why_not)


def _of_project(permissions: Permissions) -> Iterator[Setting]:
    settings = permissions.settings
    if permissions.open:
        yield Setting(
            SettingId.OPEN_ENTRIES,
            "Entries",
            "closed",
            "This channel is public now, but only its people from before can see its entries.",
            {ON: "Open entries"},
            asks_first="Everything saved while the channel was private opens, history included.",
        )
    why_not = permissions.why_not("isolate")
    meaning = "Only this channel's people see its entries, and nothing is saved elsewhere from it."
    yield _switch(SettingId.ISOLATED, "Isolation", meaning, settings.isolated, why_not)
    if settings.isolated:
        meaning = "This channel's messages and entries go to the language model, and to agents."
        yield _switch(SettingId.MODEL, "Model", meaning, settings.model_allowed, why_not)
        meaning = "The assistant calls the team's tools with what this channel knows."
        yield _switch(SettingId.TOOLS, "Tools", meaning, settings.tools_allowed, why_not)
    meaning = (
        "Agents and the assistant save sourced facts here without a card, announced with "
        "Undo. Never rules, addresses or other people's entries."
    )
    why_not = permissions.why_not("administer")
    yield _switch(SettingId.AUTO_SAVE, "Auto-save", meaning, bool(settings.auto_save), why_not)


def _switch(setting: SettingId, title: str, meaning: str, on: bool, why_not: str) -> Setting:
    now, then = (ON, OFF) if on else (OFF, ON)
    choices, consequence = {then: f"Turn {then}"}, f"While on: {meaning}"
    return Setting(setting, title, now, meaning, choices, asks_first=consequence, why_not=why_not)


def _people(
    setting: SettingId, title: str, meaning: str, ids: frozenset[str], why_not: str
) -> Setting:
    state = f"{len(ids):,} named" if ids else "nobody named"
    return Setting(setting, title, state, meaning, people=tuple(sorted(ids)), why_not=why_not)
