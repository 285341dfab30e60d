"""The named features that confidence is estimated from. None depends on a hit's final score."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

import regex

from twofold.search.inputs import Search
from twofold.search.query import literals
from twofold.search.query.parse import Query, Word
from twofold.search.ranking import features
from twofold.search.ranking.candidate import Candidate, Ranking
from twofold.search.ranking.features import lift
from twofold.stores.values import Passage
from twofold.text.literals import Shape, find_literals
from twofold.text.tokens import bigrams

# The range of sizes, in chunks, that the weights were fitted on. A size outside it is clamped to it.
_SMALL, _LARGE = 10, 5000
# A longer query has asides, so a word of it that is missing says less.
_FEW_WORDS = 5
# The best cosine is compared with the mean of this many. Unrelated questions lead that by up to `_CHANCE_LEAD`.
_CROWD, _CHANCE_LEAD = 100, 0.2
# Any two questions are somewhat alike. A page's question is evidence only beyond this lift.
_CHANCE_QUESTION = 0.3
_COMPARED_CHUNKS = 5
# A longer number is an order's or a request's, and a page that shows one like it only gives an example.
_SERIAL = regex.compile(r"\d{6}")
_ERROR_WORDS = ("code", "error", "exception", "fault", "warning")


def of_vectors(ranking: Ranking) -> dict[str, float]:
    """`lift` is how far the best cosine is from the baseline towards 1, and `lead` is how far it stands out."""
    if not ranking.knn_found or ranking.baseline is None:
        return {}
    cosines = [found.score for found in ranking.knn_found[:_CROWD]]
    nearest_question = max((found.chunk.score for found in ranking.questions.values()), default=0.0)
    lead = (cosines[0] - fmean(cosines)) / max(1 - ranking.baseline, 1e-6)
    return {
        "size": _size(ranking),
        "lift": max(lift(cosines[0], ranking.baseline), 0.0),
        "lead": max(lead - _CHANCE_LEAD, 0.0) * _size(ranking),
        "question": max(lift(nearest_question, ranking.baseline) - _CHANCE_QUESTION, 0.0),
        "shared_pages": _shared_pages(ranking),
    }


def _shared_pages(ranking: Ranking) -> float:
    """The share of the keyword leg's best pages that are the vector leg's best too.

    Where it is high, the cosines may come from nothing but a shared word, and are weaker evidence.
    """
    by_keyword = {found.page for found in ranking.bm25_found[:_COMPARED_CHUNKS]}
    by_vector = {found.page for found in ranking.knn_found[:_COMPARED_CHUNKS]}
    return len(by_keyword & by_vector) / max(len(by_keyword), 1)


def of_keywords(search: Search, ranking: Ranking, best: Sequence[Candidate]) -> dict[str, float]:
    """`coverage` is the largest share of the query's IDF that one of the top chunks holds, and `missing` the rest.

    `unknown_names` is the share in capitalised words that no page holds.
    """
    query, size = _meaningful(ranking), _size(ranking)
    total, top = _idf(query, query.words), [one.passage for one in best if one.passage]
    if not total or not top:
        return {"size": size, "coverage": 0.0, "missing": size, "unknown_names": 0.0, "proximity": 0.0}
    coverage = max(features.matched_idf(query, top)) / total
    unknown = [
        word
        for word in query.words
        if _is_name(word, search.request.query, query.analyser.language)
        and all(query.idf[piece] == 1 for piece in word.pieces)
        and not any(features.matched_idf(query._replace(words=[word]), top))
    ]
    if None in (proximity := [one.features.get("proximity") for one in best]):  # There was no second pass.
        proximity = [*features.proximity(features.Shortlist(ranking._replace(query=query), top))]
    telling = size * min(_FEW_WORDS / sum(len(word.pieces) for word in query.words), 1.0)
    return {
        "size": size,
        "coverage": coverage,
        "missing": (1 - coverage) * telling,
        "unknown_names": _idf(query, unknown) / total * telling,
        "proximity": math.sqrt(max(filter(None, proximity), default=0.0)),
    }


def other_code(ranking: Ranking, best: Passage) -> str:
    """The code that the best hit is about, if the query asks for another that no page holds."""
    unknown = _unknown_codes(ranking)
    if not unknown or literals.has_known_code(ranking.literals):
        return ""

    def codes(text: str) -> list[str]:
        return [one.text for one in find_literals(text, ranking.query.analyser) if one.shape is Shape.CODE]

    said = [token.text for token in ranking.query.analyser.tokens(ranking.query.text)]
    errors = {word for before, word in pairwise(said) if word in unknown and before.lower() in _ERROR_WORDS}
    headed = codes("\n".join([best.title, *(start.section for start in best.chunk.sections)]))
    if errors and headed:
        return headed[0]
    # A bare number may be a port or an amount.
    series = {_series(one) for one in unknown if one in errors or not one.isdigit()}
    mentioned = [one for one in codes(best.chunk.text) if not _SERIAL.search(one) or _series(one) == "0x"]
    return next((one for one in headed + mentioned if _series(one) in series), "")


def _size(ranking: Ranking) -> float:
    """The knowledge base's size on a log scale, capped at 1.

    Ten pages lack most words, so in a small knowledge base a missing word is weak evidence, and so is a lead.
    """
    return min(math.log(max(ranking.chunks, _SMALL), _LARGE), 1.0)


def _meaningful(ranking: Ranking) -> Query:
    """The query without its unknown codes, and without the bigrams of unspaced text that straddle two words."""
    query, codes = ranking.query, _unknown_codes(ranking)

    def joined(word: Word) -> Word:
        is_held = [query.idf[piece] < 1 for piece in word.pieces]
        kept = (
            piece for at, piece in enumerate(word.pieces) if is_held[at] or not any(is_held[max(at - 1, 0) : at + 2])
        )
        return word._replace(pieces=tuple(kept)) if word.pieces == tuple(bigrams(word.text)) else word

    return query._replace(words=[joined(word) for word in query.words if word.text not in codes])


def _unknown_codes(ranking: Ranking) -> set[str]:
    unknown = literals.unknown(ranking.query, ranking.literals)
    return {one.text for one in ranking.query.literals if one.shape is Shape.CODE and one.text in unknown}


def _series(code: str) -> str:
    """What ERR-4021 and err4099 have in common."""
    return "0x" if code.lower().startswith("0x") else regex.sub(r"[\W_]", "", regex.sub(r"\d+", "0", code.lower()))


def _is_name(word: Word, typed: str, language: str) -> bool:
    """The capital of a sentence's first word, or of a German noun, marks no name."""
    typed = typed.lstrip()
    is_expected = typed.startswith(word.text) or typed.istitle() or language == "de"
    letters = word.text[1:] if is_expected else word.text
    return letters != letters.lower() and not (typed.isupper() and " " in typed)


def _idf(query: Query, words: Sequence[Word]) -> float:
    return sum(query.idf[piece] for word in words for piece in word.pieces)
