"""Rows that each process mirrors, by asking only for what has changed since it last asked."""

import sys
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json

from orgmem.store.connection import Connection, Script
from orgmem.store.keyspace import Keyspace
from orgmem.store.servers import Client

_WRITE = Script("roster", writes=True)


class RosterRows:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._rows, self._changes = names.table("roster"), names.table("roster:changes")

    async def write(self, rows: Mapping[str, str], *, as_of: int = sys.maxsize) -> None:
        """A row that has changed since version `as_of` stays. An empty text removes a row."""
        await self._connection.script(_WRITE, [self._rows, self._changes], [as_of, to_json(rows)])

    async def since(self, version: int) -> tuple[int, dict[str, str]]:
        """The latest version, and the rows that have changed after this one."""

        async def read(client: Client) -> tuple[int, dict[str, str]]:
            changes: Any = await client.zrangebyscore(
                self._changes, version + 1, "+inf", withscores=True
            )
            if not changes:
                return version, {}
            names = [name for name, _ in changes]
            texts = await client.execute_command("HMGET", self._rows, *names)
            return int(changes[-1][1]), {n: t or "" for n, t in zip(names, texts, strict=True)}

        return await self._connection.run(read)
