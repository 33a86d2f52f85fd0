"""What a person does with a proposal: confirm, cancel, edit or take back.

Each is safe to repeat: a proposal that has ended answers with how it ended.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from orgmem.domain.base import new_id
from orgmem.domain.cards import AskedAgain, Cancelled, Card, Outcome, Unchanged
from orgmem.domain.errors import Error, NotStored, RevisionConflict
from orgmem.domain.planning import keys_of, request_behind, still_fits
from orgmem.domain.proposals import Change, Proposal, Settlement
from orgmem.domain.requests import Delete, Request, Save
from orgmem.domain.scopes import Scope
from orgmem.memory import gate, proposals
from orgmem.memory.access import Access
from orgmem.memory.approvers import basis_for
from orgmem.memory.cards import card_for, is_open_address
from orgmem.memory.committing import commit, withdraw
from orgmem.memory.drafting import Draft, draft, unchanged
from orgmem.memory.undoing import changed_since, propose_undo
from orgmem.store.events import EventKind
from orgmem.store.head import Head

_Step = Callable[[Head, Proposal], Awaitable[Outcome]]


class Settler:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._shared = access.shared

    async def get(self, proposal_id: str) -> Card | Outcome:
        """Where a proposal stands. `AwaitingApproval` holds the card that an approver gets."""
        return await proposals.standing_of(self._access, proposal_id)

    async def pending(self) -> list[Card]:
        return await proposals.pending(self._access)

    async def confirm(self, proposal_id: str, *, override_protection: bool = False) -> Outcome:
        """Say yes, as the proposer or as an approver. Everything is checked afresh."""
        return await self._settle(
            proposal_id, lambda head, found: self._confirm(head, found, override_protection)
        )

    async def cancel(self, proposal_id: str) -> Outcome:
        async def step(head: Head, proposal: Proposal) -> Outcome:
            await withdraw(self._access, head, proposal)
            return Cancelled(self._access.label(head, proposal.scope), self._access.actor)

        return await self._settle(proposal_id, step)

    async def edit(
        self,
        proposal_id: str,
        requests: Sequence[Request],
        scope: Scope | None = None,
        *,
        to_choose_from: bool = False,
    ) -> Outcome:
        """Put another proposal in this one's place, which voids any approval: `AskedAgain`.

        `domain.planning.request_behind` gives the requests to start from.
        """

        async def step(head: Head, old: Proposal) -> Outcome:
            target = scope or old.scope
            self._access.check_flow(head, old.scope, target)
            origin = old.origin or (None if target == old.scope else old.scope)
            screened = await gate.screen(requests, self._shared.settings.max_entries)
            drafted = await draft(self._access, screened, target, origin, to_choose_from)
            return await self._replace(head, old, drafted)

        return await self._settle(proposal_id, step)

    async def confirm_as(
        self, proposal_id: str, *, scope: Scope | None = None, protect: bool = False
    ) -> Outcome:
        """Say yes to a card's other choice. If that holds a surprise, the person is asked again."""
        shown = await self.get(proposal_id)
        if not isinstance(shown, Card):
            return shown
        changes = shown.proposal.changes
        outcome = await self.edit(proposal_id, [_request(c, protect) for c in changes], scope)
        if isinstance(outcome, AskedAgain) and _holds_no_surprise(outcome.card, shown):
            return await self.confirm(outcome.card.proposal.id)
        return outcome

    async def propose_undo(self, receipt_id: str) -> Card | Outcome:
        return await self.get(await propose_undo(self._access, receipt_id))

    async def undo(self, receipt_id: str, *, override_protection: bool = False) -> Outcome:
        """Take a receipt's changes back at once, never over a later change."""
        undo_id = await propose_undo(self._access, receipt_id)
        return await self.confirm(undo_id, override_protection=override_protection)

    async def _settle(self, proposal_id: str, step: _Step) -> Outcome:
        access = self._access
        access.check_is_person("settle a proposal")
        first = await proposals.find(access, proposal_id)
        await access.refresh(first.scope, first.proposer)

        async def attempt() -> Outcome:
            found = await proposals.find(access, proposal_id)
            head = await proposals.enter_for(access, found)
            if isinstance(found, Settlement):
                return await proposals.outcome_of(access, head, found)
            return await step(head, found)

        return await self._shared.decide(attempt)

    async def _confirm(self, head: Head, proposal: Proposal, override_protection: bool) -> Outcome:
        access, scope, changes = self._access, proposal.scope, proposal.changes
        access.check_flow(head, proposal.origin, scope)
        keys = [key for change in changes for key in keys_of(change)]
        now = await self._shared.store.entries.lookup(scope, keys)
        stale = [change for change in changes if not still_fits(change, now.latest)]
        if stale and proposal.is_undo:
            raise changed_since(stale[0], now.latest)
        if stale:
            return await self._ask_again(head, proposal)
        await gate.check_limits(access, head, scope, changes, now.live_count)
        basis = await basis_for(access, head, proposal, override_protection=override_protection)
        if basis:
            return await commit(access, head, proposal, access.actor, basis, stored=True)
        if not proposal.submitted:
            proposal = proposal.model_copy(update={"submitted": True})
            transaction = self._shared.store.transaction(head)
            transaction.announce(EventKind.SUBMITTED, proposal.id)
            await transaction.save_proposal(proposal)
        return await proposals.awaiting(access, head, proposal)

    async def _ask_again(self, head: Head, old: Proposal) -> Outcome:
        """The same wishes against the newer revisions, on a new card."""
        access, scope = self._access, old.scope
        requests = [request_behind(change) for change in old.changes]
        plan = await gate.plan(access, head, scope, requests)
        for request, outcome in zip(requests, plan.outcomes, strict=True):
            already_gone = isinstance(request, Delete) and isinstance(outcome, NotStored)
            if isinstance(outcome, Error) and not already_gone:
                raise RevisionConflict(f"Memory changed after this card was made. {outcome}")
        changes = tuple(outcome for outcome in plan.outcomes if isinstance(outcome, Change))
        if not changes:
            return await self._replace(head, old, unchanged(access, head, scope, requests))
        new = old.model_copy(
            update={
                "id": new_id(),
                "changes": changes,
                "created_at": self._shared.clock(),
                "submitted": False,
            }
        )
        return await self._replace(head, old, Draft(head, new))

    async def _replace(
        self, head: Head, old: Proposal, new: Draft | Unchanged
    ) -> AskedAgain | Unchanged:
        if isinstance(new, Unchanged):
            await withdraw(self._access, head, old)
            return new
        await withdraw(self._access, new.head, old, new.proposal)
        return AskedAgain(await card_for(self._access, *new))


def _request(change: Change, protect: bool) -> Request:
    request = request_behind(change)
    if protect and isinstance(request, Save) and is_open_address(change):
        return replace(request, protected=True)
    return request


def _holds_no_surprise(card: Card, shown: Card) -> bool:
    """It writes the values shown, replaces only what was shown, and brings no new warning."""

    def effects(of: Card) -> set[tuple[str, str, object]]:
        return {(c.key, c.after.value, c.current) for c in of.proposal.changes}

    return effects(card) <= effects(shown) and set(card.cautions) <= set(shown.cautions)
