"""Reads a whole org at one instant, trusting nothing, and works out what it should hold.

A backup, the doctor and a repair all start here. Revisions and audit records are the evidence,
each under its own check and each able to vouch for the other; pointers follow from them.
"""

import asyncio
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from orgmem.domain.audit import AuditRecord
from orgmem.domain.backups import Backup, Step, TableRows, latest_in
from orgmem.domain.damage import is_lost, stand_in, strictest, unknown_stamp
from orgmem.domain.entries import Action, Entry, RevisionRef, Stamp
from orgmem.domain.scopes import ORG, Scope, ScopeKind, ScopeSettings, label_of
from orgmem.domain.tokens import Token
from orgmem.store.connection import BULK_DEADLINE_SECONDS, Command
from orgmem.store.head import (
    Head,
    Tally,
    counter_field,
    expected_of,
    has_sound_identity,
    identity,
    scopes_among,
    scopes_in,
    settings_field,
    spare_field,
)
from orgmem.store.journal import Acknowledged, audit_lengths
from orgmem.store.keyspace import revision_field
from orgmem.store.lookups import Pointer, looks_protected
from orgmem.store.records import all_intact, checksum, intact, is_sealed
from orgmem.store.store import Store
from orgmem.store.tables import table_kinds
from orgmem.store.transaction import Moved

_LOST = "This revision's value was lost."


class Stored(NamedTuple):
    """A scope's keys, as Redis has them."""

    audit: list[str]
    revisions: dict[str, str]
    live: dict[str, str]
    deleted: dict[str, str]
    mirror: dict[str, str]
    former: dict[str, str]


@dataclass
class Survey:
    head: Head  # for the transaction that mends it
    scopes: list["ScopeSurvey"]
    acknowledged: list[Acknowledged]
    tables: dict[str, TableRows] = field(default_factory=dict)
    mends: list[Command] = field(default_factory=list)  # of what belongs to no scope
    lost: list[str] = field(default_factory=list)  # sentences, as is the next
    restorable: list[str] = field(default_factory=list)

    @property
    def backup(self) -> Backup:
        return Backup(
            self.head.workspace_id,
            {each.scope: each.settings for each in self.scopes},
            [step for each in self.scopes for step in each.steps],
            {name: table for name, table in self.tables.items() if table.kind.backed_up},
        )


async def survey(store: Store) -> Survey:
    names, connection = store.names, store.connection
    acknowledged = store.journal.read() if store.journal else []  # first, so that it is not ahead
    listed, keys = await store.heads.scopes(), await connection.scan(names.prefix)
    # By their audit logs too, in case a scope's place in the head is what was damaged.
    logs = (key.removeprefix(names.prefix) for key in keys if key.endswith(":audit"))
    unlisted = scopes_in(log.removesuffix(":audit") for log in logs)
    scopes = sorted({*listed, *unlisted, *(change.scope for change in acknowledged)})
    fields, projects, stored = await _read(store, scopes)
    if scopes_among(fields) != listed:
        raise Moved
    is_sound = has_sound_identity(fields)
    noted = {scope: list(own) for scope, own in groupby(sorted(acknowledged), attrgetter("scope"))}
    surveys = await asyncio.to_thread(
        lambda: [ScopeSurvey(s, stored[s], fields, noted.get(s, [])) for s in scopes]
    )
    found = Survey(_head(fields, surveys), surveys, acknowledged)
    if not is_sound:
        found.restorable.append("The record of whose memory this is.")
    for each in surveys:
        found.lost += each.lost
        found.restorable += each.restorable
    named = {s.scope: s.settings.name for s in surveys if s.scope.kind is ScopeKind.PROJECT}
    if named != projects:
        found.restorable.append("The list of the projects' names.")
        found.mends += [
            ("DEL", names.projects),
            *(("HSET", names.projects, *n) for n in named.items()),
        ]
    await _survey_tables(store, found)
    await _survey_proposals(store, found, keys)
    return found


async def _read(
    store: Store, scopes: Sequence[Scope]
) -> tuple[dict[str, str], dict[str, str], dict[Scope, Stored]]:
    names = store.names
    hashes = (names.revisions, names.live, names.deleted, names.mirror, names.former_keys)
    commands: list[Command] = [("HGETALL", names.head), ("HGETALL", names.projects)]
    for scope in scopes:
        commands += [
            ("LRANGE", names.audit(scope), 0, -1),
            *(("HGETALL", h(scope)) for h in hashes),
        ]
    fields, *answers = await store.connection.pipeline(
        commands, atomic=True, seconds=BULK_DEADLINE_SECONDS, lenient=True
    )
    # A key that has become something else reads as empty.
    parts: Iterator[Any] = ({} if isinstance(each, Exception) else each for each in answers)
    return (
        fields,
        next(parts),
        {scope: Stored(*(next(parts) for _ in Stored._fields)) for scope in scopes},
    )


def _head(fields: Mapping[str, str], surveys: Sequence["ScopeSurvey"]) -> Head:
    """A workspace that may have been altered is left out, and the next `serve` names it anew."""
    store_id, workspace_id = fields.get("id", ""), fields.get("workspace", "")
    is_vouched_for = identity(store_id, workspace_id)["check"] == fields.get("check")
    tallies = {ORG: Tally()} | {each.scope: each.tally for each in surveys}
    workspace_id = workspace_id if is_vouched_for else ""
    # What did not decode cannot be sent back to be compared.
    expected = {name: t for name, t in expected_of(fields, tallies).items() if t.isascii()}
    return Head(store_id, workspace_id, {}, tallies, expected)


async def _survey_tables(store: Store, found: Survey) -> None:
    lost_settings = " ".join(setting for each in found.scopes for setting in each.lost_settings)
    for name, kind in (await table_kinds(store.connection, store.names)).items():
        key = store.names.table(name)
        rows = await store.connection.call("HGETALL", key)
        bad = [row for row, text in rows.items() if not is_sealed(text)]
        found.mends += (("HDEL", key, row) for row in bad)
        if bad:
            found.lost.append(f"Damaged rows of the table {name}: {len(bad):,}.")
        if key == store.tokens.key:  # one whose revocation was lost
            tokens = ((row, intact(Token, text)) for row, text in rows.items())
            found.mends += (("HDEL", key, row) for row, t in tokens if t and t.id in lost_settings)
        found.tables[name] = TableRows(kind=kind, rows={r: rows[r] for r in rows if r not in bad})


async def _survey_proposals(store: Store, found: Survey, keys: Sequence[str]) -> None:
    names = store.names
    keys = [key for key in keys if key.startswith((names.proposal(""), names.settlement("")))]
    texts = await store.connection.pipeline([("GET", key) for key in keys])
    for key, text in zip(keys, texts, strict=True):
        if text and not is_sealed(text):
            id_ = key.rpartition(":")[2]
            found.mends += [("DEL", names.proposal(id_)), ("DEL", names.settlement(id_))]
            found.lost.append(f"The card {id_}, which can no longer be confirmed or undone.")


class ScopeSurvey:
    def __init__(
        self,
        scope: Scope,
        stored: Stored,
        fields: Mapping[str, str],
        acknowledged: Sequence[Acknowledged],
    ) -> None:
        self.scope, self.stored = scope, stored
        self.lost: list[str] = []
        self.restorable: list[str] = []
        self.lost_settings: list[str] = []  # as the audit log words them
        self.nameless: set[str] = set()  # ids of entries of which only audit records are left
        self._acknowledged = acknowledged
        self._tally = Tally.read(scope, fields.get(counter_field(scope)))
        self.tally = self._tally or Tally()
        self._revisions = {
            (entry.id, entry.revision): entry
            for entry in all_intact(Entry, stored.revisions.values())
            if entry.scope == scope
        }
        self._pointers = {
            pointer[:2]: (key, pointer)
            for texts in (stored.live, stored.deleted, stored.mirror)
            for key, text in texts.items()
            if (pointer := Pointer.read(key, text))
        }
        self.settings = self._settings(fields)
        self.steps = list(self._steps(self._records()))
        self.without_value = [e for e in latest_in(self.steps) if is_lost(e) and not e.deleted]
        self.lost += (f"The current value of {e.key} in {self._name}." for e in self.without_value)
        if not self.lost and not self._is_stored_as_it_should_be():
            self.restorable.append(f"Which revision each key of {self._name} leads to.")

    @property
    def _name(self) -> str:
        is_personal = self.scope.kind is ScopeKind.PERSONAL
        name = label_of(self.scope, self.settings, None).name
        return f"{self.scope.id}'s {name}" if is_personal else name

    def _settings(self, fields: Mapping[str, str]) -> ScopeSettings:
        """The copy that the last commit vouches for or, failing that, the two if they agree."""
        texts = [fields.get(name(self.scope), "") for name in (settings_field, spare_field)]
        if self._tally:
            sound = [text for text in texts if checksum(text) == self._tally.settings_check]
        else:
            sound = texts if len(set(texts)) == 1 else []
        found = (intact(ScopeSettings, text) if text else ScopeSettings() for text in sound)
        settings = next(filter(None, found), None)
        self.settings = settings or strictest(self.scope, ScopeSettings())
        if settings is None:
            self.lost.append(f"The settings of {self._name}. {_NOW_STRICT}")
        elif len(sound) < len(texts) or not self._tally:
            self.restorable.append(f"The settings of {self._name}.")
        return self.settings

    def _records(self) -> list[AuditRecord]:
        """The audit log, with what the journal, the revisions and the pointers can add to it."""
        records = [r for r in all_intact(AuditRecord, self.stored.audit) if r.scope == self.scope]
        standing, texts = len(records), set(self.stored.audit)
        unmatched = [change for change in self._acknowledged if change.record not in texts]
        known = set(records) if unmatched else set()
        for change in unmatched:
            if (record := intact(AuditRecord, change.record)) and record not in known:
                known.add(record)
                records.insert(change.position, record)
                if change.position >= self.tally.audit_length:
                    self._note_lost_change(record)
        audited = {(record.entry_id, record.revision) for record in records}
        for name in sorted((self._revisions.keys() | self._pointers.keys()) - audited):
            record = self._record_of(*name)
            records.insert(bisect_right(records, record.at, key=lambda each: each.at), record)
        if len(records) > standing:
            self.restorable.append(f"Audit records of {self._name}: {len(records) - standing:,}.")
        acknowledged = audit_lengths(self._acknowledged).get(self.scope, 0)
        expected = max(self.tally.audit_length, len(self.stored.audit), acknowledged)
        if (missing := expected - len(records)) > 0:
            self.lost.append(f"Audit records of {self._name}, and what they told of: {missing:,}.")
        elif self.tally.audit_length != standing == len(records):
            self.restorable.append(f"The count of the changes to {self._name}.")
        return records

    def _note_lost_change(self, record: AuditRecord) -> None:
        if not record.setting or record.setting.startswith("repair:"):
            return
        self.lost_settings.append(record.setting)
        if record.setting.startswith("token "):
            advice = "That token no longer works."
        else:
            self.settings, advice = strictest(self.scope, self.settings), _NOW_STRICT
        self.lost.append(f'"{record.setting}" in {self._name}, {_by(record)}. {advice}')

    def _record_of(self, entry_id: str, revision: int) -> AuditRecord:
        if entry := self._revisions.get((entry_id, revision)):
            return AuditRecord.of(entry)
        _, pointer = self._pointers[entry_id, revision]
        action = Action.DELETE if pointer.deleted else Action.UPDATE
        stamp = unknown_stamp(action, datetime.fromtimestamp(pointer.seconds, UTC))
        return AuditRecord(**vars(stamp), scope=self.scope, entry_id=entry_id, revision=revision)

    def _steps(self, records: Sequence[AuditRecord]) -> Iterator[Step]:
        purged = {record.entry_id for record in records if record.action is Action.PURGE}
        latest: dict[str, Entry] = {}
        in_order = _revisions_in_order(records)
        for place in records:
            ref = place.ref
            if ref is None or ref.entry_id in purged:
                yield Step(record=place)
                continue
            record = next(in_order[ref.entry_id])
            ref, before = record.ref or ref, latest.get(ref.entry_id)
            if entry := self._revisions.get((ref.entry_id, ref.revision)):
                latest[entry.id] = entry
            elif key := self._keys.get((ref.entry_id, ref.revision)) or self._keys.get(
                ref.entry_id
            ):
                latest[ref.entry_id] = self._stand_in(ref, record, key, before)
            else:  # nothing else is left of the entry, which is as if it had been purged
                self.lost.append(f"A change to an entry of {self._name}, {_by(record)}.")
                self.nameless.add(ref.entry_id)
                yield Step(record=record)
                continue
            yield Step(revision=latest[ref.entry_id])

    @cached_property
    def _keys(self) -> dict[object, str]:
        """What each revision was called and, under its id alone, what each entry last was."""
        keys: dict[Any, str] = {name: entry.key for name, entry in self._revisions.items()}
        keys |= {name: key for name, (key, _) in self._pointers.items()}
        for change in self._acknowledged:
            if change.key and (record := intact(AuditRecord, change.record)) and record.ref:
                keys[record.entry_id, record.revision] = change.key
        return keys | {entry_id: keys[entry_id, n] for entry_id, n in sorted(keys)}

    def _stand_in(
        self, ref: RevisionRef, record: AuditRecord, key: str, before: Entry | None
    ) -> Entry:
        self.lost.append(f"Revision {ref.revision} of {key} in {self._name}, {_by(record)}.")
        text = self.stored.revisions.get(revision_field(ref.entry_id, ref.revision))
        stamp = Stamp(**{name: getattr(record, name) for name in Stamp.model_fields})
        protected = looks_protected(text) or bool(before and before.protected)
        return stand_in(ref, key, stamp, protected=protected, reason=_LOST)

    def _is_stored_as_it_should_be(self) -> bool:
        stored, former, keys = self.stored, {}, dict[str, str]()
        revisions = [step.revision for step in self.steps if step.revision]
        for entry in revisions:
            if keys.setdefault(entry.id, entry.key) != entry.key:
                former[f"{keys[entry.id]}:{entry.id}"] = str(entry.revision)
                keys[entry.id] = entry.key
        latest = latest_in(self.steps)
        live = {e.key: Pointer.to(e).text(e.key) for e in latest if not e.deleted}
        deleted = {e.key: Pointer.to(e).text(e.key) for e in latest if e.deleted}
        fields = {revision_field(entry.id, entry.revision) for entry in revisions}
        return (fields, live, deleted, live | deleted, former) == (
            set(stored.revisions),
            *stored[2:],
        )


_NOW_STRICT = "Until they are set again, the strictest settings hold there."


def _revisions_in_order(records: Sequence[AuditRecord]) -> dict[str, Iterator[AuditRecord]]:
    """Each entry's records by number, wherever a wrong clock has put a restored one."""
    by_entry: dict[str, list[AuditRecord]] = {}
    for record in sorted(records, key=lambda each: each.revision or 0):
        if record.entry_id and record.revision:
            by_entry.setdefault(record.entry_id, []).append(record)
    return {entry_id: iter(own) for entry_id, own in by_entry.items()}


def _by(stamp: Stamp) -> str:
    return f"by {stamp.who} at {stamp.at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
