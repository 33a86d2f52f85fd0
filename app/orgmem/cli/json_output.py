"""What `--json` prints."""

import json
from typing import Any

from orgmem.cli.terminal import show
from orgmem.domain.audit import AuditLine
from orgmem.domain.cards import Card, Receipt, Unchanged
from orgmem.domain.entries import Entry, Stamp

Json = dict[str, Any]


def show_json(data: object) -> None:
    """In ASCII, so that a terminal finds nothing in it to obey."""
    show(*json.dumps(data, indent=2).split("\n"))


def of_entry(entry: Entry) -> Json:
    return {**entry.model_dump(mode="json", exclude={"stamp"}), **_of_stamp(entry.stamp)}


def of_audit_line(line: AuditLine) -> Json:
    from orgmem.views.history import describe, values_around  # `get` has no use for these

    record, (before, after) = line.record, values_around(line)
    return {
        **_of_stamp(record),
        "key": line.entry.key if line.entry else None,
        **record.model_dump(mode="json", include={"scope", "entry_id", "revision", "setting"}),
        "what": describe(line),
        "before": before,
        "after": after,
        "reason": (line.entry and line.entry.reason) or None,
    }


def of_card(card: Card) -> Json:
    proposal = card.proposal
    return {
        **proposal.model_dump(mode="json", include={"id", "scope", "proposer", "created_at"}),
        "approval": card.approval,
        "changes": [
            {
                "action": change.action,
                **change.after.model_dump(mode="json"),
                "reason": change.reason,
                "old_value": change.current.value if change.current else None,
            }
            for change in proposal.changes
        ],
        "warnings": [warning.message for warning in card.warnings],
    }


def of_result(result: Receipt | Unchanged) -> Json:
    entries = result.entries if isinstance(result, Receipt) else ()
    return {
        "status": "applied" if entries else "unchanged",
        "scope": result.where.scope,
        "entries": [of_entry(entry) for entry in entries],
    }


def _of_stamp(stamp: Stamp) -> Json:
    return {"who": stamp.who, **stamp.model_dump(mode="json", include=set(Stamp.model_fields))}
