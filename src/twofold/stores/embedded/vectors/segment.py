"""Searches a segment: a small one by an exact scan, and a large one as an inverted file (IVF).

There, the codes of the nearest clusters give estimates, and the best estimates are rescored exactly. Neither step has
a fixed depth. Each goes as far as the errors that it has seen could reach, so the effort follows the data, the query
and the mask.
"""

import math
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twofold.records import Vector
from twofold.stores.embedded.vectors.files import Rows, VectorFile, mapped
from twofold.stores.embedded.vectors.quantiser import CodedQuery, Estimator, Quantiser

# A search for fewer is run as one for this many, as fewer are too small a sample to measure errors by.
_FEWEST = 100
# How many are read at first, for each one wanted.
_FIRST_SCANNED, _FIRST_RESCORED = 30, 1.3
# And at least this many times the root of all that are allowed: a few tight clusters say little about the rest.
_SCANNED_PER_ROOT = 20
# A cluster is in reach, and is scanned, if a residual of this many standard deviations would lift it among the best.
# The deviation is that of the residuals scanned last, as it differs between queries and between topics.
_DEVIATIONS, _SAMPLE = 4.25, 3000
# The best improve as the scan goes on, which puts clusters out of reach. So it grows in rounds, by between these.
_LEAST_LEAP, _MOST_LEAP = 1.25, 4
# A vector is rescored if this many times the estimates' error would lift it among the best.
_ERRORS = 1.5


class Allowed(NamedTuple):
    """What a mask leaves: places in the segment's order (None for all), and each cluster's bounds among them."""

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
                # A code's lean is what it leaves out along its centroid.
                self._codes, self._leans = mapped(source / "codes.npy"), mapped(source / "leans.npy")
        else:
            self._rows, self._bounds = np.flatnonzero(source.any(axis=1)), np.empty(0, np.intp)

    @cached_property
    def _estimator(self) -> Estimator:
        assert self.quantiser is not None
        return Estimator(self.quantiser)

    def prepare(self, mask: NDArray[np.bool_] | None) -> Allowed:
        if mask is None:
            return Allowed(None, self._bounds)
        places = np.flatnonzero(mask.take(self._rows))
        return Allowed(places.astype(np.int32), np.searchsorted(places, self._bounds))

    def vectors(self, rows: Rows) -> Vector:
        return self._file.read(rows)

    def search(self, vector: Vector, limit: int, allowed: Allowed) -> tuple[Rows, Vector]:
        """The nearest rows and their exact cosines, best first, and then by row."""
        vector, wanted = np.asarray(vector, np.float32), max(limit, _FEWEST)
        if self.quantiser is not None and allowed.bounds[-1] > 2 * _FIRST_RESCORED * wanted:
            places, estimates = self._scan(CodedQuery(self._estimator, vector), wanted, allowed)
            rows, cosines = self._rescore(vector, wanted, places, estimates)
        else:
            rows = self._rows if allowed.places is None else self._rows[allowed.places]
            cosines = self._exact(vector, rows)
        near = np.flatnonzero(cosines >= _lowest_of_best(cosines, limit))
        best = near[np.lexsort((rows[near], -cosines[near]))[:limit]]
        return rows[best].astype(np.intp), cosines[best]

    def _exact(self, vector: Vector, rows: Rows) -> Vector:
        """Unlike a matrix product, einsum gives equal vectors the same value wherever they lie, and uses one thread."""
        if not len(rows):
            return np.empty(0, np.float32)
        # Copying rows out costs more than scoring them.
        is_most = self.quantiser is None and 3 * len(rows) > len(self._file.all)
        cosines: Vector = np.einsum("ij,j->i", self._file.all if is_most else self._file.read(rows), vector)
        return cosines[rows] if is_most else cosines

    def _scan(self, query: CodedQuery, wanted: int, allowed: Allowed) -> tuple[Rows, Vector]:
        """The places in the nearest clusters, and their estimated cosines."""
        order = (-query.promises).argsort()
        bases, stops = query.centroid_cosines.take(order), allowed.bounds[1:].take(order)
        ends = (sizes := stops - allowed.bounds.take(order)).cumsum()
        scanned, estimates, first, total = [], np.empty(0, np.float32), 0, ends.item(-1)
        depth = max(_FIRST_SCANNED * wanted, _SCANNED_PER_ROOT * math.isqrt(total))
        while True:
            last = int(ends.searchsorted(min(depth, total)))
            some, first, done = slice(first, last + 1), last + 1, ends.item(last)
            places = (stops[some] - ends[some]).repeat(sizes[some])
            places += np.arange(len(estimates), done)
            scanned.append(places := places if allowed.places is None else allowed.places.take(places).astype(np.intp))
            own = bases[some].repeat(sizes[some])
            residuals = query.residual_cosines(self._codes, places) + own * self._leans.take(places)
            estimates = np.concatenate([estimates, residuals + own])
            if done == total:
                break
            cut = _lowest_of_best(estimates, wanted)
            near = np.count_nonzero(query.promises > cut - _DEVIATIONS * _deviation(residuals[-_SAMPLE:]))
            in_reach = ends.item(near - 1) if near else 0
            if in_reach <= done:
                break
            depth = min(max(in_reach, int(_LEAST_LEAP * done)), _MOST_LEAP * done)
        return np.concatenate(scanned), estimates

    def _rescore(self, vector: Vector, wanted: int, places: Rows, estimates: Vector) -> tuple[Rows, Vector]:
        """The rows of the best estimates, and their cosines."""
        lowest = _lowest_of_best(estimates, int(_FIRST_RESCORED * wanted))
        rows = self._rows.take(places.take(best := (estimates >= lowest).nonzero()[0]))
        cosines = self._exact(vector, rows)
        reach = _lowest_of_best(cosines, wanted) - _ERRORS * _deviation(cosines - estimates.take(best))
        if reach >= lowest:
            return rows, cosines
        more = self._rows.take(places[(estimates >= reach) & (estimates < lowest)])
        return np.concatenate([rows, more]), np.concatenate([cosines, self._exact(vector, more)])


def in_memory(vectors: Vector) -> VectorSegment:
    return VectorSegment(np.ascontiguousarray(vectors, np.float32))


def _lowest_of_best(scores: Vector, best: int) -> float:
    return float(np.partition(scores, -best)[-best]) if best < len(scores) else -np.inf


def _deviation(errors: Vector) -> float:
    """From zero."""
    return math.sqrt(errors.dot(errors) / len(errors))
