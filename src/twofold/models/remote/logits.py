"""Turns a reranker's scores into logits, the scale on which ranking combines them with other scores."""

import math
from collections.abc import Sequence

_LEAST_PROBABILITY = 1e-7


class Logits:
    """Unless the scale is stated, scores are probabilities until the model gives one outside 0 to 1."""

    def __init__(self, scale: str | None = None) -> None:
        self._scale = scale

    def of(self, scores: Sequence[float]) -> list[float]:
        if self._scale is None and not all(0 <= score <= 1 for score in scores):
            self._scale = "logits"
        if self._scale == "logits":
            return list(scores)
        clipped = (min(max(score, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY) for score in scores)
        return [math.log(probability / (1 - probability)) for probability in clipped]
