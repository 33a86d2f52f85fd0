"""A simple model of memory, against which a concurrent history is checked.

The audit list claims one order for all commits. If replaying it gives every answer that any client
got, and it respects which operations ended before others began, the history is linearizable.
"""

from dataclasses import dataclass


@dataclass
class Operation:
    """What a client asked for and what it heard. Times are by the monotonic clock."""

    kind: str  # save, delete, restore or read
    key: str
    value: str | None  # a save's is unique
    started: float
    ended: float
    result: str  # applied, refused, or unknown if the client never heard
    revision: int | None = None  # the one that was made or read
    expected: int | None = None  # the one that the card was made against


def check(operations, audit, revisions, live, limit):
    """`audit` holds the audit lines, oldest first; `revisions` every entry's history."""
    order = [line.entry for line in audit]
    assert None not in order, "an audit record points to no revision"
    assert sorted(order, key=_name) == sorted(revisions, key=_name), "audit and revisions differ"
    assert _replay(order, limit) == {entry.key: entry for entry in live}, "the end state differs"
    position = {_name(entry): index for index, entry in enumerate(order)}
    _check_saves(operations, order)
    acknowledged = [op for op in operations if op.result == "applied"]
    made = [(op.key, op.revision) for op in acknowledged if op.kind != "read"]
    assert len(made) == len(set(made)), "two changes were told of the same revision"
    for op in acknowledged:
        assert (op.key, op.revision) in position, f"an acknowledged change was lost: {op}"
        entry = order[position[op.key, op.revision]]
        assert op.value in (None, entry.value), f"another value was stored: {op}"
        assert entry.deleted == (op.kind == "delete"), f"another change was made: {op}"
        assert op.expected in (None, op.revision - 1), f"a later change was overwritten: {op}"
    for kind in ("delete", "restore"):
        possible = sum(op.kind == kind and op.result != "refused" for op in operations)
        assert sum(e.stamp.action == kind for e in order) <= possible, f"a {kind} applied twice"
    _check_real_time(acknowledged, position)


def _name(entry):
    return entry.key, entry.revision


def _replay(order, limit):
    latest = {}
    for entry in order:
        before = latest.get(entry.key)
        assert entry.revision == (before.revision + 1 if before else 1), f"a gap: {entry}"
        was_live = before is not None and not before.deleted
        needs_live = {"create": False, "update": True, "delete": True, "restore": was_live}
        assert was_live == needs_live[entry.stamp.action], f"an impossible step: {entry}"
        latest[entry.key] = entry
        assert sum(not each.deleted for each in latest.values()) <= limit, "the limit was passed"
    return {key: entry for key, entry in latest.items() if not entry.deleted}


def _check_saves(operations, order):
    saved = [entry.value for entry in order if entry.stamp.action in ("create", "update")]
    assert len(saved) == len(set(saved)), "a save applied twice"
    allowed = {op.value for op in operations if op.kind == "save" and op.result != "refused"}
    assert set(saved) <= allowed, "a refused or cancelled save was stored"


def _check_real_time(acknowledged, position):
    """Nothing comes before, or reads from before, a change that had ended when it began."""
    changes = sorted((op for op in acknowledged if op.kind != "read"), key=lambda op: op.ended)
    latest_position, latest_revision, done = -1, {}, 0
    for op in sorted(acknowledged, key=lambda op: op.started):
        while done < len(changes) and changes[done].ended < op.started:
            past, done = changes[done], done + 1
            latest_position = max(latest_position, position[past.key, past.revision])
            latest_revision[past.key] = max(latest_revision.get(past.key, 0), past.revision)
        if op.kind == "read":
            assert op.revision >= latest_revision.get(op.key, 0), f"a stale read: {op}"
        else:
            assert position[op.key, op.revision] > latest_position, f"out of order: {op}"
