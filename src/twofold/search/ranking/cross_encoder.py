"""The `full` reranker: adds a cross-encoder's logit to the scores of the best candidates, under a deadline."""

import math
import time
from collections.abc import Sequence

from twofold.search.inputs import Search
from twofold.search.query.parse import Query
from twofold.search.ranking.candidate import Candidate, Ranking, by_score, passages_of
from twofold.settings import Settings
from twofold.stores.values import Passage
from twofold.text.plain import plain
from twofold.text.windows import best_window

_TOP = 5
# Between two good candidates, logits seldom differ by more than this.
_USUAL_SWING = 6


def rerank(search: Search, ranking: Ranking) -> Ranking:
    settings, query, language = search.settings, ranking.query, search.generation.language
    with search.trace.stage("rerank", may_fail=True) as stage:
        stage.status = "skipped"
        if search.rerank != "full" or not ranking.candidates:
            return ranking
        if ranking.pin_tiers and not query.other_words:
            stage.detail = "the exact rule has decided"
        elif not (contenders := _contenders(ranking.candidates[: settings.shortlist], settings)):
            stage.detail = "the best page is far ahead"
        elif not (reranker := search.models.reranker(settings.reranker, language, settings.device)):
            stage.detail = "the default reranker reads only English"
        else:
            passages = passages_of(search, contenders)
            if search.answers.is_waiting:  # The stage will run again, and the model is too slow to run twice.
                return ranking
            reranker.load()
            deadline = time.perf_counter() + settings.rerank_deadline_ms / 1000
            texts = [_input_text(search, query, read) for one in contenders if (read := passages.get(one.chunk.key))]
            left = max(deadline - time.perf_counter(), 0)
            logits = reranker.score(query.text, texts, left if settings.rerank_deadline_ms else None)
            stage.status, stage.hits = "ok" if len(logits) == len(texts) else "partial", len(logits)
            if len(texts) == len(contenders):  # With a passage gone, the logits would not line up.
                return ranking.with_leading(_rescored(contenders, logits, settings))
    return ranking


def _contenders(shortlist: Sequence[Candidate], settings: Settings) -> Sequence[Candidate]:
    """The leading candidates that could still reach the top five. Empty when the best page is far ahead."""
    leading = shortlist[: settings.rerank_depth]
    if settings.rerank_alone:
        return leading
    runner_up = next((one.score for one in shortlist if one.chunk.page != leading[0].chunk.page), leading[0].score)
    if leading[0].score - runner_up >= settings.rerank_decided:
        return []
    to_beat = leading[:_TOP][-1].score
    return [one for one in leading if one.score + settings.rerank_weight * _USUAL_SWING >= to_beat]


def _input_text(search: Search, query: Query, passage: Passage) -> str:
    """The title and section, and the window of the chunk that matches the query best."""
    text = plain(passage.chunk.text)
    if not search.settings.rerank_words:
        return text
    start, end = best_window(text, query.idf, query.analyser, search.settings.rerank_words)
    heading = " > ".join(filter(None, (passage.title, passage.chunk.sections[0].section)))
    return text[start:end] if text.startswith(heading, start) else f"{heading}\n{text[start:end]}"


def _rescored(contenders: Sequence[Candidate], logits: Sequence[float], settings: Settings) -> list[Candidate]:
    """As many of the leading contenders as the cross-encoder scored in time, in their new order."""
    if len(logits) > len(contenders) or not all(map(math.isfinite, logits)):
        raise ValueError("the reranker gave scores that do not match its passages")
    lowest = min(logits, default=0.0)

    def rescored(candidate: Candidate, logit: float) -> Candidate:
        # Counted from the lowest, so that no candidate sinks below those that were not scored.
        blend = candidate.score + settings.rerank_weight * (logit - lowest)
        sigmoid = (1 + math.tanh(logit / 2)) / 2
        return candidate._replace(score=sigmoid if settings.rerank_alone else blend, logit=logit)

    return by_score(map(rescored, contenders, logits))
