"""Embeds a query on another thread, so that the keyword leg can run meanwhile."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from queue import Empty, SimpleQueue

from twofold.errors import EmbedderMismatch
from twofold.models import Embedder
from twofold.models.vectors import unit_rows
from twofold.records import Vector
from twofold.stores.values import Leg

_IDLE_SECONDS = 60


class _Threads:
    """Reused, as starting one costs more than a keyword leg. No job waits for a thread, and none is joined at exit.

    So an embedder that hangs holds up neither other searches nor the end of the process.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def start(self, job: Callable[[], None]) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="twofold-query", daemon=True).start()
        self._jobs.put(job)

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=_IDLE_SECONDS)()
                self._idle.release()
            except Empty:
                if self._idle.acquire(blocking=False):
                    return


@cache
def _threads(process: int) -> _Threads:
    """A forked process inherits no threads."""
    return _Threads()


class QueryEmbedding:
    """A vector that is being computed. Loading the model counts against no deadline."""

    def __init__(self, load: Callable[[], Embedder], text: str, dimension: int) -> None:
        self.text = text
        self.future: Future[Vector] = Future()
        self._ms, self.started = 0.0, time.perf_counter()
        try:
            embedder = load()
            embedder.load()
        except EmbedderMismatch:
            raise
        except Exception as error:
            self.future.set_exception(error)
            return
        self.started = time.perf_counter()
        _threads(os.getpid()).start(partial(self._run, embedder, text, dimension))

    def _run(self, embedder: Embedder, text: str, dimension: int) -> None:
        try:
            vector = unit_rows([embedder.embed_query(text)], 1, dimension)[0]
            self._ms = 1000 * (time.perf_counter() - self.started)
            self.future.set_result(vector)
        except Exception as error:
            self.future.set_exception(error)

    def wait(self, seconds: float | None) -> tuple[Vector | None, Leg]:
        """The vector, unless it fails or takes over `seconds` in all, and a `Leg` with its time and error."""
        try:
            left = None if seconds is None else max(self.started + seconds - time.perf_counter(), 0)
            return self.future.result(left), Leg(ms=self._ms)
        except Exception as error:
            return None, Leg(error=error, ms=1000 * (time.perf_counter() - self.started))
