"""Reads a scope's audit list, by position: 0 is the oldest record."""

from orgmem.domain.audit import AuditRecord
from orgmem.domain.scopes import Scope
from orgmem.store.connection import Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.records import parse


class AuditLists:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names

    async def length(self, scope: Scope) -> int:
        return int(await self._connection.call("LLEN", self._names.audit(scope)))

    async def between(self, scope: Scope, start: int, end: int) -> list[AuditRecord]:
        """The records from `start` up to, but without, `end`."""
        if end <= start:
            return []
        texts = await self._connection.call("LRANGE", self._names.audit(scope), start, end - 1)
        return [parse(AuditRecord, text) for text in texts]
