"""What memory held before, and who changed it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from orgmem.domain.audit import AuditLine, AuditPage, AuditRecord
from orgmem.domain.damage import NEVER, Damaged, believed, check_intact, is_lost
from orgmem.domain.entries import Entry, RevisionRef
from orgmem.domain.errors import InvalidInput, NotStored
from orgmem.domain.keys import to_key
from orgmem.domain.planning import not_stored
from orgmem.domain.policy import prevailing
from orgmem.domain.scopes import ORG, Scope
from orgmem.memory.access import Access
from orgmem.memory.read import entries_by_id, keys_by_id, shown_entries
from orgmem.store.head import Head

MAX_PAGE = 1_000
_SCAN = 500  # audit records read at a time while filtering


@dataclass(frozen=True, slots=True)
class AuditFilter:
    key: str | None = None
    person: str | None = None  # an id or a name, as proposer or confirmer
    since: datetime | None = None
    until: datetime | None = None  # exclusive

    def covers(self, at: datetime) -> bool:
        return (not self.since or self.since <= at) and (not self.until or at < self.until)

    def passes(self, record: AuditRecord) -> bool:
        if self.person is None or not self.covers(record.at):
            return self.covers(record.at)
        wanted = self.person.removeprefix("@").casefold()
        return any(
            wanted in (actor.id.casefold(), actor.name.casefold(), *actor.name.casefold().split())
            for actor in (record.proposed_by, record.confirmed_by)
        )


@dataclass(frozen=True, slots=True)
class _Trail:
    """Audit records in the order of their commits: a whole scope's, or one entry's.

    That need not be the order of their times, since any of them may come from a wrong clock.
    """

    length: int
    read: Callable[[int, int], Awaitable[list[AuditRecord]]]
    times: Callable[[], Awaitable[Sequence[datetime | None]]] | None = None

    async def span(self, only: AuditFilter) -> tuple[int, int]:
        """The positions between which all of the period's records lie."""
        if self.times is None or not (only.since or only.until):
            return 0, self.length
        within = [n for n, at in enumerate(await self.times()) if at and only.covers(at)]
        return (within[0], within[-1] + 1) if within else (0, 0)


class History:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._store = access.resources.store

    async def of(
        self, name: str, scope: Scope = ORG, *, limit: int = 50, before: int | None = None
    ) -> list[Entry]:
        """A live or deleted entry's revisions, newest first, from below revision `before`."""
        _check_page(limit)
        latest, *_ = await self._named(name, await self._access.enter(scope), scope)
        end = min(latest.revision, before - 1) if before is not None else latest.revision
        return await self._shown(
            (await self._revisions(latest.ref, max(end - limit, 0), end))[::-1]
        )

    async def deleted(self, scope: Scope = ORG, *, limit: int = 200) -> list[Entry]:
        """The entries that could be restored, most recently deleted first."""
        _check_page(limit)
        await self._access.enter(scope)
        return await self._shown(await self._store.entries.deleted(scope, limit))

    async def at(self, name: str, moment: datetime, scope: Scope = ORG) -> Entry:
        """The revision that a key held just before that moment, whatever it is called now."""
        where, key = self._access.label(await self._access.enter(scope), scope), to_key(name)
        holder = (await self._store.entries.lookup(scope, [key])).latest.get(key)
        refs = await self._store.entries.renamed_from(scope, key)
        trails = {ref.entry_id: ref for ref in ([*refs, holder.ref] if holder else refs)}
        then: list[Entry] = []
        for ref in trails.values():
            count = self._made_before(moment, await self._store.entries.times(ref))
            then += await self._revisions(ref, max(count - 1, 0), count)
        live = [entry for entry in then if not entry.deleted]
        under_key = [entry for entry in live if entry.key == key]
        since_renamed = [entry for entry in live if holder and entry.id == holder.id]
        if not (under_key or since_renamed):
            raise _not_stored_then(where.name)
        check_intact(entry := (under_key or since_renamed)[0])
        return (await self._shown([entry]))[0]

    async def scope_at(self, moment: datetime, scope: Scope = ORG) -> list[Entry]:
        """All that a scope held just before that moment, less what was purged, by key."""
        await self._access.refresh(scope)
        await self._access.enter(scope)
        audit, trails = self._store.audit, defaultdict[str, list[AuditRecord]](list)
        for start in range(0, await audit.length(scope), MAX_PAGE):
            for record in await audit.between(scope, start, start + MAX_PAGE):
                if record.at == NEVER:
                    raise Damaged.because("A record in the audit log is damaged.")
                if record.entry_id and record.revision:
                    trails[record.entry_id].append(record)
        refs = [
            RevisionRef(scope=scope, entry_id=id_, revision=count)
            for id_, records in trails.items()
            if (count := self._made_before(moment, [record.at for record in records]))
        ]
        entries = [e for e in await self._store.entries.revisions(refs) if e and not e.deleted]
        if lost := [entry.key for entry in entries if is_lost(entry)]:
            raise Damaged.because(f"What these held at that time is damaged: {', '.join(lost)}.")
        return await self._shown(sorted(entries, key=lambda entry: entry.key))

    async def line(self, ref: RevisionRef) -> AuditLine:
        """One revision as the audit log shows it, whatever its entry is called now."""
        head = await self._access.enter(ref.scope)
        [entry] = await self._revisions(ref, ref.revision - 1, ref.revision)
        return (await self._lines(head, ref.scope, [AuditRecord.of(entry)]))[0]

    async def whole_audit(self, scope: Scope = ORG, only: AuditFilter = AuditFilter()) -> AuditPage:
        """Every page of `audit`, for an export."""
        await self._access.refresh(scope)
        page = await self.audit(scope, only, limit=MAX_PAGE)
        lines = list(page.lines)
        while page.cursor is not None:
            page = await self.audit(scope, only, limit=MAX_PAGE, cursor=page.cursor)
            lines += page.lines
        return AuditPage(page.where, tuple(lines), None)

    async def home_of(self, name: str, scopes: Sequence[Scope]) -> Scope:
        """The first of these scopes in which the key is live or, failing that, ever was."""
        latest, places = [], []
        for scope in scopes:
            head = await self._access.enter(scope)
            places.append(self._access.label(head, scope).name)
            with suppress(NotStored):
                latest.append((await self._named(name, head, scope))[0])
        if not latest:
            raise not_stored(" or ".join(places))
        return min(latest, key=lambda entry: entry.deleted).scope

    async def prevailing_at(self, name: str, moment: datetime, scopes: Sequence[Scope]) -> Entry:
        """As `at`, over several scopes: the entry that won then, or else the first scope's."""
        held = []
        for scope in scopes:
            with suppress(NotStored):
                held.append(await self.at(name, moment, scope))
        if not held:
            places = [self._access.label(await self._access.enter(s), s).name for s in scopes]
            raise _not_stored_then(" or ".join(places))
        return prevailing(held) or held[0]

    async def audit(
        self,
        scope: Scope = ORG,
        only: AuditFilter = AuditFilter(),
        *,
        limit: int = 20,
        cursor: int | None = None,
    ) -> AuditPage:
        _check_page(limit)
        head = await self._access.enter(scope)
        trail = await self._trail(head, scope, only.key)
        start, end = await trail.span(only)
        position = first = end if cursor is None else min(end, cursor)
        records: list[AuditRecord] = []
        while position > start and len(records) < limit:
            step = limit if position == first and not only.person else max(limit, _SCAN)
            for record in reversed(await trail.read(max(start, position - step), position)):
                position -= 1
                if only.passes(record):
                    records.append(record)
                if len(records) == limit:
                    break
        return AuditPage(
            self._access.label(head, scope),
            await self._lines(head, scope, records),
            position if position > start else None,
        )

    async def _named(self, name: str, head: Head, scope: Scope) -> list[Entry]:
        """The latest revisions of the entry that has this key, and then of any that had it."""
        key, entries = to_key(name), self._store.entries
        holder = (await entries.lookup(scope, [key])).latest.get(key)
        renamed = {ref.entry_id for ref in await entries.renamed_from(scope, key)}
        named = {holder.id: holder} if holder else {}
        named |= await entries_by_id(self._access, head, scope, renamed - named.keys())
        if not named:
            raise not_stored(self._access.label(head, scope).name)
        return list(named.values())

    async def _trail(self, head: Head, scope: Scope, name: str | None) -> _Trail:
        if name is None:
            audit = self._store.audit
            return _Trail(
                await audit.length(scope),
                partial(audit.between, scope),
                partial(audit.times, scope),
            )
        trails = [self._trail_of(entry.ref) for entry in await self._named(name, head, scope)]
        if len(trails) == 1:
            return trails[0]
        records = [record for trail in trails for record in await trail.read(0, trail.length)]
        records.sort(key=lambda record: record.at)

        async def read(start: int, end: int) -> list[AuditRecord]:
            return records[start:end]

        return _Trail(len(records), read)

    def _trail_of(self, last: RevisionRef) -> _Trail:
        async def read(start: int, end: int) -> list[AuditRecord]:
            return [AuditRecord.of(entry) for entry in await self._revisions(last, start, end)]

        return _Trail(last.revision, read, partial(self._store.entries.times, last))

    def _made_before(self, moment: datetime, times: Sequence[datetime | None]) -> int:
        """How many of an entry's revisions, going by times that can be believed."""
        return bisect_left(believed(times, self._access.resources.clock()), moment)

    async def _revisions(self, of: RevisionRef, after: int, up_to: int) -> list[Entry]:
        refs = [of.at(n) for n in range(after + 1, up_to + 1)]
        found = [entry for entry in await self._store.entries.revisions(refs) if entry]
        if len(found) < len(refs):
            raise NotStored("That entry has just been purged.")
        return found

    async def _lines(
        self, head: Head, scope: Scope, records: Sequence[AuditRecord]
    ) -> tuple[AuditLine, ...]:
        """Joined now, and not when they were written, so that a purge leaves them empty."""
        refs = [record.ref for record in records if record.ref]
        refs = list({*refs, *(ref.at(ref.revision - 1) for ref in refs)})
        found = await self._store.entries.revisions(refs)
        revisions = {(e.id, e.revision): e for e in await self._shown([*filter(None, found)])}
        linked_ids = {link.entry_id for entry in revisions.values() for link in entry.links}
        link_keys = await keys_by_id(self._access, head, scope, linked_ids)

        def line(record: AuditRecord) -> AuditLine:
            id_, number = record.entry_id or "", record.revision or 0
            entry, before = revisions.get((id_, number)), revisions.get((id_, number - 1))
            return AuditLine(record, entry, before, link_keys)

        return tuple(map(line, records))

    async def _shown(self, entries: Sequence[Entry]) -> list[Entry]:
        return await shown_entries(self._access, entries)


def _not_stored_then(where: str) -> NotStored:
    return NotStored(f"That key was not stored in {where} at that time.")


def _check_page(limit: int) -> None:
    if not 0 < limit <= MAX_PAGE:
        raise InvalidInput(f"A page holds from 1 to {MAX_PAGE:,} records.")
