"""Tells the threads that were given a value that it no longer holds."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from orgmem.domain.entries import Entry
from orgmem.domain.errors import Forbidden, LookupFailed
from orgmem.domain.notices import CorrectionNotice
from orgmem.domain.people import Actor, ActorKind, Door
from orgmem.domain.proposals import Settlement
from orgmem.domain.threads import Recipient
from orgmem.memory.access import Access
from orgmem.memory.places import Audience, Place, outside_reason
from orgmem.memory.resources import Resources
from orgmem.memory.watchers import label_for

MAX_CORRECTIONS = 20

# Sees every scope, which leaves only the audience to be judged.
_ANY_READER = Actor.at_server("orgmem", ActorKind.OPERATOR, Door.SLACK)


async def corrections(
    shared: Resources, settlement: Settlement, ended: Sequence[tuple[Entry, Entry]]
) -> AsyncIterator[CorrectionNotice]:
    """One for each thread. `ended` pairs each revision that was given with the one after it."""
    threads, moment = shared.store.threads, settlement.at.timestamp()
    given: dict[Recipient, list[tuple[Entry, Entry]]] = {}
    for before, made in ended:
        for recipient in await threads.recipients(made.id, before=moment):
            given.setdefault(recipient, []).append((before, made))
    failure = None
    for recipient, pairs in list(given.items())[:MAX_CORRECTIONS]:
        try:
            is_due = await _may_be_told(shared, recipient, settlement)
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


async def _may_be_told(shared: Resources, recipient: Recipient, settlement: Settlement) -> bool:
    exchanges = await shared.store.threads.read(recipient.thread_id)
    if any(exchange.proposal_id == settlement.proposal_id for exchange in exchanges):
        return False  # the change was made right there
    if recipient.private_to:
        return await label_for(shared, recipient.private_to.id, settlement.scope) is not None
    assert recipient.project, "an answer that is not private was given in a channel"
    if await outside_reason(shared, recipient.project.id, fresh=True):
        return False
    channel = Access(shared, _ANY_READER, Place(Audience.CHANNEL, recipient.project))
    with suppress(Forbidden):
        return bool(await channel.enter(settlement.scope))
    return False
