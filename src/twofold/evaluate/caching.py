"""Caches query vectors and reranker logits, so that a trial of new settings takes seconds."""

from collections.abc import Sequence
from functools import cache
from typing import Any, cast

from twofold.models import Embedder, Reranker
from twofold.models.registry import Models
from twofold.records import Generation


class _Embedder:
    def __init__(self, inner: Embedder) -> None:
        self._inner, self.embed_query = inner, cache(inner.embed_query)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


class _Reranker:
    def __init__(self, inner: Reranker) -> None:
        self._inner, self.name, self.load = inner, inner.name, inner.load
        self._logits: dict[tuple[str, str], float] = {}

    def score(self, query: str, passages: Sequence[str], seconds: float | None) -> list[float]:
        new = [passage for passage in passages if (query, passage) not in self._logits]
        logits = self._inner.score(query, new, None) if new else []
        self._logits |= {(query, passage): logit for passage, logit in zip(new, logits, strict=True)}
        return [self._logits[query, passage] for passage in passages]


class CachedModels(Models):
    def __init__(self, models: Models) -> None:
        super().__init__(models.given_embedder, models.given_reranker)
        self._cached_embedder = cache(lambda generation: _Embedder(models.embedder_of(generation)))
        self._cached_reranker = cache(lambda *choice: (inner := models.reranker(*choice)) and _Reranker(inner))

    def embedder_of(self, generation: Generation) -> Embedder:
        return cast(Embedder, self._cached_embedder(generation))

    def reranker(self, configured: str, language: str, device: str) -> Reranker | None:
        return self._cached_reranker(configured, language, device)
