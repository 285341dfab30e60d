"""A store as one search sees it: one generation, through one scope."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from twofold.records import Generation, Vector
from twofold.stores.protocol import Found, KeywordQuery, Leg, Needle, Passage, Store
from twofold.stores.scope import Scope
from twofold.text.analysis import Analyser, analyser_for


@dataclass(frozen=True)
class View:
    store: Store
    generation: Generation
    scope: Scope

    @property
    def analyser(self) -> Analyser:
        return analyser_for(self.generation.language)

    def retrieve(
        self, keyword: KeywordQuery | None, vector: Vector | None, pool: int, seconds: float | None
    ) -> tuple[Leg, Leg]:
        return self.store.retrieve(self.generation, self.scope, keyword, vector, pool, seconds)

    def holders(self, needles: Sequence[Needle], pages: int) -> list[list[Found]]:
        return self.store.holders(self.generation, self.scope, needles, pages) if needles else []

    def passages(self, keys: Sequence[int]) -> dict[int, Passage]:
        return self.store.passages(self.generation, self.scope, keys) if keys else {}

    def counts(self, terms: Sequence[str]) -> list[int]:
        return self._frequencies(terms)[1]

    def rarities(self, terms: Sequence[str]) -> dict[str, float]:
        """BM25's inverse document frequency, scaled so that a term in no chunk has 1."""
        chunks, counts = self._frequencies(terms)
        rarest = math.log((chunks + 1) / 0.5)
        return {
            term: math.log((chunks + 1) / (count + 0.5)) / rarest for term, count in zip(terms, counts, strict=True)
        }

    def _frequencies(self, terms: Sequence[str]) -> tuple[int, list[int]]:
        """A filter or the junk rule keeps no secret, and leaves a word as rare as it is."""
        return self.store.frequencies(self.generation, Scope(groups=self.scope.groups, hide_junk=False), terms)
