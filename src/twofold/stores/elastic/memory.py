"""What an open knowledge base has learnt from its reads, so that later ones ask less of the cluster."""

from collections.abc import Iterable
from typing import Any

from twofold.caches import Cache

_MOST_WORDS = 100_000


class Memory:
    """`answers` must be right, and their keys name the commit and the scope for which they are.

    The rest only chooses between two ways of asking, so it may be out of date, and no answer depends on it.
    """

    def __init__(self, answers: Cache[Any, Any]) -> None:
        self.answers = answers
        self.chunks: int | None = None  # The number of chunks, when they were last counted.
        self.words: set[str] = set()  # Terms and forms that were seen in some page, and so are probably not typos.

    def note_words(self, words: Iterable[str]) -> None:
        if len(self.words) > _MOST_WORDS:
            self.words.clear()
        self.words.update(words)
