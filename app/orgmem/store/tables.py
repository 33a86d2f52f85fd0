"""Records of one kind in a Redis hash, such as tokens under the hash of their secret."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from orgmem.domain.records import Record
from orgmem.store.connection import Connection
from orgmem.store.records import parse

R = TypeVar("R", bound=Record)


class Table(Generic[R]):
    """A row that a decision rests on is written by `Transaction.put_row`, and not by `put`."""

    def __init__(self, connection: Connection, key: str, model: type[R]) -> None:
        self._connection = connection
        self._model = model
        self.key = key

    async def find(self, name: str) -> R | None:
        return (await self.some([name])).get(name)

    async def some(self, names: Sequence[str]) -> dict[str, R]:
        texts = await self._connection.call("HMGET", self.key, *names) if names else []
        return {n: parse(self._model, text) for n, text in zip(names, texts, strict=True) if text}

    async def all(self) -> dict[str, R]:
        texts = await self._connection.call("HGETALL", self.key)
        return {name: parse(self._model, text) for name, text in texts.items()}

    async def put(self, name: str, row: R) -> None:
        await self._connection.call("HSET", self.key, name, self.text_of(row))

    async def drop(self, name: str) -> bool:
        """True for the one caller that removed the row."""
        return bool(await self._connection.call("HDEL", self.key, name))

    def text_of(self, row: R) -> str:
        return row.model_dump_json(exclude_defaults=True)
