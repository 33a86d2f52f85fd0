"""Finds proposals, and says where each one stands, for those who may know."""

from contextlib import suppress

from orgmem.domain.cards import AskedAgain, AwaitingApproval, Cancelled, Card, Outcome
from orgmem.domain.errors import Forbidden, LookupFailed, ProposalGone
from orgmem.domain.people import ActorKind
from orgmem.domain.proposals import Ending, Proposal, Settlement
from orgmem.memory.access import Access
from orgmem.memory.approvers import approvers_of, may_settle
from orgmem.memory.cards import card_for
from orgmem.memory.committing import receipt_for
from orgmem.store.head import Head

MAX_LISTED = 100


async def find(access: Access, proposal_id: str) -> Proposal | Settlement:
    await access.member(access.actor)
    found = await access.shared.store.proposals.find(proposal_id)
    if found is None:
        raise ProposalGone(
            "That proposal is gone: proposals and Undo last seven days, and a purge ends them. "
            "Ask again."
        )
    return found


async def enter_for(access: Access, found: Proposal | Settlement) -> Head:
    """The head, once the actor is known to be allowed to see the proposal and act on it."""
    head = await access.enter(found.scope, found.origin)
    if isinstance(found, Proposal) and not await may_settle(access, head, found):
        raise Forbidden(f"Only {found.proposer.name} or an admin can settle this.")
    return head


async def standing_of(access: Access, proposal_id: str) -> Card | Outcome:
    found = await find(access, proposal_id)
    head = await enter_for(access, found)
    if isinstance(found, Settlement):
        return await outcome_of(access, head, found)
    return await _open(access, head, found)


async def outcome_of(access: Access, head: Head, settlement: Settlement) -> Outcome:
    if settlement.ending is Ending.APPLIED:
        return await receipt_for(access, head, settlement)
    if settlement.successor_id is None:
        return Cancelled(access.label(head, settlement.scope), settlement.by)
    successor = await standing_of(access, settlement.successor_id)
    return AskedAgain(successor) if isinstance(successor, Card) else successor


async def pending(access: Access) -> list[Card]:
    """Newest first: the actor's own, and those that wait for their approval."""
    actor = access.actor
    await access.member(actor)
    everyone = actor.kind is ActorKind.OPERATOR
    cards: list[Card] = []
    for proposal in reversed(
        await access.shared.store.proposals.pending(None if everyone else actor.id)
    ):
        # A channel that the bot has left must not take everyone's list down with it.
        with suppress(Forbidden, *([LookupFailed] if proposal.scope.is_channel else [])):
            head = await enter_for(access, proposal)
            access.check_flow(head, proposal.origin, proposal.scope)
            cards.append(await card_for(access, head, proposal))
        if len(cards) == MAX_LISTED:
            break
    return cards


async def awaiting(access: Access, head: Head, proposal: Proposal) -> AwaitingApproval:
    approvers = () if access.actor.is_at_server else await approvers_of(access, head, proposal)
    return AwaitingApproval(await card_for(access, head, proposal), approvers)


async def _open(access: Access, head: Head, proposal: Proposal) -> Card | AwaitingApproval:
    access.check_flow(head, proposal.origin, proposal.scope)
    if proposal.submitted:
        return await awaiting(access, head, proposal)
    return await card_for(access, head, proposal)
