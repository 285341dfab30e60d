"""The named features of a candidate. To add a signal, write one function here and give it a weight in `linear.py`."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from twofold.records import Terms
from twofold.search.inputs import Search
from twofold.search.query.literals import contains_any
from twofold.search.query.parse import Query, Word
from twofold.search.ranking.candidate import Candidate, Features, Ranking, passages_of
from twofold.stores.protocol import Found, Passage

# A feature's name is that of its function, which returns one value for each candidate or passage.
RetrievalFeature = Callable[[Ranking, Sequence[Candidate]], list[float]]
# These depend on neither leg, so they can be computed while the query is being embedded.
TextFeature = Callable[[Query, Collection[Passage]], list[float]]

# A leg's scores are measured up from the score at this rank, however large the pool is.
FLOOR_RANK = 100
# A cosine scores 1 when its lead over that floor is this share of the way from the kb's baseline to a perfect match.
_FULL_LEAD = 0.37
# Two terms are near each other when they are at most this many words apart.
_NEAR = 5
# A pair that is adjacent, and in the query's order, counts this much more than one that is only near.
_ADJACENT = 0.55
_FULL_TOKENS = 400
# A spelling correction is a guess. It counts as a match only for a long word in a short query.
_TRUSTED_CORRECTION_LETTERS, _TRUSTED_CORRECTION_WORDS = 7, 3


def keyword(ranking: Ranking, candidates: Sequence[Candidate]) -> list[float]:
    """BM25, scaled so that the best is 1. If the leg returned few chunks, all others scored 0, so that is the floor."""
    found = ranking.bm25_found
    has_all = len(found) < FLOOR_RANK and not ranking.is_thinned
    return _scaled([one.bm25 for one in candidates], found, floor=0.0 if has_all else None)


def vector(ranking: Ranking, candidates: Sequence[Candidate]) -> list[float]:
    """The cosine, on a scale that is fixed for the kb, so that cosines which are all alike decide little."""
    unit = None if ranking.baseline is None else _FULL_LEAD * (1 - ranking.baseline)
    return _scaled([one.knn for one in candidates], ranking.knn_found, unit=unit)


def proximity(query: Query, passages: Collection[Passage]) -> list[float]:
    """The share, by IDF, of the query's neighbouring terms that are near each other in the chunk too."""
    idf = query.idf
    pairs = {(a, b): min(idf[a], idf[b]) for a, b in pairwise(query.sequence) if a != b and a in idf and b in idf}
    paired = {term for pair in pairs for term in pair}
    total = sum(idf[term] for term in sorted(paired))
    return [_weight_nearby(one.chunk.terms, pairs, paired) / total if pairs else 0.0 for one in passages]


def title_match(query: Query, passages: Collection[Passage]) -> list[float]:
    """The share of the title's terms that are in the query."""
    titles = (set(one.chunk.terms.title.split()) for one in passages)
    return [len(title & query.idf.keys()) / len(title) if title else 0.0 for title in titles]


def literal(query: Query, passages: Collection[Passage]) -> list[float]:
    """1 if the chunk contains one of the query's identifiers or quoted phrases."""
    return [float(contains_any(one.chunk.terms, query.literals)) if query.literals else 0.0 for one in passages]


def length(query: Query, passages: Collection[Passage]) -> list[float]:
    """Near 0 for a stub, whose few words both legs overrate, and 1 for a full chunk."""
    return [min(math.sqrt(one.chunk.tokens / _FULL_TOKENS), 1.0) for one in passages]


def matched_idf(query: Query, passages: Collection[Passage]) -> list[float]:
    """The summed IDF of the query's words that the chunk or its headings contain."""

    def matches(word: Word, piece: str, terms: set[str]) -> bool:
        is_trusted = len(word.text) >= _TRUSTED_CORRECTION_LETTERS and len(query.words) <= _TRUSTED_CORRECTION_WORDS
        is_corrected = is_trusted and not terms.isdisjoint(word.corrections)
        return piece in terms or is_corrected or any(map(terms.issuperset, word.alternatives))

    def total(fields: Terms) -> float:
        terms = set(f"{fields.text}{fields.search_terms}{fields.section}".split())
        return sum(query.idf[piece] * matches(word, piece, terms) for word in query.words for piece in word.pieces)

    return [total(one.chunk.terms) for one in passages]


def weighted_pieces(query: Query) -> list[tuple[float, set[str]]]:
    """For each piece of the query's words: its IDF, and the terms that stand for it."""
    pieces = []
    for word in query.words:
        others = {*word.corrections, *(one[0] for one in (*word.alternatives, *word.variants) if len(one) == 1)}
        pieces += [(query.idf[piece], {piece, *others}) for piece in word.pieces]
    return pieces


def of_texts(query: Query, passages: Mapping[int, Passage], wanted: Collection[TextFeature]) -> Mapping[int, Features]:
    """The features of each passage, by its chunk's key."""
    rows: dict[int, dict[str, float]] = {key: {} for key in passages}
    for feature in wanted:
        _fill(rows.values(), feature.__name__, feature(query, passages.values()))
    return rows


def extract(
    search: Search,
    ranking: Ranking,
    candidates: Sequence[Candidate],
    retrieval: Collection[RetrievalFeature] = (),
    text: Collection[TextFeature] = (),
) -> list[Candidate]:
    """The candidates with these features added. One whose passage is gone gets no text features."""
    names = {feature.__name__ for feature in text}
    to_read = [one for one in candidates if not names.issubset(ranking.precomputed.get(one.chunk.key, ()))]
    passages = passages_of(search, to_read)
    known = {**ranking.precomputed, **of_texts(ranking.query, passages, text)}
    rows = [{**one.features, **known.get(one.chunk.key, {})} for one in candidates]
    for feature in retrieval:
        _fill(rows, feature.__name__, feature(ranking, candidates))
    return [
        one._replace(passage=passages.get(one.chunk.key, one.passage), features=row)
        for one, row in zip(candidates, rows, strict=True)
    ]


def _fill(rows: Iterable[dict[str, float]], name: str, values: list[float]) -> None:
    for row, value in zip(rows, values, strict=True):
        row[name] = value


def _scaled(
    scores: list[float | None], leg: Sequence[Found], floor: float | None = None, unit: float | None = None
) -> list[float]:
    """`(score - floor) / unit`, and at least 0. By default the leg's best score is 1, and its floor rank's is 0."""
    top = [found.score for found in leg[:FLOOR_RANK]] or [0.0]
    low = top[-1] if floor is None else floor
    span = unit if unit and unit > 0 else top[0] - low
    return [0.0 if score is None or score < low else (score - low) / span if span else 1.0 for score in scores]


def _positions(field: str, terms: set[str]) -> list[tuple[int, str]]:
    """Each occurrence with its word number, in order. Counting spaces is quicker than splitting the whole field."""
    offsets = []
    for term in terms:
        offset, spaced = -1, f" {term} "
        while (offset := field.find(spaced, offset + 1)) >= 0:
            offsets.append((offset, term))
    found, words, done = [], 0, 0
    for offset, term in sorted(offsets):
        words, done = words + field.count(" ", done, offset), offset
        found.append((words, term))
    return found


def _weight_nearby(terms: Terms, pairs: Mapping[tuple[str, str], float], paired: set[str]) -> float:
    found = _positions(terms.text, paired)
    near, adjacent = set(), set(pairwise(terms.title.split()))
    for index, (at, term) in enumerate(found, 1):
        for later, other in found[index : index + _NEAR]:
            if later - at > _NEAR:
                break
            near.add((term, other))
            if later == at + 1:
                adjacent.add((term, other))
    return sum(
        weight * ((pair in near or pair[::-1] in near) + _ADJACENT * (pair in adjacent))
        for pair, weight in pairs.items()
    )
