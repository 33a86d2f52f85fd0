"""What `--json` prints."""

import json
from collections.abc import Sequence
from typing import Any

from orgmem.cli.terminal import complain, show
from orgmem.domain.audit import AuditLine
from orgmem.domain.cards import Card, Receipt, Unchanged
from orgmem.domain.entries import Entry, Stamp

Json = dict[str, Any]


def show_json(data: object) -> None:
    """In ASCII, so that a terminal finds nothing in it to obey."""
    show(*json.dumps(data, indent=2).split("\n"))


def report_left_out(damaged: Sequence[str]) -> int:
    """The exit status, since a program must not take a short list for the whole."""
    if damaged:
        complain(f"These entries are damaged, and were left out: {', '.join(damaged)}.")
    return 1 if damaged else 0


def of_entry(entry: Entry) -> Json:
    return {**entry.model_dump(mode="json", exclude={"stamp"}), **_of_stamp(entry.stamp)}


def of_audit_line(line: AuditLine) -> Json:
    record = line.record
    return {
        **_of_stamp(record),
        "key": line.entry.key if line.entry else None,
        **record.model_dump(mode="json", include={"scope", "entry_id", "revision", "setting"}),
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
