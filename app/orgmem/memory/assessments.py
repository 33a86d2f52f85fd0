"""Keeps the last assessment of each set of scopes, for as long as none of them changes."""

from collections.abc import Sequence
from contextlib import suppress

from orgmem.domain.assessments import Assessment
from orgmem.domain.errors import OutOfMemory
from orgmem.domain.records import Record
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.access import Access


class _Kept(Record):
    basis: str
    entry_ids: tuple[str, ...]  # a finding can paraphrase any of them, so a purge looks here
    assessment: Assessment


class Assessments:
    """Takes views, so only someone who may see every scope of an assessment gets it."""

    def __init__(self, access: Access) -> None:
        self._settings = access.resources.settings
        store = access.resources.store
        self._table = store.table("assessments", _Kept, quotes=True, backed_up=False)

    async def find(self, views: Sequence[ScopeView]) -> Assessment | None:
        kept = await self._table.find(_name(views))
        return kept.assessment if kept and kept.basis == self._basis(views) else None

    async def keep(self, views: Sequence[ScopeView], assessment: Assessment) -> None:
        snapshots = [view.snapshot for view in views]
        ids = tuple(entry_id for snapshot in snapshots for entry_id in snapshot.by_id)
        kept = _Kept(basis=self._basis(views), entry_ids=ids, assessment=assessment)
        with suppress(OutOfMemory):
            await self._table.put(_name(views), kept, read=snapshots)

    def _basis(self, views: Sequence[ScopeView]) -> str:
        counters = sorted((view.where.scope, view.snapshot.counter) for view in views)
        return f"{self._settings.model} {self._settings.context_chars} {counters}"


def _name(views: Sequence[ScopeView]) -> str:
    return " ".join(sorted(view.where.scope for view in views))
