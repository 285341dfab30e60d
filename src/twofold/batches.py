"""Cuts a list or an array into batches."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeVar


class _Sliceable(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: slice, /) -> Any: ...


Items = TypeVar("Items", bound=_Sliceable)


def in_batches(items: Items, size: int) -> Iterator[Items]:
    """Consecutive slices of `size` items. The last may be shorter."""
    return (items[start : start + size] for start in range(0, len(items), size))
