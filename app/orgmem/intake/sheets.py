"""Finds the table in a grid of cells: its header, its columns, and what is not part of it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from orgmem.domain.addresses import find_addresses
from orgmem.domain.keys import MAX_KEY_CHARS
from orgmem.intake import formulas
from orgmem.intake.columns import Columns, Field, find_columns, meaning_of
from orgmem.intake.files import UnreadableFile
from orgmem.intake.review_dates import puts_day_first
from orgmem.intake.rows import Cell, Row, Table, check_row_count, read_row

MAX_CELLS = 1_000_000
HEADER_WITHIN = 30  # rows that hold anything

ADD_A_HEADER = "Put a header row above the entries that names the columns key and value."

_RULE = re.compile(r"[-=+:\s\x1a]*")  # under a printed table's header, or at the end of a DOS file
# Capitalised, as a spreadsheet's are. The key `total` is an entry like any other.
_TOTAL = re.compile(r"(?=[A-Z])(?i:(?:grand )?totals?|sum|summe|gesamt):?")
_NUMBERED_COLUMN = re.compile(r"(?i:col|column|field|unnamed:)?[ _]?\d")
_LABEL = re.compile(r"[^\W\d]+(?: [^\W\d]+){0,2}")


class Line(NamedTuple):
    """A row that holds something, under the number that a spreadsheet shows beside it."""

    number: int
    cells: Sequence[Cell]

    @property
    def filled(self) -> list[int]:
        return [position for position, cell in enumerate(self.cells) if cell]

    @property
    def is_comment(self) -> bool:
        first = self.cells[0]
        return isinstance(first, str) and first.startswith("# ")

    @property
    def is_decoration(self) -> bool:
        """A comment alone on its line, or a rule."""
        if self.is_comment:
            return len(self.filled) == 1
        return all(isinstance(cell, str) and _RULE.fullmatch(cell) for cell in self.cells)

    def text(self, position: int) -> str:
        cell = self.cells[position] if position < len(self.cells) else ""
        return cell if isinstance(cell, str) else ""


@dataclass(frozen=True, slots=True)
class Sheet:
    lines: Sequence[Line]
    prefix: str = ""  # "sheet 2, "
    delimited: bool = False  # so a stray separator may have moved a row's cells

    def where(self, line: Line) -> str:
        return f"{self.prefix}row {line.number}"


def check_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise UnreadableFile(
            f"That file has more than {MAX_CELLS:,} cells, empty ones included. "
            "Copy the keys and values into a new file."
        )


def find_header(lines: Iterable[Line]) -> int | None:
    for index, line in enumerate(islice(lines, HEADER_WITHIN)):
        if find_columns(line.cells).is_header and not line.is_comment:
            return index
    return None


def read_sheet(sheet: Sheet) -> Table:
    check_row_count(len(sheet.lines) - 1)
    index = find_header(sheet.lines)
    return _without_header(sheet) if index is None else _under_header(sheet, index)


def _under_header(sheet: Sheet, index: int) -> Table:
    header = sheet.lines[index]
    columns = find_columns(header.cells)
    if columns.contested:
        raise UnreadableFile(
            f"Two columns of the header ({sheet.where(header)}) could be the {columns.contested}. "
            f"Name only one of them {columns.contested}."
        )
    if (at := columns.positions.get(Field.REVIEW_ON)) is not None:
        dates = (line.text(at) for line in sheet.lines)
        columns = replace(columns, day_first=puts_day_first(dates))
    rows, skipped = [], []
    for line in sheet.lines[:index]:
        if _is_title(line, sheet.lines[index - 1], header):
            skipped.append(line)
        else:
            problem = "It is above the header. Move it below the header, or remove it."
            rows.append(Row(sheet.where(line), problem=problem))
    for line in sheet.lines[index + 1 :]:
        if line.is_decoration or _repeats(header, line) or _is_total(sheet, line, columns):
            skipped.append(line)
        else:
            rows.append(_read_line(sheet, line, header, columns))
    notes = _skipped_note(sheet, skipped)
    if columns.ignored:
        numbers = _some([str(position + 1) for position in columns.ignored])
        notes.append(f"Not imported: {sheet.prefix}column {numbers}.")
    return Table(rows, notes)


def _is_title(line: Line, last_above: Line, header: Line) -> bool:
    """Sorting a sheet can leave entries above its header, and those must not pass for titles."""
    set_apart = header.number - last_above.number > 1
    is_placeholder = all(_NUMBERED_COLUMN.fullmatch(line.text(at)) for at in line.filled)
    return set_apart or is_placeholder or line.is_comment or len(line.filled) == 1


def _repeats(header: Line, line: Line) -> bool:
    """As where two files were joined, each with its header and perhaps its byte-order mark."""
    return line.filled == header.filled and all(
        line.text(at).removeprefix("\ufeff").casefold() == header.text(at).casefold()
        for at in header.filled
    )


def _is_total(sheet: Sheet, line: Line, columns: Columns) -> bool:
    if line is not sheet.lines[-1] or not _TOTAL.fullmatch(line.text(line.filled[0])):
        return False
    return not any(map(str.isalpha, line.text(columns.positions.get(Field.VALUE, 0))))


def _without_header(sheet: Sheet) -> Table:
    lines = [line for line in sheet.lines if not line.is_decoration]
    first = next((line for line in lines if len(line.filled) > 1), None)
    if first is None:
        raise UnreadableFile(f"No column of keys with a column of values was found. {ADD_A_HEADER}")
    if len(first.filled) > 2:
        raise UnreadableFile(
            f"It is unclear which of the {len(first.filled)} columns of {sheet.where(first)} "
            f"hold the keys and the values. {ADD_A_HEADER}"
        )
    key, value = first.filled
    start = lines.index(first)
    if _may_be_header(first, lines[start + 1 :]):
        raise UnreadableFile(
            f"It is unclear whether {sheet.where(first)} is a header or an entry. {ADD_A_HEADER}"
        )
    if _count_unlike_keys(lines, key) > _count_unlike_keys(lines, value):
        raise UnreadableFile(f"The first column looks like values, not keys. {ADD_A_HEADER}")
    if start and first.number - lines[start - 1].number > 1:
        lines = lines[start:]  # an empty row sets the title apart
    columns = Columns({Field.KEY: key, Field.VALUE: value})
    lines = [line for line in lines if not _is_total(sheet, line, columns)]
    kept = {line.number for line in lines}
    return Table(
        [_read_line(sheet, line, first, columns) for line in lines],
        [
            f"No header was found, so {sheet.where(first)} is read as a key and its value.",
            *_skipped_note(sheet, [line for line in sheet.lines if line.number not in kept]),
        ],
    )


def _may_be_header(line: Line, below: Sequence[Line]) -> bool:
    """`Name, Phone` may be. `url, https://…` is not, though `url` can name a column."""
    key, value = line.filled
    left, right = line.text(key), line.text(value)
    if _NUMBERED_COLUMN.fullmatch(left) and _NUMBERED_COLUMN.fullmatch(right):
        return True
    plain_names = {(Field.KEY, 0), (Field.KEY, 1), (Field.VALUE, 0)}
    if meaning_of(left) in plain_names or meaning_of(right) in {*plain_names, (Field.VALUE, 1)}:
        return True
    # Two labels in one style, above rows in another: `Account, Signer` above addresses.
    are_labels = _LABEL.fullmatch(left) and _LABEL.fullmatch(right)
    if len(below) < 2 or not are_labels or left[0].isupper() != right[0].isupper():
        return False
    keys_differ = left[0].isupper() and all(other.text(key).islower() for other in below)
    return keys_differ or _count_unlike_keys(below, value) == len(below)


def _count_unlike_keys(lines: Sequence[Line], column: int) -> int:
    cells = (line.cells[column] for line in lines if len(line.filled) > 1 and column in line.filled)
    return sum(
        len(cell) > MAX_KEY_CHARS
        or not any(map(str.isalpha, cell))
        or bool("://" in cell or "@" in cell[1:] or find_addresses(cell))
        for cell in cells
        if isinstance(cell, str)
    )


def _read_line(sheet: Sheet, line: Line, model: Line, columns: Columns) -> Row:
    if problem := _misfit(sheet, line, model, columns):
        return Row(sheet.where(line), problem=problem)
    cells = line.cells
    if columns.from_export:
        cells = [formulas.restore(cell) if isinstance(cell, str) else cell for cell in cells]
    return read_row(sheet.where(line), cells, columns)


def _misfit(sheet: Sheet, line: Line, model: Line, columns: Columns) -> str | None:
    """Why the row's cells may not be in the columns that they seem to be in."""
    first_used = min(columns.positions.values())  # unnamed columns before it are row numbers
    for position in line.filled:
        if position > first_used and not (position < len(model.cells) and model.cells[position]):
            advice = (
                "If the value holds the separator, put the value in double quotes."
                if sheet.delimited
                else "Name that column in the header, or empty the cell."
            )
            return f"It has an extra cell, in column {position + 1}. {advice}"
    # Leaving off trailing cells is harmless, unless the missing one may be before the value.
    if (
        sheet.delimited
        and columns.ignored
        and columns.ignored[0] < columns.positions.get(Field.VALUE, 0)
        and len(line.cells) <= max(columns.ignored[-1], *columns.positions.values())
    ):
        return "It has fewer cells than the header, so its value may be in the wrong column."
    return None


def _skipped_note(sheet: Sheet, lines: Sequence[Line]) -> list[str]:
    numbers = _some([str(line.number) for line in lines])
    return (
        [f"Passed over as titles, comments or totals: {sheet.prefix}row {numbers}."]
        if lines
        else []
    )


def _some(numbers: Sequence[str], most: int = 10) -> str:
    rest = f" and {len(numbers) - most:,} more" if len(numbers) > most else ""
    return ", ".join(numbers[:most]) + rest
