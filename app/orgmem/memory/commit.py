"""Ends a proposal in the store, and reads back how it ended."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from orgmem.domain.cards import Receipt
from orgmem.domain.entries import Basis, Entry, Stamp
from orgmem.domain.errors import ProposalGone
from orgmem.domain.people import Actor
from orgmem.domain.proposals import Change, Ending, Proposal, Settlement
from orgmem.domain.questions import Question
from orgmem.domain.scopes import Scope
from orgmem.memory.access import Access
from orgmem.memory.read import shown, shown_entries
from orgmem.memory.retired import note_retired
from orgmem.store.events import EventKind
from orgmem.store.head import Head
from orgmem.store.store import Store
from orgmem.store.tables import Table
from orgmem.store.transaction import Transaction
from orgmem.telemetry import record


async def commit(
    access: Access, head: Head, proposal: Proposal, by: Actor, basis: Basis, *, stored: bool
) -> Receipt:
    """The one place where entries change. `stored` says that the proposal was waiting in Redis."""
    store, now = access.resources.store, access.resources.clock()
    transaction = store.transaction(head)
    stamps = {
        action: Stamp(
            action=action, at=now, proposed_by=proposal.proposer, confirmed_by=by, basis=basis
        )
        for action in {change.action for change in proposal.changes}
    }
    entries = tuple(c.as_revision(proposal.scope, stamps[c.action]) for c in proposal.changes)
    for change, entry in zip(proposal.changes, entries, strict=True):
        transaction.add_revision(entry, change.before)
    made = [(c.before, e) for c, e in zip(proposal.changes, entries, strict=True) if c.before]
    await note_retired(store, transaction, head, proposal.scope, made)
    if proposal.question_id:
        await _mark_answered(transaction, questions_in(store, proposal.scope), proposal.question_id)
    if stored:
        transaction.drop_proposal(proposal)
    await _settle(
        transaction,
        proposal,
        Ending.APPLIED,
        by=by,
        at=now,
        basis=basis,
        revisions=tuple(e.ref for e in entries),
    )
    record("commit", scope=proposal.scope.kind, door=by.door, changes=len(entries))
    return await _receipt(access, head, proposal.id, proposal.changes, entries)


def questions_in(store: Store, scope: Scope) -> Table[Question]:
    return store.table(f"{scope}:questions", Question, quotes=True)


async def _mark_answered(transaction: Transaction, questions: Table[Question], id_: str) -> None:
    if question := await questions.find(id_):
        transaction.put_row(questions, id_, question.model_copy(update={"answered": True}))


async def withdraw(
    access: Access,
    head: Head,
    proposal: Proposal,
    successor: Proposal | None = None,
    *,
    outdated: bool = False,
    reason: str = "",
) -> None:
    """Cancel a proposal or, given a successor, put that in its place."""
    transaction = access.resources.store.transaction(head)
    transaction.drop_proposal(proposal)
    actor, proposer = access.actor, proposal.proposer
    is_own = (actor.id, actor.kind) == (proposer.id, proposer.kind)  # one's agent is someone else
    if successor:
        transaction.put_proposal(successor)
    elif (proposal.submitted or not is_own) and not outdated:
        declined = {"declined": True, "decline_reason": reason, "submitted": False}
        transaction.put_proposal(proposal.model_copy(update=declined))
    await _settle(
        transaction,
        proposal,
        Ending.REPLACED if successor else Ending.CANCELLED,
        by=access.actor,
        at=access.resources.clock(),
        successor_id=successor.id if successor else None,
        was_outdated=outdated,
    )


async def revisions_made(store: Store, settlement: Settlement) -> list[tuple[Entry | None, Entry]]:
    """Each revision that a proposal made, behind the one that it followed."""
    refs = settlement.revisions
    earlier = [ref.at(ref.revision - 1) for ref in refs]
    found = await store.entries.revisions([*earlier, *refs])
    pairs = zip(found[: len(refs)], found[len(refs) :], strict=True)
    return [(before, made) for before, made in pairs if made]


async def receipt_for(access: Access, head: Head, settlement: Settlement) -> Receipt:
    pairs = await revisions_made(access.resources.store, settlement)
    if not pairs:
        raise ProposalGone("That change was made, and its entry has since been purged.")
    entries = [made for _, made in pairs]
    changes = [Change.between(before, made) for before, made in pairs]
    receipt = await _receipt(access, head, settlement.proposal_id, changes, entries)
    keys = [entry.key for entry in entries]
    now = (await access.resources.store.entries.lookup(settlement.scope, keys)).latest
    return replace(receipt, changed_since=tuple(e.key for e in entries if now.get(e.key) != e))


async def _receipt(
    access: Access, head: Head, id_: str, changes: Sequence[Change], entries: Sequence[Entry]
) -> Receipt:
    scope = entries[0].scope
    return Receipt(
        id_,
        access.label(head, scope),
        await shown(access, head, scope, changes),
        tuple(await shown_entries(access, entries)),
    )


async def _settle(
    transaction: Transaction, proposal: Proposal, ending: Ending, **details: Any
) -> None:
    settlement = Settlement(
        proposal_id=proposal.id,
        scope=proposal.scope,
        origin=proposal.origin,
        ending=ending,
        proposer=proposal.proposer,
        question_id=proposal.question_id,
        was_submitted=proposal.submitted,
        **details,
    )
    transaction.announce(EventKind.SETTLED, proposal.id)
    await transaction.settle(settlement)
