"""JSON, YAML and TOML as one kind of tree. Scalars stay as typed, so `1.10` stays `1.10`."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from orgmem.domain.retirement import is_danger, retirement
from orgmem.intake.files import MAX_FILE_BYTES, UnreadableFile
from orgmem.intake.qualifiers import addresses_in, chain_around
from orgmem.intake.sheets import check_cell_count

MAX_DEPTH = 32

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_LITERAL = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?|true|false")
_COMMENT = re.compile(r"(?:\A|\s)#++\s*+(.*)")
_OF_SEVERAL = re.compile(r"(?i)\b(?:these|those|all|both|below|following|are|were|\w{3,}[^s\W]s)\b")
_HEX = re.compile(r"\b0x([0-9a-fA-F]++)")
_DOTTED_KEY = re.compile(r"""(?:\.[\w"' \t-]++){200}""")  # tomllib takes quadratic time over one

Member = tuple[str, object]


class Literal(str):
    """A number, or true or false, as it was typed."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Object:
    """Keeps the repeated names that a dict would silently drop."""

    members: Sequence[Member]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.members)

    def get(self, name: str) -> object:
        return next((value for each, value in self.members if each == name), None)


_DECODER = json.JSONDecoder(
    object_pairs_hook=Object,
    parse_int=Literal,
    parse_float=Literal,
    parse_constant=Literal,
    strict=False,  # a line break typed inside a string means just that
)


def looks_like_json(text: str) -> bool:
    return re.match(r'\s*(?:(?:\[\s*)?[{[]\s*"|(?:\[\s*\]|\{\s*\})\s*\Z)', text) is not None


def check_json_size(text: str) -> None:
    check_cell_count(_STRING.sub("", text).count(","))  # before each becomes an object


def parse_json(text: str) -> object:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise too_deep() from None


def parse_toml(text: str) -> object:
    if _DOTTED_KEY.search(text):
        raise too_deep()
    check_cell_count(text.count("=") + text.count(","))
    # To TOML, an address without quotes is an integer. A second reading, with a 1 before
    # each hex number, shows which integers those were and how they were typed.
    typed = {int(f"1{found[1]}", 16): found[0] for found in _HEX.finditer(text)}
    try:
        root = tomllib.loads(text, parse_float=Literal)
        marked = tomllib.loads(_HEX.sub(r"0x1\1", text)) if typed else root
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:  # its text may quote a key
        line = re.search(r"\(at line (\d+)", str(error))
        raise UnreadableFile(
            f"That is not valid TOML{f', at line {line[1]}' if line else ''}."
        ) from None

    def convert(node: Any, twin: Any, depth: int) -> object:
        check_depth(depth)
        match node:
            case dict():
                values = convert(list(node.values()), list(twin.values()), depth)
                return Object(list(zip(node, cast("list[object]", values), strict=True)))
            case list():
                return [convert(*pair, depth + 1) for pair in zip(node, twin, strict=True)]
            case str() | bool():
                return node
            case int():
                return Literal(node) if node == twin else typed.get(twin, hex(node))
            case _:
                return str(node)  # a date or a time

    return convert(root, marked, 0)


def parse_yaml(text: str) -> list[object]:
    """Each of the file's documents. Built from events, so that no tag is ever run."""
    import yaml  # slow to import

    builder = _YamlBuilder()
    try:
        events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return list(builder.until_end(iter(events), depth=0))
    except yaml.YAMLError as error:  # its text quotes the file
        mark = getattr(error, "problem_mark", None)
        raise UnreadableFile(
            f"That is not valid YAML{f', at line {mark.line + 1}' if mark else ''}."
        ) from None


class _YamlBuilder:
    """An alias counts as a copy of what it stands for, so that a few cannot make millions."""

    def __init__(self) -> None:
        self._anchors: dict[str, tuple[object, int, int]] = {}
        self._cells = self._characters = 0

    def until_end(self, events: Iterator[Any], depth: int) -> Iterator[object]:
        check_depth(depth)
        for event in events:
            kind, before = type(event).__name__, (self._cells, self._characters)
            node: object
            match kind:
                case "SequenceEndEvent" | "MappingEndEvent":
                    return
                case "AliasEvent":
                    yield self._alias(event.anchor)
                    continue
                case "ScalarEvent":
                    node = _yaml_scalar(event.value, is_plain=not event.style)
                case "SequenceStartEvent":
                    node = list(self.until_end(events, depth + 1))
                case "MappingStartEvent":
                    node = _yaml_mapping(list(self.until_end(events, depth + 1)))
                case _:
                    continue
            self._count(1, len(node) if isinstance(node, str) else 0)
            if event.anchor:
                size = (self._cells - before[0], self._characters - before[1])
                self._anchors[event.anchor] = (node, *size)
            yield node

    def _alias(self, anchor: str) -> object:
        if anchor not in self._anchors:
            raise UnreadableFile("That YAML uses an alias before its anchor, or inside it.")
        node, cells, characters = self._anchors[anchor]
        self._count(cells, characters)
        return node

    def _count(self, cells: int, characters: int) -> None:
        self._cells, self._characters = self._cells + cells, self._characters + characters
        check_cell_count(self._cells)
        if self._characters > MAX_FILE_BYTES:
            raise UnreadableFile("That YAML's aliases expand to too much text to read safely.")


def _yaml_scalar(text: str, *, is_plain: bool) -> str | None:
    if is_plain and text in ("", "~", "null"):
        return None
    return Literal(text) if is_plain and _LITERAL.fullmatch(text) else text


def _yaml_mapping(nodes: Sequence[object]) -> Object:
    members = [(as_text(name), value) for name, value in zip(nodes[::2], nodes[1::2], strict=True)]
    own = [member for member in members if member[0] != "<<"]
    taken = {name for name, _ in own}
    for merged in (value for name, value in members if name == "<<"):
        for other in merged if isinstance(merged, list) else [merged]:
            if isinstance(other, Object):
                own += [member for member in other.members if member[0] not in taken]
                taken.update(other.names)
    return Object(own)


def comments_on_addresses(text: str) -> Iterator[tuple[str, str]]:
    """In YAML and TOML: the comment beside an address, and the one above it.

    A warning or a chain holds for all the lines down to an empty one. But "compromised", with no
    empty line before it and no plural in it, speaks only of the next member.
    """
    above, was_comment, follows_code = "", False, False
    member_indent = None  # of the one member that `above` speaks of
    for line in text.splitlines():
        comment = _COMMENT.search(line)
        code, said = (line[: comment.start()], comment[1].strip()) if comment else (line, "")
        indent = len(code) - len(code.lstrip())
        if not code.strip():
            above = f"{above if was_comment else ''} {said}".strip()[:1_000] if comment else ""
            was_comment, follows_code, member_indent = True, follows_code and bool(comment), None
            continue
        if member_indent is not None and indent <= member_indent:
            above = ""
        for address in addresses_in(code):
            yield from ((address, remark) for remark in (said, above) if remark)
        if was_comment and not (retirement(above) or chain_around([above])):
            above = ""
        elif was_comment and follows_code and is_danger(above) and not _OF_SEVERAL.search(above):
            member_indent = None if code.lstrip().startswith("[") else indent  # a TOML table
        was_comment, follows_code = False, True


def as_text(node: object) -> str:
    if node is None:
        return ""
    return str(node) if isinstance(node, str) else _as_json(node, depth=1)


def _as_json(node: object, depth: int) -> str:
    check_depth(depth)
    match node:
        case Literal():
            return str(node)
        case list():
            return "[" + ", ".join(_as_json(item, depth + 1) for item in node) + "]"
        case Object(members):
            pairs = (f"{_as_json(k, depth)}: {_as_json(v, depth + 1)}" for k, v in members)
            return "{" + ", ".join(pairs) + "}"
        case _:
            return json.dumps(node, ensure_ascii=False)


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise too_deep()


def too_deep() -> UnreadableFile:
    return UnreadableFile(f"That file is nested more than {MAX_DEPTH} levels deep. Flatten it.")
