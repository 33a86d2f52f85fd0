"""JSON and JSON Lines, as rows. Numbers are never converted, so `1.10` stays `1.10`."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from orgmem.intake.columns import Columns, Field, find_columns, meaning_of
from orgmem.intake.files import UnreadableFile
from orgmem.intake.rows import Row, Table, check_row_count, read_row
from orgmem.intake.sheets import Line, Sheet, check_cell_count, read_sheet

_MAX_DEPTH = 32
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_WRAPPERS = {"entries", "items", "rows", "records", "data", "facts", "memories"}
_PAIR = Columns({Field.KEY: 0, Field.VALUE: 1})


class _Number(str):
    """A number as it was typed."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class _Object:
    """Keeps the repeated names that a dict would silently drop."""

    members: Sequence[tuple[str, object]]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.members)

    def has(self, field: Field) -> bool:
        """Whether a member goes by the field's own name."""
        return (field, 0) in map(meaning_of, self.names)


_DECODER = json.JSONDecoder(
    object_pairs_hook=_Object,
    parse_int=_Number,
    parse_float=_Number,
    parse_constant=_Number,
    strict=False,  # a line break typed inside a string means just that
)


def looks_like_json(text: str) -> bool:
    return re.match(r'\s*(?:(?:\[\s*)?[{[]\s*"|(?:\[\s*\]|\{\s*\})\s*\Z)', text) is not None


def read_json(text: str, *, lines: bool) -> Table:
    check_cell_count(_STRING.sub("", text).count(","))  # before each becomes an object
    reader = _Reader()
    try:
        rows = list(reader.read(text, lines=lines))
    except RecursionError:
        raise _too_deep() from None
    return Table(rows, list(reader.notes))


class _Reader:
    def __init__(self) -> None:
        self.notes: dict[str, None] = {}  # an ordered set
        self._columns = cache(find_columns)  # objects mostly share their names

    def read(self, text: str, *, lines: bool) -> Iterator[Row]:
        try:
            root = _DECODER.decode(text)
        except json.JSONDecodeError as error:
            one_a_line = error.msg == "Extra data" and "\n" not in text[: error.pos].strip()
            if not (lines or one_a_line):
                raise UnreadableFile(
                    f"That is not valid JSON: {_fault(error)} at line {error.lineno}, column "
                    f"{error.colno}. JSON allows no comments and no comma after the last item."
                ) from None
            return self._lines(text)
        if isinstance(root, list):
            return self._items(root)
        if not isinstance(root, _Object):
            raise UnreadableFile("That JSON must be an object, or an array of objects.")
        if self._is_record(root) or (lines and self._columns(root.names).is_header):
            return self._item("item 1", root)
        return self._wrapped_items(root) or self._mapping(root)

    def _lines(self, text: str) -> Iterator[Row]:
        lines = re.split(r"\r\n?|\n", text.rstrip())
        check_row_count(sum(map(bool, lines)))
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield from self._item(f"line {number}", _DECODER.decode(line.strip(" \t,")))
            except json.JSONDecodeError as error:
                problem = f"It is not valid JSON: {_fault(error)} at column {error.colno}."
                yield Row(f"line {number}", problem=problem)

    def _items(self, items: list[object]) -> Iterator[Row]:
        check_row_count(len(items))
        arrays = [item for item in items if isinstance(item, list)]
        if arrays and len(arrays) == len(items):
            lines = [Line(at, list(map(_text, row))) for at, row in enumerate(arrays, 1) if row]
            table = read_sheet(Sheet(lines))
            self.notes.update(dict.fromkeys(table.notes))
            yield from table.rows
        else:
            for number, item in enumerate(items, 1):
                yield from self._item(f"item {number}", item)

    def _item(self, where: str, item: object) -> Iterator[Row]:
        if isinstance(item, list) and len(item) == 2:
            yield read_row(where, list(map(_text, item)), _PAIR)
        elif not isinstance(item, _Object):
            yield Row(where, problem='It must be an object with a "key" and a "value".')
        elif len(item.members) == 1 and not meaning_of(item.names[0]):
            yield self._member(where, *item.members[0])
        elif item.members:
            yield self._record(where, item)

    def _wrapped_items(self, root: _Object) -> Iterator[Row] | None:
        """The entries of `{"version": 1, "entries": [...]}`."""
        arrays = [
            value
            for name, value in root.members
            if isinstance(value, list) and self._holds_entries(name, value)
        ]
        if len(arrays) > 1:
            raise UnreadableFile("That JSON holds several arrays of entries. Import one at a time.")
        if arrays and len(root.members) > 1:
            self.notes["Not imported: the members beside the array of entries."] = None
        return self._items(arrays[0]) if arrays else None

    def _holds_entries(self, name: str, items: list[object]) -> bool:
        """Any other array, such as a list of signers, is one entry's value."""
        if name.casefold() in _WRAPPERS and all(isinstance(item, list | _Object) for item in items):
            return True
        return bool(items) and self._is_record(items[0])

    def _mapping(self, root: _Object) -> Iterator[Row]:
        check_row_count(len(root.members))
        for number, (name, value) in enumerate(root.members, 1):
            yield self._member(f"item {number}", name, value)

    def _member(self, where: str, name: str, value: object) -> Row:
        if not isinstance(value, _Object):
            return read_row(where, (name, _text(value)), _PAIR)
        if not value.has(Field.VALUE):
            problem = 'It could be one value or a group. Flatten it, or put it under "value".'
            return Row(where, problem=problem)
        named = value if value.has(Field.KEY) else _Object([("key", name), *value.members])
        return self._record(where, named)

    def _record(self, where: str, record: _Object) -> Row:
        columns = self._columns(record.names)
        if columns.contested:
            return Row(where, problem=f"Two of its members could be the {columns.contested}.")
        cells = [_text(value) for _, value in record.members]
        if any(cells[position] not in ("", "[]") for position in columns.ignored):
            self.notes["Not imported: members such as remarks, sources and links."] = None
        return read_row(where, cells, columns)

    def _is_record(self, item: object) -> bool:
        """`{"name": …, "description": …}` alone is two entries, so the names must be plain."""
        if not isinstance(item, _Object):
            return False
        columns = self._columns(item.names)
        is_plain = item.has(Field.KEY) or (item.has(Field.VALUE) and not columns.ignored)
        return columns.is_header and is_plain


def _text(value: object) -> str:
    if value is None:
        return ""
    return str(value) if isinstance(value, str) else _as_json(value, depth=1)


def _as_json(value: object, depth: int) -> str:
    if depth > _MAX_DEPTH:
        raise _too_deep()
    match value:
        case _Number():
            return str(value)
        case list():
            return "[" + ", ".join(_as_json(item, depth + 1) for item in value) + "]"
        case _Object(members):
            pairs = (f"{_as_json(k, depth)}: {_as_json(v, depth + 1)}" for k, v in members)
            return "{" + ", ".join(pairs) + "}"
        case _:
            return json.dumps(value, ensure_ascii=False)


def _fault(error: json.JSONDecodeError) -> str:
    return error.msg.removesuffix(" at").lower()


def _too_deep() -> UnreadableFile:
    return UnreadableFile(f"That JSON is nested more than {_MAX_DEPTH} levels deep. Flatten it.")
