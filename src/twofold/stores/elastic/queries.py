"""Queries over twofold's own terms, and a scope as a filter. Nothing here parses a user's text."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os.path import commonprefix

from twofold.batches import in_batches
from twofold.caches import MB, cached
from twofold.records import AllGroups
from twofold.stores.elastic.documents import ANSWER_TERMS, EVERYONE, on_axis
from twofold.stores.elastic.head import short_hash
from twofold.stores.elastic.transport import Json
from twofold.stores.filters import PAGE_KEY, AnyOf, Between, Condition, Either, Not, PagePrefix, Scope, VersionRange
from twofold.stores.values import KeywordQuery, PhraseQuery
from twofold.text.spelling import may_add_digits

PAGES, CHUNKS, QUESTIONS = ({"term": {"kind": kind}} for kind in ("page", "chunk", "question"))
# Matches the pages whose `StoredPage.questions` is not empty.
HAS_QUESTIONS = {"term": {"has_questions": True}}
# An engine refuses a query of more than 1,024 clauses. BM25 gets at most 900, or what the filter leaves.
_MOST_CLAUSES, _MOST_RANKING = 1000, 900
# The engines' defaults for `index.max_terms_count` and `index.max_regex_length`.
_MOST_TERMS, _LONGEST_PATTERN = 65_536, 1000
_MOST_RANGES = 20


def all_of(*filters: Json, but: Sequence[Json] = ()) -> Json:
    return {"bool": {"filter": filters, "must_not": but}}


def any_of(queries: Iterable[Json], at_least: int = 1) -> Json:
    should = list(queries)
    return {"bool": {"should": should, "minimum_should_match": at_least}} if should else {"match_none": {}}


def among(field: str, values: Iterable[object]) -> Json:
    terms = list(values)
    if len(terms) > _MOST_TERMS:
        return any_of(among(field, batch) for batch in in_batches(terms, _MOST_TERMS))
    return {"terms": {field: terms}}


def scored(query: Json, *filters: Json) -> Json:
    return {"bool": {"must": query, "filter": filters}}


def starting(prefixes: Iterable[str]) -> Json:
    """Matches the pages whose ids start with one of the prefixes, and their chunks."""
    shortest: list[str] = []
    for prefix in sorted(prefixes):
        if not shortest or not prefix.startswith(shortest[-1]):
            shortest.append(prefix)
    return any_of(map(_range, shortest) if len(shortest) <= _MOST_RANGES else _patterns(shortest))


def _range(prefix: str) -> Json:
    return {"range": {"page": {"gte": prefix, "lte": prefix + chr(sys.maxunicode)}}}


def _patterns(prefixes: Sequence[str]) -> Iterator[Json]:
    """One regexp clause covers dozens of prefixes, where ranges need one each. No prefix may start with another."""
    shared = commonprefix(prefixes)  # noqa: RUF071 - ids are compared by character.
    endings = "|".join(re.escape(prefix[len(shared) :]) for prefix in prefixes)
    pattern = f"{re.escape(shared)}({endings}).*".replace('"', r"\"")
    if len(prefixes) == 1:
        yield _range(shared)
    elif len(pattern.encode()) <= _LONGEST_PATTERN:
        yield {"regexp": {"page": {"value": pattern, "flags": "NONE"}}}
    else:
        yield from _patterns(prefixes[: len(prefixes) // 2])
        yield from _patterns(prefixes[len(prefixes) // 2 :])


def starting_and_ending(start: str, end: str) -> Json:
    start, end = (re.sub(r"[*?\\]", r"\\\g<0>", text) for text in (start, end))
    return {"wildcard": {"page": f"{start}*{end}"}}


def page_test(scope: Scope) -> Json:
    """Matches the pages that the scope may see, and their chunks."""
    tests = [*map(_condition_test, scope.conditions)]
    if not isinstance(scope.groups, AllGroups):
        tests.append(among("groups", [EVERYONE, *map(short_hash, scope.groups)]))
    return all_of(*tests, but=[hidden_by_state(scope)])


def hidden_by_state(scope: Scope) -> Json:
    """Matches the pages that the scope cannot see because of their state, and their chunks."""
    is_hidden = among("hidden", ["withheld", "junk"] if scope.hide_junk else ["withheld"])
    is_kept = all_of(among("hidden", ["junk", "unpublished"]), among("page", scope.kept_pages))
    return all_of(is_hidden, but=[is_kept]) if scope.kept_pages else is_hidden


@cached(8 * MB)  # A search asks several times.
def chunk_test(scope: Scope) -> Json:
    return _passage_test(scope, CHUNKS, "text")


def question_test(scope: Scope) -> Json:
    """Matches the questions of the chunks that `chunk_test` matches."""
    return _passage_test(scope, QUESTIONS, ANSWER_TERMS)


def _passage_test(scope: Scope, kind: Json, terms_field: str) -> Json:
    long_enough = [{"range": {"tokens": {"gte": scope.min_tokens}}}] if scope.min_tokens else []
    excluded = [containing(PhraseQuery((terms_field,), terms)) for terms in scope.excluded_phrases]
    return all_of(kind, page_test(scope), *long_enough, but=excluded)


def containing(phrase: PhraseQuery) -> Json:
    return any_of({"match_phrase": {field: " ".join(phrase.terms)}} for field in phrase.fields)


def fuzzy(word: str, edits: int) -> Json:
    """The default rewrite keeps only 50 terms, which those of hidden pages could use up."""
    return {"fuzzy": {"forms": {"value": word, "fuzziness": edits, "rewrite": "constant_score"}}}


def longer_than(start: str) -> Json:
    """Matches the forms that could complete `start`. In ASCII, separators sort first, then digits, then letters."""
    lowest = start + ("0" if may_add_digits(start) else "a")
    return {"range": {"forms": {"gte": lowest, "lte": start + chr(sys.maxunicode)}}}


def bm25(query: KeywordQuery, visible: Json) -> Json:
    boosts = {field: boost for field, boost in query.boosts.items() if boost}
    left_by_filter = max(_MOST_CLAUSES - _clauses(visible), _MOST_CLAUSES - _MOST_RANKING)
    clauses_per_term = max(len(boosts), 1)
    if query.min_words > 1:
        clauses_per_term *= 2  # The test for enough words repeats each term.
    words = _heaviest_terms(query.words, min(_MOST_RANKING, left_by_filter) // clauses_per_term)
    weights: dict[str, float] = {}
    for word in words:
        for term, weight in word.items():
            weights[term] = weights.get(term, 0) + weight
    if query.best_field_only and boosts:
        ranking = {"dis_max": {"queries": [_sum(weights, {field: boost}) for field, boost in boosts.items()]}}
    else:
        ranking = _sum(weights, boosts)
    if query.min_words <= 1 or not words:
        return ranking
    has_word = (any_of(among(field, word) for field in boosts) for word in words)
    # If some words were left out, the same share of the others is required.
    min_words = max(query.min_words * len(words) // len(query.words), 1)
    return scored(ranking, any_of(has_word, min_words))


def _clauses(query: Json) -> int:
    if "bool" not in query:
        return 1
    return sum(_clauses(part) for kind in ("filter", "should", "must_not") for part in query["bool"].get(kind, ()))


def _heaviest_terms(words: Sequence[Mapping[str, float]], limit: int) -> Sequence[Mapping[str, float]]:
    """Keep at most `limit` terms: every word's heaviest, then every word's second heaviest, and so on."""
    by_rank = sorted((rank, place) for place, word in enumerate(words) for rank in range(len(word)))
    if len(by_rank) <= limit:
        return words
    terms_kept = Counter(place for _, place in by_rank[:limit])
    return [dict(Counter(words[place]).most_common(count)) for place, count in terms_kept.items()]


def _sum(weights: Mapping[str, float], boosts: Mapping[str, float]) -> Json:
    return any_of(
        {"term": {field: {"value": term, "boost": boost * weight}}}
        for term, weight in weights.items()
        for field, boost in boosts.items()
    )


def _condition_test(condition: Condition) -> Json:
    match condition:
        case Not(negated):
            return all_of(but=[_condition_test(negated)])
        case Either(conditions):
            return any_of(map(_condition_test, conditions))
        case PagePrefix(prefixes):
            return starting(prefixes)
        case AnyOf(key, texts) if key == PAGE_KEY:
            return among("page", texts)
        case AnyOf(key, texts):
            return among("facets", (short_hash(key, text) for text in texts))
        case Between(key, axis, low, high):
            return {"range": {"axes": {"gte": on_axis(key, axis, low), "lte": on_axis(key, axis, high)}}}
        case VersionRange(start, stop):
            return {"range": {"sortable_versions": {"gte": start, "lt": stop}}}
