"""Who must hear about a proposal, and how much of it they may be told."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from orgmem.domain.addresses import find_addresses
from orgmem.domain.cards import AwaitingApproval, Card, Outcome
from orgmem.domain.entries import Basis, Entry
from orgmem.domain.errors import Error, Forbidden, ProposalGone
from orgmem.domain.people import Actor, ActorKind, Door
from orgmem.domain.proposals import Proposal, Settlement
from orgmem.domain.scopes import ScopeLabel
from orgmem.domain.threads import Recipient
from orgmem.memory.access import Access
from orgmem.memory.committing import revisions_made
from orgmem.memory.org import Org
from orgmem.memory.places import Place, place_of
from orgmem.memory.proposals import standing_of
from orgmem.store.events import Event, EventKind
from orgmem.telemetry import record

MAX_APPROVERS_ASKED = 10  # the rest find it in App Home
MAX_CORRECTIONS = 20
MAX_ADDRESS_NOTICES = 20
_RETRY_SECONDS = 86_400
_LOOK_BACK = 20  # revisions searched for the one that set a value


@dataclass(frozen=True, slots=True)
class CardNotice:
    """A card from one's agent, or a request for one's approval if the proposal is submitted."""

    person_id: str
    card: Card


@dataclass(frozen=True, slots=True)
class OutcomeNotice:
    """How one's proposal ended, when another person or a standing approval ended it."""

    person_id: str
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class AddressNotice:
    """Someone else changed or deleted an address that this person had confirmed."""

    person_id: str
    where: ScopeLabel
    before: Entry
    after: Entry


@dataclass(frozen=True, slots=True)
class CorrectionNotice:
    """Values that a thread was given no longer hold. It names keys, and holds no value."""

    thread_id: str
    private_to: str | None  # the one person who may see it, if the answer was private
    changed: tuple[str, ...]
    deleted: tuple[str, ...]


Notice = CardNotice | OutcomeNotice | AddressNotice | CorrectionNotice
_Pair = tuple[Entry, Entry]  # a revision that held a value, and the one that ended that


class Notices:
    def __init__(self, org: Org) -> None:
        self._shared = org.shared
        self._store = org.shared.store

    async def deliver_next(self, send: Callable[[Notice], Awaitable[None]]) -> None:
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

    async def _deliver(self, event: Event, send: Callable[[Notice], Awaitable[None]]) -> None:
        async for name, notice in self._notices(event):
            mark = f"notice:{event.id}:{name}"
            if await self._store.scratch.get(mark) is None:
                await send(notice)
                await self._store.scratch.put(mark, "sent", _RETRY_SECONDS)

    async def _notices(self, event: Event) -> AsyncIterator[tuple[str, Notice]]:
        found = await self._store.proposals.find(event.proposal_id)
        if isinstance(found, Proposal):
            async for card in self._cards(found, event.kind):
                yield card.person_id, card
        elif found and event.kind is EventKind.SETTLED:
            if outcome := await self._outcome(found):
                yield "outcome", outcome
            ended = [
                (before, made)
                for before, made in await revisions_made(self._store, found)
                if before and not before.deleted and (made.deleted or made.value != before.value)
            ]
            async for address in self._address_changes(found, ended):
                yield f"{address.person_id}:{address.after.id}", address
            async for correction in self._corrections(found, ended):
                yield f"{correction.thread_id}:{correction.private_to}", correction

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

    async def _outcome(self, settlement: Settlement) -> OutcomeNotice | None:
        proposer = settlement.proposer
        if settlement.basis is Basis.STANDING_APPROVAL:
            is_news = proposer.door is not Door.SLACK  # the assistant says so in its own reply
        else:
            is_news = settlement.by.id != proposer.id
        outcome = await self._as_seen_by(proposer, settlement.proposal_id) if is_news else None
        return (
            None
            if outcome is None or isinstance(outcome, Card)
            else OutcomeNotice(proposer.id, outcome)
        )

    async def _address_changes(
        self, settlement: Settlement, ended: Sequence[_Pair]
    ) -> AsyncIterator[AddressNotice]:
        unattended = settlement.basis is Basis.STANDING_APPROVAL
        took_part = (
            {settlement.proposer.id} if unattended else {settlement.proposer.id, settlement.by.id}
        )
        for before, after in [pair for pair in ended if _changes_address(*pair)][
            :MAX_ADDRESS_NOTICES
        ]:
            stamp = (await self._setter_of(before)).stamp
            for person in {a.id: a for a in (stamp.proposed_by, stamp.confirmed_by)}.values():
                if person.id not in took_part and (
                    where := await self._label(person, Place(), after)
                ):
                    yield AddressNotice(person.id, where, before, after)

    async def _setter_of(self, entry: Entry) -> Entry:
        """The revision that gave an entry its value, before any pinning or renaming."""
        numbers = range(entry.revision - 1, max(entry.revision - _LOOK_BACK, 0), -1)
        for earlier in await self._store.entries.revisions([entry.ref.at(n) for n in numbers]):
            if earlier is None or earlier.deleted or earlier.value != entry.value:
                break
            entry = earlier
        return entry

    async def _corrections(
        self, settlement: Settlement, ended: Sequence[_Pair]
    ) -> AsyncIterator[CorrectionNotice]:
        threads, moment = self._store.threads, settlement.at.timestamp()
        given: dict[Recipient, list[Entry]] = {}
        for _, made in ended:
            for recipient in await threads.recipients(made.id, before=moment):
                given.setdefault(recipient, []).append(made)
        for recipient, entries in list(given.items())[:MAX_CORRECTIONS]:
            if await self._may_be_told(recipient, settlement, entries[0]):
                yield CorrectionNotice(
                    recipient.thread_id,
                    recipient.private_to.id if recipient.private_to else None,
                    changed=tuple(entry.key for entry in entries if not entry.deleted),
                    deleted=tuple(entry.key for entry in entries if entry.deleted),
                )
        for entry_id in {entry.id for entries in given.values() for entry in entries}:
            await threads.forget_recipients(entry_id, before=moment)

    async def _may_be_told(
        self, recipient: Recipient, settlement: Settlement, entry: Entry
    ) -> bool:
        exchanges = await self._store.threads.read(recipient.thread_id)
        if any(exchange.proposal_id == settlement.proposal_id for exchange in exchanges):
            return False  # the change was made right there
        if recipient.private_to:
            return await self._label(recipient.private_to, Place(), entry) is not None
        assert recipient.project, "an answer that is not private was given in a channel"
        place = await place_of(self._shared, recipient.project.id, fresh=True)
        return not place.is_private and await self._channel_sees(place, entry)

    async def _channel_sees(self, place: Place, entry: Entry) -> bool:
        reader = Actor.at_server(
            "orgmem", ActorKind.OPERATOR, Door.SLACK
        )  # only the audience counts
        with suppress(Forbidden):
            return bool(await Access(self._shared, reader, place).enter(entry.scope))
        return False

    async def _label(self, person: Actor, place: Place, entry: Entry) -> ScopeLabel | None:
        """The entry's scope, if this is someone in Slack who may still see it."""
        access = Access(self._shared, person, place)
        with suppress(Forbidden):
            if not person.is_at_server:
                return access.label(await access.enter(entry.scope), entry.scope)
        return None

    async def _as_seen_by(self, person: Actor, proposal_id: str) -> Card | Outcome | None:
        if person.is_at_server:
            return None
        member = person.model_copy(update={"kind": ActorKind.MEMBER, "door": Door.SLACK})
        with suppress(Forbidden, ProposalGone):
            return await standing_of(Access(self._shared, member, Place()), proposal_id)
        return None


def _changes_address(before: Entry, after: Entry) -> bool:
    held = find_addresses(before.value)
    return bool(held) and (after.deleted or held != find_addresses(after.value))
