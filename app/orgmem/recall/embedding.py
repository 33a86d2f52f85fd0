"""Turns text into vectors with a local ONNX model."""

import asyncio
import os
import threading
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from orgmem.domain.errors import Misconfigured

if TYPE_CHECKING:
    from orgmem.recall.encoder import Encoder, Vectors


class Embedder:
    """One model for the whole process, loaded when first used and run off the event loop."""

    def __init__(self, model_name: str) -> None:
        self._model_name = model_name
        self._encoder: Encoder | None = None
        self._loading = threading.Lock()
        self._last_query: tuple[str, Vectors] | None = None

    async def embed_query(self, query: str) -> "Vectors":
        """A unit vector. The last one is kept, since one search asks once for each scope."""
        last = self._last_query
        if last is None or last[0] != query:
            vector = await asyncio.to_thread(lambda: self._load().query(query))
            last = self._last_query = query, vector
        return last[1]

    async def embed_passages(self, groups: Iterable[Sequence[str]]) -> "list[Vectors]":
        """For each group of passages, a matrix with a unit vector in each row."""
        return await asyncio.to_thread(lambda: [self._load().passages(group) for group in groups])

    def _load(self) -> "Encoder":
        with self._loading:
            if self._encoder is None:
                # Otherwise ONNX Runtime reports to its maker from the moment it is imported.
                os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
                try:
                    from orgmem.recall.encoder import Encoder
                except ImportError as error:
                    raise Misconfigured(
                        f"ORGMEM_EMBEDDING_MODEL is set, but {error.name} is not installed. "
                        "Install orgmem with its `semantic` extra (in a checkout: "
                        "pip install '.[semantic]'), or unset it to search by words alone."
                    ) from error
                self._encoder = Encoder(self._model_name)
            return self._encoder
