"""Arguments and options that several commands share. A dataclass is a group of options.

What they need only when they are used is imported then, so that `--help` is quick.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, Token

from orgmem.cli.terminal import UsageError, warn
from orgmem.domain.people import Door
from orgmem.domain.records import utc_now
from orgmem.domain.scopes import Scope, ScopeKind

if TYPE_CHECKING:
    from orgmem.api.target import Target
    from orgmem.domain.dates import Span
    from orgmem.memory.session import Session
    from orgmem.settings import Settings


def number(least: float = -inf, most: float = inf) -> Parameter:
    """A whole one. Left to itself, cyclopts would round 1.5."""

    def convert(_: object, tokens: Sequence[Token]) -> int:
        value = int(tokens[-1].value)
        if not least <= value <= most:
            raise ValueError
        return value

    return Parameter(converter=convert, metavar="N")


Name = Annotated[str | None, Parameter(metavar="NAME")]
Date = Annotated[str | None, Parameter(metavar="DATE")]
Text = Annotated[str | None, Parameter(metavar="TEXT")]
File = Annotated[Path | None, Parameter(metavar="PATH")]

Key = Annotated[str, Parameter(help="The entry's key.")]
ProjectName = Annotated[Name, Parameter(help="Use this project's memory.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON, for programs.")]
Yes = Annotated[bool, Parameter(help="Confirm without being asked.")]
Override = Annotated[bool, Parameter(help="Change a protected entry alone. This is audited.")]
AsWritten = Annotated[bool, Parameter(help="Save an address that looks malformed, with --yes.")]
Reason = Annotated[Text, Parameter(help="Why, for the history and the audit log.")]
Limit = Annotated[int | None, number(1), Parameter(help="Show at most this many, from 1 up.")]
ExpectRevision = Annotated[
    int | None,
    number(0),
    Parameter(help="Refuse unless the entry is at this revision; 0 for a new key."),
]


@Parameter(name="*")
@dataclass(frozen=True)
class Machine:
    """For a command that always means this machine."""

    env_file: Annotated[File, Parameter(help="Read settings from it.")] = None

    @cached_property
    def settings(self) -> "Settings":
        from orgmem.settings import load_settings

        return load_settings(self.env_file)

    @asynccontextmanager
    async def operator(
        self, project: str | None = None, *, create: bool = False
    ) -> AsyncIterator["Session"]:
        """Whatever the folder is bound to."""
        from orgmem.memory.org import Org

        if self.settings.url and not isinstance(self, Which):
            warn("This command works on this machine's memory, and not on ORGMEM_URL's.")
        async with Org(self.settings) as org:
            session = org.operator(Door.CLI)
            yield session if project is None else await session.in_project(project, create=create)


@dataclass(frozen=True)
class Which(Machine):
    """A server or this machine, and maybe a project there."""

    project: ProjectName = None
    profile: Annotated[Name, Parameter(help="Use this profile's server.")] = None
    local: Annotated[bool, Parameter(help="Use this machine's memory, not a server's.")] = False

    def __post_init__(self) -> None:
        if self.local and self.profile is not None:
            raise UsageError("Give --profile or --local, not both.")

    @cached_property
    def target(self) -> "Target":
        from orgmem.api.target import Target

        return Target(self.settings, self.project, self.profile, self.local)


@dataclass(frozen=True)
class Where(Which):
    """A memory, and maybe one part of it."""

    personal: Annotated[bool, Parameter(help="Use your personal memory.")] = False
    org: Annotated[bool, Parameter(help="Use org memory, not the bound project's.")] = False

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
        return self.named_scope or (
            ScopeKind.PROJECT if self.target.project_name else ScopeKind.ORG
        )

    @asynccontextmanager
    async def session(self, *, create: bool = False) -> AsyncIterator[tuple["Session", Scope]]:
        """For what no token can do. It refuses if a server is meant."""
        from orgmem.api.local import scope_of

        async with self.target.session(create=create) as session:
            yield session, scope_of(session, self.named_scope)


@Parameter(name="*")
@dataclass(frozen=True)
class Consent:
    """How a change is confirmed and reported."""

    yes: Yes = False
    override_protection: Override = False
    as_json: AsJson = False


# What each group holds when none of its options is given.
THIS_MACHINE, USUAL, HERE, ASK = Machine(), Which(), Where(), Consent()


def days(text: str, *, ahead: bool = False) -> "Span":
    from orgmem.domain.dates import parse_span

    return parse_span(text, utc_now().date(), ahead=ahead)
