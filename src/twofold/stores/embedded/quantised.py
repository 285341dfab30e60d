"""Vectors quantised to 4 bits, on turbovec. A large index is an IVF: a search reads only the nearest clusters."""

import io
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from turbovec import IdMapIndex

from twofold.records import Vector

# Below this many vectors, reading them all is about as quick.
_CLUSTERED = 300_000
_CLUSTERS, _SAMPLE_PER_CLUSTER, _ROUNDS = 256, 128, 10
_CALIBRATION_SAMPLE = 1024
_SHARE_READ = 0.25
# A scope that needs this many candidates may hide whole clusters, so all are read.
_DEEP = 1500
# The nearest clusters hold most of the answer. The others are first asked for this share of it.
_NEAREST, _SHARE_ASKED = 4, 0.04


def sample_size(vectors: int) -> int:
    return min(vectors, _CALIBRATION_SAMPLE if vectors < _CLUSTERED else _CLUSTERS * _SAMPLE_PER_CLUSTER)


class QuantisedIndex:
    def __init__(self, centres: Vector, clusters: list[IdMapIndex]) -> None:
        self._centres, self._clusters = centres, clusters
        self._sorted: tuple[Sequence[int], list[list[int]]] | None = None

    @classmethod
    def fitted(cls, sample: Vector, vectors: int) -> Self:
        """An empty index for this many vectors, from a random sample of them."""
        sample = _padded(sample[np.random.default_rng(0).permutation(len(sample))])
        centres = _centres(sample) if vectors >= _CLUSTERED else sample[:1]
        clusters = [IdMapIndex(sample.shape[1], 4) for _ in centres]
        for cluster in clusters:
            with suppress(ValueError):  # A sample that is nearly all one vector has no spread to fit.
                cluster.calibrate(sample[:_CALIBRATION_SAMPLE])
        return cls(centres, clusters)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        file = io.BytesIO(content)
        centres, sizes = np.load(file), np.load(file)
        return cls(centres, [IdMapIndex.from_bytes(file.read(size)) for size in sizes])

    def to_bytes(self) -> list[bytes]:
        file, clusters = io.BytesIO(), [cluster.to_bytes() for cluster in self._clusters]
        np.save(file, self._centres)
        np.save(file, [len(cluster) for cluster in clusters])
        return [file.getvalue(), *clusters]

    def __len__(self) -> int:
        return sum(map(len, self._clusters))

    def __contains__(self, key: int) -> bool:
        return any(key in cluster for cluster in self._clusters)

    def add(self, keys: list[int], vectors: Vector) -> None:
        vectors, ids, self._sorted = _padded(vectors), np.array(keys, np.uint64), None
        nearest = (vectors @ self._centres.T).argmax(axis=1)
        for at in np.unique(nearest):
            self._clusters[at].add_with_ids(vectors[nearest == at], ids[nearest == at])

    def remove(self, key: int) -> None:
        self._sorted = None
        for cluster in self._clusters:
            if key in cluster:
                cluster.remove(key)

    def prepare(self) -> None:
        """Do turbovec's lazy preparation now, so that the next search need not."""
        for cluster in self._clusters:
            cluster.prepare()

    def search(self, vector: Vector, limit: int, allowed: Sequence[int] | None) -> dict[int, float]:
        query = _padded(vector[None])
        if allowed is not None:
            lists = zip(self._clusters, self._by_cluster(allowed), strict=True)
            return _best([one.search(query, limit, allowlist=np.array(k, np.uint64)) for one, k in lists if k], limit)
        clusters, few = self._to_read(query[0], limit), int(_SHARE_ASKED * limit) + 1
        answers = [one.search(query, limit if at < _NEAREST else few) for at, one in enumerate(clusters)]
        if len(clusters) > _NEAREST:
            best = _best(answers, limit)
            cut = min(best.values()) if len(best) == limit else -np.inf
            for at, (scores, _) in enumerate(answers):
                if scores.size == few and scores.min() >= cut:
                    answers[at] = clusters[at].search(query, limit)
        return _best(answers, limit)

    def _to_read(self, vector: Vector, limit: int) -> list[IdMapIndex]:
        ordered = [self._clusters[at] for at in np.argsort(-(self._centres * vector).sum(axis=1))]
        sizes = np.cumsum([len(cluster) for cluster in ordered])
        enough = sizes[-1] if limit >= _DEEP else max(_SHARE_READ * sizes[-1], limit)
        return [cluster for cluster in ordered[: np.searchsorted(sizes, enough) + 1] if len(cluster)]

    def _by_cluster(self, allowed: Sequence[int]) -> list[list[int]]:
        """Split an allow-list by cluster. The last one is cached, as a narrow scope passes the same list each time."""
        if self._sorted is None or self._sorted[0] is not allowed:
            self._sorted = allowed, [list(filter(cluster.__contains__, allowed)) for cluster in self._clusters]
        return self._sorted[1]


def _best(answers: list[tuple[NDArray[Any], NDArray[Any]]], limit: int) -> dict[int, float]:
    if not answers:
        return {}
    scores, keys = (np.concatenate(parts, axis=None) for parts in zip(*answers, strict=True))
    order = np.argsort(-scores, kind="stable")[:limit]
    return dict(zip(keys[order].tolist(), scores[order].tolist(), strict=True))


def _centres(sample: Vector) -> Vector:
    """Spherical k-means."""
    centres = sample[:_CLUSTERS].copy()
    for _ in range(_ROUNDS):
        nearest = (sample @ centres.T).argmax(axis=1)
        for at in np.unique(nearest):
            total = sample[nearest == at].sum(axis=0)
            centres[at] = total / max(float(np.linalg.norm(total)), 1e-12)
    return centres


def _padded(vectors: Vector) -> Vector:
    """turbovec wants a dimension that divides by 8."""
    vectors, missing = np.ascontiguousarray(vectors, np.float32), -vectors.shape[1] % 8
    return np.pad(vectors, ((0, 0), (0, missing))) if missing else vectors
