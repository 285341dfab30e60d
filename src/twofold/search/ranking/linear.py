"""Step 4, `light`: orders the shortlist by the two legs' scores, with no model."""

from collections.abc import Callable, Mapping, Sequence

from twofold.search.ranking.candidate import Candidate, by_score
from twofold.settings import Settings
from twofold.stores.protocol import Found

# A leg's score counts from that of this rank, however large the pool is.
_DEPTH = 100
# A cosine's lead counts as 1 when it is this share of the way from the kb's baseline to a perfect match.
_FULL_LEAD = 0.37


def blend(
    shortlist: Sequence[Candidate],
    bm25: Sequence[Found],
    knn: Sequence[Found],
    baseline: float | None,
    bonuses: Mapping[int, float],
    settings: Settings,
) -> list[Candidate]:
    """BM25 has no unit, so its best counts as 1. Cosines have one: when they are all alike, they decide little."""
    # A short keyword list has ended because the other chunks score zero.
    keyword = _scale(bm25, 0.0 if len(bm25) < _DEPTH else None, None)
    vector = _scale(knn, None, None if baseline is None else _FULL_LEAD * (1 - baseline))
    knn_share = settings.blend_knn if bm25 and knn else float(bool(knn))
    return by_score(
        one._replace(
            score=knn_share * vector(one.knn) + (1 - knn_share) * keyword(one.bm25) + bonuses.get(one.chunk.key, 0.0)
        )
        for one in shortlist
    )


def _scale(leg: Sequence[Found], floor: float | None, unit: float | None) -> Callable[[float | None], float]:
    scores = [found.score for found in leg[:_DEPTH]] or [0.0]
    low = scores[-1] if floor is None else floor
    span = unit if unit and unit > 0 else scores[0] - low
    return lambda score: 0.0 if score is None or score < low else (score - low) / span if span else 1.0
