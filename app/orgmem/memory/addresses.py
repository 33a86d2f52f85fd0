"""The addresses that memory holds and has held: whose one is, and the book of them all."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from orgmem import guard
from orgmem.domain import doubts, policy
from orgmem.domain.addresses import (
    addresses_in,
    checksum_problem,
    find_addresses,
    find_attempts,
    find_faults,
    identity,
    urls_in,
)
from orgmem.domain.cards import Approval
from orgmem.domain.damage import Damaged, left_out
from orgmem.domain.entries import Entry
from orgmem.domain.errors import InvalidInput
from orgmem.domain.lookalikes import Lookalikes, telltales
from orgmem.domain.patterns import pattern
from orgmem.domain.retirement import retired_by
from orgmem.domain.scopes import Scope
from orgmem.domain.snapshots import ScopeState, ScopeView, Snapshot
from orgmem.domain.whois import AddressBook, Holder, Holding, Listed, Verdict, Whois
from orgmem.memory.access import Access
from orgmem.memory.holdings import holdings_in
from orgmem.memory.projects import Projects
from orgmem.memory.read import Reader, load_view
from orgmem.memory.resources import compute
from orgmem.memory.retired import Step, all_retirements, last_to_retire, retirements_of

_MAX_ASKED_CHARS = 1_000
_BARE_HEX = pattern(r"[0-9a-fA-F]{40}")

_Held = Sequence[tuple[ScopeView, Holding]]


class Addresses:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._store = access.resources.store

    async def whois(
        self,
        text: str,
        views: Sequence[ScopeView] | None = None,
        *,
        said: str = "",
        named: Sequence[Entry] = (),
    ) -> Whois:
        """Of the one address in `text`, over `views` that this session read.

        Without them: the scopes here and, for a person who asks in private, their channels too.
        `said` is the message that it was taken from, which may name a chain, and `named` are the
        entries that the message takes it for.
        """
        address, channels = _address_asked_about(text), []
        if views is None:
            here = await Reader(self._access).views()
            channels = await self._channels_beyond(here)
            views = [*here, *channels]
        held = [(v, (await holdings_in(self._access, v.snapshot, [address]))[0]) for v in views]
        if any(each.holders for _, each in held):
            found = await self._stored(address, held, said or text, named)
        else:
            found = await self._not_stored(address, held)
        is_a_part = found.address and found.address != text.strip() and not found.holders
        if is_a_part and found.address not in await _without_secrets(text):
            return Whois("", Verdict.MALFORMED, problem="That looks like a secret, not an address.")
        for scope in {h.where.scope for h in found.holders} & {v.where.scope for v in channels}:
            await self._access.enter(scope)  # a list of channels is not the last word
        return replace(found, looked_in=tuple(view.where.name for view in views))

    async def given_up(self, texts: Collection[str], views: Sequence[ScopeView]) -> dict[str, str]:
        """The key that gave up each of these addresses and URLs, for those that any did."""
        names = {identity(text): text for text in texts}
        return {
            names[name]: view.snapshot.by_id.get(ended.id, ended).key
            for view in views
            if view.snapshot.counter
            for name, ended in (await last_to_retire(self._store, view.where.scope, names)).items()
        }

    async def book(self) -> AddressBook:
        views = await Reader(self._access).views()
        _check_whole(views)
        snapshots = {view.where.scope: view.snapshot for view in views}
        steps = [step for scope in snapshots for step in await all_retirements(self._store, scope)]
        return await asyncio.to_thread(_book, snapshots, steps)

    async def _stored(self, address: str, held: _Held, said: str, named: Sequence[Entry]) -> Whois:
        name, views = identity(address), [view for view, _ in held]
        snapshots = {view.where.scope: view.snapshot for view in views}
        known = tuple(_holder(view, e, name) for view, each in held for e in each.holders)
        former = await self._former(name, views)
        may_wait = any(
            _takes_approval(view.snapshot, each.holders) for view, each in held if each.holders
        )
        waiting = await self._store.proposals.pending(proposer_id="") if may_wait else []

        def judged() -> Whois:
            if marks := doubts.marks(name, [holder.entry for holder in known], snapshots):
                return Whois(address, Verdict.FORMER, known, warnings=tuple(m.mark for m in marks))
            warnings = (
                *doubts.in_memory(known, former, snapshots),
                *doubts.not_yet(known, self._access.resources.clock().date()),
                *doubts.about_likeness(known[0], [each for _, each in held]),
                *doubts.awaiting_approval(known, waiting),
                *doubts.about_question(known, said, named),
            )
            problems = (checksum_problem(holder.address) for holder in known)
            problem = next(filter(None, problems), None)
            return Whois(address, Verdict.KNOWN, known, problem, tuple(dict.fromkeys(warnings)))

        return await compute(judged, sum(len(each.entry.value) for each in known))

    async def _not_stored(self, address: str, held: _Held) -> Whois:
        views = [view for view, _ in held]
        _check_whole(views)
        if former := await self._former(identity(address), views):
            return Whois(address, Verdict.FORMER, former)
        resembled = tuple(
            _holder(view, entry, each.resembled)
            for view, each in held
            for entry in each.resembled_in
        ) or await self._former_resembled(address, views)
        if faults := find_faults(address, "address"):
            return Whois(address, Verdict.MALFORMED, resembled, str(faults[0]))
        if resembled:
            return Whois(address, Verdict.LOOK_ALIKE, resembled)
        if find_addresses(address) == [address]:
            noted = (Holder(v.where, v.shown(e), address) for v, t in held for e in t.noted_in)
            return Whois(address, Verdict.UNKNOWN, tuple(noted), checksum_problem(address))
        problem = "That is not a stored value, nor an address in a form that I know."
        return Whois("", Verdict.MALFORMED, problem=problem)

    async def _former(self, name: str, views: Sequence[ScopeView]) -> tuple[Holder, ...]:
        holders = [
            replace(
                _holder(view, before, name),
                ended=view.shown(after),
                now=(now := view.snapshot.by_id.get(after.id)) and view.shown(now),
            )
            for view in views
            for before, after in await retirements_of(self._store, view.snapshot, [name])
            if name in doubts.addresses_of(before)
        ]
        return tuple(sorted(holders, key=lambda h: (h.ended or h.entry).stamp.at, reverse=True))

    async def _former_resembled(
        self, address: str, views: Sequence[ScopeView]
    ) -> tuple[Holder, ...]:
        """Old addresses are the ones in a wallet's history, and so the ones that get imitated."""
        for view in views:
            steps = await retirements_of(self._store, view.snapshot, telltales([address]))
            for step in steps:
                retired = [text for text in retired_by(*step) if "://" not in text]
                if original := Lookalikes(retired).resembled_by(address):
                    return await self._former(identity(original), [view])
        return ()

    async def _channels_beyond(self, views: Sequence[ScopeView]) -> list[ScopeView]:
        access = self._access
        if not policy.may_look_across_channels(access.actor, access.place):
            return []
        read = {view.where.scope for view in views}
        scopes = [each.scope for each in await Projects(access).visible() if each.scope not in read]
        head = await access.head(*scopes)
        return [await load_view(access, head, scope) for scope in scopes]


def _address_asked_about(text: str) -> str:
    if len(text) > _MAX_ASKED_CHARS:
        raise InvalidInput("That is too long to be an address. Give one address.")
    text = text.replace("\0", " ").strip()
    attempts = find_attempts(text) or [*addresses_in(text).values()]
    if len({identity(each) for each in attempts}) > 1:
        raise InvalidInput("That holds several addresses. Ask about one at a time.")
    bare = text.rpartition(":")[2]
    return attempts[0] if attempts else f"0x{bare}" if _BARE_HEX.fullmatch(bare) else bare


async def _without_secrets(text: str) -> str:
    return await compute(lambda: guard.redact(text).text, len(text), guard.INLINE_CHARS)


def _check_whole(views: Iterable[ScopeView]) -> None:
    if keys := [key for view in views for key in view.snapshot.unreadable]:
        raise Damaged(left_out(keys))


def _takes_approval(snapshot: Snapshot, entries: Sequence[Entry]) -> bool:
    state = ScopeState(snapshot.scope, snapshot.counter, snapshot.settings)
    return policy.approval_needed(state, (), entries, by_admin=False) is not Approval.NONE


def _holder(view: ScopeView, entry: Entry, name: str) -> Holder:
    return Holder(view.where, view.shown(entry), doubts.addresses_of(entry)[name])


def _book(snapshots: dict[Scope, Snapshot], steps: Iterable[Step]) -> AddressBook:
    """Where scopes share an address, the first one's key is given."""
    held = [
        (e, addresses_in(e.value)) for each in reversed(snapshots.values()) for e in each.entries
    ]
    marked = doubts.all_marked(held, snapshots)
    ours, in_use = dict[str, str](), dict[str, str]()
    for entry, addresses in held:
        texts = {n: text for n, text in addresses.items() if n not in marked} | urls_in(entry.value)
        ours |= dict.fromkeys(texts.values(), entry.key)
        in_use |= texts
    retired: dict[str, Listed] = {}
    # Latest first, so that whatever took an address's place has already been led on to today's.
    for before, after in sorted(steps, key=lambda s: (s[1].stamp.at, s[1].revision), reverse=True):
        key = snapshots[after.scope].by_id.get(after.id, after).key
        for text, successor in retired_by(before, after).items():
            if (name := identity(text)) not in in_use and name not in retired:
                later = retired.get(successor := identity(successor or ""))
                current = later.current if later else in_use.get(successor)
                retired[name] = Listed(key=key, current=current)
    is_unused = not any(snapshot.counter for snapshot in snapshots.values())
    return AddressBook(ours=ours, retired=retired | marked, is_unused=is_unused)
