"""One way to talk to Redis: connects on first use, reconnects, and turns faults into words."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from hashlib import sha1
from pathlib import Path
from typing import Any, TypeVar

from redis import exceptions

from orgmem.domain.errors import Misconfigured, OutOfMemory, Unreachable
from orgmem.store.servers import Client, Server

T = TypeVar("T")
Argument = str | bytes | int | float
Command = Sequence[Argument]

DEADLINE_SECONDS = 10.0
BULK_DEADLINE_SECONDS = 300.0
_PAUSES_BEFORE_RETRY = (0.0, 0.2)
_LOST = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    exceptions.ReadOnlyError,
    OSError,
)


class Script:
    def __init__(self, name: str) -> None:
        self._path = Path(__file__).with_name(f"{name}.lua")

    @cached_property
    def source(self) -> str:
        return self._path.read_text(encoding="utf-8")

    @cached_property
    def digest(self) -> str:
        return sha1(self.source.encode(), usedforsecurity=False).hexdigest()


class Connection:
    """A lost call is sent again, so everything sent through here must be safe to repeat."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self._client: Client | None = None
        self._opening = asyncio.Lock()

    async def call(self, *command: Argument) -> Any:
        return await self.run(lambda client: client.execute_command(*command))

    async def pipeline(
        self,
        commands: Sequence[Command],
        *,
        atomic: bool = False,
        seconds: float = DEADLINE_SECONDS,
    ) -> list[Any]:
        async def send(client: Client) -> list[Any]:
            pipeline = client.pipeline(transaction=atomic)
            for command in commands:
                pipeline.execute_command(*command)
            return await pipeline.execute()

        return await self.run(send, seconds) if commands else []

    async def script(
        self,
        script: Script,
        keys: Sequence[str],
        arguments: Sequence[Argument],
        seconds: float = DEADLINE_SECONDS,
    ) -> Any:
        async def send(client: Client) -> Any:
            tail = (len(keys), *keys, *arguments)
            try:
                return await client.execute_command("EVALSHA", script.digest, *tail)
            except exceptions.NoScriptError:
                return await client.execute_command("EVAL", script.source, *tail)

        return await self.run(send, seconds)

    async def run(
        self, operation: Callable[[Client], Awaitable[T]], seconds: float = DEADLINE_SECONDS
    ) -> T:
        # Redis's own error texts can quote a command's arguments, so none is passed on.
        try:
            async with asyncio.timeout(seconds):
                return await self._with_retries(operation)
        except (exceptions.AuthenticationError, exceptions.NoPermissionError):
            raise Misconfigured("Redis refused the user or password in ORGMEM_REDIS_URL.") from None
        except exceptions.OutOfMemoryError:
            raise OutOfMemory(
                "Redis is out of memory, so nothing was changed. Raise its maxmemory."
            ) from None
        except _LOST:
            raise Unreachable(
                "Memory is unreachable: Redis does not answer. A change under way may or may not "
                "have been made; it is safe to try again."
            ) from None
        except exceptions.RedisError as error:
            raise Unreachable(
                f"Memory is unreachable: Redis refused a command ({_error_code(error)}). "
                "Its log says why."
            ) from None

    async def close(self) -> None:
        await self._discard(self._client)

    async def _with_retries(self, operation: Callable[[Client], Awaitable[T]]) -> T:
        for pause in _PAUSES_BEFORE_RETRY:
            try:
                return await self._attempt(operation)
            except _LOST:
                await asyncio.sleep(pause)
        return await self._attempt(operation)

    async def _attempt(self, operation: Callable[[Client], Awaitable[T]]) -> T:
        client = self._client
        if client is None or not self.server.is_intact():
            client = await self._reopen(client)
        try:
            return await operation(client)
        except _LOST:
            await self._discard(client)
            raise

    async def _reopen(self, broken: Client | None) -> Client:
        await self._discard(broken)
        async with self._opening:
            if self._client is None:
                self._client = await self.server.open()
            return self._client

    async def _discard(self, client: Client | None) -> None:
        if client is not None and client is self._client:
            self._client = None
            await client.aclose()


def _error_code(error: exceptions.RedisError) -> str:
    """The leading capitals of a Redis error, such as MISCONF or WRONGTYPE."""
    word = str(error).partition(" ")[0]
    return word if word.isalpha() and word.isupper() else type(error).__name__
