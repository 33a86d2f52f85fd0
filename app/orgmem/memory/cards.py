"""Builds the card for a proposal: its warnings, and the choices that go with it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import chain
from textwrap import shorten

from orgmem.domain import policy
from orgmem.domain.addresses import (
    checksum_problem,
    find_addresses,
    find_faults,
    identity,
    may_hold_address,
)
from orgmem.domain.cards import Approval, Card, CardWarning, WarningKind
from orgmem.domain.dates import dates_written_in, has_relative_date
from orgmem.domain.doubts import (
    MOST_HOLDERS,
    addresses_of,
    how_retired,
    marks_on,
    maybe_marked,
    starts_on,
)
from orgmem.domain.entries import MAX_VALUE_BYTES, Action, Content, Entry, Source
from orgmem.domain.errors import Forbidden, LookupFailed
from orgmem.domain.lookalikes import Lookalikes, difference
from orgmem.domain.people import Actor, ActorKind, Door
from orgmem.domain.proposals import Change, Proposal
from orgmem.domain.retirement import bar_in
from orgmem.domain.scopes import ORG, Scope, ScopeKind, ScopeLabel
from orgmem.domain.snapshots import Snapshot
from orgmem.domain.whois import Holding
from orgmem.memory.access import Access
from orgmem.memory.approvers import approval_for
from orgmem.memory.holdings import holdings_in
from orgmem.memory.read import shown
from orgmem.memory.resources import compute
from orgmem.memory.retired import last_to_retire
from orgmem.store.head import Head

_ADDRESS_CHARS = 200  # what it may cost to check one address
_ENTRY_CHARS = 2_000  # what it may cost to compare a change with one entry
_LONG_VALUE_CHARS = 120  # a shorter value is usually replaced whole, and can be seen at a glance
_LIST_SEPARATOR = re.compile(r"[,;] |\n+| and ")


async def card_for(access: Access, head: Head, proposal: Proposal) -> Card:
    """For a head that `access` has admitted to the proposal's scope."""
    scope, changes = proposal.scope, proposal.changes
    here = await access.resources.store.entries.snapshot(head.states[scope])
    by_admin = await access.is_known_admin(proposal.proposer, head)
    warnings = await warnings_for(access, head, scope, changes)
    warnings += await _private_sources(access, proposal)
    if values := [change for change in changes if change.sets_value]:
        size = _size_of(values) + _ENTRY_CHARS * len(here.by_key)
        warnings += await compute(lambda: _similar(values, changes, here), size)
    approval, actor = await approval_for(access, head, proposal, by_admin=by_admin), access.actor
    is_operator = actor.kind is ActorKind.OPERATOR and actor.door is Door.CONSOLE
    return Card(
        proposal=proposal.model_copy(update={"changes": await shown(access, head, scope, changes)}),
        where=access.label(head, scope),
        approval=approval,
        offers_override=is_operator and approval is Approval.SECOND_PERSON,
        warnings=tuple(warnings),
        other_scopes=await _other_scopes(access, proposal),
        offers_protection=scope.kind is not ScopeKind.PERSONAL
        and any(map(is_open_address, changes)),
    )


def is_open_address(change: Change) -> bool:
    after = change.after
    return change.sets_value and not after.protected and bool(find_addresses(after.value))


async def warnings_for(
    access: Access, head: Head, scope: Scope, changes: Sequence[Change]
) -> list[CardWarning]:
    """All but those about entries that may be the same fact."""
    store, size = access.resources.store, _size_of(changes)
    here, org = [await store.entries.snapshot(head.states[each]) for each in (scope, ORG)]
    values = [change for change in changes if change.sets_value]
    found = await compute(lambda: [find_addresses(c.after.value) for c in values], size)
    going = await compute(lambda: list(map(_going, changes)), size)
    names = [*dict.fromkeys(map(identity, chain(*found, *going)))]
    snapshots = dict.fromkeys((here, org)) if names else {}
    by_scope = [await holdings_in(access, snapshot, names) for snapshot in snapshots]
    held = dict(zip(names, zip(*by_scope, strict=True), strict=True))
    unused = [name for name in names if not _holders(held[name])]
    retired: dict[str, Entry] = {}
    for snapshot in snapshots:
        retired |= await last_to_retire(store, snapshot.scope, unused) if snapshot.counter else {}

    def all_of_them() -> list[CardWarning]:
        others = (warning for change in changes for warning in _warnings(change, here, org))
        left = _left_elsewhere(changes, going, held)
        early = _too_early(values, access.resources.clock().date())
        return [*_address_warnings(values, found, held, retired), *left, *early, *others]

    size += _ADDRESS_CHARS * len(unused) + MAX_VALUE_BYTES * (len(names) - len(unused))
    return await compute(all_of_them, size, MAX_VALUE_BYTES // 2)


def _size_of(changes: Sequence[Change]) -> int:
    return sum(len(side.value) for c in changes for side in (c.current, c.after) if side)


def _holders(held: Iterable[Holding]) -> list[Entry]:
    return [entry for each in held for entry in each.holders[:MOST_HOLDERS]]


def _address_warnings(
    changes: Sequence[Change],
    found: Sequence[Sequence[str]],
    held: Mapping[str, Sequence[Holding]],
    retired: Mapping[str, Entry],
) -> Iterator[CardWarning]:
    """The changes' addresses are compared with each other too."""
    earlier, key_of = Lookalikes(), dict[str, str]()
    for change, addresses in zip(changes, found, strict=True):
        key, new = change.key, {}
        yield from _malformed(change, addresses)
        for address in dict.fromkeys(addresses):
            if (name := identity(address)) in retired and change.action is not Action.RESTORE:
                message = f"{address} was {how_retired(retired[name])}"
                yield CardWarning(WarningKind.RETIRED, key, message)
            if holders := _holders(held[name]):
                others = (e for e in holders if e.id != change.entry_id and name in maybe_marked(e))
                marks = (mark for e in others for mark in marks_on(e, addresses_of(e)[name]))
                if mark := next(marks, ""):
                    message = f"{address} is marked as not to be used. {mark}"
                    yield CardWarning(WarningKind.RETIRED, key, message)
                continue
            new[address] = key
            if like := next((each for each in held[name] if each.resembled), None):
                entry = like.resembled_in[0]
                yield _lookalike(key, address, addresses_of(entry)[like.resembled], entry.key)
            elif key_of and (other := earlier.resembled_by(address)):
                yield _lookalike(key, address, other, key_of[other])
        earlier.add(new)
        key_of |= new


def _going(change: Change) -> list[str]:
    """The addresses that an update takes out, or marks as not to be used."""
    old, new = change.current, change.after
    if old is None or change.action is Action.DELETE:
        return []
    kept = () if bar_in(new.note) and not bar_in(old.note) else addresses_of(new)
    return [address for name, address in addresses_of(old).items() if name not in kept]


def _left_elsewhere(
    changes: Sequence[Change], going: Sequence[Sequence[str]], held: Mapping[str, Sequence[Holding]]
) -> Iterator[CardWarning]:
    on_card = {change.entry_id for change in changes}
    for change, addresses in zip(changes, going, strict=True):
        holders = (entry for address in addresses for entry in _holders(held[identity(address)]))
        if keys := sorted({entry.key for entry in holders if entry.id not in on_card}):
            message = (
                f"The old address is also in {shorten(', '.join(keys), 200)}. Check there too."
            )
            yield CardWarning(WarningKind.LINKED, change.key, message)


def _too_early(changes: Sequence[Change], today: date) -> Iterator[CardWarning]:
    for change in changes:
        if change.current and (day := starts_on(change.after.note, today)) and day > today:
            message = (
                f"This replaces the value now, although its note says that it starts on {day}."
            )
            yield CardWarning(WarningKind.RELATIVE_DATE, change.key, message)


def _malformed(change: Change, addresses: Iterable[str]) -> Iterator[CardWarning]:
    faults = {fault.text: fault for fault in find_faults(change.after.value, change.key)}
    yield from (CardWarning(WarningKind.MALFORMED, change.key, str(f)) for f in faults.values())
    for address in dict.fromkeys(addresses):
        if address not in faults and (problem := checksum_problem(address)):
            message = f"{problem} It will be saved as written."
            yield CardWarning(WarningKind.CHECKSUM, change.key, message)


def _lookalike(key: str, address: str, original: str, its_key: str) -> CardWarning:
    whose = "the address saved now" if its_key == key else f"an address in {its_key}"
    return CardWarning(
        WarningKind.LOOKALIKE,
        key,
        f"{address} looks like {whose}, but differs. That is a typo, or how address poisoning "
        "works: check every character against a source you trust.",
        detail=difference(original, address, "new"),
    )


def _similar(
    values: Sequence[Change], changes: Sequence[Change], here: Snapshot
) -> list[CardWarning]:
    # Imported here: only a card should pay for the stemmer.
    from orgmem.recall.similar import buckets_for, similar_warnings

    buckets = buckets_for((change.after for change in values), here)
    on_card = {change.key for change in changes}

    def offered(change: Change, warning: CardWarning) -> CardWarning:
        """On a card of several, updating an entry with its own value would only lose a row."""
        twin = here.by_key[warning.update_instead or ""]
        is_idle = len(changes) > 1 and (twin.value == change.after.value or twin.key in on_card)
        return replace(warning, update_instead=None) if is_idle else warning

    return [
        offered(change, warning)
        for change in values
        for warning in similar_warnings(change.after, change.entry_id, buckets)
    ]


async def _private_sources(access: Access, proposal: Proposal) -> list[CardWarning]:
    if proposal.scope.kind is ScopeKind.PERSONAL:
        return []
    message = "This was forwarded from a private conversation, and more people would see it here."
    return [
        CardWarning(WarningKind.PRIVATE_SOURCE, change.key, message)
        for change in proposal.changes
        if change.sets_value
        and await private_origin(access, change.after.sources, proposal.proposer)
        not in (None, proposal.scope, proposal.origin)
    ]


async def private_origin(access: Access, sources: Sequence[Source], by: Actor) -> Scope | None:
    """The private conversation that a quoted message was written in, if it was."""
    for source in () if access.actor.is_at_server else sources:
        if not (source.author and (channel_id := source.channel_id)):
            continue
        if channel_id.startswith("D"):
            is_private = source.author.id != by.id  # one's own words are one's own to share
        else:
            is_private = True
            with suppress(LookupFailed):
                channel_id = await access.resources.directory.project_id(channel_id)
                is_private = (await access.resources.directory.channel(channel_id)).is_private
        if is_private:
            return Scope.project(channel_id)
    return None


def _warnings(change: Change, here: Snapshot, org: Snapshot) -> Iterator[CardWarning]:
    key, after = change.key, change.after
    if change.action is Action.DELETE:
        linking = [
            e.key for e in here.with_links if any(to.entry_id == change.entry_id for to in e.links)
        ]
        if linking:
            yield CardWarning(WarningKind.LINKED, key, f"Linked from {', '.join(linking)}.")
    if change.unsourced:
        message = "The model supplied this: it is neither in your words nor in memory. Check it."
        yield CardWarning(WarningKind.UNSOURCED, key, message, "\n".join(change.unsourced))
    if not change.sets_value:
        return
    if change.current and change.action is Action.UPDATE:
        yield from _loss_warnings(key, change.current.value, after.value)
        yield from _reminder_warnings(change.current, after)
    for author in dict.fromkeys(source.author for source in after.sources):
        if author and author.outside_role:
            message = f"{author.name} wrote this, and is {author.outside_role}. Check it."
            yield CardWarning(WarningKind.OUTSIDE_AUTHOR, key, message)
    if has_relative_date(after.value):
        message = (
            "This has a relative date, which will read differently later. Consider a fixed one."
        )
        yield CardWarning(WarningKind.RELATIVE_DATE, key, message)
    theirs = None if here is org else org.by_key.get(key)
    if theirs and theirs.value != after.value:
        wins = policy.overrides(after, theirs)
        outcome = "This one will win here." if wins else "Answers will show both."
        outcome = "It is protected, so that one counts." if theirs.protected else outcome
        message = f"Org memory has another value for {key}. {outcome}"
        yield CardWarning(
            WarningKind.DIFFERS_FROM_ORG,
            key,
            message,
            detail=shorten(theirs.value, 200, placeholder="…"),
        )


def _reminder_warnings(old: Content, new: Content) -> Iterator[CardWarning]:
    stays = new.review_on and new.review_on == old.review_on
    if stays and dates_written_in(old.value) - dates_written_in(new.value):
        message = (
            f"A date in this changes, but its reminder stays on {new.review_on}. "
            "Set a new one if it should move too."
        )
        yield CardWarning(WarningKind.REMINDER_STAYS, new.key, message)


def _loss_warnings(key: str, old: str, new: str) -> Iterator[CardWarning]:
    if find_addresses(old) and not may_hold_address(new):
        message = f"This replaces the address in {key} with text that has no address."
        yield CardWarning(WarningKind.ADDRESS_LOST, key, message)
    elif len(old) >= _LONG_VALUE_CHARS and (lost := _share_lost(old, new)) > 0.5:
        message = f"This drops about {lost:.0%} of the {len(old):,} characters in {key}."
        yield CardWarning(WarningKind.MOSTLY_LOST, key, message)
    elif len(items := _LIST_SEPARATOR.split(old)) > 2 and len(new) < len(old) / 2:
        message = f"This leaves less than half of {key}, which now has {len(items)} parts."
        yield CardWarning(WarningKind.MOSTLY_LOST, key, message)


def _share_lost(old: str, new: str) -> float:
    lost = Counter(old.split()) - Counter(new.split())
    return len("".join(lost.elements())) / len("".join(old.split()))


async def _other_scopes(access: Access, proposal: Proposal) -> tuple[ScopeLabel, ...]:
    """Only new, self-contained entries can go elsewhere, and only at their proposer's wish."""
    movable = all(c.action is Action.CREATE and not c.link_keys for c in proposal.changes)
    if not movable or proposal.submitted or proposal.proposer.id != access.actor.id:
        return ()
    personal = Scope.personal(access.actor.id)
    candidates = {ORG: None, access.place.project: None, proposal.origin: None, personal: None}
    head = await access.head(proposal.scope, *candidates)
    labels = []
    for scope in candidates:
        if scope and scope != proposal.scope:
            with suppress(Forbidden, LookupFailed):
                head = await access.admit(head, scope)
                access.check_flow(head, proposal.origin, scope)
                access.check_flow(head, proposal.scope, scope)
                await access.check_may_propose(head, scope)
                labels.append(access.label(head, scope))
    return tuple(labels)
