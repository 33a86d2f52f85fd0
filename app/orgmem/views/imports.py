"""What an import would do, row by row, before anything is saved."""

from dataclasses import replace

from orgmem.intake.imports import ImportPreview, RowOutcome
from orgmem.views.changes import change_item
from orgmem.views.panels import Caution, Fact, Item, Panel


def row_item(row: RowOutcome) -> Item:
    """A door adds the tick. A refused row has no value, because that may be a secret."""
    item = change_item(row.change) if row.change else Item(row.key or "", value=row.value)
    cause = Fact("Not ticked" if row.request else "Refused", row.cause or "")
    return replace(
        item,
        label=row.outcome,
        details=(row.where, *item.details),
        facts=(
            *(fact for fact in item.facts if fact.label != "Source"),  # the file, for every row
            *(Fact("⚠", warning.message) for warning in row.warnings),
            *([cause] if row.cause and not row.ticked else []),
        ),
    )


def import_panel(preview: ImportPreview, *, every_row: bool = False) -> Panel:
    """The sum, all that was left out or assumed, and the rows that need a look."""
    rows = (row for row in preview.rows if every_row or row.warnings or not row.ticked)
    return Panel(
        title=preview.name,
        text=preview.summary or "I found nothing to import.",
        items=tuple(map(row_item, rows)),
        cautions=tuple(map(Caution, preview.notes)),
    )
