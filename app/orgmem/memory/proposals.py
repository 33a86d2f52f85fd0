"""What a person does with a proposal: find, confirm, cancel, edit or take it back.

Each is safe to repeat: a proposal that has ended answers with how it ended.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from orgmem.domain import policy
from orgmem.domain.cards import (
    AskedAgain,
    AwaitingApproval,
    Cancelled,
    Card,
    Outcome,
    Receipt,
    Unchanged,
)
from orgmem.domain.errors import (
    Error,
    Forbidden,
    LookupFailed,
    NotStored,
    ProposalGone,
    RevisionConflict,
)
from orgmem.domain.people import Actor
from orgmem.domain.planning import keys_of, request_behind, still_fits
from orgmem.domain.proposals import Change, Ending, Proposal, Settlement
from orgmem.domain.records import Record, new_id
from orgmem.domain.requests import Delete, Request, Save
from orgmem.domain.scopes import Scope
from orgmem.memory import gate
from orgmem.memory.access import Access
from orgmem.memory.approvers import approvers_of, basis_for, may_decide
from orgmem.memory.cards import card_for, is_open_address
from orgmem.memory.commit import commit, receipt_for, withdraw
from orgmem.memory.gate import Draft, draft, unchanged
from orgmem.memory.projects import Projects
from orgmem.memory.read import shown
from orgmem.memory.undo import changed_since, may_revisit, propose_undo
from orgmem.store.events import EventKind
from orgmem.store.head import Head
from orgmem.store.store import Store
from orgmem.store.tables import Table
from orgmem.store.transaction import Moved

MAX_LISTED = 100

_Step = Callable[[Head, Proposal], Awaitable[Outcome]]


class Objection(Record):
    """The reason of a decline that came too late, kept until it is passed on."""

    proposal_id: str
    by: Actor
    to: tuple[Actor, ...]
    reason: str


def objections_in(store: Store, scope: Scope) -> Table[Objection]:
    return store.table(f"{scope}:objections", Objection, quotes=True, backed_up=False)


class Proposals:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._resources = access.resources

    async def get(self, proposal_id: str) -> Card | Outcome:
        """Where a proposal stands. `AwaitingApproval` holds the card that an approver gets."""
        found = await self._find(proposal_id)
        head = await self._enter(found)
        if isinstance(found, Settlement):
            return await self._outcome_of(head, found)
        self._access.check_flow(head, found.origin, found.scope)
        return await (
            self._awaiting(head, found) if found.submitted else self.card(Draft(head, found))
        )

    async def pending(self) -> list[Card]:
        return [await self.card(each) for each in await self.waiting()]

    async def waiting(self) -> list[Draft]:
        """Newest first: the actor's own, and those that wait for their approval.

        For counting and choosing, before `card` does the costly part.
        """
        access, actor = self._access, self._access.actor
        await access.member(actor)
        everyone = policy.may_list_every_proposal(actor)
        found: list[Draft] = []
        stored = await access.resources.store.proposals.pending(None if everyone else actor.id)
        visible = await Projects(access).among({proposal.scope for proposal in stored})
        for proposal in reversed(stored):
            if proposal.declined or proposal.scope not in visible:
                continue
            # A channel that the bot has left must not take everyone's list down with it.
            with suppress(Forbidden, *([LookupFailed] if proposal.scope.is_channel else [])):
                head = await self._enter(proposal)
                access.check_flow(head, proposal.origin, proposal.scope)
                found.append(Draft(head, proposal))
            if len(found) == MAX_LISTED:
                break
        return found

    async def card(self, one: Draft) -> Card:
        return await card_for(self._access, *one)

    async def confirm(self, proposal_id: str, *, override_protection: bool = False) -> Outcome:
        """Say yes, as the proposer or as an approver. Everything is checked afresh."""
        return await self._settle(
            proposal_id,
            Ending.APPLIED,
            lambda head, found: self._confirm(head, found, override_protection),
        )

    async def cancel(self, proposal_id: str, reason: str = "") -> Outcome:
        """Withdraw one's own proposal, or decline another's, whose proposer gets the reason."""
        access, reason = self._access, reason.strip()
        gate.guard_remark("reason", reason)

        async def step(head: Head, proposal: Proposal) -> Outcome:
            await withdraw(access, head, proposal, reason=reason)
            return Cancelled(
                access.label(head, proposal.scope),
                access.actor,
                proposal.proposer,
                proposal.submitted,
                await shown(access, head, proposal.scope, proposal.changes),
                reason,
            )

        outcome = await self._settle(proposal_id, Ending.CANCELLED, step)
        if reason and isinstance(outcome, Receipt):
            return await self._resources.decide(lambda: self._object(outcome, reason))
        return outcome

    async def _object(self, receipt: Receipt, reason: str) -> Receipt:
        """It may be a warning of fraud, so those who made the change still get it."""
        actor, store, scope = self._access.actor, self._resources.store, receipt.where.scope
        head, stamp = await self._access.enter(scope), receipt.stamp
        makers = {each.id: each for each in (stamp.proposed_by, stamp.confirmed_by)}
        to = tuple(
            each for each in makers.values() if each.id != actor.id and not each.is_at_server
        )
        if not (to and head.workspace_id):
            return receipt
        objection = Objection(proposal_id=receipt.id, by=actor, to=to, reason=reason)
        transaction = store.transaction(head)
        transaction.put_row(objections_in(store, scope), f"{receipt.id}:{actor.id}", objection)
        transaction.announce(EventKind.OBJECTED, receipt.id)
        await transaction.commit()
        return replace(receipt, objection_to=tuple(each.name for each in to))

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
            screened = await gate.screen(requests, self._resources.settings.max_entries)
            drafted = await draft(
                self._access,
                screened,
                target,
                origin,
                to_choose_from,
                old.question_id if target == old.scope else None,
            )
            return await self._replace(head, old, drafted)

        return await self._settle(proposal_id, Ending.REPLACED, step)

    async def confirm_as(
        self, proposal_id: str, *, scope: Scope | None = None, protect: bool = False
    ) -> Outcome:
        """Say yes to a card's other choice. If that holds a surprise, the person is asked again."""
        card = await self.get(proposal_id)
        if not isinstance(card, Card):
            return replace(card, too_late=True) if isinstance(card, Cancelled) else card
        changes = card.proposal.changes
        outcome = await self.edit(proposal_id, [_request(c, protect) for c in changes], scope)
        if isinstance(outcome, AskedAgain) and _holds_no_surprise(outcome.card, card):
            return await self.confirm(outcome.card.proposal.id)
        return outcome

    async def propose_undo(self, receipt_id: str) -> Card | Outcome:
        return await self.get(await self._undo_of(receipt_id))

    async def undo(self, receipt_id: str, *, override_protection: bool = False) -> Outcome:
        """Take a receipt's changes back at once, never over a later change."""
        undo_id = await self._undo_of(receipt_id)
        return await self.confirm(undo_id, override_protection=override_protection)

    async def _undo_of(self, receipt_id: str) -> str:
        self._access.check_is_person("undo a change")
        settlement = await self._find(receipt_id)
        if not isinstance(settlement, Settlement) or not settlement.revisions:
            raise ProposalGone("Nothing was changed, so there is nothing to undo.")
        return await self._resources.decide(lambda: propose_undo(self._access, settlement))

    async def _find(self, proposal_id: str) -> Proposal | Settlement:
        await self._access.member(self._access.actor)
        if found := await self._resources.store.proposals.find(proposal_id):
            return found
        raise ProposalGone(
            "That card is gone: cards and Undo last seven days, and a purge ends them. Ask again."
        )

    async def _enter(self, found: Proposal | Settlement) -> Head:
        """The head, once the actor is known to be allowed to see the proposal and act on it."""
        head = await self._access.enter(found.scope, found.origin)
        if isinstance(found, Proposal) and not await may_decide(self._access, head, found):
            raise Forbidden(f"Only {found.proposer.name} or an admin can approve or cancel this.")
        return head

    async def _outcome_of(self, head: Head, ended: Settlement) -> Outcome:
        access, where = self._access, self._access.label(head, ended.scope)
        if ended.ending is Ending.APPLIED:
            return await receipt_for(access, head, ended)
        if ended.successor_id:
            now = await self.get(ended.successor_id)
            return _asked_again(access, now, ended.was_outdated) if isinstance(now, Card) else now
        if ended.was_outdated:  # memory had come to say the same already
            return Unchanged(where, ())
        cancelled = Cancelled(where, ended.by, ended.proposer, ended.was_submitted)
        may_see = await may_revisit(access, head, ended)
        if may_see and (kept := await self._resources.store.proposals.declined(ended.proposal_id)):
            changes = await shown(access, head, ended.scope, kept.changes)
            return replace(cancelled, changes=changes, reason=kept.decline_reason)
        return cancelled

    async def _awaiting(self, head: Head, proposal: Proposal) -> AwaitingApproval:
        access = self._access
        approvers = () if access.actor.is_at_server else await approvers_of(access, head, proposal)
        return AwaitingApproval(await card_for(access, head, proposal), approvers or ())

    async def _settle(self, proposal_id: str, wanted: Ending, step: _Step) -> Outcome:
        access = self._access
        access.check_is_person("approve or cancel a change")
        first = await self._find(proposal_id)
        await access.refresh(first.scope, first.proposer)

        async def attempt() -> Outcome:
            found = await self._find(proposal_id)
            head = await self._enter(found)
            if isinstance(found, Settlement):
                outcome = await self._outcome_of(head, found)
                is_repeat = found.by.id == access.actor.id and (
                    found.ending is wanted or found.was_outdated
                )
                if is_repeat or isinstance(outcome, Unchanged | AwaitingApproval):
                    return outcome
                return replace(outcome, too_late=True)
            return await step(head, found)

        return await self._resources.decide(attempt)

    async def _confirm(self, head: Head, proposal: Proposal, override_protection: bool) -> Outcome:
        access, scope, changes = self._access, proposal.scope, proposal.changes
        access.check_flow(head, proposal.origin, scope)
        keys = [key for change in changes for key in keys_of(change)]
        now = await self._resources.store.entries.lookup(scope, keys)
        stale = [change for change in changes if not still_fits(change, now.latest)]
        if stale and proposal.is_undo:
            if isinstance(await self._find(proposal.id), Settlement):
                raise Moved  # the other half of a double click has just landed
            raise changed_since(stale[0], now.latest)
        if stale:
            return await self._ask_again(head, proposal)
        await gate.check_limits(access, head, scope, changes, now.live_count)
        basis = await basis_for(access, head, proposal, override_protection=override_protection)
        if basis:
            return await commit(access, head, proposal, access.actor, basis, stored=True)
        if not proposal.submitted:
            proposal = proposal.model_copy(update={"submitted": True})
            transaction = self._resources.store.transaction(head)
            transaction.announce(EventKind.SUBMITTED, proposal.id)
            await transaction.save_proposal(proposal)
        return await self._awaiting(head, proposal)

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
            return await self._replace(
                head, old, unchanged(access, head, scope, requests), outdated=True
            )
        new = old.model_copy(
            update={
                "id": new_id(),
                "changes": changes,
                "created_at": self._resources.clock(),
                "submitted": False,
            }
        )
        return await self._replace(head, old, Draft(head, new), outdated=True)

    async def _replace(
        self, head: Head, old: Proposal, new: Draft | Unchanged, *, outdated: bool = False
    ) -> AskedAgain | Unchanged:
        if isinstance(new, Unchanged):
            await withdraw(self._access, head, old, outdated=outdated)
            return new
        await withdraw(self._access, new.head, old, new.proposal, outdated=outdated)
        return _asked_again(self._access, await card_for(self._access, *new), outdated)


def _asked_again(access: Access, card: Card, outdated: bool) -> AskedAgain:
    """An approver cannot approve what its proposer has not yet seen."""
    proposer, actor = card.proposal.proposer, access.actor
    must_wait = actor.id != proposer.id and not (actor.is_at_server or proposer.is_at_server)
    return AskedAgain(card, outdated, proposer if must_wait else None)


def _request(change: Change, protect: bool) -> Request:
    request = request_behind(change)
    if protect and isinstance(request, Save) and is_open_address(change):
        return replace(request, protected=True)
    return request


def _holds_no_surprise(card: Card, shown: Card) -> bool:
    """It writes the values shown, replaces only what was shown, and brings no new warning."""

    def effects(of: Card) -> set[tuple[str, str, object]]:
        return {(c.key, c.after.value, c.current) for c in of.proposal.changes}

    return effects(card) <= effects(shown) and set(card.warnings) <= set(shown.warnings)
