"""Loads and runs a sentence-embedding model. Only this module needs the `semantic` extra."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

Vectors = NDArray[np.float32]

_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 256


class Encoder:
    def __init__(self, model_name: str) -> None:
        folder = _folder_of(model_name)
        options = onnxruntime.SessionOptions()
        # Texts are short, and the other cores have requests to serve.
        options.intra_op_num_threads = 1
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._session = onnxruntime.InferenceSession(folder / _WEIGHTS[0], options)
        self._inputs = [given.name for given in self._session.get_inputs()]

    def query(self, text: str) -> Vectors:
        return self._encode(text)

    def passages(self, texts: Sequence[str]) -> Vectors:
        return np.stack([self._encode(text) for text in texts])

    def _encode(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        tokens = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        vector: Vectors = tokens.mean(axis=0)
        return vector / np.linalg.norm(vector)


def _folder_of(model_name: str) -> Path:
    from huggingface_hub import hf_hub_download

    hf_hub_download(model_name, _WEIGHTS[0])
    return Path(hf_hub_download(model_name, "tokenizer.json")).parent
