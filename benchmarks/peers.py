"""orgmem and its peers behind one interface, each on disk and with the same embedding model.

The peers are not dependencies of orgmem. Give them an environment of their own, on a Python
whose `sqlite3` can load extensions:

    pip install -e '.[semantic]' 'mem0ai[nlp]' fastembed langgraph langgraph-checkpoint-sqlite
    python -m spacy download en_core_web_sm
"""

import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import orgmem
from orgmem.store.embedded import EmbeddedServer

os.environ |= {"MEM0_TELEMETRY": "False", "ORT_DISABLE_TELEMETRY": "1"}

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
MAX_ENTRIES = 5_000


@dataclass(frozen=True)
class Contender:
    save: Callable[[str, str], Awaitable[object]]
    search: Callable[[str, int], Awaitable[list[str]]]  # gives keys, best first


@cache
def _encoder() -> Any:
    from orgmem.recall.embedding import load_encoder

    return load_encoder(MODEL)


def embed(text: str) -> list[float]:
    vector: list[float] = _encoder().query(text).vector.tolist()
    return vector


@contextmanager
def mem0_memory(folder: Path, embed: Callable[[str], list[float]] = embed) -> Iterator[Any]:
    """mem0 on its default local Qdrant, with keyword search and entity boosts on."""
    os.environ["MEM0_DIR"] = str(folder)
    from fastembed import SparseTextEmbedding
    from mem0 import Memory
    from mem0.embeddings.base import EmbeddingBase
    from spacy.lang.en.stop_words import STOP_WORDS

    class Embedding(EmbeddingBase):
        def embed(self, text: str, memory_action: str | None = None) -> list[float]:
            return embed(text)

    uncalled = {"provider": "openai", "config": {"api_key": "unused"}}
    qdrant = {"path": str(folder / "qdrant"), "embedding_model_dims": DIMENSIONS}
    memory = Memory.from_config(
        {
            "llm": uncalled,
            "embedder": uncalled,
            "vector_store": {"provider": "qdrant", "config": qdrant},
            "history_db_path": str(folder / "history.db"),
        }
    )
    memory.embedding_model = Embedding()
    # mem0 drops keyword search if it cannot download its stop words, so it is given spaCy's.
    memory.vector_store._bm25_encoder = SparseTextEmbedding(
        "Qdrant/bm25", specific_model_path=str(folder), stopwords=STOP_WORDS
    )
    try:
        yield memory
    finally:
        memory.vector_store.client.close()


@contextmanager
def langgraph_store(folder: Path, *, indexed: bool = True) -> Iterator[Any]:
    """LangGraph's SQLite store, with or without a vector index on the field `text`."""
    from langgraph.store.sqlite import SqliteStore

    index = {
        "dims": DIMENSIONS,
        "embed": lambda texts: list(map(embed, texts)),
        "text_fields": "text",
    }
    path = str(folder / "store.db")
    with SqliteStore.from_conn_string(path, index=index if indexed else None) as store:
        store.setup()
        yield store


@asynccontextmanager
async def orgmem_memory(
    folder: Path, *, semantic: bool = False, max_entries: int = MAX_ENTRIES
) -> AsyncIterator[orgmem.Memory]:
    """orgmem on an embedded server of its own, whatever this shell's settings are."""
    environment = {name: v for name, v in os.environ.items() if not name.startswith("ORGMEM_")}
    environment |= {"ORGMEM_HOME": str(folder), "ORGMEM_MAX_ENTRIES": str(max_entries)}
    environment["ORGMEM_EMBEDDING_MODEL"] = MODEL if semantic else "off"
    with patch.dict(os.environ, environment, clear=True):
        try:
            async with orgmem.connect() as memory:
                yield memory
        finally:
            await EmbeddedServer(folder).stop()


@asynccontextmanager
async def _orgmem(*, semantic: bool) -> AsyncIterator[Contender]:
    async def search(query: str, limit: int) -> list[str]:
        return [entry.key for entry in await memory.search(query, limit=limit)]

    with tempfile.TemporaryDirectory() as folder:
        async with orgmem_memory(Path(folder), semantic=semantic) as memory:
            yield Contender(memory.set, search)


@asynccontextmanager
async def _mem0() -> AsyncIterator[Contender]:
    async def save(key: str, value: str) -> None:
        memory.add(value, user_id="org", metadata={"key": key}, infer=False)

    async def search(query: str, limit: int) -> list[str]:
        found = memory.search(query, top_k=limit, filters={"user_id": "org"})
        return [result["metadata"]["key"] for result in found["results"]]

    with tempfile.TemporaryDirectory() as folder, mem0_memory(Path(folder)) as memory:
        yield Contender(save, search)


@asynccontextmanager
async def _langgraph() -> AsyncIterator[Contender]:
    async def save(key: str, value: str) -> None:
        store.put(("org",), key, {"text": value})

    async def search(query: str, limit: int) -> list[str]:
        return [item.key for item in store.search(("org",), query=query, limit=limit)]

    with tempfile.TemporaryDirectory() as folder, langgraph_store(Path(folder)) as store:
        yield Contender(save, search)


CONTENDERS: dict[str, Callable[[], AbstractAsyncContextManager[Contender]]] = {
    "orgmem": partial(_orgmem, semantic=True),
    "orgmem-words": partial(_orgmem, semantic=False),
    "mem0": _mem0,
    "langgraph": _langgraph,
}
