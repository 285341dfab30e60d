"""Attaches each of a page's questions to the chunk that answers it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from twofold.ingest.pages import digest_of
from twofold.models.options import without_options
from twofold.records import Generation, Page, Vector
from twofold.stores.values import NewChunk, NewQuestion, PageWrite, StoredPage, StoredQuestion
from twofold.text.analysis import analyser_for
from twofold.text.folding import composed, normalise
from twofold.text.languages import LANGUAGE_KEY, code_of

LONGEST_QUESTION = 1000
# A page can have this many from each of its author, persons and a model.
MOST_QUESTIONS = 200
AUTHORS_KEY = "questions"
_STRONGEST_FIRST = ("person", "author", "model")
# YAML reads an unquoted code, such as 404, as a number.
_TYPED_AS_TEXT = (str, int, float)


def tidied(question: str) -> str:
    return composed(" ".join(question.split()))


def question_key(question: str) -> str:
    """Two questions are the same if they differ only in case, spacing, closing punctuation or typography."""
    return tidied(normalise(question)).casefold().rstrip(" ?!.\u3002\u061f")


def question_digest(generation: Generation, question: str) -> str:
    """It differs from the digest of a chunk with the same text, because a model may embed queries in its own way."""
    model = without_options(generation.embedder), generation.revision, str(generation.dimension)
    return digest_of(*model, "query", question)


def basis_of(page: Page) -> str:
    """The digest of the text that a question is given for. A page keeps it when it is renamed."""
    return digest_of(page.text if page.text.strip() else page.title)


def with_outdated_marked(stored: StoredPage) -> StoredPage:
    """Mark each of a model's questions that was given for another text than the page has now."""
    if not stored.questions:
        return stored
    basis = basis_of(stored.page)
    questions = (
        question._replace(outdated=question.by == "model" and question.basis != basis) for question in stored.questions
    )
    return replace(stored, questions=tuple(questions))


def authors_questions(page: Page) -> list[str]:
    """Those under `questions` in the page's metadata. A value of another shape is about something else."""
    by_key: dict[str, str] = {}
    for name, value in page.metadata.items():
        if name.lower() == AUTHORS_KEY:
            for text in _texts_in(value):
                by_key.setdefault(question_key(text), tidied(text)[:LONGEST_QUESTION])
    return [text for key, text in by_key.items() if key][:MOST_QUESTIONS]


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from value.splitlines()
    elif isinstance(value, list):
        has_text = any(isinstance(item, str) for item in value)
        for item in value:
            if has_text and type(item) in _TYPED_AS_TEXT:
                yield str(item)
            elif isinstance(item, Mapping) and len(item) == 1:
                # YAML reads the unquoted question `Error: disk full` as a mapping.
                [(start, end)] = item.items()
                is_field_name = str(start).isidentifier() and start.islower()
                if type(end) in _TYPED_AS_TEXT and (has_text or not is_field_name):
                    yield f"{start}: {end}"


def with_questions(write: PageWrite, generation: Generation, vectors: Mapping[str, Vector] | None = None) -> PageWrite:
    """The page with each of its questions on one chunk. `vectors` are those that are known, by digest."""
    authored = [StoredQuestion(text, "author") for text in authors_questions(write.stored.page)]
    questions = [*write.stored.questions, *authored]
    if not write.chunks or not (questions or any(chunk.questions for chunk in write.chunks)):
        return write
    distinct: dict[str, StoredQuestion] = {}
    for question in sorted(questions, key=lambda question: _STRONGEST_FIRST.index(question.by)):
        distinct.setdefault(question_key(question.text), question)
    finder = _ChunkFinder(write, generation)
    by_chunk: list[list[NewQuestion]] = [[] for _ in write.chunks]
    for question in distinct.values():
        digest = question_digest(generation, question.text)
        vector = vectors.get(digest) if vectors else None
        by_chunk[finder.position_of(question)].append(NewQuestion(question.text, question.by, digest, vector))
    chunks = [chunk._replace(questions=tuple(own)) for chunk, own in zip(write.chunks, by_chunk, strict=True)]
    return write._replace(chunks=chunks)


class _ChunkFinder:
    def __init__(self, write: PageWrite, generation: Generation) -> None:
        self._chunks: Sequence[NewChunk] = write.chunks
        self._language = code_of(write.stored.page.metadata.get(LANGUAGE_KEY)) or generation.language

    def position_of(self, question: StoredQuestion) -> int:
        """The chunk that it was placed on, or else one in the same section, or else the one that shares most words."""
        candidates = self._where_placed(question) or list(range(len(self._chunks)))
        if len(candidates) == 1:
            return candidates[0]
        terms = analyser_for(self._language).term_set(question.text)

        def shared_words(position: int) -> float:
            """A term counts for less the more of the page's chunks have it."""
            return sum(1 / self._chunk_frequency[term] for term in sorted(terms & self._terms[position]))

        return max(candidates, key=shared_words)

    def _where_placed(self, question: StoredQuestion) -> list[int]:
        if not question.fingerprint:
            return []
        chunks = list(enumerate(self._chunks))
        unchanged = [position for position, new in chunks if new.fingerprint == question.fingerprint]
        return unchanged or [
            position
            for position, new in chunks
            if any(start.section == question.section for start in new.chunk.sections)
        ]

    @cached_property
    def _terms(self) -> list[set[str]]:
        return [{*new.chunk.terms.text.split(), *new.chunk.terms.search_terms.split()} for new in self._chunks]

    @cached_property
    def _chunk_frequency(self) -> Counter[str]:
        return Counter(term for terms in self._terms for term in terms)
