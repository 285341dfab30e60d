"""Changes the questions that persons and models gave to pages, without losing another writer's change."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from twofold.errors import InvalidInput, ModelError
from twofold.ingest.chunking.questions import (
    LONGEST_QUESTION,
    MOST_QUESTIONS,
    question_digest,
    question_key,
    tidied,
    with_outdated_marked,
    with_questions,
)
from twofold.ingest.embedding import embed_questions
from twofold.models import Embedder
from twofold.records import Generation, GivenBy, Progress, Vector
from twofold.stores.errors import retry_after_writes
from twofold.stores.protocol import Store
from twofold.stores.values import Expected, PageWrite, StoredPage, StoredQuestion, Unembedded
from twofold.text.folding import storable

log = logging.getLogger(__name__)

_PAGES_A_BATCH = 50
_TRIES = 10
EmbedderOf = Callable[[Generation], Embedder]
# Takes a page as it is stored, and gives the questions that it is to have. It runs again after a conflict.
Change = Callable[[StoredPage], Sequence[StoredQuestion]]


@dataclass
class Changes:
    """How many questions were added and removed, and which of the pages do not exist."""

    added: int = 0
    removed: int = 0
    unknown: list[str] = field(default_factory=list)


def checked_questions(questions: object) -> list[str]:
    """One question or a list of them, tidied and without repeats."""
    texts = [questions] if isinstance(questions, str) else questions
    if not isinstance(texts, list | tuple | set | frozenset) or not all(isinstance(text, str) for text in texts):
        raise InvalidInput('Questions are a list of texts, such as ["how do I pay?"].')
    by_key: dict[str, str] = {}
    for text in map(tidied, map(storable, texts)):
        if not question_key(text):
            raise InvalidInput("A question is empty. Leave it out.")
        if len(text) > LONGEST_QUESTION:
            raise InvalidInput(f"A question has at most {LONGEST_QUESTION:,} characters. Shorten “{text[:60]}…”.")
        by_key.setdefault(question_key(text), text)
    if len(by_key) > MOST_QUESTIONS:
        raise InvalidInput(f"A page takes at most {MOST_QUESTIONS} questions, and {len(by_key):,} were given.")
    return list(by_key.values())


def with_given(
    page: str, earlier: Sequence[StoredQuestion], given: Sequence[StoredQuestion], by: GivenBy, replacing: bool
) -> list[StoredQuestion]:
    """The page's questions with those from `by` added or replaced. One that is given again keeps its chunk."""
    new = {question_key(question.text): question for question in given}
    result = []
    for old in earlier:
        if old.by != by:
            result.append(old)
        elif again := new.pop(question_key(old.text), None):
            is_unchanged = old.text == again.text and (by == "person" or old.basis == again.basis)
            result.append(old if is_unchanged else again)
        elif not replacing:
            result.append(old)
    result += new.values()
    if new and sum(question.by == by for question in result) > MOST_QUESTIONS:
        raise InvalidInput(f"{page} can have at most {MOST_QUESTIONS} such questions. Delete some first.")
    return result


def without(questions: Sequence[StoredQuestion], keys: Collection[str]) -> list[StoredQuestion]:
    return [question for question in questions if question_key(question.text) not in keys]


def change_questions(
    store: Store,
    ids: Sequence[str],
    change: Change,
    embedder_of: EmbedderOf | None = None,
    progress: Progress | None = None,
) -> Changes:
    """Give each page the questions that `change` returns. A page whose questions stay the same is not written.

    A question that is not placed yet is embedded, and placed on the chunk with the highest cosine. Without an
    embedder, or if that fails, it is placed by shared words, and the next run embeds it.
    """
    changer = _Changer(store, change, embedder_of)
    for start in range(0, len(ids), _PAGES_A_BATCH):
        batch = ids[start : start + _PAGES_A_BATCH]
        changer.vectors.clear()
        retry_after_writes(partial(changer.attempt, batch), _TRIES)
        if progress:
            progress("Questions", start + len(batch), len(ids))
    return changer.changes


class _Changer:
    def __init__(self, store: Store, change: Change, embedder_of: EmbedderOf | None) -> None:
        self._store, self._change, self._embedder_of = store, change, embedder_of
        self.changes = Changes()
        # The vectors of this batch's questions by digest. They are kept from one attempt to the next.
        self.vectors: dict[str, Vector] = {}

    def attempt(self, ids: Sequence[str]) -> None:
        if (generation := self._store.generation()) is None:
            self.changes.unknown += ids
            return
        before = {write.stored.page.id: write for write in self._store.whole_pages(generation, ids)}
        writes = []
        for write in before.values():
            stored = with_outdated_marked(replace(write.stored, questions=tuple(self._change(write.stored))))
            if stored.questions != write.stored.questions:
                writes.append(write._replace(stored=stored))
        if writes:
            self._embed(generation, writes)
            read = {write.stored.page.id: before[write.stored.page.id].stored for write in writes}
            expected = {page: Expected(stored.questions, stored) for page, stored in read.items()}
            self._store.put_pages(generation, [self._placed(generation, write) for write in writes], expected)
        for write in writes:
            old, new = _identities(before[write.stored.page.id].stored), _identities(write.stored)
            self.changes.added += len(new - old)
            self.changes.removed += len(old - new)
        self.changes.unknown += [page for page in ids if page not in before]

    def _embed(self, generation: Generation, writes: Sequence[PageWrite]) -> None:
        hung = (question for write in writes for chunk in write.chunks for question in chunk.questions)
        self.vectors |= {question.digest: question.vector for question in hung if question.vector is not None}
        texts = {question.text for write in writes for question in write.stored.questions}
        wanted = (Unembedded(question_digest(generation, text), text) for text in sorted(texts))
        waiting = [question for question in wanted if question.digest not in self.vectors]
        if not waiting or self._embedder_of is None:
            return
        try:
            vectors, error, is_down = embed_questions(self._store, generation, self._embedder_of(generation), waiting)
        except ModelError as missing:
            vectors, error, is_down = {}, str(missing), True
        self.vectors |= vectors
        if error:
            log.warning("The questions are stored, but take effect only once the next run embeds them: %s", error)
        if is_down:
            self._embedder_of = None

    def _placed(self, generation: Generation, write: PageWrite) -> PageWrite:
        # Among only some of the chunks, the nearest may well be the wrong one.
        chunk_vectors = [chunk.vector for chunk in write.chunks if chunk.vector is not None]
        if chunk_vectors and len(chunk_vectors) == len(write.chunks):
            matrix, questions = np.array(chunk_vectors), []
            for question in write.stored.questions:
                vector = self.vectors.get(question_digest(generation, question.text))
                if not question.fingerprint and vector is not None:
                    nearest = write.chunks[int(np.argmax(matrix @ vector))]
                    section = nearest.chunk.sections[0].section
                    questions.append(question._replace(fingerprint=nearest.fingerprint, section=section))
                else:
                    questions.append(question)
            write = write._replace(stored=replace(write.stored, questions=tuple(questions)))
        return with_questions(write, generation, self.vectors)


def _identities(stored: StoredPage) -> set[tuple[str, str]]:
    return {(question.by, question.text) for question in stored.questions}
