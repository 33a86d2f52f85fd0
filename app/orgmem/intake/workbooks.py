"""An xlsx workbook's sheets, as grids of the text that their cells show."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.packaging.relationship import get_dependents
from openpyxl.utils import coordinate_to_tuple
from openpyxl.xml.constants import COMMENTS_NS

from orgmem.intake.columns import Choice
from orgmem.intake.files import (
    MAX_UNPACKED_BYTES,
    UnreadableFile,
    parsing,
    some,
    too_much_inside,
    unpack,
)
from orgmem.intake.rows import AS_TEXT, ERROR_CELL, BadCell, Cell, Table
from orgmem.intake.sheets import (
    ADD_A_HEADER,
    Line,
    Sheet,
    check_cell_count,
    find_header,
    read_sheet,
)

# They are about styles and extensions that play no part here, and some quote a cell.
warnings.filterwarnings("ignore", module="openpyxl")

_EXCEL_DIGITS = 15
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")
_DECORATION = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')
_LAYOUT = re.compile(r"([^0#?]*)([0#?](?:[0#?,]*[0#?])?)(?:\.([0#?]*))?([^0#?,][^0#?]*)?")
_HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row\b(?=[^<>]*\shidden=["'][1t])[^<>]*\sr=["'](\d+)""")
_THREAD_PREFACE = re.compile(r"\A\[Threaded comment\].*?Comment:", re.DOTALL)
_STRUCK_OUT = BadCell("is struck out. Empty the cell, or take the line off it.")

_Grids = dict[int, list[Line]]  # by the sheet's place in the workbook, from 1


def read_workbook(data: bytes, choice: Choice) -> Table:
    """Every visible sheet that has a header or, if none has, the one with two columns."""
    with parsing("xlsx"):
        grids, titles, left_out = _read_grids(unpack(data))
    chosen = [place for place, lines in grids.items() if find_header(lines, choice) is not None]
    if not chosen:
        chosen = [place for place, lines in grids.items() if any(line.filled[1:] for line in lines)]
        if len(chosen) != 1:
            raise UnreadableFile(f"No sheet has a header to find its entries by. {ADD_A_HEADER}")
    sheets = (Sheet(grids[at], f"sheet {at}, " * (len(grids) > 1), titles[at - 1]) for at in chosen)
    tables = [read_sheet(sheet, choice) for sheet in sheets]
    notes = [note for table in tables for note in table.notes]
    notes += [f"Not imported: sheet {at}, which has no header." for at in grids if at not in chosen]
    notes += left_out
    return Table([row for table in tables for row in table.rows], notes)


def _read_grids(file: BytesIO) -> tuple[_Grids, list[str], list[str]]:
    """With the sheets' titles, and notes on what a reader would not see or would pass over."""
    grids: _Grids = defaultdict(list)
    withdrawn = defaultdict[int, list[str]](list)
    cells = characters = 0
    with closing(load_workbook(file, read_only=True, keep_links=False)) as book:
        sheets, results, archive = book.worksheets, _formula_results(file), ZipFile(file)
        for place, number, row in _visible_rows(book):
            if number == 1:
                margin = _Margins(archive, sheets[place - 1])
                characters += 10 * margin.size  # sheets may share comments, which are slow to parse
            cells += len(row) or 1
            check_cell_count(cells)
            # One long shared string can stand in every cell.
            characters += sum(len(cell.value) for cell in row if isinstance(cell.value, str))
            if characters > MAX_UNPACKED_BYTES:
                raise too_much_inside()
            if any(cell.data_type == "f" for cell in row):
                computed = next(found for *at, found in results if at == [place, number])
                texts = list(map(_formula_text, row, computed))
            else:
                texts = list(map(_text, row))
            if not any(texts):
                continue
            if number in margin.hidden or next(filter(None, texts)) is _STRUCK_OUT:
                withdrawn[place].append(str(number))
            else:
                grids[place].append(Line(number, texts, margin.comments.get(number, ())))
    notes = [
        f"Not imported, as hidden or struck out: sheet {place}, row {some(numbers)}."
        for place, numbers in withdrawn.items()
    ]
    hidden = (at for at, sheet in enumerate(sheets, 1) if sheet.sheet_state != "visible")
    notes += [f"Not imported: sheet {place}, which is hidden." for place in hidden]
    return grids, [re.sub(r"\ASheet\d*\Z", "", sheet.title) for sheet in sheets], notes


class _Margins:
    """A sheet's hidden rows and comments. openpyxl reads them only if it loads every cell."""

    def __init__(self, archive: ZipFile, sheet: Any) -> None:
        path = PurePosixPath(sheet._worksheet_path)
        self.hidden = set(map(int, _HIDDEN_ROW.findall(archive.read(str(path)))))
        self.comments = defaultdict[int, list[tuple[int, str]]](list)
        links = str(path.parent / "_rels" / f"{path.name}.rels")
        parts = (
            get_dependents(archive, links).find(COMMENTS_NS) if links in archive.namelist() else ()
        )
        xml = next((archive.read(part.target) for part in parts), b"<none/>")
        self.size = len(xml)
        for comment in fromstring(xml).iterfind(".//{*}comment"):
            row, column = coordinate_to_tuple(comment.attrib["ref"])
            text = _THREAD_PREFACE.sub("", "".join(comment.itertext()).strip())
            self.comments[row].append((column - 1, text.strip()))


def _visible_rows(book: Any) -> Iterator[tuple[int, int, Any]]:
    for place, sheet in enumerate(book.worksheets, 1):
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some writers state a size that would cut rows off
            for number, row in enumerate(sheet.iter_rows(), 1):
                yield place, number, row


def _formula_results(file: BytesIO) -> Iterator[tuple[int, int, Any]]:
    """openpyxl reads formulas or their results, never both. This second pass starts on demand."""
    yield from _visible_rows(load_workbook(file, read_only=True, data_only=True, keep_links=False))


def _formula_text(written: Any, result: Any) -> Cell:
    if written.data_type == "f" and result.value is None and result.data_type != "str":
        return BadCell("is a formula with no saved result. Open the file in Excel and save it.")
    return _text(result)


def _text(cell: Any) -> Cell:
    if cell.data_type == "e":
        return ERROR_CELL
    if cell.value is not None and cell.font.strike:
        return _STRUCK_OUT
    match value := cell.value:
        case None:
            return ""
        case str():
            text = _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), value)
            return text if "\n" in text.strip() else text.strip()
        case bool():
            return str(value).upper()
        case int() | float():
            return _number_text(value, cell.number_format)
        case _:
            return _moment_text(value)


def _moment_text(value: object) -> str:
    """ISO 8601, because how Excel shows a date depends on the reader's country."""
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, datetime | time) and not (value.second or value.microsecond):
        return str(value).removesuffix(":00")
    return str(value)


def _number_text(value: float, number_format: str) -> Cell:
    """The number as its format shows it (007, 1.10, 5%, $1,200), but never rounded."""
    if isinstance(value, int) and len(str(abs(value)).rstrip("0")) > _EXCEL_DIGITS:
        return str(value)  # more digits than Excel keeps, so another program wrote it in full
    if not abs(value) < 10**_EXCEL_DIGITS:
        return BadCell(f"is a number too long for Excel, which keeps only 15 digits. {AS_TEXT}")
    number = Decimal(f"{value:.{_EXCEL_DIGITS}g}")
    section = number_format[:255].partition(";")[0]
    pattern = _DECORATION.sub(lambda found: "".join(filter(None, found.groups())), section)
    if layout := _LAYOUT.fullmatch(pattern):
        percent = "%" in _DECORATION.sub("", section)
        return _lay_out(number.scaleb(2) if percent else number, *layout.groups(""))
    if re.search(r"[0#][ ().-]+[0#]", pattern) and not re.search(r"E[+-]|/|,", pattern.upper()):
        return BadCell(f"is a number shown through a mask, as phone numbers are. {AS_TEXT}")
    return f"{number:f}"


def _lay_out(number: Decimal, before: str, whole: str, fraction: str, after: str) -> str:
    digits, _, decimals = f"{abs(number):f}".partition(".")
    digits = f"{int(digits):,}" if "," in whole else digits.zfill(whole.count("0"))
    decimals = decimals.ljust(fraction.count("0"), "0")
    sign, point = "-" * (number < 0), "." * bool(decimals)
    return f"{sign}{before.lstrip()}{digits}{point}{decimals}{after.rstrip()}"
