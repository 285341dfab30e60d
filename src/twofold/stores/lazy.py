"""A mapping that decodes a value only when it is looked up."""

from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")
Encoded = TypeVar("Encoded")


class LazyMapping(Mapping[K, V], Generic[K, V]):
    """A server sends many passages along with the legs, and a search reads only a few of them."""

    def __init__(self, encoded: Mapping[K, Encoded], decode: Callable[[Encoded], V]) -> None:
        self._keys = encoded.keys()
        self._decoded: Callable[[K], V] = lambda key: decode(encoded[key])

    def __getitem__(self, key: K) -> V:
        return self._decoded(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[K]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
