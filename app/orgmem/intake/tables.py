"""A file of keys and values as rows: which reader it needs, and CSV and its relatives."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from orgmem.intake.columns import Choice
from orgmem.intake.files import Format, UnreadableFile, decode, identify, stem_of, suffix_of
from orgmem.intake.names import with_keys_and_notes
from orgmem.intake.nested import read_nested
from orgmem.intake.rows import AS_TEXT, ERROR_CELL, BadCell, Cell, Table, check_row_count
from orgmem.intake.sheets import (
    ADD_A_HEADER,
    HEADER_WITHIN,
    Line,
    Sheet,
    check_cell_count,
    find_header,
    read_sheet,
)
from orgmem.intake.trees import looks_like_json

_DOCUMENTS = (Format.PDF, Format.DOCX, Format.MARKDOWN)
_NESTED = (Format.JSON, Format.JSON_LINES, Format.YAML, Format.TOML)


def is_table(name: str, data: bytes, choice: Choice | None = None) -> bool:
    """Whether to import the file's rows, rather than read it as a document."""
    file_format = identify(name, data)
    if file_format is Format.TEXT and not choice:
        text = decode(data)
        return looks_like_json(text) or _separator_in_header(text[:1_000], Choice()) in {*",;\t"}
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
    return read_sheet(_read_delimited(text, choice, prefer_tabs=prefer_tabs), choice)


def _unfenced(text: str) -> str:
    """A table that was copied from a chat keeps its code fence."""
    opening = re.match(r"```\w*(?=[\r\n])", text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening else text


_SEPARATORS = ",;\t|"
_HINT = re.compile(r'"?sep=([^\w"\r\n])"?[ ,;\t]*(?=[\r\n])', re.IGNORECASE)
_SPREADSHEET_MARK = re.compile(
    r"(?P<error>#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!))"
    r"|(?P<rounded>\d[.,]\d{4,5}E\+[1-9]\d)"
    r'|="(?P<digits>\d+)"'  # how exports keep Excel from dropping leading zeros
)
_ROUNDED = BadCell(f"is a long number that a spreadsheet has rounded, as in 1.23457E+17. {AS_TEXT}")


def _read_delimited(text: str, choice: Choice, *, prefer_tabs: bool) -> Sheet:
    if hint := _HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = _separator_in_header(text, choice) or _separator_by_shape(text, prefer_tabs)
    return Sheet(list(_lines(text, separator)), delimited=True)


def _separator_in_header(text: str, choice: Choice) -> str | None:
    found = {}
    for separator in _SEPARATORS:
        lines = _opening(text, separator)
        if (index := find_header(lines, choice)) is not None:
            found[separator] = lines[index].number
    return min(found, key=found.__getitem__, default=None)


def _separator_by_shape(text: str, prefer_tabs: bool) -> str:
    """With no header, the separator is the one that splits the most rows."""
    scores = {}
    for separator in _SEPARATORS:
        widths = [len(line.filled) for line in _opening(text, separator)]
        scores[separator] = (sum(width > 1 for width in widths), widths.count(2))
    most = max(scores.values())
    best = [separator for separator, score in scores.items() if score == most]
    if prefer_tabs and scores["\t"][0]:
        return "\t"
    if len(best) > 1 and most[0]:
        raise UnreadableFile(
            f"It is unclear whether {best[0]!r} or {best[1]!r} separates the columns. "
            + ADD_A_HEADER
        )
    return best[0]


def _opening(text: str, separator: str) -> list[Line]:
    """The first rows, as far as they make sense with this separator."""
    lines: list[Line] = []
    with suppress(UnreadableFile):
        lines.extend(islice(_lines(text[:100_000], separator), HEADER_WITHIN))
    return lines


def _lines(text: str, separator: str) -> Iterator[Line]:
    # The csv module does not tell which cells were quoted. Those are exact; the rest are padded.
    mark = re.escape(separator)
    padding = rf"[^\S\r\n{mark}]*+"
    cell = re.compile(
        rf'{padding}(?:"((?:[^"]++|"")*+)"{padding}|(?!")([^\r\n{mark}]*+))({mark}|\r\n?|\n|\Z)'
    )
    number, position, count = 1, 0, 0
    cells: list[Cell] = []
    while match := cell.match(text, position):
        quoted, bare, ending = match.groups()
        if quoted is None:
            cells.append(_unquoted(bare.rstrip()))
        else:
            cells.append("" if quoted.isspace() else quoted.replace('""', '"'))
        position, count = match.end(), count + 1
        check_cell_count(count)
        if ending != separator:
            if any(cells):
                yield Line(number, cells)
            if not ending:
                return
            number, cells = number + 1, []
    raise UnreadableFile(
        f"In row {number}, a cell opens with a double quote but does not end with one. "
        'Put the whole cell in double quotes, and write each quote inside it twice ("").'
    )


def _unquoted(text: str) -> Cell:
    """A spreadsheet saves what a cell shows, even where that is no longer what was typed."""
    if not (mark := _SPREADSHEET_MARK.fullmatch(text)):
        return text
    return mark["digits"] or (ERROR_CELL if mark["error"] else _ROUNDED)
