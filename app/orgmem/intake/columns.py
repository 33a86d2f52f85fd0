"""Which column holds what, by the names that people give them and by what is in them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from functools import cached_property

from orgmem import guard
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.intake.files import ColumnsUnclear
from orgmem.intake.qualifiers import is_address


class Field(StrEnum):
    KEY = "key"
    VALUE = "value"
    KIND = "kind"
    PINNED = "pinned"
    PROTECTED = "protected"
    OVERRIDES_ORG = "overrides_org"
    REVIEW_ON = "review_on"
    ACTION = "action"
    EXPECTED_REVISION = "expected_revision"
    CHAIN = "chain"
    # An export writes these four too. They describe an entry and set nothing.
    SCOPE = "scope"
    REVISION = "revision"
    UPDATED_AT = "updated_at"
    UPDATED_BY = "updated_by"
    NOTE = "note"


# Each field's names, best first: beside a `key` column, a `name` column is only a remark.
_NAMES: dict[Field, tuple[str, ...]] = {
    Field.KEY: (
        "key keys keyname clé cle clave chave chiave schlüssel sleutel ключ キー 键 鍵 키",
        "name names nom nombre nome naam имя название 名前 名称 이름",
        "term label title setting field item entry variable parameter property attribute topic "
        "subject question wallet nametag nickname alias",
        "contract contracts token asset symbol ticker",
    ),
    Field.VALUE: (
        "value values val valeur valor valore wert waarde значение 値 值 값",
        "content contents text body fact definition meaning answer description details address "
        "addresses addr url",
    ),
    Field.KIND: ("kind",),
    Field.PINNED: ("pinned pin ispinned",),
    Field.PROTECTED: ("protected protect isprotected",),
    Field.OVERRIDES_ORG: ("overridesorg",),
    Field.REVIEW_ON: ("reviewon reviewdate reviewby reviewat nextreview review",),
    Field.ACTION: ("action op operation",),
    Field.EXPECTED_REVISION: ("expectedrevision expectrevision expectedrev ifrevision",),
    Field.CHAIN: (
        "chainid networkid",
        "chain network blockchain chainname networkname chains networks",
    ),
    Field.SCOPE: ("scope",),
    Field.REVISION: ("revision rev",),
    Field.UPDATED_AT: ("updatedat",),
    Field.UPDATED_BY: ("updatedby",),
    Field.NOTE: ("note notes", "remark remarks comment comments memo"),
}
_MEANINGS = {
    name: (field, rank)
    for field, ranks in _NAMES.items()
    for rank, names in enumerate(ranks)
    for name in names.split()
}
_QUALIFIER = re.compile(
    r"(?i)\A(?:memory|entry|fact|config|setting|field|item|wallet|contract|token|account|safe"
    r"|display|public)(?=.*\w)"
)
_NAMES_ADDRESSES = re.compile(r"(?i)addr|wallet|contract|account|safe|multisig|proxy|recipient")
_PAYEES = {"receiver", "recipient", "to", "payee", "beneficiary"}
_PARTIES = _PAYEES | {"vendor", "supplier", "counterparty", "company", "partner", "customer", "who"}
_NUMBER = re.compile(r"[-+$€£ ]*\d[\d.,' ]*(?:[%kKM]| ?[A-Z]{3,4})?")
_SHOWABLE = re.compile(r"[^\W\d](?:[^\W\d]|[ ()/#.-]|\d(?!\w)){0,40}")
_DESCRIBING = (Field.KEY, Field.VALUE, Field.CHAIN, Field.NOTE)
_SAMPLED = 200
MOST_COLUMNS = 100  # that each give an entry, or that are offered as a choice


class Holds(Enum):
    NOTHING = auto()
    ADDRESSES = auto()
    NUMBERS = auto()
    TEXT = auto()


@dataclass(frozen=True, slots=True)
class Choice:
    """The columns that a person chose, each by its name or by its number from 1."""

    key: str | None = None
    value: str | None = None

    def __bool__(self) -> bool:
        return bool(self.key or self.value)

    @property
    def is_by_name(self) -> bool:
        return any(name and not name.isdigit() for name in (self.key, self.value))

    def is_named_in(self, names: Iterable[object]) -> bool:
        wanted = {fold_key(name) for name in (self.key, self.value) if name and not name.isdigit()}
        return self.is_by_name and wanted <= set(map(_folded, names))


@dataclass(frozen=True)
class Columns:
    positions: dict[Field, int]
    names: Sequence[str] = ()  # the header
    contested: Field | None = None  # two columns have an equal claim to it
    parallel: tuple[int, ...] = ()  # such as `Proxy` and `Implementation`: each gives an entry
    day_first: bool | None = None  # in review dates, if the file shows which

    @cached_property
    def others(self) -> list[int]:
        """Named, but not as anything that an entry has."""
        used = {*self.positions.values(), *self.parallel}
        return [at for at, name in enumerate(self.names) if name and at not in used]

    @property
    def is_header(self) -> bool:
        """A file that only deletes needs no values."""
        found = self.positions
        return Field.KEY in found and (Field.VALUE in found or Field.ACTION in found)

    @property
    def is_usable(self) -> bool:
        return self.is_header or bool(self.parallel)

    @cached_property
    def gives_keys(self) -> bool:
        """A column called `key` is taken at its word. Other names are made into keys."""
        at = self.positions.get(Field.KEY, len(self.names))
        return at < len(self.names) and meaning_of(self.names[at]) == (Field.KEY, 0)

    @property
    def from_export(self) -> bool:
        found = self.positions
        return (Field.REVISION in found or Field.UPDATED_AT in found) and self.gives_keys

    def describing(self) -> "Columns":
        """For a table that was not written for orgmem, whose `action` must delete nothing."""
        kept = {field: at for field, at in self.positions.items() if field in _DESCRIBING}
        return replace(self, positions=kept)


def holds(cells: Iterable[object]) -> Holds:
    """What most of a column's cells are."""
    texts = [c for c in cells if isinstance(c, str) and c.strip(" -–—").lower() not in ("", "n/a")]
    texts = texts[:: len(texts) // _SAMPLED + 1]
    if not texts:
        return Holds.NOTHING
    if 2 * sum(map(is_address, texts)) >= len(texts):
        return Holds.ADDRESSES
    is_numeric = 2 * sum(len(t) < 80 and bool(_NUMBER.fullmatch(t)) for t in texts) > len(texts)
    return Holds.NUMBERS if is_numeric else Holds.TEXT


def find_columns(names: Sequence[object]) -> Columns:
    """By their names alone."""
    claims: dict[Field, list[tuple[int, int]]] = {}
    for position, name in enumerate(names):
        if meaning := _loose_meaning_of(name):
            claims.setdefault(meaning[0], []).append((meaning[1], position))
    positions, contested = {}, None
    for field, rivals in claims.items():
        (rank, positions[field]), *others = sorted(rivals)
        if others and others[0][0] == rank and field not in (Field.CHAIN, Field.NOTE):
            contested = field
    return Columns(positions, [name if isinstance(name, str) else "" for name in names], contested)


def choose_columns(names: Sequence[object], contents: Sequence[Holds], choice: Choice) -> Columns:
    columns = find_columns(names)
    value = columns.positions.get(Field.VALUE)
    is_plain = value is not None and meaning_of(names[value]) == (Field.VALUE, 0)
    if Holds.ADDRESSES in contents and not (columns.gives_keys and is_plain):
        columns = _as_address_book(columns, contents)
    chosen = {
        field: _position(answer, columns)
        for field, answer in ((Field.KEY, choice.key), (Field.VALUE, choice.value))
        if answer
    }
    if not chosen:
        return columns
    if len(set(chosen.values())) < len(chosen):
        raise ask("The keys and the values must be in different columns.", columns)
    kept = {field: at for field, at in columns.positions.items() if at not in chosen.values()}
    contested = None if columns.contested in chosen else columns.contested
    parallel = () if choice.value else tuple(set(columns.parallel) - set(chosen.values()))
    return Columns(kept | chosen, columns.names, contested, parallel)


def names_chain(name: object) -> bool:
    return (meaning_of(name) or [None])[0] is Field.CHAIN


def names_addresses(name: object) -> bool:
    return isinstance(name, str) and _NAMES_ADDRESSES.search(name[:MAX_KEY_CHARS]) is not None


def ask(doubt: str, columns: Columns) -> ColumnsUnclear:
    labels = [_shown_name(columns, at) for at in range(len(columns.names))[:MOST_COLUMNS]]
    return ColumnsUnclear(f"{doubt} Choose the column of keys and the column of values.", labels)


def _shown_name(columns: Columns, position: int) -> str:
    """Its name if that is plainly one, and else its number: a first row may hold a secret."""
    name = columns.names[position].strip()
    is_safe = _SHOWABLE.fullmatch(name) and not guard.reasons(name, "")
    return name if is_safe and columns.names.count(name) == 1 else str(position + 1)


def meaning_of(name: object) -> tuple[Field, int] | None:
    """The field that a cell names, and how loosely: 0 is the field's own name."""
    return _MEANINGS.get(_folded(name).replace("_", ""))


def _folded(name: object) -> str:
    return fold_key(name) if isinstance(name, str) and len(name) <= MAX_KEY_CHARS else ""


def _loose_meaning_of(name: object) -> tuple[Field, int] | None:
    """Also `Wallet address`, `config_key` and `Value (required)`."""
    if not isinstance(name, str) or len(name) > MAX_KEY_CHARS:
        return None
    bare = name.partition("(")[0]
    return meaning_of(name) or meaning_of(bare) or meaning_of(_QUALIFIER.sub("", bare))


def _position(answer: str, columns: Columns) -> int:
    named = [at for at, name in enumerate(columns.names) if _folded(name) == fold_key(answer)]
    if len(named) == 1:
        return named[0]
    if re.fullmatch(r"[0-9]{1,6}", answer) and 0 < int(answer) <= len(columns.names):
        return int(answer) - 1
    raise ask("No single column has that name or number.", columns)


def _as_address_book(columns: Columns, contents: Sequence[Holds]) -> Columns:
    """Addresses are the values, whatever else is called `Value (USD)` or `Description`."""
    names = columns.names
    addresses = [at for at, held in enumerate(contents) if held is Holds.ADDRESSES]
    named = find_columns(["" if at in addresses else name for at, name in enumerate(names)])
    rival = named.positions.pop(Field.VALUE, None)
    contested: Field | None = None if named.contested is Field.VALUE else named.contested
    is_value = rival is not None and _loose_meaning_of(names[rival]) == (Field.VALUE, 0)
    if rival is not None and is_value and contents[rival] is Holds.TEXT:
        contested = Field.VALUE
    plain = [at for at in addresses if (_loose_meaning_of(names[at]) or [None])[0] is Field.VALUE]
    values = plain if len(plain) == 1 else addresses
    # In a list of payouts, the token only says what each receiver gets.
    payees = [at for at in addresses if _folded(names[at]).removesuffix("_address") in _PAYEES]
    if payees and all("token" in _folded(names[at]) for at in addresses if at not in payees):
        is_unnamed = Field.KEY not in named.positions and len(payees) < len(addresses)
        if is_unnamed:
            return Columns(named.positions | {Field.VALUE: payees[0]}, names, None, tuple(payees))
        values = payees
    free = [
        at
        for at, held in enumerate(contents)
        if held is Holds.TEXT and at not in named.positions.values() and not names_chain(names[at])
    ]
    symbols = [at for at, name in enumerate(names) if _folded(name) in ("symbol", "ticker")]
    if symbols and contents[symbols[0]] is not Holds.NOTHING and not named.gives_keys:
        named.positions[Field.KEY], contested = symbols[0], None  # what people call a token
    elif Field.KEY not in named.positions and free:
        free = [at for at in free if _folded(names[at]) in _PARTIES] or free
        named.positions[Field.KEY] = free[0]
        contested = Field.KEY if free[1:] else contested
    is_parallel = len(values) > 1 or (
        Field.KEY not in named.positions and Field.CHAIN in named.positions
    )
    positions = named.positions | {Field.VALUE: values[0]}
    return Columns(positions, names, contested, tuple(values) if is_parallel else ())
