"""Tells owners, once, of entries whose review date has come or whose evidence has changed."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import date

from orgmem.domain.entries import Entry
from orgmem.domain.errors import Error
from orgmem.domain.notices import Due, ReminderNotice
from orgmem.domain.records import Record
from orgmem.domain.scopes import Scope
from orgmem.memory.resources import Resources
from orgmem.memory.watchers import view_for
from orgmem.store.store import Store
from orgmem.store.tables import Table
from orgmem.telemetry import record

MAX_IN_ONE_REMINDER = 10  # the rest wait for the next day's
_DAY_SECONDS = 86_400


class _Told(Record):
    review_on: date


class _EvidenceChanged(Record):
    scope: Scope
    revision: int


def _told(store: Store) -> Table[_Told]:
    return store.table("reminded", _Told)


def _changed(store: Store) -> Table[_EvidenceChanged]:
    return store.table("evidence_changed", _EvidenceChanged)


async def note_evidence_changed(store: Store, entry: Entry) -> None:
    """Call it once for each change. Its owner hears of it, unless the entry is revised first."""
    await _changed(store).put(
        entry.id, _EvidenceChanged(scope=entry.scope, revision=entry.revision)
    )


@dataclass(frozen=True, slots=True)
class _Item:
    entry: Entry
    evidence_changed: bool


async def send_reminders(
    resources: Resources, send: Callable[[ReminderNotice], Awaitable[None]]
) -> None:
    """Any number of processes may call it, as often as they like."""
    store, today = resources.store, resources.clock().date()
    for owner_id, items in (await _untold(store, today)).items():
        claim = f"reminder:{owner_id}:{today}"
        if not await store.scratch.claim(claim, _DAY_SECONDS):
            continue
        try:
            due = await _visible_to(resources, owner_id, items)
            if due:
                await send(ReminderNotice(owner_id, due))
        except Error as error:
            record("notice_failed", code=error.code)
            await store.scratch.release(claim)
            continue
        for entry in (each.entry for each in due):
            await _changed(store).drop(entry.id)
            if entry.review_on and entry.review_on <= today:
                await _told(store).put(entry.id, _Told(review_on=entry.review_on))


async def _untold(store: Store, today: date) -> dict[str, list[_Item]]:
    """By owner. A scope that has not changed is not read again."""
    head = await store.heads.read(await store.heads.scopes())
    snapshots = {scope: await store.entries.snapshot(state) for scope, state in head.states.items()}
    dated = [
        e for each in snapshots.values() for e in each.dated if e.review_on and e.review_on <= today
    ]
    told = await _told(store).some([entry.id for entry in dated])
    items = {
        entry.id: _Item(entry, evidence_changed=False)
        for entry in dated
        if entry.id not in told or told[entry.id].review_on != entry.review_on
    }
    for entry_id, row in (await _changed(store).all()).items():
        entry = snapshots[row.scope].by_id.get(entry_id) if row.scope in snapshots else None
        if entry and entry.revision == row.revision:
            items[entry_id] = _Item(entry, evidence_changed=True)
        else:
            await _changed(store).drop(entry_id)
    by_owner = defaultdict(list)
    for item in items.values():
        if not (owner := item.entry.owned_by).is_at_server:
            by_owner[owner.id].append(item)
    return by_owner


async def _visible_to(
    resources: Resources, owner_id: str, items: Sequence[_Item]
) -> tuple[Due, ...]:
    views = {s: await view_for(resources, owner_id, s) for s in {i.entry.scope for i in items}}
    due = [
        Due(view.where, view.shown(item.entry), item.evidence_changed)
        for item in items
        if (view := views[item.entry.scope])
    ]
    return tuple(due[:MAX_IN_ONE_REMINDER])
