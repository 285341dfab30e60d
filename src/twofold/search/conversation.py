"""Lets a follow-up such as "and on my phone?" find its page, without a model to rewrite it.

The question is ranked alone, and again joined to the user's earlier questions, and a chunk's scores are added. A
follow-up alone matches many pages weakly, so the joined ranking decides. A new topic matches its own page strongly in
both, and the old topic's page in only one. The more a question says by itself, the less the joined ranking counts.

Only the question itself brings pins and rules, so an earlier error code does not hold its page at the top.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from twofold.records import Evidence
from twofold.search import confidence
from twofold.search.history import user_turns
from twofold.search.inputs import Search
from twofold.search.query.parse import Query
from twofold.search.query.versions import named_versions
from twofold.search.ranking.candidate import Candidate, Ranking, by_score
from twofold.search.request import Request
from twofold.stores.values import Found
from twofold.text.messages import vocabulary, what_is_asked

# The weight of the history, divided by the question's number of content words. The question's own weight is 1.
_WEIGHT, _WEIGHT_REFERRING_BACK = 1.5, 4.5
# Each joined ranking's share of that, by how many there are. The first has one earlier question, and the second two.
_SHARES = {1: (1.0,), 2: (0.6, 0.7)}
# Of an earlier question, so many characters are used. A long one would drown the new question.
_LONGEST_EARLIER = 200
# A follow-up has at most so many content words, or the second number if it also refers back, as by "it" or "that".
_MOST_WORDS, _MOST_WORDS_REFERRING_BACK = 2, 5
# With less confidence than this on its own, a question is far from every page, as "is it going to rain?" is.
_OFF_TOPIC = 0.05
# How much an earlier question's terms count in choosing the section that a hit is cited as.
_EARLIER_TERM_WEIGHT = 0.5

# A chunk's page and position. A chunk of another version of a page counts for the version that is shown.
_Place = tuple[str, int]


def joined_queries(request: Request) -> list[str]:
    """The question after the user's last one, and after their last two. A turn such as "thanks!" is passed over."""
    if not request.history:
        return []
    joined = what_is_asked(request.query).strip()
    if _is_small_talk(joined):
        return []
    queries: list[str] = []
    seen = {joined}
    for turn in reversed(user_turns(request.history)):
        earlier = what_is_asked(turn).strip()
        if earlier not in seen and vocabulary.content_words(earlier):
            seen.add(earlier)
            joined = f"{_shortened(earlier)} {joined}"
            queries.append(joined)
            if len(queries) == len(_SHARES):
                break
    return queries


def combine(search: Search, ranking: Ranking) -> Ranking:
    """Add to each chunk's score its lead in the joined rankings, as the feature `history`."""
    if not ranking.joined:
        return ranking
    size, shown = search.settings.shortlist, _shown_versions(search, ranking)
    leads = _leads(ranking, size, shown)
    # A question such as "why?" says nothing about any page.
    own = [] if _has_only_stop_words(ranking.query) else ranking.candidates[:size]
    own_by_place = {_place(candidate.chunk, shown): candidate for candidate in own}
    own_floor = min((candidate.score for candidate in own), default=0.0)

    combined: dict[_Place, Candidate] = {}
    for candidate in chain(own, *(joined.candidates[:size] for joined in ranking.joined)):
        place = _place(candidate.chunk, shown)
        if place in combined or not _is_shown(candidate.chunk, shown):
            continue
        lead = leads.get(place, 0.0)
        if alone := own_by_place.get(place):
            features = alone.features or {"fusion": alone.score}
            combined[place] = candidate._replace(score=alone.score + lead, features={**features, "history": lead})
        else:
            combined[place] = candidate._replace(score=own_floor + lead, features={"history": own_floor + lead})
    rest = [
        candidate
        for candidate in ranking.candidates
        if _place(candidate.chunk, shown) not in combined and _is_shown(candidate.chunk, shown)
    ]
    versions = dict(ranking.versions)
    for joined in ranking.joined:
        versions.update(joined.versions)
    weights = {**ranking.weights, "fusion": 1.0, "history": 1.0}
    return ranking._replace(candidates=by_score(combined.values()) + rest, weights=weights, versions=versions)


def judge(search: Search, ranking: Ranking) -> Ranking:
    """Give a follow-up the confidence of its joined ranking, and let the earlier terms help to choose a hit's section.

    Any other question keeps its own confidence, because the earlier question would make it look answered.
    """
    if not ranking.joined:
        return ranking
    if ranking.confidence < confidence.LOW and _is_follow_up(ranking):
        estimates = [confidence.estimate(search, joined) for joined in ranking.joined]
        judged = max(estimates, key=lambda estimate: estimate.confidence)
        if judged.confidence > ranking.confidence:
            reason = "The question is a follow-up, and was judged together with the earlier ones."
            evidence = Evidence(reason, judged.evidence.features, judged.evidence.contributions)
            ranking = ranking._replace(confidence=judged.confidence, evidence=evidence)
    query = ranking.query
    earlier_terms = {term: _EARLIER_TERM_WEIGHT * idf for term, idf in ranking.joined[0].query.idf.items()}
    return ranking._replace(query=query._replace(idf={**earlier_terms, **query.idf}))


def _leads(ranking: Ranking, size: int, shown: dict[int, str]) -> dict[_Place, float]:
    """The weighted sum of how far each chunk leads the last of the `size` best, in each joined ranking."""
    query = ranking.query
    content_words = max(query.other_words + len(query.literals), 1)
    weight = (_WEIGHT_REFERRING_BACK if _refers_back(query) else _WEIGHT) / content_words
    leads: dict[_Place, float] = defaultdict(float)
    for share, joined in zip(_SHARES[len(ranking.joined)], ranking.joined, strict=True):
        shortlist = joined.candidates[:size]
        floor = min((candidate.score for candidate in shortlist), default=0.0)
        for candidate in shortlist:
            leads[_place(candidate.chunk, shown)] += weight * share * (candidate.score - floor)
    return leads


def _refers_back(query: Query) -> bool:
    """Whether the question has a word such as "it", or starts as "and on…" and "what about…" do.

    In a long question, such a word usually refers to something that the question itself names.
    """
    if query.other_words > _MOST_WORDS_REFERRING_BACK:
        return False
    said = vocabulary.words(query.text)
    starts = {" ".join(said[:1]), " ".join(said[:2])}
    return not vocabulary.REFERRING_WORDS.isdisjoint(said) or not vocabulary.CONTINUING_STARTS.isdisjoint(starts)


def _is_follow_up(ranking: Ranking) -> bool:
    """Whether the question leaves its subject to the conversation, and names nothing that the pages lack."""
    query = ranking.query
    if _has_only_stop_words(query):
        return True
    is_short = query.other_words <= _MOST_WORDS or _refers_back(query)
    # A term in no chunk has an IDF of 1. Without a keyword leg, that is not known.
    named = (word for word in query.words if word.text.lower() not in vocabulary.ANSWER_WORDS)
    has_unknown = ranking.keywords and any(query.idf[piece] == 1 for word in named for piece in word.pieces)
    return is_short and not has_unknown and ranking.confidence >= _OFF_TOPIC


def _has_only_stop_words(query: Query) -> bool:
    return not query.literals and all(query.analyser.is_stop_word(word.text) for word in query.words)


def _is_small_talk(text: str) -> bool:
    """Whether the text only greets or thanks."""
    said = vocabulary.words(text)
    return not vocabulary.content_words(text) and not (vocabulary.CLOSINGS | vocabulary.GREETINGS).isdisjoint(said)


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_EARLIER:
        return text
    start = text[:_LONGEST_EARLIER]
    return start.rpartition(" ")[0] or start


def _place(chunk: Found, shown: dict[int, str]) -> _Place:
    return shown.get(chunk.family, chunk.page), chunk.position


def _shown_versions(search: Search, ranking: Ranking) -> dict[int, str]:
    """The page to show of each family. A version that the conversation named holds until the question names another."""
    if not search.settings.collapse_identical:
        return {}
    rankings: Sequence[Ranking] = [*ranking.joined[::-1], ranking]
    versions = {member.chunk.version for family in ranking.versions.values() for member in family} - {""}
    if not named_versions(search, ranking.query, versions, " ".join(ranking.versions)):
        rankings = [ranking, *ranking.joined]
    # The last ranking's choice stands.
    chunks = (candidate.chunk for ranked in rankings for candidate in ranked.candidates)
    return {chunk.family: chunk.page for chunk in chunks if chunk.family}


def _is_shown(chunk: Found, shown: dict[int, str]) -> bool:
    return shown.get(chunk.family, chunk.page) == chunk.page
