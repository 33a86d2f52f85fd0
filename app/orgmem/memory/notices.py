"""Turns the store's events into notices, each for someone who may still be told."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from orgmem.domain.addresses import find_addresses
from orgmem.domain.cards import AwaitingApproval, Card, Outcome
from orgmem.domain.entries import Basis, Entry
from orgmem.domain.errors import Error, Forbidden, ProposalGone
from orgmem.domain.notices import AddressNotice, CardNotice, Notice, OutcomeNotice, PurgeNotice
from orgmem.domain.people import Actor, Door
from orgmem.domain.proposals import Proposal, Settlement
from orgmem.domain.scopes import Scope
from orgmem.memory.access import Access
from orgmem.memory.committing import revisions_made
from orgmem.memory.corrections import corrections
from orgmem.memory.org import Org
from orgmem.memory.places import Place
from orgmem.memory.proposals import standing_of
from orgmem.memory.watchers import label_for, watchers_of
from orgmem.store.events import Event, EventKind
from orgmem.telemetry import record

MAX_APPROVERS_ASKED = 10  # the rest find it in App Home
MAX_ADDRESS_NOTICES = 20
_RETRY_SECONDS = 86_400

Send = Callable[[Notice], Awaitable[None]]
_Named = tuple[str, Notice]  # under a name that is the same each time its event is tried


class Notices:
    def __init__(self, org: Org) -> None:
        self._shared = org.shared
        self._store = org.shared.store

    async def deliver_next(self, send: Send) -> None:
        """Wait up to a second for events, and send their notices. Call it in a loop.

        An event that fails comes back later, less the notices that were sent, for up to a day.
        """
        for event in await self._store.events.take():
            try:
                await self._deliver(event, send)
            except Error as error:  # one event must not hold up the rest
                record("notice_failed", code=error.code)
                if event.age_seconds < _RETRY_SECONDS:
                    continue
            await self._store.events.finish(event)

    async def _deliver(self, event: Event, send: Send) -> None:
        async for name, notice in self._notices(event):
            mark = f"notice:{event.id}:{name}"
            if await self._store.scratch.get(mark) is None:
                await send(notice)
                await self._store.scratch.put(mark, "sent", _RETRY_SECONDS)

    async def _notices(self, event: Event) -> AsyncIterator[_Named]:
        if event.kind is EventKind.ADDRESS_PURGED:
            person_id, scope = event.subject.split()
            if where := await label_for(self._shared, person_id, Scope(scope)):
                yield person_id, PurgeNotice(person_id, where)
            return
        match await self._store.proposals.find(event.subject):
            case Proposal() as proposal:
                async for card in self._cards(proposal, event.kind):
                    yield card.person_id, card
            case Settlement() as settlement if event.kind is EventKind.SETTLED:
                async for named in self._after(settlement):
                    yield named

    async def _cards(self, proposal: Proposal, kind: EventKind) -> AsyncIterator[CardNotice]:
        proposer = proposal.proposer
        match await self._as_seen_by(proposer, proposal.id):
            case Card() as card if kind is EventKind.OFFERED:
                yield CardNotice(proposer.id, card)
            case AwaitingApproval(approvers=approvers) if kind is EventKind.SUBMITTED:
                for person in approvers[:MAX_APPROVERS_ASKED]:
                    theirs = await self._as_seen_by(person.as_actor(), proposal.id)
                    if isinstance(theirs, AwaitingApproval):
                        yield CardNotice(person.id, theirs.card)

    async def _after(self, settlement: Settlement) -> AsyncIterator[_Named]:
        proposer = settlement.proposer
        if _is_news_to_proposer(settlement):
            outcome = await self._as_seen_by(proposer, settlement.proposal_id)
            if outcome and not isinstance(outcome, Card):
                yield "outcome", OutcomeNotice(proposer.id, outcome)
        ended = [
            (before, made)
            for before, made in await revisions_made(self._store, settlement)
            if before and _ends(before, made)
        ]
        addresses = [pair for pair in ended if _ends_an_address(*pair)]
        for before, made in addresses[:MAX_ADDRESS_NOTICES]:
            for person_id in await watchers_of(self._store, before) - _deciders(settlement):
                if where := await label_for(self._shared, person_id, made.scope):
                    yield f"{person_id}:{made.id}", AddressNotice(person_id, where, before, made)
        async for correction in corrections(self._shared, settlement, ended):
            yield f"{correction.thread_id}:{correction.private_to}", correction

    async def _as_seen_by(self, actor: Actor, proposal_id: str) -> Card | Outcome | None:
        if actor.is_at_server:
            return None
        person = await self._shared.directory.person(actor.id)
        with suppress(Forbidden, ProposalGone):
            return await standing_of(Access(self._shared, person.as_actor(), Place()), proposal_id)
        return None


def _is_news_to_proposer(settlement: Settlement) -> bool:
    if settlement.basis is Basis.STANDING_APPROVAL:
        return settlement.proposer.door is not Door.SLACK  # the assistant says so in its reply
    return settlement.by.id != settlement.proposer.id


def _deciders(settlement: Settlement) -> set[str]:
    """Those who know of a change already. Who gave a standing approval has not seen it."""
    if settlement.basis is Basis.STANDING_APPROVAL:
        return {settlement.proposer.id}
    return {settlement.proposer.id, settlement.by.id}


def _ends(before: Entry, made: Entry) -> bool:
    """Whether a key stopped holding its value. After a rename, another can take its place."""
    is_same = (made.key, made.value) == (before.key, before.value)
    return not before.deleted and (made.deleted or not is_same)


def _ends_an_address(before: Entry, made: Entry) -> bool:
    held = find_addresses(before.value)
    return bool(held) and (
        made.deleted or (made.key, find_addresses(made.value)) != (before.key, held)
    )
