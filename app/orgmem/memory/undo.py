"""Takes a receipt's changes back, by a proposal that is confirmed like any other."""

from collections.abc import Mapping
from hashlib import sha256

from orgmem import guard
from orgmem.domain import policy
from orgmem.domain.entries import Entry
from orgmem.domain.errors import Forbidden, ProposalGone, RevisionConflict
from orgmem.domain.planning import keys_of, reversal_of, still_fits
from orgmem.domain.proposals import Change, Proposal, Settlement
from orgmem.memory import gate
from orgmem.memory.access import Access
from orgmem.memory.commit import receipt_for, revisions_made
from orgmem.memory.resources import compute
from orgmem.store.head import Head
from orgmem.store.transaction import Moved


async def may_revisit(access: Access, head: Head, settlement: Settlement) -> bool:
    by_admin = await access.is_admin(access.actor, head)
    return policy.may_revisit(access.actor, settlement, by_admin=by_admin)


def changed_since(change: Change, latest: Mapping[str, Entry]) -> RevisionConflict:
    newer = latest.get(change.before.key if change.before else change.key)
    by = f" by {newer.stamp.who}" if newer and newer != change.before else ""
    return RevisionConflict(
        f"{change.key} has since been changed{by}, so nothing was undone. "
        "Its history has every earlier value to restore."
    )


async def propose_undo(access: Access, settlement: Settlement) -> str:
    """The id of the proposal."""
    store, scope, actor = access.resources.store, settlement.scope, access.actor
    head = await gate.enter_to_write(access, scope, None)
    if not await may_revisit(access, head, settlement):
        raise Forbidden(f"Only {settlement.proposer.name} or an admin can undo this.")
    undo_id = await _undo_id(access, settlement.proposal_id)
    if earlier := await store.proposals.find(undo_id):
        if isinstance(earlier, Settlement) and (
            keys := (await receipt_for(access, head, earlier)).changed_since
        ):
            raise RevisionConflict(
                f"That was already undone, and {keys[0]} has changed again since, so nothing was "
                "restored now. Its history has every earlier value."
            )
        return undo_id
    changes = [
        reversal_of(made, before) for before, made in await revisions_made(store, settlement)
    ]
    if len(changes) < len(settlement.revisions):
        raise ProposalGone("An entry of that change has been purged, so it cannot be undone.")
    now = await store.entries.lookup(scope, [key for change in changes for key in keys_of(change)])
    for change in changes:
        if not still_fits(change, now.latest):
            is_repeat = await store.proposals.find(undo_id)
            raise Moved if is_repeat else changed_since(change, now.latest)
    size = sum(len(change.after.value) + len(change.after.note) for change in changes)
    await compute(lambda: list(map(gate.guard_revival, changes)), size, guard.INLINE_CHARS)
    await gate.check_limits(access, head, scope, changes, now.live_count)
    await store.transaction(head).save_proposal(
        Proposal(
            id=undo_id,
            scope=scope,
            origin=None,
            proposer=actor,
            changes=tuple(changes),
            created_at=access.resources.clock(),
            is_undo=True,
        )
    )
    return undo_id


async def _undo_id(access: Access, receipt_id: str) -> str:
    """Follows from the receipt's id, so that a double click makes one proposal."""
    undo_id = receipt_id
    while True:
        undo_id = sha256(f"undo {undo_id}".encode()).hexdigest()[:16]
        earlier = await access.resources.store.proposals.find(undo_id)
        was_called_off = isinstance(earlier, Settlement) and not earlier.revisions
        if not was_called_off:
            return undo_id
