"""Tables and documents in, exports out. Doors pass a file's name and bytes, and draw the result."""

from orgmem.intake.documents import (
    Candidate,
    Document,
    Shortlist,
    find_candidates,
    read_document,
    shortlist,
)
from orgmem.intake.exports import Export, ExportFormat, export_audit, export_entries
from orgmem.intake.files import MAX_FILE_BYTES, ColumnsUnclear, UnreadableFile, check_size
from orgmem.intake.imports import (
    DrawFacts,
    ImportPreview,
    Outcome,
    RowOutcome,
    edit_row,
    preview_import,
    propose_import,
)

__all__ = [
    "MAX_FILE_BYTES",
    "Candidate",
    "ColumnsUnclear",
    "Document",
    "DrawFacts",
    "Export",
    "ExportFormat",
    "ImportPreview",
    "Outcome",
    "RowOutcome",
    "Shortlist",
    "UnreadableFile",
    "check_size",
    "edit_row",
    "export_audit",
    "export_entries",
    "find_candidates",
    "preview_import",
    "propose_import",
    "read_document",
    "shortlist",
]
