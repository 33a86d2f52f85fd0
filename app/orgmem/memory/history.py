"""What memory held before, and who changed it."""

from bisect import bisect_left
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby, islice, pairwise

from orgmem.domain.audit import AuditLine, AuditPage, AuditRecord
from orgmem.domain.damage import Damaged, believed, check_intact, is_lost
from orgmem.domain.entries import Entry, RevisionRef
from orgmem.domain.errors import InvalidInput, NotStored
from orgmem.domain.keys import to_key
from orgmem.domain.planning import not_stored
from orgmem.domain.policy import prevailing
from orgmem.domain.scopes import ORG, Scope
from orgmem.memory.access import Access
from orgmem.memory.read import entries_by_id, keys_by_id, shown_entries
from orgmem.store.audit_index import People
from orgmem.store.head import Head

MAX_PAGE = 1_000


@dataclass(frozen=True, slots=True)
class AuditFilter:
    key: str | None = None
    person: str | None = None  # an id or a name, as proposer or confirmer
    since: datetime | None = None
    until: datetime | None = None  # exclusive

    @property
    def period(self) -> str:
        last = self.until and self.until - timedelta(microseconds=1)
        ends = (("from", self.since), ("to" if self.since else "up to", last))
        return " ".join(f"{word} {moment:%Y-%m-%d}" for word, moment in ends if moment)

    def covers(self, at: datetime) -> bool:
        return (not self.since or self.since <= at) and (not self.until or at < self.until)

    def names(self, people: People) -> bool:
        wanted = (self.person or "").removeprefix("@").casefold()
        wanted = wanted.removesuffix("'s agent").removesuffix(" (operator)")  # as the log has it
        return self.person is None or any(
            wanted in (id_.casefold(), name.casefold(), *name.casefold().split())
            for id_, name in people
        )

    def passes(self, record: AuditRecord) -> bool:
        actors = (record.proposed_by, record.confirmed_by)
        return self.covers(record.at) and self.names(tuple((a.id, a.name) for a in actors))


@dataclass(frozen=True, slots=True)
class _Trail:
    """Audit records in the order of their commits: a whole scope's, or one entry's.

    That need not be the order of their times, since any of them may come from a wrong clock.
    """

    positions: Sequence[int]  # of those that pass the filter
    read: Callable[[int, int], Awaitable[list[AuditRecord]]]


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
        return (await self.page_at(moment, scope))[0]

    async def page_at(
        self, moment: datetime, scope: Scope, start: int = 0, limit: int | None = None
    ) -> tuple[list[Entry], bool]:
        """A part of `scope_at`, and whether more follow.

        Pages are cut in the order of first saving, before deleted entries are left out.
        """
        await self._access.refresh(scope)
        await self._access.enter(scope)
        index = await self._store.audit.indexes.of(scope)
        if index.has_damage:
            raise Damaged.because("A record in the audit log is damaged.")
        every = (
            RevisionRef(scope=scope, entry_id=id_, revision=count)
            for id_, times in index.by_entry.items()
            if (count := self._made_before(moment, times))
        )
        refs = list(islice(every, start, limit and start + limit))
        entries = [e for e in await self._store.entries.revisions(refs) if e and not e.deleted]
        if lost := [entry.key for entry in entries if is_lost(entry)]:
            raise Damaged.because(f"What these held at that time is damaged: {', '.join(lost)}.")
        shown = await self._shown(sorted(entries, key=lambda entry: entry.key))
        return shown, next(every, None) is not None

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
        return AuditPage(page.where, tuple(lines), None, page.period)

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
        trail = await self._trail(head, scope, only)
        end = len(trail.positions) if cursor is None else bisect_left(trail.positions, cursor)
        chosen = trail.positions[max(end - limit, 0) : end]
        records = [record for run in _runs(chosen) for record in await trail.read(*run)]
        anytime = AuditFilter(person=only.person)
        return AuditPage(
            self._access.label(head, scope),
            await self._lines(head, scope, records[::-1]),
            chosen[0] if end > limit else None,
            only.period,
            bool(chosen or not only.person or await self._passing(scope, anytime)),
        )

    async def activity(self, scope: Scope, edges: Sequence[datetime]) -> list[int]:
        """How many audit records fall between each moment and the next."""
        await self._access.enter(scope)
        times = sorted((await self._store.audit.indexes.of(scope)).times)
        return [end - start for start, end in pairwise(bisect_left(times, edge) for edge in edges)]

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

    async def _trail(self, head: Head, scope: Scope, only: AuditFilter) -> _Trail:
        is_narrowed = only != AuditFilter(only.key)
        if only.key is None:
            audit = self._store.audit
            passing = (
                await self._passing(scope, only)
                if is_narrowed
                else range(await audit.length(scope))
            )
            return _Trail(passing, partial(audit.between, scope))
        refs = [entry.ref for entry in await self._named(only.key, head, scope)]
        if len(refs) == 1 and not is_narrowed:
            return _Trail(range(refs[0].revision), partial(self._records, refs[0]))
        records = [record for ref in refs for record in await self._records(ref, 0, ref.revision)]
        if len(refs) > 1:
            records.sort(key=lambda record: record.at)

        async def read(start: int, end: int) -> list[AuditRecord]:
            return records[start:end]

        return _Trail([n for n, record in enumerate(records) if only.passes(record)], read)

    async def _passing(self, scope: Scope, only: AuditFilter) -> list[int]:
        index = await self._store.audit.indexes.of(scope)
        named = (each for people, each in index.by_people.items() if only.names(people))
        return sorted(n for positions in named for n in positions if only.covers(index.times[n]))

    async def _records(self, of: RevisionRef, after: int, up_to: int) -> list[AuditRecord]:
        return [AuditRecord.of(entry) for entry in await self._revisions(of, after, up_to)]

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


def _runs(positions: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The starts and ends of unbroken stretches."""
    for _, group in groupby(enumerate(positions), lambda pair: pair[1] - pair[0]):
        run = [position for _, position in group]
        yield run[0], run[-1] + 1


def _not_stored_then(where: str) -> NotStored:
    return NotStored(f"That key was not stored in {where} at that time.")


def _check_page(limit: int) -> None:
    if not 0 < limit <= MAX_PAGE:
        raise InvalidInput(f"A page holds from 1 to {MAX_PAGE:,} records.")
