"""Finds the table in a grid of cells: its header, its columns, and what is not part of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from orgmem.domain.addresses import find_addresses
from orgmem.domain.keys import MAX_KEY_CHARS
from orgmem.domain.retirement import retirement
from orgmem.intake.columns import (
    MOST_COLUMNS,
    Choice,
    Columns,
    Field,
    Holds,
    ask,
    choose_columns,
    find_columns,
    holds,
    meaning_of,
    names_addresses,
)
from orgmem.intake.files import UnreadableFile, some
from orgmem.intake.qualifiers import Remark, chain_around, is_address
from orgmem.intake.rows import Cell, Row, Table, check_row_count, puts_day_first, read_rows

MAX_CELLS = 1_000_000
HEADER_WITHIN = 30  # rows that hold anything

ADD_A_HEADER = "Put a header row above the entries that names the columns key and value."

_RULE = re.compile(r"[-=+:\s\x1a]*")  # under a printed table's header, or at the end of a DOS file
# Capitalised, as a spreadsheet's are. The key `total` is an entry like any other.
_TOTAL = re.compile(r"(?=[A-Z])(?i:(?:grand )?totals?|sum|summe|gesamt):?")
_NUMBERED_COLUMN = re.compile(r"(?i:col|column|field|unnamed:)?[ _]?\d")
_LABEL = re.compile(r"[^\W\d]+(?: [^\W\d]+){0,2}")
# Leading apostrophes are part of the pattern, so that a value's own is never taken for ours.
_RISKY = re.compile(r"'*+(?:[\t\r\n]|[\s\x00-\x1f\ufeff]*+[=+\-@＝＋－＠])")


class Line:
    """A row that holds something, under the number that a spreadsheet shows beside it."""

    def __init__(
        self, number: int, cells: Sequence[Cell], comments: Sequence[tuple[int, str]] = ()
    ) -> None:
        self.number, self.cells = number, cells
        self.comments = comments  # each with the position of the cell that it is attached to
        self.filled = [position for position, cell in enumerate(cells) if cell]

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
    title: str = ""
    delimited: bool = False  # so a stray separator may have moved a row's cells

    def where(self, line: Line) -> str:
        return f"{self.prefix}row {line.number}"


def check_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise UnreadableFile(
            f"That file has more than {MAX_CELLS:,} cells, empty ones included. "
            "Copy the keys and values into a new file."
        )


def find_header(lines: Sequence[Line], choice: Choice) -> int | None:
    opening = [(at, line) for at, line in enumerate(lines[:HEADER_WITHIN]) if not line.is_comment]
    for at, line in opening:
        if choice.is_named_in(line.cells) or find_columns(line.cells).is_header:
            return at
    for at, line in opening:
        if any(is_address(line.text(position)) for position in line.filled):
            break
        if _heads_addresses(line, lines[at + 1 : at + HEADER_WITHIN]):
            return at
    return None


def read_sheet(sheet: Sheet, choice: Choice) -> Table:
    check_row_count(len(sheet.lines) - 1)
    index = find_header(sheet.lines, choice)
    return _without_header(sheet, choice) if index is None else _under_header(sheet, index, choice)


def _contents(line: Line, below: Sequence[Line]) -> list[Holds]:
    sample = below[:: len(below) // 200 + 1]
    return [holds(other.text(at) for other in sample) for at in range(len(line.cells))]


def _heads_addresses(line: Line, below: Sequence[Line]) -> bool:
    """`Role, Multisig` or `Contract, Mainnet, Base` does. `Main chain, Base` may be an entry."""
    if len(line.filled) < 2 or not below or len(line.filled) < len(below[0].filled):
        return False
    above = [
        line.text(at) for at, held in enumerate(_contents(line, below)) if held is Holds.ADDRESSES
    ]
    return bool(above) and all(above) and (len(line.filled) > 2 or names_addresses(above[0]))


def _under_header(sheet: Sheet, index: int, choice: Choice) -> Table:
    header, body = sheet.lines[index], sheet.lines[index + 1 :]
    columns = choose_columns(header.cells, _contents(header, body), choice)
    if columns.contested:
        doubt = (
            f"Two columns of the header ({sheet.where(header)}) could be the {columns.contested}."
        )
        raise ask(doubt, columns)
    if len(columns.parallel) > MOST_COLUMNS:
        raise ask(f"More than {MOST_COLUMNS} columns hold addresses.", columns)
    if not columns.is_usable:
        raise ask(f"The header ({sheet.where(header)}) names no keys, or no values.", columns)
    if (at := columns.positions.get(Field.REVIEW_ON)) is not None:
        columns = replace(columns, day_first=puts_day_first(line.text(at) for line in body))
    rows: list[Row] = []
    skipped = []
    for at, (line, parents) in enumerate(_with_parents(sheet)):
        if at < index and not _is_title(line, sheet.lines[index - 1], header):
            problem = "It is above the header. Move it below the header, or remove it."
            rows.append(Row(sheet.where(line), problem=problem))
        elif at == index:
            continue
        elif at < index or _is_no_entry(sheet, line, columns) or _repeats(header, line):
            skipped.append(line)
        else:
            rows += _read_line(sheet, line, header, columns, parents)
            check_row_count(len(rows))
    return Table(rows, _skipped_note(sheet, skipped))


def _with_parents(sheet: Sheet) -> Iterator[tuple[Line, tuple[str, ...]]]:
    """A title such as "Arbitrum" or "Old wallets" stands over the rows down to the next one."""
    title = ""
    for line in sheet.lines:
        if len(line.filled) == 1 and (line.is_comment or not line.is_decoration):
            title = _qualifying_title(line)
        yield line, tuple(filter(None, (sheet.title, title)))


def _qualifying_title(line: Line) -> str:
    text = line.text(line.filled[0]).strip("#=-:* ") if len(line.filled) == 1 else ""
    return text if text and (retirement(text) or chain_around([text])) else ""


def _is_no_entry(sheet: Sheet, line: Line, columns: Columns) -> bool:
    is_title = not columns.gives_keys and _qualifying_title(line)
    return bool(line.is_decoration or is_title or _is_total(sheet, line, columns))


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


def _without_header(sheet: Sheet, choice: Choice) -> Table:
    lines = [line for line in sheet.lines if not line.is_decoration]
    first = next((line for line in lines if len(line.filled) > 1), None)
    if first is None:
        raise UnreadableFile(f"No column of keys with a column of values was found. {ADD_A_HEADER}")
    start = lines.index(first)
    columns = _unnamed_columns(sheet, first, lines[start + 1 :], choice)
    if start and first.number - lines[start - 1].number > 1:
        lines = lines[start:]  # an empty row sets the title apart
    kept = {line.number for line in lines if not _is_no_entry(sheet, line, columns)}
    rows = [
        row
        for line, parents in _with_parents(sheet)
        if line.number in kept
        for row in _read_line(sheet, line, first, columns, parents)
    ]
    skipped = [line for line in sheet.lines if line.number not in kept]
    assumed = f"No header was found, so {sheet.where(first)} is read as a key and its value."
    return Table(rows, [assumed, *_skipped_note(sheet, skipped)])


def _unnamed_columns(sheet: Sheet, first: Line, below: Sequence[Line], choice: Choice) -> Columns:
    numbered = [f"column {at + 1}" if cell else "" for at, cell in enumerate(first.cells)]
    # Choosing a column by a name in the first row says that the row is a header.
    is_labels = all(_LABEL.fullmatch(first.text(at)) for at in first.filled)
    offered = Columns({}, [first.text(at) * is_labels for at in range(len(first.cells))])
    if choice:
        if not (choice.key and choice.value and f"{choice.key}{choice.value}".isdigit()):
            raise ask("No row has both of those names.", offered)
        return choose_columns(numbered, [], choice)
    if len(first.filled) > 2:
        count, row = len(first.filled), sheet.where(first)
        raise ask(f"It is unclear which of the {count} columns of {row} matter.", offered)
    key, value = first.filled
    if _may_be_header(first, below):
        raise ask(f"It is unclear whether {sheet.where(first)} is a header or an entry.", offered)
    if _count_unlike_keys([first, *below], key) > _count_unlike_keys([first, *below], value):
        if _contents(first, [first, *below])[key] is not Holds.ADDRESSES:
            raise ask(
                "The first column looks like values, not keys.", Columns({}, [""] * len(numbered))
            )
        key, value = value, key
    return Columns({Field.KEY: key, Field.VALUE: value})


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


def _read_line(
    sheet: Sheet, line: Line, model: Line, columns: Columns, parents: tuple[str, ...]
) -> list[Row]:
    if problem := _misfit(sheet, line, model, columns):
        return [Row(sheet.where(line), problem=problem)]
    cells = line.cells
    if columns.from_export:
        cells = [_restored(cell) if isinstance(cell, str) else cell for cell in cells]
    rows = read_rows(sheet.where(line), cells, columns, parents)
    return [_with_comments(row, line, columns) if line.comments else row for row in rows]


def _with_comments(row: Row, line: Line, columns: Columns) -> Row:
    """A comment on one of a row's several addresses is about that one alone."""
    others = [at for at in columns.parallel if row.value not in line.text(at)]
    own = (comment for at, comment in line.comments if at not in others)
    if row.about is None:  # an export states its own notes
        return replace(row, caution="It has a comment in the sheet.")
    remarks = (*(Remark("", comment) for comment in own), *row.about.remarks)
    return replace(row, about=replace(row.about, remarks=remarks))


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
        and len(line.cells) <= model.filled[-1]
        and min(columns.others, default=MAX_CELLS) < columns.positions.get(Field.VALUE, 0)
    ):
        return "It has fewer cells than the header, so its value may be in the wrong column."
    return None


def _skipped_note(sheet: Sheet, lines: Sequence[Line]) -> list[str]:
    where = f"{sheet.prefix}row {some([str(line.number) for line in lines])}"
    return [f"Passed over as titles, comments or totals: {where}."] if lines else []


def defused(cell: str) -> str:
    """Keeps a spreadsheet from running an exported cell, in a way that an import can undo."""
    return f"'{cell}" if _RISKY.match(cell) else cell


def _restored(cell: str) -> str:
    return cell.removeprefix("'") if _RISKY.match(cell) else cell
