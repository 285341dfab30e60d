"""Short ways to put one question to a reader."""

from twofold.stores import questions
from twofold.stores.protocol import ask
from twofold.stores.values import Span


class Asking:
    def __init__(self, reader):
        self._reader = reader

    def retrieve(self, keyword, vector, pool, seconds):
        retrieved = ask(self._reader, questions.Legs(keyword, vector, pool, seconds))
        return retrieved.bm25, retrieved.knn

    def matches(self, phrases, pages):
        return self._reader.read([questions.Matches(phrase, pages) for phrase in phrases])

    def frequencies(self, terms):
        return ask(self._reader, questions.Frequencies(tuple(terms)))

    def similar_forms(self, word, edits):
        return ask(self._reader, questions.SimilarForms(word, edits))

    def completions(self, start):
        return ask(self._reader, questions.Completions(start))

    def passages(self, keys):
        return ask(self._reader, questions.Passages(tuple(keys)))

    def heads(self, keys):
        return ask(self._reader, questions.Heads(tuple(keys)))

    def neighbours(self, spans):
        return ask(self._reader, questions.Neighbours(tuple(Span(*span) for span in spans)))

    def first_chunks(self, ends):
        return ask(self._reader, questions.FirstChunks(tuple(ends)))
