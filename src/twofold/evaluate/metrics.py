"""Ranking metrics as trec_eval defines them, and a paired test of significance."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

NDCG = "ndcg@10"
_PERMUTATIONS = 10_000


def measure(pages: Sequence[str], grades: Mapping[str, int]) -> dict[str, float]:
    gains = [grades.get(page, 0) for page in pages]
    first = next((rank for rank, gain in enumerate(gains, 1) if gain), math.inf)
    return {
        NDCG: _dcg(gains[:10]) / _dcg(sorted(grades.values(), reverse=True)[:10]),
        "recall@5": sum(map(bool, gains[:5])) / len(grades),
        "mrr": 1 / first,
        "success@1": float(first == 1),
    }


def p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """A two-sided paired permutation test: the chance of so large a difference if each pair could be swapped."""
    differences = np.subtract(first, second)
    differences = differences[differences != 0]
    random = np.random.default_rng(0)
    observed = abs(differences.sum()) - 1e-9
    as_large = sum(
        abs(differences @ random.choice((-1, 1), len(differences))) >= observed for _ in range(_PERMUTATIONS)
    )
    return (int(as_large) + 1) / (_PERMUTATIONS + 1)


def auc(answerable: Sequence[float], unanswerable: Sequence[float]) -> float:
    """The area under the ROC curve: how often an answerable question gets the higher confidence."""
    ordered = np.sort(unanswerable)
    below = np.searchsorted(ordered, answerable, "left") + np.searchsorted(ordered, answerable, "right")
    return float(below.mean() / 2 / len(ordered))


def _dcg(gains: Iterable[int]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))
