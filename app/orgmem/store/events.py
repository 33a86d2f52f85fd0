"""The stream on which any process tells the bot that someone should hear of something."""

import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from redis import exceptions

from orgmem.domain.records import new_id
from orgmem.store.connection import Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.servers import Client

MAX_EVENTS = 10_000
_GROUP = "bot"
_WAIT_MS = 1_000
_ABANDONED_AFTER_MS = 30_000
_BATCH = 10


class EventKind(StrEnum):
    OFFERED = "offered"  # by an agent, whose person has not seen it
    SUBMITTED = "submitted"
    SETTLED = "settled"
    ADDRESS_PURGED = "address_purged"
    FOLLOWED = "followed"
    UNFOLLOWED = "unfollowed"
    OBJECTED = "objected"  # with a decline that came too late


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    kind: EventKind
    subject: str  # ids, such as a proposal's; after a purge, a person's and a scope

    @property
    def age_seconds(self) -> float:
        return time.time() - int(self.id.partition("-")[0]) / 1_000


class Events:
    """Each event goes to one bot process, and to another if the first never finishes it."""

    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._stream = names.events
        self._consumer = new_id()

    async def take(self) -> list[Event]:
        """The next few events, after waiting up to a second for any."""
        return await self._connection.run(self._take, writes=1)

    async def finish(self, event: Event) -> None:
        await self._connection.pipeline(
            [("XACK", self._stream, _GROUP, event.id), ("XDEL", self._stream, event.id)]
        )

    async def _take(self, client: Client) -> list[Event]:
        try:
            _, messages, *_ = await client.xautoclaim(
                self._stream, _GROUP, self._consumer, _ABANDONED_AFTER_MS, count=_BATCH
            )
        except exceptions.ResponseError as error:
            if "NOGROUP" not in str(error):
                raise
            await client.xgroup_create(self._stream, _GROUP, id="0", mkstream=True)
            return []
        if not messages:
            streams: Any = await client.xreadgroup(
                _GROUP, self._consumer, {self._stream: ">"}, count=_BATCH, block=_WAIT_MS
            )
            messages = streams[0][1] if streams else []
        return [Event(id_, EventKind(body["kind"]), body["subject"]) for id_, body in messages]
