"""Step 2: runs the keyword and vector legs. Each fails alone."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from twofold.errors import EmbedderMismatch, SearchFailed
from twofold.models import Embedder
from twofold.models.vectors import unit_rows
from twofold.records import Stage, Vector
from twofold.search.query.parse import Query
from twofold.search.trace import describe
from twofold.search.view import View
from twofold.settings import Settings
from twofold.stores.errors import StaleGeneration
from twofold.stores.protocol import Found, KeywordQuery, Leg

log = logging.getLogger(__name__)
_POOL_A_HIT = 5


class QueryEmbedding:
    """Embeds the query while the keyword side is prepared. Loading the model counts against no deadline."""

    def __init__(self, load: Callable[[], Embedder], text: str, dimension: int) -> None:
        self._result: Future[Vector] = Future()
        self._ms, self._started = 0.0, time.perf_counter()
        try:
            embedder = load()
            embedder.load()
        except EmbedderMismatch:
            raise
        except Exception as error:
            self._result.set_exception(error)
            return
        self._started = time.perf_counter()
        # A daemon, so that an embedder which hangs cannot keep the process from ending.
        threading.Thread(target=self._run, args=(embedder, text, dimension), daemon=True).start()

    def _run(self, embedder: Embedder, text: str, dimension: int) -> None:
        try:
            vector = unit_rows([embedder.embed_query(text)], 1, dimension)[0]
            self._ms = 1000 * (time.perf_counter() - self._started)
            self._result.set_result(vector)
        except Exception as error:
            self._result.set_exception(error)

    @property
    def is_done(self) -> bool:
        return self._result.done()

    def wait(self, seconds: float | None) -> tuple[Vector | None, Leg]:
        try:
            left = None if seconds is None else max(self._started + seconds - time.perf_counter(), 0)
            return self._result.result(left), Leg(ms=self._ms)
        except Exception as error:
            return None, Leg(error=error, ms=1000 * (time.perf_counter() - self._started))


@dataclass(frozen=True)
class Legs:
    """A leg that was not asked is None."""

    bm25: Leg | None
    knn: Leg | None
    embedding: Leg | None
    is_early: bool

    def stages(self, embedding_at_ms: float, asked_at_ms: float, now_ms: float) -> list[Stage]:
        """The slower leg has just ended. The keyword leg started with the other, or else as soon as it was asked."""
        at_ms = round(now_ms - max(leg.ms for leg in (None if self.is_early else self.bm25, self.knn) if leg), 2)
        legs = [_stage("bm25", self.bm25, asked_at_ms if self.is_early else at_ms), _stage("knn", self.knn, at_ms)]
        return [_stage("embed", self.embedding, embedding_at_ms), *legs]

    def check(self) -> None:
        """One leg may fail. All of them failing is an error, never an empty success."""
        ran = {name: leg for name, leg in (("bm25", self.bm25), ("knn", self.knn)) if leg}
        errors = {name: leg.error for name, leg in ran.items() if leg.error}
        for name, error in errors.items():
            if isinstance(error, StaleGeneration):
                raise error
            log.warning("The %s leg failed: %s", name, describe(error))
        if len(errors) == len(ran):
            causes = "; ".join(f"{name}: {describe(error)}" for name, error in errors.items())
            raise SearchFailed(f"No leg could answer. {causes}") from next(iter(errors.values()))


def keyword_query(query: Query, settings: Settings, always: Sequence[int]) -> KeywordQuery:
    count = len(query.words)
    min_words = count if settings.min_match and count <= 2 else math.floor(settings.min_match * count)
    words = [word.terms for word in query.words]
    return KeywordQuery(words, settings.boosts, settings.field_scoring == "best", min_words, always)


def run_legs(
    view: View,
    keyword: KeywordQuery | Exception | None,
    embedding: QueryEmbedding | None,
    size: int,
    settings: Settings,
    meanwhile: Callable[[list[Found]], object],
) -> Legs:
    """`keyword` is an error when the keyword side failed before its leg could start.

    A remote store gets both legs in one call. Any other answers by keyword while the query is being embedded, and
    `meanwhile` can use what is left of that time.
    """
    seconds = settings.leg_timeout_ms / 1000 or None
    pool = min(settings.max_pool, max(settings.min_pool, _POOL_A_HIT * size))
    asked, early = keyword if isinstance(keyword, KeywordQuery) else None, None
    if asked and embedding and not embedding.is_done and not view.reader.is_remote:
        early, _ = view.reader.retrieve(asked, None, pool, seconds)
        if not embedding.is_done:
            meanwhile(early.found)
    vector, embedded = embedding.wait(seconds) if embedding else (None, None)
    bm25, knn = view.reader.retrieve(None if early else asked, vector, pool, seconds)
    bm25 = early or bm25
    return Legs(
        bm25=Leg(error=keyword) if isinstance(keyword, Exception) else bm25 if keyword else None,
        knn=Leg(error=embedded.error) if embedded and embedded.error else embedded and knn,
        embedding=embedded,
        is_early=early is not None,
    )


def _stage(name: str, leg: Leg | None, at_ms: float) -> Stage:
    if leg is None:
        return Stage(name, "skipped")
    if leg.error is None:
        return Stage(name, "failed" if leg.lacking else "ok", len(leg.found), round(leg.ms, 2), leg.lacking, at_ms)
    is_late = isinstance(leg.error, TimeoutError)
    return Stage(name, "timeout" if is_late else "failed", 0, round(leg.ms, 2), describe(leg.error), at_ms)
