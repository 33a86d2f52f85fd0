"""Tells an agent where its proposal stands. Only a receipt is ever called saved."""

from collections.abc import Sequence

from orgmem.domain.cards import (
    AskedAgain,
    AwaitingApproval,
    Cancelled,
    Card,
    Outcome,
    Receipt,
    Unchanged,
)
from orgmem.domain.proposals import Change
from orgmem.server.phrases import phrase
from orgmem.server.wire import Effect, ProposalStatus, State


def status_of(outcome: Card | Outcome, org: str) -> ProposalStatus:
    match outcome:
        case AwaitingApproval(card=card) | AskedAgain(card=card) | (Card() as card):
            return ProposalStatus(
                org=org,
                status=State.PENDING,
                message=_where_to_approve(card),
                where=card.where,
                id=card.proposal.id,
                changes=_effects(card.proposal.changes),
                warnings=tuple(caution.message for caution in card.cautions),
            )
        case Receipt(where=where):
            return ProposalStatus(
                org=org,
                status=State.SAVED,
                message=phrase("saved", where=where.name, who=outcome.stamp.who),
                where=where,
                id=outcome.id,
                changes=_effects(outcome.changes),
            )
        case Unchanged(where=where):
            status, message = State.UNCHANGED, phrase("unchanged", where=where.name)
        case Cancelled(where=where):
            status, message = State.CANCELLED, phrase("cancelled", who=outcome.by.label)
    return ProposalStatus(org=org, status=status, message=message, where=where)


def _where_to_approve(card: Card) -> str:
    proposal = card.proposal
    if proposal.submitted:
        return phrase("submitted", where=card.where.name)
    name = "pending_at_server" if proposal.proposer.is_at_server else "pending_in_slack"
    return phrase(name, where=card.where.name, person=proposal.proposer.name)


def _effects(changes: Sequence[Change]) -> tuple[Effect, ...]:
    return tuple(Effect(action=change.action, key=change.key) for change in changes)
