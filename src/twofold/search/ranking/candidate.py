"""The one type that passes between the ranking rules."""

from collections.abc import Iterable
from typing import NamedTuple

from twofold.stores.protocol import Found


class Candidate(NamedTuple):
    """A leg that did not return the chunk leaves its score None."""

    chunk: Found
    score: float
    bm25: float | None = None
    knn: float | None = None
    logit: float | None = None


def by_score(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Ties break by id, so that the same search gives the same order on every store."""
    return sorted(candidates, key=lambda one: (-one.score, one.chunk.page, one.chunk.position))
