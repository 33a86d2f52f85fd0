"""Channels that follow changes. Silence there reads as "no address changed", so it is announced."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from orgmem.domain.addresses import find_addresses
from orgmem.domain.entries import Action, Entry
from orgmem.domain.errors import Forbidden, LookupFailed
from orgmem.domain.notices import FollowingNotice, FollowNotice, SilenceNotice
from orgmem.domain.people import Actor, ActorKind, Door
from orgmem.domain.proposals import Change
from orgmem.domain.records import Record
from orgmem.domain.retirement import bar_in
from orgmem.domain.scopes import ORG, Audience, Place, Scope
from orgmem.memory.access import Access, outside_reason
from orgmem.memory.read import shown
from orgmem.memory.resources import Resources
from orgmem.memory.watchers import label_for
from orgmem.store.events import EventKind
from orgmem.store.head import Head
from orgmem.store.store import Store
from orgmem.store.tables import Table
from orgmem.store.transaction import Transaction

# Sees every scope, which leaves only the audience to be judged.
_ANY_READER = Actor.at_server("orgmem", ActorKind.OPERATOR, Door.SLACK)


class Follower(Record):
    started_by: Actor | None = None
    stopped_by: Actor | None = None
    knows_of_silence: bool = False  # someone was told that an outsider keeps alerts out


def followers_in(store: Store) -> Table[Follower]:
    return store.table("followers", Follower)


async def note_switch(access: Access, channel: Scope, on: bool, transaction: Transaction) -> None:
    table = followers_in(access.resources.store)
    row = await table.find(channel) or Follower()
    by = {"started_by" if on else "stopped_by": access.actor, "knows_of_silence": False}
    transaction.put_row(table, channel, row.model_copy(update=by))
    transaction.announce(EventKind.FOLLOWED if on else EventKind.UNFOLLOWED, channel)


async def news_of_switch(
    resources: Resources, channel: Scope, *, on: bool
) -> FollowingNotice | SilenceNotice | None:
    row = await followers_in(resources.store).find(channel) or Follower()
    if (by := row.started_by if on else row.stopped_by) is None:
        return None
    if await outside_reason(resources, channel.id, fresh=True):
        return None if on else await _silence(resources, channel, row, by)
    settings = (await resources.store.heads.read([channel])).states[channel].settings
    return FollowingNotice(settings.channel_id or channel.id, by, on)


async def _silence(
    resources: Resources, channel: Scope, row: Follower, stopped_by: Actor | None = None
) -> SilenceNotice | None:
    """For whoever turned the alerts on or, if they may no longer see the channel, an admin."""
    if (reason := await outside_reason(resources, channel.id, fresh=False)) is None:
        return None
    starters = [row.started_by.id] if row.started_by and not row.started_by.is_at_server else []
    for person_id in [
        *starters,
        *(each.id for each in (await resources.directory.roster()).admins),
    ]:
        if where := await label_for(resources, person_id, channel):
            return SilenceNotice(person_id, where, reason, stopped_by)
    return None


async def entered_by(
    resources: Resources, channel: Scope, scope: Scope
) -> tuple[Access, Head] | None:
    """If everyone who is in the channel now may see the scope."""
    if await outside_reason(resources, channel.id, fresh=True):
        return None
    access = Access(resources, _ANY_READER, Place(Audience.CHANNEL, channel))
    with suppress(Forbidden):
        return access, await access.enter(scope)
    return None


async def alerts(
    resources: Resources, scope: Scope, pairs: Sequence[tuple[Entry | None, Entry]]
) -> AsyncIterator[tuple[Scope, FollowNotice | SilenceNotice]]:
    changes = [change for pair in pairs if _is_followed(change := Change.between(*pair))]
    following = (await resources.store.heads.read()).org_settings.following if changes else ()
    failure = None
    for channel in sorted(each for each in following if scope in (ORG, each)):
        try:
            entered = await entered_by(resources, channel, scope)
        except LookupFailed as error:  # the others are told now, and this one on another try
            failure = error
            continue
        table = followers_in(resources.store)
        row = await table.find(channel) or Follower()
        if not entered and not row.knows_of_silence:
            if notice := await _silence(resources, channel, row):
                yield channel, notice
                await table.put(channel, row.model_copy(update={"knows_of_silence": True}))
        elif entered:
            if row.knows_of_silence:
                await table.put(channel, row.model_copy(update={"knows_of_silence": False}))
            access, head = entered
            yield (
                channel,
                FollowNotice(
                    head.states[channel].settings.channel_id or channel.id,
                    access.label(head, scope),
                    await shown(access, head, scope, changes),
                    pairs[0][1].stamp,
                ),
            )
    if failure:
        raise failure


def _is_followed(change: Change) -> bool:
    sides = [change.after, *filter(None, [change.current])]
    moves = change.sets_value or change.action is Action.DELETE or change.key != sides[-1].key
    moves = moves or bar_in(change.after.note) != bar_in(sides[-1].note)
    return any(side.protected or (moves and find_addresses(side.value)) for side in sides)
