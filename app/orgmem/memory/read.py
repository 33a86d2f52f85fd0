"""What memory holds now, as far as this audience may see it."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from orgmem.domain.addresses import may_hold_address
from orgmem.domain.damage import check_intact
from orgmem.domain.entries import Content, Entry
from orgmem.domain.errors import Error, Forbidden, InvalidInput, Renamed, Unreachable
from orgmem.domain.keys import to_key
from orgmem.domain.planning import not_stored
from orgmem.domain.policy import SourceReader, prevailing
from orgmem.domain.proposals import Change
from orgmem.domain.scopes import ORG, Audience, Scope, ScopeKind, ScopeLabel
from orgmem.domain.snapshots import ScopeView, Snapshot, channels_linked_from, citations_in
from orgmem.memory.access import Access
from orgmem.memory.resources import compute
from orgmem.memory.search import Found as Found
from orgmem.recall.context import Context, build_context
from orgmem.store.head import Head

if TYPE_CHECKING:  # few commands review, and none of the others should wait to import it
    from orgmem.recall.review import Review

_MAX_QUERY_CHARS = 40_000
_MAX_RESULTS = 1_000
_CANDIDATES = 50  # the best matches that a context is offered


class Status(StrEnum):
    INCLUDED = "included"
    EXCLUDED = "excluded"
    SELECTION_REQUIRED = "selection_required"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class ScopeRead:
    """Whether one kind of scope was read here, and if not, why."""

    kind: ScopeKind
    status: Status
    view: ScopeView | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Allowed:
    """What an isolated project lets the assistant use."""

    model: bool
    tools: bool


class Reader:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._resources = access.resources
        self.search_notice: str | None = None  # why the last search was not a full one

    async def read_all(self) -> list[ScopeRead]:
        """The org, the project and personal memory. One's failure does not hide the others."""
        access = self._access
        personal = Scope.personal(access.actor.id)
        head = await access.head(personal)
        org = await self._read_one(head, ORG)
        if access.place.project:
            project = await self._read_one(head, access.place.project)
        else:
            project = ScopeRead(
                ScopeKind.PROJECT, Status.SELECTION_REQUIRED, reason="No project is named."
            )
        if access.place.audience is Audience.PRIVATE:
            return [org, project, await self._read_one(head, personal)]
        reason = "Personal memory is not used in channels."
        return [org, project, ScopeRead(ScopeKind.PERSONAL, Status.EXCLUDED, reason=reason)]

    async def views(self) -> list[ScopeView]:
        """The scopes that may be seen here, the org first. One that fails to load is an error."""
        org, *others = await self.read_all()
        first = org.view or await self.view()  # which raises the org's own error
        if failed := [read for read in others if read.status is Status.FAILED]:
            raise Unreachable(failed[0].reason)
        return [first, *(read.view for read in others if read.view)]

    async def view(self, scope: Scope = ORG) -> ScopeView:
        return await self._view(await self._access.enter(scope), scope)

    async def for_export(self, scopes: Sequence[Scope]) -> list[ScopeView]:
        """As `view`, with roles and membership looked up afresh."""
        for scope in scopes:
            await self._access.refresh(scope)
        return [await self.view(scope) for scope in scopes]

    async def label(self, scope: Scope = ORG) -> ScopeLabel:
        return self._access.label(await self._access.enter(scope), scope)

    async def get(self, name: str, scope: Scope = ORG) -> Entry:
        return (await self.found(name, scope)).entry

    async def found(self, name: str, scope: Scope = ORG) -> Found:
        """One scope's entry, without loading the rest."""
        key = to_key(name)
        head = await self._access.enter(scope, keys=[key])
        entry = (await self._resources.store.entries.lookup(scope, [key], head)).latest.get(key)
        where = self._access.label(head, scope)
        if entry is None and (renamed := await self._renamed(key, head, scope)):
            raise renamed
        if entry is None or entry.deleted:
            raise not_stored(where.name, entry)
        check_intact(entry)
        return Found(where, (await shown_entries(self._access, [entry]))[0])

    async def find(self, name: str, views: Sequence[ScopeView] | None = None) -> list[Found]:
        """A key's entry in each scope here. The one that prevails, or else the org's, is first."""
        views, key = views or await self.views(), to_key(name)
        found = found_in(views, key)
        if not found:
            damaged = next((view for view in views if key in view.snapshot.unreadable), None)
            if damaged:
                return [await self.found(key, damaged.where.scope)]
            for scope in (view.where.scope for view in views if view.snapshot.counter):
                if renamed := await self._renamed(key, await self._access.head(scope), scope):
                    raise renamed
            raise not_stored(" or ".join(view.where.name for view in views))
        winner = prevailing([each.entry for each in found])
        return sorted(found, key=lambda each: each.entry is not winner)

    async def _renamed(self, key: str, head: Head, scope: Scope) -> Renamed | None:
        ids = {ref.entry_id for ref in await self._resources.store.entries.renamed_from(scope, key)}
        now = (await entries_by_id(self._access, head, scope, ids)).values() if ids else ()
        keys = " and ".join(sorted(entry.key for entry in now if not entry.deleted))
        where = self._access.label(head, scope).name
        return Renamed(f"{key} is not stored in {where}: it is now {keys}.") if keys else None

    async def search(
        self, query: str, limit: int = 10, views: Sequence[ScopeView] | None = None
    ) -> list[Found]:
        """Best first, over all scopes here or over `views` that this session has read."""
        if len(query) > _MAX_QUERY_CHARS or not 0 < limit <= _MAX_RESULTS:
            raise InvalidInput(
                f"A search takes up to {_MAX_QUERY_CHARS:,} characters "
                f"and a limit from 1 to {_MAX_RESULTS:,}."
            )
        views = await self.views() if views is None else views
        return await self._ranked(query, limit, views)

    async def context(
        self, question: str = "", views: Sequence[ScopeView] | None = None
    ) -> Context:
        """What a model gets. The question matters only when not everything fits."""
        seen = await self.views() if views is None else views

        async def rank() -> list[Entry]:
            query = question[:_MAX_QUERY_CHARS]
            return [f.entry for f in await self._ranked(query, _CANDIDATES, seen)] if query else []

        today, room = self._resources.clock().date(), self._resources.settings.context_chars
        return await build_context(seen, rank, today, room, lambda e: self.warnings(e, seen))

    async def warnings(
        self, entries: Sequence[Entry], views: Sequence[ScopeView] = ()
    ) -> dict[str, tuple[str, ...]]:
        """By id, for entries that hold an address which another has retired or, in views, marks."""
        if not any(may_hold_address(entry.value) for entry in entries):
            return {}
        from orgmem.memory.holdings import stale_warnings  # few reads should wait to import it

        return await stale_warnings(self._access, entries, views)

    async def review(self, scope: Scope = ORG) -> "Review":
        from orgmem.memory.people import People
        from orgmem.recall.review import against_the_org

        view = await self.view(scope)
        found = await review_of(view, self._access)
        contrary = against_the_org(view, (await self.view()).snapshot) if scope != ORG else ()
        left_behind = await People(self._access).left_behind(view)
        return replace(found, findings=(*contrary, *found.findings, *left_behind))

    async def link_keys(self, *entries: Entry) -> dict[str, str]:
        """The keys of what these entries of one scope link to, by id. A purged one's is empty."""
        if not (ids := {link.entry_id for entry in entries for link in entry.links}):
            return {}
        scope = entries[0].scope
        return await keys_by_id(self._access, await self._access.enter(scope), scope, ids)

    async def allowed(self) -> Allowed:
        project = self._access.place.project
        if project is None:
            return Allowed(model=True, tools=True)
        settings = (await self._access.head()).states[project].settings
        return Allowed(model=settings.allows_model, tools=settings.allows_tools)

    async def _ranked(self, query: str, limit: int, views: Sequence[ScopeView]) -> list[Found]:
        found, self.search_notice = await self._resources.search.rank(query, limit, views)
        return found

    async def _read_one(self, head: Head, scope: Scope) -> ScopeRead:
        try:
            view = await self._view(await self._access.admit(head, scope), scope)
        except Forbidden as refusal:
            return ScopeRead(scope.kind, Status.EXCLUDED, reason=str(refusal))
        except Error as failure:
            return ScopeRead(scope.kind, Status.FAILED, reason=str(failure))
        return ScopeRead(scope.kind, Status.INCLUDED, view)

    async def _view(self, head: Head, scope: Scope) -> ScopeView:
        view = await load_view(self._access, head, scope)
        self._resources.search.follow(view.snapshot)
        return view


def found_in(views: Sequence[ScopeView], key: str) -> list[Found]:
    return [Found(view.where, entry) for view in views if (entry := view.get(key))]


async def load_view(access: Access, head: Head, scope: Scope) -> ScopeView:
    """For a head that `access` has admitted to the scope."""
    snapshot = await access.resources.store.entries.snapshot(head.states[scope])
    reader = await access.source_reader(snapshot.linked_channels, snapshot.citation_names)
    max_entries = access.resources.settings.max_entries
    return ScopeView(access.label(head, scope), snapshot, max_entries, reader.shown)


async def shown_entries(access: Access, entries: Sequence[Entry]) -> list[Entry]:
    """With only the sources that this reader may see."""
    if not any(entry.sources for entry in entries):
        return list(entries)
    return list(map((await _reader_of(access, entries)).shown, entries))


async def _reader_of(access: Access, contents: Sequence[Content]) -> SourceReader:
    return await access.source_reader(channels_linked_from(contents), citations_in(contents))


async def shown(
    access: Access, head: Head, scope: Scope, changes: Sequence[Change]
) -> tuple[Change, ...]:
    """Changes as this reader gets them: with links named, and only the sources they may see."""
    sides = [side for change in changes for side in (change.before, change.after) if side]
    if not any(side.sources or side.links for side in sides):
        return tuple(changes)
    reader = await _reader_of(access, sides)
    unnamed = {id_ for c in changes for id_ in c.changed_link_ids - c.link_keys.keys()}
    keys = await keys_by_id(access, head, scope, unnamed)

    def named(change: Change) -> Change:
        more = {id_: keys[id_] for id_ in change.changed_link_ids & keys.keys()}
        return change.model_copy(update={"link_keys": change.link_keys | more}) if more else change

    return tuple(named(reader.shown_change(change)) for change in changes)


async def keys_by_id(
    access: Access, head: Head, scope: Scope, ids: Collection[str]
) -> dict[str, str]:
    found = await entries_by_id(access, head, scope, ids)
    return {id_: found[id_].key if id_ in found else "" for id_ in ids}


async def entries_by_id(
    access: Access, head: Head, scope: Scope, ids: Collection[str]
) -> dict[str, Entry]:
    """The latest revision of each, live or deleted. One that was purged is left out."""
    if not ids:
        return {}
    entries = access.resources.store.entries
    live = (await entries.snapshot(head.states[scope])).by_id
    found = {id_: live[id_] for id_ in ids if id_ in live}
    if len(found) < len(ids):
        found |= {e.id: e for e in await entries.deleted(scope, sys.maxsize) if e.id in ids}
    return found


_REVIEWS: "WeakKeyDictionary[Snapshot, tuple[object, Review]]" = WeakKeyDictionary()


async def review_of(view: ScopeView, access: Access) -> "Review":
    """Kept while its snapshot is current, and its day and its evidence stay the same."""
    from orgmem.recall.review import review

    today, snapshot = access.resources.clock().date(), view.snapshot
    cited = view.entries if snapshot.citation_names else ()
    basis = (today, [(e.id, s.citation.status) for e in cited for s in e.sources if s.citation])
    kept_basis, found = _REVIEWS.get(snapshot, (None, None))
    if found is None or kept_basis != basis:
        size = sum(len(entry.value) for entry in snapshot.entries)
        stale = await Reader(access).warnings(snapshot.entries, [view])
        found = await compute(lambda: review(view, today, stale), size)
        _REVIEWS[snapshot] = basis, found
    findings = found.findings
    if not view.is_as_stored:  # another reader may have made it
        findings = tuple(
            replace(each, entries=tuple(view.shown(snapshot.by_key[key]) for key in each.keys))
            for each in findings
        )
    return replace(found, where=view.where, findings=findings)
