"""Thread histories and the threads that each value went to. All of it expires."""

import time
from collections.abc import Iterable
from datetime import timedelta

from orgmem.domain.snapshots import Snapshot
from orgmem.domain.threads import Exchange, Recipient
from orgmem.store.connection import Command, Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.records import all_intact, dump
from orgmem.store.tables import write_unless_purged

MAX_EXCHANGES = 12
MAX_RECIPIENTS = 20
THREAD_SECONDS = int(timedelta(days=1).total_seconds())
RECIPIENT_SECONDS = int(timedelta(days=7).total_seconds())


class ThreadLog:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names

    async def read(self, thread_id: str) -> list[Exchange]:
        texts = await self._connection.call("LRANGE", self._names.thread(thread_id), 0, -1)
        return all_intact(Exchange, texts)

    async def append(
        self,
        exchange: Exchange,
        recipient: Recipient,
        given: Iterable[str],
        *,
        read: Iterable[Snapshot] = (),
    ) -> None:
        """Add to a thread, and note that it was given the entries with these ids.

        Nothing is kept if a scope has had a purge since the turn `read` it.
        """
        names, now = self._names, time.time()
        thread, text = names.thread(recipient.thread_id), dump(exchange)
        commands: list[Command] = [
            # A purge goes by this index, so a thread stays in it well past its own end.
            ("ZADD", names.threads, "GT", now + 2 * THREAD_SECONDS, recipient.thread_id),
            ("LREM", thread, 0, text),  # so that a repeated call adds it once
            ("RPUSH", thread, text),
            ("LTRIM", thread, -MAX_EXCHANGES, -1),
            ("EXPIRE", thread, THREAD_SECONDS),
            ("ZREMRANGEBYSCORE", names.threads, "-inf", "now"),
            ("EXPIRE", names.threads, THREAD_SECONDS),
        ]
        for recipients in map(names.recipients, given):
            commands += [
                ("ZADD", recipients, now, dump(recipient)),
                ("ZREMRANGEBYRANK", recipients, 0, -MAX_RECIPIENTS - 1),
                ("EXPIRE", recipients, RECIPIENT_SECONDS),
            ]
        await write_unless_purged(self._connection, names, commands, read)

    async def recipients(self, entry_id: str, *, before: float) -> list[Recipient]:
        """The latest threads that were given an entry in the week up to that time."""
        texts = await self._connection.call(
            "ZREVRANGEBYSCORE", self._names.recipients(entry_id), before, before - RECIPIENT_SECONDS
        )
        return list(dict.fromkeys(all_intact(Recipient, texts)))

    async def forget_recipients(self, entry_id: str, *, before: float) -> None:
        key = self._names.recipients(entry_id)
        await self._connection.call("ZREMRANGEBYSCORE", key, "-inf", before)
