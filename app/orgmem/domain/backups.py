"""A whole org as one file: JSON Lines, replayed in order, and sealed with a hash."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

from pydantic import ValidationError

from orgmem.domain.audit import AuditRecord
from orgmem.domain.entries import Entry
from orgmem.domain.errors import InvalidInput
from orgmem.domain.records import FORMAT, Record, check_format
from orgmem.domain.scopes import Scope, ScopeSettings


class _Header(Record):
    orgmem_backup: int  # the format
    workspace_id: str = ""


class _Seal(Record):
    sha256: str  # of every line above it


class _Settings(Record):
    settings: dict[Scope, ScopeSettings]


class Step(Record):
    """One place in an audit list: a revision, which holds its own record, or a bare record."""

    revision: Entry | None = None
    record: AuditRecord | None = None


@dataclass(frozen=True, slots=True)
class Backup:
    workspace_id: str
    settings: dict[Scope, ScopeSettings]  # of every scope
    steps: list[Step]

    @property
    def summary(self) -> str:
        latest = {step.revision.id: step.revision for step in self.steps if step.revision}
        live = sum(not entry.deleted for entry in latest.values())
        return (
            f"entries: {live:,}; scopes: {len(self.settings):,}; audit records: {len(self.steps):,}"
        )

    def lines(self) -> Iterator[bytes]:
        digest = sha256()
        header = _Header(orgmem_backup=FORMAT, workspace_id=self.workspace_id)
        for record in (header, _Settings(settings=self.settings), *self.steps):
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
                return cls(
                    header.workspace_id,
                    _Settings.model_validate_json(settings).settings,
                    [Step.model_validate_json(step) for step in steps],
                )
        except ValueError:
            pass
        raise InvalidInput("That backup was cut short or altered, so nothing was loaded.")


def _line(record: Record) -> bytes:
    return record.model_dump_json(exclude_defaults=True).encode() + b"\n"
