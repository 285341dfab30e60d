"""Searches a segment: a small one by an exact scan, and a large one as an inverted file (IVF).

In the inverted file, the quantised codes of the nearest clusters give estimated cosines, and the best estimates are
rescored with the full vectors. Neither step has a fixed depth. Each measures its own errors, and goes on until an error
of that size could no longer change the result. So the effort adapts to the data, the query and the mask.
"""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twofold.records import Vector
from twofold.stores.embedded.vectors.files import Rows, VectorFile, mapped
from twofold.stores.embedded.vectors.quantiser import CodedQuery, Estimator, Quantiser, packed

# For each neighbour that is wanted: how many codes the first round scans, and how many vectors it rescores.
_FIRST_SCANNED, _FIRST_RESCORED = 30, 1.3
# The residuals' standard deviation differs between queries and topics, so it is measured on this many of the codes that
# were scanned last.
_SAMPLE = 3000
# The best estimates improve as the scan goes on, which puts clusters out of reach. So the scan runs in rounds, and each
# round multiplies its depth by a factor between these two.
_MIN_GROWTH, _MAX_GROWTH = 1.25, 4
# Vectors that cluster badly leave most of a segment in reach, and one pass over all the codes is then quicker. It is
# taken if the next round would scan the first of these shares of the segment, and the second share is in reach.
_WHOLE_FROM_DEPTH, _WHOLE_FROM_REACH = 0.2, 0.5
# That pass needs a copy of the codes in each process, so a segment with more bytes of them goes without it.
_MAX_PACKED_BYTES = 32 << 20
# A vector is rescored if this many times the estimates' typical error would lift it among the best.
_ERRORS = 1.5
# The number of vectors at which the efforts' `deviations` were chosen.
_MEASURED_AT = 100_000


class Effort(NamedTuple):
    """How a search of the inverted file trades time for recall."""

    # A search for fewer neighbours is run as one for this many, as a smaller sample measures the errors less well.
    min_wanted: int
    # The first round scans at least this many times the square root of the number of allowed vectors, because a few
    # tight clusters say little about the rest.
    scanned_per_root: int
    # A cluster is in reach, and is scanned, if a residual of so many standard deviations would lift it among the best.
    deviations: float

    def deviations_among(self, vectors: int) -> float:
        """The reach grows with the number of vectors, as their largest residual does: by the root of its logarithm."""
        return self.deviations * math.sqrt(math.log(max(vectors, _MEASURED_AT), _MEASURED_AT))


THOROUGH = Effort(min_wanted=100, scanned_per_root=20, deviations=4.25)
# This suits about 24 neighbours. It does under half of the work of `THOROUGH`, for a recall of 0.98 and not 0.998.
QUICK = Effort(min_wanted=40, scanned_per_root=10, deviations=3.75)


class Allowed(NamedTuple):
    """The vectors that a mask allows.

    The index lists a segment's vectors cluster by cluster, and a place is a position in that list. `places` are the
    allowed ones, or None for all. `bounds` says where each cluster starts among them, and where the last one ends.
    """

    places: Rows | None
    bounds: Rows


class VectorSegment:
    def __init__(self, source: Path | Vector) -> None:
        """Map a folder that `build` wrote. Raises OSError or ValueError if a file is lost or cut short."""
        self._file = VectorFile(source / "vectors.npy" if isinstance(source, Path) else source)
        self.quantiser: Quantiser | None = None
        if isinstance(source, Path):
            self._rows, self._bounds = mapped(source / "rows.npy"), mapped(source / "bounds.npy")
            if len(self._bounds):
                self.quantiser = Quantiser.load(source)
                self._codes = mapped(source / "codes.npy")
                self._corrections = mapped(source / "leans.npy")  # See `Quantiser.encode`.
        else:
            self._rows, self._bounds = np.flatnonzero(source.any(axis=1)), np.empty(0, np.intp)

    @cached_property
    def _estimator(self) -> Estimator:
        assert self.quantiser is not None
        return Estimator(self.quantiser)

    @cached_property
    def _packed_codes(self) -> Any:
        return packed(self._codes)

    def prepare(self, mask: NDArray[np.bool_] | None) -> Allowed:
        if mask is None:
            return Allowed(None, self._bounds)
        places = np.flatnonzero(mask.take(self._rows))
        return Allowed(places.astype(np.int32), np.searchsorted(places, self._bounds))

    def vectors(self, rows: Rows) -> Vector:
        return self._file.read(rows)

    def search(self, vector: Vector, limit: int, allowed: Allowed, effort: Effort = THOROUGH) -> tuple[Rows, Vector]:
        """The nearest rows and their exact cosines, best first, and then by row."""
        vector, wanted = np.asarray(vector, np.float32), max(limit, effort.min_wanted)
        if self.quantiser is not None and allowed.bounds[-1] > 2 * _FIRST_RESCORED * wanted:
            places, estimates = self._scan(CodedQuery(self._estimator, vector), wanted, allowed, effort)
            rows, cosines = self._rescore(vector, wanted, places, estimates)
        else:
            rows = self._rows if allowed.places is None else self._rows[allowed.places]
            cosines = self._exact(vector, rows)
        near = np.flatnonzero(cosines >= _kth_largest(cosines, limit))
        best = near[np.lexsort((rows[near], -cosines[near]))[:limit]]
        return rows[best].astype(np.intp), cosines[best]

    def _exact(self, vector: Vector, rows: Rows) -> Vector:
        """Unlike a matrix product, einsum gives equal vectors the same value wherever they lie, and uses one thread."""
        if not len(rows):
            return np.empty(0, np.float32)
        # Copying rows out costs more than scoring them, so if a third are wanted, all are scored.
        scores_all = self.quantiser is None and 3 * len(rows) > len(self._file.all)
        cosines: Vector = np.einsum("ij,j->i", self._file.all if scores_all else self._file.read(rows), vector)
        return cosines[rows] if scores_all else cosines

    def _scan(self, query: CodedQuery, wanted: int, allowed: Allowed, effort: Effort) -> tuple[Rows, Vector]:
        """Scan clusters from the nearest on. Returns the allowed places in them, and their estimated cosines."""
        order = (-query.priorities).argsort()
        centroid_cosines = query.centroid_cosines.take(order)
        stops = allowed.bounds[1:].take(order)
        sizes = stops - allowed.bounds.take(order)
        depths = sizes.cumsum()  # How many vectors have been scanned by the end of each cluster.
        total = depths.item(-1)
        scanned, estimates, first = [], np.empty(0, np.float32), 0
        target_depth = max(_FIRST_SCANNED * wanted, effort.scanned_per_root * math.isqrt(total))
        while True:
            last = int(depths.searchsorted(min(target_depth, total)))
            clusters, depth = slice(first, last + 1), depths.item(last)
            places = (stops[clusters] - depths[clusters]).repeat(sizes[clusters])
            places += np.arange(len(estimates), depth)
            if allowed.places is not None:
                places = allowed.places.take(places).astype(np.intp)
            scanned.append(places)
            of_centroids = centroid_cosines[clusters].repeat(sizes[clusters])
            of_residuals = query.residual_cosines(self._codes, places) + of_centroids * self._corrections.take(places)
            estimates = np.concatenate([estimates, of_residuals + of_centroids])
            if depth == total:
                break
            deviation = _root_mean_square(of_residuals[-_SAMPLE:])
            reach = _kth_largest(estimates, wanted) - effort.deviations_among(total) * deviation
            clusters_in_reach = np.count_nonzero(query.priorities > reach)
            depth_in_reach = depths.item(clusters_in_reach - 1) if clusters_in_reach else 0
            if depth_in_reach <= depth:
                break
            first = last + 1
            target_depth = min(max(depth_in_reach, int(_MIN_GROWTH * depth)), _MAX_GROWTH * depth)
            size = len(self._codes)
            is_most = target_depth > _WHOLE_FROM_DEPTH * size and depth_in_reach > _WHOLE_FROM_REACH * size
            if is_most and self._codes.nbytes <= _MAX_PACKED_BYTES:
                return self._scan_whole(query, allowed)
        return np.concatenate(scanned), estimates

    def _scan_whole(self, query: CodedQuery, allowed: Allowed) -> tuple[Rows, Vector]:
        """All the allowed places, and their estimated cosines."""
        of_centroids = query.centroid_cosines.repeat(np.diff(self._bounds))
        estimates = query.all_residual_cosines(self._packed_codes)
        estimates += of_centroids * self._corrections
        estimates += of_centroids
        if allowed.places is None:
            return np.arange(len(estimates), dtype=np.int32), estimates
        return allowed.places, estimates.take(allowed.places)

    def _rescore(self, vector: Vector, wanted: int, places: Rows, estimates: Vector) -> tuple[Rows, Vector]:
        """The rows with the best estimates, and their exact cosines. A second round takes any that may be missing."""
        threshold = _kth_largest(estimates, int(_FIRST_RESCORED * wanted))
        best = (estimates >= threshold).nonzero()[0]
        rows = self._rows.take(places.take(best))
        cosines = self._exact(vector, rows)
        reach = _kth_largest(cosines, wanted) - _ERRORS * _root_mean_square(cosines - estimates.take(best))
        if reach >= threshold:
            return rows, cosines
        more = self._rows.take(places[(estimates >= reach) & (estimates < threshold)])
        return np.concatenate([rows, more]), np.concatenate([cosines, self._exact(vector, more)])


def in_memory(vectors: Vector) -> VectorSegment:
    return VectorSegment(np.ascontiguousarray(vectors, np.float32))


def _kth_largest(scores: Vector, k: int) -> float:
    """Returns minus infinity unless there are more than `k`."""
    return float(np.partition(scores, -k)[-k]) if k < len(scores) else -np.inf


def _root_mean_square(values: Vector) -> float:
    return math.sqrt(values.dot(values) / len(values))
