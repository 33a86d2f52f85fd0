"""Brings a table or a document in: a preview, rows to tick, and one confirmation."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from orgmem import intake
from orgmem.cli.confirmation import decide, draw_buttons, retyped
from orgmem.cli.drawing import draw_cautions, draw_heading, prose, screen_width, table, width_of
from orgmem.cli.json_output import Json, show_json
from orgmem.cli.keyboard import NO, YES, Keyboard, read_bytes, require_yes, terminal_keyboard
from orgmem.cli.options import ASK, HERE, AsWritten, Consent, Where
from orgmem.cli.terminal import (
    Line,
    Span,
    complain,
    dim,
    green,
    is_attended,
    key_style,
    red,
    show,
    tell,
    warn,
    yellow,
)
from orgmem.domain.errors import Forbidden, InvalidInput
from orgmem.domain.scopes import Scope
from orgmem.intake import ColumnsUnclear, ImportPreview, Outcome, RowOutcome
from orgmem.intake.imports import DrawFacts
from orgmem.memory.session import Session
from orgmem.settings import Settings
from orgmem.views.panels import Caution
from orgmem.views.words import counted, dotted, preview

Column = Annotated[str | None, Parameter(metavar="COLUMN")]

_COLOUR = {Outcome.NEW: green, Outcome.UNCHANGED: dim, Outcome.REFUSED: red}
_NUMBERS = re.compile(r"(\d{1,6})(?:-(\d{1,6}))?")
_BUTTONS = {
    "y": "Go on",
    "2 5-7": "Tick or untick",
    "a": "All or none",
    "e 2": "Edit",
    "n": "Cancel",
}


@Parameter(name="*")
@dataclass(frozen=True)
class Selection:
    dry_run: bool = False
    """Show the preview with every warning, and stop."""
    key_column: Column = None
    """The column of names, by its heading or its number."""
    value_column: Column = None
    """The column of values."""
    only: Annotated[list[str] | None, Parameter(metavar="KEY")] = None
    """Tick just this row. Repeatable."""
    skip_refused: bool = False
    """Leave refused rows out, and import the rest."""
    as_written: AsWritten = False


EVERYTHING = Selection()


async def import_file(
    file: Annotated[str, Parameter(help="A path, or - for standard input.")],
    /,
    *,
    selection: Selection = EVERYTHING,
    where: Where = HERE,
    consent: Consent = ASK,
) -> int:
    """The rows are previewed, confirmed once, and imported whole or not at all.

    A row starts unticked if the file warns of it or gives it two chains, if its address is retired,
    malformed or a look-alike, or if it is a document's and would replace a stored value. --yes
    leaves those out, and asks no model.

    $ orgmem import wallets.csv --dry-run
    $ orgmem import holdings.xlsx --key-column Name --value-column Address
    """
    name = "standard input" if file == "-" else Path(file).name
    data = read_bytes(file, intake.MAX_FILE_BYTES)
    can_ask = is_attended() and not consent.yes
    async with where.session(create=True) as (session, scope):
        async with _model_reading(session, where.settings) as draw:
            rows = await _preview(session, scope, name, data, selection, draw, unseen=consent.yes)
        if can_ask and not selection.dry_run and (rows.is_document or rows.unticked):
            rows = await _picked(session, rows, terminal_keyboard())
        else:
            (tell if consent.as_json else show)(*_draw_preview(rows), "")
        # A document's facts are only offered, so one that is refused holds up no other.
        is_blocked = bool(rows.refused) and not (selection.skip_refused or rows.is_document)
        if selection.dry_run:
            if consent.as_json:
                show_json({"status": "preview", **_as_json(rows)})
            if rows.has_changes:
                await session.write.rehearse(rows.requests, scope)
            return int(is_blocked)
        if is_blocked and rows.has_changes:
            await _agree_to_skip(rows, can_ask=can_ask)
        if consent.yes and rows.unticked:
            warn(
                f"Left out, as not ticked: {counted(len(rows.unticked), 'row')}. To tick one, name "
                "it with --only. A mistyped address needs --as-written."
            )
        skip = rows.has_changes or not is_blocked
        propose = partial(intake.propose_import, session, rows, skip_refused=skip)
        return await decide(session, propose, consent, **_as_json(rows))


@asynccontextmanager
async def _model_reading(session: Session, settings: Settings) -> AsyncIterator[DrawFacts | None]:
    if not settings.model:
        yield None
        return
    from orgmem.assistant.service import Assistant  # slow to import

    async def progress(done: int, parts: int) -> None:
        tell(dim(f"Reading: {done} of {counted(parts, 'part')} done."))

    assistant = Assistant(settings)
    try:
        yield partial(assistant.draw_facts, session, progress=progress)
    finally:
        await assistant.close()


async def _preview(
    session: Session,
    scope: Scope,
    name: str,
    data: bytes,
    selection: Selection,
    draw: DrawFacts | None,
    *,
    unseen: bool,
) -> ImportPreview:
    read = partial(
        intake.preview_import,
        *(session, name, data, scope),
        draw=draw,
        unseen=unseen,
        as_written=selection.as_written,
    )
    try:
        rows = await read(key_column=selection.key_column, value_column=selection.value_column)
    except ColumnsUnclear as question:
        if unseen or not is_attended():
            raise InvalidInput(f"{question} Say with --key-column and --value-column.") from None
        tell(*prose(str(question)))
        tell(draw_buttons((str(n), column) for n, column in enumerate(question.columns, 1)))
        key_column = selection.key_column or await _column(question, "Keys")
        value_column = selection.value_column or await _column(question, "Values")
        rows = await read(key_column=key_column, value_column=value_column)
    return rows.with_only(selection.only) if selection.only else rows


async def _column(question: ColumnsUnclear, label: str) -> str:
    offered = {str(number): column for number, column in enumerate(question.columns, 1)}
    typed = (await terminal_keyboard(question.columns).read(label) or "").strip()
    if not typed:
        raise Forbidden("Cancelled. Nothing was imported.")
    return offered.get(typed, typed)


async def _agree_to_skip(rows: ImportPreview, *, can_ask: bool) -> None:
    if can_ask:
        await require_yes("Leave the refused rows out, and go on?")
        return
    first, *others = rows.refused
    more = f" and {len(others):,} more" if others else ""
    raise InvalidInput(
        f"Nothing was imported, because of {first.where}{more}: {first.cause} "
        "Fix the refused rows, or leave them out with --skip-refused."
    )


async def _picked(session: Session, rows: ImportPreview, keyboard: Keyboard) -> ImportPreview:
    while True:
        tell("", *_draw_preview(rows, numbered=True), draw_buttons(_BUTTONS.items()))
        typed = await keyboard.read()
        if typed is None or (typed := typed.strip().lower()) in NO:
            raise Forbidden("Cancelled. Nothing was imported.")
        if typed in YES:
            return rows
        try:
            rows = await _obeying(typed, session, rows, keyboard)
        except InvalidInput as problem:
            complain(str(problem))


async def _obeying(
    typed: str, session: Session, rows: ImportPreview, keyboard: Keyboard
) -> ImportPreview:
    if typed in ("a", "all", "none"):
        clears = typed == "none" or (typed == "a" and not rows.unticked)
        return rows.with_ticks(() if clears else range(len(rows.rows)))
    ranges = [(int(first), int(last or first)) for first, last in _NUMBERS.findall(typed)]
    if not ranges or not all(1 <= first <= last <= len(rows.rows) for first, last in ranges):
        raise InvalidInput(f"Give numbers from 1 to {len(rows.rows)}, as in 2 5-7.")
    named = {index for first, last in ranges for index in range(first - 1, last)}
    if not typed.startswith("e"):
        return rows.with_ticks(named ^ {i for i, row in enumerate(rows.rows) if row.ticked})
    for index in sorted(named):
        row = rows.rows[index]
        if edited := await retyped(keyboard, row.key or "", row.value):
            rows = await intake.edit_row(session, rows, index, *edited, row.note)
    return rows


def _draw_preview(rows: ImportPreview, *, numbered: bool = False) -> Iterator[Line]:
    yield draw_heading(rows.name, rows.summary)
    room = screen_width() - max((len(r.where) + len(r.key or "") for r in rows.rows), default=0)
    cells = [
        (_tick(row), str(number) if numbered else dim(row.where), *_cells(row, max(room - 20, 20)))
        for number, row in enumerate(rows.rows, 1)
    ]
    header, *lines = table(("", "#" if numbered else "where", "outcome", "key", "value"), cells)
    yield header
    for line, row in zip(lines, rows.rows, strict=True):
        yield line
        yield from [("     ", dim("Note: "), row.note)] if row.note else ()
    yield from draw_cautions(Caution(note) for note in rows.notes)
    for number, row in enumerate(rows.rows, 1):
        place = dotted(f"#{number}" if numbered else row.where.capitalize(), row.key)
        yield from draw_cautions([Caution(row.cause, place)] if row.cause else ())
        yield from draw_cautions(Caution(w.message, place, w.detail or "") for w in row.warnings)


def _tick(row: RowOutcome) -> Span:
    return green("[x]") if row.ticked else dim("[ ]" if row.request else "")


def _cells(row: RowOutcome, room: int) -> tuple[str | Span, ...]:
    outcome = _COLOUR.get(row.outcome, yellow)(row.outcome)
    return outcome, key_style(row.key or ""), preview(row.value, room, width_of)


def _as_json(rows: ImportPreview) -> Json:
    described = [
        {
            "where": row.where,
            "outcome": row.outcome,
            "key": row.key,
            "value": row.value if row.request else None,
            "note": row.note,
            "ticked": row.ticked,
            "cause": row.cause,
            "warnings": [warning.message for warning in row.warnings],
        }
        for row in rows.rows
    ]
    return {"candidates" if rows.is_document else "rows": described, "notes": rows.notes}
