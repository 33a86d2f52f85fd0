"""One row of any table, read as a request. No message here repeats a cell: it may be a secret."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from enum import Enum, auto
from typing import Literal

from orgmem.domain.dates import find_span
from orgmem.domain.entries import Kind
from orgmem.domain.errors import InvalidInput
from orgmem.domain.keys import fold_key
from orgmem.domain.records import utc_now
from orgmem.domain.requests import Delete, Save
from orgmem.domain.retirement import retirement_above
from orgmem.domain.scopes import Scope
from orgmem.intake.columns import Columns, Field
from orgmem.intake.files import UnreadableFile
from orgmem.intake.qualifiers import Qualifiers, Remark, chain_around, is_address, is_filler

MAX_ROWS = 50_000
REPEATS_ADDRESSES = "It repeats addresses that have rows of their own."

_LONGEST_WORD = 20
_YES = {"true", "yes", "y", "1", "x", "on", "✓", "✔", "wahr", "vrai", "verdadero"}
_NO = {"false", "no", "n", "0", "off", "-", "falsch", "faux", "falso"}
_CREATE = {"create", "add", "new", "insert"}
_UPDATE = {"update", "edit", "change"}
_DELETE = {"delete", "remove", "forget"}
_SAVE = {"", "save", "set", "upsert"}
_KINDS = {"", *Kind}
_LINKED = re.compile(r"\[`?([^\]`]+)`?\]\(\S+\)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})(?: 0?0:00(?::00)?)?")
_SERIAL = re.compile(r"[4-6]\d{4}")  # a date cell that has lost its format: 2009 to 2091
_SERIAL_EPOCH = date(1899, 12, 30)


@dataclass(frozen=True, slots=True)
class BadCell:
    """A cell with no text to trust. It spoils its row only if its column is used."""

    cause: str


Cell = str | BadCell

AS_TEXT = "Format the column as Text and enter it again."
ERROR_CELL = BadCell("is a spreadsheet error, such as #N/A. Fix the cell.")


class Naming(Enum):
    """How far a file says what a row is called."""

    KEY = auto()  # it gives the key itself
    NAME = auto()  # it gives a name, which may need more to be a key
    LAYOUT = auto()  # the name is inferred, so it may mean something else than the same key stored


@dataclass(frozen=True, slots=True)
class Row:
    """Either a request, or the problem that kept the row from being one."""

    where: str
    request: Save | Delete | None = None
    problem: str | None = None
    must_exist: bool = False  # its action is `update`
    scope: Scope | None = None  # where an exported row came from
    naming: Naming = Naming.NAME
    about: Qualifiers | None = None  # None once the key and the note say it all
    caution: str | None = None  # why it does not start ticked

    @property
    def value(self) -> str:
        return getattr(self.request, "value", None) or ""


@dataclass(frozen=True, slots=True)
class Table:
    rows: Sequence[Row]
    notes: Sequence[str] = ()  # what was passed over or assumed
    asides: Sequence[tuple[str, str]] = ()  # an address, and what a comment or prose says of it


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise UnreadableFile(
            f"That file has more than {MAX_ROWS:,} rows, the most for one import. Split it, "
            "and check that ORGMEM_MAX_ENTRIES leaves room for them."
        )


def read_rows(
    where: str, cells: Sequence[Cell], columns: Columns, parents: tuple[str, ...] = ()
) -> Iterator[Row]:
    """One row, or one for each address if the table has several columns of them."""
    if not columns.parallel:
        yield read_row(where, cells, columns, parents)
    for position in columns.parallel:
        if isinstance(cell := _cell(cells, position), str) and len(cell.strip()) < len("0x0000"):
            continue  # empty, a dash or "n/a"
        header, has_name = columns.names[position], Field.KEY in columns.positions
        # With no column of names, the header is the name: it goes in as one more cell.
        positions = {Field.KEY: -1} | columns.positions | {Field.VALUE: position}
        padded = [*(_cell(cells, at) for at in range(len(columns.names))), header]
        is_chain = has_name and bool(chain_around([header]))
        is_heading = is_chain or retirement_above(header, of_address=True)  # `Old address`
        above = (*parents, header) if is_heading else parents
        row = read_row(where, padded, replace(columns, positions=positions), above)
        if row.request and not is_chain:  # `Proxy`, unlike `Mainnet`, is a part of the name
            words = [word for word in header.split() if not is_filler(word)]
            name = " ".join([row.request.key] * has_name + words) or header
            row = replace(row, request=replace(row.request, key=name))
        yield row


def read_row(
    where: str, cells: Sequence[Cell], columns: Columns, parents: tuple[str, ...] = ()
) -> Row:
    naming = Naming.KEY if columns.gives_keys else Naming.NAME
    try:
        fields = _texts(cells, columns)
        about = None if columns.from_export else _take_qualifiers(fields, cells, columns, parents)
        action = _word(fields, Field.ACTION)
        request = _request(action, fields, columns)
    except InvalidInput as error:
        return Row(where, problem=str(error))
    return Row(where, request, None, action in _UPDATE, _scope(fields), naming, about)


def _take_qualifiers(
    fields: dict[Field, str], cells: Sequence[Cell], columns: Columns, parents: tuple[str, ...]
) -> Qualifiers:
    """Takes out of `fields` what only describes the value."""
    if (link := _LINKED.fullmatch(fields.get(Field.VALUE, ""))) and is_address(link[1]):
        fields[Field.VALUE] = link[1]
    remarks = [Remark("", fields.pop(Field.NOTE, ""))]
    remarks += [
        Remark(columns.names[at].strip(), cell)
        for at in columns.others
        if isinstance(cell := _cell(cells, at), str)
    ]
    is_foreign = _word(fields, Field.KIND).removesuffix("s") not in _KINDS
    if is_foreign and not columns.gives_keys and is_address(fields.get(Field.VALUE, "")):
        remarks.append(Remark(Field.KIND, fields.pop(Field.KIND)))  # such as "erc20"
    filled = tuple(remark for remark in remarks if remark.text.strip())
    return Qualifiers(fields.pop(Field.CHAIN, "").strip(), parents, filled)


def _cell(cells: Sequence[Cell], position: int) -> Cell:
    return cells[position] if position < len(cells) else ""


def _scope(fields: Mapping[Field, str]) -> Scope | None:
    try:
        return Scope(fields[Field.SCOPE]) if Field.SCOPE in fields else None
    except ValueError:
        return None  # the column means something else in this file


def _texts(cells: Sequence[Cell], columns: Columns) -> dict[Field, str]:
    texts = {}
    for name, position in columns.positions.items():
        if isinstance(cell := _cell(cells, position), str):
            texts[name] = cell
        elif name is not Field.NOTE:
            raise InvalidInput(f"Its {name} {cell.cause}")
    return texts


def _request(action: str, fields: Mapping[Field, str], columns: Columns) -> Save | Delete:
    key, value = fields.get(Field.KEY, ""), fields.get(Field.VALUE, "")
    if not key.strip():
        raise InvalidInput("It has no key.")
    expected = _expected_revision(fields)
    if action in _DELETE:
        return Delete(key, expected)
    if action not in _SAVE | _CREATE | _UPDATE:
        raise InvalidInput("Its action must be create, update, delete or empty.")
    review = _bare(fields, Field.REVIEW_ON)
    if columns.from_export and Field.REVIEW_ON in fields:
        review = review or "never"  # an export states everything, "no date" included
    save = Save(
        key,
        value or None,
        kind=_kind(_word(fields, Field.KIND)),
        pinned=_flag(fields, Field.PINNED),
        protected=_flag(fields, Field.PROTECTED),
        overrides_org=_flag(fields, Field.OVERRIDES_ORG),
        review_on=_review_date(review, columns.day_first) if review else None,
        note=fields.get(Field.NOTE),
        expect_revision=0 if action in _CREATE else expected,
    )
    if not value and (action not in _UPDATE or save == Save(key, expect_revision=expected)):
        raise InvalidInput("It has no value. To remove an entry, give its row the action delete.")
    return save


def _bare(fields: Mapping[Field, str], field: Field) -> str:
    return fields.get(field, "").strip().casefold()


def _word(fields: Mapping[Field, str], field: Field) -> str:
    """`Rule.` is `rule`. A tick or a dash, which would fold to nothing, stays itself."""
    text = _bare(fields, field)[:_LONGEST_WORD]
    return text and (fold_key(text) or text)


def _expected_revision(fields: Mapping[Field, str]) -> int | None:
    text = _bare(fields, Field.EXPECTED_REVISION)
    # An export's revisions are history. Adding actions to it makes them what the edits expect.
    if Field.ACTION in fields and Field.EXPECTED_REVISION not in fields:
        text = _bare(fields, Field.REVISION)
    if not text:
        return None
    if number := re.fullmatch(r"[rv]?(\d{1,9})(?:[.,]0+)?", text):
        return int(number[1])
    raise InvalidInput("Its expected revision must be a whole number.")


def _kind(word: str) -> Kind | None:
    try:
        return Kind(word.removesuffix("s")) if word else None
    except ValueError:
        raise InvalidInput(f"Its kind must be one of: {', '.join(Kind)}.") from None


def _flag(fields: Mapping[Field, str], field: Field) -> bool | None:
    word = _word(fields, field)
    if word and word not in _YES and word not in _NO:
        raise InvalidInput(f"Its {field} must be yes, no or empty.")
    return word in _YES if word else None


def puts_day_first(column: Iterable[str]) -> bool | None:
    """A `25/03/2027` settles its column's `04/03/2027`. None if no date does, or they disagree."""
    orders = set()
    for cell in column:
        if parts := _YEAR_LAST.fullmatch(cell):
            first, second = int(parts[1]), int(parts[3])
            if max(first, second) > 12:
                orders.add(first > second)
    return orders.pop() if len(orders) == 1 else None


def _review_date(word: str, day_first: bool | None) -> date | Literal["never"]:
    if word in ("never", "none"):
        return "never"
    if _SERIAL.fullmatch(word):
        return _SERIAL_EPOCH + timedelta(int(word))
    with suppress(ValueError):
        return datetime.fromisoformat(word.upper()).date()
    if (parts := _YEAR_LAST.fullmatch(word)) and day_first is not None:
        day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
        word = f"{parts[4]}-{month}-{day}"
    with suppress(InvalidInput):  # its message quotes the cell
        span = find_span(word[:100], utc_now().date(), ahead=True)
        if span and span.first == span.last:
            return span.first
    raise InvalidInput(
        "Its review date is not a date, or could have the day or the month first. "
        "Write it as YYYY-MM-DD."
    )
