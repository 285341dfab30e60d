"""Collects a leg's best rows, segment by segment."""

import numpy as np

from twofold.stores.embedded.snapshot.arrays import Array
from twofold.stores.embedded.snapshot.segment import Segment
from twofold.stores.values import Found, best_first

_BELOW_ANY_COSINE = -2.0


class TopRows:
    """The best `pool` rows so far. Once there are that many, `threshold` is the score of the last.

    Scores are multiplied by `scale` when they are handed out.
    """

    def __init__(self, pool: int, scale: float = 1.0) -> None:
        self.pool = pool
        self.scale = scale
        self.threshold = _BELOW_ANY_COSINE
        self._by_segment: dict[Segment, tuple[Array, Array]] = {}  # Rows and their scores, best first.

    def add(self, segment: Segment, rows: Array, scores: Array) -> None:
        if not len(rows) or self.pool < 1:
            return
        if segment in self._by_segment:
            known_rows, known_scores = self._by_segment[segment]
            rows = np.concatenate([known_rows, rows])
            scores = np.concatenate([known_scores, scores])
        order = np.lexsort((rows, -scores))[: self.pool]
        self._by_segment[segment] = rows[order], scores[order]
        all_scores = np.concatenate([scores for _, scores in self._by_segment.values()])
        if len(all_scores) >= self.pool:
            all_scores.sort()
            self.threshold = float(all_scores[-self.pool])

    def found(self) -> list[Found]:
        by_segment = []
        for segment, (rows, scores) in self._by_segment.items():
            if count := np.count_nonzero(scores >= self.threshold):
                by_segment.append(segment.found(rows[:count], scores[:count] * self.scale))
        if len(by_segment) == 1:
            return by_segment[0]
        return best_first(chunk for chunks in by_segment for chunk in chunks)[: self.pool]
