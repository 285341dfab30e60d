"""The caches of the whole package.

| What is cached | Use |
|---|---|
| A pure function of small, bounded arguments | `functools.lru_cache` |
| A pure function whose arguments or results vary in size | `@cached`, which is bounded in bytes |
| What belongs to one open knowledge base | A `Cache` on its owner, such as `store.cache` |

A cache that is shared by the whole process and holds pages' text or filters is marked `@until_close`, as `@cached` does
by itself. It only saves work and never changes a result. It is emptied when the last open knowledge base is closed, so
that closing one does not slow the others.
"""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import is_dataclass
from functools import wraps
from sys import getsizeof
from typing import Any, Protocol, TypeVar, cast
from weakref import WeakSet, WeakValueDictionary

from cachetools import FIFOCache

K = TypeVar("K")
V = TypeVar("V")
Function = TypeVar("Function", bound=Callable[..., Any])
MB = 1 << 20
# What the dictionaries of a `Cache` spend on an entry, beside its key and value.
_ENTRY_OVERHEAD = 200
_SCALARS = {str, bytes, int, float, bool, type(None)}


def size_of(*values: Any) -> int:
    """Estimate the bytes that values take, with all that their containers and dataclasses hold."""
    total = sum(map(getsizeof, values))
    if _SCALARS.issuperset(map(type, values)):
        return total
    for value in values:
        if isinstance(value, tuple | list | set | frozenset):
            total += size_of(*value)
        elif isinstance(value, dict):
            total += size_of(*value, *value.values())
        elif is_dataclass(value):
            total += size_of(*vars(value).values())
    return total


class _Sizes(FIFOCache[Any, int]):
    """The size of each entry of a `Cache`. It notes the keys that it evicts, so that the cache can drop them too."""

    def __init__(self, max_bytes: int) -> None:
        super().__init__(max_bytes, getsizeof=int)
        self.evicted: list[Any] = []

    def popitem(self) -> tuple[Any, int]:
        key, size = super().popitem()
        self.evicted.append(key)
        return key, size


class Cache(dict[K, V]):
    """A thread-safe cache that evicts its oldest entries to stay within `max_bytes`. Write to it with `put`.

    It is a `dict` because a search makes thousands of look-ups, and a hit in cachetools' own mappings costs several
    times as much. `size` estimates the bytes of a key and its value. With `make`, `cache[key]` makes a missing value.
    `make` should not refer to the cache's owner: the cycle would keep both alive until a garbage collection.
    """

    def __init__(
        self, max_bytes: int, make: Callable[[K], V] | None = None, size: Callable[[K, V], int] = size_of
    ) -> None:
        self._make, self._size = make, size
        self._sizes, self._lock = _Sizes(max_bytes), threading.Lock()

    def __missing__(self, key: K) -> V:
        if self._make is None:
            raise KeyError(key)
        value = self._make(key)
        self.put(key, value)
        return value

    def get_or_make(self, key: K, make: Callable[[], V]) -> V:
        try:
            return self[key]
        except KeyError:
            pass
        value = make()
        self.put(key, value)
        return value

    def get_many(self, keys: Iterable[K]) -> dict[K, V]:
        """The entries that are cached, among these keys."""
        return {key: value for key in keys if (value := self.get(key)) is not None}

    def put(self, key: K, value: V) -> None:
        """An entry that is larger than the whole cache is not kept."""
        size = self._size(key, value) + _ENTRY_OVERHEAD
        with self._lock:
            if size > self._sizes.maxsize:
                return
            self._sizes[key] = size
            while self._sizes.evicted:
                del self[self._sizes.evicted.pop()]
            self[key] = value

    def put_many(self, entries: Mapping[K, V]) -> None:
        for key, value in entries.items():
            self.put(key, value)

    def cache_clear(self) -> None:
        with self._lock:
            self.clear()
            self._sizes = _Sizes(int(self._sizes.maxsize))


def new_store_cache() -> Cache[Any, Any]:
    """The cache of one open knowledge base."""
    return Cache(64 * MB)


class _Clearable(Protocol):
    def cache_clear(self) -> None: ...


Clearable = TypeVar("Clearable", bound=_Clearable)
_shared: WeakValueDictionary[int, _Clearable] = WeakValueDictionary()
_open_knowledge_bases: WeakSet[object] = WeakSet()


def until_close(cache: Clearable) -> Clearable:
    """Have a `Cache` or an `lru_cache` emptied when the last open knowledge base is closed."""
    _shared[id(cache)] = cache
    return cache


def note_opened(knowledge_base: object) -> None:
    _open_knowledge_bases.add(knowledge_base)


def note_closed(knowledge_base: object) -> None:
    """Empty the caches marked `until_close`, unless another knowledge base is still open."""
    _open_knowledge_bases.discard(knowledge_base)
    if _open_knowledge_bases:
        return
    for reference in _shared.valuerefs():
        if (cache := reference()) is not None:
            cache.cache_clear()


def cached(max_bytes: int, size: Callable[[Any, Any], int] = size_of) -> Callable[[Function], Function]:
    """Cache a pure function of positional arguments. `size` is given the tuple of arguments, and the result."""

    def decorate(function: Function) -> Function:
        results = until_close(Cache[tuple[Any, ...], Any](max_bytes, lambda arguments: function(*arguments), size))

        @wraps(function)
        def look_up(*arguments: Any) -> Any:
            return results[arguments]

        return cast(Function, look_up)

    return decorate
