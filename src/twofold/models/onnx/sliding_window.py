"""Lays a sequence out in blocks, so that sliding-window attention is linear in its length, not quadratic."""

from functools import lru_cache
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOCK = 32


@lru_cache(maxsize=64)
def window_inputs(length: int, radius: int, heads: int) -> dict[str, NDArray[Any]]:
    """How to pad and fold a sequence, which blocks of keys each block of queries reads, and which keys are masked.

    A long sequence goes one head at a time, which keeps its scores in the CPU's cache. A short one is a single block.
    """
    margin = ceil(radius / _BLOCK)
    width = 1 + 2 * margin
    block, passes = (_BLOCK, heads) if length > width * _BLOCK else (length, 1)
    count = ceil(length / block)
    width = min(width, count)
    key_blocks = np.clip(np.arange(count)[:, None] - margin, 0, count - width) + np.arange(width)
    positions = np.arange(count * block).reshape(count, block)
    keys = positions[key_blocks].reshape(count, -1)
    return {  # Cached graphs know their inputs by these names.
        "band_padding": np.array([0, 0, 0, 0, count * block - length, 0]),
        "band_shape": np.array([count, block, passes, heads // passes, -1]),
        "band_keys": key_blocks,
        "band_hidden": (np.abs(positions[:, :, None] - keys[:, None, :]) > radius) | (keys >= length)[:, None],
    }
