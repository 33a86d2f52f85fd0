"""A simple model of memory, against which a concurrent history is checked.

The audit log claims one order for all commits. If replaying it gives every answer that any client
got, and it respects which operations ended before others began, the history is linearizable.
"""

import re
from dataclasses import dataclass

SAVES = ("save", "approve")


@dataclass
class Operation:
    """What a client asked for and what it heard. Times are by the monotonic clock."""

    kind: str  # save, approve (a save that takes two people), delete, restore, purge or read
    key: str
    value: str | None  # a save's is unique
    started: float
    ended: float
    result: str  # applied, refused, or unknown if the client never heard
    entry_id: str | None = None
    revision: int | None = None  # the one that was made or read
    expected: int | None = None  # the one that the card was made against
    met_full_disk: bool = False
    cleaned_files: bool = False  # by a purge

    @property
    def name(self):
        return self.entry_id, None if self.kind == "purge" else self.revision


def check(operations, audit, revisions, live, limit):
    """`audit` holds the audit lines, oldest first; `revisions` every entry's history."""
    audit = [line for line in audit if line.record.entry_id]
    records = [line.record for line in audit]
    purged = {record.entry_id for record in records if record.action == "purge"}
    for line in audit:
        assert (line.entry is None) == (line.record.entry_id in purged), f"a wrong join: {line}"
    entries = {(line.entry.id, line.entry.revision): line.entry for line in audit if line.entry}
    stored = {(entry.id, entry.revision): entry for entry in revisions}
    for name in entries.keys() | stored.keys():
        pair = entries.get(name), stored.get(name)
        assert pair[0] == pair[1], f"the audit log and the revisions differ: {pair}"
    assert _replay(records, limit) == {e.id: e.revision for e in live}, "the end state differs"
    position = {(record.entry_id, record.revision): at for at, record in enumerate(records)}
    _check_saves(operations, entries.values())
    acknowledged = [op for op in operations if op.result == "applied"]
    made = [op.name for op in acknowledged if op.kind not in ("read", "purge")]
    assert len(made) == len(set(made)), "two changes were told of the same revision"
    values = {name: entry.value for name, entry in entries.items()}
    for op in acknowledged:
        assert op.name in position, f"an acknowledged change was lost: {op}"
        record = records[position[op.name]]
        assert not op.value or values.setdefault(op.name, op.value) == op.value, f"altered: {op}"
        assert (record.action == "delete") == (op.kind == "delete"), f"another change: {op}"
        assert op.expected in (None, op.revision - 1), f"a later change was overwritten: {op}"
    for kind in ("delete", "restore", "purge"):
        possible = sum(op.kind == kind and op.result != "refused" for op in operations)
        assert sum(record.action == kind for record in records) <= possible, f"a {kind} too many"
    _check_real_time(acknowledged, position)


def check_purges(operations, stored):
    """`stored` is every byte of the server's files."""
    acknowledged = [op for op in operations if op.result == "applied"]
    purged = {op.entry_id for op in acknowledged if op.cleaned_files}
    left = set(re.findall(r"step \d+ of client [\d-]+\.", stored.decode(errors="replace")))
    assert left, "the files were not read"
    for op in acknowledged:
        assert op.entry_id not in purged or op.value not in left, f"a purge left a value: {op}"


def _replay(records, limit):
    """The live entries' revisions, by id."""
    latest, live = {}, {}
    for record in records:
        id_, was_live = record.entry_id, record.entry_id in live
        assert latest.get(id_, 0) is not None, f"a purged entry came back: {record}"
        live.pop(id_, None)
        if record.action != "purge":
            assert record.revision == latest.get(id_, 0) + 1, f"a gap: {record}"
            needs_live = {"create": False, "update": True, "delete": True, "restore": was_live}
            assert was_live == needs_live[record.action], f"an impossible step: {record}"
        if record.action not in ("purge", "delete"):
            live[id_] = record.revision
        latest[id_] = record.revision
        assert len(live) <= limit, "the limit was passed"
    return live


def _check_saves(operations, entries):
    saved = [entry for entry in entries if entry.stamp.action in ("create", "update")]
    assert len(saved) == len({entry.value for entry in saved}), "a save applied twice"
    allowed = {op.value: op for op in operations if op.kind in SAVES and op.result != "refused"}
    for entry in saved:
        assert entry.value in allowed, f"a refused or declined save was stored: {entry}"
        if allowed[entry.value].kind == "approve":
            assert entry.stamp.basis == "approved", f"a rule went in unapproved: {entry}"


def _check_real_time(acknowledged, position):
    """Nothing comes before, or reads from before, a change that had ended when it began."""
    changes = sorted((op for op in acknowledged if op.kind != "read"), key=lambda op: op.ended)
    latest, latest_of_entry, done = -1, {}, 0
    for op in sorted(acknowledged, key=lambda op: op.started):
        while done < len(changes) and changes[done].ended < op.started:
            past, done = changes[done], done + 1
            at = position[past.name]
            latest = max(latest, at)
            latest_of_entry[past.entry_id] = max(latest_of_entry.get(past.entry_id, -1), at)
        if op.kind == "read":
            assert position[op.name] >= latest_of_entry.get(op.entry_id, -1), f"a stale read: {op}"
        else:
            assert position[op.name] > latest, f"out of order: {op}"
