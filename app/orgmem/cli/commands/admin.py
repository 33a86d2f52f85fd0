"""Settings of this machine's org and its projects. Every change to one is audited."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from datetime import timedelta
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from orgmem.cli import records
from orgmem.cli.drawing.entries import heading
from orgmem.cli.drawing.layout import table
from orgmem.cli.keyboard import check_is_person, require_yes
from orgmem.cli.options import AsJson
from orgmem.cli.targets import ProjectName, Target, operator
from orgmem.cli.terminal import UsageError, key_style, show
from orgmem.domain.scopes import ORG, Policy, Scope, ScopeLabel, ScopeSettings
from orgmem.memory.admin import Admin
from orgmem.memory.session import Session
from orgmem.settings import Settings


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


State = Annotated[
    Switch, Argument(metavar="on|off", case_sensitive=False, help="Switch it on or off.")
]
Project = Annotated[str, Option("--project", metavar="NAME", help="Which project.")]
Person = Annotated[str, Argument(metavar="MEMBER_ID", help="A Slack id, such as U012AB3CD.")]


async def projects(target: Target, as_json: AsJson = False) -> None:
    """Those that you may see. Saving with a new --project NAME starts one."""
    if server := target.server:
        async with server.connect() as remote:
            labels = list((await remote.whoami()).projects)
    else:
        async with operator(target.settings) as session:
            labels = await session.projects.visible()
    if as_json:
        records.show_json([asdict(label) for label in labels])
    elif labels:
        rows = [(key_style(p.name), p.readers, p.standing_approval or "") for p in labels]
        show(*table(("project", "visible to", "standing approval"), rows))
    else:
        show("There are no projects yet.")


async def show_settings(
    settings: Settings, project: ProjectName = None, as_json: AsJson = False
) -> None:
    async with operator(settings, project) as session:
        await _show(session, as_json)


async def policy(
    policy: Annotated[
        Policy, Argument(metavar="open|review|admins", case_sensitive=False, help="The policy.")
    ],
    settings: Settings,
    project: ProjectName = None,
) -> None:
    """Under open, members confirm their own proposals, but rules and procedures need an admin.
    Under review, an admin approves everything. Under admins, members only read.
    """
    async with _changing(settings, project) as (admin, scope):
        await admin.set_policy(policy, scope)


async def personal_memory(state: State, settings: Settings) -> None:
    """Off hides everyone's personal entries, and deletes none."""
    async with _changing(settings) as (admin, _):
        await admin.set_personal_memory(state is Switch.ON)


async def memory_admin(person: Person, state: State, settings: Settings) -> None:
    async with _changing(settings) as (admin, _):
        await admin.set_memory_admin(person, state is Switch.ON)


async def trusted_guest(person: Person, state: State, settings: Settings) -> None:
    """A channel with only trusted guests is answered openly. They still cannot ask or save."""
    async with _changing(settings) as (admin, _):
        await admin.set_trusted_guest(person, state is Switch.ON)


async def isolate(
    state: State,
    project: Project,
    settings: Settings,
    model: Annotated[bool | None, Option(help="Whether the model may be called there.")] = None,
    tools: Annotated[
        bool | None, Option(help="Whether the team's tools may be called there.")
    ] = None,
) -> None:
    """It still reads org memory, but nothing goes from it to the org or to personal memory.

    At first the model is allowed and tools are not. Later, what you leave out stays as it is.
    """
    async with _changing(settings, project) as (admin, scope):
        now = (await admin.permissions(scope)).settings
        await admin.set_isolation(
            scope,
            state is Switch.ON,
            model_allowed=now.model_allowed if model is None else model,
            tools_allowed=now.tools_allowed if tools is None else tools,
        )


async def open_project(project: Project, settings: Settings) -> None:
    """When a private channel turns public, its entries stay closed until someone opens them."""
    async with _changing(settings, project) as (admin, scope):
        await admin.open_project(scope)


async def auto_save(state: State, project: Project, settings: Settings) -> None:
    """Only sourced facts: never rules, addresses or others' entries. On needs a terminal."""
    async with _changing(settings, project, create=state is Switch.ON) as (admin, scope):
        if state is Switch.ON:
            await _approve_in_advance("Let agents save facts to this project with no card?")
        await admin.set_auto_save(scope, state is Switch.ON)


async def write_mode(
    minutes: Annotated[str, Argument(metavar="MINUTES|off", help="Up to 60.")], settings: Settings
) -> None:
    """It covers org memory, apart from protected entries. Starting it needs a terminal."""
    if minutes != Switch.OFF and not (minutes.isdecimal() and len(minutes) < 6):
        raise UsageError("Give a number of minutes, or off.")
    duration = None if minutes == Switch.OFF else timedelta(minutes=int(minutes))
    async with _changing(settings) as (admin, _):
        if duration:
            await _approve_in_advance(f"Let your agent write with no cards for {minutes} minutes?")
        await admin.set_write_mode(duration)


async def _approve_in_advance(question: str) -> None:
    check_is_person("give a standing approval")
    await require_yes(question)


@asynccontextmanager
async def _changing(
    settings: Settings, project: str | None = None, *, create: bool = False
) -> AsyncIterator[tuple[Admin, Scope]]:
    """Afterwards, shows how the settings now stand."""
    async with operator(settings, project, create=create) as session:
        yield session.admin, session.place.project or ORG
        await _show(session)


async def _show(session: Session, as_json: bool = False) -> None:
    scope = session.place.project or ORG
    where, settings = (
        await session.read.label(scope),
        (await session.admin.permissions(scope)).settings,
    )
    if as_json:
        records.show_json({"scope": scope, **settings.model_dump(mode="json")})
    else:
        rows = [(key_style(name), value) for name, value in _described(where, settings)]
        show(heading(where, f"visible to {where.readers}"), *table(("setting", "now"), rows))


def _described(where: ScopeLabel, settings: ScopeSettings) -> Iterator[tuple[str, str]]:
    yield "policy", settings.policy
    if where.scope == ORG:
        yield "personal-memory", _switch(settings.personal_memory)
        yield "memory-admin", ", ".join(sorted(settings.memory_admins)) or "Slack's admins only"
        yield "trusted-guest", ", ".join(sorted(settings.trusted_guests)) or "none"
        yield "write-mode", where.standing_approval or Switch.OFF
    else:
        uses = f"model {_switch(settings.model_allowed)}, tools {_switch(settings.tools_allowed)}"
        yield "isolate", f"on: {uses}" if settings.isolated else Switch.OFF
        yield "auto-save", _switch(settings.auto_save is not None)


def _switch(on: bool) -> str:
    return Switch.ON if on else Switch.OFF
