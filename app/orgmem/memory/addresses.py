"""The addresses that memory holds and has held: whose one is, and warnings about a new one."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from weakref import WeakKeyDictionary

from orgmem import guard
from orgmem.domain.addresses import find_addresses, find_attempts, find_faults, identity
from orgmem.domain.cards import CardWarning, WarningKind
from orgmem.domain.checksums import failed_checksum
from orgmem.domain.damage import Damaged, left_out
from orgmem.domain.doubts import doubts, how_retired, marks_on, successors_in, superseded
from orgmem.domain.entries import Action, Entry, RevisionRef
from orgmem.domain.errors import InvalidInput, OutOfMemory, Unreachable
from orgmem.domain.people import ActorKind, Door
from orgmem.domain.proposals import Change
from orgmem.domain.records import Record
from orgmem.domain.scopes import Audience, Scope
from orgmem.domain.snapshots import ScopeView, Snapshot, kept_while_alive
from orgmem.domain.whois import (
    AddressBook,
    Holder,
    Listed,
    Lookalikes,
    Verdict,
    Whois,
    addresses_in,
    difference,
    retired_by,
    telltales,
    urls_in,
)
from orgmem.memory.access import Access
from orgmem.memory.projects import Projects
from orgmem.memory.read import Reader, Status, entries_by_id, load_view
from orgmem.memory.resources import compute
from orgmem.store.head import Head
from orgmem.store.store import Store
from orgmem.store.tables import Table
from orgmem.store.transaction import Moved, Transaction

_MAX_ASKED_CHARS = 1_000
_BARE_HEX = re.compile(r"[0-9a-fA-F]{40}")
_COMPLETE = "complete"  # a row which says that the table covers all of the scope's history
_PAGE = 1_000
_MAX_MOVED = 10  # entries, on the event loop
_MOST_HOLDERS = 20  # of one address or telltale, so that vanity addresses stay cheap

_Retirement = tuple[Entry, Entry]  # the last revision to hold something, and the one after it


class Addresses:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._store = access.resources.store

    async def whois(
        self, text: str, views: Sequence[ScopeView] | None = None, *, said: str = ""
    ) -> Whois:
        """Of the one address in `text`, over `views` that this session read.

        Without them: the scopes here and, for a person who asks in private, their channels too.
        `said` is the message that it was taken from, where it may have a chain's prefix.
        """
        address, channels = _address_asked_about(text), []
        if views is None:
            here = await self._views()
            channels = await self._channels_beyond(here)
            views = [*here, *channels]
        found = await self._judge(address, said or text, views)
        is_a_part = found.address and found.address != text.strip() and not found.holders
        if is_a_part and found.address not in guard.redact(text).text:
            return Whois("", Verdict.MALFORMED, problem="That looks like a secret, not an address.")
        for scope in {h.where.scope for h in found.holders} & {v.where.scope for v in channels}:
            await self._access.enter(scope)  # a list of channels is not the last word
        return replace(found, looked_in=tuple(view.where.name for view in views))

    async def _judge(self, address: str, asked: str, views: Sequence[ScopeView]) -> Whois:
        held = [(view, await _held(self._store, view.snapshot)) for view in views]
        name = identity(address)
        if known := [_holder(view, e, name) for view, each in held for e in each.entries(name)]:
            holding = [(view.snapshot, e) for view, each in held for e in each.entries(name)]
            if marks := tuple(each.mark for each in _marks(holding, name)):
                return Whois(address, Verdict.FORMER, tuple(known), warnings=marks)
            warnings = doubts(known, await self._former_holders(name, views), asked)
            imitated = (o for _, each in held for o in each.imitated_by(known[0]))
            alike = [
                f"It looks like an address in {o.key}, which was saved first." for o in imitated
            ]
            return Whois(address, Verdict.KNOWN, tuple(known), warnings=(*warnings, *alike[:1]))
        _check_whole(views)
        if former := await self._former_holders(name, views):
            return Whois(address, Verdict.FORMER, former)
        resembled = tuple(
            _holder(view, entry, identity(original))
            for view, each in held
            if (original := each.lookalikes.resembled_by(address))
            for entry in each.entries(identity(original))
        )
        resembled = resembled or await self._former_resembled(address, views)
        if faults := find_faults(address, "address"):
            return Whois(address, Verdict.MALFORMED, resembled, str(faults[0]))
        if resembled:
            return Whois(address, Verdict.LOOK_ALIKE, resembled)
        if find_addresses(address) == [address]:
            noted = tuple(
                Holder(view.where, view.shown(entry), address)
                for view, each in held
                for entry in each.in_notes.get(name, ())
            )
            return Whois(address, Verdict.UNKNOWN, noted, problem=_checksum_problem(address))
        problem = "That is not a stored value, nor an address in a form that I know."
        return Whois("", Verdict.MALFORMED, problem=problem)

    async def book(self) -> AddressBook:
        views = await self._views()
        _check_whole(views)
        entries = [entry for view in reversed(views) for entry in view.snapshot.entries]
        size = sum(len(entry.value) for entry in entries)
        marked = await compute(lambda: _all_marked([view.snapshot for view in views]), size)
        ours = await compute(
            lambda: {
                t: e.key for e in entries for t in (_addresses_of(e) | urls_in(e.value)).values()
            },
            size,
        )
        ours = {text: key for text, key in ours.items() if identity(text) not in marked}
        retired: dict[str, Listed] = {}
        for view in views:
            retired = await self._retired_in(view.where.scope) | retired
        in_use = {identity(text): text for text in ours}
        return AddressBook(
            ours=ours,
            retired={
                name: listed.model_copy(update={"current": _successor(name, retired, in_use)})
                for name, listed in retired.items()
                if name not in in_use
            }
            | marked,
        )

    async def _views(self) -> list[ScopeView]:
        """A scope that could not be read must not pass for one that lacks the address."""
        reads = await Reader(self._access).read_all()
        for read in reads:
            if read.status is Status.FAILED:
                raise Unreachable(read.reason)
        return [read.view for read in reads if read.view]

    async def _channels_beyond(self, views: Sequence[ScopeView]) -> list[ScopeView]:
        access, actor = self._access, self._access.actor
        is_in_person = actor.kind is ActorKind.MEMBER and actor.door in (Door.SLACK, Door.CONSOLE)
        if not is_in_person or access.place.audience is not Audience.PRIVATE:
            return []
        read = {view.where.scope for view in views}
        scopes = [each.scope for each in await Projects(access).visible() if each.scope not in read]
        head = await access.head(*scopes)
        return [await load_view(access, head, scope) for scope in scopes]

    async def _former_holders(self, name: str, views: Sequence[ScopeView]) -> tuple[Holder, ...]:
        holders = [
            Holder(
                view.where,
                view.shown(before),
                _addresses_of(before)[name],
                view.shown(after),
                view.get(now.key) if (now := view.snapshot.by_id.get(after.id)) else None,
            )
            for view in views
            for before, after in (await _retirements(self._store, view.snapshot, [name])).get(
                name, ()
            )
            if name in _addresses_of(before)
        ]
        return tuple(sorted(holders, key=lambda h: (h.ended or h.entry).stamp.at, reverse=True))

    async def _former_resembled(
        self, address: str, views: Sequence[ScopeView]
    ) -> tuple[Holder, ...]:
        """Old addresses are the ones in a wallet's history, and so the ones that get imitated."""
        for view in views:
            found = await _retirements(self._store, view.snapshot, telltales(address))
            retired = (
                text for each in found.values() for pair in each for text in retired_by(*pair)
            )
            if original := Lookalikes(t for t in retired if "://" not in t).resembled_by(address):
                return await self._former_holders(identity(original), [view])
        return ()

    async def _retired_in(self, scope: Scope) -> dict[str, Listed]:
        rows = await _table(self._store, scope).all()
        rows = rows if _COMPLETE in rows else await _index_history(self._store, scope)
        pairs = await _with_previous(self._store, {ref for row in rows.values() for ref in row.by})
        ids = {after.id for _, after in pairs}
        latest = await entries_by_id(self._access, await self._access.enter(scope), scope, ids)
        return {
            identity(text): Listed(key=latest.get(after.id, after).key, current=successor)
            for before, after in sorted(pairs, key=lambda pair: pair[1].stamp.at)
            for text, successor in retired_by(before, after).items()
        }


def _address_asked_about(text: str) -> str:
    if len(text) > _MAX_ASKED_CHARS:
        raise InvalidInput("That is too long to be an address. Give one address.")
    text = text.strip()
    attempts = find_attempts(text) or [*addresses_in(text).values()]
    if len({identity(each) for each in attempts}) > 1:
        raise InvalidInput("That holds several addresses. Ask about one at a time.")
    bare = text.rpartition(":")[2]
    return attempts[0] if attempts else f"0x{bare}" if _BARE_HEX.fullmatch(bare) else bare


def _successor(name: str, retired: Mapping[str, Listed], in_use: Mapping[str, str]) -> str | None:
    """What is used in its place today, however often that has been replaced since."""
    for _ in retired:  # and no more often, since two may have replaced each other
        if (listed := retired.get(name)) is None or listed.current is None:
            break
        if (name := identity(listed.current)) in in_use:
            return in_use[name]
    return None


def _check_whole(views: Iterable[ScopeView]) -> None:
    if keys := [key for view in views for key in view.snapshot.unreadable]:
        raise Damaged(left_out(keys))


def _holder(view: ScopeView, entry: Entry, name: str) -> Holder:
    return Holder(view.where, view.shown(entry), _addresses_of(entry)[name])


def _marks(holding: Sequence[tuple[Snapshot, Entry]], name: str) -> list[Listed]:
    """Why an address that these entries hold is not to be used, if it is not."""
    marked = [
        Listed(key=entry.key, mark=mark)
        for _, entry in holding
        for mark in marks_on(entry, _addresses_of(entry)[name])
    ]
    successors = [successors_in(snapshot).get(entry.id) for snapshot, entry in holding]
    if all(successors):  # or else another entry still vouches for it
        marked += [
            Listed(key=entry.key, mark=superseded(entry, successor))
            for (_, entry), successor in zip(holding, successors, strict=True)
            if successor
        ]
    return marked


def _all_marked(snapshots: Sequence[Snapshot]) -> dict[str, Listed]:
    holding: dict[str, list[tuple[Snapshot, Entry]]] = {}
    for snapshot in snapshots:
        for entry in snapshot.entries:
            for name in _addresses_of(entry):
                holding.setdefault(name, []).append((snapshot, entry))
    return {name: marks[0] for name, each in holding.items() if (marks := _marks(each, name))}


# What a scope holds now


@kept_while_alive
def _addresses_of(entry: Entry) -> dict[str, str]:
    return addresses_in(entry.value)


class _Held:
    """Follows a scope from snapshot to snapshot, at the cost of what changed."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._by_identity: dict[str, list[Entry]] = {}
        self.in_notes: dict[str, list[Entry]] = {}
        self.lookalikes = Lookalikes()
        for entry in snapshot.entries:
            self._add(entry)

    def move_to(self, snapshot: Snapshot) -> bool:
        """False, with nothing done, if it is older, or so different that it would take long."""
        old, new = self.snapshot.by_key, snapshot.by_key
        added = [entry for key, entry in new.items() if old.get(key) is not entry]
        gone = [entry for key, entry in old.items() if new.get(key) is not entry]
        if snapshot.counter < self.snapshot.counter or len(added) + len(gone) > _MAX_MOVED:
            return False
        for entry in gone:
            self._remove(entry)
        for entry in added:
            self._add(entry)
        self.snapshot = snapshot
        return True

    def _add(self, entry: Entry) -> None:
        for name in addresses_in(entry.note) if entry.note else ():
            self.in_notes.setdefault(name, []).append(entry)
        for name in _addresses_of(entry):
            if name not in self._by_identity:
                self.lookalikes.add(name)
            self._by_identity.setdefault(name, []).append(entry)

    def _remove(self, entry: Entry) -> None:
        for name in addresses_in(entry.note) if entry.note else ():
            self.in_notes[name] = [each for each in self.in_notes[name] if each is not entry]
        for name in _addresses_of(entry):
            self._by_identity[name] = [each for each in self.entries(name) if each is not entry]
            if not self._by_identity[name]:
                self.lookalikes.remove(name)
                del self._by_identity[name]

    def entries(self, name: str) -> list[Entry]:
        return self._by_identity.get(name, [])

    def imitated_by(self, holder: Holder) -> list[Entry]:
        """Older entries whose address it resembles, unless a link tells them apart."""
        original, entry = self.lookalikes.resembled_by(holder.address), holder.entry
        return [
            other
            for other in self.entries(identity(original or ""))
            if other.value_stamp.at < entry.value_stamp.at and not other.is_linked_with(entry)
        ]


_HELD: WeakKeyDictionary[Store, dict[Scope, _Held]] = WeakKeyDictionary()


async def _held(store: Store, snapshot: Snapshot) -> _Held:
    by_scope = _HELD.setdefault(store, {})
    held = by_scope.get(snapshot.scope)
    if held is None or not (held.snapshot is snapshot or held.move_to(snapshot)):
        size = sum(len(entry.value) for entry in snapshot.entries)
        held = by_scope[snapshot.scope] = await compute(lambda: _Held(snapshot), size)
    return held


# What it held before. A table leads from an address or a URL to the revisions that retired it,
# so that no question has to walk through history.


class _Retired(Record):
    by: tuple[RevisionRef, ...] = ()  # the latest of each entry


def _table(store: Store, scope: Scope) -> Table[_Retired]:
    return store.table(f"{scope}:retired", _Retired, quotes=True, backed_up=False)


def _row_name(text: str) -> str:
    return sha256(identity(text).encode(errors="replace")).hexdigest()[:32]


def _rows_for(pairs: Iterable[_Retirement]) -> Iterator[tuple[str, Entry]]:
    for before, after in pairs:
        for text in retired_by(before, after):
            names = [text] if "://" in text else [text, *telltales(text)]
            yield from ((_row_name(name), after) for name in names)


async def note_retired(
    store: Store, transaction: Transaction, head: Head, scope: Scope, made: Iterable[_Retirement]
) -> None:
    """Part of every commit. It reads only if something is being retired."""
    table = _table(store, scope)
    if not head.states[scope].counter:
        transaction.put_row(table, _COMPLETE, _Retired())
    if retired := list(_rows_for(made)):
        rows = _merged(await table.some([name for name, _ in retired]), retired)
        for name, row in rows.items():
            transaction.put_row(table, name, row)


def forget_retired(store: Store, transaction: Transaction, scope: Scope) -> None:
    """A purge or a repair may drop a row that other entries share, so it is all indexed again."""
    transaction.drop_row(_table(store, scope), _COMPLETE)
    _HELD.get(store, {}).pop(scope, None)


def _merged(rows: dict[str, _Retired], retired: Iterable[tuple[str, Entry]]) -> dict[str, _Retired]:
    for name, entry in retired:
        others = (ref for ref in rows.get(name, _Retired()).by if ref.entry_id != entry.id)
        rows[name] = _Retired(by=(*others, entry.ref)[-_MOST_HOLDERS:])
    return rows


async def _retirements(
    store: Store, snapshot: Snapshot, names: Collection[str]
) -> dict[str, list[_Retirement]]:
    if not (snapshot.counter and names):
        return {}
    wanted = {_row_name(name): name for name in names}
    rows = await _table(store, snapshot.scope).some([_COMPLETE, *wanted])
    rows = rows if _COMPLETE in rows else await _index_history(store, snapshot.scope)
    refs = {name: rows[row].by for row, name in wanted.items() if row in rows}
    pairs = await _with_previous(store, {ref for each in refs.values() for ref in each})
    by_ref = {pair[1].ref: pair for pair in pairs}
    return {name: [by_ref[ref] for ref in each if ref in by_ref] for name, each in refs.items()}


async def _index_history(store: Store, scope: Scope) -> dict[str, _Retired]:
    """Once, after a purge, or for a scope that came from a backup or from format 1."""
    head, rows = await store.heads.read([scope]), {_COMPLETE: _Retired()}
    for start in range(0, await store.audit.length(scope), _PAGE):
        records = await store.audit.between(scope, start, start + _PAGE)
        refs = [ref for r in records if r.action is not Action.CREATE and (ref := r.ref)]
        pairs = await _with_previous(store, refs)
        _merged(rows, _rows_for(pairs))
    transaction, table = store.transaction(head), _table(store, scope)
    for name, row in rows.items():
        transaction.put_row(table, name, row)
    with suppress(Moved, OutOfMemory):  # the next question tries again
        await transaction.commit()
    return rows


async def _with_previous(store: Store, refs: Collection[RevisionRef]) -> list[_Retirement]:
    found = await store.entries.revisions([r.at(r.revision + n) for r in refs for n in (-1, 0)])
    return [(a, b) for a, b in zip(found[::2], found[1::2], strict=True) if a and b]


# Warnings


async def address_warnings(
    store: Store, changes: Sequence[Change], snapshots: Sequence[Snapshot]
) -> list[CardWarning]:
    """For changes to the first of these scopes. They are compared with each other too."""
    values = [change for change in changes if change.sets_value]
    size = sum(len(change.after.value) for change in values)
    found = await compute(lambda: [find_addresses(c.after.value) for c in values], size)
    names = {identity(address) for addresses in found for address in addresses}
    held = [await _held(store, snapshot) for snapshot in snapshots] if names else []
    retired: dict[str, list[_Retirement]] = {}
    for snapshot in snapshots:
        unused = [name for name in names if not any(each.entries(name) for each in held)]
        retired |= await _retirements(store, snapshot, unused)
    return await compute(lambda: list(_warnings(values, found, held, retired)), size)


def _warnings(
    changes: Sequence[Change],
    found: Sequence[Sequence[str]],
    held: Sequence[_Held],
    retired: Mapping[str, Sequence[_Retirement]],
) -> Iterator[CardWarning]:
    batch, batch_keys = Lookalikes(), dict[str, str]()
    for change, addresses in zip(changes, found, strict=True):
        key, faults = change.key, find_faults(change.after.value, change.key)
        yield from (CardWarning(WarningKind.MALFORMED, key, str(fault)) for fault in faults)
        malformed = {fault.text for fault in faults}
        for address in dict.fromkeys(addresses):
            name = identity(address)
            if address not in malformed and (problem := _checksum_problem(address)):
                yield CardWarning(
                    WarningKind.CHECKSUM, key, f"{problem} It will be saved as written."
                )
            if change.action is not Action.RESTORE and (pairs := retired.get(name)):
                message = f"{address} was {how_retired(pairs[-1][1])}"
                yield CardWarning(WarningKind.RETIRED, key, message)
            if holders := [entry for each in held for entry in each.entries(name)]:
                others = (e for e in holders[:_MOST_HOLDERS] if e.id != change.entry_id)
                if mark := next(
                    (m for e in others for m in marks_on(e, _addresses_of(e)[name])), ""
                ):
                    message = f"{address} is marked as not to be used. {mark}"
                    yield CardWarning(WarningKind.RETIRED, key, message)
                continue
            resembled = [
                (_addresses_of(entry)[original], entry.key)
                for each in held
                if (original := each.lookalikes.resembled_by(address))
                for entry in each.entries(original)
            ]
            if (original := batch.resembled_by(address)) and batch_keys[original] != key:
                resembled.append((original, batch_keys[original]))
            if resembled:
                yield _lookalike_warning(key, address, *resembled[0])
            batch.add(address)
            batch_keys[address] = key


def _checksum_problem(address: str) -> str | None:
    return failed_checksum(address) and (
        f"{address} fails its checksum, so it may hold a typo. Check it against its source."
    )


def _lookalike_warning(key: str, address: str, original: str, its_key: str) -> CardWarning:
    whose = "the address saved now" if its_key == key else f"an address in {its_key}"
    return CardWarning(
        WarningKind.LOOKALIKE,
        key,
        f"{address} looks like {whose}, but differs. That is a typo, or how address poisoning "
        "works: check every character against a source you trust.",
        detail=difference(original, address, "new"),
    )
