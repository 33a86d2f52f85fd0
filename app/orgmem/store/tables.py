"""Records of one kind in a Redis hash, such as tokens under the hash of their secret."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Generic

from orgmem.domain.backups import TableKind
from orgmem.domain.snapshots import Snapshot
from orgmem.store.connection import Command, Connection, Script, plan_of
from orgmem.store.head import purged_field
from orgmem.store.keyspace import Keyspace
from orgmem.store.records import R, dump, intact, parse

_UNLESS_PURGED = Script("unless_purged", writes=True)
_MOST_ARGUMENTS = 2_000  # of one command: Lua unpacks no more than 8,000


class Table(Generic[R]):
    """A row that a decision rests on is written by `Transaction.put_row`, and not by `put`.

    A purge drops every row whose name holds the entry's id; `TableKind` says what else.
    """

    def __init__(
        self, connection: Connection, names: Keyspace, name: str, model: type[R], kind: TableKind
    ) -> None:
        self._connection = connection
        self._names = names
        self._name = name
        self._model = model
        self._kind = kind
        self.key = names.table(name)

    async def find(self, name: str) -> R | None:
        text = await self._connection.call("HGET", self.key, name)
        return parse(self._model, text) if text else None

    async def some(self, names: Sequence[str]) -> dict[str, R]:
        """Without the damaged rows, as is `all`."""
        texts = await self._connection.call("HMGET", self.key, *names) if names else []
        return self._intact(zip(names, texts, strict=True))

    async def all(self) -> dict[str, R]:
        return self._intact((await self._connection.call("HGETALL", self.key)).items())

    async def put(self, name: str, row: R, *, read: Iterable[Snapshot] = ()) -> None:
        await self.put_many({name: row}, read=read)

    async def put_many(self, rows: Mapping[str, R], *, read: Iterable[Snapshot] = ()) -> None:
        """`read` is what the rows were worked out from, as for `write_unless_purged`."""
        await write_unless_purged(self._connection, self._names, self.writes(rows), read)

    async def drop(self, name: str) -> bool:
        """True for the one caller that removed the row."""
        return bool(await self._connection.call("HDEL", self.key, name))

    def writes(self, rows: Mapping[str, R]) -> list[Command]:
        """The table is listed as it is written, so that purges and backups find it."""
        listing = ("HSET", self._names.tables, self._name, dump(self._kind))
        texts = {id_: dump(row) for id_, row in {id(row): row for row in rows.values()}.items()}
        fields = [part for name, row in rows.items() for part in (name, texts[id(row)])]
        starts = range(0, len(fields), _MOST_ARGUMENTS)
        return [listing, *(("HSET", self.key, *fields[at : at + _MOST_ARGUMENTS]) for at in starts)]

    def _intact(self, texts: Iterable[tuple[str, str | None]]) -> dict[str, R]:
        """Rows with the same text are read once, and are one object."""
        stored = {name: text for name, text in texts if text}
        rows = {text: intact(self._model, text) for text in set(stored.values())}
        return {name: row for name, text in stored.items() if (row := rows[text])}


async def table_kinds(connection: Connection, names: Keyspace) -> dict[str, TableKind]:
    """One whose kind is damaged is kept out of backups, and is swept."""
    listed = await connection.call("HGETALL", names.tables)
    safest = TableKind(quotes=True, backed_up=False)
    return {name: intact(TableKind, text) or safest for name, text in listed.items()}


async def write_unless_purged(
    connection: Connection, names: Keyspace, commands: Sequence[Command], read: Iterable[Snapshot]
) -> None:
    """A model can take so long that a purge comes and goes. What it wrote is then not kept."""
    counters = {purged_field(snapshot.scope): str(snapshot.counter) for snapshot in read}
    keys, plan = plan_of([names.head], counters, commands)
    await connection.script(_UNLESS_PURGED, keys, [plan])
