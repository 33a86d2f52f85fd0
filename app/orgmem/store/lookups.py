"""How a key leads to its latest revision, and reading some keys without loading the rest.

Each pointer is kept twice. A write that a damaged file loses or sends astray leaves the earlier
pointer standing, whole and wrong, and only the other copy can show that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from orgmem.domain.damage import stand_in, unknown_stamp
from orgmem.domain.entries import Action, Entry, RevisionRef
from orgmem.domain.scopes import Scope
from orgmem.store.connection import Connection, Script
from orgmem.store.keyspace import Keyspace, revision_field
from orgmem.store.records import checked_words, checksum, intact, with_check

_LOOKUP = Script("lookup")

Found = Sequence[str | None]  # a key's pointer, the mirror's copy, and the revision's text


class Pointer(NamedTuple):
    entry_id: str
    revision: int
    seconds: float  # when it was made, which tells it from a namesake that a failover lost
    deleted: bool

    @classmethod
    def to(cls, entry: Entry) -> "Pointer":
        return cls(entry.id, entry.revision, entry.stamp.at.timestamp(), entry.deleted)

    @classmethod
    def read(cls, key: str, text: str | None) -> "Pointer | None":
        if not (words := checked_words(text, key)):
            return None
        entry_id, _, revision = words[0].partition(":")
        return cls(entry_id, int(revision), float(words[1]), words[2] == "deleted")

    @property
    def field(self) -> str:
        return revision_field(self.entry_id, self.revision)

    def text(self, key: str) -> str:
        state = "deleted" if self.deleted else "live"
        return with_check(f"{self.field} {self.seconds} {state}", key)

    def revision_in(self, text: str | None) -> Entry | None:
        entry = intact(Entry, text)
        return entry if entry and (entry.id, entry.revision) == self[:2] else None


@dataclass(frozen=True, slots=True)
class Wanted:
    scope: Scope
    keys: Sequence[str]


@dataclass(frozen=True, slots=True)
class Lookup:
    wanted: Wanted
    live_count: int
    latest: Mapping[str, Entry]  # by key; deleted entries too, and stand-ins for damaged ones


async def look_up(
    connection: Connection, names: Keyspace, wanted: Wanted, head_fields: Sequence[str] = ()
) -> tuple[list[str | None], int, list[Found]]:
    """Those fields of the head, the number of live entries, and what each key leads to."""
    scope = wanted.scope
    pointers = (names.live(scope), names.deleted(scope), names.mirror(scope))
    fields, live_count, found = await connection.script(
        _LOOKUP,
        [names.head, *pointers, names.revisions(scope)],
        [len(head_fields), *head_fields, *wanted.keys],
    )
    return fields, live_count, found


async def resolve(
    connection: Connection, names: Keyspace, wanted: Wanted, live_count: int, found: list[Found]
) -> Lookup:
    latest = {}
    for key, (first, copy, text) in zip(wanted.keys, found, strict=True):
        if first is None and copy is None:
            continue
        pointer = Pointer.read(key, first) if first == copy else None
        entry = pointer.revision_in(text) if pointer else None
        latest[key] = entry or await _stand_in(connection, names, wanted.scope, key, first, copy)
    return Lookup(wanted, live_count, latest)


async def _stand_in(
    connection: Connection, names: Keyspace, scope: Scope, key: str, *texts: str | None
) -> Entry:
    """The same each time, so that a card can be made against it and confirmed."""
    pointer = max(
        filter(None, (Pointer.read(key, text) for text in texts)),
        key=lambda each: each.revision,
        default=Pointer(checksum(key) * 2, 0, 0, deleted=False),
    )
    ref = RevisionRef(scope=scope, entry_id=pointer.entry_id, revision=pointer.revision)
    last_two = (revision_field(ref.entry_id, n) for n in (ref.revision, ref.revision - 1))
    remains = await connection.call("HMGET", names.revisions(scope), *last_two)
    action = Action.DELETE if pointer.deleted and len(set(texts)) == 1 else Action.UPDATE
    stamp = unknown_stamp(action, datetime.fromtimestamp(pointer.seconds, UTC))
    return stand_in(ref, key, stamp, protected=looks_protected(*remains))


def looks_protected(*texts: str | None) -> bool:
    """Damage must not lift a protection."""
    return any('"protected":true' in text for text in texts if text)
