"""Embeddings over the KServe v2 protocol, from a model that takes text and gives one vector for each."""

from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from twofold.errors import ModelError
from twofold.models.remote.client import Client
from twofold.models.remote.embedder import RemoteEmbedder
from twofold.records import Vector
from twofold.wording import counted


class _Signature(NamedTuple):
    input: str
    shape: list[int]
    output: str


class TritonEmbedder(RemoteEmbedder):
    _signature: _Signature | None = None
    _largest_batch: int | None = None

    @cached_property
    def _path(self) -> str:
        return f"/v2/models/{quote(self._address.model)}"

    def _batch_size(self) -> int:
        wanted = super()._batch_size()
        if self._model_signature(self._passages).shape[0] > 0:  # A fixed shape takes no batches.
            return 1
        if self._largest_batch is None and "batch" not in self._address.options:
            self._largest_batch = self._configured_batch()
        return min(wanted, self._largest_batch or wanted)

    def _configured_batch(self) -> int:
        """Triton refuses a larger one. Other KServe servers have no such page."""
        try:
            return self._passages.ask(f"{self._path}/config", None, lambda config: int(config["max_batch_size"]))
        except ModelError:
            return 0

    def _model_signature(self, client: Client) -> _Signature:
        self._signature = self._signature or client.ask(self._path, None, self._read_signature)
        return self._signature

    def _read_signature(self, metadata: Any) -> _Signature:
        texts = [one for one in metadata["inputs"] if one["datatype"] == "BYTES" and one["shape"]]
        if len(texts) != 1:
            raise ValueError("the model must take one input of type BYTES, so put its tokenizer in an ensemble")
        outputs = [one["name"] for one in metadata["outputs"]]
        output = self._address.options.get("output", outputs[0] if len(outputs) == 1 else "")
        if output not in outputs:
            raise ValueError(f"add #output=NAME to the embedder, with one of {', '.join(outputs)}")
        return _Signature(texts[0]["name"], [int(size) for size in texts[0]["shape"]], output)

    def _request(self, client: Client, texts: list[str]) -> Vector:
        signature = self._model_signature(client)
        shape = [len(texts)] + [1] * (len(signature.shape) - 1)
        body = {
            "inputs": [{"name": signature.input, "shape": shape, "datatype": "BYTES", "data": texts}],
            "outputs": [{"name": signature.output}],
        }
        return client.ask(f"{self._path}/infer", body, lambda reply: _rows(reply, signature.output, len(texts)))


def _rows(reply: Any, name: str, count: int) -> Vector:
    output = {one["name"]: one for one in reply["outputs"]}[name]
    rows = np.array(output["data"], np.float32).reshape(-1, output["shape"][-1])
    if len(rows) != count:
        raise ValueError(f"{counted(len(rows), 'vector')} for {counted(count, 'input')}")
    return rows
