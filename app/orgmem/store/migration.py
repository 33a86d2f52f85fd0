"""Takes a store from format 1, whose records have no checks, to format 2.

It is one commit, so a crash leaves one format or the other, whole.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from orgmem.domain.backups import TableKind, renames_for, with_value_stamps
from orgmem.domain.entries import Entry, RevisionRef
from orgmem.domain.proposals import Proposal
from orgmem.domain.records import utc_now
from orgmem.domain.scopes import Scope, ScopeSettings
from orgmem.store.connection import BULK_DEADLINE_SECONDS, Argument, Connection
from orgmem.store.head import (
    Head,
    Tally,
    counter_field,
    expected_of,
    is_format_1,
    scopes_among,
    settings_field,
)
from orgmem.store.journal import Journal
from orgmem.store.keyspace import Keyspace
from orgmem.store.lookups import Pointer
from orgmem.store.records import all_intact, dump, intact, seal
from orgmem.store.transaction import Moved, Transaction


async def migrate(connection: Connection, names: Keyspace, journal: Journal | None) -> None:
    while await connection.call("HGET", names.head, "format") == "1":
        fields = await connection.call("HGETALL", names.head)
        if not is_format_1(fields):
            return
        with suppress(Moved):  # another process has migrated it, or an older one has written
            await _migrate(connection, names, journal, fields)


async def _migrate(
    connection: Connection, names: Keyspace, journal: Journal | None, fields: dict[str, str]
) -> None:
    scopes, workspace_id = scopes_among(fields), fields.get("workspace", "")
    tallies = {scope: Tally(_number(fields[counter_field(scope)])) for scope in scopes}
    head = Head(fields.get("id", ""), workspace_id, {}, tallies, expected_of(fields, scopes))
    transaction = Transaction(connection, names, head, journal)
    transaction.tie_to_workspace(workspace_id)
    rewritten: dict[RevisionRef, Entry] = {}
    for scope in scopes:
        text = seal(fields.get(settings_field(scope), "{}"))
        if settings := intact(ScopeSettings, text):  # or else they stay damaged
            transaction.configure(scope, settings)
        rewritten |= await _seal_scope(connection, names, transaction, scope)
    tokens = names.table("tokens")
    for digest, text in (await connection.call("HGETALL", tokens)).items():
        transaction.add("HSET", tokens, digest, seal(text))
        transaction.add("HSET", names.tables, "tokens", dump(TableKind(backed_up=False)))
    await _seal_expiring(connection, names, transaction, rewritten)
    await transaction.commit()


async def _seal_scope(
    connection: Connection, names: Keyspace, transaction: Transaction, scope: Scope
) -> dict[RevisionRef, Entry]:
    """Returns the revisions that gained more than a check."""
    live, deleted, revisions, audit = await connection.pipeline(
        [
            ("HGETALL", names.live(scope)),
            ("HGETALL", names.deleted(scope)),
            ("HGETALL", names.revisions(scope)),
            ("LRANGE", names.audit(scope), 0, -1),
        ],
        seconds=BULK_DEADLINE_SECONDS,
    )
    sealed = {field: seal(text) for field, text in revisions.items()}
    filled = with_value_stamps(all_intact(Entry, sealed.values()))
    rewritten = {ref: entry for ref, entry in filled.items() if entry.value_set}
    sealed |= {f"{entry.id}:{entry.revision}": dump(entry) for entry in rewritten.values()}
    for field, text in sealed.items():
        transaction.add("HSET", names.revisions(scope), field, text)
    transaction.add("DEL", names.audit(scope))
    for text in audit:
        transaction.audit_text(scope, seal(text))
    latest = []
    for key, old in (live | deleted).items():
        field = old.partition("@")[0]
        if entry := intact(Entry, sealed.get(field)):
            latest.append(entry)
            transaction.point(scope, key, Pointer.to(entry))
        else:
            entry_id, _, revision = field.partition(":")
            transaction.point(scope, key, Pointer(entry_id, _number(revision), 0, key in deleted))
    for renamed, before in renames_for(latest, utc_now()):
        transaction.add_revision(renamed, before)
    return rewritten


async def _seal_expiring(
    connection: Connection,
    names: Keyspace,
    transaction: Transaction,
    rewritten: Mapping[RevisionRef, Entry],
) -> None:
    """Each keeps its time to live, and one that has expired meanwhile does not come back."""
    keys = await connection.scan(names.prefix)

    async def read(prefix: str, name: str, *arguments: Argument) -> Iterator[tuple[str, Any, int]]:
        own = [key for key in keys if key.startswith(prefix)]
        commands = [each for key in own for each in ((name, key, *arguments), ("PEXPIRETIME", key))]
        found = await connection.pipeline(commands, seconds=BULK_DEADLINE_SECONDS)
        return zip(own, found[::2], found[1::2], strict=True)

    for key, text, _ in await read(names.proposal(""), "GET"):
        transaction.add("SET", key, _still_fitting(seal(text or ""), rewritten), "XX", "KEEPTTL")
    for key, text, _ in await read(names.settlement(""), "GET"):
        transaction.add("SET", key, seal(text or ""), "XX", "KEEPTTL")
    for key, texts, ends in await read(names.thread(""), "LRANGE", 0, -1):
        sealed = (("RPUSH", key, seal(text)) for text in texts)
        transaction.apply([("DEL", key), *sealed, ("PEXPIREAT", key, ends)])
    for key, items, ends in await read(names.recipients(""), "ZRANGE", 0, -1, "WITHSCORES"):
        pairs = zip(items[::2], items[1::2], strict=True)
        scored = (("ZADD", key, score, seal(text)) for text, score in pairs)
        transaction.apply([("DEL", key), *scored, ("PEXPIREAT", key, ends)])


def _still_fitting(text: str, rewritten: Mapping[RevisionRef, Entry]) -> str:
    """A waiting card holds copies of the revisions that it was made against."""
    if (proposal := intact(Proposal, text)) is None:
        return text
    changes = tuple(
        each.model_copy(update={"before": rewritten.get(each.before.ref, each.before)})
        if each.before
        else each
        for each in proposal.changes
    )
    return dump(proposal.model_copy(update={"changes": changes}))


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else 0
