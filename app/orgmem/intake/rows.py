"""One row of any table, read as a request. No message here repeats a cell: it may be a secret."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orgmem.domain.entries import Kind
from orgmem.domain.errors import InvalidInput
from orgmem.domain.keys import fold_key
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import Scope
from orgmem.intake.columns import Columns, Field
from orgmem.intake.files import UnreadableFile
from orgmem.intake.review_dates import read_review_date

MAX_ROWS = 50_000

_LONGEST_WORD = 20
_YES = {"true", "yes", "y", "1", "x", "on", "✓", "✔", "wahr", "vrai", "verdadero"}
_NO = {"false", "no", "n", "0", "off", "-", "falsch", "faux", "falso"}
_CREATE = {"create", "add", "new", "insert"}
_UPDATE = {"update", "edit", "change"}
_DELETE = {"delete", "remove", "forget"}
_SAVE = {"", "save", "set", "upsert"}


@dataclass(frozen=True, slots=True)
class BadCell:
    """A cell with no text to trust. It spoils its row only if its column is used."""

    cause: str


Cell = str | BadCell

AS_TEXT = "Format the column as Text and enter it again."
ERROR_CELL = BadCell("is a spreadsheet error, such as #N/A. Correct the cell.")


@dataclass(frozen=True, slots=True)
class Row:
    """Either a request, or the problem that kept the row from being one."""

    where: str
    request: Save | Delete | None = None
    problem: str | None = None
    must_exist: bool = False  # its action is `update`
    scope: Scope | None = None  # where an exported row came from


@dataclass(frozen=True, slots=True)
class Table:
    rows: Sequence[Row]
    notes: Sequence[str] = ()  # what was passed over or assumed


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise UnreadableFile(
            f"That file has more than {MAX_ROWS:,} rows, the most for one import. Split it, "
            "and check that ORGMEM_MAX_ENTRIES leaves room for them."
        )


def read_row(where: str, cells: Sequence[Cell], columns: Columns) -> Row:
    try:
        fields = _texts(cells, columns)
        action = _word(fields, Field.ACTION)
        request = _request(action, fields, columns)
    except InvalidInput as error:
        return Row(where, problem=str(error))
    return Row(where, request, must_exist=action in _UPDATE, scope=_scope(fields))


def _scope(fields: Mapping[Field, str]) -> Scope | None:
    try:
        return Scope(fields.get(Field.SCOPE, ""))
    except ValueError:
        return None  # the column is missing, or means something else in this file


def _texts(cells: Sequence[Cell], columns: Columns) -> dict[Field, str]:
    texts = {}
    for field, position in columns.positions.items():
        cell = cells[position] if position < len(cells) else ""
        if isinstance(cell, BadCell):
            raise InvalidInput(f"Its {field} {cell.cause}")
        texts[field] = cell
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
        review_on=read_review_date(review, columns.day_first) if review else None,
        note=fields.get(Field.NOTE) if columns.from_export else fields.get(Field.NOTE) or None,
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
    return fold_key(text) or text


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
