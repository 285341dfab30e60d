"""A search is a list of stages. Each takes a `Ranking` and returns the next one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from twofold.errors import SearchFailed
from twofold.models.registry import Models
from twofold.records import Response
from twofold.search import confidence, retrieval, telemetry, versions
from twofold.search.calibration import CALIBRATION
from twofold.search.inputs import Search, search_scope
from twofold.search.query.multilingual import in_each_language
from twofold.search.query.parse import read_query
from twofold.search.ranking import collapse, cross_encoder, fusion, linear, pins, rules
from twofold.search.ranking.candidate import Candidate, Ranking
from twofold.search.request import Request
from twofold.search.results.hits import empty_response, to_response
from twofold.search.rule_book import RULES, rule_book
from twofold.search.trace import Trace
from twofold.settings import Settings
from twofold.stores.errors import Overtaken, retry_after_writes
from twofold.stores.protocol import IndexReader, Store
from twofold.text.analysis import analyser_for

STAGES: tuple[Callable[[Search, Ranking], Ranking], ...] = (
    retrieval.start_embedding,
    # These two run while the query is being embedded.
    retrieval.prepare_keywords,
    retrieval.run_keyword_leg_early,
    retrieval.run_legs,
    retrieval.read_baseline,
    fusion.fuse,
    versions.collapse,
    linear.blend,
    cross_encoder.rerank,
    pins.pin,
    rules.demote,
    collapse.diversify,
    confidence.estimate,
    rules.pin,
)
# A search starts again when a write removes a chunk that it found. Losing a pin or a hit is sure to change the answer.
_TRIES = {"candidate": 3, "hit": 12}


class Outcome(NamedTuple):
    """`candidates` are the whole ranking, of which the response shows a slice. An empty kb has no `reader`."""

    response: Response
    reader: IndexReader | None = None
    candidates: Sequence[Candidate] = ()

    @property
    def pages(self) -> list[str]:
        return list({one.chunk.page: None for one in self.candidates})


def search(store: Store, models: Models, settings: Settings, request: Request) -> Outcome:
    outcome, trace = retry_after_writes(lambda: _attempt(store, models, settings, request))
    if outcome.reader:
        telemetry.report(store.kb, trace, outcome.response)
    return outcome


def _attempt(store: Store, models: Models, settings: Settings, request: Request) -> tuple[Outcome, Trace]:
    trace, (generation, (listed_in, calibration)) = Trace(), store.generation_and(RULES, CALIBRATION)
    analyser = analyser_for(generation.language if generation else "en")
    if generation is None:
        return Outcome(empty_response(request, read_query(request.query, analyser, settings))), trace
    book = rule_book(store, listed_in, analyser)
    reader = store.reader(generation, search_scope(store, request, settings, generation, book))
    search = Search(request, settings, models, store, reader, trace, (analyser,), book)
    ranking = retrieval.calibrated(search, calibration)
    search, query = in_each_language(search, ranking.query)
    ranking = ranking._replace(query=query)
    try:
        for stage in STAGES:
            ranking = stage(search, ranking)
    except SearchFailed:
        telemetry.report(store.kb, trace, None)
        raise
    outcome = Outcome(to_response(search, ranking), reader, ranking.candidates)
    if trace.lost:
        raise Overtaken((outcome, trace), max(_TRIES[kind] for kind in trace.lost))
    return outcome, trace
