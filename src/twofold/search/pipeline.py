"""The search path, step by step."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from twofold.errors import SearchFailed
from twofold.models.registry import Models
from twofold.records import Generation, Hit, Ranked, Response
from twofold.search import calibration, confidence, telemetry
from twofold.search.query.parse import focus, read_query
from twofold.search.query.spelling import correct
from twofold.search.ranking import cross_encoder, pins
from twofold.search.ranking.candidate import Candidate
from twofold.search.ranking.collapse import diversify
from twofold.search.ranking.features import Wording
from twofold.search.ranking.fusion import fuse
from twofold.search.ranking.linear import blend
from twofold.search.request import Request
from twofold.search.results.hits import to_hit
from twofold.search.results.snippets import snippet
from twofold.search.retrieval import Legs, QueryEmbedding, keyword_query, run_legs
from twofold.search.trace import Trace
from twofold.search.view import View
from twofold.settings import Settings
from twofold.stores.errors import Overtaken, retry_after_writes
from twofold.stores.protocol import Found, KeywordQuery, Passage, Store
from twofold.text.analysis import analyser_for

# Losing a pin or a hit changes the answer for certain, so that is worth more tries than losing any candidate.
_TRIES, _TRIES_FOR_A_HIT = 3, 12
_BEST_FEW = 3
_EXPLAINED = 10


@dataclass(frozen=True)
class Outcome:
    """`pages` is the whole ranking by page, of which the response shows a slice."""

    response: Response
    pages: list[str]
    view: View | None


def search(store: Store, models: Models, settings: Settings, request: Request) -> Outcome:
    """A write that lands mid-search can take its candidates away, and then the search starts again."""
    outcome, trace = retry_after_writes(lambda: _attempt(store, models, settings, request))
    if trace:
        telemetry.report(store.kb, trace, outcome.response)
    return outcome


def _attempt(store: Store, models: Models, settings: Settings, request: Request) -> tuple[Outcome, Trace | None]:
    generation = store.generation()
    if generation is None:
        kind = read_query(request.query, analyser_for("en"), settings).kind
        return Outcome(Response(request.query, kind, True, 0.0, [], {}, [], False, [], [], 0.0), [], None), None
    run = _Search(store, generation, models, settings, request)
    try:
        answer = run.run(), run.trace
    except SearchFailed:
        telemetry.report(store.kb, run.trace, None)
        raise
    if run.lost_hits or run.lost_chunks:
        raise Overtaken(answer, _TRIES_FOR_A_HIT if run.lost_hits else _TRIES)
    return answer


class _Search:
    def __init__(self, store: Store, generation: Generation, models: Models, settings: Settings, request: Request):
        self.store, self.trace = store, Trace()
        self.models, self.settings, self.request = models, settings, request
        self.view = View(store.reader(generation, request.scope(settings, analyser_for(generation.language))))
        self.query = read_query(request.query, self.view.analyser, settings)
        self.corrections: dict[str, str] = {}
        self.holdings: list[pins.Holding] = []
        self.tiers: list[list[Found]] = []
        self.rarity = dict.fromkeys(self.query.terms, 1.0)
        self.passages: dict[int, Passage] = {}
        self.bonuses: dict[int, float] = {}
        self.baseline: float | None = None
        self.lost_chunks = self.lost_hits = False

    def run(self) -> Outcome:
        request, settings = self.request, self.settings
        embedding = self._start_embedding() if request.mode != "keyword" else None
        embedding_at_ms = self.trace.elapsed_ms
        keyword = self._prepare_keywords() if request.mode != "vector" else None
        asked_at_ms = self.trace.elapsed_ms
        legs = run_legs(self.view, keyword, embedding, request.size, settings, self._read_ahead)
        self.trace.stages += legs.stages(embedding_at_ms, asked_at_ms, self.trace.elapsed_ms)
        legs.check()
        bm25, knn = (leg.found if leg else [] for leg in (legs.bm25, legs.knn))
        self._note_lost_pins(bm25)
        if knn:
            self._read_baseline()
        with self.trace.stage("fusion") as stage:
            fused = fuse(bm25, knn, self.query.kind, settings)
            stage.hits = len(fused)
        ranked = self._second_pass(fused, bm25, knn)
        with self.trace.stage("exact") as stage:
            ranked, pinned = pins.pin(ranked, self.tiers, settings.max_pins)
            stage.hits = pinned
        with self.trace.stage("diversity") as stage:
            ranked = diversify(ranked, pinned, request.size, settings)
            stage.hits = len(ranked)
        sureness = self._confidence(ranked, legs)
        response = self._respond(ranked, sureness)
        if request.explain:
            alone = [[Candidate(found, found.score) for found in leg] for leg in (bm25, knn)]
            rankings = zip(("bm25", "knn", "fused", "final"), (*alone, fused, ranked), strict=True)
            response = replace(response, rankings={name: self._ranking(some) for name, some in rankings})
        return Outcome(response, list({one.chunk.page: None for one in ranked}), self.view)

    def _start_embedding(self) -> QueryEmbedding:
        generation = self.view.reader.generation
        return QueryEmbedding(lambda: self.models.embedder_of(generation), self.query.text, generation.dimension)

    def _prepare_keywords(self) -> KeywordQuery | Exception:
        with self.trace.stage("query", may_fail=True) as stage:
            self.query, self.corrections = correct(focus(self.query, self.view.counts), self.view, self.settings)
            self.rarity = self.view.rarities(self.query.terms)
            self.holdings = pins.look_up(self.query, self.view, self.settings)
            self.tiers = pins.choose_pins(self.query, self.holdings, self.settings)
        return stage.error or keyword_query(self.query, self.settings, [one.key for tier in self.tiers for one in tier])

    def _note_lost_pins(self, bm25: list[Found]) -> None:
        """A page that was replaced after its literal was looked up would lose its pin."""
        unscored = {found.key for tier in self.tiers for found in tier} - {found.key for found in bm25}
        self.lost_hits |= len(self.view.reader.passages(list(unscored))) < len(unscored)

    def _read_baseline(self) -> None:
        generation = self.view.reader.generation
        with self.trace.stage("calibration", may_fail=True):
            self.baseline = calibration.baseline(self.store, generation, self.models.embedder_of(generation))

    def _second_pass(self, fused: list[Candidate], bm25: list[Found], knn: list[Found]) -> list[Candidate]:
        settings, kind = self.settings, self.request.rerank or self.settings.rerank
        shortlist, below = fused[: settings.shortlist], fused[settings.shortlist :]
        with self.trace.stage("blend") as stage:
            if kind == "off" or (kind == "full" and settings.rerank_alone):
                stage.status = "skipped"
            else:
                if bm25:
                    self._add_bonuses(self._read([one for one in shortlist if one.chunk.key not in self.bonuses]))
                shortlist = blend(shortlist, bm25, knn, self.baseline, self.bonuses, settings)
                stage.hits = len(shortlist)
        return self._rerank(shortlist, kind == "full") + below

    def _read_ahead(self, bm25: list[Found]) -> None:
        """About half of the shortlist comes from here. Its passages are not kept, as a write may yet replace them."""
        if (self.request.rerank or self.settings.rerank) != "off":
            self._add_bonuses(self.view.reader.passages([found.key for found in bm25[: self.settings.shortlist // 2]]))

    def _add_bonuses(self, passages: dict[int, Passage]) -> None:
        wording = Wording(self.query, self.rarity, self.settings)
        self.bonuses |= {key: wording.bonus(passage.chunk.terms) for key, passage in passages.items()}

    def _rerank(self, blended: list[Candidate], is_asked: bool) -> list[Candidate]:
        settings = self.settings
        with self.trace.stage("rerank", may_fail=True) as stage:
            stage.status = "skipped"
            if not is_asked or not blended:
                return blended
            if self.tiers and not self.query.other_words:
                stage.detail = "the exact rule has decided"
            elif not (contenders := cross_encoder.contenders(blended, settings)):
                stage.detail = "the best page is far ahead"
            elif not (
                reranker := self.models.reranker(
                    settings.reranker, self.view.reader.generation.language, settings.device
                )
            ):
                stage.detail = "the default reranker reads only English"
            else:
                reranker.load()
                started = time.perf_counter()
                read = self._read(contenders)
                texts = [cross_encoder.reading(one, self.rarity, self.view.analyser, settings) for one in read.values()]
                left = max(settings.rerank_deadline_ms / 1000 - (time.perf_counter() - started), 0)
                logits = reranker.score(self.query.text, texts, left if settings.rerank_deadline_ms else None)
                stage.status, stage.hits = "ok" if len(logits) == len(texts) else "partial", len(logits)
                return blended if self.lost_chunks else cross_encoder.apply_logits(blended, logits, settings)
        return blended

    def _confidence(self, ranked: list[Candidate], legs: Legs) -> float:
        settings, query = self.settings, self.query
        evidence = confidence.Evidence(None, None, self.baseline)
        with self.trace.stage("confidence", may_fail=True):
            says_nothing = not query.literals and all(
                self.view.analyser.is_stop_word(word.text) for word in query.words
            )
            if not ranked or says_nothing or pins.asks_for_the_unknown(query, self.holdings):
                return 0.0
            if legs.bm25 and not legs.bm25.error:
                best = [passage.chunk.terms for passage in self._read(ranked[:_BEST_FEW]).values()]
                # A chunk that got past min_match, or a pinned code, is evidence enough.
                is_certain = (settings.min_match and legs.bm25.found) or (self.tiers and pins.has_code(self.holdings))
                share = confidence.Coverage(1.0) if is_certain else confidence.coverage(query, best, self.rarity)
                evidence = replace(evidence, coverage=share)
            if legs.knn and legs.knn.found:
                evidence = replace(evidence, cosine=legs.knn.found[0].score)
        return confidence.confidence(evidence, settings)

    def _respond(self, ranked: list[Candidate], sureness: float) -> Response:
        end = self.request.page * self.request.size
        # Stages score on different scales, so a hit is capped at the score of the one above it.
        scores = accumulate((one.score for one in ranked[:end]), min)
        shown = [one._replace(score=score) for one, score in zip(ranked, scores, strict=False)][
            end - self.request.size :
        ]
        return Response(
            query=self.request.query,
            kind=self.query.kind,
            low_confidence=sureness < confidence.LOW,
            confidence=sureness,
            unknown_literals=pins.unknown(self.query, self.holdings),
            corrections=self.corrections,
            degraded=self.trace.degraded,
            has_more=len(ranked) > end,
            results=self._hits(shown, self.request.snippets),
            stages=self.trace.stages,
            ms=self.trace.elapsed_ms,
        )

    def _ranking(self, ranked: list[Candidate]) -> list[Ranked]:
        hits = self._hits(ranked[:_EXPLAINED], with_snippets=False)
        return [Ranked(hit.id, hit.title, hit.section, hit.score) for hit in hits]

    def _hits(self, shown: list[Candidate], with_snippets: bool) -> list[Hit]:
        read, analyser = self._read(shown), self.view.analyser
        self.lost_hits |= len(read) < len(shown)
        hits = [
            to_hit(one, read[one.chunk.key], self.query, self.rarity, analyser)
            for one in shown
            if one.chunk.key in read
        ]
        return [replace(hit, snippet=snippet(self.query, hit, analyser)) for hit in hits] if with_snippets else hits

    def _read(self, candidates: Sequence[Candidate]) -> dict[int, Passage]:
        """The candidates' passages in order, checked against the scope once more."""
        keys = [one.chunk.key for one in candidates]
        self.passages |= self.view.reader.passages([key for key in keys if key not in self.passages])
        read = {key: self.passages[key] for key in keys if key in self.passages}
        self.lost_chunks |= len(read) < len(keys)
        return read
