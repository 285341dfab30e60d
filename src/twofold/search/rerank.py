"""Step 4, `full`: adds a cross-encoder's opinion, best candidates first, under a deadline."""

import math
from collections.abc import Mapping, Sequence

from twofold.search.candidates import Candidate, by_score
from twofold.settings import Settings
from twofold.stores.protocol import Passage
from twofold.text.analysis import Analyser
from twofold.text.plain import plain
from twofold.text.windows import best_window

_TOP = 5
_TEMPERATURE = 2


def contenders(blended: Sequence[Candidate], settings: Settings) -> Sequence[Candidate]:
    """The leading candidates that the cross-encoder could still lift into the top five."""
    leading = blended[: settings.rerank_depth]
    if settings.rerank_alone or not leading:
        return leading
    to_beat = leading[:_TOP][-1].score
    return [one for one in leading if one.score + settings.rerank_weight >= to_beat]


def reading(passage: Passage, weights: Mapping[str, float], analyser: Analyser, settings: Settings) -> str:
    """What the cross-encoder reads: the title, and the window that matches the query best."""
    text = plain(passage.chunk.text)
    if not settings.rerank_words:
        return text
    start, end = best_window(text, weights, analyser, settings.rerank_words)
    heading = " > ".join(filter(None, (passage.title, passage.chunk.places[0].section)))
    return text[start:end] if text.startswith(heading, start) else f"{heading}\n{text[start:end]}"


def apply_logits(blended: Sequence[Candidate], logits: Sequence[float], settings: Settings) -> list[Candidate]:
    """The logits are those of the leading candidates. The others keep their places."""
    if len(logits) > len(blended) or not all(map(math.isfinite, logits)):
        raise ValueError("the reranker gave scores that do not match its passages")

    def rescored(candidate: Candidate, logit: float) -> Candidate:
        relevance = (1 + math.tanh(logit / _TEMPERATURE / 2)) / 2  # The sigmoid, in a form that cannot overflow.
        score = relevance if settings.rerank_alone else candidate.score + settings.rerank_weight * relevance
        return candidate._replace(score=score, logit=logit)

    return by_score(map(rescored, blended, logits)) + list(blended[len(logits) :])
