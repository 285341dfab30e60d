"""A small cache for objects that are immutable, and so never have to clear one."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Cache(Generic[K, V]):
    """Forgets its oldest entry when full.

    `lru_cache` on a method would tie its owner into a cycle, and so keep a deleted file mapped until a collection.
    """

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._values: OrderedDict[K, V] = OrderedDict()

    def peek(self, key: K) -> V | None:
        return self._values.get(key)

    def known(self, keys: Iterable[K]) -> dict[K, V]:
        get = self._values.get
        return {key: value for key in keys if (value := get(key)) is not None}

    def put(self, values: Mapping[K, V]) -> None:
        with self._lock:
            self._values.update(values)
            while len(self._values) > self._most:
                self._values.popitem(last=False)

    def get(self, key: K, make: Callable[[K], V]) -> V:
        try:
            return self._values[key]
        except KeyError:
            pass
        self.put({key: (value := make(key))})
        return value
