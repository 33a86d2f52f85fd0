"""A handbook in PDF, Word, Markdown or plain text, as text."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from orgmem.domain.entries import Source
from orgmem.intake.files import (
    Format,
    UnreadableFile,
    check_text_length,
    decode,
    file_source,
    identify,
)


@dataclass(frozen=True, slots=True)
class Document:
    """Only `source` is ever stored. The text has not been through the guard."""

    text: str = field(repr=False)
    source: Source
    notes: Sequence[str] = ()  # what could not be read

    @property
    def name(self) -> str:
        return self.source.reference


async def read_document(name: str, data: bytes) -> Document:
    return await asyncio.to_thread(_read, name, data)


def _read(name: str, data: bytes) -> Document:
    notes: list[str] = []
    # The two parsers are slow to import.
    match identify(name, data):
        case Format.PDF:
            from orgmem.intake.pdfs import read_pdf

            text, notes = read_pdf(data)
        case Format.DOCX:
            from orgmem.intake.word import read_docx

            text = read_docx(data)
        case Format.MARKDOWN | Format.TEXT:
            text = decode(data)
        case _:
            raise UnreadableFile("That is a table, not a document. Import its rows instead.")
    check_text_length(len(text))
    if not text.strip():
        raise UnreadableFile("That document has no text.")
    return Document(text, file_source(name, text.encode()), notes)
