"""A whole org as one file: JSON Lines, replayed in order, and sealed with a hash."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from itertools import count

from pydantic import Field, ValidationError

from orgmem.domain.audit import AuditRecord
from orgmem.domain.damage import ORGMEM
from orgmem.domain.entries import Action, Entry, RevisionRef, Stamp
from orgmem.domain.errors import InvalidInput
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.domain.records import FORMAT, Record, check_format
from orgmem.domain.scopes import Scope, ScopeSettings


class _Header(Record):
    orgmem_backup: int  # the format
    workspace_id: str = ""


class _Seal(Record):
    sha256: str  # of every line above it


class TableKind(Record):
    quotes: bool = False  # its rows hold free text, so a purge drops any that names the entry
    backed_up: bool = True


class TableRows(Record):
    kind: TableKind
    rows: dict[str, str]  # as they are stored


class _Settings(Record):
    settings: dict[Scope, ScopeSettings]
    tables: dict[str, TableRows] = Field(default_factory=dict)


class Step(Record):
    """One place in an audit list: a revision, which holds its own record, or a bare record."""

    revision: Entry | None = None
    record: AuditRecord | None = None


@dataclass(frozen=True, slots=True)
class Backup:
    workspace_id: str
    settings: dict[Scope, ScopeSettings]  # of every scope
    steps: list[Step]
    tables: dict[str, TableRows]

    @property
    def summary(self) -> str:
        live = sum(not entry.deleted for entry in latest_in(self.steps))
        memories, records = len(self.settings), len(self.steps)
        return f"entries: {live:,}; memories: {memories:,}; audit records: {records:,}"

    def lines(self) -> Iterator[bytes]:
        digest = sha256()
        header = _Header(orgmem_backup=FORMAT, workspace_id=self.workspace_id)
        for record in (header, _Settings(settings=self.settings, tables=self.tables), *self.steps):
            line = _line(record)
            digest.update(line)
            yield line
        yield _line(_Seal(sha256=digest.hexdigest()))

    @classmethod
    def parse(cls, data: bytes) -> "Backup":
        first, *lines = data.splitlines() or [b""]
        try:
            header = _Header.model_validate_json(first)
        except ValidationError:
            raise InvalidInput("That is not an orgmem backup. For an export, use import.") from None
        check_format(header.orgmem_backup)
        try:
            settings, *steps, seal = filter(None, lines)
            digest = sha256(b"".join(line + b"\n" for line in (first, settings, *steps)))
            if _Seal.model_validate_json(seal).sha256 == digest.hexdigest():
                rest = _Settings.model_validate_json(settings)
                parsed = [Step.model_validate_json(step) for step in steps]
                if header.orgmem_backup == 1:
                    filled = with_value_stamps(s.revision for s in parsed if s.revision)
                    parsed = [
                        Step(revision=filled[s.revision.ref]) if s.revision else s for s in parsed
                    ]
                return cls(header.workspace_id, rest.settings, parsed, rest.tables)
        except ValueError:
            pass
        raise InvalidInput("That backup was cut short or altered, so nothing was loaded.")


def latest_in(steps: Iterable[Step]) -> list[Entry]:
    return list({step.revision.id: step.revision for step in steps if step.revision}.values())


def with_value_stamps(revisions: Iterable[Entry]) -> dict[RevisionRef, Entry]:
    """Format 1 did not record who had set a value that a revision left as it was."""
    filled: dict[RevisionRef, Entry] = {}
    for entry in sorted(revisions, key=lambda each: each.revision):
        before = filled.get(entry.ref.at(entry.revision - 1))
        filled[entry.ref] = entry
        if before and not before.deleted and before.value == entry.value:
            filled[entry.ref] = entry.model_copy(update={"value_set": before.value_stamp})
    return filled


def renames_for(latest: Sequence[Entry], now: datetime) -> list[tuple[Entry, Entry]]:
    """A revision, and the one before it, for each of a scope's entries that no name leads to.

    Format 1 let invisible characters into keys, and a name no longer keeps them.
    """
    holders = {entry.key: entry.id for entry in latest if fold_key(entry.key) == entry.key}
    renames = []
    for entry in (each for each in latest if holders.get(each.key) != each.id):
        base = fold_key(entry.key) or "unnamed"
        numbered = (fold_key(f"{base[: MAX_KEY_CHARS - 5]} {number}") for number in count(2))
        key = next(k for k in numbered if k not in holders) if base in holders else base
        holders[key] = entry.id
        action = Action.DELETE if entry.deleted else Action.UPDATE
        update = {
            "key": key,
            "revision": entry.revision + 1,
            "owner": entry.owned_by,
            "value_set": entry.value_stamp,
            "stamp": Stamp(action=action, at=now, proposed_by=ORGMEM, confirmed_by=ORGMEM),
            "reason": "Renamed, because the old key could not be told from another or typed.",
        }
        renames.append((entry.model_copy(update=update), entry))
    return renames


def _line(record: Record) -> bytes:
    return record.model_dump_json(exclude_defaults=True).encode() + b"\n"
