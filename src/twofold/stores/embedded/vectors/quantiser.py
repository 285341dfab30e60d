"""Clusters vectors by k-means, and quantises each one's residual (its difference from its centroid).

A residual's code has 4 bits for each of the principal axes that are kept.

The kernel is NumKong's, over our own arrays. faiss would slow a cold command by its import alone, and bring a second
BLAS with its own threads.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numkong
import numpy as np
from numpy.typing import NDArray

from twofold.records import Vector
from twofold.stores.embedded.vectors.files import Rows, mapped

Codes = NDArray[np.uint8]

_CLUSTERS_PER_ROOT, _MOST_CLUSTERS = 8, 4096
_SAMPLE_PER_CLUSTER, _ROUNDS = 24, 3
# The codes keep enough axes for this share of the residuals' variance, rounded up to a multiple of `_AXES`.
_VARIANCE_KEPT, _AXES = 0.8, 64
# The step between a code's 16 values, in standard deviations.
_STEP = 0.36
# A cluster ranks by its centroid's cosine, plus this share of its radius: a wide one has outliers nearer to the query.
_RADIUS = 0.1
# The kernel takes as long for one query as for this many. So each of its rows is that many codes side by side, and its
# queries are copies of the one query, each padded with zeros so that it meets only one of those codes.
_ABREAST = 4
# A quantiser is trained again when the number of vectors or their distortion has changed by this factor.
_OUTGROWN = 1.25
# So many vectors or codes are handled at a time, to stay in the CPU's cache.
_BATCH = 2048


def _clusters_for(vectors: int) -> int:
    return min(round(_CLUSTERS_PER_ROOT * math.sqrt(vectors)), _MOST_CLUSTERS, vectors)


class Quantiser(NamedTuple):
    centroids: Vector
    # Scaled so that a residual's products with them are its code.
    axes: Vector
    # The residuals' mean squared length, as an array of one.
    distortion: Vector

    @classmethod
    def fitted(cls, rows: Rows, read: Callable[[Rows], Vector]) -> Self:
        clusters = _clusters_for(len(rows))
        centroids = _k_means(read(_sample(rows, clusters * _SAMPLE_PER_CLUSTER)), clusters)
        # A centroid is drawn towards the vectors that made it, so the residuals come from a new sample.
        residuals = _residuals(read(_sample(rows, 8 * _BATCH)), centroids)
        return cls(centroids, _principal_axes(residuals), _distortion(residuals))

    def suits(self, rows: Rows, read: Callable[[Rows], Vector]) -> bool:
        """Whether these vectors are about as many as those that it was fitted on, and lie about as near."""
        if not 1 / _OUTGROWN <= _clusters_for(len(rows)) / len(self.centroids) <= _OUTGROWN:
            return False
        residuals = _residuals(read(_sample(rows, _BATCH)), self.centroids)
        return bool(_distortion(residuals) <= _OUTGROWN * self.distortion)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(mapped(folder / f"{name}.npy") for name in cls._fields))

    def save(self, folder: Path) -> None:
        for name, array in self._asdict().items():
            np.save(folder / f"{name}.npy", array)

    def encode(self, vectors: Vector, clusters: Rows) -> tuple[Codes, Vector]:
        """The residuals' codes, and a correction for each: its error along its centroid, as a multiple of the centroid.

        A query that comes near a vector points much as its centroid does, so the correction halves the error of its
        estimated cosine.
        """
        centroids = self.centroids[clusters]
        residuals = vectors - centroids
        steps = np.rint(residuals @ self.axes.T).clip(-8, 7)
        residuals -= steps @ (self.axes / np.vecdot(self.axes[0], self.axes[0]))
        return _nibbles(steps), np.vecdot(residuals, centroids) / np.maximum(np.vecdot(centroids, centroids), 1e-6)


class Estimator:
    """The centroids and the axes as 8-bit integers, because reading them takes longer than multiplying by them."""

    def __init__(self, quantiser: Quantiser) -> None:
        centroids, axes, _ = quantiser
        self._bytes, self._steps = _quantised(np.concatenate([centroids, axes / np.vecdot(axes[0], axes[0])]), 127)
        radii = np.sqrt(np.maximum(1 - np.vecdot(centroids, centroids), 0))
        self.bonuses: Vector = _RADIUS * (radii - radii.mean())

    def products(self, vector: Vector) -> tuple[Vector, Vector]:
        """The vector's dot products with the centroids, and with the axes."""
        code, step = _quantised(vector, 127)
        # For one vector, `dot` is twice as fast as `cdist`, whose kernel is built for several.
        products = np.asarray(numkong.dot(self._bytes, code[None])).astype(np.float32) * (self._steps * step)
        return products[: len(self.bonuses)], products[len(self.bonuses) :]


class CodedQuery:
    """Estimates a vector's cosine as its centroid's plus its residual's. It avoids BLAS, whose threads wake slowly."""

    def __init__(self, estimator: Estimator, vector: Vector) -> None:
        self.centroid_cosines, along = estimator.products(vector)
        # Clusters are scanned in the order of these.
        self.priorities = self.centroid_cosines + estimator.bonuses
        steps, self._step = _quantised(along, 7)
        self._code = code = _nibbles(steps)
        diagonal = np.zeros((_ABREAST * _ABREAST, len(code)), np.uint8)
        diagonal[:: _ABREAST + 1] = code
        self._diagonal = diagonal.reshape(_ABREAST, -1)

    def residual_cosines(self, codes: Codes, places: Rows) -> Vector:
        products = np.empty((math.ceil(len(places) / _ABREAST), _ABREAST), np.int32)
        batch = np.empty((min(len(products), _BATCH // _ABREAST), _ABREAST * codes.shape[1]), np.uint8)
        by_code = batch.reshape(-1, codes.shape[1])
        for at in range(0, len(products), len(batch)):
            wanted = places[_ABREAST * at : _ABREAST * at + _BATCH]
            out = products[at : at + len(batch)]
            codes.take(wanted, axis=0, out=by_code[: len(wanted)], mode="clip")  # The default mode copies twice.
            numkong.cdist(batch[: len(out)], self._diagonal, "dot", dtype="int4", out=out)
        cosines: Vector = np.multiply(products.ravel()[: len(places)], self._step, dtype=np.float32)
        return cosines

    def all_residual_cosines(self, codes: numkong.PackedMatrix) -> Vector:
        """For all the codes that `packed` was given. It takes a third of the time per code of `residual_cosines`."""
        products = np.asarray(numkong.dots_packed(self._code[None], codes))[0]
        cosines: Vector = np.multiply(products, self._step, dtype=np.float32)
        return cosines


def packed(codes: Codes) -> numkong.PackedMatrix:
    """A copy of the codes in the kernel's own layout, which can only be scanned whole."""
    return numkong.dots_pack(codes, dtype="int4")


def nearest(vectors: Vector, centroids: Vector) -> Rows:
    found, half_norms = np.empty(len(vectors), np.intp), np.vecdot(centroids, centroids) / 2
    for start in range(0, len(vectors), _BATCH):
        closeness = vectors[start : start + _BATCH] @ centroids.T
        closeness -= half_norms
        found[start : start + _BATCH] = closeness.argmax(axis=1)
    return found


def _sample(rows: Rows, size: int) -> Rows:
    return np.random.default_rng(size).choice(rows, min(len(rows), size), replace=False)


def _residuals(vectors: Vector, centroids: Vector) -> Vector:
    return vectors - centroids[nearest(vectors, centroids)]


def _distortion(residuals: Vector) -> Vector:
    return np.array([np.vecdot(residuals, residuals).mean()])


def _k_means(sample: Vector, clusters: int) -> Vector:
    centroids = sample[:clusters].copy()
    for _ in range(_ROUNDS):
        assigned = nearest(sample, centroids)
        members = np.split(np.argsort(assigned), np.bincount(assigned, minlength=clusters).cumsum()[:-1])
        for at, some in enumerate(members):
            if len(some):
                centroids[at] = sample[some].mean(axis=0)
    return centroids


def _principal_axes(residuals: Vector) -> Vector:
    variances, axes = np.linalg.eigh(residuals.T @ residuals)
    needed = int((variances[::-1].cumsum() < _VARIANCE_KEPT * variances.sum()).sum()) + 1
    kept = axes.T[::-1][: math.ceil(needed / _AXES) * _AXES]
    # Turned at random, all the axes have about the same variance, so one step suits them all.
    kept = np.linalg.qr(np.random.default_rng(0).normal(size=(len(kept), len(kept)))).Q @ kept
    kept = np.pad(kept / max(_STEP * float((residuals @ kept.T).std()), 1e-6), ((0, len(kept) % 2), (0, 0)))
    return np.ascontiguousarray(kept, np.float32)


def _quantised(values: Vector, largest: int) -> tuple[NDArray[np.int8], Vector]:
    """Each row as whole numbers up to `largest`, and the size of its step."""
    steps = np.abs(values).max(axis=-1, keepdims=True, initial=1e-20) / largest
    return np.rint(values / steps).astype(np.int8), steps[..., 0]


def _nibbles(steps: NDArray[Any]) -> Codes:
    """Pack 4-bit integers, two to a byte."""
    unsigned = steps.astype(np.int8, copy=False).view(np.uint8)
    return np.asarray(unsigned[..., ::2] << 4 | unsigned[..., 1::2] & 15, np.uint8)
