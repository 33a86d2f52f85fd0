"""The operator's backups: history and audit included, tokens and all that expires left out."""

import asyncio
import os
from pathlib import Path

from orgmem.domain.backups import Backup
from orgmem.domain.entries import Entry
from orgmem.domain.errors import InvalidInput
from orgmem.memory.org import Org
from orgmem.store.backups import read_backup


async def save_backup(org: Org, path: Path) -> str:
    """Write a new, owner-only file, and say what it holds."""
    backup = await org.resources.decide(lambda: read_backup(org.resources.store))
    try:
        await asyncio.to_thread(_write_new_file, path, backup)
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}. Choose another name.") from None
    return backup.summary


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
    for scope, settings in backup.settings.items():
        transaction.configure(scope, settings)
    latest: dict[str, Entry] = {}
    for step in backup.steps:
        if entry := step.revision:
            transaction.add_revision(entry, latest.get(entry.id))
            latest[entry.id] = entry
        elif step.record:
            transaction.audit(step.record)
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
