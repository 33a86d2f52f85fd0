"""The operator's backups: history and audit included, tokens and all that expires left out."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from orgmem.domain.backups import Backup, Step, latest_in, renames_for
from orgmem.domain.damage import REPAIR
from orgmem.domain.errors import InvalidInput
from orgmem.domain.scopes import Scope
from orgmem.memory.org import Org
from orgmem.store.survey import survey


@dataclass(frozen=True, slots=True)
class SavedBackup:
    summary: str
    warning: str | None  # if anything is damaged

    def __str__(self) -> str:
        return self.summary


async def save_backup(org: Org, path: Path) -> SavedBackup:
    """Write a new, owner-only file. What is damaged goes in as lost, never as an older value."""
    found = await org.resources.decide(lambda: survey(org.resources.store))
    backup = found.backup
    try:
        await asyncio.to_thread(_write_new_file, path, backup)
    except OSError as error:
        advice = "Choose another name." if isinstance(error, FileExistsError) else ""
        raise InvalidInput(f"Cannot write {path}: {error.strerror}. {advice}".strip()) from None
    lacks = (
        f"The backup lacks this: {' '.join(found.lost)}" if found.lost else "The backup is whole."
    )
    is_damaged = found.lost or found.restorable
    return SavedBackup(
        backup.summary, f"Memory is damaged. {lacks} {REPAIR}" if is_damaged else None
    )


async def load_backup(org: Org, path: Path) -> str:
    """Fill an empty org, whole or not at all. This is the one write that skips the guard."""
    try:
        backup = await asyncio.to_thread(lambda: Backup.parse(path.read_bytes()))
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    await org.resources.decide(lambda: _load(org, backup))
    return backup.summary


async def _load(org: Org, backup: Backup) -> None:
    store = org.resources.store
    head = await store.heads.read([*backup.settings, *await store.heads.scopes()])
    if any([await store.audit.length(scope) for scope in head.states]):
        raise InvalidInput(
            "This org already has a history, and a backup loads only into an empty one. "
            "Choose another with ORGMEM_ORG."
        )
    if head.workspace_id and backup.workspace_id not in ("", head.workspace_id):
        raise InvalidInput("That backup belongs to another Slack workspace than this org does.")
    transaction = store.transaction(head)
    if backup.workspace_id:
        transaction.tie_to_workspace(backup.workspace_id)
    histories: dict[Scope, list[Step]] = {scope: [] for scope in backup.settings}
    for step in backup.steps:
        if told := step.revision or step.record:
            histories[told.scope].append(step)
    for scope, steps in histories.items():
        renames = renames_for(latest_in(steps), org.resources.clock())
        transaction.configure(scope, backup.settings[scope])
        transaction.replace_history(scope, [*steps, *(Step(revision=e) for e, _ in renames)])
    for name, table in backup.tables.items():
        transaction.load_table(name, table)
    await transaction.commit()


def _write_new_file(path: Path, backup: Backup) -> None:
    """Never over another file, which may be the only good backup."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        try:
            file.writelines(backup.lines())
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            path.unlink()  # half a backup must not pass for one
            raise
