"""Writes that land together and once, provided that nothing they rest on has changed."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from orgmem.domain.audit import AuditRecord
from orgmem.domain.backups import Step, TableRows
from orgmem.domain.damage import check_intact, is_lost
from orgmem.domain.entries import Entry
from orgmem.domain.proposals import PROPOSAL_LIFETIME, Proposal, Settlement
from orgmem.domain.records import new_id
from orgmem.domain.scopes import Scope, ScopeKind, ScopeSettings
from orgmem.store.connection import (
    BULK_DEADLINE_SECONDS,
    DEADLINE_SECONDS,
    Argument,
    Command,
    Connection,
    Script,
    plan_of,
)
from orgmem.store.events import MAX_EVENTS, EventKind
from orgmem.store.head import (
    Head,
    Tally,
    counter_field,
    identity,
    purged_field,
    settings_field,
    spare_field,
)
from orgmem.store.journal import Acknowledged, Journal
from orgmem.store.keyspace import Keyspace, revision_field
from orgmem.store.lookups import Pointer
from orgmem.store.records import R, checksum, dump
from orgmem.store.tables import Table

_COMMIT = Script("commit", writes=True)
_BULK_COMMANDS = 500


class Moved(Exception):
    """Something that the decision read has changed since. Read and decide again."""


@dataclass(frozen=True, slots=True)
class _Mark:
    key: str
    text: str = field(default_factory=new_id)
    lifetime: timedelta = timedelta(minutes=10)


class Transaction:
    """Collects writes, which `commit` applies only if `head` still stands."""

    def __init__(
        self, connection: Connection, names: Keyspace, head: Head, journal: Journal | None
    ) -> None:
        self._connection = connection
        self._names = names
        self._head = head
        self._journal = journal
        self._commands: list[Command] = []
        self._tallies: dict[Scope, Tally] = {}
        self._audited: list[Acknowledged] = []
        self._store_id = head.store_id or new_id()
        if not head.store_id:
            self.tie_to_workspace(head.workspace_id)

    def add_revision(self, entry: Entry, before: Entry | None) -> None:
        """The revision, the key's pointer to it and its audit record, which never go apart."""
        if not entry.deleted:
            check_intact(entry)
        if before and before.key != entry.key:
            self._unpoint(before)
        elif before and (before.deleted != entry.deleted or is_lost(before)):
            other = self._names.live if entry.deleted else self._names.deleted
            self.add("HDEL", other(entry.scope), entry.key)
        self._append(entry, before)
        self.point(entry.scope, entry.key, Pointer.to(entry))

    def erase(self, latest: Entry, keys: Iterable[str]) -> None:
        """Destroy every revision of an entry, and the keys that it has gone by."""
        names, scope = self._names, latest.scope
        self.add("HSET", names.head, purged_field(scope), self._tally(scope).counter)
        self._unpoint(latest)
        for revision in range(1, latest.revision + 1):
            self.add("HDEL", names.revisions(scope), revision_field(latest.id, revision))
        for key in keys:
            self.add("HDEL", names.former_keys(scope), f"{key}:{latest.id}")
        self.add("DEL", names.recipients(latest.id))

    def replace_history(self, scope: Scope, steps: Sequence[Step]) -> None:
        """Write all of a scope's entries and its audit log anew."""
        names, latest = self._names, dict[str, Entry]()
        self._tallies[scope] = self._tally(scope)._replace(audit_length=0)
        pointers = (names.live, names.deleted, names.mirror, names.former_keys)
        for name in (*pointers, names.revisions, names.audit):
            self.add("DEL", name(scope))
        for step in steps:
            if entry := step.revision:
                self._append(entry, latest.get(entry.id))
                latest[entry.id] = entry
            elif step.record:
                self.audit(step.record)
        for entry in latest.values():
            self.point(scope, entry.key, Pointer.to(entry))

    def point(self, scope: Scope, key: str, pointer: Pointer) -> None:
        names, text = self._names, pointer.text(key)
        self.add("HSET", (names.deleted if pointer.deleted else names.live)(scope), key, text)
        self.add("HSET", names.mirror(scope), key, text)

    def audit(self, record: AuditRecord, key: str = "") -> None:
        self.audit_text(record.scope, dump(record), key)

    def audit_text(self, scope: Scope, text: str, key: str = "") -> None:
        tally = self._tally(scope)
        self._tallies[scope] = tally._replace(audit_length=tally.audit_length + 1)
        self._audited.append(Acknowledged(scope, tally.audit_length, key, text))
        self.add("RPUSH", self._names.audit(scope), text)

    def configure(self, scope: Scope, settings: ScopeSettings) -> None:
        text = dump(settings)
        self._tallies[scope] = self._tally(scope)._replace(settings_check=checksum(text))
        self.add("HSET", self._names.head, settings_field(scope), text, spare_field(scope), text)
        if scope.kind is ScopeKind.PROJECT:
            self.add("HSET", self._names.projects, scope, settings.name)

    def tie_to_workspace(self, workspace_id: str) -> None:
        self._set_in_head(identity(self._store_id, workspace_id))

    def put_row(self, table: Table[R], name: str, row: R) -> None:
        self.apply(table.writes({name: row}))

    def drop_row(self, table: Table[R], name: str) -> None:
        # Emptied first: a deletion leaves nothing to check, and so one damaged byte in the
        # server's file could otherwise bring back a revoked token.
        self.add("HSET", table.key, name, "")
        self.add("HDEL", table.key, name)

    def load_table(self, name: str, table: TableRows) -> None:
        self.add("HSET", self._names.tables, name, dump(table.kind))
        for row, text in table.rows.items():
            self.add("HSET", self._names.table(name), row, text)

    def put_proposal(self, proposal: Proposal) -> None:
        names, expiry = self._names, int(proposal.expires_at.timestamp())
        self.add("SET", names.proposal(proposal.id), dump(proposal), "EXAT", expiry)
        for index in (names.pending, names.submitted) if proposal.submitted else (names.pending,):
            self.add("ZREMRANGEBYSCORE", index, "-inf", "now")
            self.add("ZADD", index, expiry, _index_member(proposal))

    def drop_proposal(self, proposal: Proposal) -> None:
        self.add("DEL", self._names.proposal(proposal.id))
        self.add("ZREM", self._names.pending, _index_member(proposal))
        self.add("ZREM", self._names.submitted, _index_member(proposal))

    def announce(self, kind: EventKind, subject: str) -> None:
        """Tell the bot, if there is one. An event holds only ids, so purges can pass it by."""
        if self._head.workspace_id:
            fields = ("kind", kind, "subject", subject)
            self.add("XADD", self._names.events, "MAXLEN", "~", MAX_EVENTS, "*", *fields)

    def add(self, name: str, key: str, *arguments: Argument) -> None:
        """Any other command. Only this package knows which make sense."""
        self._commands.append((name, key, *arguments))

    def apply(self, commands: Iterable[Command]) -> None:
        self._commands += commands

    async def settle(self, settlement: Settlement) -> None:
        """Commit as the end of a proposal, unless it has already ended in some other way."""
        key = self._names.settlement(settlement.proposal_id)
        await self._commit(_Mark(key, dump(settlement), PROPOSAL_LIFETIME), unless=key)

    async def save_proposal(self, proposal: Proposal) -> None:
        """Commit as a step of a proposal, unless it has taken that step or ended meanwhile."""
        self.put_proposal(proposal)
        mark = _Mark(self._names.scratch(f"step:{proposal.id}:{proposal.submitted:d}"))
        await self._commit(mark, unless=self._names.settlement(proposal.id))

    async def commit(self) -> None:
        mark = _Mark(self._names.scratch(f"commit:{new_id()}"))
        await self._commit(mark, unless=mark.key)

    async def _commit(self, mark: _Mark, *, unless: str) -> None:
        self._set_in_head({counter_field(s): tally.text(s) for s, tally in self._tallies.items()})
        keys, plan = plan_of(
            [self._names.head, mark.key, unless], self._head.expected, self._commands
        )
        is_committed = await self._connection.script(
            _COMMIT,
            keys,
            [mark.text, int(mark.lifetime.total_seconds()), plan],
            BULK_DEADLINE_SECONDS if len(self._commands) > _BULK_COMMANDS else DEADLINE_SECONDS,
        )
        if not is_committed:
            raise Moved
        if self._journal and self._audited:
            self._journal.note(self._audited)

    def _append(self, entry: Entry, before: Entry | None) -> None:
        names, scope = self._names, entry.scope
        self.add(
            "HSET", names.revisions(scope), revision_field(entry.id, entry.revision), dump(entry)
        )
        if before and before.key != entry.key:
            self.add("HSET", names.former_keys(scope), f"{before.key}:{entry.id}", entry.revision)
        self.audit(AuditRecord.of(entry), entry.key)

    def _unpoint(self, entry: Entry) -> None:
        for name in (self._names.live, self._names.deleted, self._names.mirror):
            self.add("HDEL", name(entry.scope), entry.key)

    def _set_in_head(self, fields: Mapping[str, str]) -> None:
        for name, text in fields.items():
            self.add("HSET", self._names.head, name, text)

    def _tally(self, scope: Scope) -> Tally:
        if scope not in self._tallies:
            # Raised to the clock, not by one: after a failover has lost a commit, the next must
            # not reuse its number, or another process would take its cached copy for current.
            old = self._head.tallies[scope]
            counter = max(old.counter + 1, time.time_ns() // 1_000)
            self._tallies[scope] = old._replace(counter=counter)
            if scope.kind is ScopeKind.PROJECT:
                self.add("HSETNX", self._names.projects, scope, "")
        return self._tallies[scope]


def _index_member(proposal: Proposal) -> str:
    return f"{proposal.id} {proposal.proposer.id}"
