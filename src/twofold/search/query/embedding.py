"""Embeds a query on a thread of its own, so that the keyword leg can run meanwhile."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from twofold.errors import EmbedderMismatch
from twofold.models import Embedder
from twofold.models.vectors import unit_rows
from twofold.records import Vector
from twofold.stores.protocol import Leg


class QueryEmbedding:
    """A vector that is being computed. Loading the model counts against no deadline."""

    def __init__(self, load: Callable[[], Embedder], text: str, dimension: int) -> None:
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
        # A daemon, so that an embedder which hangs cannot keep the process from ending.
        threading.Thread(target=self._run, args=(embedder, text, dimension), daemon=True).start()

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
