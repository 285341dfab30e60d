"""Contextual retrieval: a chat model writes a sentence on each chunk, which is indexed but never shown."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from twofold.ingest.chunking.splitter import Measure
from twofold.models import Writer
from twofold.text.folding import storable
from twofold.wording import counted

log = logging.getLogger(__name__)

MOST_TOKENS = 80
_CALLS_AT_ONCE = 4
# Gives the sentences that are stored for some digests.
StoredContexts = Callable[[Sequence[str]], dict[str, str]]


class ContextRequest(NamedTuple):
    """`digest` covers the writer and the chunk, so that an edit elsewhere in the page costs no call."""

    digest: str
    title: str
    page: str
    chunk: str


def write_contexts(
    requests: Sequence[ContextRequest], writer: Writer, known: StoredContexts, count: Measure
) -> dict[str, str]:
    """A sentence for each digest, from the store where it has one. A failed call gives none."""
    sentences = known([request.digest for request in requests])
    new = list({request.digest: request for request in requests if request.digest not in sentences}.values())
    errors = []

    def ask(request: ContextRequest) -> None:
        try:
            words = storable(writer.situate(request.title, request.page, request.chunk)).split()[:MOST_TOKENS]
            while count([" ".join(words)])[0] > MOST_TOKENS:
                words.pop()
            sentences[request.digest] = " ".join(words)
        except Exception as error:
            errors.append(error)

    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        list(pool.map(ask, new))
    if errors:
        log.warning("%s will stay without context until the next index: %s", counted(len(errors), "chunk"), errors[0])
    return sentences
