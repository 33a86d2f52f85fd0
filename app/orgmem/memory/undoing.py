"""Proposes to take a committed change back."""

from collections.abc import Mapping
from hashlib import sha256

from orgmem.domain.entries import Entry
from orgmem.domain.errors import Forbidden, ProposalGone, RevisionConflict
from orgmem.domain.planning import keys_of, reversal_of, still_fits
from orgmem.domain.proposals import Change, Proposal, Settlement
from orgmem.memory import gate, proposals
from orgmem.memory.access import Access
from orgmem.memory.committing import revisions_made
from orgmem.memory.drafting import enter_to_write
from orgmem.memory.resources import compute


async def propose_undo(access: Access, receipt_id: str) -> str:
    """The id of the proposal that undoes a receipt."""
    access.check_is_person("undo a change")
    settlement = await proposals.find(access, receipt_id)
    if not isinstance(settlement, Settlement) or not settlement.revisions:
        raise ProposalGone("Nothing was changed, so there is nothing to undo.")
    return await access.shared.decide(lambda: _propose(access, settlement))


def changed_since(change: Change, latest: Mapping[str, Entry]) -> RevisionConflict:
    newer = latest.get(change.before.key if change.before else change.key)
    by = f" by {newer.stamp.who}" if newer and newer != change.before else ""
    return RevisionConflict(
        f"{change.key} has since been changed{by}, so nothing was undone. "
        "Its history has every earlier value to restore."
    )


async def _propose(access: Access, settlement: Settlement) -> str:
    store, scope, actor = access.shared.store, settlement.scope, access.actor
    head = await enter_to_write(access, scope, None)
    took_part = actor.id in (settlement.proposer.id, settlement.by.id)
    if not took_part and not await access.is_admin(actor, head):
        raise Forbidden(f"Only {settlement.proposer.name} or an admin can undo this.")
    undo_id = await _undo_id(access, settlement.proposal_id)
    if await store.proposals.find(undo_id):
        return undo_id
    changes = [
        reversal_of(made, before) for before, made in await revisions_made(store, settlement)
    ]
    if len(changes) < len(settlement.revisions):
        raise ProposalGone("An entry of that change has been purged, so it cannot be undone.")
    now = await store.entries.lookup(scope, [key for change in changes for key in keys_of(change)])
    for change in changes:
        if not still_fits(change, now.latest):
            raise changed_since(change, now.latest)
    await compute(
        lambda: list(map(gate.guard_revival, changes)), sum(len(c.after.value) for c in changes)
    )
    await gate.check_limits(access, head, scope, changes, now.live_count)
    await store.transaction(head).save_proposal(
        Proposal(
            id=undo_id,
            scope=scope,
            origin=None,
            proposer=actor,
            changes=tuple(changes),
            created_at=access.shared.clock(),
            is_undo=True,
        )
    )
    return undo_id


async def _undo_id(access: Access, receipt_id: str) -> str:
    """Follows from the receipt's id, so that a double click makes one proposal."""
    undo_id = receipt_id
    while True:
        undo_id = sha256(f"undo {undo_id}".encode()).hexdigest()[:16]
        earlier = await access.shared.store.proposals.find(undo_id)
        was_called_off = isinstance(earlier, Settlement) and not earlier.revisions
        if not was_called_off:
            return undo_id
