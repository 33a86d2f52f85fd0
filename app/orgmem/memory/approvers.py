"""Looks up whose yes a proposal needs. `domain.policy` has the rules."""

from orgmem.domain import policy
from orgmem.domain.cards import Approval
from orgmem.domain.entries import Action, Basis, Entry
from orgmem.domain.errors import Forbidden
from orgmem.domain.people import ActorKind, Person
from orgmem.domain.policy import approval_needed, may_auto_save, write_mode_at
from orgmem.domain.proposals import Proposal
from orgmem.domain.scopes import ORG, StandingApproval
from orgmem.memory.access import Access
from orgmem.store.head import Head


async def approvers_of(access: Access, head: Head, proposal: Proposal) -> tuple[Person, ...] | None:
    state = head.states[proposal.scope]
    members = await access.members_if_closed(state)
    roster = await access.resources.directory.roster()
    return policy.approvers(proposal.proposer, state, members, head.org_settings, roster)


async def may_decide(access: Access, head: Head, proposal: Proposal) -> bool:
    actor, by_admin = access.actor, await access.is_admin(access.actor, head)
    if policy.may_decide(actor, proposal, (), by_admin=by_admin):
        return True
    approvers = await approvers_of(access, head, proposal) if proposal.submitted else ()
    return policy.may_decide(actor, proposal, approvers or (), by_admin=by_admin)


async def approval_for(
    access: Access, head: Head, proposal: Proposal, *, by_admin: bool
) -> Approval:
    """Whose yes it needs, by what it would change, supersede or override as things stand."""
    entries, state = access.resources.store.entries, head.states[proposal.scope]
    written = [change.after for change in proposal.changes if change.action is not Action.DELETE]
    outranked: list[Entry] = []
    if superseded := [id_ for content in written for id_ in content.superseded_ids]:
        by_id = (await entries.snapshot(state)).by_id
        outranked += filter(None, map(by_id.get, superseded))
    if overridden := [content.key for content in written if content.overrides_org]:
        theirs = (await entries.lookup(ORG, overridden)).latest.values()
        outranked += (e for e in theirs if not (e.deleted or e.protected))  # none wins over those
    return approval_needed(state, proposal.changes, outranked, by_admin=by_admin)


async def basis_for(
    access: Access, head: Head, proposal: Proposal, *, override_protection: bool
) -> Basis | None:
    actor, proposer = access.actor, proposal.proposer
    by_operator = actor.kind is ActorKind.OPERATOR
    if not by_operator:
        await _check_proposer(access, head, proposal)
    by_admin = by_operator or await access.is_admin(proposer, head)
    needed = await approval_for(access, head, proposal, by_admin=by_admin)
    asks_others = needed is not Approval.NONE and not by_operator and actor.id == proposer.id
    has_approvers = asks_others and await approvers_of(access, head, proposal) != ()
    return policy.basis_of_yes(
        actor, proposal, needed, has_approvers=has_approvers, override=override_protection
    )


async def standing_approval(
    access: Access, head: Head, proposal: Proposal
) -> StandingApproval | None:
    """The yes given in advance that covers an agent's or the assistant's proposal, if any."""
    agent, state = proposal.proposer, head.states[proposal.scope]
    mode = write_mode_at(state.settings, access.resources.clock())
    if mode and mode.by.id == agent.id and access.actor.kind is ActorKind.AGENT:
        await access.refresh(proposal.scope)
        if not await access.is_admin(agent, head):
            raise Forbidden("Org write mode ended with its admin's role, so nothing was saved.")
        approval = mode
    elif (auto := state.settings.auto_save) and all(
        may_auto_save(c, agent) for c in proposal.changes
    ):
        await access.refresh(proposal.scope, auto.by)
        await access.admit(head, proposal.scope)
        if not await access.is_known_admin(auto.by, head):
            return None
        approval = auto
    else:
        return None
    needed = await approval_for(access, head, proposal, by_admin=await access.is_admin(agent, head))
    return approval if needed is Approval.NONE else None


async def _check_proposer(access: Access, head: Head, proposal: Proposal) -> None:
    """What its proposer could no longer propose, nobody confirms in their name."""
    proposer = proposal.proposer
    if not (proposer.is_at_server or await _still_has_access(access, head, proposal)):
        raise Forbidden(
            f"{proposer.name} no longer has access here, so this can only be cancelled."
        )
    settings = head.states[proposal.scope].settings
    if not policy.may_propose(settings, by_admin=await access.is_admin(proposer, head)):
        raise Forbidden(
            f"The policy changed after {proposer.name} proposed this: only admins can now change "
            f"{access.label(head, proposal.scope).name}. Nothing was saved, and this can only be "
            "cancelled. An admin can make the change themselves."
        )


async def _still_has_access(access: Access, head: Head, proposal: Proposal) -> bool:
    proposer, origin = proposal.proposer, proposal.origin
    if not (await access.resources.directory.person(proposer.id)).is_full_member:
        return False
    if origin and origin != proposal.scope and head.states[origin].settings.closed_to is not None:
        await access.refresh(origin)  # who has left a private channel takes nothing out of it
        if not await access.sees(proposer, head.states[origin]):
            return False
    return await access.sees(proposer, head.states[proposal.scope])
