"""Turns the store's events into notices, each for someone who may still be told."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from orgmem.domain.addresses import find_addresses
from orgmem.domain.cards import AwaitingApproval, Card, Outcome, Receipt
from orgmem.domain.entries import Basis, Entry
from orgmem.domain.errors import Error, Forbidden, LookupFailed, ProposalGone
from orgmem.domain.notices import (
    AddressNotice,
    AnswerNotice,
    CardNotice,
    CorrectionNotice,
    EndedNotice,
    HandOverNotice,
    Notice,
    ObjectionNotice,
    OutcomeNotice,
    PurgeNotice,
)
from orgmem.domain.people import Actor, Door
from orgmem.domain.proposals import Proposal, Settlement
from orgmem.domain.questions import QUESTION_LIFETIME
from orgmem.domain.retirement import bar_in
from orgmem.domain.scopes import Scope
from orgmem.domain.threads import Recipient
from orgmem.memory.commit import questions_in, revisions_made
from orgmem.memory.following import alerts, entered_by, news_of_switch
from orgmem.memory.org import Org
from orgmem.memory.proposals import Proposals, objections_in
from orgmem.memory.reminders import send_reminders
from orgmem.memory.resources import Resources
from orgmem.memory.watchers import access_of, label_for, revision_for, view_for, watchers_of
from orgmem.store.events import Event, EventKind
from orgmem.telemetry import record

MAX_APPROVERS_ASKED = 10  # the rest find it in App Home
MAX_ENTRY_NOTICES = 20
MAX_CORRECTIONS = 20
_RETRY_SECONDS = 86_400
_BETWEEN_REMINDER_CHECKS = timedelta(seconds=15)

Send = Callable[[Notice], Awaitable[None]]
_Named = tuple[str, Notice]  # under a name that is the same each time its event is tried


class Notices:
    def __init__(self, org: Org) -> None:
        self._resources = org.resources
        self._store = org.resources.store
        self._reminded_at: datetime | None = None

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
        now = self._resources.clock()
        if self._reminded_at is None or abs(now - self._reminded_at) >= _BETWEEN_REMINDER_CHECKS:
            self._reminded_at = now
            await send_reminders(self._resources, send)

    async def _deliver(self, event: Event, send: Send) -> None:
        async for name, notice in self._notices(event):
            mark = f"notice:{event.id}:{name}"
            if await self._store.scratch.get(mark) is None:
                await send(notice)
                await self._store.scratch.put(mark, "sent", _RETRY_SECONDS)

    async def _notices(self, event: Event) -> AsyncIterator[_Named]:
        if event.kind in (EventKind.ADDRESS_PURGED, EventKind.FOLLOWED, EventKind.UNFOLLOWED):
            if notice := await self._apart_from_proposals(event):
                yield event.kind, notice
            return
        match await self._store.proposals.find(event.subject):
            case Settlement() as settlement if event.kind is EventKind.OBJECTED:
                async for named in self._objections(settlement):
                    yield named
            case Proposal() as proposal:
                async for card in self._cards(proposal, event.kind):
                    yield card.person_id, card
            case Settlement() as settlement if event.kind is EventKind.SETTLED:
                async for named in self._after(settlement):
                    yield named

    async def _apart_from_proposals(self, event: Event) -> Notice | None:
        if event.kind is EventKind.ADDRESS_PURGED:
            person_id, scope = event.subject.split()
            where = await label_for(self._resources, person_id, Scope(scope))
            return PurgeNotice(person_id, where) if where else None
        on = event.kind is EventKind.FOLLOWED
        return await news_of_switch(self._resources, Scope(event.subject), on=on)

    async def _cards(self, proposal: Proposal, kind: EventKind) -> AsyncIterator[CardNotice]:
        proposer = proposal.proposer
        match await self._as_seen_by(proposer, proposal.id):
            case Card() as card if kind is EventKind.OFFERED:
                yield CardNotice(proposer.id, card)
            case AwaitingApproval(approvers=approvers) if kind is EventKind.SUBMITTED:
                roster = await self._resources.directory.roster()
                for person in approvers[:MAX_APPROVERS_ASKED]:
                    theirs = await self._as_seen_by(person.as_actor(), proposal.id)
                    if isinstance(theirs, AwaitingApproval):
                        yield CardNotice(person.id, theirs.card)
                if not roster.is_complete:  # so that the event comes back for the others
                    raise LookupFailed("Not every approver is known yet.")

    async def _after(self, settlement: Settlement) -> AsyncIterator[_Named]:
        proposer = settlement.proposer
        if await self._store.scratch.members(copies_of(settlement.proposal_id)):
            yield "ended", EndedNotice(settlement.proposal_id)
        if _is_news_to_proposer(settlement):
            outcome = await self._as_seen_by(proposer, settlement.proposal_id)
            if outcome and not isinstance(outcome, Card):
                yield "outcome", OutcomeNotice(proposer.id, outcome)
        pairs = await revisions_made(self._store, settlement)
        async for named in _answers(self._resources, settlement, [made for _, made in pairs]):
            yield named
        async for hand_over in _hand_overs(self._resources, settlement, pairs):
            yield f"owner:{hand_over.after.id}", hand_over
        async for named in self._to_those_who_relied(settlement, pairs):
            yield named

    async def _to_those_who_relied(
        self, settlement: Settlement, pairs: Sequence[tuple[Entry | None, Entry]]
    ) -> AsyncIterator[_Named]:
        ended = [(before, made) for before, made in pairs if before and _ends(before, made)]
        addresses = [pair for pair in ended if _ends_an_address(*pair)]
        for before, made in addresses[:MAX_ENTRY_NOTICES]:
            for person_id in await watchers_of(self._store, before) - _deciders(settlement):
                notice = await revision_for(self._resources, person_id, AddressNotice, before, made)
                if notice:
                    yield f"{person_id}:{made.id}", notice
        async for correction in _corrections(self._resources, settlement, ended):
            yield f"{correction.thread_id}:{correction.private_to}", correction
        async for channel, alert in alerts(self._resources, settlement.scope, pairs):
            yield f"follower:{channel}", alert

    async def _objections(self, settlement: Settlement) -> AsyncIterator[_Named]:
        table = objections_in(self._store, settlement.scope)
        for name, objection in (await table.all()).items():
            if objection.proposal_id != settlement.proposal_id:
                continue
            for actor in objection.to:
                receipt = await self._as_seen_by(actor, settlement.proposal_id)
                if isinstance(receipt, Receipt):
                    notice = ObjectionNotice(actor.id, objection.by, objection.reason, receipt)
                    yield f"{name}:{actor.id}", notice
            await table.drop(name)

    async def _as_seen_by(self, actor: Actor, proposal_id: str) -> Card | Outcome | None:
        if actor.is_at_server:
            return None
        with suppress(Forbidden, ProposalGone):
            return await Proposals(await access_of(self._resources, actor.id)).get(proposal_id)
        return None


def copies_of(proposal_id: str) -> str:
    """The name under which a door notes where it has shown a card."""
    return f"copies:{proposal_id}"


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
    return not before.deleted and (made.deleted or not is_same or _bars(before, made))


def _ends_an_address(before: Entry, made: Entry) -> bool:
    held = find_addresses(before.value)
    return bool(held) and (
        made.deleted
        or _bars(before, made)
        or (made.key, find_addresses(made.value)) != (before.key, held)
    )


def _bars(before: Entry, made: Entry) -> bool:
    """Whether its note now says not to use it."""
    return bool(bar_in(made.note)) and not bar_in(before.note)


async def _corrections(
    resources: Resources, settlement: Settlement, ended: Sequence[tuple[Entry, Entry]]
) -> AsyncIterator[CorrectionNotice]:
    """One for each channel's thread, and one for each person who was answered in private.

    `ended` pairs each revision that was given with the one after it.
    """
    threads, moment = resources.store.threads, settlement.at.timestamp()
    given: dict[Recipient, list[tuple[Entry, Entry]]] = {}
    latest: dict[str, Recipient] = {}  # by person
    for pair in ended:
        for recipient in await threads.recipients(pair[1].id, before=moment):
            person = recipient.private_to
            told = latest.setdefault(person.id, recipient) if person else recipient
            if pair not in given.setdefault(told, []):
                given[told].append(pair)
    failure = None
    for recipient, pairs in list(given.items())[:MAX_CORRECTIONS]:
        try:
            is_due = await _may_be_told(resources, recipient, settlement)
        except LookupFailed as error:  # the others are told now, and this one on another try
            is_due, failure = False, error
        if is_due:
            yield CorrectionNotice(
                recipient.thread_id,
                recipient.private_to.id if recipient.private_to else None,
                changed=tuple(before.key for before, made in pairs if not made.deleted),
                deleted=tuple(before.key for before, made in pairs if made.deleted),
            )
    if failure:
        raise failure
    for entry_id in {made.id for pairs in given.values() for _, made in pairs}:
        await threads.forget_recipients(entry_id, before=moment)


async def _may_be_told(resources: Resources, recipient: Recipient, settlement: Settlement) -> bool:
    exchanges = await resources.store.threads.read(recipient.thread_id)
    if any(exchange.proposal_id == settlement.proposal_id for exchange in exchanges):
        return False  # the change was made right there
    if recipient.private_to:
        return await label_for(resources, recipient.private_to.id, settlement.scope) is not None
    assert recipient.project, "an answer that is not private was given in a channel"
    return await entered_by(resources, recipient.project, settlement.scope) is not None


async def _answers(
    resources: Resources, settlement: Settlement, entries: Sequence[Entry]
) -> AsyncIterator[_Named]:
    """Closes the question that a card was made for, and any that names a saved key."""
    questions = questions_in(resources.store, settlement.scope)
    live = [entry for entry in entries if not entry.deleted]
    for question in (await questions.all()).values() if live else ():
        if question.answered:
            answers = live if question.id == settlement.question_id else []
        else:
            is_open = timedelta() <= settlement.at - question.asked_at <= QUESTION_LIFETIME
            answers = [entry for entry in live if is_open and question.asks_for(entry.key)]
        if not answers:
            continue
        for asker in question.askers:
            if asker.is_at_server or asker.id in _deciders(settlement):
                continue
            if view := await view_for(resources, asker.id, settlement.scope):
                shown = tuple(map(view.shown, answers))
                notice = AnswerNotice(asker.id, question.text, view.where, shown)
                yield f"answer:{question.id}:{asker.id}", notice
        await questions.drop(question.id)


async def _hand_overs(
    resources: Resources, settlement: Settlement, pairs: Sequence[tuple[Entry | None, Entry]]
) -> AsyncIterator[HandOverNotice]:
    taken = [
        (before, made)
        for before, made in pairs
        if before
        and not (before.deleted or before.owned_by.is_at_server)
        and before.owned_by.id not in (made.owned_by.id, *_deciders(settlement))
    ]
    for before, made in taken[:MAX_ENTRY_NOTICES]:
        notice = await revision_for(resources, before.owned_by.id, HandOverNotice, before, made)
        if notice:
            yield notice
