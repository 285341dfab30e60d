"""Step 4, `full`: adds a cross-encoder's opinion, best candidates first, under a deadline."""

import math
from collections.abc import Mapping, Sequence

from twofold.search.ranking.candidate import Candidate, by_score
from twofold.settings import Settings
from twofold.stores.protocol import Passage
from twofold.text.analysis import Analyser
from twofold.text.plain import plain
from twofold.text.windows import best_window

_TOP = 5
# Between two good candidates, logits seldom differ by more than this.
_USUAL_SWING = 6


def contenders(blended: Sequence[Candidate], settings: Settings) -> Sequence[Candidate]:
    """The leading candidates that could still reach the top five. None, when the best page is far ahead."""
    leading = blended[: settings.rerank_depth]
    if settings.rerank_alone:
        return leading
    runner_up = next((one.score for one in blended if one.chunk.page != leading[0].chunk.page), leading[0].score)
    if leading[0].score - runner_up >= settings.rerank_decided:
        return []
    to_beat = leading[:_TOP][-1].score
    return [one for one in leading if one.score + settings.rerank_weight * _USUAL_SWING >= to_beat]


def reading(passage: Passage, weights: Mapping[str, float], analyser: Analyser, settings: Settings) -> str:
    """What the cross-encoder reads: the title, and the window that matches the query best."""
    text = plain(passage.chunk.text)
    if not settings.rerank_words:
        return text
    start, end = best_window(text, weights, analyser, settings.rerank_words)
    heading = " > ".join(filter(None, (passage.title, passage.chunk.sections[0].section)))
    return text[start:end] if text.startswith(heading, start) else f"{heading}\n{text[start:end]}"


def apply_logits(blended: Sequence[Candidate], logits: Sequence[float], settings: Settings) -> list[Candidate]:
    """The logits are those of the leading candidates. The others keep their places."""
    if len(logits) > len(blended) or not all(map(math.isfinite, logits)):
        raise ValueError("the reranker gave scores that do not match its passages")

    lowest = min(logits, default=0.0)

    def rescored(candidate: Candidate, logit: float) -> Candidate:
        # Counted from the lowest, so that no candidate sinks below those that were not read.
        blend = candidate.score + settings.rerank_weight * (logit - lowest)
        sigmoid = (1 + math.tanh(logit / 2)) / 2
        return candidate._replace(score=sigmoid if settings.rerank_alone else blend, logit=logit)

    return by_score(map(rescored, blended, logits)) + list(blended[len(logits) :])
