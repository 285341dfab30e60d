"""A store as one search sees it: one generation, through one scope."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from twofold.stores.protocol import IndexReader
from twofold.text.analysis import Analyser, analyser_for


@dataclass(frozen=True)
class View:
    reader: IndexReader

    @property
    def analyser(self) -> Analyser:
        return analyser_for(self.reader.generation.language)

    def counts(self, terms: Sequence[str]) -> list[int]:
        return self.reader.frequencies(terms)[1]

    def rarities(self, terms: Sequence[str]) -> dict[str, float]:
        """BM25's inverse document frequency, scaled so that a term in no chunk has 1."""
        chunks, counts = self.reader.frequencies(terms)
        rarest = math.log((chunks + 1) / 0.5)
        return {
            term: math.log((chunks + 1) / (count + 0.5)) / rarest for term, count in zip(terms, counts, strict=True)
        }
