"""How to reach a Redis that someone else runs, and whether it is fit to keep memory."""

from collections.abc import Mapping
from typing import Any, Protocol

from redis.asyncio import BlockingConnectionPool, Redis, RedisCluster
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import BusyLoadingError

from orgmem.domain.errors import Misconfigured

Client = Redis | RedisCluster

# `Connection` owns the one deadline and the one retry loop, so the client gets neither.
CLIENT_OPTIONS: Mapping[str, Any] = {
    "decode_responses": True,
    "protocol": 2,
    "retry": Retry(NoBackoff(), 0),
    "socket_timeout": None,
}
MAX_CONNECTIONS = 32


class Server(Protocol):
    description: str  # for `orgmem doctor`; true once `open` has succeeded

    async def open(self) -> Client: ...

    def is_intact(self) -> bool:
        """Whether a write through the open client would still reach the disk."""
        ...

    async def erase_deleted_data(self, client: Client) -> bool:
        """Rewrite the server's files without what was deleted. False if they are not ours."""
        ...


class RemoteServer:
    def __init__(self, url: str, *, accept_data_loss: bool) -> None:
        self._url = url
        self._accept_data_loss = accept_data_loss
        self._cluster_nodes: list[tuple[str, int]] = []
        self.description = "Redis at ORGMEM_REDIS_URL"

    async def open(self) -> Client:
        if self._cluster_nodes:  # the one in the URL may be the very one that has failed
            return await self._open_cluster()
        try:
            pool = BlockingConnectionPool.from_url(
                self._url, max_connections=MAX_CONNECTIONS, timeout=None, **CLIENT_OPTIONS
            )
        except ValueError:
            raise Misconfigured(
                "ORGMEM_REDIS_URL must be a redis://, rediss:// or unix:// URL."
            ) from None
        async with Redis(connection_pool=pool) as probe:
            try:
                info = await probe.info()
            except TypeError:  # how redis-py takes an option that it does not know
                raise Misconfigured(
                    "ORGMEM_REDIS_URL has an unknown option after its `?`."
                ) from None
            finally:
                await pool.disconnect()
        self._check(info)
        if not info.get("cluster_enabled"):
            return Redis.from_pool(pool)
        return await self._open_cluster()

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
        if info.get("loading"):  # until it is done, it says that the append-only file is off
            raise BusyLoadingError
        policy = info.get("maxmemory_policy", "noeviction")
        if policy != "noeviction":
            raise Misconfigured(
                f"This Redis may evict keys when it fills up (maxmemory-policy is {policy}). "
                "Set maxmemory-policy to noeviction."
            )
        durable = bool(info.get("aof_enabled"))
        if not durable and not self._accept_data_loss:
            raise Misconfigured(
                "This Redis keeps no append-only file, so a restart can lose saved entries. "
                "Set appendonly to yes on the server, or consent with ORGMEM_ACCEPT_DATA_LOSS=true."
            )
        self.description = (
            f"Redis {info.get('redis_version')} at ORGMEM_REDIS_URL, no eviction, "
            f"append-only file {'on' if durable else 'OFF, by consent'}"
        )

    def is_intact(self) -> bool:
        return True

    async def erase_deleted_data(self, client: Client) -> bool:
        return False
