"""How much of a query stands close together in a chunk, as it does in the sentence that answers it."""

from collections.abc import Callable, Mapping
from itertools import pairwise

from twofold.search.query import Query

_NEAR = 5


def proximity_to(query: Query, rarity: Mapping[str, float]) -> Callable[[str], float] | None:
    """Scores a text field from 0 to about 1, by the query's neighbouring words that are near each other there too."""
    pairs = {
        pair: min(rarity[term] for term in pair)
        for pair in pairwise(query.sequence)
        if pair[0] != pair[1] and pair[0] in rarity and pair[1] in rarity
    }
    if not pairs:
        return None
    wanted = {term for pair in pairs for term in pair}
    total = sum(rarity[term] for term in sorted(wanted))

    def score(text: str) -> float:
        found = [(place, term) for place, term in enumerate(text.split()) if term in wanted]
        near = set()
        for index, (place, term) in enumerate(found, 1):
            for later, other in found[index : index + _NEAR]:
                if later - place > _NEAR:
                    break
                near.add((term, other))
        return (
            sum(weight for (one, other), weight in pairs.items() if (one, other) in near or (other, one) in near)
            / total
        )

    return score
