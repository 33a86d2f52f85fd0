"""What memory holds now, as far as this audience may see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from orgmem.domain.entries import Entry
from orgmem.domain.errors import Error, Forbidden, InvalidInput
from orgmem.domain.keys import to_key
from orgmem.domain.planning import not_stored
from orgmem.domain.policy import prevailing
from orgmem.domain.scopes import ORG, Scope, ScopeKind, ScopeLabel
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.access import Access, Audience
from orgmem.memory.resources import compute
from orgmem.recall.context import Context, build_context
from orgmem.store.head import Head

if TYPE_CHECKING:
    from orgmem.recall.index import Hit
    from orgmem.recall.review import Review

MAX_QUERY_CHARS = 40_000
MAX_RESULTS = 1_000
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
class Found:
    where: ScopeLabel
    entry: Entry


@dataclass(frozen=True, slots=True)
class Allowed:
    """What an isolated project lets the assistant use."""

    model: bool
    tools: bool


class Reader:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._resources = access.resources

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
        """The scopes that were read, the org first. It is an error if the org cannot be."""
        reads = await self.read_all()
        return [reads[0].view or await self.view(), *(r.view for r in reads[1:] if r.view)]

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
        """One scope's entry, without loading the rest."""
        key = to_key(name)
        head = await self._access.enter(scope, keys=[key])
        entry = (await self._resources.store.entries.lookup(scope, [key], head)).latest.get(key)
        if entry is None or entry.deleted:
            raise not_stored(self._access.label(head, scope).name, entry)
        return entry

    async def find(self, name: str, views: Sequence[ScopeView] | None = None) -> list[Found]:
        """A key's entry in each scope here. The one that prevails, or else the org's, is first."""
        views, key = views or await self.views(), to_key(name)
        found = found_in(views, key)
        if not found:
            damaged = next((view for view in views if key in view.snapshot.unreadable), None)
            if damaged:
                return [Found(damaged.where, await self.get(key, damaged.where.scope))]
            raise not_stored(" or ".join(view.where.name for view in views))
        winner = prevailing([each.entry for each in found])
        return sorted(found, key=lambda each: each.entry is not winner)

    async def search(
        self, query: str, limit: int = 10, views: Sequence[ScopeView] | None = None
    ) -> list[Found]:
        """Best first, over all scopes here or over `views` that this session has read."""
        if len(query) > MAX_QUERY_CHARS or not 0 < limit <= MAX_RESULTS:
            raise InvalidInput(
                f"A search takes up to {MAX_QUERY_CHARS:,} characters "
                f"and a limit from 1 to {MAX_RESULTS:,}."
            )
        views = await self.views() if views is None else views
        return await self._ranked(query, limit, views)

    async def context(
        self, question: str = "", views: Sequence[ScopeView] | None = None
    ) -> Context:
        """What a model gets. The question matters only when not everything fits."""
        seen = await self.views() if views is None else views

        async def rank() -> list[Entry]:
            query = question[:MAX_QUERY_CHARS]
            return [f.entry for f in await self._ranked(query, _CANDIDATES, seen)] if query else []

        return await build_context(seen, rank, self._resources.clock().date())

    async def review(self, scope: Scope = ORG) -> "Review":
        return await review_of(await self.view(scope), self._access)

    async def allowed(self) -> Allowed:
        project = self._access.place.project
        if project is None:
            return Allowed(model=True, tools=True)
        settings = (await self._access.head()).states[project].settings
        return Allowed(model=settings.allows_model, tools=settings.allows_tools)

    async def _ranked(self, query: str, limit: int, views: Sequence[ScopeView]) -> list[Found]:
        hits: list[tuple[Hit, ScopeLabel]] = []
        for view in views:
            if view.snapshot.by_key or view.where.scope in self._resources.indexes:
                index = self._resources.index_of(view.where.scope)
                hits += (
                    (hit, view.where) for hit in await index.search(view.snapshot, query, limit)
                )
        hits.sort(key=lambda pair: -pair[0].score)
        return [Found(where, hit.entry) for hit, where in hits[:limit]]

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
        if self._resources.embeds_ahead and view.snapshot.by_key:
            self._resources.index_of(scope).follow(view.snapshot)
        return view


def found_in(views: Sequence[ScopeView], key: str) -> list[Found]:
    return [Found(v.where, v.snapshot.by_key[key]) for v in views if key in v.snapshot.by_key]


async def load_view(access: Access, head: Head, scope: Scope) -> ScopeView:
    """For a head that `access` has admitted to the scope."""
    snapshot = await access.resources.store.entries.snapshot(head.states[scope])
    return ScopeView(access.label(head, scope), snapshot, access.resources.settings.max_entries)


async def review_of(view: ScopeView, access: Access) -> "Review":
    from orgmem.recall.review import review  # few commands need it, and it loads rapidfuzz

    today = access.resources.clock().date()
    return await compute(lambda: review(view, today), sum(len(e.value) for e in view.entries))
