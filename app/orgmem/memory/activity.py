"""When a scope was changed, for a chart. A process reads each audit record's time only once."""

import asyncio
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from orgmem.domain.scopes import Scope
from orgmem.memory.resources import Resources
from orgmem.memory.session import Session

_BATCH = 500


class Activity:
    def __init__(self, resources: Resources) -> None:
        self._audit = resources.store.audit
        self._times: defaultdict[Scope, array[float]] = defaultdict(lambda: array("d"))
        self._reading = asyncio.Lock()

    async def counts(self, session: Session, scope: Scope, edges: Sequence[datetime]) -> list[int]:
        """How many records fall between each moment and the next."""
        await session.read.label(scope)
        async with self._reading:
            times = await self._caught_up(scope)
        positions = (bisect_left(times, edge.timestamp()) for edge in edges)
        return [end - start for start, end in pairwise(positions)]

    async def _caught_up(self, scope: Scope) -> Sequence[float]:
        times, length = self._times[scope], await self._audit.length(scope)
        if len(times) != length:
            found = list(times) if len(times) < length else []  # a repair can shorten the log
            for start in range(len(found), length, _BATCH):
                records = await self._audit.between(scope, start, min(start + _BATCH, length))
                found += (record.at.timestamp() for record in records)
            times = self._times[scope] = array("d", sorted(found))
        return times
