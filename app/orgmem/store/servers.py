"""What a server must offer, and whether a Redis that someone else runs is fit to keep memory."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hiredis import pack_command
from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis, RedisCluster
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import AbstractConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from orgmem.domain.errors import Misconfigured, Unreachable
from orgmem.store.journal import Journal

Client = Redis | RedisCluster

# `Connection` owns the one deadline and the one retry loop, so the client gets neither.
CLIENT_OPTIONS: Mapping[str, Any] = {
    "decode_responses": True,
    "encoding_errors": "replace",  # a damaged byte then fails its record's check, and no more
    "protocol": 2,
    "retry": Retry(NoBackoff(), 0),
    "socket_read_size": 1 << 20,
    "socket_timeout": None,
}
MAX_CONNECTIONS = 32
_OLDEST_VERSION = 7
_CONNECT_SECONDS = 5


class Server(ABC):
    description: str  # for `orgmem doctor`; true once `open` has succeeded
    run = ""  # differs each time that the server starts, if we keep a journal beside it

    @abstractmethod
    async def open(self) -> Client: ...

    def is_intact(self) -> bool:
        """Whether a write through the open client would still reach the disk."""
        return True

    def check_room(self, size: int) -> None:
        """Raise `DiskFull` rather than let a write of this many bytes stop the server."""
        return

    def journal(self, org: str) -> Journal | None:
        return None

    async def erase_deleted_data(self, client: Client) -> bool:
        """Rewrite the server's files without what was deleted. False if they are not ours."""
        return False

    async def files_hold_it_all(self, client: Client) -> bool:
        """False if they were cut or removed under the running server, which still has it all."""
        return True

    def space(self) -> tuple[int | None, int]:
        """The bytes that are free, if known, and about how many a rewrite of the files takes."""
        return None, 0

    def copy_files(self, folder: Path) -> bool:
        """False if they are not ours."""
        return False

    async def rebuild(self) -> None:
        """Replace the files with whatever can still be read from them."""
        return


class QuickRedis(Redis):
    """Keeps one connection out of the pool, whose bookkeeping takes longer than most commands."""

    _line: AbstractConnection | None = None
    _is_busy = False

    async def execute_command(self, *command: Any, **options: Any) -> Any:
        if self._is_busy or " " in command[0]:
            return await super().execute_command(*command, **options)  # type: ignore[no-untyped-call]
        self._is_busy = True
        try:
            line = self._line = self._line or await self.connection_pool.get_connection()  # type: ignore[no-untyped-call]
            await line.send_packed_command(pack_command(command))
            return await self.parse_response(line, command[0], **options)  # type: ignore[arg-type]
        finally:
            self._is_busy = False


class RemoteServer(Server):
    def __init__(self, url: str, *, accept_data_loss: bool) -> None:
        self._url = url
        self._accept_data_loss = accept_data_loss
        self._cluster_nodes: list[tuple[str, int]] = []
        self._has_answered = False
        self.description = "Redis at ORGMEM_REDIS_URL"

    async def open(self) -> Client:
        if self._cluster_nodes:  # the one in the URL may be the very one that has failed
            return await self._open_cluster()
        try:
            pool = BlockingConnectionPool.from_url(
                self._url,
                max_connections=MAX_CONNECTIONS,
                timeout=None,
                socket_connect_timeout=_CONNECT_SECONDS,
                **CLIENT_OPTIONS,
            )
        except ValueError:
            raise Misconfigured(
                _NO_SENTINEL
                if "sentinel" in self._url.partition(":")[0]
                else "ORGMEM_REDIS_URL must be a redis://, rediss:// or unix:// URL."
            ) from None
        info = await self._info(pool)
        self._has_answered = True
        self._check(info)
        if not info.get("cluster_enabled"):
            return QuickRedis.from_pool(pool)
        return await self._open_cluster()

    async def _info(self, pool: BlockingConnectionPool) -> Mapping[str, Any]:
        try:
            info: Mapping[str, Any] = await Redis(connection_pool=pool).info()
        except TypeError:  # how redis-py takes an option that it does not know
            raise Misconfigured("ORGMEM_REDIS_URL has an unknown option after its `?`.") from None
        except exceptions.NoPermissionError:
            raise Misconfigured(_NO_INFO) from None
        except (exceptions.AuthenticationError, exceptions.BusyLoadingError):
            raise
        except (exceptions.RedisError, OSError) as error:
            if not self._has_answered and (fault := self._tls_fault(str(error))):
                raise fault from None
            raise
        finally:
            await pool.disconnect()
        return info

    def _tls_fault(self, text: str) -> Misconfigured | Unreachable | None:
        scheme = self._url.partition(":")[0].lower()
        if "certificate verify failed" in text:
            return Misconfigured(_WRONG_NAME if "mismatch" in text else _UNTRUSTED)
        if scheme == "rediss" and "No such file" in text:
            return Misconfigured("A TLS file that ORGMEM_REDIS_URL names does not exist.")
        if "SSL" in text:
            return Misconfigured(_NO_HANDSHAKE)
        hung_up = any(sign in text for sign in ("closed by server", "reset by peer", "Protocol"))
        if hung_up and scheme == "redis":
            return Unreachable(_MAYBE_TLS)
        if scheme == "rediss" and (hung_up or "Timeout" in text):  # a plain port just waits
            return Unreachable(f"Memory is unreachable: Redis does not answer. {_NO_HANDSHAKE}")
        return None

    async def _open_cluster(self) -> RedisCluster:
        cluster: RedisCluster = RedisCluster.from_url(
            self._url,
            startup_nodes=[ClusterNode(host, port) for host, port in self._cluster_nodes],
            max_connections=MAX_CONNECTIONS**2,  # past this it fails, where a pool would wait
            **CLIENT_OPTIONS,
        )
        try:
            await cluster.initialize()
            self._cluster_nodes = [(node.host, int(node.port)) for node in cluster.get_nodes()]
            for node in cluster.get_primaries():
                self._check(await cluster.info(target_nodes=node))
        except BaseException:
            await cluster.aclose()
            raise
        return cluster

    def _check(self, info: Mapping[str, Any]) -> None:
        """Judges by INFO alone, because hosted services forbid CONFIG."""
        if "sentinel" in (info.get("redis_mode"), info.get("server_mode")):
            raise Misconfigured(_NO_SENTINEL)
        if info.get("loading"):  # until it is done, it says that the append-only file is off
            raise exceptions.BusyLoadingError
        version = str(info.get("redis_version", "of an unknown version"))
        if (major := version.partition(".")[0]).isdecimal() and int(major) < _OLDEST_VERSION:
            raise Misconfigured(
                f"This is Redis {version}, and orgmem needs version {_OLDEST_VERSION} or later, or "
                "Valkey. Upgrade it, or choose a plan of your host's that has one."
            )
        policy = info.get("maxmemory_policy")
        if policy and policy != "noeviction":
            raise Misconfigured(
                f"This Redis may evict keys when it fills up (maxmemory-policy is {policy}). "
                "Set maxmemory-policy to noeviction. On a managed host that is in its console, as "
                "the eviction policy or in a parameter group."
            )
        durable = bool(info.get("aof_enabled"))
        if not durable and not self._accept_data_loss:
            raise Misconfigured(_NOT_DURABLE)
        eviction = "no eviction" if policy else _EVICTION_UNKNOWN
        self.description = (
            f"Redis {version} at ORGMEM_REDIS_URL, {eviction}, "
            f"append-only file {'on' if durable else 'OFF, by consent'}"
        )


_EVICTION_UNKNOWN = "eviction policy not reported (check in your host's console that it is off)"
_NOT_DURABLE = (
    "This Redis reports no append-only file, so a restart can lose saved entries. Set appendonly "
    "to yes, or turn on AOF persistence in your host's console. If the host has none, as "
    "ElastiCache has not, use a replica and regular backups, and consent with "
    "ORGMEM_ACCEPT_DATA_LOSS=true."
)
_NO_SENTINEL = (
    "ORGMEM_REDIS_URL names a Redis Sentinel, which orgmem does not use. Name the primary, an "
    "address that follows the primary, or a node of a Redis Cluster."
)
_NO_INFO = (
    "Redis took the user in ORGMEM_REDIS_URL, but its ACL forbids INFO, by which orgmem checks "
    "that nothing will be evicted. Add +info to that user's ACL rules."
)
_UNTRUSTED = (
    "Redis's TLS certificate is not trusted here, or has expired. Download your host's CA "
    "certificate, and add ?ssl_ca_certs=PATH to ORGMEM_REDIS_URL."
)
_WRONG_NAME = (
    "Redis's TLS certificate is for another name than the one in ORGMEM_REDIS_URL. Use the host "
    "name that your provider gives."
)
_NO_HANDSHAKE = (
    "No TLS handshake with Redis succeeded. If that port has no TLS, start ORGMEM_REDIS_URL with "
    "redis://. If it wants a client certificate, add ?ssl_certfile=PATH&ssl_keyfile=PATH."
)
_MAYBE_TLS = (
    "Memory is unreachable: Redis hung up at once. If that port uses TLS, start ORGMEM_REDIS_URL "
    "with rediss://."
)
