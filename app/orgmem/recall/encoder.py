"""Loads and runs a sentence-embedding model. Only this module needs the `semantic` extra."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.capi import onnxruntime_pybind11_state as runtime
from tokenizers import Tokenizer, Truncation

Vectors = NDArray[np.float32]

_MAX_TOKENS = 512
_E5 = re.compile(r"\be5\b", re.IGNORECASE)  # trained with a prefix that none of its files declares

UNLOADABLE = (
    OSError,
    ValueError,
    runtime.Fail,
    runtime.InvalidArgument,
    runtime.InvalidGraph,
    runtime.InvalidProtobuf,
    runtime.NotImplemented,
)


class Encoding(NamedTuple):
    vector: Vectors  # of the whole text, with a length of 1
    tokens: Vectors  # a row for each token as it is meant in this text, on the same scale


class Encoder:
    def __init__(self, name: str, tokenizer_file: Path, weights: Path, pooling: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # texts are short, and other cores have requests to serve
        # The highest level only adds layouts for images, and time to load.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        tokenizer = Tokenizer.from_file(tokenizer_file)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._session = onnxruntime.InferenceSession(weights, options)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._pools_first_token = pooling.is_file() and bool(
            json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
        )
        is_e5 = _E5.search(Path(name).name)
        self._query_prefix, self._passage_prefix = ("query: ", "passage: ") if is_e5 else ("", "")
        self._encode("test")

    def query(self, text: str) -> Encoding:
        return self._encode(self._query_prefix + text)

    def passages(self, texts: Sequence[str]) -> list[Encoding]:
        # One at a time: with 8-bit weights, a batch makes each vector depend on its neighbours.
        return [self._encode(self._passage_prefix + text) for text in texts]

    def _encode(self, text: str) -> Encoding:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        wanted = {name: given for name, given in feed.items() if name in self._inputs}
        tokens = self._session.run(None, wanted)[0][0]
        vector = tokens[0] if self._pools_first_token else tokens.mean(axis=0)
        length = np.linalg.norm(vector)
        said = tokens[1:-1] if len(tokens) > 2 else tokens  # without the marks at each end
        return Encoding(vector / length, said / length)
