"""The head of a store: who it is, and each scope's counter and settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from orgmem.domain.records import FORMAT, check_format
from orgmem.domain.scopes import ORG, Scope, ScopeSettings
from orgmem.domain.snapshots import ScopeState
from orgmem.store.connection import Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.lookups import Lookup, Wanted, look_up
from orgmem.store.records import parse

_COUNTER = "counter:"


def counter_field(scope: Scope) -> str:
    return _COUNTER + scope


def settings_field(scope: Scope) -> str:
    return f"settings:{scope}"


@dataclass(frozen=True, slots=True)
class Head:
    """What one decision read. A transaction commits only while all of it still holds."""

    store_id: str  # empty until the first write
    workspace_id: str  # empty until the first `serve`
    states: Mapping[Scope, ScopeState]
    lookup: Lookup | None = None  # entries that were read in the same round trip

    @classmethod
    def from_fields(cls, fields: Mapping[str, str | None], scopes: Iterable[Scope]) -> "Head":
        check_format(int(fields.get("format") or FORMAT))
        states = {
            scope: ScopeState(
                scope,
                int(fields.get(counter_field(scope)) or 0),
                _settings(fields.get(settings_field(scope)) or "{}"),
            )
            for scope in scopes
        }
        return cls(fields.get("id") or "", fields.get("workspace") or "", states)

    @property
    def org_settings(self) -> ScopeSettings:
        return self.states[ORG].settings

    def expected_fields(self) -> dict[str, str]:
        """Settings are not among them: changing one raises its scope's counter."""
        return {
            "id": self.store_id,
            "format": str(FORMAT) if self.store_id else "",
            "workspace": self.workspace_id,
            **{counter_field(s): str(state.counter or "") for s, state in self.states.items()},
        }


class Heads:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names

    async def read(self, scopes: Iterable[Scope] = (), along: Wanted | None = None) -> Head:
        """One round trip. Always includes the org, whose settings bear on every scope."""
        wanted = dict.fromkeys((ORG, *scopes))
        fields = [
            "id",
            "format",
            "workspace",
            *map(counter_field, wanted),
            *map(settings_field, wanted),
        ]
        if along is None:
            texts = await self._connection.call("HMGET", self._names.head, *fields)
            return Head.from_fields(dict(zip(fields, texts, strict=True)), wanted)
        texts, live_count, revisions = await look_up(self._connection, self._names, along, fields)
        head = Head.from_fields(dict(zip(fields, texts, strict=True)), wanted)  # checks the format
        return replace(head, lookup=Lookup.parse(along, live_count, revisions))

    async def scopes(self) -> list[Scope]:
        """Every scope that has ever been written to."""
        return scopes_among(await self._connection.call("HKEYS", self._names.head))


def scopes_among(fields: Iterable[str]) -> list[Scope]:
    return sorted(Scope(f.removeprefix(_COUNTER)) for f in fields if f.startswith(_COUNTER))


@lru_cache(maxsize=1_024)
def _settings(text: str) -> ScopeSettings:
    return parse(ScopeSettings, text)
