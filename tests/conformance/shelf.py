"""Short ways to fill a store and ask it things, through the protocol alone. A chunk's terms are its words."""

import uuid
import zlib

import numpy as np
from conformance.asking import Asking

from twofold.records import LISTED, Chunk, Generation, Page, PageState, SectionStart, Standing, Terms
from twofold.stores.filter_parsing import parse_filter
from twofold.stores.filters import Scope
from twofold.stores.values import KeywordQuery, NewChunk, PageWrite, PhraseQuery, StoredPage, Unembedded
from twofold.text.analysis import spaced

DIMENSION = 16
OPEN = Scope()


def recipe(embedder="model", dimension=DIMENSION):
    return Generation(uuid.uuid4().hex, 1, "en", 1, 200, embedder, "1", dimension)


def where(wanted):
    return Scope(conditions=parse_filter(wanted))


def vector_of(text, dimension=DIMENSION):
    vector = np.random.default_rng(zlib.crc32(text.encode())).normal(size=dimension)
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def query(text, boosts=None, **options):
    return KeywordQuery([{word: 1.0} for word in text.split()], boosts or {"text": 1.0}, **options)


def pages_of(found):
    return [one.page for one in found]


class Shelf:
    """A store with an active generation."""

    def __init__(self, store, dimension=DIMENSION):
        self.store = store
        self.generation = store.generation()
        if self.generation is None:
            self.generation = store.begin_generation(recipe(dimension=dimension))
            assert store.activate(self.generation, None)

    def digest(self, text, model="model"):
        # Knowledge bases may share vectors, so the name keeps tests on one server apart.
        return uuid.uuid5(uuid.NAMESPACE_OID, f"{self.store.kb} {model} {text}").hex

    def chunk(self, text, title="", model="model"):
        fields = ("", text, title, "", text)
        terms = Terms(*(spaced(field.split()) for field in fields))
        chunk = Chunk(text, (SectionStart(0, "Section", "anchor"),), len(text.split()), terms)
        return NewChunk(chunk, zlib.crc32(text.encode()), Unembedded(self.digest(text, model), text))

    def page(self, page_id, *texts, junk="", standing=LISTED, source="docs", **fields):
        page = Page(page_id, "\n\n".join(texts), **fields)
        stored = StoredPage(
            page, source, self.digest(repr(page)), Standing(PageState.UNLISTED, junk) if junk else standing
        )
        return PageWrite(stored, [self.chunk(text, page.title) for text in texts])

    def put(self, page_id, *texts, **fields):
        self.put_all([self.page(page_id, *texts, **fields)])

    def put_all(self, writes):
        self.store.put_pages(self.generation, writes)

    def embed(self, embedder=None):
        waiting = self.store.unembedded(self.generation, "", 10_000)
        embedder = embedder or (lambda text: vector_of(text, self.generation.dimension))
        return self.store.put_vectors(self.generation, {digest: embedder(text) for digest, text in waiting})

    def bm25(self, asked, scope=OPEN, pool=100):
        return self._leg(0, scope, query(asked) if isinstance(asked, str) else asked, None, pool)

    def knn(self, asked, scope=OPEN, pool=100):
        vector = vector_of(asked, self.generation.dimension) if isinstance(asked, str) else asked
        return self._leg(1, scope, None, vector, pool)

    def matches(self, phrase, scope=OPEN, pages=100, fields=("text",)):
        return Asking(self.store.reader(self.generation, scope)).matches(
            [PhraseQuery(fields, tuple(phrase.split()))], pages
        )[0]

    def frequencies(self, terms, scope=OPEN):
        return Asking(self.store.reader(self.generation, scope)).frequencies(terms)

    def similar(self, word, scope=OPEN, edits=1):
        return Asking(self.store.reader(self.generation, scope)).similar_forms(word, edits)

    def completions(self, start, scope=OPEN):
        return Asking(self.store.reader(self.generation, scope)).completions(start)

    def texts(self, page_id, scope=OPEN):
        return [
            passage.chunk.text
            for passage in Asking(self.store.reader(self.generation, scope)).neighbours([(page_id, 0, 1000)])
        ]

    def counts(self):
        return self.store.counts(self.generation)

    def _leg(self, which, scope, keyword, vector, pool):
        leg = Asking(self.store.reader(self.generation, scope)).retrieve(keyword, vector, pool, None)[which]
        if leg.error:
            raise leg.error
        return leg.found
