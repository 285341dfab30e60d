"""The `IndexReader` on a cluster. It answers without a shard that is down, and says so in `Leg.lacking`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from twofold.errors import StoreError
from twofold.records import Generation
from twofold.stores import questions as asked
from twofold.stores.elastic import legs, pages, words
from twofold.stores.elastic.batch import Batch, Pending
from twofold.stores.elastic.catalog import CatalogState
from twofold.stores.elastic.memory import Memory
from twofold.stores.elastic.snapshots import Snapshot, Snapshots
from twofold.stores.elastic.transport import Late
from twofold.stores.errors import StaleGeneration
from twofold.stores.filters import Scope
from twofold.stores.questions import Legs, Question, Retrieved
from twofold.stores.values import Leg

# The engine stops a late leg by itself. This is how much longer its answer is waited for.
_GRACE_SECONDS = 1.0


class ElasticReader:
    is_remote = True

    def __init__(self, snapshots: Snapshots, memory: Memory, generation: Generation, scope: Scope) -> None:
        self._snapshots, self._memory = snapshots, memory
        self.generation, self.scope = generation, scope
        # The number of commits in the head, when this reader's last read confirmed it.
        self._confirmed_commits: int | None = None

    def read(self, questions: Sequence[Question[Any]]) -> list[Any]:
        started = time.perf_counter()
        try:
            return self._read(questions) if questions else []
        except Late as late:
            return self._read_without_slower_legs(questions, Leg(error=late, ms=1000 * (time.perf_counter() - started)))
        except StoreError as error:
            only_legs = [question for question in questions if isinstance(question, Legs)]
            if isinstance(error, StaleGeneration) or len(only_legs) < len(questions):
                raise
            return [_failed(question, Leg(error=error)) for question in only_legs]

    def _read(self, questions: Sequence[Question[Any]]) -> list[Any]:
        states = [question for question in questions if isinstance(question, asked.State)]
        records = [name for question in states for name in question.records]

        def send(snapshot: Snapshot) -> tuple[list[Pending[Any] | asked.State], CatalogState]:
            batch = Batch(self._snapshots, snapshot, self.scope, self._memory)
            planned = _plan(batch, questions)
            if not batch.searches and not states and snapshot.head.commits == self._confirmed_commits:
                return planned, CatalogState(snapshot.head, {})  # Every answer is remembered.
            batch.answers, state = snapshot.search_then_read_state(batch.searches, records, _seconds_to_wait(questions))
            return planned, state

        # An answer is unpacked, and so remembered, only after the state has shown that its snapshot held.
        planned, state = self._snapshots.read_with_state(self.generation, send)
        self._confirmed_commits = state.head.commits
        return [state.of(answer.records) if isinstance(answer, asked.State) else answer() for answer in planned]

    def _read_without_slower_legs(self, questions: Sequence[Question[Any]], late: Leg) -> list[Any]:
        """The request is taken to have waited for its vector legs, or for its keyword legs if it has no others."""
        all_legs = [question for question in questions if isinstance(question, Legs)]
        has_vectors = any(question.vector is not None for question in all_legs)
        without: dict[str, Any] = {"vector": None} if has_vectors else {"keyword": None}
        others = [replace(question, **without) if isinstance(question, Legs) else question for question in questions]
        answers = self.read(others)
        for place, question in enumerate(questions):
            if isinstance(question, Legs):
                failed = _failed(question, late)
                answers[place] = answers[place]._replace(knn=failed.knn) if has_vectors else failed
        return answers


def _plan(batch: Batch, questions: Sequence[Question[Any]]) -> list[Pending[Any] | asked.State]:
    """A pending answer for each question. A `State` stays as it is, because it needs no search of the chunks."""
    occurs = words.occurrences(batch, (question.phrase for question in questions if isinstance(question, asked.Occurs)))

    def plan(question: Question[Any]) -> Pending[Any] | asked.State:
        match question:
            case asked.Occurs(phrase):
                return lambda: occurs()[phrase]
            case asked.State():
                return question
            case asked.Frequencies(terms):
                return words.frequencies(batch, terms)
            case asked.Matches():
                return words.matches(batch, question)
            case asked.SimilarForms():
                return words.similar_forms(batch, question)
            case asked.Completions():
                return words.completions(batch, question)
            case asked.Legs():
                return legs.retrieve(batch, question)
            case asked.Passages(keys):
                return pages.passages(batch, keys)
            case asked.Heads(keys):
                return pages.heads(batch, keys)
            case asked.Neighbours(spans):
                return pages.neighbours(batch, spans)
            case asked.Members(families):
                return pages.members(batch, families)
            case asked.FirstChunks(ends):
                return pages.first_chunks(batch, ends)
            case asked.PageFacets():
                return pages.facets(batch, question)
        raise TypeError(f"A store cannot answer {question!r}.")

    return list(map(plan, questions))


def _seconds_to_wait(questions: Sequence[Question[Any]]) -> float | None:
    """The legs run one after another, so their limits add up. None if there is no leg, or one has no limit."""
    seconds = 0.0
    for question in questions:
        if isinstance(question, Legs):
            if question.seconds is None:
                return None
            seconds += question.seconds * sum(leg is not None for leg in (question.keyword, question.vector))
    return seconds + _GRACE_SECONDS if seconds else None


def _failed(question: Legs, failure: Leg) -> Retrieved:
    return Retrieved(Leg() if question.keyword is None else failure, Leg() if question.vector is None else failure)
