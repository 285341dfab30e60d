"""Arrays in .npy files, which are written once, in batches, and then read by every process through the page cache."""

import os
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twofold.records import Vector

Rows = NDArray[np.integer[Any]]

_MOST_MAPPED_BYTES = 200 << 20


def mapped(path: Path) -> NDArray[Any]:
    try:
        return np.asarray(np.load(path, "r"))
    except EOFError as error:
        raise ValueError(f"{path} is empty") from error


def descriptor(owner: object, path: Path, most_mapped: int) -> int | None:
    """Open a file of more than `most_mapped` bytes, for as long as `owner` lives. Returns None for a smaller one.

    Scattered reads of a memory map end with all of it resident, so a large file is read by system calls.
    """
    if path.stat().st_size <= most_mapped or not hasattr(os, "pread"):
        return None
    opened = os.open(path, os.O_RDONLY)
    weakref.finalize(owner, os.close, opened)
    return opened


def write(path: Path, shape: tuple[int, ...], kind: str, batches: Iterable[NDArray[Any]]) -> None:
    """Write an array in batches. A memory map is not used, because it answers a full disk with SIGBUS."""
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": kind, "fortran_order": False, "shape": shape})
        for batch in batches:
            file.write(np.asarray(batch, kind).tobytes())


class VectorFile:
    def __init__(self, source: Path | Vector) -> None:
        self.all: Vector = mapped(source) if isinstance(source, Path) else source
        self._descriptor = descriptor(self, source, _MOST_MAPPED_BYTES) if isinstance(source, Path) else None
        if self._descriptor is not None:
            self._start = os.fstat(self._descriptor).st_size - self.all.nbytes

    def read(self, rows: Rows) -> Vector:
        if (file := self._descriptor) is None:
            return self.all.take(rows, 0)
        size = self.all.strides[0]
        parts = [os.pread(file, size, at) for at in (self._start + size * rows.astype(np.int64)).tolist()]
        return np.frombuffer(bytearray().join(parts), self.all.dtype).reshape(-1, self.all.shape[1])
