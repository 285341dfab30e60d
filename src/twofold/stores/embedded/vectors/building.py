"""Writes a segment's files, in bounded memory."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from twofold.batches import in_batches
from twofold.records import Vector
from twofold.stores.embedded.vectors.files import Rows, VectorFile, write
from twofold.stores.embedded.vectors.quantiser import Codes, Quantiser, nearest
from twofold.stores.embedded.vectors.segment import VectorSegment

# Below this many vectors, an exact scan takes well under a millisecond.
CLUSTERED = 12_000
_BATCH = 8192


def build(
    folder: Path,
    count: int,
    read: Callable[[Rows], Vector],
    trained: VectorSegment | None = None,
    clustered_from: int | None = None,
) -> None:
    """Index rows 0 to `count` - 1. `read` gives their unit vectors, or zeros for a row that has none.

    `trained` is a segment that holds many of the same vectors, whose centroids may serve again. The vectors are
    clustered if there are at least `clustered_from` of them, which is `CLUSTERED` by default.
    """
    folder.mkdir(parents=True, exist_ok=True)
    present = np.zeros(count, bool)

    def noted(rows: Rows) -> Vector:
        vectors = read(rows)
        present[rows] = vectors.any(axis=1)
        return vectors

    dimension = read(np.arange(1)).shape[1] if count else 0
    write(folder / "vectors.npy", (count, dimension), "<f4", map(noted, in_batches(np.arange(count), _BATCH)))
    rows: Rows = np.flatnonzero(present).astype(np.int32)
    bounds: Rows = np.empty(0, np.intp)
    if len(rows) >= (clustered_from or CLUSTERED):
        rows, bounds = _cluster(folder, rows, trained.quantiser if trained else None)
    np.save(folder / "rows.npy", rows)
    np.save(folder / "bounds.npy", bounds)


def _cluster(folder: Path, rows: Rows, quantiser: Quantiser | None) -> tuple[Rows, Rows]:
    """Write the codes. Returns the rows in the codes' order, and where each cluster starts and ends in it."""
    read = VectorFile(folder / "vectors.npy").read
    if quantiser is None or not quantiser.suits(rows, read):
        quantiser = Quantiser.fitted(rows, read)
    quantiser.save(folder)
    clusters = np.concatenate([nearest(read(some), quantiser.centroids) for some in in_batches(rows, _BATCH)])
    order = np.argsort(clusters, kind="stable")
    leans = np.empty(len(rows), np.float32)

    def encoded(places: Rows) -> Codes:
        codes, leans[places] = quantiser.encode(read(rows[order[places]]), clusters[order[places]])
        return codes

    shape = len(rows), len(quantiser.axes) // 2
    write(folder / "codes.npy", shape, "|u1", map(encoded, in_batches(np.arange(len(rows)), _BATCH)))
    np.save(folder / "leans.npy", leans)
    return rows[order], np.searchsorted(clusters[order], np.arange(len(quantiser.centroids) + 1))
