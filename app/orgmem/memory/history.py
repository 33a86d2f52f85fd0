"""What memory held before, and who changed it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from orgmem.domain.audit import AuditLine, AuditPage, AuditRecord
from orgmem.domain.entries import Entry, RevisionRef
from orgmem.domain.errors import InvalidInput, NotStored
from orgmem.domain.keys import to_key
from orgmem.domain.planning import not_stored
from orgmem.domain.scopes import ORG, Scope, ScopeLabel
from orgmem.memory.access import Access

MAX_PAGE = 1_000
_SCAN = 500  # audit records read at a time while filtering


@dataclass(frozen=True, slots=True)
class AuditFilter:
    key: str | None = None
    person: str | None = None  # an id or a name, as proposer or confirmer
    since: datetime | None = None
    until: datetime | None = None  # exclusive

    def passes(self, record: AuditRecord) -> bool:
        if self.person is None:
            return True
        wanted = self.person.removeprefix("@").casefold()
        return any(
            wanted in (actor.id.casefold(), actor.name.casefold(), *actor.name.casefold().split())
            for actor in (record.proposed_by, record.confirmed_by)
        )


@dataclass(frozen=True, slots=True)
class _Trail:
    """Audit records in order of time: a whole scope's, or one entry's."""

    length: int
    read: Callable[[int, int], Awaitable[list[AuditRecord]]]

    async def count_before(self, moment: datetime) -> int:
        low, high = 0, self.length
        while low < high:
            middle = (low + high) // 2
            [record] = await self.read(middle, middle + 1)
            low, high = (middle + 1, high) if record.at < moment else (low, middle)
        return low


class History:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._store = access.resources.store

    async def of(
        self, name: str, scope: Scope = ORG, *, limit: int = 50, before: int | None = None
    ) -> list[Entry]:
        """A live or deleted entry's revisions, newest first, from below revision `before`."""
        _check_page(limit)
        latest = await self._latest(name, await self._enter(scope))
        end = min(latest.revision, before - 1) if before is not None else latest.revision
        return (await self._revisions(latest.ref, max(end - limit, 0), end))[::-1]

    async def deleted(self, scope: Scope = ORG, *, limit: int = 200) -> list[Entry]:
        """The entries that could be restored, most recently deleted first."""
        _check_page(limit)
        await self._enter(scope)
        return await self._store.entries.deleted(scope, limit)

    async def at(self, name: str, moment: datetime, scope: Scope = ORG) -> Entry:
        """The revision that a key held just before that moment, whatever it is called now."""
        where, key = await self._enter(scope), to_key(name)
        holder = (await self._store.entries.lookup(scope, [key])).latest.get(key)
        refs = await self._store.entries.renamed_from(scope, key)
        trails = {ref.entry_id: ref for ref in ([*refs, holder.ref] if holder else refs)}
        then: list[Entry] = []
        for ref in trails.values():
            count = await self._trail_of(ref).count_before(moment)
            then += await self._revisions(ref, max(count - 1, 0), count)
        live = [entry for entry in then if not entry.deleted]
        under_key = [entry for entry in live if entry.key == key]
        since_renamed = [entry for entry in live if holder and entry.id == holder.id]
        if not (under_key or since_renamed):
            raise NotStored(f"That key was not stored in {where.name} at that time.")
        return (under_key or since_renamed)[0]

    async def audit(
        self,
        scope: Scope = ORG,
        only: AuditFilter = AuditFilter(),
        *,
        limit: int = 20,
        cursor: int | None = None,
    ) -> AuditPage:
        _check_page(limit)
        where = await self._enter(scope)
        trail = await self._trail(where, only.key)
        start = await trail.count_before(only.since) if only.since else 0
        end = await trail.count_before(only.until) if only.until else trail.length
        position = end if cursor is None else min(end, cursor)
        records: list[AuditRecord] = []
        while position > start and len(records) < limit:
            step = _SCAN if only.person else limit
            for record in reversed(await trail.read(max(start, position - step), position)):
                position -= 1
                if only.passes(record):
                    records.append(record)
                if len(records) == limit:
                    break
        return AuditPage(where, await self._lines(records), position if position > start else None)

    async def _enter(self, scope: Scope) -> ScopeLabel:
        return self._access.label(await self._access.enter(scope), scope)

    async def _latest(self, name: str, where: ScopeLabel) -> Entry:
        key = to_key(name)
        latest = (await self._store.entries.lookup(where.scope, [key])).latest.get(key)
        if latest is None:
            raise not_stored(where.name)
        return latest

    async def _trail(self, where: ScopeLabel, name: str | None) -> _Trail:
        if name is not None:
            return self._trail_of((await self._latest(name, where)).ref)
        audit, scope = self._store.audit, where.scope
        return _Trail(
            await audit.length(scope), lambda start, end: audit.between(scope, start, end)
        )

    def _trail_of(self, last: RevisionRef) -> _Trail:
        async def read(start: int, end: int) -> list[AuditRecord]:
            return [AuditRecord.of(entry) for entry in await self._revisions(last, start, end)]

        return _Trail(last.revision, read)

    async def _revisions(self, of: RevisionRef, after: int, up_to: int) -> list[Entry]:
        refs = [of.at(n) for n in range(after + 1, up_to + 1)]
        found = [entry for entry in await self._store.entries.revisions(refs) if entry]
        if len(found) < len(refs):
            raise NotStored("That entry has just been purged.")
        return found

    async def _lines(self, records: Sequence[AuditRecord]) -> tuple[AuditLine, ...]:
        refs = [record.ref for record in records if record.ref]
        refs = list({*refs, *(ref.at(ref.revision - 1) for ref in refs)})
        entries = dict(zip(refs, await self._store.entries.revisions(refs), strict=True))
        return tuple(
            AuditLine(record, entries[ref], entries[ref.at(ref.revision - 1)])
            if (ref := record.ref)
            else AuditLine(record, None)
            for record in records
        )


def _check_page(limit: int) -> None:
    if not 0 < limit <= MAX_PAGE:
        raise InvalidInput(f"A page holds from 1 to {MAX_PAGE:,} records.")
