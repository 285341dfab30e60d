"""Step 7: says whether the best hits are an answer. Confidence runs from 0 to 1, and below a half it is low."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from twofold.records import Terms
from twofold.search.query.parse import Query, Word
from twofold.settings import Settings

LOW = 0.5
# Each is the evidence that is just enough. Lift is the share of the way from the baseline cosine to 1.
_LIFT = 0.29
_COVERAGE_BESIDE_VECTORS = 0.9
_COVERAGE_ALONE = 0.35
# Half of a long question is enough when it weighs as much as two words that no other chunk has.
_RARE_WORDS, _COVERAGE_WITH_RARE_WORDS = 2.0, 0.5
# A correction is a guess. It counts as a match for a long word in a short query, which has little else to go by.
_SURELY_MEANT_LETTERS, _SURELY_MEANT_WORDS = 7, 3


@dataclass(frozen=True)
class Coverage:
    """The share of the query that a chunk holds, and that part's weight in words of the greatest rarity."""

    share: float
    rare_words: float = 0.0


@dataclass(frozen=True)
class Evidence:
    """`coverage` is None without a keyword leg, and `cosine` without a vector leg or any vector."""

    coverage: Coverage | None
    cosine: float | None
    baseline: float | None


def coverage(query: Query, best: Sequence[Terms], rarity: Mapping[str, float]) -> Coverage:
    """The most of the query's words that one of the best chunks holds. Rare words count for more."""
    total = sum(rarity[piece] for word in query.words for piece in word.pieces)

    def matches(word: Word, piece: str, there: set[str]) -> bool:
        is_sure = len(word.text) >= _SURELY_MEANT_LETTERS and len(query.words) <= _SURELY_MEANT_WORDS
        is_meant = is_sure and not there.isdisjoint(word.corrections)
        return piece in there or is_meant or any(map(there.issuperset, word.stand_ins))

    def held(terms: Terms) -> float:
        there = set(f"{terms.text}{terms.search_terms}{terms.section}".split())
        return sum(rarity[piece] * matches(word, piece, there) for word in query.words for piece in word.pieces)

    most = max(map(held, best), default=0.0)
    return Coverage(most / total, most) if total else Coverage(0.0)


def confidence(evidence: Evidence, settings: Settings) -> float:
    """The stronger leg decides. With one leg, that leg does."""
    strengths = [0.0]
    if evidence.cosine is not None and settings.min_cosine is not None:
        strengths.append(1 + (evidence.cosine - settings.min_cosine) / max(1 - settings.min_cosine, 1e-6))
    elif evidence.cosine is not None and evidence.baseline is not None:
        strengths.append((evidence.cosine - evidence.baseline) / max(1 - evidence.baseline, 1e-6) / _LIFT)
    if found := evidence.coverage:
        strengths.append(found.share / (_COVERAGE_BESIDE_VECTORS if len(strengths) > 1 else _COVERAGE_ALONE))
        strengths.append(min(found.share / _COVERAGE_WITH_RARE_WORDS, found.rare_words / _RARE_WORDS))
    odds = max(strengths) ** 3
    return odds / (1 + odds)
