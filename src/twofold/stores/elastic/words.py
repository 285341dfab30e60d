"""Answers the questions about a query's words: how common they are, where they occur, and which are spelt like them.

Most words come up again and again, so each answer is remembered until the next commit.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from twofold.stores.elastic import documents, queries
from twofold.stores.elastic.batch import Batch, Pending
from twofold.stores.elastic.cluster import MOST_HITS
from twofold.stores.elastic.hits import BEST_FIRST, chunks_in
from twofold.stores.elastic.queries import CHUNKS, among, any_of, chunk_test, containing
from twofold.stores.elastic.snapshots import blocks
from twofold.stores.elastic.transport import Json
from twofold.stores.questions import Completions, Matches, Occurs, SimilarForms, TermCounts
from twofold.stores.values import Found, PhraseQuery
from twofold.text.spelling import commonest_first, completions_in, within_edits

_SPELLING_SAMPLE = 200
_CHUNKS_PER_MATCHED_PAGE = 4
# A search for several terms tests each of them on every chunk that has any. Up to this many chunks, that costs less
# than the overhead of a search for each term.
_FEW_CHUNKS = 50_000
_MOST_SEARCHES = 50
# A phrase takes a clause for each field, and a scope's filter may need most of the engines' 1,024.
_MOST_TERMS_PER_SEARCH, _MOST_PHRASES_PER_SEARCH = 200, 30
_CHUNK_COUNT = "chunks"


def _count_chunks(batch: Batch) -> Pending[int]:
    if (known := batch.recall(_CHUNK_COUNT)) is not None:
        return lambda: known
    pending = batch.require(batch.snapshot.counting(CHUNKS).body)

    def answer() -> int:
        batch.memory.chunks = chunks = pending().total
        batch.remember(_CHUNK_COUNT, chunks)
        return chunks

    return answer


def frequencies(batch: Batch, terms: Sequence[str]) -> Pending[TermCounts]:
    chunks = _count_chunks(batch)
    counts = {term: batch.recall(("frequency", term)) for term in terms}
    permitted = {"permitted": {"filter": chunk_test(batch.scope.permitted)}}
    unknown = [term for term, count in counts.items() if count is None]
    searches = []
    for some in blocks(unknown, _per_search(batch, len(unknown), _MOST_TERMS_PER_SEARCH)):
        each = {"filters": {"filters": [{"term": {"text": term}} for term in some]}, "aggs": permitted}
        body = {"query": batch.snapshot.where(among("text", some)), "size": 0, "aggs": {"each": each}}
        searches.append(batch.require(body))

    def answer() -> TermCounts:
        buckets = (bucket for pending in searches for bucket in pending().buckets("each"))
        for term, bucket in zip(unknown, buckets, strict=True):
            counts[term] = bucket["doc_count"] if bucket["permitted"]["doc_count"] else 0
            batch.remember(("frequency", term), counts[term])
        return TermCounts(chunks(), [counts[term] for term in terms])

    return answer


def occurrences(batch: Batch, phrases: Iterable[PhraseQuery]) -> Pending[dict[PhraseQuery, bool]]:
    """Whether a visible chunk contains each phrase."""
    occurs = {phrase: batch.recall(Occurs(phrase)) for phrase in phrases}
    unknown = [phrase for phrase, known in occurs.items() if known is None]
    searches = []
    for some in blocks(unknown, _per_search(batch, len(unknown), _MOST_PHRASES_PER_SEARCH)):
        tests = [containing(phrase) for phrase in some]
        body = {"query": batch.visible(any_of(tests)), "size": 0, "aggs": {"each": {"filters": {"filters": tests}}}}
        if len(some) == 1:
            body["terminate_after"] = 1
        searches.append(batch.require(body))

    @cache
    def answer() -> dict[PhraseQuery, bool]:
        buckets = (bucket for pending in searches for bucket in pending().buckets("each"))
        for phrase, bucket in zip(unknown, buckets, strict=True):
            occurs[phrase] = bucket["doc_count"] > 0
            batch.remember(Occurs(phrase), occurs[phrase])
            if occurs[phrase]:
                batch.memory.note_words(phrase.terms)
        return occurs

    return answer


def _per_search(batch: Batch, count: int, most: int) -> int:
    """How many of `count` terms or phrases to put in each search."""
    chunks = batch.memory.chunks
    if chunks is not None and chunks <= _FEW_CHUNKS:
        return most
    return min(count // _MOST_SEARCHES + 1, most)


def matches(batch: Batch, question: Matches) -> Pending[list[Found]]:
    def plan() -> Pending[list[Found]]:
        size = min(_CHUNKS_PER_MATCHED_PAGE * question.pages, MOST_HITS)
        body = {"query": queries.scored(containing(question.phrase), batch.visible()), "size": size, "sort": BEST_FIRST}
        best = batch.require(body)
        if question.pages == 1:
            return lambda: chunks_in(best())
        # A few long pages may take up all the hits. Asking only then for each page's best would cost a round trip.
        per_page = batch.require(body | {"collapse": {"field": "page"}})
        # Likewise for many pages of one title. The indexes of formats 1 and 2 lack that field.
        generation, per_title = batch.snapshot.generation, []
        if question.titles and generation and not generation.has_old_format:
            per_title = [batch.require(body | {"size": question.titles, "collapse": {"field": "title_hash"}})]

        def answer() -> list[Found]:
            chunks = chunks_in(best())
            if len(chunks) < size:
                return chunks
            answers = [best()]
            if len({chunk.page for chunk in chunks}) < question.pages:
                answers.append(per_page())
            if len({chunk.title_hash or chunk.page for chunk in chunks}) < question.titles:
                answers += [pending() for pending in per_title]
            return chunks_in(*answers)

        return answer

    return batch.remembered(question, plan)


def similar_forms(batch: Batch, question: SimilarForms) -> Pending[list[str] | None]:
    word, edits = question.word, question.edits

    def near_forms(forms: str) -> list[str]:
        counts = Counter(forms.split())
        return commonest_first(within_edits(word, list(counts), edits), counts)

    if _is_unneeded(batch, question.unless):
        return lambda: None
    return batch.remembered(SimilarForms(word, edits), lambda: _sample(batch, queries.fuzzy(word, edits), near_forms))


def completions(batch: Batch, question: Completions) -> Pending[list[str] | None]:
    start = question.start

    def plan() -> Pending[list[str]]:
        return _sample(batch, queries.longer_than(start), lambda forms: completions_in(forms, start))

    if _is_unneeded(batch, question.unless):
        return lambda: None
    return batch.remembered(Completions(start), plan)


def _is_unneeded(batch: Batch, unless: PhraseQuery | None) -> bool:
    """Whether the phrase probably occurs. If it turns out not to, the search asks again without the condition.

    The engine cannot make one search depend on another, and a sample is too costly to draw for every word of a query.
    """
    if unless is None:
        return False
    occurs: bool | None = batch.recall(Occurs(unless))
    return batch.memory.words.issuperset(unless.terms) if occurs is None else occurs


def _sample(batch: Batch, query: Json, choose: Callable[[str], list[str]]) -> Pending[list[str]]:
    """Choose from the forms of some chunks that match, because a search returns chunks and not terms.

    Sorting by fingerprint draws an unbiased sample that repeats.
    """
    body = {"query": batch.visible(query), "size": _SPELLING_SAMPLE, "sort": ["fingerprint", "key"]}
    pending = batch.require(body | documents.WITH_BUNDLE)

    def answer() -> list[str]:
        hits = pending().hits
        if all(map(documents.bundle_of, hits)):
            return choose(" ".join(documents.bundled_chunk(hit).terms.forms for hit in hits))
        # Formats 1 and 2 have the forms only in the source.
        sources = batch.scan(among("key", (hit["sort"][1] for hit in hits)), _source=["forms"])
        return choose(" ".join(hit["_source"]["forms"] for hit in sources))

    return answer
