"""Checks what an embedder returns."""

import numpy as np
from numpy.typing import ArrayLike

from twofold.errors import ModelError
from twofold.records import Vector


def unit_rows(vectors: ArrayLike, count: int, dimension: int) -> Vector:
    """A model's answer, checked and scaled so that a dot product is the cosine."""
    rows = np.asarray(vectors, dtype=np.float32)
    if rows.shape != (count, dimension):
        raise ModelError(f"The embedder gave an array of shape {rows.shape}, where {(count, dimension)} was due.")
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    if not np.all(np.isfinite(lengths) & (lengths > 0)):
        raise ModelError("The embedder gave a vector that is zero or not a number.")
    return np.asarray(rows / lengths, dtype=np.float32)
