"""A file of keys and values, in any format, as rows."""

import re

from orgmem.intake.columns import Choice
from orgmem.intake.delimited import read_delimited, separator_in_header
from orgmem.intake.files import Format, UnreadableFile, decode, identify, stem_of, suffix_of
from orgmem.intake.names import with_keys_and_notes
from orgmem.intake.nested import read_nested
from orgmem.intake.rows import Table, check_row_count
from orgmem.intake.sheets import read_sheet
from orgmem.intake.trees import looks_like_json

_DOCUMENTS = (Format.PDF, Format.DOCX, Format.MARKDOWN)
_NESTED = (Format.JSON, Format.JSON_LINES, Format.YAML, Format.TOML)


def is_table(name: str, data: bytes, choice: Choice | None = None) -> bool:
    """Whether to import the file's rows, rather than read it as a document."""
    file_format = identify(name, data)
    if file_format is Format.TEXT and not choice:
        text = decode(data)
        return looks_like_json(text) or separator_in_header(text[:1_000], Choice()) in (
            ",",
            ";",
            "\t",
        )
    return file_format not in _DOCUMENTS


def read_table(name: str, data: bytes, choice: Choice | None = None) -> Table:
    table = _read(name, data, choice or Choice())
    check_row_count(len(table.rows))
    if not table.rows:
        raise UnreadableFile("That file has no entries to import.")
    return with_keys_and_notes(table, stem_of(name))


def _read(name: str, data: bytes, choice: Choice) -> Table:
    file_format = identify(name, data)
    if file_format in _DOCUMENTS:
        raise UnreadableFile("That is a document, not a table of keys and values.")
    if file_format is Format.XLSX:
        from orgmem.intake.workbooks import read_workbook  # openpyxl is slow to import

        return read_workbook(data, choice)
    text = _unfenced(decode(data))
    if file_format in _NESTED or looks_like_json(text):
        return read_nested(text, file_format, choice, stem_of(name))
    prefer_tabs = suffix_of(name) in (".tsv", ".tab")
    return read_sheet(read_delimited(text, choice, prefer_tabs=prefer_tabs), choice)


def _unfenced(text: str) -> str:
    """A table that was copied from a chat keeps its code fence."""
    opening = re.match(r"```\w*(?=[\r\n])", text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening else text
