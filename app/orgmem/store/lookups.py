"""Reads some keys of a scope without loading the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orgmem.domain.entries import Entry
from orgmem.domain.scopes import Scope
from orgmem.store.connection import Connection, Script
from orgmem.store.keyspace import Keyspace
from orgmem.store.records import parse

_LOOKUP = Script("lookup")


@dataclass(frozen=True, slots=True)
class Wanted:
    scope: Scope
    keys: Sequence[str]


@dataclass(frozen=True, slots=True)
class Lookup:
    wanted: Wanted
    live_count: int
    latest: Mapping[str, Entry]  # by key; deleted entries too

    @classmethod
    def parse(cls, wanted: Wanted, live_count: int, texts: Sequence[str | None]) -> "Lookup":
        found = zip(wanted.keys, texts, strict=True)
        return cls(
            wanted, live_count, {k: parse(Entry, text) for k, text in found if text is not None}
        )


async def look_up(
    connection: Connection, names: Keyspace, wanted: Wanted, head_fields: Sequence[str] = ()
) -> tuple[list[str | None], int, list[str | None]]:
    """Those fields of the head, the number of live entries, and each key's latest revision."""
    scope = wanted.scope
    fields, live_count, texts = await connection.script(
        _LOOKUP,
        [names.head, names.live(scope), names.deleted(scope), names.revisions(scope)],
        [len(head_fields), *head_fields, *wanted.keys],
    )
    return fields, live_count, texts
