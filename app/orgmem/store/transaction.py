"""Writes that land together and once, provided that nothing they rest on has changed."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from pydantic_core import to_json

from orgmem.domain.audit import AuditRecord
from orgmem.domain.entries import Entry
from orgmem.domain.proposals import PROPOSAL_LIFETIME, Proposal, Settlement
from orgmem.domain.records import FORMAT, new_id
from orgmem.domain.scopes import Scope, ScopeSettings
from orgmem.domain.snapshots import ScopeState
from orgmem.store.connection import (
    BULK_DEADLINE_SECONDS,
    DEADLINE_SECONDS,
    Argument,
    Connection,
    Script,
)
from orgmem.store.events import MAX_EVENTS, EventKind
from orgmem.store.head import Head, counter_field, settings_field
from orgmem.store.keyspace import Keyspace, pointer, revision_field
from orgmem.store.tables import R, Table

_COMMIT = Script("commit")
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

    def __init__(self, connection: Connection, names: Keyspace, head: Head) -> None:
        self._connection = connection
        self._names = names
        self._head = head
        self._commands: list[tuple[str, str, Sequence[Argument]]] = []
        self._counters: dict[Scope, int] = {}
        if not head.store_id:
            self._add("HSET", names.head, "id", new_id(), "format", FORMAT)

    def add_revision(self, entry: Entry, before: Entry | None) -> None:
        """The revision, the key's pointer to it and its audit record, which never go apart."""
        names, scope = self._names, entry.scope
        live, deleted = names.live(scope), names.deleted(scope)
        self._add(
            "HSET",
            names.revisions(scope),
            revision_field(entry.id, entry.revision),
            entry.model_dump_json(exclude_defaults=True),
        )
        if before and (before.key, before.deleted) != (entry.key, entry.deleted):
            self._add("HDEL", deleted if before.deleted else live, before.key)
        if before and before.key != entry.key:
            self._add("HSET", names.former_keys(scope), f"{before.key}:{entry.id}", entry.revision)
        target = pointer(entry.id, entry.revision, self._raise_counter(scope))
        self._add("HSET", deleted if entry.deleted else live, entry.key, target)
        self.audit(AuditRecord.of(entry))

    def erase(self, latest: Entry, keys: Iterable[str]) -> None:
        """Destroy every revision of an entry, and the keys that it has gone by."""
        names, scope = self._names, latest.scope
        self._raise_counter(scope)
        self._add("HDEL", (names.deleted if latest.deleted else names.live)(scope), latest.key)
        for revision in range(1, latest.revision + 1):
            self._add("HDEL", names.revisions(scope), revision_field(latest.id, revision))
        for key in keys:
            self._add("HDEL", names.former_keys(scope), f"{key}:{latest.id}")
        self._add("DEL", names.recipients(latest.id))

    def audit(self, record: AuditRecord) -> None:
        self._raise_counter(record.scope)
        text = record.model_dump_json(exclude_defaults=True)
        self._add("RPUSH", self._names.audit(record.scope), text)

    def configure(self, scope: Scope, settings: ScopeSettings) -> None:
        self._raise_counter(scope)
        text = settings.model_dump_json(exclude_defaults=True)
        self._add("HSET", self._names.head, settings_field(scope), text)

    def tie_to_workspace(self, workspace_id: str) -> None:
        self._add("HSET", self._names.head, "workspace", workspace_id)

    def put_row(self, table: Table[R], name: str, row: R) -> None:
        self._add("HSET", table.key, name, table.text_of(row))

    def drop_row(self, table: Table[R], name: str) -> None:
        self._add("HDEL", table.key, name)

    def put_proposal(self, proposal: Proposal) -> None:
        names, expiry = self._names, int(proposal.expires_at.timestamp())
        text = proposal.model_dump_json(exclude_defaults=True)
        self._add("SET", names.proposal(proposal.id), text, "EXAT", expiry)
        for index in (names.pending, names.submitted) if proposal.submitted else (names.pending,):
            self._add("ZREMRANGEBYSCORE", index, "-inf", int(time.time()))
            self._add("ZADD", index, expiry, _index_member(proposal))

    def drop_proposal(self, proposal: Proposal) -> None:
        self._add("DEL", self._names.proposal(proposal.id))
        self._add("ZREM", self._names.pending, _index_member(proposal))
        self._add("ZREM", self._names.submitted, _index_member(proposal))

    def drop_exchange(self, thread_id: str, stored_text: str) -> None:
        self._add("LREM", self._names.thread(thread_id), 0, stored_text)

    def announce(self, kind: EventKind, subject: str) -> None:
        """Tell the bot, if there is one. An event holds only ids, so purges can pass it by."""
        if self._head.workspace_id:
            fields = ("kind", kind, "subject", subject)
            self._add("XADD", self._names.events, "MAXLEN", "~", MAX_EVENTS, "*", *fields)

    async def settle(self, settlement: Settlement) -> None:
        """Commit as the end of a proposal, unless it has already ended in some other way."""
        text = settlement.model_dump_json(exclude_defaults=True)
        key = self._names.settlement(settlement.proposal_id)
        await self._commit(_Mark(key, text, PROPOSAL_LIFETIME), unless=key)

    async def save_proposal(self, proposal: Proposal) -> None:
        """Commit as a step of a proposal, unless it has taken that step or ended meanwhile."""
        self.put_proposal(proposal)
        mark = _Mark(self._names.scratch(f"step:{proposal.id}:{proposal.submitted:d}"))
        await self._commit(mark, unless=self._names.settlement(proposal.id))

    async def commit(self) -> None:
        mark = _Mark(self._names.scratch(f"commit:{new_id()}"))
        await self._commit(mark, unless=mark.key)

    async def _commit(self, mark: _Mark, *, unless: str) -> None:
        fixed_keys = [self._names.head, mark.key, unless]
        index_of: dict[str, int] = {}
        commands = [
            (name, index_of.setdefault(key, len(fixed_keys) + len(index_of) + 1), *map(str, rest))
            for name, key, rest in self._commands
        ]
        plan = to_json([self._head.expected_fields(), commands])
        standing = await self._connection.script(
            _COMMIT,
            [*fixed_keys, *index_of],
            [mark.text, int(mark.lifetime.total_seconds()), plan],
            BULK_DEADLINE_SECONDS if len(commands) > _BULK_COMMANDS else DEADLINE_SECONDS,
        )
        if standing != mark.text:
            raise Moved

    def _raise_counter(self, scope: Scope) -> int:
        if scope not in self._counters:
            self._counters[scope] = _next_counter(self._head.states[scope])
            self._add("HSET", self._names.head, counter_field(scope), self._counters[scope])
        return self._counters[scope]

    def _add(self, name: str, key: str, *arguments: Argument) -> None:
        self._commands.append((name, key, arguments))


def _next_counter(state: ScopeState) -> int:
    # Raised to the clock, not by one: after a failover has lost a commit, the next must not
    # reuse its number, or another process would take its cached copy for current.
    return max(state.counter + 1, time.time_ns() // 1_000)


def _index_member(proposal: Proposal) -> str:
    return f"{proposal.id} {proposal.proposer.id}"
