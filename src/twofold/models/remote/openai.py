"""Embeddings from any OpenAI-compatible endpoint."""

import numpy as np

from twofold.models.remote.client import Client, in_order
from twofold.models.remote.embedder import RemoteEmbedder
from twofold.records import Vector


class OpenAIEmbedder(RemoteEmbedder):
    def _request(self, client: Client, texts: list[str]) -> Vector:
        body: dict[str, object] = {"model": self._address.model, "input": texts, "encoding_format": "float"}
        if dimensions := self._address.options.get("dimensions"):
            body["dimensions"] = int(dimensions)
        return client.ask(
            "/embeddings", body, lambda reply: np.array(in_order(reply["data"], "embedding", len(texts)), np.float32)
        )
