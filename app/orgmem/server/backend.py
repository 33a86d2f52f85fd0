"""What stands behind the server: an org and, if Slack is set up, the bot."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import Field

from orgmem.api.local import LocalMemory
from orgmem.domain.errors import Error, Unreachable
from orgmem.domain.people import Door
from orgmem.domain.records import Record
from orgmem.memory.org import Org
from orgmem.settings import Settings

if TYPE_CHECKING:
    from orgmem.slack.bot import Bot

OK = "ok"
NO_SLACK = "not set up"
_PROBE_SECONDS = 3


class Health(Record):
    status: str = Field(description="`ok` or `failing`.")
    redis: str = Field(description="`ok`, or what is wrong.")
    slack: str = Field(description="`ok`, `not set up`, or what is wrong.")


@dataclass(frozen=True, slots=True)
class Backend:
    org: Org
    bot: "Bot | None" = None

    async def memory_for(self, secret: str, door: Door) -> LocalMemory:
        await self._check_workspace()
        return LocalMemory(await self.org.agent(secret, door), self.org.settings.org)

    async def health(self) -> Health:
        redis = await self._redis_health()
        slack = (await self.bot.problem() or OK) if self.bot else NO_SLACK
        is_well = redis == OK and slack in (OK, NO_SLACK)
        return Health(status=OK if is_well else "failing", redis=redis, slack=slack)

    async def org_entries(self) -> int | None:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                return (await self.org.health()).org_entries
        except (Error, TimeoutError):
            return None

    async def _redis_health(self) -> str:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self._check_workspace()
                await self.org.health()
                # A Redis that is out of memory or disk, or is a replica, still answers reads.
                await self.org.scratch.put("health", OK, 60)
        except TimeoutError:
            return f"Redis did not answer within {_PROBE_SECONDS} seconds."
        except Error as error:
            return str(error)
        return OK

    async def _check_workspace(self) -> None:
        """If Redis was down at the start, nobody has yet seen whose org this is."""
        if self.bot:
            await self.bot.tie_to_workspace()


@asynccontextmanager
async def open_backend(
    settings: Settings, announce: Callable[[str], None]
) -> AsyncIterator[Backend]:
    """A Redis that is down may come back, so only a misconfigured one stops the start."""
    if settings.slack_bot_token or settings.slack_app_token or settings.slack_signing_secret:
        from orgmem.slack.bot import Bot

        async with Bot.start(settings, announce) as bot:
            yield Backend(bot.org, bot)
        return
    async with Org(settings) as org:
        try:
            await org.health()
        except Unreachable as error:
            announce(str(error))
        await org.warm_up()
        yield Backend(org)
