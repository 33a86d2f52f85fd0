"""The head of a store: who it is, and how far each scope has come."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from orgmem.domain.format import FORMAT, check_format
from orgmem.domain.scopes import ORG, Scope, ScopeSettings
from orgmem.domain.snapshots import ScopeState
from orgmem.store.connection import Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.records import parse

_COUNTER = "counter:"
_DEFAULT_SETTINGS = "{}"


def counter_field(scope: Scope) -> str:
    return _COUNTER + scope


@dataclass(frozen=True, slots=True)
class Head:
    """What one decision read. A transaction commits only while all of it still holds."""

    store_id: str  # empty until the first write
    workspace_id: str  # empty until the first `serve`
    states: Mapping[Scope, ScopeState]

    @property
    def org_settings(self) -> ScopeSettings:
        return self.states[ORG].settings

    def as_fields(self) -> dict[str, str]:
        return {
            "id": self.store_id,
            "format": str(FORMAT) if self.store_id else "",
            "workspace": self.workspace_id,
            **{counter_field(s): str(state.counter or "") for s, state in self.states.items()},
        }


class Heads:
    """Reads the head in one round trip, and settings only when their scope's counter has moved."""

    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names
        self._known: dict[Scope, ScopeState] = {}

    async def read(self, scopes: Iterable[Scope] = ()) -> Head:
        """Always includes the org, whose settings bear on every scope."""
        wanted = list(dict.fromkeys((ORG, *scopes)))
        store_id, version, workspace_id, *counters = await self._connection.call(
            "HMGET", self._names.head, "id", "format", "workspace", *map(counter_field, wanted)
        )
        check_format(int(version or FORMAT))
        states: dict[Scope, ScopeState] = {}
        for scope, text in zip(wanted, counters, strict=True):
            counter, known = int(text or 0), self._known.get(scope)
            states[scope] = (
                known if known and known.counter == counter else await self._load(scope, counter)
            )
        return Head(store_id or "", workspace_id or "", states)

    async def scopes(self) -> list[Scope]:
        """Every scope that has ever been written to."""
        return scopes_among(await self._connection.call("HKEYS", self._names.head))

    async def _load(self, scope: Scope, counter: int) -> ScopeState:
        # Read after the counter, so never older than it. If newer, no commit can rest on the pair.
        text = await self._connection.call("HGET", self._names.settings, scope) if counter else None
        state = ScopeState(scope, counter, parse(ScopeSettings, text or _DEFAULT_SETTINGS))
        self._known[scope] = state
        return state


def scopes_among(fields: Iterable[str]) -> list[Scope]:
    return sorted(Scope(f.removeprefix(_COUNTER)) for f in fields if f.startswith(_COUNTER))
