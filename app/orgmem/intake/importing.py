"""An import: a preview of every row's outcome, then one proposal for them all."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING

from orgmem import guard
from orgmem.domain.cards import Card, Receipt, Unchanged
from orgmem.domain.entries import Action
from orgmem.domain.errors import Error, GuardRefusal, InvalidInput
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.domain.planning import Planned
from orgmem.domain.proposals import Change
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import Scope
from orgmem.intake.files import file_source
from orgmem.intake.rows import Row, Table
from orgmem.intake.tables import read_table

if TYPE_CHECKING:  # so that importing this package stays quick
    from orgmem.memory.session import Session

_MOST_NAMED = 5


class Outcome(StrEnum):
    NEW = "new"
    UPDATE = "update"
    UNCHANGED = "unchanged"
    DELETE = "delete"
    REFUSED = "refused"


_OUTCOME_OF = {
    Action.CREATE: Outcome.NEW,
    Action.UPDATE: Outcome.UPDATE,
    Action.DELETE: Outcome.DELETE,
}


@dataclass(frozen=True, slots=True)
class RowOutcome:
    where: str  # "row 4", "sheet 2, row 4", "line 4" or "item 4"
    outcome: Outcome
    key: str | None = None  # None if it could not be read, or must not be shown
    change: Change | None = None
    cause: str | None = None
    request: Save | Delete | None = None  # None if refused, so that no secret is held on to


@dataclass(frozen=True, slots=True)
class ImportPreview:
    name: str
    scope: Scope
    rows: tuple[RowOutcome, ...]
    notes: tuple[str, ...]

    @property
    def refused(self) -> tuple[RowOutcome, ...]:
        return tuple(row for row in self.rows if row.outcome is Outcome.REFUSED)

    @property
    def requests(self) -> list[Save | Delete]:
        """For the rows that change something or, if none does, those that are unchanged."""
        rows = [row for row in self.rows if row.change] or self.rows
        return [row.request for row in rows if row.request]

    @property
    def has_changes(self) -> bool:
        return any(row.change for row in self.rows)

    @property
    def summary(self) -> str:
        """`3 new, 1 update, 2 refused`"""
        counts = Counter(row.outcome for row in self.rows)
        countable = (Outcome.UPDATE, Outcome.DELETE)
        return ", ".join(
            f"{count:,} {outcome}{'s' if count > 1 and outcome in countable else ''}"
            for outcome in Outcome
            if (count := counts[outcome])
        )


async def preview_import(session: "Session", name: str, data: bytes, scope: Scope) -> ImportPreview:
    """What each row would do. Nothing is stored."""
    name, table = await asyncio.to_thread(_prepare, name, data, scope)
    requests = [row.request for row in table.rows if row.request]
    planned = await session.write.check(requests, scope) if requests else []
    rows = await asyncio.to_thread(_outcomes, table.rows, planned)
    return ImportPreview(name, scope, rows, tuple(table.notes))


async def propose_import(
    session: "Session", preview: ImportPreview, *, skip_refused: bool = False
) -> Card | Unchanged | Receipt:
    """One proposal for exactly what the preview showed. Refused rows block it unless skipped."""
    refused = preview.refused
    if refused and (not skip_refused or len(refused) == len(preview.rows)):
        raise _blocked_by(refused)
    return await session.write.propose(preview.requests, preview.scope)


def _prepare(name: str, data: bytes, scope: Scope) -> tuple[str, Table]:
    table, source = read_table(name, data), file_source(name, data)
    # Otherwise an export of everything would put its personal entries into the org.
    is_mixed = len({row.scope for row in table.rows if row.scope}) > 1

    def prepared(row: Row) -> Row:
        if is_mixed and row.scope and row.scope != scope:
            return Row(row.where, problem="It was exported from another scope. Import it there.")
        if isinstance(row.request, Save):
            return replace(row, request=replace(row.request, sources=(source,)))
        return row

    return source.reference, replace(table, rows=[prepared(row) for row in table.rows])


def _outcomes(rows: Sequence[Row], planned: Sequence[Planned]) -> tuple[RowOutcome, ...]:
    plans = iter(planned)
    return tuple(
        _outcome(row, row.request, next(plans))
        if row.request
        else RowOutcome(row.where, Outcome.REFUSED, cause=row.problem)
        for row in rows
    )


def _outcome(row: Row, request: Save | Delete, plan: Planned) -> RowOutcome:
    if isinstance(plan, Change) and row.must_exist and plan.current is None:
        plan = InvalidInput("Its action is update, but nothing is stored under that key.")
    match plan:
        case None:
            return RowOutcome(row.where, Outcome.UNCHANGED, fold_key(request.key), request=request)
        case Error():
            return RowOutcome(
                row.where, Outcome.REFUSED, _shown_key(request, plan), cause=str(plan)
            )
        case Change():
            # A row that was previewed as new must not turn into an overwrite.
            tied = replace(request, expect_revision=plan.current.revision if plan.current else 0)
            return RowOutcome(row.where, _OUTCOME_OF[plan.action], plan.key, plan, request=tied)


def _shown_key(request: Save | Delete, refusal: Error) -> str | None:
    """A delete, or a value that is too long, is refused without the guard having seen its key."""
    if isinstance(refusal, GuardRefusal) or len(request.key) > MAX_KEY_CHARS:
        return None
    return None if guard.reasons(request.key, "") else fold_key(request.key) or None


def _blocked_by(refused: Sequence[RowOutcome]) -> InvalidInput:
    lines = [f"{row.where.capitalize()}: {row.cause}" for row in refused[:_MOST_NAMED]]
    if len(refused) > _MOST_NAMED:
        lines.append(f"And {len(refused) - _MOST_NAMED:,} more.")
    opening = "Nothing was imported. Correct these refused rows, or leave them out."
    return InvalidInput("\n".join([opening, *lines]))
