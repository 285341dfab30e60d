"""Lays out short sequences that are packed end to end, with no padding, as a block of queries and keys for each.

That keeps sequences apart, and drops tokens that no later layer needs. A graph's inputs are named after the layouts
that it takes.
"""

from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Feed = dict[str, NDArray[Any]]

# A sequence up to this long may share a run. A longer one keeps the CPU busy by itself.
SHORT = 64


class Layout(NamedTuple):
    """A layer reads a sequence's first `read` tokens, and gives the first `kept`.

    A query reads keys up to `margin` tokens away. For each of the three, 0 means no limit.
    """

    margin: int
    read: int
    kept: int

    def name(self, part: str) -> str:
        return ":".join(map(str, (part, *self)))


def shares(length: int, skipped: int) -> NDArray[np.float32]:
    """Each token's weight in a sequence's mean, which leaves out the first `skipped`, though never all."""
    is_pooled = np.arange(length) >= min(skipped, length - 1)
    return np.asarray(is_pooled / is_pooled.sum(), dtype=np.float32)


def packed_shares(lengths: tuple[int, ...], skipped: int) -> NDArray[np.float32]:
    owners = np.repeat(np.eye(len(lengths), dtype=np.float32), lengths, axis=1)
    return np.asarray(owners[None] * np.concatenate([shares(length, skipped) for length in lengths]))


def packed_inputs(lengths: tuple[int, ...], names: Collection[str]) -> Feed:
    """Those of the inputs `names` that follow from the lengths."""
    feed: Feed = {"positions": np.concatenate([np.arange(length) for length in lengths])}
    feed["is_long"] = np.array(lengths[0] > SHORT)
    for name in names:
        if name.startswith("queries:"):
            feed |= _blocks(lengths, name)
    return {name: value for name, value in feed.items() if name in names}


@lru_cache(maxsize=512)
def _blocks(lengths: tuple[int, ...], name: str) -> Feed:
    _, *limits = layout = Layout(*map(int, name.split(":")[1:]))
    read, kept = (np.minimum(lengths, limit or max(lengths))[:, None] for limit in limits)
    offsets, rows = np.cumsum(read, axis=0) - read, np.arange(kept.max())
    # A long sequence takes no blocks, so the smallest stand in.
    queries, keys = (np.arange(1 if lengths[0] > SHORT else counts.max()) for counts in (kept, read))
    parts = {
        "queries": _in_first_row(offsets + np.minimum(queries, kept - 1)),
        "keys": _in_first_row(offsets + np.minimum(keys, read - 1)),
        "padding": (keys >= read)[:, None, None],
        "results": np.argwhere(queries < kept)[None],
        "kept": (offsets + rows)[rows < kept],
    }
    return {layout.name(part): value for part, value in parts.items()}


def _in_first_row(tokens: NDArray[Any]) -> NDArray[Any]:
    return np.stack([np.zeros_like(tokens), tokens], axis=-1)
