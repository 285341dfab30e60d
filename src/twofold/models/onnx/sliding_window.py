"""Lays a sequence out in blocks, so that local attention costs its window and not the whole length."""

from functools import lru_cache
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOCK = 32


def out_of_reach(queries: NDArray[Any], keys: NDArray[Any], reach: int) -> NDArray[np.bool_]:
    """For each block of positions, which keys each query must not see."""
    return np.asarray(np.abs(queries[:, :, None] - keys[:, None, :]) > reach)


@lru_cache(maxsize=64)
def band_layout(length: int, reach: int, heads: int) -> dict[str, NDArray[Any]]:
    """How to pad and fold a sequence, which blocks of keys each block of queries reads, and which keys are hidden.

    A long sequence goes one head at a time, which keeps its scores in the CPU's cache. A short one is a single block.
    """
    margin = ceil(reach / _BLOCK)
    width = 1 + 2 * margin
    block, turns = (_BLOCK, heads) if length > width * _BLOCK else (length, 1)
    count = ceil(length / block)
    width = min(width, count)
    key_blocks = np.clip(np.arange(count)[:, None] - margin, 0, count - width) + np.arange(width)
    positions = np.arange(count * block).reshape(count, block)
    keys = positions[key_blocks].reshape(count, -1)
    return {
        "band_padding": np.array([0, 0, 0, 0, count * block - length, 0]),
        "band_shape": np.array([count, block, turns, heads // turns, -1]),
        "band_keys": key_blocks,
        "band_hidden": out_of_reach(positions, keys, reach) | (keys >= length)[:, None],
    }
