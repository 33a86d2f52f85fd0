"""Which column holds what, by the names that people give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from orgmem.domain.keys import MAX_KEY_CHARS, fold_key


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
    # An export writes these too. They describe an entry and set nothing.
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
        "subject question wallet",
    ),
    Field.VALUE: (
        "value values val valeur valor valore wert waarde значение 値 值 값",
        "content contents text body fact definition meaning answer description details address url",
    ),
    Field.NOTE: ("note notes",),
    Field.KIND: ("kind",),
    Field.PINNED: ("pinned pin ispinned",),
    Field.PROTECTED: ("protected protect isprotected",),
    Field.OVERRIDES_ORG: ("overridesorg",),
    Field.REVIEW_ON: ("reviewon reviewdate reviewby reviewat nextreview review",),
    Field.ACTION: ("action op operation",),
    Field.EXPECTED_REVISION: ("expectedrevision expectrevision expectedrev ifrevision",),
    Field.SCOPE: ("scope",),
    Field.REVISION: ("revision rev",),
    Field.UPDATED_AT: ("updatedat",),
    Field.UPDATED_BY: ("updatedby",),
}
_MEANINGS = {
    name: (field, rank)
    for field, ranks in _NAMES.items()
    for rank, names in enumerate(ranks)
    for name in names.split()
}
_QUALIFIER = re.compile(
    r"\A(?:memory|entry|fact|config|setting|field|item|wallet|contract)(?=.*\w)", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Columns:
    positions: dict[Field, int]
    ignored: tuple[int, ...] = ()  # named, but not as anything that an entry has
    contested: Field | None = None  # two columns have an equal claim to it
    day_first: bool | None = None  # in review dates, if the file shows which

    @property
    def is_header(self) -> bool:
        """A file that only deletes needs no values."""
        found = self.positions
        return Field.KEY in found and (Field.VALUE in found or Field.ACTION in found)

    @property
    def from_export(self) -> bool:
        return Field.REVISION in self.positions or Field.UPDATED_AT in self.positions


def find_columns(names: Sequence[object]) -> Columns:
    claims: dict[Field, list[tuple[int, int]]] = {}
    for position, name in enumerate(names):
        if meaning := meaning_of(name) or meaning_of(_unqualified(name)):
            claims.setdefault(meaning[0], []).append((meaning[1], position))
    positions, contested = {}, None
    for field, rivals in claims.items():
        (rank, positions[field]), *others = sorted(rivals)
        if others and others[0][0] == rank:
            contested = field
    used = set(positions.values())
    ignored = tuple(at for at, name in enumerate(names) if name and at not in used)
    return Columns(positions, ignored, contested)


def meaning_of(name: object) -> tuple[Field, int] | None:
    """The field that a cell names, and how loosely: 0 is the field's own name."""
    if not isinstance(name, str) or len(name) > MAX_KEY_CHARS:
        return None
    return _MEANINGS.get(fold_key(name).replace("_", ""))


def _unqualified(name: object) -> object:
    """`Wallet address`, `config_key` and `Value (required)`, without what surrounds the name."""
    if not isinstance(name, str) or len(name) > MAX_KEY_CHARS:
        return name
    return _QUALIFIER.sub("", name.partition("(")[0])
