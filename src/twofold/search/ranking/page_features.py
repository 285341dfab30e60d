"""Features of a candidate's page. They read only what the search has fetched, and so only what it may see."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from urllib.parse import unquote

from twofold.search.query.parse import Query
from twofold.search.ranking import features
from twofold.search.ranking.candidate import Candidate, Ranking
from twofold.stores.protocol import Passage
from twofold.text.analysis import Token, analyser_for
from twofold.text.languages import LANGUAGE_KEY, code_of

# A page's length is not fetched. It is taken to reach its last chunk that a leg found, and to be at least this.
_LEAST_CHUNKS = 3
_LONGEST_NAME = 200
_NOT_OF_THE_NAME = re.compile(r"(?:/(?:_?index|readme))?(?:\.[a-z]{2,8})?/?\Z", re.IGNORECASE)
# "Upgrade your plan" and "Database migrations" are no history, so the verbs need a version after them.
_HISTORY = re.compile(
    r"release[-_ ]?notes|change[-_ ]?log|what.?s[-_ ]?new|/releases/|(?:doc|document|release|version)[-_ ]history"
    r"|(?:migration|upgrade|upgrading)[-_ ]?guide|(?:migrat|upgrad)(?:e|ing|ion)[-_ ]?(?:from|to)[^/\n\d]{0,24}\d",
    re.IGNORECASE,
)
_ASKS_FOR_HISTORY = re.compile(
    r"\b(?:releas|change[sd]|change ?log|what.?s new|new in|history|migrat|upgrad|deprecat|removed|breaking|version"
    r"|v\d|\d+\.\d)",
    re.IGNORECASE,
)


def page_match(ranking: Ranking, candidates: Sequence[Candidate]) -> list[float]:
    """The blend of the legs, averaged over the page. Early chunks count most, as they say what a page is about."""
    totals, lengths = defaultdict[str, float](float), defaultdict[str, int](lambda: _LEAST_CHUNKS)
    for leg, found in ((features.keyword, ranking.bm25_found), (features.vector, ranking.knn_found)):
        chunks = [Candidate(one, 0.0, one.score, one.score) for one in found[: features.FLOOR_RANK]]
        share = ranking.weights[leg.__name__]
        for one, score in zip(found, leg(ranking, chunks) if share else (), strict=False):
            totals[one.page] += share * score / (1 + one.position)
            lengths[one.page] = max(lengths[one.page], 1 + one.position)
    return [totals[one.chunk.page] / _harmonic(lengths[one.chunk.page]) for one in candidates]


def name_match(query: Query, passages: Collection[Passage]) -> list[float]:
    """1 if the title and the file name both say just what the query says. It falls quickly with each other word."""
    terms, pieces = set(query.terms), features.weighted_pieces(query)
    whole = math.fsum(weight for weight, _ in pieces) or 1.0

    def agreement(name: str, passage: Passage) -> float:
        language = code_of(passage.metadata.get(LANGUAGE_KEY)) or query.language
        words, held = _analysed(name[:_LONGEST_NAME], language)
        if not words or terms.isdisjoint(held):
            return 0.0
        asked = sum(max(_share(word.pieces, terms), _share(word.parts, terms)) for word in words) / len(words)
        return (asked * math.fsum(weight for weight, forms in pieces if not held.isdisjoint(forms)) / whole) ** 2

    pages = {one.page: one for one in passages}
    values = {page: (agreement(one.title, one) + agreement(_file_name(page), one)) / 2 for page, one in pages.items()}
    return [values[one.page] for one in passages]


def main_page(query: Query, passages: Collection[Passage]) -> list[float]:
    """0 for release notes and migration guides, which mention every topic, unless the query asks about changes."""
    is_asked = bool(_ASKS_FOR_HISTORY.search(query.text))
    return [float(is_asked or not _is_history(one.page, one.title[:_LONGEST_NAME])) for one in passages]


def _harmonic(count: int) -> float:
    """Close to 1 + 1/2 + ... + 1/count."""
    return math.log(count + 0.5) + 0.577


def _share(some: Sequence[str], terms: set[str]) -> float:
    return sum(one in terms for one in some) / len(some) if some else 0.0


@lru_cache(maxsize=2**13)
def _file_name(page: str) -> str:
    """An index page is named by its folder."""
    path = _NOT_OF_THE_NAME.sub("", unquote(page.partition("?")[0])[-_LONGEST_NAME:], count=1)
    return re.sub(r"[-_]", " ", path.rpartition("/")[2])


@lru_cache(maxsize=2**13)
def _is_history(page: str, title: str) -> bool:
    return bool(_HISTORY.search(f"{page}\n{title}"))


@lru_cache(maxsize=2**13)
def _analysed(name: str, language: str) -> tuple[list[Token], frozenset[str]]:
    """A name's words without the stop words, and all its terms."""
    analyser = analyser_for(language)
    tokens = analyser.tokens(name)
    words = [token for token in tokens if not analyser.is_stop_word(token.text)]
    return words or tokens, frozenset(term for token in tokens for term in token.terms)
