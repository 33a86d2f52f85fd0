"""Which memory a command is about: flags beat the binding, which beats a sole profile."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from orgmem.api.profiles import Binding, Profile, bindings_in, folders_around, profiles_in
from orgmem.cli.terminal import UsageError
from orgmem.domain.errors import Misconfigured
from orgmem.domain.people import Door
from orgmem.domain.scopes import ORG, Scope, ScopeKind
from orgmem.settings import Settings

if TYPE_CHECKING:
    from orgmem.api.results import AgentMemory
    from orgmem.memory.session import Session

ProjectName = Annotated[
    str | None, Option("--project", metavar="NAME", help="Use this project's memory.")
]
ProfileName = Annotated[
    str | None, Option("--profile", metavar="NAME", help="Use this profile's server.")
]
Local = Annotated[bool, Option("--local", help="Use this machine's memory, not a profile's.")]


@dataclass(frozen=True)
class Target:
    """A server or this machine, and maybe a project there."""

    settings: Settings
    project: ProjectName = None
    profile: ProfileName = None
    local: Local = False

    def __post_init__(self) -> None:
        if self.local and self.profile is not None:
            raise UsageError("Give --profile or --local, not both.")

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        return profiles_in(self.settings.home).read()

    @cached_property
    def bound(self) -> tuple[Path, Binding] | None:
        table = bindings_in(self.settings.home).read()
        folders = folders_around() if table else ()
        return next(((f, table[str(f)]) for f in folders if str(f) in table), None)

    @property
    def profile_name(self) -> str | None:
        """`None` is this machine's memory."""
        if self.local or self.profile is not None:
            return self.profile
        if self.bound and self.bound[1].off:
            raise Misconfigured(
                "This repository is bound to no memory. Give --profile or --local, or unbind it."
            )
        return self.bound[1].profile if self.bound else self.sole_profile_name

    @property
    def sole_profile_name(self) -> str | None:
        if len(self.profiles) > 1:
            raise Misconfigured(
                f"You have several profiles: {', '.join(self.profiles)}. "
                "Choose with --profile or --local, or once for this repository with orgmem bind."
            )
        return next(iter(self.profiles), None)

    @property
    def server(self) -> Profile | None:
        name = self.profile_name
        if name is not None and name not in self.profiles:
            missing = "There is no such profile" if self.profile else f"The profile {name} is gone"
            raise Misconfigured(f"{missing}. orgmem profiles lists them; orgmem login makes one.")
        return None if name is None else self.profiles[name]

    @property
    def project_name(self) -> str | None:
        """A bound project belongs to the bound profile, and is not looked for on another."""
        if self.project is None and self.bound and self.bound[1].profile == self.profile_name:
            return self.bound[1].project
        return self.project

    @asynccontextmanager
    async def memory(self) -> AsyncIterator["AgentMemory"]:
        """A profile's server or this machine, behind one protocol."""
        if server := self.server:
            async with server.connect(self.project_name) as remote:
                yield remote
        else:
            from orgmem.api.local import LocalMemory

            async with self.session() as session:
                yield LocalMemory(session, self.settings.org)

    @asynccontextmanager
    async def session(self, *, create: bool = False) -> AsyncIterator["Session"]:
        """For what no token can do. Whoever means a server never gets a local answer."""
        if self.server:
            raise Misconfigured(
                f"That works only in Slack or at the server, and the profile {self.profile_name} "
                "is in use here. For this machine's own memory, add --local."
            )
        # A bound project need not have an entry yet; a mistyped --project must not look empty.
        may_be_new = create or self.project is None
        async with operator(self.settings, self.project_name, create=may_be_new) as session:
            yield session


@dataclass(frozen=True)
class Where(Target):
    """A target, and maybe one scope of it."""

    personal: Annotated[bool, Option("--personal", help="Use your personal memory.")] = False
    org: Annotated[bool, Option("--org", help="Use org memory, not the bound project's.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.project is not None) + self.personal + self.org > 1:
            raise UsageError("Give only one of --project, --personal and --org.")

    @property
    def named_scope(self) -> ScopeKind | None:
        if self.project is not None:
            return ScopeKind.PROJECT
        return ScopeKind.PERSONAL if self.personal else ScopeKind.ORG if self.org else None

    @property
    def scope_kind(self) -> ScopeKind:
        """Where a write goes."""
        return self.named_scope or (ScopeKind.PROJECT if self.project_name else ScopeKind.ORG)

    @asynccontextmanager
    async def as_operator(self, *, create: bool = False) -> AsyncIterator[tuple["Session", Scope]]:
        async with self.session(create=create) as session:
            scopes = {
                ScopeKind.PERSONAL: session.personal_scope,
                ScopeKind.PROJECT: session.place.project,
            }
            yield session, scopes.get(self.scope_kind) or ORG


@asynccontextmanager
async def operator(
    settings: Settings, project: str | None = None, *, create: bool = False
) -> AsyncIterator["Session"]:
    from orgmem.memory.org import Org  # a command that goes to a server has no use for Redis

    async with Org(settings) as org:
        session = org.operator(Door.CLI)
        yield session if project is None else await session.in_project(project, create=create)
