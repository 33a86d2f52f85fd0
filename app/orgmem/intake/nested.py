"""The rows in JSON, JSON Lines, YAML and TOML: flat lists, groups, and other tools' memories."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from orgmem.domain.chains import CHAINS, chain_named
from orgmem.domain.entries import MAX_REMARK_CHARS
from orgmem.domain.keys import fold_key
from orgmem.intake import trees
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
    names_chain,
)
from orgmem.intake.files import Format, UnreadableFile, some
from orgmem.intake.qualifiers import (
    TIERS,
    Qualifiers,
    Remark,
    addresses_in,
    chain_around,
    chain_label,
    is_address,
    is_filler,
    retirement_in,
)
from orgmem.intake.rows import MAX_ROWS, Naming, Row, Table, check_row_count, read_row, read_rows
from orgmem.intake.sheets import Line, Sheet, read_sheet
from orgmem.intake.trees import Member, Object, as_text

_WRAPPERS = {"entries", "items", "rows", "records", "data", "facts", "memories"}
_WRAPPERS |= {"tokens", "results", "entities", "relations"}
# For programs: too long for a note, and with addresses in them that are not the record's own.
_MACHINERY = {"abi", "args", "receipt", "bytecode", "deployedBytecode", "extensions"}
_MACHINERY |= {"sources", "links"}  # of our own exports
_LONGEST_REMARK = 200
_MOST_REMARKS = 20
_KEY_WORDS = 6
_STATUS_NAMES = {"status", "state", "note", "comment", "warning"}
_PAIR = Columns({Field.KEY: 0, Field.VALUE: 1})


@dataclass(frozen=True, slots=True)
class _Place:
    """Where a node is in the tree, and what the groups around it say of it."""

    where: str = ""
    path: tuple[str, ...] = ()
    chain: str = ""
    remarks: tuple[Remark, ...] = ()
    depth: int = 0

    def inside(self, name: str = "", number: int = 0) -> "_Place":
        trees.check_depth(self.depth + 1)
        if self.path and len(self.path[-1]) > MAX_REMARK_CHARS:
            raise UnreadableFile(f"A group's name has more than {MAX_REMARK_CHARS} characters.")
        where = f"{self.where}.{number}" if self.where else f"item {number}"
        where, path = where if number else self.where, (*self.path, name) if name else self.path
        return _Place(where, path, self.chain, self.remarks, self.depth + 1)

    def outside(self) -> "_Place":
        return replace(self, path=self.path[:-1])


def read_nested(text: str, file_format: Format, choice: Choice, stem: str) -> Table:
    reader = _Reader(choice, stem)
    match file_format:
        case Format.YAML:
            documents = [root for root in trees.parse_yaml(text) if root is not None]
            found = reader.root(documents[0] if len(documents) == 1 else documents)
        case Format.TOML:
            found = reader.root(trees.parse_toml(text))
        case _:
            found = reader.json(text, lines=file_format is Format.JSON_LINES)
    rows = list(islice(found, MAX_ROWS + 1))
    if reader.left_out:
        reader.notes.append(f"Not imported: {some(list(reader.left_out))}.")
    commented = text if file_format in (Format.YAML, Format.TOML) else ""
    return Table(rows, reader.notes, list(trees.comments_on_addresses(commented)))


class _Reader:
    def __init__(self, choice: Choice, stem: str) -> None:
        self.notes: list[str] = []
        self.left_out: dict[str, None] = {}  # the names of members, as an ordered set
        self._choice, self._stem = choice, stem
        self._choose = cache(choose_columns)  # objects mostly share their names

    def json(self, text: str, *, lines: bool) -> Iterator[Row]:
        trees.check_json_size(text)
        try:
            root = trees.parse_json(text)
        except json.JSONDecodeError as error:
            one_a_line = error.msg == "Extra data" and "\n" not in text[: error.pos].strip()
            if not (lines or one_a_line):
                raise UnreadableFile(
                    f"That is not valid JSON: {_fault(error)} at line {error.lineno}, column "
                    f"{error.colno}. JSON allows no comments and no comma after the last item."
                ) from None
            return self._lines(text)
        is_one_item = lines and isinstance(root, Object) and find_columns(root.names).is_header
        return self._item(root, _Place("item 1")) if is_one_item else self.root(root)

    def root(self, root: object) -> Iterator[Row]:
        if isinstance(root, list):
            return self._items(root, _Place())
        if not isinstance(root, Object):
            raise UnreadableFile("That file must be an object, or an array of objects.")
        if self._is_record(root) or _is_foreign_memory(root):
            return self._item(root, _Place("item 1"))
        if "abi" in root.names and is_address(as_text(root.get("address"))):  # one deployment
            return self._record(root, _Place("item 1", (self._stem,)))
        return self._wrapped(root) or self._group(root, _Place())

    def _lines(self, text: str) -> Iterator[Row]:
        lines = re.split(r"\r\n?|\n", text.rstrip())
        check_row_count(sum(map(bool, lines)))
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    item = trees.parse_json(line.strip(" \t,"))
                    yield from self._item(item, _Place(f"line {number}"))
            except json.JSONDecodeError as error:
                problem = f"It is not valid JSON: {_fault(error)} at column {error.colno}."
                yield Row(f"line {number}", problem=problem)

    def _wrapped(self, root: Object) -> Iterator[Row] | None:
        """The entries of `{"version": 1, "entries": [...]}`, or the tokens of a token list."""
        arrays = {
            name: value
            for name, value in root.members
            if isinstance(value, list) and self._holds_entries(name, value)
        }
        beside = [(name, value) for name, value in root.members if name not in arrays]
        is_token_list = "tokens" in arrays and "name" in root.names
        if not arrays or (not is_token_list and any(_has_address(value) for _, value in beside)):
            return None
        self.left_out |= {name: None for name, _ in beside if not names_chain(name)}
        items = [item for array in arrays.values() for item in array]
        return self._items(items, _qualified_by(root, _Place()))

    def _holds_entries(self, name: str, items: list[object]) -> bool:
        if name.casefold() in _WRAPPERS and all(isinstance(item, list | Object) for item in items):
            return True
        first = items[0] if items else None
        return isinstance(first, Object) and self._is_record(first) and _has(first, Field.KEY)

    def _items(self, items: list[object], place: _Place) -> Iterator[Row]:
        check_row_count(len(items))
        arrays = [item for item in items if isinstance(item, list)]
        if arrays and len(arrays) == len(items):
            lines = [Line(at, list(map(as_text, row))) for at, row in enumerate(arrays, 1) if row]
            table = read_sheet(Sheet(lines), self._choice)
            self.notes += table.notes
            yield from table.rows
        else:
            for number, item in enumerate(items, 1):
                yield from self._item(item, place.inside(number=number))

    def _item(self, item: object, place: _Place) -> Iterator[Row]:
        """One of a list: a pair, a record or a group. The first reading that fits is taken."""
        if isinstance(item, list) and len(item) == 2:
            yield read_row(place.where, list(map(as_text, item)), _PAIR)
        elif not isinstance(item, Object):
            yield Row(place.where, problem='It must be an object with a "key" and a "value".')
        elif _is_foreign_memory(item):
            yield from self._record(_as_record(item), place)
        elif len(self._columns(item).parallel) > MOST_COLUMNS:
            yield from self._group(item, place, is_item=True)
        elif len(item.members) == 1 and not meaning_of(item.names[0]):
            yield from self._member(*item.members[0], place)
        elif self._columns(item).is_usable or _is_unnamed_value(item, place):
            yield from self._record(item, place)
        elif place.path or any(isinstance(value, Object | list) for _, value in item.members):
            yield from self._group(item, place, is_item=True)
        elif place.where.endswith(" 1") and item.members:
            raise ask("It is unclear which members matter.", self._columns(item))
        elif item.members:
            yield from self._record(item, place)  # which says what it lacks

    def _group(self, group: Object, place: _Place, *, is_item: bool = False) -> Iterator[Row]:
        check_row_count(len(group.members))
        place, members = _qualified_by(group, place), list(group.members)
        if is_item:
            place, members = _named_item(group, place)
        chain_ids = _chain_ids_among(group.names)
        for number, (name, value) in enumerate(members, 1):
            label = chain_label(name) if name in chain_ids and _has_address(value) else name
            yield from self._member(label, value, place.inside(number=number))

    def _member(self, name: str, value: object, place: _Place) -> Iterator[Row]:
        """One of a group. An address book may have the address as the name."""
        inner = place.inside(name)
        if is_address(name) and isinstance(value, str) and not is_address(value):
            name, value = value, name
        if isinstance(value, Object) and value.members:
            if is_address(name) and find_columns(value.names).positions.keys() >= {Field.KEY}:
                own = [] if "address" in value.names else [("address", name)]
                yield from self._record(Object([*value.members, *own]), place)
            elif _has(value, Field.VALUE) or _has_own_address(value) or self._is_chosen(value):
                yield from self._record(value, inner, is_named=True)
            else:
                yield from self._group(value, inner)
        elif isinstance(value, list) and value and all(isinstance(v, Object) for v in value):
            yield from self._items(value, inner)
        elif isinstance(value, Object) or (place.path and as_text(value) in ("", "[]")):
            self.left_out[name] = None
        else:
            yield _placed(read_row(place.where, (name, as_text(value)), _PAIR), place)

    def _record(self, record: Object, place: _Place, *, is_named: bool = False) -> Iterator[Row]:
        """`is_named`: it is a member, and goes by that name unless it has a key of its own."""
        columns = self._columns(record)
        if columns.contested and not place.path:
            if len(set(record.names)) == len(record.names):
                raise ask(f"Two members could be the {columns.contested}.", columns)
            yield Row(place.where, problem=f"Two of its members could be the {columns.contested}.")
            return
        cells, children = self._flattened(record, columns)
        key = columns.positions.get(Field.KEY)
        # In `"USDC": {"name": "USD Coin", …}` the outer name is the better one.
        prefers_outer = is_named and not (self._choice.key or any(map(_is_chain, place.path[-1:])))
        if is_named and columns.gives_keys:
            place = place.outside()
        elif place.path and not columns.parallel and (key is None or prefers_outer):
            key, cells = len(cells), [*cells, place.path[-1]]
            columns = replace(columns, positions=columns.positions | {Field.KEY: key})
            place = place.outside()
        if place.path and not columns.gives_keys:
            columns = columns.describing()
        yield from (_placed(row, place) for row in read_rows(place.where, cells, columns))
        for number, (name, value) in enumerate(children, 1):
            own = _qualified_by(record, place).inside("" if key is None else cells[key], number)
            yield from self._member(name, value, own)

    def _flattened(self, record: Object, columns: Columns) -> tuple[list[str], list[Member]]:
        """Its members as a row's cells, and apart from those the ones that hold further entries."""
        cells, children = [as_text(value) for _, value in record.members], []
        for at in columns.others:
            name, value = record.members[at]
            if name not in _MACHINERY and _has_entries(value):
                cells[at] = ""
                children.append((name, value))
            elif name in _MACHINERY or len(cells[at]) > _LONGEST_REMARK:
                if cells[at] not in ("", "[]", "{}"):
                    self.left_out[name] = None
                cells[at] = _flags_in(value)
            elif isinstance(value, list):
                cells[at] = ", ".join(map(as_text, value))
        return cells, children

    def _columns(self, record: Object) -> Columns:
        contents = tuple(
            holds([value]) if isinstance(value, str) else Holds.NOTHING
            for _, value in record.members
        )
        applies = self._is_chosen(record) or not self._choice.is_by_name
        return self._choose(record.names, contents, self._choice if applies else Choice())

    def _is_chosen(self, record: Object) -> bool:
        return self._choice.is_named_in(record.names)

    def _is_record(self, item: Object) -> bool:
        """`{"name": …, "description": …}` alone is two entries, so the names must be plain."""
        columns = find_columns(item.names)
        is_plain = _has(item, Field.KEY) or (_has(item, Field.VALUE) and not columns.others)
        return self._is_chosen(item) or (columns.is_header and (is_plain or _has_own_address(item)))


def _placed(row: Row, place: _Place) -> Row:
    """The groups around a row go into its name, a chain first and `contracts` or the like not."""
    if not (row.request and row.about):
        return row
    has_address = bool(addresses_in(row.value))
    parts, chain = [*place.path, row.request.key], row.about.chain or place.chain * has_address
    chains = _chains_among(parts) if has_address and place.path else []
    parts = [part for part in parts if part not in chains]
    parents = (*map(chain_label, chains), *row.about.parents)
    if parts[1:] and parts[-1] != row.request.key and is_filler(parts[-1]):
        del parts[-1]  # as in Vault, contracts, Base
    telling = [part for part in parts[:-1] if not is_filler(part)]
    fillers = tuple(part for part in parts[:-1] if is_filler(part))
    about = Qualifiers(chain, (*fillers, *parents), (*place.remarks, *row.about.remarks))
    request = replace(row.request, key=" ".join([*telling, parts[-1]]))
    naming = Naming.LAYOUT if place.path else row.naming
    return replace(row, request=request, about=about, naming=naming)


def _chains_among(path: Sequence[str]) -> list[str]:
    """None if they would leave no name, or are two chains, as in the path to a bridge."""
    chains = [part for part in path if _is_chain(part)]
    families = set(map(fold_key, chains)) - set(TIERS)
    return chains if len(chains) < len(path) and len(families) <= 1 else []


def _named_item(item: Object, place: _Place) -> tuple[_Place, list[Member]]:
    """A list's item goes by its name. If it holds addresses, its other members describe those."""
    members = list(item.members)
    at = find_columns(item.names).positions.get(Field.KEY)
    at = item.names.index("symbol") if "symbol" in item.names else at
    if at is not None and isinstance(name := members[at][1], str) and not is_address(name):
        place = replace(place, path=(*place.path, name))
        del members[at]
    if not _has_address(item):
        return place, members
    short = [
        (name, value)
        for name, value in members[:_MOST_REMARKS]
        if not _has_address(value) and len(as_text(value)) <= _LONGEST_REMARK
    ]
    remarks = (Remark(n, text) for n, v in short if (text := as_text(v)) and not names_chain(n))
    place = replace(place, remarks=(*place.remarks, *remarks))
    return place, [member for member in members if member not in short]


def _chain_ids_among(names: Sequence[str]) -> set[str]:
    """`{"1": …, "10": …}` goes by chain, and `{"1": …, "2": …}` only counts."""
    ids = {name for name in names if name.startswith("eip155:")}
    if "0" in names or "2" in names:
        return ids
    numbers = [name for name in names if name.isdigit()]
    are_all_ids = len(numbers) == len(names)
    return ids | {name for name in numbers if are_all_ids or chain_named(name) in CHAINS}


def _is_chain(name: str) -> bool:
    """`eth` and `op` may as well be tokens."""
    return bool(chain_around([name])) and (bool(chain_named(name)) or fold_key(name) == "testnet")


def _qualified_by(group: Object, place: _Place) -> _Place:
    """A group's `chainId`, or its `deprecated: true`, holds for all that is in it."""
    for name, value in group.members:
        if isinstance(value, str | bool) and len(text := as_text(value)) <= _LONGEST_REMARK:
            if names_chain(name) and not (place.chain.isdigit() and not text.isdigit()):
                place = replace(place, chain=text)
            elif _is_status(name, text):
                remarks = (*place.remarks[-_MOST_REMARKS:], Remark(name, text))
                place = replace(place, remarks=remarks)
    return place


def _is_status(name: str, text: str) -> bool:
    says_so = text in ("true", "false") or name.strip("_").lower() in _STATUS_NAMES
    return says_so and bool(retirement_in(Remark(name, text), of_address=True))


def _flags_in(value: object) -> str:
    """Of what is left out, a warning stays."""
    members: Iterable[Member] = value.members if isinstance(value, Object) else ()
    flags = ((name, as_text(it)) for name, it in members if isinstance(it, str | bool))
    return ", ".join(f"{name} {text}" for name, text in flags if _is_status(name, text))


def _has(item: Object, field: Field) -> bool:
    """Whether a member goes by the field's own name."""
    return (field, 0) in map(meaning_of, item.names)


def _has_own_address(item: Object) -> bool:
    return any(
        isinstance(value, str)
        and re.fullmatch(r"(?i)(?:contract|token)?_?addr(?:ess)?", name)
        and is_address(value)
        for name, value in item.members
    )


def _is_unnamed_value(item: Object, place: _Place) -> bool:
    return bool(place.path) and _has_own_address(item)


def _has_address(node: object, depth: int = 0) -> bool:
    trees.check_depth(depth)
    if isinstance(node, str):
        return is_address(node)
    below: Sequence[object] = node if isinstance(node, list) else ()
    if isinstance(node, Object):
        below = [part for member in node.members for part in member]
    return any(_has_address(each, depth + 1) for each in below)


def _has_entries(node: object) -> bool:
    if isinstance(node, list):
        return bool(node) and all(isinstance(item, Object) for item in node)
    return isinstance(node, Object) and _has_address(node)


def _is_foreign_memory(item: Object) -> bool:
    names = set(item.names)
    is_mem0 = isinstance(item.get("memory"), str) and bool(names & {"id", "user_id", "hash"})
    return is_mem0 or names >= {"name", "observations"} or names >= {"from", "to", "relationType"}


def _as_record(memory: Object) -> Object:
    """mem0 keeps sentences. The MCP memory server keeps entities, and relations between them."""
    own = {"type", "name", "observations", "from", "to", "relationType", "memory", "id", "hash"}
    if isinstance(observations := memory.get("observations"), list):
        name = as_text(memory.get("name"))
        value = "\n".join(map(as_text, observations)) or as_text(memory.get("entityType"))
    else:
        parts = ("from", "relationType", "to") if "relationType" in memory.names else ("memory",)
        value = " ".join(as_text(memory.get(part)) for part in parts)
        words = [word for word in value.split() if not addresses_in(word)]
        name = " ".join(words if parts[1:] else words[:_KEY_WORDS])
    rest = [(n, v) for n, v in memory.members if n not in own and not meaning_of(n)]
    return Object([("name", name), ("value", value), *rest])


def _fault(error: json.JSONDecodeError) -> str:
    return error.msg.removesuffix(" at").lower()
