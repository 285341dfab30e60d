"""Step 4, `light`: orders the shortlist by the two legs' scores, with no model."""

from collections.abc import Callable, Collection, Sequence

from twofold.search.candidates import Candidate, by_score
from twofold.settings import Settings
from twofold.stores.protocol import Found

# Scores are scaled between a leg's best and this rank's, however large the pool is.
_DEPTH = 100


def blend(
    shortlist: Sequence[Candidate],
    bm25: Sequence[Found],
    knn: Sequence[Found],
    exact: Collection[int],
    settings: Settings,
) -> list[Candidate]:
    """`exact` has the keys of the chunks that hold a literal of the query."""
    # A short keyword list has ended because the other chunks score zero.
    keyword, vector = _scale(bm25, 0.0 if len(bm25) < _DEPTH else None), _scale(knn, None)
    knn_share = settings.blend_knn if bm25 and knn else float(bool(knn))
    return by_score(
        one._replace(
            score=knn_share * vector(one.knn)
            + (1 - knn_share) * keyword(one.bm25)
            + settings.literal_bonus * (one.chunk.key in exact)
        )
        for one in shortlist
    )


def _scale(leg: Sequence[Found], floor: float | None) -> Callable[[float | None], float]:
    scores = [found.score for found in leg[:_DEPTH]] or [0.0]
    best, low = scores[0], scores[-1] if floor is None else floor
    return lambda score: 0.0 if score is None or score < low else (score - low) / (best - low) if best > low else 1.0
