"""What embedders on a server share: prompts, batches, checks, and telling a bad input from a bad server."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from twofold.batches import in_batches
from twofold.errors import InvalidInput, ModelError
from twofold.models.remote.address import Address
from twofold.models.remote.breaker import Unavailable
from twofold.models.remote.client import Client, in_order
from twofold.models.remote.estimate import cut_to, estimate_tokens, room_for_text
from twofold.models.vectors import unit_rows
from twofold.records import Vector

_SAMPLE = "why does login fail"
_LEAST_ROOM = 32


class RemoteEmbedder:
    def __init__(self, address: Address, dimension: int | None = None) -> None:
        """With the dimension known, nothing but embedding needs the server."""
        self._address = address
        self.name, self.revision = address.name, address.options.get("revision", "remote")
        self._dimension = dimension or int(address.number("dimensions", 0))
        self._query_prompt = address.options.get("query_prompt", "")
        self._passage_prompt = address.options.get("passage_prompt", "")
        window = int(address.number("window", 512))
        self.window = room_for_text(window, self._passage_prompt)
        self._query_room = room_for_text(window, self._query_prompt)
        if min(self.window, self._query_room) < _LEAST_ROOM:
            raise InvalidInput(f"A window of {window} leaves fewer than {_LEAST_ROOM} tokens after the prompt.")
        # Each has its own breaker: queries that time out behind a long batch must not stop the indexing.
        self._passages = Client(address, address.number("timeout", 60), retries=3)
        self._queries = Client(address, address.number("query_timeout", 2), retries=0)

    @property
    def dimension(self) -> int:
        return self._dimension or len(self._vectors(self._passages, [_SAMPLE])[0])

    def load(self) -> None:
        self._queries.load()

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [estimate_tokens(text) for text in texts]

    def embed(self, passages: Sequence[str]) -> Vector:
        texts = [self._passage_prompt + passage for passage in passages]
        try:
            size = self._batch_size()
            batches = [self._vectors(self._passages, batch) for batch in in_batches(texts, size)]
        except Unavailable:
            raise
        except ModelError:
            self._require_health()
            raise
        return np.concatenate(batches) if batches else np.empty((0, self.dimension), np.float32)

    def embed_query(self, query: str) -> Vector:
        rows = self._vectors(self._queries, [self._query_prompt + cut_to(query, self._query_room)])
        return np.asarray(rows[0])

    def _require_health(self) -> None:
        """A 500 may be the input's fault or the server's. Embedding a known good text tells which."""
        try:
            self._vectors(self._passages, [_SAMPLE])
        except ModelError as error:
            raise Unavailable(str(error)) from None

    def _vectors(self, client: Client, texts: list[str]) -> Vector:
        rows = self._request(client, texts)
        vectors = unit_rows(rows, len(texts), self._dimension or np.shape(rows)[-1])
        self._dimension = vectors.shape[1]
        return vectors

    def _batch_size(self) -> int:
        return int(self._address.number("batch", 32))

    def _request(self, client: Client, texts: list[str]) -> ArrayLike:
        raise NotImplementedError


class OpenAIEmbedder(RemoteEmbedder):
    """Voyage refuses `encoding_format` and `dimensions`, and vLLM the latter, so neither is sent without need."""

    _needs_shortening = False

    def _request(self, client: Client, texts: list[str]) -> Vector:
        wanted = int(self._address.number("dimensions", 0))
        if not self._needs_shortening:
            rows = self._embeddings(client, texts)
            if not wanted or rows.shape[-1] <= wanted:
                return rows
            self._needs_shortening = True
        return self._embeddings(client, texts, dimensions=wanted)

    def _embeddings(self, client: Client, texts: list[str], **more: int) -> Vector:
        body = {"model": self._address.model, "input": texts, **more}
        return client.ask(
            "/embeddings", body, lambda reply: np.array(in_order(reply["data"], "embedding", len(texts)), np.float32)
        )
