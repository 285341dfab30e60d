"""Stand-ins for models, for injecting faults and keeping unit tests quick."""

import re
import zlib

import numpy as np


class WordEmbedder:
    """Texts are close when they share words. It notes what it embeds, and fails on demand."""

    revision = "1"

    def __init__(self, name="words", dimension=256, window=512):
        self.name, self.dimension, self.window = name, dimension, window
        self.embedded = []
        self.poison = None
        self.query_error = None

    def load(self):
        pass

    def count_tokens(self, texts):
        return [len(re.findall(r"\w{1,8}|[^\w\s]", text)) for text in texts]

    def embed(self, passages):
        if self.poison is not None and any(self.poison in passage for passage in passages):
            raise RuntimeError("the model is down")
        self.embedded += passages
        return np.array([self._vector(passage) for passage in passages])

    def embed_query(self, query):
        if self.query_error:
            raise self.query_error
        return self._vector(query)

    def _vector(self, text):
        vector = np.full(self.dimension, 0.001, dtype=np.float32)
        for word in set(re.findall(r"\w+", text.lower())):
            vector[zlib.crc32(word.encode()) % self.dimension] += 1
        return vector / np.linalg.norm(vector)


class WordReranker:
    """Likes passages with one word. `reaches` is how many it scores before its deadline."""

    name = "word-reranker"

    def __init__(self, liked, reaches=None, error=None):
        self.liked, self.reaches, self.error = liked, reaches, error
        self.read = []

    def load(self):
        pass

    def score(self, query, passages, seconds):
        if self.error:
            raise self.error
        self.read += passages
        return [10.0 if self.liked in passage else -10.0 for passage in passages[: self.reaches]]
