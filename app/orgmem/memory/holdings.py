"""Which entries hold an address, and which still hold one that another has retired or marked."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Collection, Sequence

from orgmem.domain import doubts
from orgmem.domain.addresses import attempts_in
from orgmem.domain.entries import Entry
from orgmem.domain.indexes import SLICE_SECONDS
from orgmem.domain.lookalikes import pieces_of, sharing
from orgmem.domain.people import Door
from orgmem.domain.snapshots import ScopeView, Snapshot
from orgmem.domain.whois import Holding, Holdings
from orgmem.memory.access import Access
from orgmem.memory.resources import compute
from orgmem.memory.retired import last_to_retire


async def holdings_in(
    access: Access, snapshot: Snapshot, addresses: Collection[str], *, alike: bool = True
) -> list[Holding]:
    """What a scope holds of each of these."""
    if access.actor.door is Door.CLI:
        # A command asks once and exits, so it indexes only the entries that its question touches.
        pieces = set(pieces_of(addresses))
        near = {
            key: entry
            for key, entry in snapshot.by_key.items()
            if sharing(pieces, attempts_in(f"{entry.value} {entry.note}"))
        }
        snapshot = Snapshot(snapshot.scope, snapshot.counter, snapshot.settings, near)
    held, left = list[Holding](), deque(addresses)
    while left:
        holdings, pause_at = await snapshot.indexed(Holdings), time.monotonic() + SLICE_SECONDS
        while left and time.monotonic() < pause_at:
            held.append(holdings.of(left.popleft(), alike=alike))
        if left:
            await asyncio.sleep(0)
    return held


async def stale_warnings(
    access: Access, entries: Sequence[Entry], views: Sequence[ScopeView]
) -> dict[str, tuple[str, ...]]:
    """By id, for the entries that have any. With no views, only their own scopes' past is read."""
    size = sum(len(entry.value) for entry in entries)
    names = await compute(lambda: {n for e in entries for n in doubts.addresses_of(e)}, size)
    if not names:
        return {}
    holders, endings = defaultdict[str, list[Entry]](list), defaultdict[str, list[Entry]](list)
    used = [view.snapshot for view in views if view.snapshot.counter]
    for snapshot in used:
        found = await holdings_in(access, snapshot, names, alike=False)
        for name, held in zip(names, found, strict=True):
            holders[name] += held.holders
    for scope in {each.scope for each in used or entries}:
        for name, ended in (await last_to_retire(access.resources.store, scope, names)).items():
            endings[name].append(ended)

    def warnings() -> dict[str, tuple[str, ...]]:
        found = {entry.id: tuple(doubts.stale_in(entry, holders, endings)) for entry in entries}
        return {id_: each for id_, each in found.items() if each}

    shared = sum(len(each[-1].value) for each in holders.values() if each[1:])
    return await compute(warnings, size + shared)
