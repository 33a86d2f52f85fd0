"""Loads and runs a sentence-embedding model. Only this module needs the `semantic` extra."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import snapshot_download, try_to_load_from_cache
from numpy.typing import NDArray
from onnxruntime.capi import onnxruntime_pybind11_state as runtime
from tokenizers import Tokenizer, Truncation

from orgmem.domain.errors import Misconfigured

Vectors = NDArray[np.float32]

# 8-bit weights first: they find as much, in a quarter of the time.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_MAX_TOKENS = 512
_E5 = re.compile(r"\be5\b", re.IGNORECASE)  # trained with a prefix that none of its files declares

_UNLOADABLE = (
    OSError,
    ValueError,
    runtime.Fail,
    runtime.InvalidArgument,
    runtime.InvalidGraph,
    runtime.InvalidProtobuf,
    runtime.NotImplemented,
)


class Encoder:
    def __init__(self, model_name: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # texts are short, and other cores have requests to serve
        try:
            folder, weights = _locate(model_name)
            tokenizer = Tokenizer.from_file(folder / _TOKENIZER)
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(folder / weights, options)
            self._inputs = [given.name for given in self._session.get_inputs()]
            self._pools_first_token = _pools_first_token(folder)
            self._encode("test")
        except _UNLOADABLE as error:
            raise Misconfigured(
                f"The model in ORGMEM_EMBEDDING_MODEL cannot be loaded ({type(error).__name__}). "
                f"It must be a folder, or a model on the Hugging Face Hub, that has {_TOKENIZER} "
                "and onnx/model.onnx, such as Xenova/all-MiniLM-L6-v2; a hub model needs the "
                "network once. Unset it to search by words alone."
            ) from error
        is_e5 = _E5.search(Path(model_name).name)
        self._query_prefix, self._passage_prefix = ("query: ", "passage: ") if is_e5 else ("", "")

    def query(self, text: str) -> Vectors:
        return self._encode(self._query_prefix + text)

    def passages(self, texts: Sequence[str]) -> Vectors:
        # One at a time: with 8-bit weights, a batch makes each vector depend on its neighbours.
        return np.stack([self._encode(self._passage_prefix + text) for text in texts])

    def _encode(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        wanted = {name: given for name, given in feed.items() if name in self._inputs}
        tokens = self._session.run(None, wanted)[0][0]
        vector: Vectors = tokens[0] if self._pools_first_token else tokens.mean(axis=0)
        return vector / np.linalg.norm(vector)


def _locate(model_name: str) -> tuple[Path, str]:
    """The model's folder and its weights. The network is used only if they are not here yet."""
    folder = Path(model_name).expanduser()
    is_local = folder.is_dir()
    if not is_local and isinstance(cached := try_to_load_from_cache(model_name, _TOKENIZER), str):
        folder = Path(cached).parent
    for weights in _WEIGHTS:
        if (folder / weights).is_file():
            return folder, weights
    for weights in () if is_local else _WEIGHTS:
        files = [weights, _TOKENIZER, _POOLING]
        folder = Path(snapshot_download(model_name, allow_patterns=files))
        if (folder / weights).is_file():
            return folder, weights
    raise FileNotFoundError("no ONNX weights")


def _pools_first_token(folder: Path) -> bool:
    pooling = folder / _POOLING
    return pooling.is_file() and bool(
        json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
    )
