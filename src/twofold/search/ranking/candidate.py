"""The types that pass between the stages: a `Ranking` of `Candidate`s."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from types import MappingProxyType
from typing import Any, NamedTuple

from twofold.records import Evidence, Vector
from twofold.search.inputs import Search
from twofold.search.query.literals import LiteralMatch
from twofold.search.query.parse import Query
from twofold.search.rule_book import StoredRule
from twofold.search.trace import ChunkRole
from twofold.stores.values import Found, FoundQuestion, KeywordQuery, Leg, Member, Passage

Features = Mapping[str, float]
NO_FEATURES: Features = MappingProxyType({})


class Candidate(NamedTuple):
    """`bm25`, `knn` and `logit` are the raw scores of the legs and the cross-encoder, where they scored this chunk."""

    chunk: Found
    score: float
    bm25: float | None = None
    knn: float | None = None
    logit: float | None = None
    passage: Passage | None = None
    features: Features = NO_FEATURES

    def with_passage(self, passage: Passage | None) -> "Candidate":
        return Candidate(self.chunk, self.score, self.bm25, self.knn, self.logit, passage, self.features)


class Keywords(NamedTuple):
    """What the keyword leg searches for.

    Stores score single terms, but a synonym of several words counts only where those stand together. So the chunks
    that have such a phrase are scored apart by `with_phrases`, which has the phrase's terms too.
    """

    plain: KeywordQuery
    with_phrases: KeywordQuery | None = None


class Ranking(NamedTuple):
    """What the stages have found so far."""

    query: Query
    keywords: Keywords | None = None  # None if the keyword leg is not to run.
    vector: Vector | None = None
    literals: Sequence[LiteralMatch] = ()
    pin_tiers: Sequence[Sequence[Found]] = ()
    bm25: Leg | None = None  # A leg that has not run is None.
    knn: Leg | None = None
    found_questions: Sequence[FoundQuestion] = ()  # The pages' questions that the vector leg found, best first.
    baseline: float | None = None  # The best cosine that a typical unrelated question gets.
    chunks: int = 0  # The number of chunks in the knowledge base.
    weights: Features = NO_FEATURES  # The weights that the shortlist was scored with.
    fused: Sequence[Candidate] = ()  # The order before any reranking, for `explain`.
    candidates: Sequence[Candidate] = ()  # Best first.
    versions: Mapping[str, Sequence[Member]] = {}  # By page, the visible members of its family, newest first.
    is_thinned: bool = False  # Versions were dropped from a keyword leg that had more to give.
    questions: Mapping[str, FoundQuestion] = {}  # By page, its nearest question, if that is near enough to count.
    question_floor: float = 0.0  # A question counts by how far its cosine leads this.
    taught: FoundQuestion | None = None  # The question that put its page first.
    pinned: int = 0  # How many of the leading candidates are pins.
    ruled: Mapping[int, StoredRule] = {}  # The rule that moved a chunk, by its key.
    confidence: float = 0.0
    joined: Sequence["Ranking"] = ()  # Those of the question joined to a conversation's earlier ones.
    evidence: Evidence = Evidence()

    @property
    def pin_keys(self) -> list[int]:
        return [found.key for tier in self.pin_tiers for found in tier]

    @property
    def bm25_found(self) -> list[Found]:
        return self.bm25.found if self.bm25 else []

    @property
    def knn_found(self) -> list[Found]:
        return self.knn.found if self.knn else []

    def with_leading(self, leading: Sequence[Candidate]) -> "Ranking":
        """This ranking with its first candidates replaced."""
        return self._replace(candidates=[*leading, *self.candidates[len(leading) :]])


def as_candidates(rows: Iterable[tuple[Any, ...]]) -> list[Candidate]:
    """Each row has all of a candidate's fields. The constructor takes three times as long."""
    return list(map(tuple.__new__, repeat(Candidate), rows))


def by_score(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Ties break by id, so that the same search gives the same order on every store."""
    return sorted(candidates, key=lambda one: (-one.score, one.chunk.page, one.chunk.position))


def passages_of(search: Search, candidates: Sequence[Candidate], role: ChunkRole = "candidate") -> dict[int, Passage]:
    return passages_by_key(search, [candidate.chunk.key for candidate in candidates], role)


def passages_by_key(search: Search, keys: Sequence[int], role: ChunkRole) -> dict[int, Passage]:
    """A chunk that a write has since removed or hidden is left out, and the search will then start again."""
    passages = search.answers.passages(keys)
    if len(passages) < len(set(keys)) and not search.answers.is_waiting:
        search.trace.lost.add(role)
    return passages
