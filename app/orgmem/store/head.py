"""The head of a store: who it is, and each scope's counter and settings."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from orgmem.domain.damage import Damaged
from orgmem.domain.records import FORMAT, check_format
from orgmem.domain.scopes import ORG, Scope, ScopeSettings
from orgmem.domain.snapshots import ScopeState
from orgmem.store.connection import Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.lookups import Lookup, Wanted, look_up, resolve
from orgmem.store.records import checked_words, checksum, intact, with_check

IDENTITY = ("id", "format", "workspace", "check")
_COUNTER = "counter:"

Fields = Mapping[str, str | None]


def counter_field(scope: Scope) -> str:
    return _COUNTER + scope


def settings_field(scope: Scope) -> str:
    return f"settings:{scope}"


def spare_field(scope: Scope) -> str:
    """A second copy of the settings, from which a repair restores them."""
    return f"spare:{scope}"


def purged_field(scope: Scope) -> str:
    """The scope's counter at its last purge."""
    return f"purged:{scope}"


def identity(store_id: str, workspace_id: str) -> dict[str, str]:
    check = checksum(f"{store_id} {workspace_id}")
    return dict(zip(IDENTITY, (store_id, str(FORMAT), workspace_id, check), strict=True))


def has_sound_identity(fields: Fields) -> bool:
    """Raises for a newer format, about which nothing can be said."""
    found = tuple(map(fields.get, IDENTITY))
    return _is_sound(*found) if any(found) else not any(fields.values())


@lru_cache
def _is_sound(store_id: str | None, version: str | None, *rest: str | None) -> bool:
    if version and version.isdecimal():
        check_format(int(version))
    return (store_id, version, *rest) == (*identity(store_id or "", rest[0] or "").values(),)


def is_format_1(fields: Fields) -> bool:
    return fields.get("format") == "1" and not fields.get("check")


class Tally(NamedTuple):
    """What a scope's last commit left, by which anything that has changed since shows."""

    counter: int = 0
    audit_length: int = 0
    settings_check: str = checksum("")

    @classmethod
    def read(cls, scope: Scope, text: str | None) -> "Tally | None":
        if not text:
            return cls()
        words = checked_words(text, scope)
        return cls(int(words[0]), int(words[1]), words[2]) if words else None

    def text(self, scope: Scope) -> str:
        return with_check(f"{self.counter} {self.audit_length} {self.settings_check}", scope)


@dataclass(frozen=True, slots=True)
class Head:
    """What one decision read. A transaction commits only while all of it still holds."""

    store_id: str  # empty until the first write
    workspace_id: str  # empty until the first `serve`
    states: Mapping[Scope, ScopeState]
    tallies: Mapping[Scope, Tally]
    expected: Mapping[str, str]  # as read. Changing a setting raises its scope's counter.
    lookup: Lookup | None = None  # entries that were read in the same round trip

    @classmethod
    def from_fields(cls, fields: Fields, scopes: Iterable[Scope], lookup: Lookup | None) -> "Head":
        if not has_sound_identity(fields):
            raise Damaged.because("The record of whose memory this is has been damaged.")
        states, tallies = {}, {}
        for scope in scopes:
            states[scope], tallies[scope] = _state(
                scope, fields.get(counter_field(scope)), fields.get(settings_field(scope))
            )
        return cls(
            fields.get("id") or "",
            fields.get("workspace") or "",
            states,
            tallies,
            expected_of(fields, states),
            lookup,
        )

    @property
    def org_settings(self) -> ScopeSettings:
        return self.states[ORG].settings


def expected_of(fields: Fields, scopes: Iterable[Scope]) -> dict[str, str]:
    names = ("format", "check", *map(counter_field, scopes))
    return {name: fields.get(name) or "" for name in names}


class Heads:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names

    async def read(self, scopes: Iterable[Scope] = (), along: Wanted | None = None) -> Head:
        """One round trip. Always includes the org, whose settings bear on every scope."""
        connection, wanted = self._connection, dict.fromkeys((ORG, *scopes))
        names = [*IDENTITY, *map(counter_field, wanted), *map(settings_field, wanted)]
        if along is None:
            texts = await connection.call("HMGET", self._names.head, *names)
        else:
            texts, live_count, found = await look_up(connection, self._names, along, names)
        fields = dict(zip(names, texts, strict=True))
        if is_format_1(fields):  # begun by an older orgmem since we connected; connecting migrates
            await connection.close()
            return await self.read(wanted, along)
        lookup = await resolve(connection, self._names, along, live_count, found) if along else None
        return Head.from_fields(fields, wanted, lookup)

    async def project_names(self) -> dict[Scope, str]:
        """As in each project's settings, and so empty where none is set."""
        names = await self._connection.call("HGETALL", self._names.projects)
        return {scope: names[scope] for scope in scopes_in(names)}

    async def scopes(self) -> list[Scope]:
        """Every scope that has ever been written to."""
        return scopes_among(await self._connection.call("HKEYS", self._names.head))


def scopes_among(fields: Iterable[str]) -> list[Scope]:
    return scopes_in(field.removeprefix(_COUNTER) for field in fields if field.startswith(_COUNTER))


def scopes_in(names: Iterable[str]) -> list[Scope]:
    scopes = []
    for name in names:
        with suppress(ValueError):  # a damaged name, whose scope a survey finds by other means
            scopes.append(Scope(name))
    return sorted(scopes)


@lru_cache(maxsize=1_024)
def _state(scope: Scope, tally_text: str | None, text: str | None) -> tuple[ScopeState, Tally]:
    tally, (settings, check) = Tally.read(scope, tally_text), _settings(text or "")
    if tally is None or settings is None or tally.settings_check != check:
        raise Damaged.because(f"The stored settings of {scope.kind} memory are damaged.")
    return ScopeState(scope, tally.counter, settings), tally


@lru_cache(maxsize=1_024)
def _settings(text: str) -> tuple[ScopeSettings | None, str]:
    return intact(ScopeSettings, text) if text else ScopeSettings(), checksum(text)
