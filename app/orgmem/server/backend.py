"""What stands behind the server: an org and, if Slack is set up, the bot."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field
from starlette.requests import Request
from yarl import URL

from orgmem.api.local import LocalMemory
from orgmem.domain.errors import Error, Unauthorized, Unreachable
from orgmem.domain.people import Door
from orgmem.domain.records import Record
from orgmem.memory.console import (
    ADDRESS_LIFETIME,
    LOOPBACK_NAMES,
    announce_address,
    withdraw_address,
)
from orgmem.memory.org import Org
from orgmem.settings import Settings

if TYPE_CHECKING:
    from orgmem.slack.bot import Bot

MCP, SLACK = "/mcp", "/slack/events"
RESOURCE_METADATA = f"/.well-known/oauth-protected-resource{MCP}"
ORG_HEADER = "Orgmem-Org"  # on /healthz
OK = "ok"
NO_SLACK = "not set up"
_PROBE_SECONDS = 3
_RETRY_SECONDS = 10


class HealthReport(Record):
    status: str = Field(description="`ok` or `failing`.")
    redis: str = Field(description="`ok`, or what is wrong.")
    slack: str = Field(description="`ok`, `not set up`, or what is wrong.")


@dataclass(frozen=True)
class Backend:
    org: Org
    listening_at: str
    bot: "Bot | None" = None

    @property
    def address(self) -> str:
        """Where people and agents reach this server."""
        return (self.org.settings.public_url or self.listening_at).rstrip("/")

    @cached_property
    def origins(self) -> set[str]:
        """What a browser calls this server's own pages."""
        local = URL(self.listening_at)
        urls = [URL(self.address), *map(local.with_host, LOOPBACK_NAMES)]
        return {str(url.origin()) for url in urls}

    @cached_property
    def audiences(self) -> set[str]:
        return {address + MCP for address in (self.address, *self.origins)}

    @cached_property
    def offers_oauth(self) -> bool:
        """It needs https or loopback, and its documents are at the root of a host."""
        url = URL(self.address)
        is_private = url.scheme == "https" or url.host in LOOPBACK_NAMES
        return is_private and url.path == "/"

    def address_for(self, request: Request) -> str:
        """With no public address, a client may know this machine by another of its names."""
        origin = f"http://{request.headers.get('host')}"
        is_other_name = origin in self.origins and not self.org.settings.public_url
        return origin if is_other_name else self.address

    async def keep_address_known(self) -> None:
        """So that other processes can link to the console. Runs until it is cancelled."""
        while True:
            pause = ADDRESS_LIFETIME.total_seconds() / 24
            try:
                await announce_address(self.org.resources, self.listening_at)
            except Error:
                pause = _RETRY_SECONDS
            await asyncio.sleep(pause)

    async def withdraw_address(self) -> None:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(1):
                await withdraw_address(self.org.resources, self.listening_at)

    async def memory_for(self, secret: str, door: Door) -> LocalMemory:
        await self.check_workspace()
        session = await self.org.agent(secret, door)
        grant = session.token.grant if session.token else None
        if grant and not (door is Door.MCP and grant.audience in self.audiences):
            raise Unauthorized("That token is only for the MCP address where its agent signed in.")
        return LocalMemory(session, self.org.settings.org, grant.project if grant else None)

    async def health(self) -> HealthReport:
        redis = await self._redis_health()
        slack = (await self.bot.problem() or OK) if self.bot else NO_SLACK
        is_well = redis == OK and slack in (OK, NO_SLACK)
        return HealthReport(status=OK if is_well else "failing", redis=redis, slack=slack)

    async def org_entries(self) -> int | None:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                return (await self.org.health()).org_entries
        except (Error, TimeoutError):
            return None

    async def _redis_health(self) -> str:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self.check_workspace()
                await self.org.health()
                # A Redis that is out of memory or disk, or is a replica, still answers reads.
                await self.org.scratch.put("health", OK, 60)
        except TimeoutError:
            return f"Redis did not answer within {_PROBE_SECONDS} seconds."
        except Error as error:
            return str(error)
        return OK

    async def check_workspace(self) -> None:
        """If Redis was down at the start, nobody has yet seen whose org this is."""
        if self.bot:
            await self.bot.services.tie_to_workspace()


@asynccontextmanager
async def open_backend(
    settings: Settings, listening_at: str, announce: Callable[[str], None]
) -> AsyncIterator[Backend]:
    """A Redis that is down may come back, so only a misconfigured one stops the start."""
    if settings.uses_slack:
        from orgmem.slack.bot import Bot

        async with Bot.start(settings, announce) as bot:
            yield Backend(bot.org, listening_at, bot)
        return
    async with Org(settings) as org:
        try:
            await org.health()
        except Unreachable as error:
            announce(str(error))
        await org.warm_up()
        yield Backend(org, listening_at)
