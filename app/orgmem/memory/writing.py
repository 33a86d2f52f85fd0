"""Starts a change: checks what a door asks for, and makes the exact proposal."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from orgmem.domain.base import new_id
from orgmem.domain.cards import Card, Receipt, Unchanged
from orgmem.domain.entries import Basis, SourceKind
from orgmem.domain.errors import Error, Forbidden, InvalidInput, LookupFailed, NeedsApproval
from orgmem.domain.people import ActorKind
from orgmem.domain.planning import Planned
from orgmem.domain.proposals import Proposal
from orgmem.domain.requests import Request, Save
from orgmem.domain.scopes import ORG, Scope, ScopeKind
from orgmem.memory import gate
from orgmem.memory.access import Access
from orgmem.memory.approvers import basis_for, standing_approval
from orgmem.memory.cards import card_for
from orgmem.memory.committing import commit
from orgmem.memory.gate import Screened
from orgmem.memory.places import Audience
from orgmem.memory.reading import Reader
from orgmem.store.events import EventKind
from orgmem.store.head import Head


class Writer:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._shared = access.shared

    async def default_scope(self) -> Scope:
        """Where "remember" goes: the org, unless the place is a bound, private or isolated one."""
        place = self._access.place
        if place.project is None or place.audience is Audience.PRIVATE:
            return place.project or ORG
        head = await self._access.head()
        with suppress(Forbidden, LookupFailed):
            head = await self._access.admit(head, place.project)
        settings = head.states[place.project].settings
        if settings.isolated or settings.closed_to is not None:
            return place.project
        return ORG

    async def check(self, requests: Sequence[Request], scope: Scope) -> list[Planned]:
        """Each request's own outcome, with nothing stored and no limit of the scope applied."""
        head = await enter_to_write(self._access, scope, self._access.place.project)
        return (await gate.plan(self._access, head, scope, await self._screen(requests))).outcomes

    async def propose(
        self, requests: Sequence[Request], scope: Scope, *, by_assistant: bool = False
    ) -> Card | Unchanged | Receipt:
        """A card for a person to decide on; a receipt only under a standing approval."""
        screened, origin = await self._screen(requests), self._access.place.project
        return await self._shared.decide(lambda: self._offer(screened, scope, origin, by_assistant))

    async def promote(self, name: str, source: Scope) -> Card | Unchanged | Receipt:
        """Propose a copy of a project's or a personal entry for the org. The original stays."""
        if source == ORG:
            raise InvalidInput("That entry is already in org memory.")
        entry = await Reader(self._access).get(name, source)
        closed_to = (await self._access.head(source)).states[source].settings.closed_to
        is_private = source.kind is ScopeKind.PERSONAL or closed_to is not None
        sources = () if is_private else entry.sources
        copy = Save(entry.key, entry.value, entry.kind, sources, review_on=entry.review_on)
        screened = await self._screen([copy])
        return await self._shared.decide(lambda: self._offer(screened, ORG, source, False))

    async def apply(
        self, requests: Sequence[Request], scope: Scope, *, override_protection: bool = False
    ) -> Receipt | Unchanged:
        """The operator's direct write: proposed and confirmed in one step."""
        access = self._access
        if access.actor.kind is not ActorKind.OPERATOR:
            raise NeedsApproval("Only the operator writes without a card.")
        screened = await self._screen(requests)

        async def attempt() -> Receipt | Unchanged:
            head, proposal = await draft(access, screened, scope, access.place.project)
            if not proposal.changes:
                return unchanged(access, head, scope, screened)
            basis = await basis_for(access, head, proposal, override_protection=override_protection)
            assert basis, "the operator never waits for an approver"
            return await commit(access, head, proposal, access.actor, basis, stored=False)

        return await self._shared.decide(attempt)

    async def _screen(self, requests: Sequence[Request]) -> list[Screened]:
        await self._access.member(self._access.actor)
        return await gate.screen(requests, self._shared.settings.max_entries)

    async def _offer(
        self, requests: Sequence[Screened], scope: Scope, origin: Scope | None, by_assistant: bool
    ) -> Card | Unchanged | Receipt:
        access = self._access
        head, proposal = await draft(access, requests, scope, origin)
        if not proposal.changes:
            return unchanged(access, head, scope, requests)
        by_agent = access.actor.kind is ActorKind.AGENT
        if by_agent or by_assistant:
            agent = access.actor.model_copy(update={"kind": ActorKind.AGENT})
            unasked = proposal.model_copy(update={"proposer": agent})
            if approval := await standing_approval(access, head, unasked):
                basis = Basis.STANDING_APPROVAL
                return await commit(access, head, unasked, approval.by, basis, stored=False)
        transaction = self._shared.store.transaction(head)
        if by_agent:
            transaction.announce(EventKind.OFFERED, proposal.id)
        await transaction.save_proposal(proposal)
        return await card_for(access, head, proposal)


async def enter_to_write(access: Access, scope: Scope, origin: Scope | None) -> Head:
    head = await access.enter(scope, origin)
    access.check_flow(head, origin, scope)
    access.check_flow(head, access.place.project, scope)
    await access.check_may_propose(access.actor, head, scope)
    return head


async def draft(
    access: Access, requests: Sequence[Screened], scope: Scope, origin: Scope | None
) -> tuple[Head, Proposal]:
    """The proposal that these requests make now, not yet stored. It may hold no change."""
    head = await enter_to_write(access, scope, origin)
    if origin and origin != scope and head.states[origin].settings.closed_to is not None:
        requests = [_without_slack_sources(request) for request in requests]
    plan = await gate.plan(access, head, scope, requests)
    changes = plan.changes()
    await gate.check_limits(access, head, scope, changes, plan.live_count)
    return head, Proposal(
        id=new_id(),
        scope=scope,
        origin=origin,
        proposer=access.actor,
        changes=changes,
        created_at=access.shared.clock(),
    )


def unchanged(access: Access, head: Head, scope: Scope, requests: Sequence[Screened]) -> Unchanged:
    keys = (request.key for request in requests if not isinstance(request, Error))
    return Unchanged(access.label(head, scope), tuple(dict.fromkeys(keys)))


def _without_slack_sources(request: Screened) -> Screened:
    """A link into a private channel stays behind."""
    if not isinstance(request, Save):
        return request
    return replace(
        request, sources=tuple(s for s in request.sources if s.kind is not SourceKind.SLACK)
    )
