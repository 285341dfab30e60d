"""What BM25 cannot see in a chunk: the query's words close together, a title that it names, and its literals."""

from collections.abc import Mapping
from itertools import compress, pairwise

from twofold.records import Terms
from twofold.search.query.parse import Query
from twofold.search.ranking.pins import holds
from twofold.settings import Settings

_NEAR = 5
# Words side by side, and in order, count this much more than words that are only near.
_SIDE_BY_SIDE = 0.55


class Wording:
    def __init__(self, query: Query, rarity: Mapping[str, float], settings: Settings) -> None:
        self._literals, self._settings, self._terms = query.literals, settings, rarity.keys()
        self._pairs = {
            (one, other): min(rarity[one], rarity[other])
            for one, other in pairwise(query.sequence)
            if one != other and one in rarity and other in rarity
        }
        self._paired = {term for pair in self._pairs for term in pair}
        self._total = sum(rarity[term] for term in sorted(self._paired))

    def bonus(self, terms: Terms) -> float:
        settings, title = self._settings, set(terms.title.split())
        return (
            settings.proximity_weight * (self._proximity(terms) if self._pairs else 0)
            + settings.title_match_weight * (len(title & self._terms) / len(title) if title else 0)
            + settings.literal_bonus * holds(terms, self._literals)
        )

    def _proximity(self, terms: Terms) -> float:
        """The share of the query's neighbouring words that are near each other here too. Rare ones count for more."""
        words = terms.text.split()
        found = [(place, words[place]) for place in compress(range(len(words)), map(self._paired.__contains__, words))]
        near, side_by_side = set(), set(pairwise(terms.title.split()))
        for index, (place, term) in enumerate(found, 1):
            for later, other in found[index : index + _NEAR]:
                if later - place > _NEAR:
                    break
                near.add((term, other))
                if later == place + 1:
                    side_by_side.add((term, other))
        weights = (
            weight * ((pair in near or pair[::-1] in near) + _SIDE_BY_SIDE * (pair in side_by_side))
            for pair, weight in self._pairs.items()
        )
        return sum(weights) / self._total
