"""The `IndexReader` on PostgreSQL. It turns a list of questions into statements, and sends them in one round trip."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from twofold.records import Generation
from twofold.stores import questions as asked
from twofold.stores.filters import Scope
from twofold.stores.postgres import page_lookups, term_lookups
from twofold.stores.postgres.catalog import Catalog
from twofold.stores.postgres.generation_reads import CheckedRead, GenerationReads
from twofold.stores.postgres.legs import LegReads
from twofold.stores.postgres.statements import Lookup, Statement, Tables
from twofold.stores.postgres.visibility import has_one_best_plan
from twofold.stores.questions import Question
from twofold.stores.values import Found, PhraseQuery

# Each of these answers all of a read's questions of its type.
_SHARED_LOOKUPS: dict[type, Callable[[Tables, Scope, Any], Lookup]] = {
    asked.Occurs: term_lookups.occurs,
    asked.Frequencies: term_lookups.frequencies,
    asked.SimilarForms: term_lookups.similar_forms,
    asked.Completions: term_lookups.completions,
}
# Each of these answers one question.
_SINGLE_LOOKUPS: dict[type, Callable[[Tables, Scope, Any], Lookup]] = {
    asked.Passages: page_lookups.passages,
    asked.Heads: page_lookups.heads,
    asked.Members: page_lookups.members,
    asked.Neighbours: page_lookups.neighbours,
    asked.FirstChunks: page_lookups.first_chunks,
    asked.PageFacets: page_lookups.page_facets,
}
# A generic plan is made once for a connection, which saves a third of a search's time on the server. It may have been
# made while the tables were nearly empty, so it must use indexes, or it would crawl until the next ANALYZE.
_GENERIC_PLANS = {"plan_cache_mode": "force_generic_plan", "enable_seqscan": "off"}
_CUSTOM_PLANS = {"plan_cache_mode": "force_custom_plan"}
_FEWEST_STATEMENTS_TO_SPLIT = 4


class PostgresReader:
    is_remote = True

    def __init__(self, catalog: Catalog, reads: GenerationReads, generation: Generation, scope: Scope) -> None:
        self.generation, self.scope = generation, scope
        self._catalog, self._reads, self._tables = catalog, reads, reads.tables
        self._complete_matches: dict[PhraseQuery, list[Found]] = {}

    def read(self, questions: Sequence[Question[Any]]) -> list[Any]:
        """Each leg is a transaction of its own. The other questions share one, or two if there are many."""
        legs: dict[int, LegReads] = {}
        numbers_by_type = defaultdict(list)
        for number, question in enumerate(questions):
            if isinstance(question, asked.Legs):
                legs[number] = LegReads(self._tables, self.scope, question)
            else:
                numbers_by_type[type(question)].append(number)
        lookups = list(self._lookups(questions, numbers_by_type))
        leg_reads = [read for leg in legs.values() for read in leg.reads]
        lookup_reads = _as_reads([statement for _, lookup in lookups for statement in lookup.statements])

        settings = _GENERIC_PLANS if has_one_best_plan(self.scope) else _CUSTOM_PLANS
        reads = leg_reads + lookup_reads
        replies = self._reads.read_apart(reads, settings, prepare=True) if reads else []
        leg_replies, lookup_replies = iter(replies[: len(leg_reads)]), replies[len(leg_reads) :]
        for reply in lookup_replies:
            if reply.error:
                raise reply.error

        answers: dict[int, Any] = {}
        results = (rows for reply in lookup_replies for rows in reply.rows)
        for numbers, lookup in lookups:
            answers.update(zip(numbers, lookup.decode(list(islice(results, len(lookup.statements)))), strict=True))
        for number, leg in legs.items():
            answers[number] = leg.decode(list(islice(leg_replies, len(leg.reads))))
        return [answers[number] for number in range(len(questions))]

    def _lookups(
        self, questions: Sequence[Any], numbers_by_type: dict[type, list[int]]
    ) -> Iterator[tuple[list[int], Lookup]]:
        """Each lookup, with the positions in `questions` of those that it answers."""
        for kind, numbers in numbers_by_type.items():
            alike = [questions[number] for number in numbers]
            if kind in _SHARED_LOOKUPS:
                yield numbers, _SHARED_LOOKUPS[kind](self._tables, self.scope, alike)
            elif kind is asked.Matches:
                yield numbers, term_lookups.matches(self._tables, self.scope, alike, self._complete_matches)
            elif kind is asked.State:
                for number in numbers:
                    yield [number], self._catalog.state_lookup(questions[number].records)
            else:
                for number in numbers:
                    yield [number], _SINGLE_LOOKUPS[kind](self._tables, self.scope, questions[number])


def _as_reads(statements: Sequence[Statement]) -> list[CheckedRead]:
    """Many statements are cut in two halves, which can run at the same time."""
    if len(statements) < _FEWEST_STATEMENTS_TO_SPLIT:
        return [CheckedRead(statements)] if statements else []
    half = (len(statements) + 1) // 2
    return [CheckedRead(statements[:half]), CheckedRead(statements[half:])]
