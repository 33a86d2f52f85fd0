"""orgmem's Python API beside mem0, LangGraph's SQLite store and bare Redis, on the same data."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from copy import deepcopy
from functools import partial
from typing import Any, Protocol

from benchmarks.peers import DIMENSIONS, langgraph_store, mem0_memory
from benchmarks.speed.stage import FULL, ROOM, Cell, Shape, Stage, Timings, open_stage
from benchmarks.speed.texts import Texts
from benchmarks.speed.timing import Stopwatch, progress, race
from orgmem.store.embedded import EmbeddedServer

_FREE_EMBEDDING = [DIMENSIONS**-0.5] * DIMENSIONS


class Store(Protocol):
    async def save(self, key: str, value: str) -> None: ...

    async def get(self, key: str) -> str: ...

    async def values(self) -> list[str]: ...


class Orgmem:
    def __init__(self, memory: Any) -> None:
        self._memory = memory

    async def save(self, key: str, value: str) -> None:
        await self._memory.set(key, value)

    async def get(self, key: str) -> str:
        return (await self._memory.get(key)).value

    async def values(self) -> list[str]:
        return [entry.value for entry in await self._memory.list()]


class Mem0:
    """It has no keys, so a read goes by the id that the save returned."""

    def __init__(self, memory: Any) -> None:
        self._memory, self._ids = memory, dict[str, str]()

    async def save(self, key: str, value: str) -> None:
        self._ids[key] = self._memory.add(value, user_id="org", infer=False)["results"][0]["id"]

    async def get(self, key: str) -> str:
        return self._memory.get(self._ids[key])["memory"]

    async def values(self) -> list[str]:
        found = self._memory.get_all(filters={"user_id": "org"}, top_k=len(self._ids))
        return [result["memory"] for result in found["results"]]


class LangGraph:
    def __init__(self, store: Any) -> None:
        self._store = store

    async def save(self, key: str, value: str) -> None:
        self._store.put(("org",), key, {"text": value})

    async def get(self, key: str) -> str:
        return self._store.get(("org",), key).value["text"]

    async def values(self) -> list[str]:
        return [item.value["text"] for item in self._store.search(("org",), limit=ROOM)]


class Redis:
    def __init__(self, client: Any) -> None:
        self._client, self._keys = client, list[str]()

    async def save(self, key: str, value: str) -> None:
        await self._client.set(key, value)
        self._keys.append(key)

    async def get(self, key: str) -> str:
        return await self._client.get(key)

    async def values(self) -> list[str]:
        return await self._client.mget(self._keys)


async def measure(shapes: Sequence[Shape]) -> Timings:
    timings: Timings = {}
    # Filling mem0 with more than 50 values of 10 KB would take minutes.
    for shape in (s for s in shapes if s == FULL or (s.size < FULL.size and not s.has_history)):
        progress(f"Timing the peers at {shape}")
        async with open_stage(shape) as stage, AsyncExitStack() as stack:
            stores = await _filled_stores(stage, stack)
            for feature, trial in {"get": _get, "list": _list, "save": _save}.items():
                trials = {  # each has its own copy of the texts, so all save the same ones
                    Cell(feature, name, shape): partial(trial, store, stage, deepcopy(stage.texts))
                    for name, store in stores.items()
                }
                timings |= await race(trials, calls=300, seconds=3)
    return timings


async def _filled_stores(stage: Stage, stack: AsyncExitStack) -> dict[str, Store]:
    folder = stage.folder
    peers: dict[str, Store] = {
        "mem0": Mem0(stack.enter_context(mem0_memory(folder, lambda _: _FREE_EMBEDDING))),
        "LangGraph": LangGraph(stack.enter_context(langgraph_store(folder, indexed=False))),
        "Bare Redis": Redis(await stack.enter_async_context(await EmbeddedServer(folder).open())),
    }
    for peer in peers.values():
        for key, value in stage.facts.items():
            await peer.save(key, value)
    return {"orgmem": Orgmem(stage.memory), **peers}


async def _get(store: Store, stage: Stage, _: Texts, watch: Stopwatch) -> None:
    key, value = stage.next_fact()
    with watch:
        found = await store.get(key)
    assert found == value


async def _list(store: Store, stage: Stage, _: Texts, watch: Stopwatch) -> None:
    with watch:
        found = await store.values()
    assert sorted(found) == sorted(stage.facts.values())


async def _save(store: Store, _: Stage, texts: Texts, watch: Stopwatch) -> None:
    key, value = texts.key(), texts.value()
    with watch:
        await store.save(key, value)
    assert await store.get(key) == value
