"""Thread histories and the threads that each value went to. All of it expires."""

import time
from collections.abc import AsyncIterator, Iterable
from datetime import timedelta

from orgmem.domain.threads import Exchange, Recipient
from orgmem.store.connection import Command, Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.records import parse

MAX_EXCHANGES = 12
MAX_RECIPIENTS = 20
THREAD_SECONDS = int(timedelta(days=1).total_seconds())
RECIPIENT_SECONDS = int(timedelta(days=7).total_seconds())


class ThreadLog:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names

    async def read(self, thread_id: str) -> list[Exchange]:
        return [parse(Exchange, text) for text in await self._texts(thread_id)]

    async def append(self, exchange: Exchange, recipient: Recipient, given: Iterable[str]) -> None:
        """Add to a thread, and note that it was given the entries with these ids."""
        names, now = self._names, time.time()
        thread, text = names.thread(recipient.thread_id), exchange.model_dump_json()
        commands: list[Command] = [
            ("LREM", thread, 0, text),  # so that a repeated call adds it once
            ("RPUSH", thread, text),
            ("LTRIM", thread, -MAX_EXCHANGES, -1),
            ("EXPIRE", thread, THREAD_SECONDS),
            ("ZADD", names.threads, now + THREAD_SECONDS, recipient.thread_id),
            ("ZREMRANGEBYSCORE", names.threads, "-inf", now - 60),
            ("EXPIRE", names.threads, THREAD_SECONDS),
        ]
        for recipients in map(names.recipients, given):
            commands += [
                ("ZADD", recipients, now, recipient.model_dump_json()),
                ("ZREMRANGEBYRANK", recipients, 0, -MAX_RECIPIENTS - 1),
                ("EXPIRE", recipients, RECIPIENT_SECONDS),
            ]
        await self._connection.pipeline(commands, atomic=True)

    async def recipients(self, entry_id: str, *, before: float) -> list[Recipient]:
        """The latest threads that were given an entry in the week up to that time."""
        texts = await self._connection.call(
            "ZREVRANGEBYSCORE", self._names.recipients(entry_id), before, before - RECIPIENT_SECONDS
        )
        return [parse(Recipient, text) for text in texts]

    async def forget_recipients(self, entry_id: str, *, before: float) -> None:
        key = self._names.recipients(entry_id)
        await self._connection.call("ZREMRANGEBYSCORE", key, "-inf", before)

    async def everything(self) -> AsyncIterator[tuple[str, str, Exchange]]:
        """Each exchange of each thread, with the thread's id and the text that it is stored as."""
        for thread_id in await self._connection.call("ZRANGE", self._names.threads, 0, -1):
            for text in await self._texts(thread_id):
                yield thread_id, text, parse(Exchange, text)

    async def _texts(self, thread_id: str) -> list[str]:
        texts: list[str] = await self._connection.call(
            "LRANGE", self._names.thread(thread_id), 0, -1
        )
        return texts
