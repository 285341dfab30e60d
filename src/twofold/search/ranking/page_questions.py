"""The stages that use the pages' own questions: those near the query bring their pages in, and a taught one goes first.

The vector leg finds the questions. Each comes with the chunk that answers it, which is what a hit shows.
"""

from collections.abc import Sequence

import regex

from twofold.records import Evidence
from twofold.search.families import newest_first
from twofold.search.inputs import Search
from twofold.search.ranking.candidate import Candidate, Ranking, by_score, passages_by_key
from twofold.search.ranking.features import lead_unit, lift
from twofold.search.rule_book import query_keys
from twofold.stores.values import Found, FoundQuestion
from twofold.text.literals import Shape
from twofold.text.messages import what_is_asked
from twofold.text.negation import is_opposite

# A question counts by how far its cosine leads that of the chunk at this rank. In a knowledge base where only some
# pages have questions, a lower floor would favour those pages for every query on their subject.
_FLOOR_RANK = 3
# The share of a question's value that goes to the other chunks of its page.
_OTHER_CHUNKS = 0.8
# A query rewords a question if their cosine is this share of the way from the knowledge base's baseline to 1. Of the
# labelled queries that come so close to a page's question, 19 in 20 are answered by that page.
_REWORDING = 0.72
# The titles of so many leading chunks are compared with the query, and a look-alike keeps this share of its value.
_RIVALS, _LOOK_ALIKE = 8, 0.2


def add_pages(search: Search, ranking: Ranking) -> Ranking:
    """Note each page's nearest question, and make sure that the chunk which answers it is on the shortlist."""
    if not ranking.found_questions:
        return ranking
    with search.trace.stage("questions") as stage:
        floor = _floor(ranking, search.page_questions)
        same = _same_as_query(search, ranking)
        near = [
            found
            for found in ranking.found_questions
            if found in same
            or ((found.chunk.score > floor or _is_taught(found, ranking)) and not _asks_the_opposite(found, ranking))
        ]
        ranking = _with_shown_versions(search, ranking._replace(found_questions=near, question_floor=floor))
        nearest = {found.chunk.page: found for found in reversed(ranking.found_questions)}
        stage.hits = len(nearest)
        chunks = [found.chunk for found in nearest.values()]
        candidates = _shortlisting(chunks, ranking.candidates, search.settings.shortlist)
    return ranking._replace(questions=nearest, candidates=candidates)


def question(ranking: Ranking, candidates: Sequence[Candidate]) -> list[float]:
    """The feature: how far the page's nearest question leads the floor, squared so that a near miss adds little."""
    if not ranking.questions:
        return [0.0] * len(candidates)
    unit = lead_unit(ranking)

    def value(chunk: Found) -> float:
        if (found := ranking.questions.get(chunk.page)) is None:
            return 0.0
        lead = max(found.chunk.score - ranking.question_floor, 0.0) / unit
        return lead**2 * (1.0 if chunk.key == found.chunk.key else _OTHER_CHUNKS)

    return [value(candidate.chunk) for candidate in candidates]


def doubt_look_alikes(search: Search, ranking: Ranking) -> Ranking:
    """The query "how do I delete my site" is near "how do I delete my account", and asks for something else.

    A person's or an author's question is in doubt if the query has swapped its subject: it lacks a word that the
    question shares with its page's title, and has a word of another leading page's title instead. The question then
    counts for little, and is no rewording. A model gives every page questions, so those compete with each other.
    """
    by_people = {page: found for page, found in ranking.questions.items() if found.by != "model"}
    if not by_people:
        return ranking
    query, same = ranking.query, _same_as_query(search, ranking)
    asked = {piece for word in query.words for piece in word.pieces}
    chunks = [*(rival.chunk for rival in ranking.candidates[:_RIVALS]), *(found.chunk for found in by_people.values())]
    passages = passages_by_key(search, [chunk.key for chunk in chunks], "candidate").values()
    titles = {passage.page: set(passage.chunk.terms.title.split()) for passage in passages}
    asked_of_titles = asked.intersection(set[str]().union(*titles.values()))

    def has_swapped_subject(found: FoundQuestion) -> bool:
        title, taught = titles.get(found.chunk.page, set()), query.analyser.content_terms(what_is_asked(found.text))
        return bool((taught & title) - asked and asked_of_titles - title - taught)

    doubted = {page for page, found in by_people.items() if found not in same and has_swapped_subject(found)}
    if not doubted:
        return ranking

    def discounted(candidate: Candidate) -> Candidate:
        if candidate.chunk.page not in doubted or not (value := candidate.features.get("question")):
            return candidate
        score = candidate.score - (1 - _LOOK_ALIKE) * value * ranking.weights["question"]
        return candidate._replace(score=score, features={**candidate.features, "question": _LOOK_ALIKE * value})

    leaders = ranking.candidates[: min(search.settings.text_depth, search.settings.shortlist)]
    return ranking.with_leading(by_score(map(discounted, leaders)) if ranking.weights else leaders)._replace(
        found_questions=[found for found in ranking.found_questions if found.chunk.page not in doubted],
        questions={page: found for page, found in ranking.questions.items() if page not in doubted},
    )


def pin_taught(search: Search, ranking: Ranking) -> Ranking:
    """Put a page first if a person gave it the query, or a close rewording of it, as one of its questions."""
    taught = _taught(search, ranking)
    best = next((one for one in ranking.candidates if taught and one.chunk.page == taught.chunk.page), None)
    if best is None:
        return ranking
    pinned = 1 + sum(candidate is not best for candidate in ranking.candidates[: ranking.pinned])
    first = best._replace(score=max(candidate.score for candidate in ranking.candidates))
    rest = [candidate for candidate in ranking.candidates if candidate is not best]
    return ranking._replace(candidates=[first, *rest], pinned=pinned, taught=taught)


def count_as_answered(search: Search, ranking: Ranking) -> Ranking:
    """This follows the rules, which may have demoted or hidden the taught page."""
    if not ranking.taught or not ranking.candidates or ranking.candidates[0].chunk.page != ranking.taught.chunk.page:
        return ranking._replace(taught=None) if ranking.taught else ranking
    reason = "A person gave the best hit's page this question, or a close rewording of it."
    return ranking._replace(confidence=1.0, evidence=Evidence(reason, ranking.evidence.features))


def _asks_the_opposite(found: FoundQuestion, ranking: Ranking) -> bool:
    """A model gives every page questions, so the page that answers the opposite has its own to compete with."""
    return found.by != "model" and is_opposite(what_is_asked(found.text), ranking.query.text, ranking.query.analyser)


def _floor(ranking: Ranking, wanted: int) -> float:
    """If the store had more questions to give, those that it left out may be as near as its last."""
    questions, chunks = ranking.found_questions, ranking.knn_found[:_FLOOR_RANK]
    of_chunks = chunks[-1].score if chunks else ranking.baseline or 0.0
    return max(of_chunks, questions[-1].chunk.score) if len(questions) >= wanted else of_chunks


def _is_taught(found: FoundQuestion, ranking: Ranking) -> bool:
    return found.by != "model" and lift(found.chunk.score, ranking.baseline or 0.0) >= _REWORDING


def _taught(search: Search, ranking: Ranking) -> FoundQuestion | None:
    """The question that is the query word for word, or else the nearest one if it rewords the query."""
    by_people = [found for found in ranking.found_questions if found.by != "model"]
    if not by_people:
        return None
    # The same question may be on several pages. A person's choice then goes before an author's.
    if same := _same_as_query(search, ranking):
        return min(same, key=lambda found: found.by != "person")
    nearest = by_people[0]
    is_outdone = ranking.found_questions[0].chunk.score > nearest.chunk.score and (
        ranking.found_questions[0].chunk.page != nearest.chunk.page
    )
    return nearest if _is_taught(nearest, ranking) and not is_outdone and _has_same_codes(nearest, ranking) else None


def _same_as_query(search: Search, ranking: Ranking) -> list[FoundQuestion]:
    """The questions of persons and authors that say what the query says, word for word."""
    by_people = [found for found in ranking.found_questions if found.by != "model"]
    if not by_people:
        return []
    analyser = ranking.query.analyser
    keys = query_keys(search.request.query, analyser) | query_keys(ranking.query.text, analyser)
    return [found for found in by_people if not keys.isdisjoint(query_keys(what_is_asked(found.text), analyser))]


def _has_same_codes(found: FoundQuestion, ranking: Ranking) -> bool:
    """An embedder hardly tells "error 4021" from "error 4022", nor one identifier from the next."""
    query, asked = ranking.query, what_is_asked(found.text)
    if set(regex.findall(r"\d+", asked)) != set(regex.findall(r"\d+", query.text)):
        return False
    terms = query.analyser.term_set(asked)
    identifiers = (literal for literal in query.literals if literal.shape not in (Shape.NAME, Shape.INCIDENTAL))
    return all(piece in terms for literal in identifiers for piece in query.analyser.phrase(literal.text))


def _with_shown_versions(search: Search, ranking: Ranking) -> Ranking:
    """A question of any version of a page counts for the version that is shown."""
    families = {found.chunk.family for found in ranking.found_questions} - {0}
    if not families or not search.settings.collapse_identical:
        return ranking
    shown = {candidate.chunk.family: candidate.chunk for candidate in reversed(ranking.candidates)}
    versions = dict(ranking.versions)
    for family, members in search.answers.members(sorted(families - shown.keys())).items():
        if ordered := newest_first(members):
            shown[family] = ordered[0].chunk
            versions |= {member.chunk.page: ordered for member in ordered}
    # The shown version may have the same question, which then knows its chunk.
    own_chunks = {(found.chunk.page, found.text): found.chunk for found in ranking.found_questions}

    def moved(found: FoundQuestion) -> FoundQuestion:
        stand_in = shown.get(found.chunk.family, found.chunk) if found.chunk.family else found.chunk
        chunk = own_chunks.get((stand_in.page, found.text), stand_in)
        return found._replace(chunk=chunk._replace(score=found.chunk.score))

    return ranking._replace(found_questions=list(map(moved, ranking.found_questions)), versions=versions)


def _shortlisting(chunks: Sequence[Found], candidates: Sequence[Candidate], size: int) -> Sequence[Candidate]:
    """The candidates, with these chunks among the first `size`. Those that have to move take the last places there."""
    wanted = {chunk.key: chunk for chunk in chunks}
    if wanted.keys() <= {candidate.chunk.key for candidate in candidates[:size]}:
        return candidates
    known = {candidate.chunk.key for candidate in candidates}
    new = [Candidate(chunk, 0.0) for key, chunk in wanted.items() if key not in known]
    shortlist, rest, other_places = [], [], size - len(wanted)
    for candidate in (*candidates, *new):
        if candidate.chunk.key in wanted:
            shortlist.append(candidate)
        elif other_places > 0:
            shortlist.append(candidate)
            other_places -= 1
        else:
            rest.append(candidate)
    return shortlist + rest
