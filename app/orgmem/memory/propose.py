"""Starts a change: checks what a door asks for, and makes the exact proposal."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from orgmem.domain import policy
from orgmem.domain.cards import Card, CardWarning, Outcome, Receipt, Unchanged
from orgmem.domain.entries import Basis, Source
from orgmem.domain.errors import (
    Forbidden,
    InvalidInput,
    LookupFailed,
    MemoryFull,
    NeedsApproval,
    NotStored,
    RateLimited,
)
from orgmem.domain.people import ActorKind, Door
from orgmem.domain.planning import Planned
from orgmem.domain.proposals import PROPOSAL_LIFETIME, Change, Proposal
from orgmem.domain.requests import Request, Save
from orgmem.domain.scopes import ORG, Audience, Scope, ScopeKind
from orgmem.memory import gate
from orgmem.memory.access import Access
from orgmem.memory.approvers import basis_for, standing_approval
from orgmem.memory.cards import card_for, private_origin, warnings_for
from orgmem.memory.commit import commit
from orgmem.memory.gate import Draft, Screened, draft, enter_to_write
from orgmem.memory.history import History
from orgmem.memory.projects import Projects
from orgmem.memory.proposals import Proposals
from orgmem.memory.read import Reader
from orgmem.store.events import EventKind
from orgmem.store.head import Head

MAX_WAITING = 200
_DOORS_WITH_BUTTONS = (Door.SLACK, Door.CONSOLE)


class Writer:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._resources = access.resources

    async def default_scope(self) -> Scope:
        """Where "remember" goes when nobody says."""
        access, project = self._access, self._access.place.project
        if project is None or access.place.audience is Audience.PRIVATE:
            return project or ORG
        head, looked_into = await access.head(), True
        try:
            head = await access.admit(head, project)
        except (Forbidden, LookupFailed) as refusal:
            looked_into = isinstance(refusal, Forbidden)
        return policy.default_scope(
            access.actor, head.states[project], head.org_settings, looked_into=looked_into
        )

    async def scope_for(self, kind: ScopeKind | None = None, project: str | None = None) -> Scope:
        """Where a write goes, given the kind of memory or the project that its words name."""
        if project:
            return await Projects(self._access).named(project)
        match kind:
            case None:
                return await self.default_scope()
            case ScopeKind.ORG:
                return ORG
            case ScopeKind.PERSONAL:
                return Scope.personal(self._access.actor.id)
        if self._access.place.project is None:
            raise InvalidInput("Which channel or project is this for? Name it, or ask me there.")
        return self._access.place.project

    async def scope_for_quote(self, sources: Sequence[Source]) -> Scope:
        """Where a message's text goes when nobody says: a private one stays with its people."""
        access, usual = self._access, await self.default_scope()
        origin = await private_origin(access, sources, access.actor)
        if origin and usual == ORG and access.place.audience is Audience.PRIVATE:
            personal = Scope.personal(access.actor.id)
            for scope in [personal] if origin.id.startswith("D") else [origin, personal]:
                with suppress(Forbidden, LookupFailed):
                    await enter_to_write(access, scope, None)
                    return scope
        return usual

    async def home_for(self, requests: Sequence[Request]) -> Scope:
        """Where requests that name no memory go. One with no new value goes to its entry."""
        scope = await self.default_scope()
        match requests:
            case [Save(key=key, value=None)] if scope != ORG:
                return await History(self._access).home_of(key, [scope, ORG])
        return scope

    async def check(self, requests: Sequence[Request], scope: Scope) -> list[Planned]:
        """Each request's own outcome, with nothing stored and no limit of the scope applied."""
        head = await enter_to_write(self._access, scope, self._access.place.project)
        return (await gate.plan(self._access, head, scope, await self._screen(requests))).outcomes

    async def preview(
        self, requests: Sequence[Request], scope: Scope
    ) -> list[tuple[Planned, list[CardWarning]]]:
        """As `check`, with each change's warnings."""
        outcomes = await self.check(requests, scope)
        changes = [outcome for outcome in outcomes if isinstance(outcome, Change)]
        by_key: defaultdict[str, list[CardWarning]] = defaultdict(list)
        for warning in await warnings_for(
            self._access, await self._access.enter(scope), scope, changes
        ):
            by_key[warning.key].append(warning)
        return [(each, by_key[each.key] if isinstance(each, Change) else []) for each in outcomes]

    async def rehearse(self, requests: Sequence[Request], scope: Scope) -> None:
        """Raise whatever `propose` would, and store nothing."""
        await draft(self._access, await self._screen(requests), scope, self._access.place.project)

    async def propose(
        self,
        requests: Sequence[Request],
        scope: Scope,
        *,
        by_assistant: bool = False,
        to_choose_from: bool = False,
        unseen: bool = False,
        question_id: str | None = None,
    ) -> Card | Unchanged | Receipt:
        """A card for a person to decide on; a receipt only under a standing approval.

        With `to_choose_from` it may hold more than fits, for the person to edit down.
        `unseen` says that it will be confirmed with nobody looking, as by `--yes`.
        """
        access, screened = self._access, await self._screen(requests)

        async def attempt() -> Card | Unchanged | Receipt:
            drafted = await draft(
                access, screened, scope, access.place.project, to_choose_from, question_id
            )
            if unseen and isinstance(drafted, Draft):
                gate.check_unseen(drafted.proposal.changes, screened)
            return await self._offer(
                drafted, screened, by_assistant=by_assistant and not to_choose_from
            )

        try:
            return await self._resources.decide(attempt)
        except MemoryFull as refusal:
            if access.actor.door in _DOORS_WITH_BUTTONS and not to_choose_from:
                kept = await self.propose(
                    requests, scope, to_choose_from=True, question_id=question_id
                )
                if isinstance(kept, Card):
                    refusal.retry_id, refusal.kept = kept.proposal.id, kept
            raise

    async def at_once(self, request: Request, scope: Scope) -> Card | Outcome:
        """For a button that says all that it changes, such as Pin: its click is the yes."""
        offered = await self.propose([request], scope)
        if isinstance(offered, Card) and not offered.needs_button:
            return await Proposals(self._access).confirm(offered.proposal.id)
        return offered

    async def clear(self, kind: str, keys: Sequence[str], scope: Scope) -> Card | Outcome:
        """Clear a finding of the review by its remedy, which deletes nothing."""
        for finding in (await Reader(self._access).review(scope)).findings:
            if (finding.kind, finding.keys) == (kind, tuple(keys)):
                return await self.at_once(finding.remedy, scope)
        raise NotStored("That finding has already been cleared, or its entries have changed.")

    async def promote(self, name: str, source: Scope) -> Card | Unchanged | Receipt:
        """Propose a copy of a project's or a personal entry for the org. The original stays."""
        if source == ORG:
            raise InvalidInput("That entry is already in org memory.")
        entry = await Reader(self._access).get(name, source)
        closed_to = (await self._access.head(source)).states[source].settings.closed_to
        is_private = source.kind is ScopeKind.PERSONAL or closed_to is not None
        sources = () if is_private else entry.sources
        copy = Save(
            entry.key, entry.value, entry.kind, sources, review_on=entry.review_on, note=entry.note
        )
        screened = await self._screen([copy])

        async def attempt() -> Card | Unchanged | Receipt:
            return await self._offer(await draft(self._access, screened, ORG, source), screened)

        return await self._resources.decide(attempt)

    async def apply(
        self, requests: Sequence[Request], scope: Scope, *, override_protection: bool = False
    ) -> Receipt | Unchanged:
        """The operator's direct write: proposed and confirmed in one step."""
        access = self._access
        if access.actor.kind is not ActorKind.OPERATOR:
            raise NeedsApproval("Only the operator writes without a card.")
        screened = await self._screen(requests)

        async def attempt() -> Receipt | Unchanged:
            drafted = await draft(access, screened, scope, access.place.project)
            if isinstance(drafted, Unchanged):
                return drafted
            head, proposal = drafted
            gate.check_unseen(proposal.changes, screened)
            basis = await basis_for(access, head, proposal, override_protection=override_protection)
            assert basis, "the operator never waits for an approver"
            return await commit(access, head, proposal, access.actor, basis, stored=False)

        return await self._resources.decide(attempt)

    async def _screen(self, requests: Sequence[Request]) -> list[Screened]:
        await self._access.member(self._access.actor)
        return await gate.screen(requests, self._resources.settings.max_entries)

    async def _offer(
        self,
        drafted: Draft | Unchanged,
        screened: Sequence[Screened],
        *,
        by_assistant: bool = False,
    ) -> Card | Unchanged | Receipt:
        if isinstance(drafted, Unchanged):
            return drafted
        access, (head, proposal) = self._access, drafted
        by_agent = access.actor.kind is ActorKind.AGENT
        if by_agent or by_assistant:
            agent = access.actor.model_copy(update={"kind": ActorKind.AGENT})
            unasked = proposal.model_copy(update={"proposer": agent})
            if approval := await standing_approval(access, head, unasked):
                gate.check_unseen(unasked.changes, screened)
                basis = Basis.STANDING_APPROVAL
                return await commit(access, head, unasked, approval.by, basis, stored=False)
        if by_agent:
            proposal = await self._send_to_person(head, proposal)
        else:
            await self._resources.store.transaction(head).save_proposal(proposal)
        return await card_for(access, head, proposal)

    async def _send_to_person(self, head: Head, proposal: Proposal) -> Proposal:
        """Agents retry and loop, so a repeat gets the card that is already waiting."""
        store, note = self._resources.store, f"asked:{proposal.fingerprint}"
        proposer_id = proposal.proposer.id
        earlier_id = await store.scratch.get(note)
        if earlier_id and isinstance(earlier := await store.proposals.find(earlier_id), Proposal):
            return earlier
        if self._access.token and await store.proposals.has_waiting(MAX_WAITING, proposer_id):
            raise RateLimited(
                f"{MAX_WAITING} of your proposals are waiting. Approve or cancel some first."
            )
        transaction = store.transaction(head)
        transaction.announce(EventKind.OFFERED, proposal.id)
        await transaction.save_proposal(proposal)
        await store.scratch.put(note, proposal.id, int(PROPOSAL_LIFETIME.total_seconds()))
        return proposal
