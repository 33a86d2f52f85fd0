"""An import: a preview of what each row would do, then one proposal for the ticked rows."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Self

from orgmem import guard
from orgmem.domain.cards import Card, CardWarning, Receipt, Unchanged, WarningKind
from orgmem.domain.entries import Action, Entry, Source
from orgmem.domain.errors import Error, GuardRefusal, InvalidInput, ModelFailed, RateLimited
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.domain.planning import Planned
from orgmem.domain.proposals import Change
from orgmem.domain.requests import Delete, Save
from orgmem.domain.retirement import bar_in
from orgmem.domain.scopes import Scope
from orgmem.intake.columns import Choice
from orgmem.intake.documents import (
    Document,
    Shortlist,
    find_candidates,
    qualified_by,
    read_document,
)
from orgmem.intake.files import UnreadableFile, file_source, some
from orgmem.intake.qualifiers import is_address
from orgmem.intake.rows import Naming, Row, Table

if TYPE_CHECKING:  # so that importing this package stays quick
    from orgmem.memory.session import Session

_MOST_NAMED = 5
_NOT_TICKED_FOR = {
    WarningKind.MALFORMED: "An address in it is malformed.",
    WarningKind.CHECKSUM: "An address in it may hold a typo.",
    WarningKind.RETIRED: "It would bring back an address that was retired.",
    WarningKind.LOOKALIKE: "An address in it looks like another.",
}
_PLANNED_AT_ONCE = 1_000
_RULES = {"rule", "rules", "policy", "policies", "guidelines", "conventions"}

DrawFacts = Callable[[Document], Awaitable[Shortlist]]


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
    """One row of a preview. A refused row keeps no value, because that may be a secret."""

    where: str  # "row 4", "sheet 2, row 4", "line 4" or "item 4"
    outcome: Outcome
    key: str | None = None  # None if it could not be read, or must not be shown
    change: Change | None = None
    cause: str | None = None  # why it is refused, or else why it did not start ticked
    request: Save | Delete | None = None
    warnings: tuple[CardWarning, ...] = ()
    ticked: bool = False

    @property
    def value(self) -> str:
        return self._content("value")

    @property
    def note(self) -> str:
        return self._content("note")

    def _content(self, field: str) -> str:
        return getattr(self.change.after if self.change else self.request, field, None) or ""


@dataclass(frozen=True, slots=True)
class ImportPreview:
    source: Source
    scope: Scope
    rows: tuple[RowOutcome, ...]
    notes: tuple[str, ...]  # what was left out or assumed
    is_document: bool = False  # so its rows are candidates, to pick from
    unseen: bool = False

    @property
    def name(self) -> str:
        return self.source.reference

    @property
    def refused(self) -> tuple[RowOutcome, ...]:
        return tuple(row for row in self.rows if row.outcome is Outcome.REFUSED)

    @property
    def unticked(self) -> tuple[RowOutcome, ...]:
        return tuple(row for row in self.rows if row.request and not row.ticked)

    @property
    def requests(self) -> list[Save | Delete]:
        """For the ticked rows that change something or, if none does, the unchanged ones."""
        ticked = [row for row in self.rows if row.ticked]
        rows = [row for row in ticked if row.change] or ticked
        return [row.request for row in rows if row.request]

    @property
    def has_changes(self) -> bool:
        return any(row.change and row.ticked for row in self.rows)

    @property
    def summary(self) -> str:
        """`3 new, 1 update, 2 refused, 1 not ticked`"""
        counts = Counter(row.outcome for row in self.rows if row.ticked or not row.request)
        countable = (Outcome.UPDATE, Outcome.DELETE)
        parts = [
            f"{count:,} {outcome}{'s' if count > 1 and outcome in countable else ''}"
            for outcome in Outcome
            if (count := counts[outcome])
        ]
        if self.unticked:
            parts.append(f"{len(self.unticked):,} not ticked")
        if warned := sum(bool(row.warnings) for row in self.rows):
            parts.append(f"{warned:,} {'has' if warned == 1 else 'have'} warnings")
        return ", ".join(parts)

    def with_ticks(self, indexes: Collection[int]) -> Self:
        """Exactly these rows are ticked, counting from 0. A refused row never is."""
        rows = (
            replace(row, ticked=index in indexes and row.request is not None)
            for index, row in enumerate(self.rows)
        )
        return replace(self, rows=tuple(rows))

    def with_only(self, names: Iterable[str]) -> Self:
        keys = set(map(fold_key, names))
        if not keys <= {row.key for row in self.rows if row.request}:
            raise InvalidInput("One of those keys is not among the rows that can be imported.")
        return self.with_ticks({at for at, row in enumerate(self.rows) if row.key in keys})


async def preview_import(
    session: "Session",
    name: str,
    data: bytes,
    scope: Scope,
    *,
    key_column: str | None = None,
    value_column: str | None = None,
    draw: DrawFacts | None = None,
    unseen: bool = False,
    as_written: bool = False,
) -> ImportPreview:
    """What a table's rows or a document's facts would do. Nothing is stored.

    A column is given by its name or its number; `ColumnsUnclear` asks for them. `draw` has a model
    read a document. `unseen` says that nobody will look before the rows are saved.
    """
    from orgmem.intake.tables import is_table  # only an import should wait for the readers

    choice = Choice(key_column, value_column)
    is_document = not await asyncio.to_thread(is_table, name, data, choice)
    if is_document and choice:
        raise InvalidInput("That is a document, so it has no columns to choose.")
    if is_document:
        source, table = await _facts_of(await read_document(name, data), draw, unseen=unseen)
    else:
        source, table = await asyncio.to_thread(_rows_of, name, data, choice, scope)
    rows = [_from_source(row, source, as_written=as_written) for row in table.rows]
    outcomes = await _outcomes(session, rows, scope)
    # They name headings and members, which are the file's own words.
    notes = await asyncio.to_thread(lambda: tuple(guard.redact(note).text for note in table.notes))
    notes += await _lack_of_room(session, scope, outcomes)
    return ImportPreview(source, scope, tuple(outcomes), notes, is_document, unseen)


async def edit_row(
    session: "Session", preview: ImportPreview, index: int, key: str, value: str, note: str
) -> ImportPreview:
    """The preview with one row as a person retyped it, and ticked. A refusal is raised."""
    old = preview.rows[index]
    base = old.request if isinstance(old.request, Save) else Save(key, sources=(preview.source,))
    edited = replace(base, key=key, value=value, note=note, expect_revision=None)
    [row] = await _outcomes(session, [Row(old.where, edited)], preview.scope)
    if row.request is None:
        raise InvalidInput(row.cause)
    if row.key != old.key and any(other.key == row.key for other in preview.rows):
        raise InvalidInput("Another row has that key. Choose a different one.")
    row = replace(row, ticked=True, cause=None)
    return replace(preview, rows=(*preview.rows[:index], row, *preview.rows[index + 1 :]))


async def propose_import(
    session: "Session",
    preview: ImportPreview,
    *,
    skip_refused: bool = False,
    to_choose_from: bool = False,
) -> Card | Unchanged | Receipt:
    """One proposal for exactly the ticked rows. Refused rows block it unless they are skipped."""
    refused = preview.refused
    if refused and (not skip_refused or len(refused) == len(preview.rows)):
        raise _blocked_by(refused)
    if not preview.requests:
        raise InvalidInput("Nothing is ticked, so nothing was imported.")
    return await session.write.propose(
        preview.requests, preview.scope, to_choose_from=to_choose_from, unseen=preview.unseen
    )


async def _lack_of_room(
    session: "Session", scope: Scope, rows: Sequence[RowOutcome]
) -> tuple[str, ...]:
    ticked = Counter(row.outcome for row in rows if row.ticked)
    room = (await session.read.view(scope)).room
    if ticked[Outcome.NEW] - ticked[Outcome.DELETE] <= room:
        return ()
    return (
        f"This memory has room for {room:,} more, and {ticked[Outcome.NEW]:,} are new. Tick fewer, "
        "or ask whoever runs the server to raise its limit on entries.",
    )


def _rows_of(name: str, data: bytes, choice: Choice, scope: Scope) -> tuple[Source, Table]:
    from orgmem.intake.tables import read_table

    table = read_table(name, data, choice)
    # Otherwise an export of everything would put its personal entries into the org.
    if len({row.scope for row in table.rows if row.scope}) > 1:
        problem = "It was exported from another memory. Import it there."
        rows = [
            row if row.scope in (None, scope) else Row(row.where, problem=problem)
            for row in table.rows
        ]
        table = replace(table, rows=rows)
    return file_source(name, data), table


async def _facts_of(
    document: Document, draw: DrawFacts | None, *, unseen: bool
) -> tuple[Source, Table]:
    notes, found = list(document.notes), None
    if draw and unseen:
        notes.append("The model was not asked, because nobody would check its facts.")
    elif draw:
        try:
            found = await draw(document)
        except (ModelFailed, RateLimited) as failure:
            notes.append(f"{failure} These are the facts that can be found without a model.")
    if found is None:
        found = await find_candidates(document)
    else:
        with suppress(UnreadableFile):  # too many for its layout to be of use
            found = await asyncio.to_thread(qualified_by, await find_candidates(document), found)
    notes += found.notes
    if rules := [each.key for each in found.candidates if _RULES & {*each.key.split("_")}]:
        notes.append(
            f"Imported as facts: {some(rules)}. For agents to follow one, make its kind a rule."
        )
    if found.withheld:
        notes.append(
            f"Held back: {found.withheld:,} of its facts, which look like secrets or code."
        )
    saves = ((it, Save(it.key, it.value, note=it.note or None)) for it in found.candidates)
    rows = [Row(it.where, save, naming=Naming.LAYOUT, caution=it.caution) for it, save in saves]
    return document.source, Table(rows, notes)


def _from_source(row: Row, source: Source, *, as_written: bool) -> Row:
    if not isinstance(row.request, Save):
        return row
    return replace(row, request=replace(row.request, sources=(source,), as_written=as_written))


async def _outcomes(session: "Session", rows: Sequence[Row], scope: Scope) -> list[RowOutcome]:
    requests = [row.request for row in rows if row.request]
    plans: list[tuple[Planned, Sequence[CardWarning]]] = []
    # In parts, because a person may pick a few rows from far more than memory could hold.
    size = max(_PLANNED_AT_ONCE, session.settings.max_entries)
    for start in range(0, len(requests), size):
        plans += await session.write.preview(requests[start : start + size], scope)
    planned = iter(plans)

    def outcomes() -> list[RowOutcome]:
        return [
            _outcome(row, row.request, *next(planned))
            if row.request
            else RowOutcome(row.where, Outcome.REFUSED, cause=row.problem)
            for row in rows
        ]

    return await asyncio.to_thread(outcomes)


def _outcome(
    row: Row, request: Save | Delete, plan: Planned, warnings: Sequence[CardWarning]
) -> RowOutcome:
    if isinstance(plan, Change) and row.must_exist and plan.current is None:
        plan = InvalidInput("Its action is update, but nothing is stored under that key.")
    if isinstance(plan, Error):
        return RowOutcome(row.where, Outcome.REFUSED, _shown_key(request, plan), cause=str(plan))
    if plan:  # a row that was previewed as new must not turn into an overwrite
        request = replace(request, expect_revision=plan.current.revision if plan.current else 0)
    outcome = _OUTCOME_OF[plan.action] if plan else Outcome.UNCHANGED
    caution = _caution_of_file(row, plan, warnings) or _doubt(request, warnings)
    if row.naming is Naming.LAYOUT and plan and plan.current and plan.sets_value:
        caution = caution or "It would replace a stored value."
    if plan and plan.current and _unmarks(plan.current, plan):
        caution = caution or "It would replace a note that says not to use the address."
    key = fold_key(request.key)
    return RowOutcome(row.where, outcome, key, plan, caution, request, tuple(warnings), not caution)


def _caution_of_file(row: Row, plan: Change | None, warnings: Sequence[CardWarning]) -> str | None:
    """Bad news about an address that is already stored must not be what gets left out."""
    if not (row.caution and plan and is_address(row.value) and plan.after.note):
        return row.caution
    if plan.current and not plan.sets_value:
        return None
    if any(warning.kind is WarningKind.DUPLICATE for warning in warnings):
        return f"{row.caution} Another entry holds this address, so check that one too."
    return row.caution


def _unmarks(current: Entry, change: Change) -> bool:
    after = change.after
    return after.value == current.value and bool(bar_in(current.note)) and not bar_in(after.note)


def _doubt(request: Save | Delete, warnings: Sequence[CardWarning]) -> str | None:
    kinds = {warning.kind for warning in warnings}
    if isinstance(request, Save) and request.as_written:
        kinds -= {WarningKind.MALFORMED, WarningKind.CHECKSUM}
    return next((why for kind, why in _NOT_TICKED_FOR.items() if kind in kinds), None)


def _shown_key(request: Save | Delete, refusal: Error) -> str | None:
    """A delete, or a value that is too long, is refused without the guard having seen its key."""
    if isinstance(refusal, GuardRefusal) or len(request.key) > MAX_KEY_CHARS:
        return None
    return None if guard.reasons(request.key, "") else fold_key(request.key) or None


def _blocked_by(refused: Sequence[RowOutcome]) -> InvalidInput:
    lines = [f"{row.where.capitalize()}: {row.cause}" for row in refused[:_MOST_NAMED]]
    if len(refused) > _MOST_NAMED:
        lines.append(f"And {len(refused) - _MOST_NAMED:,} more.")
    opening = "Nothing was imported. Fix these refused rows, or leave them out."
    return InvalidInput("\n".join([opening, *lines]))
