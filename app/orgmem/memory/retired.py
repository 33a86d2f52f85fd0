"""The addresses and URLs that a scope once held.

A table leads from each, and from an address's telltales, to the revisions that gave it up. So no
question has to walk through history.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice

from orgmem.domain.addresses import identity
from orgmem.domain.entries import Action, Entry, RevisionRef
from orgmem.domain.errors import OutOfMemory
from orgmem.domain.lookalikes import telltales
from orgmem.domain.records import Record
from orgmem.domain.retirement import retired_by
from orgmem.domain.scopes import Scope
from orgmem.domain.snapshots import Snapshot
from orgmem.memory.resources import compute
from orgmem.store.head import Head
from orgmem.store.store import Store
from orgmem.store.tables import Table
from orgmem.store.transaction import Moved, Transaction

_COMPLETE = "complete"  # a row which says that the table covers all of the scope's history
_PAGE = 200
_ROWS_AT_ONCE = 1_000
_MOST_HOLDERS = 20  # of one address or telltale, so that vanity addresses stay cheap

Step = tuple[Entry, Entry]  # a revision, and the one after it


class _Retired(Record):
    by: tuple[RevisionRef, ...] = ()  # the latest of each entry


async def note_retired(
    store: Store, transaction: Transaction, head: Head, scope: Scope, made: Sequence[Step]
) -> None:
    """Part of every commit. It reads only if something is being retired."""
    if not head.states[scope].counter:
        transaction.put_row(_table(store, scope), _COMPLETE, _Retired())
    if made and (named := await _rows_named_by(made)):
        table = _table(store, scope)
        rows = await table.some([name for _, names in named for name in names])
        transaction.apply(table.writes(_merged(rows, named)))


def forget_retired(store: Store, transaction: Transaction, scope: Scope) -> None:
    """A purge or a repair may drop a row that other entries share, so it is all indexed again."""
    transaction.drop_row(_table(store, scope), _COMPLETE)


async def retirements_of(store: Store, snapshot: Snapshot, names: Collection[str]) -> list[Step]:
    """The steps that gave up any of these identities or telltales."""
    rows = await _rows_for(store, snapshot.scope, names) if snapshot.counter else {}
    return await _steps_in(store, rows.values())


async def all_retirements(store: Store, scope: Scope) -> list[Step]:
    rows = await _table(store, scope).all()
    rows = rows if _COMPLETE in rows else await _index_history(store, scope)
    return await _steps_in(store, rows.values())


async def last_to_retire(store: Store, scope: Scope, names: Collection[str]) -> dict[str, Entry]:
    """The latest revision to give up each of these identities, in a scope that has been used."""
    refs = {name: row.by[-1] for name, row in (await _rows_for(store, scope, names)).items()}
    found = await _revisions(store, refs.values())
    return {name: found[ref] for name, ref in refs.items() if ref in found}


def _table(store: Store, scope: Scope) -> Table[_Retired]:
    return store.table(f"{scope}:retired", _Retired, quotes=True, backed_up=False)


def _row_name(name: str) -> str:
    return sha256(name.encode(errors="replace")).hexdigest()[:32]


async def _rows_for(store: Store, scope: Scope, names: Collection[str]) -> dict[str, _Retired]:
    found, left = dict[str, _Retired](), iter(names)
    while wanted := {_row_name(name): name for name in islice(left, _ROWS_AT_ONCE)}:
        rows = await _table(store, scope).some([_COMPLETE, *wanted])
        if _COMPLETE not in rows:
            rows = await _index_history(store, scope)
            wanted |= {_row_name(name): name for name in left}
        found |= {name: rows[row] for row, name in wanted.items() if row in rows}
    return found


async def _rows_named_by(steps: Sequence[Step]) -> list[tuple[Entry, list[str]]]:
    """Each revision that gives something up, with the rows that should lead to it."""

    def rows(step: Step) -> list[str]:
        names = [*map(identity, retired_by(*step))]
        addresses = [name for name in names if "://" not in name]
        return [*map(_row_name, [*names, *telltales(addresses)])] if names else []

    size = sum(len(before.value) for before, _ in steps)
    return await compute(lambda: [(s[1], names) for s in steps if (names := rows(s))], size)


def _merged(
    rows: dict[str, _Retired], named: Iterable[tuple[Entry, list[str]]]
) -> dict[str, _Retired]:
    for entry, names in named:
        # An address book gives up hundreds at once, and their rows are nearly all one object.
        before = {name: rows.get(name) for name in names}
        distinct = {id(row): row.by if row else () for row in before.values()}
        after = {id_: _with(refs, entry.ref) for id_, refs in distinct.items()}
        rows |= {name: after[id(row)] for name, row in before.items()}
    return rows


def _with(refs: Iterable[RevisionRef], latest: RevisionRef) -> _Retired:
    others = (ref for ref in refs if ref.entry_id != latest.entry_id)
    return _Retired(by=(*others, latest)[-_MOST_HOLDERS:])


async def _index_history(store: Store, scope: Scope) -> dict[str, _Retired]:
    """Once, after a purge, or for a scope that came from a backup or from format 1."""
    head, rows = await store.heads.read([scope]), {_COMPLETE: _Retired()}
    for start in range(0, await store.audit.length(scope), _PAGE):
        records = await store.audit.between(scope, start, start + _PAGE)
        refs = [ref for r in records if r.action is not Action.CREATE and (ref := r.ref)]
        _merged(rows, await _rows_named_by(await _steps_to(store, refs)))
    transaction = store.transaction(head)
    transaction.apply(_table(store, scope).writes(rows))
    with suppress(Moved, OutOfMemory):  # the next question tries again
        await transaction.commit()
    return rows


async def _steps_in(store: Store, rows: Iterable[_Retired]) -> list[Step]:
    distinct = {id(row): row for row in rows}.values()
    return await _steps_to(store, dict.fromkeys(ref for row in distinct for ref in row.by))


async def _steps_to(store: Store, refs: Collection[RevisionRef]) -> list[Step]:
    earlier = [ref.at(ref.revision - 1) for ref in refs]
    found = await _revisions(store, [*earlier, *refs])
    steps = zip(map(found.get, earlier), map(found.get, refs), strict=True)
    return [(before, after) for before, after in steps if before and after]


async def _revisions(store: Store, refs: Iterable[RevisionRef]) -> dict[RevisionRef, Entry]:
    """Each is read once, however often it is named."""
    wanted, found = list(dict.fromkeys(refs)), list[Entry | None]()
    for start in range(0, len(wanted), _PAGE):
        found += await store.entries.revisions(wanted[start : start + _PAGE])
    return {ref: entry for ref, entry in zip(wanted, found, strict=True) if entry}
