"""Takes a store from format 1, whose records have no checks, to format 2.

It is one commit, so a crash leaves one format or the other, whole.
"""

from contextlib import suppress

from orgmem.domain.backups import TableKind, renames_for
from orgmem.domain.entries import Entry
from orgmem.domain.records import utc_now
from orgmem.domain.scopes import Scope, ScopeSettings
from orgmem.store.connection import BULK_DEADLINE_SECONDS, Connection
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
from orgmem.store.records import dump, intact, seal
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
    for scope in scopes:
        text = seal(fields.get(settings_field(scope), "{}"))
        if settings := intact(ScopeSettings, text):  # or else they stay damaged
            transaction.configure(scope, settings)
        await _seal_scope(connection, names, transaction, scope)
    tokens = names.table("tokens")
    for digest, text in (await connection.call("HGETALL", tokens)).items():
        transaction.add("HSET", tokens, digest, seal(text))
        transaction.add("HSET", names.tables, "tokens", dump(TableKind(backed_up=False)))
    await _seal_expiring(connection, names, transaction)
    await transaction.commit()


async def _seal_scope(
    connection: Connection, names: Keyspace, transaction: Transaction, scope: Scope
) -> None:
    live, deleted, revisions, audit = await connection.pipeline(
        [
            ("HGETALL", names.live(scope)),
            ("HGETALL", names.deleted(scope)),
            ("HGETALL", names.revisions(scope)),
            ("LRANGE", names.audit(scope), 0, -1),
        ],
        seconds=BULK_DEADLINE_SECONDS,
    )
    for field, text in revisions.items():
        transaction.add("HSET", names.revisions(scope), field, seal(text))
    transaction.add("DEL", names.audit(scope))
    for text in audit:
        transaction.audit_text(scope, seal(text))
    latest = []
    for key, old in (live | deleted).items():
        field = old.partition("@")[0]
        if entry := intact(Entry, seal(revisions.get(field, ""))):
            latest.append(entry)
            transaction.point(scope, key, Pointer.to(entry))
        else:
            entry_id, _, revision = field.partition(":")
            transaction.point(scope, key, Pointer(entry_id, _number(revision), 0, key in deleted))
    for renamed, before in renames_for(latest, utc_now()):
        transaction.add_revision(renamed, before)


async def _seal_expiring(connection: Connection, names: Keyspace, transaction: Transaction) -> None:
    """Each keeps its time to live, and one that has expired meanwhile does not come back."""
    keys = await connection.scan(names.prefix)
    strings = [k for k in keys if k.startswith((names.proposal(""), names.settlement("")))]
    lists = [k for k in keys if k.startswith(names.thread(""))]
    sets = [k for k in keys if k.startswith(names.recipients(""))]
    found = iter(
        await connection.pipeline(
            [
                *(("GET", key) for key in strings),
                *(c for key in lists for c in (("LRANGE", key, 0, -1), ("PEXPIRETIME", key))),
                *(c for k in sets for c in (("ZRANGE", k, 0, -1, "WITHSCORES"), ("PEXPIRETIME", k))),
            ],
            seconds=BULK_DEADLINE_SECONDS,
        )
    )
    for key in strings:
        transaction.add("SET", key, seal(next(found) or ""), "XX", "KEEPTTL")
    for key in (*lists, *sets):
        items, ends = next(found), next(found)
        transaction.add("DEL", key)
        if key.startswith(names.thread("")):
            for text in items:
                transaction.add("RPUSH", key, seal(text))
        else:
            for text, score in zip(items[::2], items[1::2], strict=True):
                transaction.add("ZADD", key, score, seal(text))
        transaction.add("PEXPIREAT", key, ends)


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else 0
