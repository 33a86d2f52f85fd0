"""CSV and its relatives, as a grid of cells."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from orgmem.intake.columns import Choice
from orgmem.intake.files import UnreadableFile
from orgmem.intake.rows import AS_TEXT, ERROR_CELL, BadCell, Cell
from orgmem.intake.sheets import (
    ADD_A_HEADER,
    HEADER_WITHIN,
    Line,
    Sheet,
    check_cell_count,
    find_header,
)

_SEPARATORS = ",;\t|"
_HINT = re.compile(r'"?sep=([^\w"\r\n])"?[ ,;\t]*(?=[\r\n])', re.IGNORECASE)
_SPREADSHEET_MARK = re.compile(
    r"(?P<error>#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!))"
    r"|(?P<rounded>\d[.,]\d{4,5}E\+[1-9]\d)"
    r'|="(?P<digits>\d+)"'  # how exports keep Excel from dropping leading zeros
)
_ROUNDED = BadCell(f"is a long number that a spreadsheet has rounded, as in 1.23457E+17. {AS_TEXT}")


def read_delimited(text: str, choice: Choice, *, prefer_tabs: bool) -> Sheet:
    if hint := _HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = separator_in_header(text, choice) or _separator_by_shape(text, prefer_tabs)
    return Sheet(list(_lines(text, separator)), delimited=True)


def separator_in_header(text: str, choice: Choice) -> str | None:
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
