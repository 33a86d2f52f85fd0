"""Reads a whole org at one instant."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence

from orgmem.domain.audit import AuditRecord
from orgmem.domain.backups import Backup, Step
from orgmem.domain.entries import Entry
from orgmem.store.connection import BULK_DEADLINE_SECONDS, Command
from orgmem.store.head import Head, scopes_among
from orgmem.store.keyspace import revision_field
from orgmem.store.records import parse
from orgmem.store.store import Store
from orgmem.store.transaction import Moved


async def read_backup(store: Store) -> Backup:
    names = store.names
    scopes = await store.heads.scopes()
    commands: list[Command] = [("HGETALL", names.head)]
    for scope in scopes:
        commands += [("LRANGE", names.audit(scope), 0, -1), ("HGETALL", names.revisions(scope))]
    fields, *rest = await store.connection.pipeline(
        commands, atomic=True, seconds=BULK_DEADLINE_SECONDS
    )
    if scopes_among(fields) != scopes:
        raise Moved
    head = Head.from_fields(fields, scopes)
    steps = (step for pair in zip(rest[::2], rest[1::2], strict=True) for step in _steps(*pair))
    return Backup(
        head.workspace_id,
        {scope: state.settings for scope, state in head.states.items()},
        await asyncio.to_thread(list, steps),
    )


def _steps(audit: Sequence[str], revisions: Mapping[str, str]) -> Iterator[Step]:
    for record in (parse(AuditRecord, text) for text in audit):
        ref = record.ref
        text = revisions.get(revision_field(ref.entry_id, ref.revision)) if ref else None
        yield Step(revision=parse(Entry, text)) if text else Step(record=record)
