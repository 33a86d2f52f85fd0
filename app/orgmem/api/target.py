"""Which memory is meant. Flags beat ORGMEM_URL, which beats a binding, which beats a sole profile.

Whoever means a server never gets an answer from this machine.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from orgmem.api.profiles import Binding, Profile, bindings_in, folders_around, profiles_in
from orgmem.domain.errors import InvalidInput, Misconfigured
from orgmem.domain.people import Door
from orgmem.settings import Settings

if TYPE_CHECKING:
    from orgmem.api.results import AgentMemory
    from orgmem.memory.session import Session


@dataclass(frozen=True)
class Target:
    """A server or this machine, and maybe a project there."""

    settings: Settings
    project: str | None = None
    profile: str | None = None
    local: bool = False

    def __post_init__(self) -> None:
        if self.local and self.profile is not None:
            raise InvalidInput("Give --profile or --local, not both.")

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        return profiles_in(self.settings.home).read()

    @cached_property
    def bound(self) -> tuple[Path, Binding] | None:
        table = bindings_in(self.settings.home).read()
        folders = folders_around() if table else ()
        return next(((f, table[str(f)]) for f in folders if str(f) in table), None)

    @cached_property
    def server(self) -> Profile | None:
        """`None` is this machine's memory."""
        name = self.profile_name
        if name is None:
            return self._from_environment()
        if name not in self.profiles:
            missing = "There is no such profile" if self.profile else f"The profile {name} is gone"
            raise Misconfigured(f"{missing}. orgmem profiles lists them; orgmem login makes one.")
        return self.profiles[name]

    @property
    def server_name(self) -> str:
        name = self.profile_name
        return "the server that ORGMEM_URL names" if name is None else f"the profile {name}"

    @property
    def profile_name(self) -> str | None:
        if self._has_flag:
            return self.profile
        if self.bound and self.bound[1].off:
            raise Misconfigured(
                "This repository is bound to no memory. Give --profile or --local, or unbind it."
            )
        if self.settings.url:
            return None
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
    def project_name(self) -> str | None:
        """A bound project is not looked for in another memory that a flag names."""
        if self.project is not None or not self.bound:
            return self.project
        binding = self.bound[1]
        is_elsewhere = self._has_flag and (binding.url or binding.profile != self.profile)
        return None if is_elsewhere else binding.project

    def as_binding(self) -> Binding:
        """With no flag it keeps the memory in use, or takes the sole profile if that was none."""
        target = self
        if self.bound and self.bound[1].off and not self._has_flag:
            if self.settings.url:
                return Binding(url=self._at(self.settings.url).url, project=self.project)
            sole = self.sole_profile_name
            target = replace(self, profile=sole, local=sole is None)
        server, name = target.server, target.profile_name
        url = server.url if server and name is None else None
        return Binding(profile=name, url=url, project=self.project)

    def check_is_local(self) -> None:
        if self.server:
            raise Misconfigured(
                f"That works only in Slack or at the server, and {self.server_name} is in use "
                "here. For this machine's own memory, add --local."
            )

    @asynccontextmanager
    async def memory(self, door: Door = Door.CLI) -> AsyncIterator["AgentMemory"]:
        """A server, or this machine as its operator, behind one protocol."""
        if self.server:
            async with self.server.connect(self.project_name) as remote:
                yield remote
        else:
            from orgmem.api.local import LocalMemory

            async with self.session(door) as session:
                yield LocalMemory(session, self.settings.org)

    @asynccontextmanager
    async def agent(self) -> AsyncIterator["AgentMemory"]:
        """As `memory`, but never the operator."""
        if self.server:
            async with self.memory() as remote:
                yield remote
        else:
            from orgmem.api.local import LocalMemory
            from orgmem.memory.org import Org

            async with Org(self.settings) as org:
                yield LocalMemory(org.local_agent(), self.settings.org, self.project_name)

    @asynccontextmanager
    async def session(
        self, door: Door = Door.CLI, *, create: bool = False
    ) -> AsyncIterator["Session"]:
        """The operator's, for what no token can do."""
        self.check_is_local()
        from orgmem.memory.org import Org  # a command that goes to a server has no use for Redis

        # A bound project need not have an entry yet; a mistyped --project must not look empty.
        project, may_be_new = self.project_name, create or self.project is None
        async with Org(self.settings) as org:
            session = org.operator(door)
            if project is not None:
                session = await session.in_project(project, create=may_be_new)
            yield session

    @property
    def _has_flag(self) -> bool:
        return self.local or self.profile is not None

    def _from_environment(self) -> Profile | None:
        """Half of the pair is a mistake, unless a flag or a binding chose this machine."""
        url, token = self.settings.url, self.settings.token
        if self.local:
            return None
        if url:
            return self._at(url)
        if self.bound and self.bound[1].url:
            raise Misconfigured(
                f"This repository is bound to {self.bound[1].url}. Set ORGMEM_URL and "
                "ORGMEM_TOKEN, or run orgmem login and bind it again."
            )
        if token and not self.bound:
            raise Misconfigured(
                "ORGMEM_TOKEN is set, but ORGMEM_URL is not. Set it to your team's server, "
                "or add --local for this machine's own memory."
            )
        return None

    def _at(self, typed_url: str) -> Profile:
        from orgmem.api.client import server_url

        try:
            url = server_url(typed_url)
        except InvalidInput as error:
            raise Misconfigured(f"ORGMEM_URL: {error}") from None
        if self.settings.token:
            return Profile(url=url, token=self.settings.token)
        if known := [profile for profile in self.profiles.values() if profile.url == url]:
            return known[0]
        raise Misconfigured(
            "ORGMEM_URL is set, but ORGMEM_TOKEN is not. Set it to a token for that server, "
            "or add --local for this machine's own memory."
        )
