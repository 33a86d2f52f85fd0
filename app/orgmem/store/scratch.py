"""Small expiring notes that processes share: claims, rate counts and ids, never anyone's text."""

from orgmem.domain.records import new_id
from orgmem.store.connection import Connection
from orgmem.store.keyspace import Keyspace


class Scratch:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names

    async def claim(self, name: str, seconds: int) -> bool:
        """True for exactly one caller, in any process, until the claim expires."""
        mine = new_id()  # so that a call that is sent again knows its own claim
        key = self._names.scratch(name)
        _, holder = await self._connection.pipeline(
            [("SET", key, mine, "NX", "EX", seconds), ("GET", key)]
        )
        return bool(holder == mine)

    async def count(self, name: str, seconds: int) -> int:
        """How many times this has been counted in a window that opens at the first count."""
        key = self._names.scratch(f"count:{name}")
        count, _ = await self._connection.pipeline(
            [("INCRBY", key, 1), ("EXPIRE", key, seconds, "NX")], atomic=True
        )
        return int(count)

    async def put(self, name: str, text: str, seconds: int) -> None:
        await self._connection.call("SET", self._names.scratch(name), text, "EX", seconds)

    async def get(self, name: str) -> str | None:
        text: str | None = await self._connection.call("GET", self._names.scratch(name))
        return text

    async def release(self, name: str) -> None:
        await self._connection.call("DEL", self._names.scratch(name))

    async def add(self, name: str, member: str, seconds: int) -> None:
        """To a set, all of which then lasts that long."""
        key = self._names.scratch(name)
        await self._connection.pipeline(
            [("SADD", key, member), ("EXPIRE", key, seconds)], atomic=True
        )

    async def members(self, name: str) -> list[str]:
        return sorted(await self._connection.call("SMEMBERS", self._names.scratch(name)))

    async def remove(self, name: str, member: str) -> bool:
        """True for the one caller that removed it."""
        return bool(await self._connection.call("SREM", self._names.scratch(name), member))
