"""An org's memory as one process holds it, and the sessions that doors get from it."""

import asyncio
import getpass
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from orgmem import guard
from orgmem.domain.errors import Error, Misconfigured, Unauthorized
from orgmem.domain.people import Actor, ActorKind, Directory, Door
from orgmem.domain.policy import NotAMember, full_member
from orgmem.domain.records import utc_now
from orgmem.domain.scopes import ORG, Place
from orgmem.domain.whois import Holdings
from orgmem.memory.access import Access, place_of
from orgmem.memory.resources import NoDirectory, Resources
from orgmem.memory.session import Session
from orgmem.memory.tokens import token_for
from orgmem.settings import Settings
from orgmem.store.servers import Server
from orgmem.store.store import Store, server_for


@dataclass(frozen=True, slots=True)
class Health:
    server: str  # which Redis, and how durable it is
    org_entries: int
    max_entries: int


class Org:
    """`async with Org(settings) as org`. It connects on first use, and again after any fault."""

    def __init__(
        self,
        settings: Settings,
        directory: Directory | None = None,
        *,
        clock: Callable[[], datetime] = utc_now,
        server: Server | None = None,
    ) -> None:
        store = Store(server or server_for(settings), settings.org)
        self.resources = Resources(settings, store, directory or NoDirectory(), clock)
        self.settings = settings
        self.scratch = store.scratch

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.resources.search.close()
        await self.resources.store.connection.close()

    def operator(self, door: Door) -> Session:
        """Whoever holds the Redis connection, under their login name."""
        return self.session(Actor.at_server(_login(), ActorKind.OPERATOR, door))

    def local_agent(self) -> Session:
        """The operator's agent: it reads the org and its bound project, and only proposes."""
        return self.session(Actor.at_server(_login(), ActorKind.AGENT, Door.MCP))

    def session(self, actor: Actor) -> Session:
        return Session(Access(self.resources, actor, Place()))

    async def member(self, person_id: str, door: Door = Door.SLACK) -> Session:
        """A Slack member where nobody else reads along. Anyone else gets `NotAMember`."""
        return self.session(await self._member(person_id, door))

    async def member_in(
        self, person_id: str, channel_id: str, *, shared_outside: bool = False, fresh: bool = False
    ) -> Session:
        """A Slack member in a channel. If `place.is_private`, only they may be shown the answer.

        `shared_outside` is what the event itself says, which may be newer than any look-up.
        """
        actor = await self._member(person_id)
        place = await place_of(
            self.resources, channel_id, shared_outside=shared_outside, fresh=fresh
        )
        return Session(Access(self.resources, actor, place))

    async def agent(self, secret: str, door: Door) -> Session:
        """The agent that holds this token, if its person is still a full member."""
        token = await token_for(self.resources, secret)
        actor = token.owner.model_copy(update={"kind": ActorKind.AGENT, "door": door})
        access = Access(self.resources, actor, Place(), token)
        try:
            await access.member(actor)
        except NotAMember:
            raise Unauthorized("That token's owner is no longer a full member.") from None
        return Session(access)

    async def tie_to_workspace(self, workspace_id: str) -> tuple[str, ...] | None:
        """The first time, returns the keys that the workspace's members can now read."""
        store = self.resources.store

        async def attempt() -> tuple[str, ...] | None:
            head = await store.heads.read()
            if head.workspace_id == workspace_id:
                return None
            if head.workspace_id:
                raise Misconfigured(
                    f"This org belongs to the Slack workspace {head.workspace_id}, and the bot's "
                    f"token to {workspace_id}. Give this workspace an ORGMEM_ORG of its own."
                )
            snapshot = await store.entries.snapshot(head.states[ORG])
            transaction = store.transaction(head)
            transaction.tie_to_workspace(workspace_id)
            await transaction.commit()
            return tuple(sorted(snapshot.by_key))

        return await self.resources.decide(attempt)

    async def health(self) -> Health:
        """Raises whatever a read would."""
        store = self.resources.store
        await store.heads.read()
        count = (await store.entries.lookup(ORG, [])).live_count
        return Health(store.connection.server.description, count, self.settings.max_entries)

    async def warm_up(self) -> None:
        """For a process that lasts: load now what a first request would otherwise wait for."""
        await asyncio.to_thread(guard.warm_up)
        await self.resources.search.warm_up()
        store = self.resources.store
        with suppress(Error):  # that request will then say what is wrong
            snapshot = await store.entries.snapshot((await store.heads.read()).states[ORG])
            await snapshot.indexed(Holdings)
            await self.resources.search.prepare(snapshot)

    async def _member(self, person_id: str, door: Door = Door.SLACK) -> Actor:
        return full_member(await self.resources.directory.person(person_id)).as_actor(door)


async def stop_embedded_server(settings: Settings) -> bool:
    """False if none was running."""
    from orgmem.store.embedded import EmbeddedServer  # it needs POSIX, as `server_for` explains

    return await EmbeddedServer(settings.home).stop()


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid{os.getuid()}"
