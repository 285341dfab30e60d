"""Has a Writer place each chunk in its page. The sentence goes into both legs' text, and never into a hit."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from twofold.ingest.chunking.splitter import Measure
from twofold.models import Writer
from twofold.text.folding import storable

log = logging.getLogger(__name__)

MOST_TOKENS = 80
_CALLS_AT_ONCE = 4
# Gives the sentences that are stored for some bases.
Known = Callable[[Sequence[str]], dict[str, str]]


class Asking(NamedTuple):
    """`basis` is a digest of the writer and the chunk, so that an edit elsewhere in the page costs no call."""

    basis: str
    title: str
    page: str
    chunk: str


def situate(askings: Sequence[Asking], writer: Writer, known: Known, count: Measure) -> dict[str, str]:
    """A sentence for each basis, from the store where it has one. A failed call gives none."""
    sentences = known([asking.basis for asking in askings])
    new = list({asking.basis: asking for asking in askings if asking.basis not in sentences}.values())
    errors = []

    def ask(asking: Asking) -> None:
        try:
            words = storable(writer.situate(asking.title, asking.page, asking.chunk)).split()[:MOST_TOKENS]
            while count([" ".join(words)])[0] > MOST_TOKENS:
                words.pop()
            sentences[asking.basis] = " ".join(words)
        except Exception as error:
            errors.append(error)

    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        list(pool.map(ask, new))
    if errors:
        log.warning("%d chunks stay without context until the next index: %s", len(errors), errors[0])
    return sentences
