"""Collects a leg's best rows, segment by segment."""

import numpy as np

from twofold.stores.embedded.snapshot.arrays import Array
from twofold.stores.embedded.snapshot.segment import Segment
from twofold.stores.values import Found, best_first


class Leaders:
    """Once the pool is full, `floor` is the score of its last. Scores are multiplied by `scale` at the end."""

    def __init__(self, pool: int, scale: float = 1.0) -> None:
        self.pool, self.scale, self.floor = pool, scale, -2.0  # Below any cosine.
        self._best: dict[Segment, tuple[Array, Array]] = {}

    def add(self, segment: Segment, rows: Array, scores: Array) -> None:
        if not len(rows) or self.pool < 1:
            return
        if segment in self._best:
            known_rows, known_scores = self._best[segment]
            rows, scores = np.concatenate([known_rows, rows]), np.concatenate([known_scores, scores])
        order = np.lexsort((rows, -scores))[: self.pool]
        self._best[segment] = rows[order], scores[order]
        every = np.concatenate([scores for _, scores in self._best.values()])
        if len(every) >= self.pool:
            every.sort()
            self.floor = float(every[-self.pool])

    def found(self) -> list[Found]:
        found = []
        for segment, (rows, scores) in self._best.items():
            if count := np.count_nonzero(scores >= self.floor):
                found.append(segment.found(rows[:count], scores[:count] * self.scale))
        return found[0] if len(found) == 1 else best_first(one for some in found for one in some)[: self.pool]
