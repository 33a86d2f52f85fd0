"""What a person does with a proposal: find, confirm, cancel, edit or take it back.

Each is safe to repeat: a proposal that has ended answers with how it ended.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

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
from orgmem.domain.entries import Entry
from orgmem.domain.errors import (
    Error,
    Forbidden,
    LookupFailed,
    NotStored,
    ProposalGone,
    RevisionConflict,
)
from orgmem.domain.people import Actor
from orgmem.domain.planning import keys_of, request_behind, reversal_of, still_fits
from orgmem.domain.proposals import Change, Ending, Proposal, Settlement
from orgmem.domain.records import Record, new_id
from orgmem.domain.requests import Delete, Request, Save
from orgmem.domain.scopes import Scope
from orgmem.memory import gate
from orgmem.memory.access import Access
from orgmem.memory.approvers import approvers_of, basis_for, may_decide
from orgmem.memory.cards import card_for, is_open_address
from orgmem.memory.commit import commit, receipt_for, revisions_made, withdraw
from orgmem.memory.gate import Draft, draft, enter_to_write, unchanged
from orgmem.memory.projects import Projects
from orgmem.memory.read import shown
from orgmem.memory.resources import compute
from orgmem.store.events import EventKind
from orgmem.store.head import Head
from orgmem.store.store import Store
from orgmem.store.tables import Table
from orgmem.store.transaction import Moved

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
        return await status_of(self._access, proposal_id)

    async def pending(self) -> list[Card]:
        return [await card_for(self._access, *each) for each in await waiting(self._access)]

    async def waiting(self) -> list[Draft]:
        """What `pending` lists, for counting and choosing before `card` does the costly part."""
        return await waiting(self._access)

    async def card(self, one: Draft) -> Card:
        """For one that `waiting` has given."""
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
        return await self.get(await propose_undo(self._access, receipt_id))

    async def undo(self, receipt_id: str, *, override_protection: bool = False) -> Outcome:
        """Take a receipt's changes back at once, never over a later change."""
        undo_id = await propose_undo(self._access, receipt_id)
        return await self.confirm(undo_id, override_protection=override_protection)

    async def _settle(self, proposal_id: str, wanted: Ending, step: _Step) -> Outcome:
        access = self._access
        access.check_is_person("approve or cancel a change")
        first = await find(access, proposal_id)
        await access.refresh(first.scope, first.proposer)

        async def attempt() -> Outcome:
            found = await find(access, proposal_id)
            head = await enter_for(access, found)
            if isinstance(found, Settlement):
                outcome = await outcome_of(access, head, found)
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
            if isinstance(await find(access, proposal.id), Settlement):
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
        return await awaiting(access, head, proposal)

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


MAX_LISTED = 100


async def find(access: Access, proposal_id: str) -> Proposal | Settlement:
    await access.member(access.actor)
    found = await access.resources.store.proposals.find(proposal_id)
    if found is None:
        raise ProposalGone(
            "That card is gone: cards and Undo last seven days, and a purge ends them. Ask again."
        )
    return found


async def enter_for(access: Access, found: Proposal | Settlement) -> Head:
    """The head, once the actor is known to be allowed to see the proposal and act on it."""
    head = await access.enter(found.scope, found.origin)
    if isinstance(found, Proposal) and not await may_decide(access, head, found):
        raise Forbidden(f"Only {found.proposer.name} or an admin can approve or cancel this.")
    return head


async def status_of(access: Access, proposal_id: str) -> Card | Outcome:
    found = await find(access, proposal_id)
    head = await enter_for(access, found)
    if isinstance(found, Settlement):
        return await outcome_of(access, head, found)
    return await _open(access, head, found)


async def outcome_of(access: Access, head: Head, settlement: Settlement) -> Outcome:
    if settlement.ending is Ending.APPLIED:
        return await receipt_for(access, head, settlement)
    if settlement.successor_id is None:
        return await _cancelled(access, head, settlement)
    successor = await status_of(access, settlement.successor_id)
    if isinstance(successor, Card):
        return _asked_again(access, successor, settlement.was_outdated)
    return successor


async def _cancelled(access: Access, head: Head, settlement: Settlement) -> Cancelled | Unchanged:
    scope, by, proposer = settlement.scope, settlement.by, settlement.proposer
    if settlement.was_outdated:  # memory had come to say the same already
        return Unchanged(access.label(head, scope), ())
    ended = Cancelled(access.label(head, scope), by, proposer, settlement.was_submitted)
    took_part = await _took_part(access, head, settlement)
    kept = took_part and await access.resources.store.proposals.declined(settlement.proposal_id)
    if not kept:
        return ended
    changes = await shown(access, head, scope, kept.changes)
    return replace(ended, changes=changes, reason=kept.decline_reason)


async def _took_part(access: Access, head: Head, settlement: Settlement) -> bool:
    by_admin = await access.is_admin(access.actor, head)
    return policy.may_revisit(access.actor, settlement, by_admin=by_admin)


async def waiting(access: Access) -> list[Draft]:
    """Newest first: the actor's own, and those that wait for their approval."""
    actor = access.actor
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
            head = await enter_for(access, proposal)
            access.check_flow(head, proposal.origin, proposal.scope)
            found.append(Draft(head, proposal))
        if len(found) == MAX_LISTED:
            break
    return found


async def awaiting(access: Access, head: Head, proposal: Proposal) -> AwaitingApproval:
    approvers = () if access.actor.is_at_server else await approvers_of(access, head, proposal)
    return AwaitingApproval(await card_for(access, head, proposal), approvers or ())


async def _open(access: Access, head: Head, proposal: Proposal) -> Card | AwaitingApproval:
    access.check_flow(head, proposal.origin, proposal.scope)
    if proposal.submitted:
        return await awaiting(access, head, proposal)
    return await card_for(access, head, proposal)


async def propose_undo(access: Access, receipt_id: str) -> str:
    """The id of the proposal that undoes a receipt."""
    access.check_is_person("undo a change")
    settlement = await find(access, receipt_id)
    if not isinstance(settlement, Settlement) or not settlement.revisions:
        raise ProposalGone("Nothing was changed, so there is nothing to undo.")
    return await access.resources.decide(lambda: _propose(access, settlement))


def changed_since(change: Change, latest: Mapping[str, Entry]) -> RevisionConflict:
    newer = latest.get(change.before.key if change.before else change.key)
    by = f" by {newer.stamp.who}" if newer and newer != change.before else ""
    return RevisionConflict(
        f"{change.key} has since been changed{by}, so nothing was undone. "
        "Its history has every earlier value to restore."
    )


async def _propose(access: Access, settlement: Settlement) -> str:
    store, scope, actor = access.resources.store, settlement.scope, access.actor
    head = await enter_to_write(access, scope, None)
    if not await _took_part(access, head, settlement):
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
