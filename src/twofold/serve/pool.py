"""A server's open knowledge bases, all of one store. The least recently used are evicted."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import twofold
from twofold import KnowledgeBase, NotFound, Source, StoreError
from twofold.serve.counters import Counters
from twofold.serve.keys import Keys
from twofold.serve.limits import Limits

log = logging.getLogger(__name__)

_HEALTH_SECONDS = 1.0


@dataclass
class _Open:
    base: KnowledgeBase
    users: int = 0
    may_be_embedding: bool = False


class KbPool:
    def __init__(self, location: str, max_open: int = Limits.max_open_kbs, counters: Counters | None = None) -> None:
        self._location, self._max_open = location, max_open
        self.counters = counters or Counters()
        self.keys = Keys(location, create=False)
        self._open: OrderedDict[str, _Open] = OrderedDict()  # The least recently used comes first.
        self._lock, self._opening, self._probing = threading.Lock(), threading.Lock(), threading.Lock()
        self._finisher = ThreadPoolExecutor(1, thread_name_prefix="twofold-closing")
        self._health: tuple[float, dict[str, str]] = (0.0, {})

    def close(self) -> None:
        with self._lock:
            entries, self._open = self._open.values(), OrderedDict()
        self._finisher.shutdown(wait=False, cancel_futures=True)
        for entry in entries:
            entry.base.close()
        self.keys.close()

    @contextmanager
    def kb(self, name: str, create: bool = False, leaves_embedding: bool = False) -> Iterator[KnowledgeBase]:
        """Not evicted while in use. With `leaves_embedding`, nor until its background embedding has finished."""
        if create and name not in self.keys.kbs():  # It may have been dropped since it was opened here.
            with self._opening:
                twofold.open(self._location, name).close()
        entry = self._take(name) or self._open_new(name)
        try:
            yield entry.base
        finally:
            self._release(entry, leaves_embedding)

    def health(self) -> dict[str, str]:
        """Each leg's worst state. Anyone may ask, so the result is cached briefly, and a probe evicts nothing."""
        with self._probing:
            if time.monotonic() >= self._health[0]:
                try:
                    legs = self._probe()
                except StoreError as error:
                    log.error("%s", error)
                    legs = {"bm25": "failed", "knn": "failed"}
                self._health = (time.monotonic() + _HEALTH_SECONDS, legs)
            return self._health[1]

    def expire_logs(self) -> None:
        """Expire the logs of every knowledge base, even one that nobody searches. This evicts none from the pool."""
        with _logged("Could not list the knowledge bases"):
            for name in self.keys.kbs():
                with (
                    _logged(f"Could not delete the expired questions of {name}"),
                    suppress(NotFound),
                    self._opening,
                    twofold.open(self._location, name, create=False) as base,
                ):
                    base.expire_logs()

    def sources(self, name: str) -> list[Source] | None:
        """None if they cannot be read. It evicts no knowledge base."""
        with _logged(f"Could not read the sources of {name}"):
            if entry := self._take(name):
                try:
                    return entry.base.sources()
                finally:
                    self._release(entry)
            with self._opening, twofold.open(self._location, name, create=False) as base:
                return base.sources()
        return None

    def _probe(self) -> dict[str, str]:
        legs, names = {"bm25": "ok", "knn": "ok"}, self.keys.kbs()
        with self._lock:
            in_use = [name for name in self._open if name in names]
        for name in list(dict.fromkeys(in_use + names))[: self._max_open]:
            with suppress(NotFound), self.kb(name) as base:
                legs |= {leg: state for leg, state in base.health().items() if state != "ok"}
        return legs

    def _take(self, name: str) -> _Open | None:
        with self._lock:
            if entry := self._open.get(name):
                entry.users += 1
                self._open.move_to_end(name)
            return entry

    def _open_new(self, name: str) -> _Open:
        """One at a time, since opening takes a connection beside a server store's pool."""
        with self._opening:
            if not (entry := self._take(name)):
                entry = _Open(twofold.open(self._location, name, create=False), users=1)
                with self._lock:
                    self._open[name] = entry
            return entry

    def _release(self, entry: _Open, leaves_embedding: bool = False) -> None:
        closing = []
        with self._lock:
            entry.users -= 1
            entry.may_be_embedding |= leaves_embedding
            for name, old in list(self._open.items())[: -self._max_open]:
                if old.users:
                    continue
                if old.may_be_embedding:
                    old.users, old.may_be_embedding = 1, False
                    self._finisher.submit(self._finish_embedding, old)
                else:
                    closing.append(self._open.pop(name).base)
        for base in closing:
            base.close()

    def _finish_embedding(self, entry: _Open) -> None:
        """Before an eviction, as closing would stop the embedding. An empty `add` waits for every pending vector."""
        with _logged("Embedding stopped, and resumes with the next write"):
            entry.base.add([], wait_for_questions=False)
        self._release(entry)


@contextmanager
def _logged(failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("%s: %s", failure, error)
