"""Reads agents' tokens, which are kept under the hash of their secret."""

from orgmem.domain.tokens import Token
from orgmem.store.connection import Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.records import parse


class TokenTable:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names

    async def find(self, digest: str) -> Token | None:
        text = await self._connection.call("HGET", self._names.tokens, digest)
        return parse(Token, text) if text else None

    async def by_digest(self) -> dict[str, Token]:
        texts = await self._connection.call("HGETALL", self._names.tokens)
        return {digest: parse(Token, text) for digest, text in texts.items()}
