"""Answers a list of questions one at a time, for a store where a call costs no round trip."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from twofold.stores import questions as asked
from twofold.stores.filters import PAGE_KEY, AnyOf
from twofold.stores.protocol import IndexReader, Store
from twofold.stores.values import PhraseQuery


def read_one_by_one(store: Store, reader: IndexReader, questions: Sequence[asked.Question[Any]]) -> list[Any]:
    return [_answer(store, reader, question) for question in questions]


def _answer(store: Store, reader: IndexReader, question: asked.Question[Any]) -> Any:
    def occurs(phrase: PhraseQuery | None) -> bool:
        return phrase is not None and bool(reader.matches([phrase], 1)[0])

    match question:
        case asked.Occurs(phrase):
            return occurs(phrase)
        case asked.Frequencies(terms):
            return asked.TermCounts(*reader.frequencies(terms))
        case asked.Matches(phrase, pages):
            return reader.matches([phrase], pages)[0]
        case asked.Legs(keyword, vector, pool, seconds):
            return asked.Retrieved(*reader.retrieve(keyword, vector, pool, seconds))
        case asked.Passages(keys):
            return reader.passages(keys)
        case asked.State(records):
            return asked.StoredState(*store.generation_and(*records))
        case asked.SimilarForms(word, edits, unless):
            return None if occurs(unless) else reader.similar_forms(word, edits)
        case asked.Completions(start, unless):
            return None if occurs(unless) else reader.completions(start)
        case asked.Heads(keys, to_show):
            return reader.heads(keys, to_show)
        case asked.Neighbours(spans):
            return reader.neighbours(spans)
        case asked.Members(families):
            return reader.members(families)
        case asked.FirstChunks(ends):
            return reader.first_chunks(ends)
        case asked.PageFacets(keys, pages):
            return store.facet_counts(keys, replace(reader.scope.permitted, conditions=(AnyOf(PAGE_KEY, pages),)))
    raise TypeError(f"A store cannot answer {question!r}.")
