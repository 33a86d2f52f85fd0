"""Checks all that is stored, and mends what is damaged. Only the operator comes here."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_json

from orgmem.domain.audit import AuditRecord
from orgmem.domain.backups import Step, latest_in, renames_for
from orgmem.domain.damage import DELETED_BY_REPAIR, Damaged, DiskFull
from orgmem.domain.entries import Action, Stamp
from orgmem.domain.errors import Unreachable
from orgmem.domain.people import Door
from orgmem.domain.scopes import ORG, Scope
from orgmem.memory.org import Org
from orgmem.memory.purge import copies_folder
from orgmem.memory.retired import forget_retired
from orgmem.store.store import Store
from orgmem.store.survey import ScopeSurvey, Survey, survey

_NAMED = 3  # faults that a check spells out
_LOW_BYTES = 200_000
_FILES = "The server's files, from all that could be read of them."
_UNKNOWN = (
    "Perhaps more, or a changed character: these files come with no note of what was saved, as "
    "those of 0.1.0 do not. Compare the values that matter with a backup."
)


@dataclass(frozen=True, slots=True)
class Repair:
    copy: Path | None = None  # where the data is as it was; `None` if nothing was damaged
    lost: tuple[str, ...] = ()
    restored: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()  # keys whose current value was lost

    @property
    def lines(self) -> tuple[str, ...]:
        if self.copy is None:
            return ("Nothing is damaged, so nothing was changed.",)
        return (
            f"The damaged data is copied to {self.copy}. Delete it when you no longer need it.",
            *(f"Restored: {each}" for each in self.restored),
            *([f"Lost: {each}" for each in self.lost] or ["Nothing was lost."]),
            *(
                f"{key} is now deleted, so that no older value passes for current. Save it again, "
                f"or find an earlier revision to restore with: orgmem history {key}"
                for key in self.deleted
            ),
        )


async def check_integrity(org: Org) -> str:
    """Reads and checks everything that lasts."""
    store = org.resources.store
    found = await org.resources.decide(lambda: survey(store))
    faults = [*found.lost, *found.restorable]
    if not await store.files_hold_it_all():
        faults.append("The server's files, which were cut short or removed while it ran.")
    if faults:
        more = f" And {len(faults) - _NAMED:,} more." if len(faults) > _NAMED else ""
        raise Damaged.because(f"Damaged: {' '.join(faults[:_NAMED])}{more}")
    return f"Every record passes its check ({found.backup.summary})."


async def check_space(org: Org) -> str:
    free, needed = org.resources.store.connection.server.space()
    if free is None:
        return "Redis does not say how much room it has. Watch that on its host."
    if free < max(needed, _LOW_BYTES):
        raise DiskFull(
            f"The disk is full or nearly so: {max(free, 0) / 1e6:,.1f} MB is free. Saving stops "
            "when it runs out, and a purge needs room for a copy of the data. Free some space."
        )
    return f"{free / 1e6:,.1f} MB is free, and the data takes {needed / 1e6:,.1f} MB."


async def repair(org: Org) -> Repair:
    """Safe to run again, also after a crash. Whatever is not damaged stays as it is."""
    server = org.resources.store.connection.server
    copy = copies_folder(org.settings) / f"{org.resources.clock():%Y-%m-%dT%H%M%S.%f}"
    journal, doubts = org.resources.store.journal, list[str]()
    try:
        files_are_sound = await org.resources.store.files_hold_it_all()
    except Damaged:
        files_are_sound = False
        doubts += [_UNKNOWN] if journal and not journal.read() else []
        await asyncio.to_thread(server.copy_files, copy)
        await server.rebuild()
    store = Store(server, org.settings.org, for_repair=True)

    async def attempt() -> Repair:
        found = await survey(store)
        if not files_are_sound:
            found.restorable.insert(0, _FILES)
            found.lost += doubts
        if not (found.lost or found.restorable):
            return Repair()
        await asyncio.to_thread(_copy_aside, store, found, copy)
        await _mend(org, store, found)
        await store.erase_deleted_data()
        deleted = (entry.key for each in found.scopes for entry in each.without_value)
        return Repair(copy, tuple(found.lost), tuple(found.restorable), tuple(deleted))

    try:
        return await org.resources.decide(attempt)
    finally:
        await store.connection.close()


def _copy_aside(store: Store, found: Survey, copy: Path) -> None:
    """The server's files if they are ours, and otherwise the records that are to be replaced."""
    if copy.exists() or store.connection.server.copy_files(copy):
        return
    records = {s.scope: s.stored._asdict() for s in found.scopes if s.lost or s.restorable}
    try:
        for folder in (copy.parent, copy):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (copy / "records.json").write_bytes(to_json(records))
    except OSError as error:
        raise Unreachable(
            f"Cannot copy the damaged data to {copy} ({error.strerror}), so nothing was changed."
        ) from None


async def _mend(org: Org, store: Store, found: Survey) -> None:
    operator, now = org.operator(Door.CLI).actor, org.resources.clock()
    stamp = Stamp(action=Action.CONFIGURE, at=now, proposed_by=operator, confirmed_by=operator)
    damaged = [each for each in found.scopes if each.lost or each.restorable]
    transaction = store.transaction(found.head)
    transaction.tie_to_workspace(found.head.workspace_id)
    for each in damaged:
        transaction.configure(each.scope, each.settings)
        transaction.replace_history(each.scope, _mended(each, stamp))
        if each.scope != ORG:
            transaction.audit(_record_of_repair(each, each.scope, stamp))
    for each in found.scopes:
        forget_retired(store, transaction, each.scope)
    transaction.audit(_record_of_repair(found, ORG, stamp))
    transaction.apply(found.mends)
    await transaction.commit()
    if store.journal:  # the commit has noted these scopes' audit logs anew
        rewritten = {each.scope for each in damaged}
        outdated = Counter(change for change in found.acknowledged if change.scope in rewritten)
        store.journal.replace((Counter(store.journal.read()) - outdated).elements())


def _mended(found: ScopeSurvey, stamp: Stamp) -> list[Step]:
    deletion = stamp.model_copy(update={"action": Action.DELETE})
    update = {"stamp": deletion, "reason": DELETED_BY_REPAIR}
    steps = list(found.steps)
    steps += (
        Step(revision=entry.model_copy(update=update | {"revision": entry.revision + 1}))
        for entry in found.without_value
    )
    purge = vars(stamp) | {"action": Action.PURGE, "scope": found.scope}
    steps += (Step(record=AuditRecord(**purge, entry_id=id_)) for id_ in found.nameless)
    return [*steps, *(Step(revision=e) for e, _ in renames_for(latest_in(steps), stamp.at))]


def _record_of_repair(found: Survey | ScopeSurvey, scope: Scope, stamp: Stamp) -> AuditRecord:
    """Counts and no keys, so that it outlives a purge."""
    setting = f"repair: {len(found.restorable):,} restored, {len(found.lost):,} lost"
    return AuditRecord(**vars(stamp), scope=scope, setting=setting)
