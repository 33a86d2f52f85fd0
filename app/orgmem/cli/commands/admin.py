"""Projects, settings, evidence and tokens of this machine's org. Every change to one is audited."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from datetime import timedelta
from enum import StrEnum
from typing import Annotated

from cyclopts import Parameter

from orgmem.cli import json_output
from orgmem.cli.drawing import draw_heading, indented, prose, table
from orgmem.cli.keyboard import check_is_person, require_yes
from orgmem.cli.options import THIS_MACHINE, USUAL, AsJson, Machine, ProjectName, Which, number
from orgmem.cli.terminal import UsageError, dim, done, key_style, show, tell
from orgmem.domain.scopes import ORG, Policy, Scope
from orgmem.memory.admin import Admin
from orgmem.memory.citations import check_citations
from orgmem.memory.org import Org
from orgmem.memory.session import Session
from orgmem.memory.tokens import DEFAULT_DAYS
from orgmem.views.settings import settings_of
from orgmem.views.tokens import SHOWN_ONCE, token_access, token_item
from orgmem.views.words import audience, dotted


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


State = Annotated[Switch, Parameter(help="Switch it on or off.")]
Project = Annotated[str, Parameter(metavar="NAME", help="Which project.")]
Citable = Annotated[str, Parameter(help="Such as github:acme/ops, linear:ENG or jira:OPS.")]
Person = Annotated[str, Parameter(metavar="MEMBER_ID", help="A Slack id, such as U012AB3CD.")]


async def projects(*, which: Which = USUAL, as_json: AsJson = False) -> None:
    """Those that you may see. Saving with a new --project NAME starts one."""
    if server := which.target.server:
        async with server.connect() as remote:
            labels = list((await remote.whoami()).projects)
    else:
        async with which.operator() as session:
            labels = await session.projects.visible()
    if as_json:
        json_output.show_json([asdict(label) for label in labels])
    elif labels:
        rows = [(key_style(p.name), p.readers, p.standing_approval or "") for p in labels]
        show(*table(("project", "visible to", "standing approval"), rows))
    else:
        show("There are no projects yet.")


async def show_settings(
    *, project: ProjectName = None, machine: Machine = THIS_MACHINE, as_json: AsJson = False
) -> None:
    async with machine.operator(project) as session:
        await _show(session, as_json)


async def policy(
    policy: Annotated[Policy, Parameter(help="The policy.")],
    /,
    *,
    project: ProjectName = None,
    machine: Machine = THIS_MACHINE,
) -> None:
    """Under open, members confirm their own proposals, but rules and procedures need an admin.
    Under review, an admin approves everything. Under admins, members only read.
    """
    async with _changing(machine, project) as (admin, scope):
        await admin.set_policy(policy, scope)


async def personal_memory(state: State, /, *, machine: Machine = THIS_MACHINE) -> None:
    """Off hides everyone's personal entries, and deletes none."""
    async with _changing(machine) as (admin, _):
        await admin.set_personal_memory(state is Switch.ON)


async def memory_admin(person: Person, state: State, /, *, machine: Machine = THIS_MACHINE) -> None:
    async with _changing(machine) as (admin, _):
        await admin.set_memory_admin(person, state is Switch.ON)


async def trusted_guest(
    person: Person, state: State, /, *, machine: Machine = THIS_MACHINE
) -> None:
    """A channel with only trusted guests is answered openly. They still cannot ask or save."""
    async with _changing(machine) as (admin, _):
        await admin.set_trusted_guest(person, state is Switch.ON)


async def isolate(
    state: State,
    /,
    *,
    project: Project,
    model: Annotated[bool | None, Parameter(negative="--no-model")] = None,
    tools: Annotated[bool | None, Parameter(negative="--no-tools")] = None,
    machine: Machine = THIS_MACHINE,
) -> None:
    """It still reads org memory, but nothing goes from it to the org or to personal memory.

    At first the model is allowed and tools are not. Later, what you leave out stays as it is.

    Args:
        model: Whether the model may be called there.
        tools: Whether the team's tools may be called there.
    """
    async with _changing(machine, project) as (admin, scope):
        await admin.set_isolation(
            scope, state is Switch.ON, model_allowed=model, tools_allowed=tools
        )


async def open_project(*, project: Project, machine: Machine = THIS_MACHINE) -> None:
    """When a private channel turns public, its entries stay closed until someone opens them."""
    async with _changing(machine, project) as (admin, scope):
        await admin.open_project(scope)


async def auto_save(state: State, /, *, project: Project, machine: Machine = THIS_MACHINE) -> None:
    """Only sourced facts: never rules, addresses or others' entries. On needs a terminal."""
    async with _changing(machine, project, create=state is Switch.ON) as (admin, scope):
        if state is Switch.ON:
            await _approve_in_advance("Let agents save facts to this project with no card?")
        await admin.set_auto_save(scope, state is Switch.ON)


async def write_mode(
    minutes: Annotated[str, Parameter(metavar="MINUTES|off", help="Up to 60.")],
    /,
    *,
    machine: Machine = THIS_MACHINE,
) -> None:
    """It covers org memory, apart from protected entries. Starting it needs a terminal."""
    if minutes != Switch.OFF and not (minutes.isdecimal() and len(minutes) < 6):
        raise UsageError("Give a number of minutes, or off.")
    duration = None if minutes == Switch.OFF else timedelta(minutes=int(minutes))
    async with _changing(machine) as (admin, _):
        if duration:
            await _approve_in_advance(f"Let your agent write with no cards for {minutes} minutes?")
        await admin.set_write_mode(duration)


async def evidence(*, machine: Machine = THIS_MACHINE, as_json: AsJson = False) -> None:
    async with machine.operator() as session:
        names = sorted((await session.admin.permissions()).settings.citable)
    if as_json:
        json_output.show_json(names)
    else:
        show(*names or ["Nothing may be cited yet. orgmem evidence allow NAME changes that."])


async def allow(name: Citable, /, *, machine: Machine = THIS_MACHINE) -> None:
    async with machine.operator() as session:
        await session.admin.set_citable(name, True)
    show(done(f"Entries may now cite {name}."))


async def forbid(name: Citable, /, *, machine: Machine = THIS_MACHINE) -> None:
    async with machine.operator() as session:
        await session.admin.set_citable(name, False)
    show(done(f"Entries may no longer cite {name}."))


async def check_evidence(*, machine: Machine = THIS_MACHINE, as_json: AsJson = False) -> None:
    """orgmem serve does this in the background."""
    async with Org(machine.settings) as org:
        standing = await check_citations(org.resources, older_than=timedelta())
    if as_json:
        json_output.show_json(standing)
    else:
        counts = dotted(*(f"{count:,} {status}" for status, count in standing.items()))
        show(counts or "No entry cites anything.")


async def list_tokens(*, machine: Machine = THIS_MACHINE, as_json: AsJson = False) -> None:
    """Everyone's, at this server. The tokens themselves are not kept, so they cannot be shown."""
    async with machine.operator() as session:
        tokens = await session.tokens.list()
    if as_json:
        json_output.show_json([token.model_dump(mode="json") for token in tokens])
    elif tokens:
        rows = [(key_style(i.key), i.label, dotted(*i.details)) for i in map(token_item, tokens)]
        show(*table(("id", "name", "details"), rows))
    else:
        show("No token is in use at this server. orgmem tokens create makes one.")


async def create_token(
    name: str = "agent",
    /,
    *,
    can_propose: bool = False,
    service: bool = False,
    days: Annotated[int, number()] = DEFAULT_DAYS,
    machine: Machine = THIS_MACHINE,
    as_json: AsJson = False,
) -> None:
    """It is printed once, alone on standard output.

    $ orgmem tokens create laptop --can-propose | orgmem login http://127.0.0.1:8080
    $ orgmem tokens create payouts-ci --service

    Args:
        name: What it is for.
        can_propose: Let it propose changes as well as read.
        service: For CI: it reads only, belongs to no person, and outlasts whoever made it.
        days: How long it lasts.
    """
    async with machine.operator() as session:
        issued = await session.tokens.issue(
            name, can_propose=can_propose, days=days, service=service
        )
    token = issued.token
    if as_json:
        json_output.show_json(token.model_dump(mode="json") | {"token": issued.secret})
        return
    access = token_access(token.can_propose)
    tell(done(f"Token {token.id}: {access}, until {token.expires_at:%Y-%m-%d}."))
    tell(dim(f"  {SHOWN_ONCE} Give it to orgmem login, or put it in ORGMEM_TOKEN."))
    show(issued.secret)


async def revoke_token(
    token_id: Annotated[str, Parameter(metavar="ID", help="As orgmem tokens lists it.")],
    /,
    *,
    machine: Machine = THIS_MACHINE,
) -> None:
    """It counts from the token's next request."""
    async with machine.operator() as session:
        await session.tokens.revoke(token_id)
    show(done(f"Revoked token {token_id}."))


async def _approve_in_advance(question: str) -> None:
    check_is_person("give a standing approval")
    await require_yes(question)


@asynccontextmanager
async def _changing(
    machine: Machine, project: str | None = None, *, create: bool = False
) -> AsyncIterator[tuple[Admin, Scope]]:
    """Afterwards, shows how the settings now stand."""
    async with machine.operator(project, create=create) as session:
        yield session.admin, session.place.project or ORG
        await _show(session)


async def _show(session: Session, as_json: bool = False) -> None:
    scope = session.place.project or ORG
    where, permissions = await session.read.label(scope), await session.admin.permissions(scope)
    if as_json:
        json_output.show_json({"scope": scope, **permissions.settings.model_dump(mode="json")})
        return
    show(draw_heading(where.name, *audience(where)))
    for setting in settings_of(where, permissions):
        show((key_style(setting.title), f"  {', '.join(setting.people or ()) or setting.state}"))
        show(*indented(map(dim, prose(setting.meaning, margin=2))))
