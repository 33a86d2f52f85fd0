"""Import and export.

An uploaded file is kept nowhere. Each row of its preview carries the request that it stands for,
so what is confirmed is what was shown, and any process can take the confirmation.
"""

from collections.abc import Sequence
from functools import partial

from pydantic import ValidationError
from starlette.responses import Response

from orgmem.api.bodies import ChangeRequest
from orgmem.assistant.service import Assistant
from orgmem.domain.errors import InvalidInput
from orgmem.domain.records import Record
from orgmem.intake import (
    ColumnsUnclear,
    ExportFormat,
    Outcome,
    RowOutcome,
    preview_import,
)
from orgmem.server.console.proposals import show_outcome
from orgmem.server.console.visit import Visit
from orgmem.views.exports import FORMATS, export_file
from orgmem.views.imports import confirm_previewed, import_panel, row_item, warning_name


class _Row(Record):
    change: ChangeRequest
    warnings: tuple[str, ...] = ()  # those that the preview showed


async def import_form(visit: Visit) -> Response:
    names = visit.error.columns if isinstance(visit.error, ColumnsUnclear) else ()
    return await visit.page("import", columns=[(name, name) for name in names], panel=None)


async def preview(visit: Visit) -> Response:
    if visit.file is None:
        raise InvalidInput("Choose a file first.")
    settings = visit.session.settings
    assistant = Assistant(settings)
    try:
        found = await preview_import(
            visit.session,
            *visit.file,
            visit.scope,
            key_column=visit.text("key_column").strip() or None,
            value_column=visit.text("value_column").strip() or None,
            draw=partial(assistant.draw_facts, visit.session) if settings.model else None,
        )
    finally:
        await assistant.close()
    await visit.keep_typed(None)
    listed = sorted((row for row in found.rows if not _is_idle(row)), key=_urgency)
    return await visit.page(
        "import",
        columns=(),
        panel=import_panel(found),
        rows=((row, row_item(row), _carried(row)) for row in listed),
        has_changes=any(row.request and row.change for row in listed),
        unchanged=[row.key for row in found.rows if _is_idle(row)],
        warned=sum(bool(row.warnings) for row in found.rows),
        room=(await visit.session.read.view(visit.scope)).room,
    )


async def confirm(visit: Visit) -> Response:
    try:
        rows = [_Row.model_validate_json(text) for text in visit.form.getlist("row")]
    except ValidationError:
        raise InvalidInput("That preview is damaged. Upload the file again.") from None
    if not rows:
        raise InvalidInput("Nothing is ticked, so nothing was imported.")
    requests = [row.change.as_request() for row in rows]
    shown = {warning for row in rows for warning in row.warnings}
    return await show_outcome(
        visit, await confirm_previewed(visit.session, requests, visit.scope, shown)
    )


async def export_form(visit: Visit, notes: Sequence[str] = ()) -> Response:
    return await visit.page("export", formats=FORMATS, notes=notes)


async def download(visit: Visit) -> Response:
    """Whatever the file would lack is said first, since a download has no page to say it on."""
    file_format, day = visit.choice("format", list(ExportFormat)), visit.days("day")
    chain = visit.text("chain").strip() or None
    as_of = day.end if day else None
    file = await export_file(visit.session, visit.scope, file_format, as_of, chain=chain)
    if file.notes and not visit.text("anyway"):
        return await export_form(visit, file.notes)
    return visit.download(file)


def _is_idle(row: RowOutcome) -> bool:
    return row.outcome is Outcome.UNCHANGED and not (row.warnings or row.cause)


def _urgency(row: RowOutcome) -> tuple[bool, bool]:
    """Warned rows first, then those left out: nobody scrolls through hundreds to find them."""
    return not row.warnings, row.ticked


def _carried(row: RowOutcome) -> str | None:
    if not (row.request and row.change):
        return None
    change = ChangeRequest.model_validate(ChangeRequest.fields_of(row.request))
    carried = _Row(change=change, warnings=tuple(map(warning_name, row.warnings)))
    return carried.model_dump_json(exclude_defaults=True)
