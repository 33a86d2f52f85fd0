"""Whose yes settles a proposal."""

from orgmem.domain.cards import Approval
from orgmem.domain.entries import Action, Basis, Entry
from orgmem.domain.errors import Forbidden, NeedsApproval
from orgmem.domain.people import ActorKind, Person
from orgmem.domain.policy import approval_needed, may_auto_save, write_mode_at
from orgmem.domain.proposals import Proposal
from orgmem.domain.scopes import ORG, StandingApproval
from orgmem.memory.access import Access, is_memory_admin
from orgmem.store.head import Head


async def approvers_of(access: Access, head: Head, proposal: Proposal) -> tuple[Person, ...]:
    """The other admins who may see the scope; failing those, its other full members."""
    state = head.states[proposal.scope]
    others = [
        person
        for person in await access.resources.directory.people()
        if person.is_full_member
        and person.id != proposal.proposer.id
        and await access.sees(person.as_actor(), state)
    ]
    return tuple([person for person in others if is_memory_admin(person, head)] or others)


async def may_settle(access: Access, head: Head, proposal: Proposal) -> bool:
    """Its proposer, an admin or, once it is submitted, an approver."""
    actor = access.actor
    if actor.id == proposal.proposer.id or await access.is_admin(actor, head):
        return True
    return proposal.submitted and any(
        person.id == actor.id for person in await approvers_of(access, head, proposal)
    )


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
    """On what basis this actor's yes commits the proposal; `None` if it needs someone else's."""
    actor, proposer = access.actor, proposal.proposer
    if actor.kind is ActorKind.OPERATOR:
        if await approval_for(access, head, proposal, by_admin=True) is Approval.NONE:
            return Basis.APPROVED if proposal.submitted else Basis.CONFIRMED
        return operator_override(override_protection)
    await _check_proposer(access, head, proposal)
    needed = await approval_for(
        access, head, proposal, by_admin=await access.is_admin(proposer, head)
    )
    if needed is Approval.NONE:
        return Basis.CONFIRMED
    if actor.id == proposer.id:
        return None if await approvers_of(access, head, proposal) else Basis.SELF_APPROVED
    if needed is Approval.SECOND_PERSON and not proposal.submitted:
        raise NeedsApproval(
            f"This takes two people, and {proposer.name} has not said yes to it yet."
        )
    return Basis.APPROVED


def operator_override(asked_for: bool) -> Basis:
    if not asked_for:
        raise NeedsApproval(
            "That entry is protected, so changing it takes a second person in Slack. The operator "
            "can do it alone with --override-protection, which is audited."
        )
    return Basis.OPERATOR_OVERRIDE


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
    await access.check_may_propose(proposer, head, proposal.scope)


async def _still_has_access(access: Access, head: Head, proposal: Proposal) -> bool:
    proposer, origin = proposal.proposer, proposal.origin
    if not (await access.resources.directory.person(proposer.id)).is_full_member:
        return False
    if origin and origin != proposal.scope and head.states[origin].settings.closed_to is not None:
        await access.refresh(origin)  # who has left a private channel takes nothing out of it
        if not await access.sees(proposer, head.states[origin]):
            return False
    return await access.sees(proposer, head.states[proposal.scope])
