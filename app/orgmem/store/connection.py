"""One way to talk to Redis: connects on first use, reconnects, and turns faults into words."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import cached_property
from hashlib import sha1
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import to_json
from redis import exceptions

from orgmem.domain.damage import Damaged, DiskFull
from orgmem.domain.errors import Error, Misconfigured, OutOfMemory, Unreachable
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
_FINAL = (TimeoutError, exceptions.AuthenticationError)
_READS = frozenset(
    """EXISTS GET HEXISTS HGET HGETALL HKEYS HLEN HMGET HVALS LINDEX LLEN LRANGE MGET PEXPIRETIME
    PTTL SCARD SMEMBERS TTL TYPE XLEN XRANGE ZCARD ZRANGE ZRANGEBYSCORE ZREVRANGEBYSCORE
    ZSCORE""".split()  # noqa: SIM905
)
_FORBIDDEN_IN_SCRIPT = re.compile("ACL failure|The user executing the script")
_NO_ANSWER = (
    "Memory is unreachable: Redis does not answer. A change under way may or may not have been "
    "made; it is safe to try again."
)


class Script:
    def __init__(self, name: str, *, writes: bool = False) -> None:
        self._path = Path(__file__).with_name(f"{name}.lua")
        self.writes = writes

    @cached_property
    def source(self) -> str:
        return self._path.read_text(encoding="utf-8")

    @cached_property
    def digest(self) -> str:
        return sha1(self.source.encode(), usedforsecurity=False).hexdigest()


def plan_of(
    first_keys: Sequence[str], conditions: Mapping[str, str], commands: Iterable[Command]
) -> tuple[list[str], bytes]:
    """The keys and the JSON with which a script checks these conditions and runs these commands."""
    index_of: dict[str, int] = {}
    indexed = [
        (name, index_of.setdefault(str(key), len(first_keys) + len(index_of) + 1), *map(str, rest))
        for name, key, *rest in commands
    ]
    return [*first_keys, *index_of], to_json([conditions, indexed])


class Connection:
    """A lost call is sent again, so everything sent through here must be safe to repeat.

    `admit` is run on each new connection, before anything else may use it.
    """

    def __init__(
        self, server: Server, admit: Callable[["Connection"], Awaitable[None]] | None = None
    ) -> None:
        self.server = server
        self._admit = admit
        self._client: Client | None = None
        self._opening: asyncio.Task[Client] | None = None

    async def call(self, *command: Argument) -> Any:
        writes = 0 if command[0] in _READS else _size(command)
        return await self.run(lambda client: client.execute_command(*command), writes=writes)

    async def pipeline(
        self,
        commands: Sequence[Command],
        *,
        atomic: bool = False,
        seconds: float = DEADLINE_SECONDS,
        lenient: bool = False,
    ) -> list[Any]:
        """If `lenient`, a command that fails has its error for an answer."""

        async def send(client: Client) -> list[Any]:
            pipeline = client.pipeline(transaction=atomic)
            for command in commands:
                pipeline.execute_command(*command)
            return await pipeline.execute(raise_on_error=not lenient)

        writes = sum(_size(command) for command in commands if command[0] not in _READS)
        return await self.run(send, seconds, writes=writes) if commands else []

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

        return await self.run(send, seconds, writes=_size(arguments) if script.writes else 0)

    async def scan(self, prefix: str) -> list[str]:
        """Every key that starts so. It walks the whole server, so it is for rare work."""

        async def walk(client: Client) -> list[str]:
            return sorted({key async for key in client.scan_iter(f"{prefix}*", count=1_000)})

        return await self.run(walk, BULK_DEADLINE_SECONDS)

    async def run(
        self,
        operation: Callable[[Client], Awaitable[T]],
        seconds: float = DEADLINE_SECONDS,
        *,
        writes: int = 0,
    ) -> T:
        """`writes` is about how many bytes it adds to the server's files."""
        if writes:
            self.server.check_room(writes)
        try:
            for pause in _PAUSES_BEFORE_RETRY:
                try:
                    return await self._attempt(operation, seconds)
                except _FINAL:
                    raise
                except _LOST:
                    await asyncio.sleep(pause)
            return await self._attempt(operation, seconds)
        except (exceptions.RedisError, *_LOST) as error:
            raise _in_words(error) from None

    async def close(self) -> None:
        if opening := self._opening:
            await asyncio.wait([opening])
        await self._discard(self._client)

    async def _attempt(self, operation: Callable[[Client], Awaitable[T]], seconds: float) -> T:
        client = self._client
        if client is None or not self.server.is_intact():
            client = await self._reopen(client)
        try:
            async with asyncio.timeout(seconds):
                return await operation(client)
        except TimeoutError:
            raise
        except _LOST:
            await self._discard(client)
            raise

    async def _reopen(self, broken: Client | None) -> Client:
        """All who wait share one try, and one that gives up does not end it for the others."""
        await self._discard(broken)
        if self._client:
            return self._client
        self._opening = self._opening or asyncio.create_task(self._open())
        return await asyncio.shield(self._opening)

    async def _open(self) -> Client:
        trial = Connection(self.server)
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                trial._client = await self.server.open()
            if self._admit:
                await self._admit(trial)
            self._client = await trial._reopen(None)
            return self._client
        except BaseException:
            await trial.close()
            raise
        finally:
            self._opening = None

    async def _discard(self, client: Client | None) -> None:
        if client is not None and client is self._client:
            self._client = None
            await client.aclose()


def _size(arguments: Iterable[Argument]) -> int:
    return 1 + sum(len(each) for each in arguments if isinstance(each, str | bytes))


def _in_words(error: BaseException) -> Error:
    """Redis's own texts can quote a command's arguments, so none is passed on."""
    if isinstance(error, exceptions.AuthenticationError):
        return Misconfigured("Redis refused the user or password in ORGMEM_REDIS_URL.")
    if isinstance(error, exceptions.NoPermissionError) or _FORBIDDEN_IN_SCRIPT.search(str(error)):
        return Misconfigured(
            "Redis took the user in ORGMEM_REDIS_URL, but its ACL forbids a command or a key that "
            "orgmem needs. Give that user: ~orgmem:* +@all -@dangerous +info"
        )
    if isinstance(error, exceptions.OutOfMemoryError):
        return OutOfMemory("Redis is out of memory, so nothing was changed. Raise its maxmemory.")
    if isinstance(error, _LOST):
        return Unreachable(_NO_ANSWER)
    if "MISCONF" in str(error):
        return DiskFull(
            "Redis cannot write to its disk, which is probably full, so nothing was changed. "
            "Make room there. Questions still work."
        )
    if "WRONGTYPE" in str(error):
        return Damaged.because("One of orgmem's keys in Redis holds something else (WRONGTYPE).")
    word = str(error).partition(" ")[0]
    code = word if word.isalpha() and word.isupper() else type(error).__name__
    return Unreachable(
        f"Memory is unreachable: Redis refused a command ({code}). Its log says why."
    )
