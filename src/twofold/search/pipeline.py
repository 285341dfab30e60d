"""Runs a search. This is the only part of it that reads the store, which it does twice:

    plan -> read A: the knowledge base's state, and all that the query's words need -> rewrite (pure)
         -> read B: both legs, with their leaders' text                             -> rank (pure) -> present

The pure steps ask `Answers` for what they need, and the pipeline fetches that in batches. A typo, or a leader whose
text did not come with the legs, may cost a third read.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from twofold.errors import EmbedderMismatch, SearchFailed
from twofold.models.registry import Models
from twofold.records import Context, Generation, Response, Vector
from twofold.search import calibration, confidence, conversation, retrieval, state, telemetry, versions
from twofold.search.answers import Answers
from twofold.search.inputs import Search
from twofold.search.query.embedding import QueryEmbedding
from twofold.search.query.lexicon import Lexicon
from twofold.search.query.parse import Query, read_query
from twofold.search.ranking import collapse, cross_encoder, fusion, linear, page_questions, pins, rules
from twofold.search.ranking.candidate import Candidate, Ranking
from twofold.search.request import Request
from twofold.search.results.context import build_context, spans_to_read
from twofold.search.results.hits import empty_response, to_response
from twofold.search.results.links import linked_pages
from twofold.search.rule_book import NO_BOOK
from twofold.search.rule_records import rule_book
from twofold.search.scope import search_scope
from twofold.search.trace import Trace
from twofold.settings import Settings
from twofold.stores.errors import Overtaken, StaleGeneration, retry_after_writes
from twofold.stores.lineage import size_of_largest_family
from twofold.stores.protocol import IndexReader, Store, ask
from twofold.stores.questions import Neighbours, Question, State, StoredState
from twofold.stores.values import Leg, Span
from twofold.text.analysis import analyser_for, main_analyser
from twofold.text.messages import what_is_asked

T = TypeVar("T")
# Gives the settings for what the record `SETTINGS` holds.
SettingsOf = Callable[[Any], Settings]

# What follows the legs. Each stage takes a `Ranking` and returns the next one.
STAGES: tuple[Callable[[Search, Ranking], Ranking], ...] = (
    pins.choose_tiers,
    fusion.fuse,
    versions.collapse,
    page_questions.add_pages,
    linear.blend,
    page_questions.doubt_look_alikes,
    cross_encoder.rerank,
    conversation.combine,
    pins.pin,
    page_questions.pin_taught,
    rules.demote,
    collapse.diversify,
    confidence.estimate,
    conversation.judge,
    page_questions.count_as_answered,
    rules.pin,
)
# These also rank the question joined to the conversation's earlier ones.
_SCORING_STAGES = STAGES[: STAGES.index(conversation.combine)]
# A search starts again when a write removes a chunk that it found. Losing a pin or a hit is sure to change the answer.
_TRIES = {"candidate": 3, "hit": 12}
_MOST_LINKED_PAGES = 200


class Outcome(NamedTuple):
    """A response, and what it was made from. A knowledge base that has never had a page gives no `reader`."""

    response: Response
    query: Query
    state: StoredState
    settings: Settings  # The knowledge base's own, without the request's preset.
    trace: Trace
    reader: IndexReader | None = None
    candidates: Sequence[Candidate] = ()  # The whole ranking, of which the response shows a slice.

    @property
    def pages(self) -> list[str]:
        return list({candidate.chunk.page: None for candidate in self.candidates})


def search(
    store: Store, models: Models, settings_of: SettingsOf, request: Request, *, more_records: tuple[str, ...] = ()
) -> Outcome:
    """`more_records` are read with the state, and follow the search's own records in the outcome's."""
    question = State(state.SEARCH_RECORDS + more_records)
    # Every stage sees only what a message asks. The response repeats the query as it was typed.
    reduced = replace(request, query=what_is_asked(request.query))
    outcome = retry_after_writes(lambda: _from_current_state(store, models, settings_of, reduced, question))
    outcome = outcome._replace(response=replace(outcome.response, query=request.query))
    if outcome.reader:
        telemetry.report(store.kb, outcome.trace, outcome.response)
    return outcome


def context(outcome: Outcome, models: Models, max_tokens: int) -> Context:
    """Build a chatbot's context from a search's hits.

    It takes one more read for the chunks around them, and another if those link to other pages by file name.
    """
    generation, reader, spans = outcome.state.generation, outcome.reader, spans_to_read(outcome.response)
    nearby = ask(reader, Neighbours(spans)) if reader and spans else []
    urls = {passage.page: passage.url for passage in nearby}
    starts = tuple(Span(page, 0, 0) for page in linked_pages(nearby, outcome.response.results) if page not in urls)[
        :_MOST_LINKED_PAGES
    ]
    if reader and starts:
        urls |= {passage.page: passage.url for passage in ask(reader, Neighbours(starts))}
    return build_context(outcome.response, nearby, urls, generation, models.token_counter(generation), max_tokens)


def _from_current_state(
    store: Store, models: Models, settings_of: SettingsOf, request: Request, question: State
) -> Outcome:
    """Plan from the state that was seen last, and learn from read A whether it still holds. If not, plan again."""
    trace, seen = Trace(), state.last_seen(store, question)
    current = None
    if seen and seen.generation:
        # An outdated state can fail in many ways. An error that has another cause comes again below.
        with suppress(Exception):
            attempt = _Attempt(store, models, settings_of, request, seen, seen.generation, trace)
            current = attempt.read_state(question)
        if current and state.is_same(current, seen):
            return attempt.run()
    current = state.remember(store, question, current) if current else state.read(store, question)
    if current.generation:
        return _Attempt(store, models, settings_of, request, current, current.generation, trace).run()
    settings = settings_of(current.records[0])
    query = read_query(request.query, analyser_for("en"), settings.with_preset(request.preset))
    return Outcome(empty_response(request, query), query, current, settings, trace)


class _Attempt:
    """One run of a search, from one state of the knowledge base."""

    def __init__(
        self,
        store: Store,
        models: Models,
        settings_of: SettingsOf,
        request: Request,
        stored: StoredState,
        generation: Generation,
        trace: Trace,
    ) -> None:
        settings_record, rules_record, calibration_record, largest_family, *_ = stored.records
        self._store, self._state, self._own_settings = store, stored, settings_of(settings_record)
        settings, analyser = self._own_settings.with_preset(request.preset), main_analyser(generation)
        book = rule_book(store, rules_record, analyser)
        self._reader = reader = store.reader(generation, search_scope(store, request, settings, generation, book))

        def read_without_rules(questions: Sequence[Question[Any]]) -> list[Any]:
            return store.reader(generation, search_scope(store, request, settings, generation, NO_BOOK)).read(questions)

        self._answers = answers = Answers(None if reader.is_remote else reader.read)
        self._search = Search(
            request,
            settings,
            models,
            store.kb,
            generation,
            book,
            answers,
            Answers(read_without_rules),
            trace,
            size_of_largest_family(largest_family),
        )
        self._calibration = known = calibration.stored(store, generation, calibration_record)
        self._lexicon = Lexicon(
            answers, settings, generation, known.names, known.stray_languages, self._search.largest_family
        )
        self._parsed = read_query(request.query, analyser, settings)
        self._embedding: QueryEmbedding | None = None
        self._reads = 0
        self._joined: list[_Attempt] = [self._for_query(text) for text in conversation.joined_queries(request)]

    def read_state(self, question: State) -> StoredState:
        """On a server this is read A, which also asks all that the rewrites are likely to need."""
        if self._answers.is_batching:
            self._answers.prefetch([question])
            for attempt in (self, *self._joined):
                attempt._plan_once()
            self._fetch()
        return self._answers.get(question, self._state)

    def run(self) -> Outcome:
        search, trace = self._search, self._search.trace
        try:
            ranking = self._with_baseline(self._retrieve())
        except SearchFailed:
            telemetry.report(search.kb, trace, None)
            raise
        if self._joined:
            ranking = ranking._replace(joined=self._joined_rankings(ranking))
        for stage in STAGES:
            ranking = self._settled(stage, search, ranking)
        response = self._settled(to_response, search, ranking)
        outcome = Outcome(
            response, ranking.query, self._state, self._own_settings, trace, self._reader, ranking.candidates
        )
        if trace.lost:
            raise Overtaken(outcome, max(_TRIES[role] for role in trace.lost))
        return outcome

    def _for_query(self, text: str) -> "_Attempt":
        """An attempt at another query, which shares this one's scope and answers, and so its reads."""
        other, search, trace = copy(self), self._search, Trace()
        trace.lost = search.trace.lost
        other._search = search._replace(request=replace(search.request, query=text, history=None), trace=trace)
        other._parsed = read_query(text, self._parsed.analyser, search.settings)
        other._joined = []
        return other

    def _joined_rankings(self, alone: Ranking) -> list[Ranking]:
        """Rank the question joined to the earlier ones. If that fails, the question is answered alone."""
        rankings = []
        with self._search.trace.stage("history", may_fail=True) as running:
            for other in self._joined:
                other._reads = self._reads
                ranking = other._retrieve()._replace(baseline=alone.baseline)
                for stage in _SCORING_STAGES:
                    ranking = self._settled(stage, other._search, ranking)
                rankings.append(ranking)
                if failed := set(other._search.trace.degraded).difference(self._search.trace.degraded):
                    running.status, running.detail = "failed", f"{' and '.join(sorted(failed))} failed"
            running.hits = len(rankings)
        return rankings

    def _ask_for_joined_legs(self) -> None:
        """Have read B run the legs of the joined queries too."""
        for other in self._joined:
            keywords = other._plan_once().keywords
            retrieval.run_legs(other._search, keywords, other._wait_for_vector()[0], other._search.pool)

    def _retrieve(self) -> Ranking:
        """Rewrite the query and run the legs. If the query's words cannot be looked up, the keyword leg has failed."""
        try:
            while True:
                ranking, guesses_held = self._run_legs(self._plan())
                if guesses_held:
                    break
        except (StaleGeneration, EmbedderMismatch):
            raise
        except Exception as error:
            self._answers.forget_questions()
            self._embed(self._parsed.text)
            ranking, _ = self._run_legs(self._calibrated(Ranking(self._parsed)), keyword_error=error)
        retrieval.require_a_leg(ranking)
        return ranking

    def _plan(self) -> Ranking:
        """Run the rewrites until they have every answer, or lack only some that they could guess."""
        while True:
            ranking = self._plan_once()
            if not self._answers.is_batching or self._may_run_legs(ranking):
                return ranking
            self._fetch()

    def _may_run_legs(self, ranking: Ranking) -> bool:
        """Guesses about a correction are often wrong, so they get a quick read of their own, and waste no legs."""
        is_doubtful = ranking.query.corrections and self._answers.has_guesses
        return not self._answers.is_waiting and self._reads >= (2 if is_doubtful else 1)

    def _plan_once(self) -> Ranking:
        ranking = retrieval.plan(self._search, self._parsed, self._lexicon)
        self._embed(ranking.query.text)
        return self._calibrated(ranking)

    def _calibrated(self, ranking: Ranking) -> Ranking:
        return ranking._replace(baseline=self._calibration.baseline, chunks=self._calibration.chunks)

    def _embed(self, text: str) -> None:
        """Start embedding on another thread, and start again if a rewrite has changed the text."""
        search = self._search
        if search.request.mode != "keyword" and not (self._embedding and self._embedding.text == text):
            load = partial(search.models.embedder_of, search.generation)
            self._embedding = QueryEmbedding(load, text, search.generation.dimension)

    def _run_legs(self, ranking: Ranking, keyword_error: Exception | None = None) -> tuple[Ranking, bool]:
        """Read B. It also checks the guesses that the plan rests on, and says whether they held."""
        search, answers, keywords, pool = self._search, self._answers, ranking.keywords, self._search.pool
        trace, guesses_held = search.trace, True
        planned_ms = trace.elapsed_ms
        if answers.is_batching:
            vector, embedded = self._wait_for_vector()
            bm25_ms = knn_ms = trace.elapsed_ms
            retrieval.run_legs(search, keywords, vector, pool)
            if not keyword_error:
                self._ask_for_joined_legs()
            if answers.is_waiting or answers.has_guesses:
                guesses_held = self._fetch()
            if not guesses_held:
                return ranking, False
            by_keyword = by_vector = retrieval.run_legs(search, keywords, vector, pool)
            ranking = self._settled(retrieval.weigh_terms, search, ranking)
        else:  # The keyword leg need not wait for the embedding.
            by_keyword = retrieval.run_legs(search, keywords, None, pool)
            ranking = retrieval.weigh_terms(search, ranking)
            vector, embedded = self._wait_for_vector()
            bm25_ms, knn_ms = planned_ms, trace.elapsed_ms
            by_vector = retrieval.run_legs(search, None, vector, pool)

        ranking = ranking._replace(vector=vector)
        if search.request.mode != "vector":
            trace.add_leg("query", Leg(error=keyword_error, ms=planned_ms), 0.0)
            ranking = ranking._replace(bm25=Leg(error=keyword_error) if keyword_error else by_keyword.bm25)
        if embedded:
            knn = Leg(error=embedded.error) if embedded.error else by_vector.knn
            ranking = ranking._replace(knn=knn, found_questions=by_vector.page_questions)
        trace.add_leg("embed", embedded, trace.ms_at(self._embedding.started) if self._embedding else 0.0)
        trace.add_leg("bm25", ranking.bm25, bm25_ms)
        trace.add_leg("knn", ranking.knn, knn_ms)
        return ranking, True

    def _wait_for_vector(self) -> tuple[Vector | None, Leg | None]:
        if not self._embedding:
            return None, None
        return self._embedding.wait(self._search.settings.leg_timeout_seconds)

    def _with_baseline(self, ranking: Ranking) -> Ranking:
        """Until a calibration is stored, as during a first indexing run, a search measures the baseline itself."""
        search = self._search
        if ranking.knn_found:
            with search.trace.stage("calibration", may_fail=True):
                if ranking.baseline is None:
                    embedder = search.models.embedder_of(search.generation)
                    return ranking._replace(baseline=calibration.baseline(self._store, search.generation, embedder))
        return ranking

    def _settled(self, stage: Callable[[Search, Ranking], T], search: Search, ranking: Ranking) -> T:
        """Run a stage. If it lacked an answer, fetch that and run the stage again."""
        traced = len(search.trace.stages)
        result = stage(search, ranking)
        while self._answers.is_waiting:
            self._fetch()
            del search.trace.stages[traced:]
            result = stage(search, ranking)
        return result

    def _fetch(self) -> bool:
        """Make one read. Returns whether it confirmed every guess."""
        self._reads += 1
        return self._answers.fetch(self._reader.read)
