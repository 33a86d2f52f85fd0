"""Brings a table or a document in."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from orgmem import intake
from orgmem.cli import records
from orgmem.cli.deciding import decide
from orgmem.cli.documents import Picker, candidates_in
from orgmem.cli.drawing.cards import draw_warning
from orgmem.cli.drawing.layout import preview, screen_width, table
from orgmem.cli.keyboard import check_can_confirm, read_bytes, require_yes, terminal_keyboard
from orgmem.cli.options import Consent
from orgmem.cli.targets import Where
from orgmem.cli.terminal import (
    Line,
    Span,
    UsageError,
    bold,
    dim,
    green,
    is_attended,
    key_style,
    red,
    show,
    tell,
    yellow,
)
from orgmem.domain.errors import InvalidInput
from orgmem.domain.scopes import Scope
from orgmem.intake import Document, ImportPreview, Outcome, RowOutcome
from orgmem.memory.session import Session

_COLOUR = {Outcome.NEW: green, Outcome.UNCHANGED: dim, Outcome.REFUSED: red}


@dataclass(frozen=True)
class Selection:
    dry_run: Annotated[bool, Option("--dry-run", help="Show the preview, and stop.")] = False
    skip_refused: Annotated[
        bool,
        Option("--skip-refused", help="Leave a table's refused rows out, and import the rest."),
    ] = False
    only: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="Of a document's candidates, tick just this one. Repeatable."),
    ] = None


async def import_file(
    file: Annotated[str, Argument(metavar="FILE", help="A path, or - for standard input.")],
    selection: Selection,
    where: Where,
    consent: Consent,
) -> int:
    """A table (CSV, TSV, xlsx, JSON, JSON Lines) is previewed row by row, confirmed once, and
    imported whole or not at all.

    From a document (PDF, Word, Markdown, text) you tick and edit candidate facts. With --yes no
    model is asked: its labelled lines and short sections are saved, apart from those that would
    replace a stored value.

    $ orgmem import wallets.csv --dry-run
    """
    name = "standard input" if file == "-" else Path(file).name
    data = read_bytes(file, intake.MAX_FILE_BYTES)
    is_table = intake.is_table(name, data)
    if is_table and selection.only:
        raise UsageError("--only is for a document. Take unwanted rows out of a table's file.")
    async with where.as_operator(create=True) as (session, scope):
        if is_table:
            rows = await intake.preview_import(session, name, data, scope)
            return await _import_table(session, rows, selection, consent)
        check_can_confirm(consent.yes or selection.dry_run)
        document = await intake.read_document(name, data)
        candidates = await candidates_in(document, session, where.settings, unseen=consent.yes)
        picker = await Picker.of(session, scope, candidates, selection.only)
        return await _import_document(session, scope, document, picker, selection, consent)


async def _import_table(
    session: Session, rows: ImportPreview, selection: Selection, consent: Consent
) -> int:
    outcomes = [
        {"where": row.where, "outcome": row.outcome, "key": row.key, "cause": row.cause}
        for row in rows.rows
    ]
    is_blocked = bool(rows.refused) and not selection.skip_refused
    (tell if consent.as_json else show)(*_draw_preview(rows))
    if selection.dry_run:
        if consent.as_json:
            records.show_json({"status": "preview", "rows": outcomes})
        if rows.has_changes:
            await session.write.rehearse(rows.requests, rows.scope)
        return int(is_blocked)
    if is_blocked and rows.has_changes:
        if consent.yes or not is_attended():
            raise InvalidInput(
                f"Nothing was imported, because of {_first_refusal(rows)} "
                "Correct the refused rows, or leave them out with --skip-refused."
            )
        await require_yes("Leave the refused rows out, and go on?")
    skip = selection.skip_refused or rows.has_changes
    return await decide(
        session,
        lambda: intake.propose_import(session, rows, skip_refused=skip),
        consent,
        rows=outcomes,
    )


async def _import_document(
    session: Session,
    scope: Scope,
    document: Document,
    picker: Picker,
    selection: Selection,
    consent: Consent,
) -> int:
    if selection.dry_run and consent.as_json:
        records.show_json({"status": "preview", "candidates": picker.as_json()})
    elif selection.dry_run or consent.yes:
        (tell if consent.as_json else show)(*picker.draw())
    else:
        await picker.ask(terminal_keyboard())
    if selection.dry_run:
        return 0
    if not picker.ticked:
        raise InvalidInput("No candidate is ticked, so nothing was imported.")
    saves = picker.saves(document.source)
    return await decide(session, lambda: session.write.propose(saves, scope), consent)


def _first_refusal(rows: ImportPreview) -> str:
    first, *others = rows.refused
    return f"{first.where}{f' and {len(others):,} more' if others else ''}: {first.cause}"


def _draw_preview(rows: ImportPreview) -> Iterator[Line]:
    yield bold(rows.name), dim(f"  {rows.summary}")
    yield from (yellow(f"! {note}") for note in rows.notes)
    room = (
        screen_width() - max((len(r.where) + len(r.key or "") for r in rows.rows), default=0) - 15
    )
    yield from table(("where", "outcome", "key", "value"), [_row(row, room) for row in rows.rows])
    for row in rows.refused:
        yield from draw_warning(f"{row.where.capitalize()}: {row.cause}")
    yield ""


def _row(row: RowOutcome, room: int) -> tuple[str | Span, ...]:
    value = preview(row.change.after.value, max(room, 20)) if row.change else ""
    outcome = _COLOUR.get(row.outcome, yellow)(row.outcome)
    return dim(row.where), outcome, key_style(row.key or ""), value
