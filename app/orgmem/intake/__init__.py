"""Tables and documents in, exports out. Doors pass a file's name and bytes, and draw the result."""

from orgmem.intake.candidates import Candidate, Shortlist, find_candidates, shortlist, to_saves
from orgmem.intake.documents import Document, read_document
from orgmem.intake.exporting import ExportFormat, export
from orgmem.intake.files import MAX_FILE_BYTES, UnreadableFile, check_size
from orgmem.intake.importing import (
    ImportPreview,
    Outcome,
    RowOutcome,
    preview_import,
    propose_import,
)
from orgmem.intake.tables import is_table

__all__ = [
    "MAX_FILE_BYTES",
    "Candidate",
    "Document",
    "ExportFormat",
    "ImportPreview",
    "Outcome",
    "RowOutcome",
    "Shortlist",
    "UnreadableFile",
    "check_size",
    "export",
    "find_candidates",
    "is_table",
    "preview_import",
    "propose_import",
    "read_document",
    "shortlist",
    "to_saves",
]
