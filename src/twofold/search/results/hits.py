"""Turns a ranked candidate into what a caller sees."""

import math
from collections.abc import Mapping
from urllib.parse import quote

from twofold.records import Chunk, Hit, SectionStart
from twofold.search.query.literals import contains_any
from twofold.search.query.parse import Query
from twofold.search.ranking.candidate import Candidate
from twofold.stores.protocol import Passage
from twofold.text.analysis import Analyser
from twofold.text.plain import plain

_HEADING_WEIGHT = 0.5


def to_hit(candidate: Candidate, passage: Passage, query: Query, analyser: Analyser) -> Hit:
    start = _best_section(passage.chunk, query.idf, analyser)
    return Hit(
        id=f"{passage.page}#{passage.position}",
        page=passage.page,
        position=passage.position,
        title=passage.title,
        section=start.section,
        anchor=start.anchor,
        url=anchored(passage.url, start.anchor),
        text=passage.chunk.text,
        metadata=passage.metadata,
        score=candidate.score,
        exact=contains_any(passage.chunk.terms, query.literals),
        bm25_score=candidate.bm25,
        knn_score=candidate.knn,
        rerank_score=candidate.logit,
        match_via=[leg for leg, score in (("bm25", candidate.bm25), ("knn", candidate.knn)) if score is not None],
    )


def anchored(url: str, anchor: str) -> str:
    return f"{url.partition('#')[0]}#{quote(anchor, safe='=')}" if url and anchor else url


def _best_section(chunk: Chunk, weights: Mapping[str, float], analyser: Analyser) -> SectionStart:
    """A chunk of several small sections is cited by the one that matches the query best."""
    if len(chunk.sections) == 1:
        return chunk.sections[0]
    ends = [start.offset for start in chunk.sections[1:]] + [len(chunk.text)]

    def weight(text: str) -> float:
        return math.fsum(weights[term] for term in weights.keys() & analyser.term_set(text))

    matches = [
        weight(plain(chunk.text[start.offset : end])) + _HEADING_WEIGHT * weight(start.section)
        for start, end in zip(chunk.sections, ends, strict=True)
    ]
    return chunk.sections[matches.index(max(matches))]
