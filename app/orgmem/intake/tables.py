"""A file of keys and values, in any format, as rows."""

import re
from collections import defaultdict
from dataclasses import replace

from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.intake.delimited import read_delimited, separator_in_header
from orgmem.intake.files import Format, UnreadableFile, decode, identify, suffix_of
from orgmem.intake.json_tables import looks_like_json, read_json
from orgmem.intake.rows import Row, Table, check_row_count
from orgmem.intake.sheets import read_sheet

_DOCUMENTS = (Format.PDF, Format.DOCX, Format.MARKDOWN)


def is_table(name: str, data: bytes) -> bool:
    """Whether to import the file's rows, rather than read it as a document."""
    file_format = identify(name, data)
    if file_format is Format.TEXT:
        text = decode(data)
        return looks_like_json(text) or separator_in_header(text[:1_000]) in (",", ";", "\t")
    return file_format not in _DOCUMENTS


def read_table(name: str, data: bytes) -> Table:
    table = _read(name, data)
    check_row_count(len(table.rows))
    if not table.rows:
        raise UnreadableFile("That file has no entries to import.")
    return _without_repeats(table)


def _read(name: str, data: bytes) -> Table:
    file_format = identify(name, data)
    if file_format in _DOCUMENTS:
        raise UnreadableFile("That is a document, not a table of keys and values.")
    if file_format is Format.XLSX:
        from orgmem.intake.workbooks import read_workbook  # openpyxl is slow to import

        return read_workbook(data)
    text = _unfenced(decode(data))
    if file_format in (Format.JSON, Format.JSON_LINES) or looks_like_json(text):
        return read_json(text, lines=file_format is Format.JSON_LINES)
    return read_sheet(read_delimited(text, prefer_tabs=suffix_of(name) in (".tsv", ".tab")))


def _unfenced(text: str) -> str:
    """A table that was copied from a chat keeps its code fence."""
    opening = re.match(r"```\w*(?=[\r\n])", text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening else text


def _without_repeats(table: Table) -> Table:
    """Rows that disagree about a key are all refused: leaving out only some would pick a winner."""
    places: defaultdict[tuple[str | None, str], list[int]] = defaultdict(list)
    for index, row in enumerate(table.rows):
        # A key that is far too long, or folds to nothing, is refused later for that.
        if row.request and (key := fold_key(row.request.key[: 16 * MAX_KEY_CHARS])):
            places[row.scope, key].append(index)
    rows: dict[int, Row] = dict(enumerate(table.rows))
    repeats = []
    for first, *later in (indexes for indexes in places.values() if len(indexes) > 1):
        if all(_say_the_same(rows[first], rows[index]) for index in later):
            repeats += [rows.pop(index).where for index in later]
            continue
        for index, rival in [(first, later[0]), *((index, first) for index in later)]:
            problem = f"Its key is also in {rows[rival].where}. Keep one of them."
            rows[index] = Row(rows[index].where, problem=problem)
    notes = list(table.notes)
    if repeats:
        rest = f" and {len(repeats) - 1:,} more" if len(repeats) > 1 else ""
        notes.append(f"Passed over as an exact duplicate of an earlier row: {repeats[0]}{rest}.")
    return Table(list(rows.values()), notes)


def _say_the_same(one: Row, other: Row) -> bool:
    requests = (row.request for row in (one, other) if row.request)
    return len({replace(request, key="") for request in requests}) == 1
