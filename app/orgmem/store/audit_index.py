"""When, by whom and to which entry each audit record was made, so that no filter walks the log.

A process reads each record once. The index holds no key or value, so a purge leaves it as it is.
"""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from pydantic_core import from_json

from orgmem.domain.damage import NEVER
from orgmem.domain.scopes import Scope
from orgmem.store.connection import Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.records import is_sealed

_BATCH = 2_000

People = tuple[tuple[str, str], ...]  # the ids and names of who proposed and who confirmed


@dataclass(slots=True)
class AuditIndex:
    """By position in the log. A damaged record was made `NEVER`, by nobody."""

    times: list[datetime] = field(default_factory=list)
    by_people: defaultdict[People, list[int]] = field(default_factory=lambda: defaultdict(list))
    by_entry: defaultdict[str, list[datetime]] = field(default_factory=lambda: defaultdict(list))
    last_text: str | None = None

    @property
    def has_damage(self) -> bool:
        return () in self.by_people

    def add(self, text: str) -> None:
        record = from_json(text) if is_sealed(text) else {}
        at = datetime.fromisoformat(record["at"]) if record else NEVER
        actors = (record["proposed_by"], record["confirmed_by"]) if record else ()
        self.by_people[tuple((each["id"], each["name"]) for each in actors)].append(len(self.times))
        if "entry_id" in record and "revision" in record:
            self.by_entry[record["entry_id"]].append(at)
        self.times.append(at)
        self.last_text = text


class AuditIndexes:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names
        self._kept: dict[Scope, AuditIndex] = {}
        self._reading: defaultdict[Scope, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def of(self, scope: Scope) -> AuditIndex:
        """Starts again after damage, or if the log no longer ends as it did, as after a repair."""
        key = self._names.audit(scope)
        async with self._reading[scope]:
            index = self._kept.get(scope) or AuditIndex()
            last = await self._connection.call("LINDEX", key, len(index.times) - 1)
            if index.has_damage or last != index.last_text:
                index = AuditIndex()
            while texts := await self._connection.call(
                "LRANGE", key, len(index.times), len(index.times) + _BATCH - 1
            ):
                for text in texts:
                    index.add(text)
            self._kept[scope] = index
            return index
