"""Lays a sequence out in blocks, so that local attention costs its window and not the whole length."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOCK = 32
_UNSEEN = -1e9


def band_bias(queries: NDArray[Any], keys: NDArray[Any], reach: int) -> NDArray[np.float32]:
    """For each block of positions, the attention bias that hides keys out of reach."""
    distance = np.abs(queries[:, None, :, None] - keys[:, None, None, :])
    return np.where(distance <= reach, 0, _UNSEEN).astype(np.float32)


@lru_cache(maxsize=64)
def band_layout(length: int, reach: int) -> dict[str, NDArray[Any]]:
    """The positions of each block's queries, of the keys that they may see, and the bias between them."""
    width = _BLOCK + 2 * reach
    if length <= width + _BLOCK:
        queries = keys = np.arange(length)[None]
    else:
        starts = np.arange(0, length, _BLOCK)[:, None]
        queries = np.minimum(starts + np.arange(_BLOCK), length - 1)
        keys = np.clip(starts - reach, 0, length - width) + np.arange(width)
    return {"band_queries": queries, "band_keys": keys, "band_bias": band_bias(queries, keys, reach)}
