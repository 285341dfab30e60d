"""Groups unanswered questions by meaning, so that a team knows what to write next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from twofold.models import Embedder
from twofold.models.vectors import unit_rows
from twofold.search.calibration import probe_vectors

# Two questions are one topic when they are this share of the way from unrelated to identical.
_ALIKE = 0.45
_MOST_QUESTIONS = 2000


@dataclass(frozen=True)
class Gap:
    """`questions` are the distinct ways in which it was asked, commonest first."""

    count: int
    questions: list[str]
    last_asked: str


def find_gaps(asked: Sequence[tuple[float, str]], embedder: Embedder, language: str) -> list[Gap]:
    """Leader clustering, commonest question first: each joins the closest topic within reach, or starts one."""
    latest = {text.casefold(): (when, text) for when, text in asked}
    commonest = Counter(text.casefold() for _, text in asked).most_common(_MOST_QUESTIONS)
    probes = probe_vectors(embedder, language)
    unrelated = float(np.median(probes @ probes.T))
    leaders = np.empty((0, embedder.dimension), dtype=np.float32)
    topics: list[list[tuple[str, int]]] = []
    for question, count in commonest:
        vector = unit_rows([embedder.embed_query(latest[question][1])], 1, embedder.dimension)
        cosines = leaders @ vector[0]
        if topics and cosines.max() >= unrelated + _ALIKE * (1 - unrelated):
            topics[int(cosines.argmax())].append((question, count))
        else:
            leaders = np.vstack([leaders, vector])
            topics.append([(question, count)])
    gaps = [
        Gap(
            sum(count for _, count in topic),
            [latest[question][1] for question, _ in topic],
            datetime.fromtimestamp(max(latest[one][0] for one, _ in topic), UTC).isoformat(timespec="seconds"),
        )
        for topic in topics
    ]
    return sorted(gaps, key=lambda gap: -gap.count)
