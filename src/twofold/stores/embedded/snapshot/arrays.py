"""Many named arrays in one file, which is mapped. A JSON footer says where each one lies.

The bulk of a large file is read by system calls, so that a long run of searches does not leave it all resident.
"""

import json
import mmap
import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from twofold.stores.embedded.vectors.files import descriptor

Array = NDArray[Any]
Mask = NDArray[np.bool_]
_ALIGNMENT = _HEAD = 8
_KINDS: tuple[type[np.generic], ...] = np.uint8, np.uint32
_MOST_MAPPED_BYTES = 500 << 20
# A system call costs about as much as copying this many bytes.
_BYTES_A_CALL = 8192


class ArrayWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, 0
        self._footer: dict[str, tuple[str, tuple[int, ...], int]] = {}

    def append(self, array: Array) -> int:
        """Write an array that has no name, and return its offset in bytes."""
        offset, padding = self._size, -array.nbytes % _ALIGNMENT
        self._file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        self._file.write(bytes(padding))
        self._size += array.nbytes + padding
        return offset

    def add(self, name: str, array: Array) -> None:
        self._footer[name] = array.dtype.str, array.shape, self.append(array)

    def add_strings(self, name: str, strings: Sequence[bytes]) -> None:
        self.add(f"{name}.bytes", np.frombuffer(b"".join(strings), np.uint8))
        self.add(f"{name}.offsets", offsets_of(np.fromiter(map(len, strings), np.int64, len(strings))))
        self.add(f"{name}.heads", np.array(strings, f"S{_HEAD}").view(">u8").astype(np.uint64))

    def finish(self) -> None:
        footer = json.dumps(self._footer).encode()
        self._file.write(footer + len(footer).to_bytes(8, "little"))


class Arrays:
    def __init__(self, content: bytes | mmap.mmap, path: Path | None = None) -> None:
        self.content, self._descriptor = content, descriptor(self, path, _MOST_MAPPED_BYTES) if path else None
        self._wholes = {kind: np.frombuffer(content, kind, len(content) // kind().itemsize) for kind in _KINDS}
        self._footer = json.loads(content[-8 - int.from_bytes(content[-8:], "little") : -8])

    @classmethod
    def mapped(cls, path: Path) -> "Arrays":
        with path.open("rb") as file:
            return cls(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), path)

    def __contains__(self, name: str) -> bool:
        return name in self._footer

    def __getitem__(self, name: str) -> Array:
        dtype, shape, offset = self._footer[name]
        return np.frombuffer(self.content, dtype, int(np.prod(shape)), offset).reshape(shape)

    def whole(self, dtype: type[np.generic]) -> Array:
        """The whole file, to be indexed by the offsets of arrays without a name."""
        return self._wholes[dtype]

    def runs(self, dtype: type[np.generic], starts: Iterable[int], sizes: Iterable[int]) -> list[Array]:
        """Slices of `whole`, one for each size, for a caller that will read each from end to end."""
        whole, runs = self._wholes[dtype], zip(starts, sizes, strict=False)
        if (file := self._descriptor) is None:
            return [whole[start : start + size] for start, size in runs]
        width = whole.itemsize
        return [np.frombuffer(self._read(file, width * size, width * start), dtype) for start, size in runs]

    def picked(self, name: str, places: Array) -> Array:
        """The values of a flat array at a few sorted indexes."""
        values = self[name]
        if (file := self._descriptor) is None or not len(places):
            return values.take(places)
        width, offset = values.itemsize, self._footer[name][2]
        first, last = places.item(0), places.item(-1)
        if (size := width * (last + 1 - first)) <= _BYTES_A_CALL * len(places):
            span = np.frombuffer(self._read(file, size, offset + width * first), values.dtype)
            return span[places - first]  # type: ignore[no-any-return]
        each = [self._read(file, width, offset + width * at) for at in places.tolist()]
        return np.frombuffer(b"".join(each), values.dtype)

    def _read(self, file: int, size: int, offset: int) -> bytes:
        if not 0 <= offset <= offset + size <= len(self.content):
            # This error makes the keeper check the snapshot for damage.
            raise IndexError(f"{size} bytes at {offset} lie outside the file")
        return os.pread(file, size, offset)

    def strings(self, name: str) -> "Strings":
        return Strings(self.content, self._footer[f"{name}.bytes"][2], self[f"{name}.offsets"], self[f"{name}.heads"])


class Strings:
    """UTF-8 strings. A string's number is its index, and its head is its first 8 bytes as an integer.

    Only sorted strings can be looked up by their text.
    """

    def __init__(self, content: bytes | mmap.mmap, start: int, offsets: Array, heads: Array) -> None:
        self._content, self._start, self._offsets = content, start, offsets
        self._bounds, self._heads = offsets.data, heads.data  # A memoryview is quicker to index than an array.

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, number: int) -> bytes:
        return self._content[self._start + self._bounds[number] : self._start + self._bounds[number + 1]]

    def texts(self, numbers: Array) -> list[str]:
        starts = self._offsets.take(numbers) + self._start
        ends = self._offsets.take(numbers + 1) + self._start
        content = self._content
        return [content[start:end].decode() for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]

    def find(self, string: bytes) -> int:
        """The string's number, or -1 if it is absent."""
        number = self._first_from(string)
        return number if number < len(self) and self[number] == string else -1

    def numbers(self, strings: Iterable[bytes]) -> Array:
        """The numbers of those strings that are present."""
        found = np.fromiter(map(self.find, strings), np.intp)
        return found[found >= 0]

    def starting(self, start: bytes) -> slice:
        return slice(self._first_from(start), self._first_from(start + b"\xff"))  # UTF-8 has no such byte.

    def _first_from(self, string: bytes) -> int:
        """The number of the first string that is not less than this one. Heads narrow the search to a few."""
        head = int.from_bytes(string[:_HEAD].ljust(_HEAD, b"\0"))
        low = bisect_left(self._heads, head)
        return bisect_left(self, string, low, bisect_right(self._heads, head, low))


def utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def offsets_of(sizes: Array) -> Array:
    """Where each of some adjoining runs starts, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def ranges(starts: Array, sizes: Array) -> Array:
    """`arange(start, start + size)` for each pair, joined."""
    ends = sizes.cumsum()
    return np.arange(ends[-1] if len(ends) else 0) + (starts - ends + sizes).repeat(sizes)  # type: ignore[no-any-return]


def locate(ordered: Array, values: Array) -> tuple[Array, Mask]:
    """For each value, an index into the sorted array, which must not be empty, and whether the value is there."""
    places = ordered[:-1].searchsorted(values)
    return places, ordered[places] == values
