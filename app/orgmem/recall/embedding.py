"""Turns text into vectors with a local ONNX model, which nothing ever waits to download."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from orgmem.domain.errors import Misconfigured

if TYPE_CHECKING:
    from orgmem.recall.encoder import Encoder, Encoding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
# 8-bit weights first: they find as much, in a quarter of the time.
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")

_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
_RETRY_SECONDS = 600
_FETCH_SECONDS = 600
_WHAT_WORKS = (
    f"ORGMEM_EMBEDDING_MODEL must be a folder, or a model on the Hugging Face Hub, that has "
    f"{TOKENIZER} and onnx/model.onnx; a hub model needs the network once. Set it to `off` to "
    "search by words alone."
)


def embedder_for(setting: str | None) -> "Embedder | None":
    """Search by meaning is on whenever its libraries are installed."""
    if setting:
        return None if setting.lower() == "off" else Embedder(setting)
    return None if _missing_library() else Embedder(DEFAULT_MODEL)


class Embedder:
    """One model for the whole process, run off the event loop."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.failure: Misconfigured | None = None
        self._encoder: Encoder | None = None
        self._loading: asyncio.Task[None] | None = None
        self._fetcher: subprocess.Popen[bytes] | None = None
        self._retry_at = 0.0
        self._last_query: tuple[str, Encoding] | None = None

    @property
    def is_ready(self) -> bool:
        return self._encoder is not None

    @property
    def is_loading(self) -> bool:
        return self._loading is not None and not self._loading.done()

    @property
    def is_being_fetched(self) -> bool:
        return self._fetcher is not None and self._fetcher.poll() is None

    def start(self) -> None:
        """Begin to fetch and load the model, unless that is under way or has lately failed."""
        if self.is_ready or self.is_loading or time.monotonic() < self._retry_at:
            return
        if not (_missing_library() or Path(self.name).expanduser().exists() or _locate(self.name)):
            # A process of its own, so that the download outlives a one-off command.
            self._fetcher = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self.name],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._loading = asyncio.create_task(self._load())

    async def wait(self) -> None:
        """Until the model is ready or has failed."""
        self.start()
        if self._loading and self.is_loading:
            await asyncio.wait([self._loading])

    async def loaded(self) -> "Encoder":
        await self.wait()
        if not self._encoder:
            raise self.failure or Misconfigured("Search was closed while its model loaded.")
        return self._encoder

    async def close(self) -> None:
        if self._loading and self._loading.cancel():
            await asyncio.wait([self._loading])

    async def embed_query(self, query: str) -> "Encoding":
        """The last one is kept, since one search asks once for each scope."""
        encoder, last = await self.loaded(), self._last_query
        if last is None or last[0] != query:
            last = self._last_query = query, await asyncio.to_thread(encoder.query, query)
        return last[1]

    async def embed_passages(self, groups: Iterable[Sequence[str]]) -> "list[list[Encoding]]":
        return await asyncio.to_thread(list, map((await self.loaded()).passages, groups))

    async def _load(self) -> None:
        while self.is_being_fetched:  # noqa: ASYNC110 (asyncio would kill a child of its own)
            await asyncio.sleep(0.1)
        try:
            self._encoder, self.failure = await asyncio.to_thread(load_encoder, self.name), None
        except Misconfigured as failure:
            self.failure, self._retry_at = failure, time.monotonic() + _RETRY_SECONDS


def _missing_library() -> str | None:
    return next((name for name in _LIBRARIES if not find_spec(name)), None)


def load_encoder(name: str) -> "Encoder":
    """Of a model that is on this machine."""
    if library := _missing_library():
        raise Misconfigured(
            f"ORGMEM_EMBEDDING_MODEL is set, but {library} is not installed. Install orgmem with "
            "its `semantic` extra, or set it to `off` to search by words alone."
        )
    if not (located := _locate(name)):
        raise Misconfigured(f"The model for search by meaning cannot be fetched. {_WHAT_WORKS}")
    # Otherwise ONNX Runtime reports to its maker from the moment it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from orgmem.recall.encoder import UNLOADABLE, Encoder

    folder, weights = located
    try:
        return Encoder(name, folder / TOKENIZER, weights, folder / POOLING)
    except UNLOADABLE as error:
        raise Misconfigured(
            f"The model for search by meaning cannot be loaded ({type(error).__name__}). "
            + _WHAT_WORKS
        ) from error


def _locate(name: str) -> tuple[Path, Path] | None:
    """The model's folder and its weights, if they are on this machine."""
    # The hub's own look-up takes longer to import than a search takes.
    from huggingface_hub.constants import HF_HUB_CACHE

    cached = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots")
    for folder in (Path(name).expanduser(), *sorted(cached.glob("*"))):
        for weights in WEIGHTS:
            if (folder / weights).is_file() and (folder / TOKENIZER).is_file():
                return folder, folder / weights
    return None


def _fetch(name: str) -> None:
    import faulthandler

    from huggingface_hub import snapshot_download

    faulthandler.dump_traceback_later(_FETCH_SECONDS, exit=True)  # nobody else will end it
    for weights in WEIGHTS:
        if not _locate(name):
            snapshot_download(name, allow_patterns=[weights, TOKENIZER, POOLING])


if __name__ == "__main__":
    _fetch(sys.argv[1])
