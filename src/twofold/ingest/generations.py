"""Builds a knowledge base's next generation beside the active one, and switches when it is whole."""

import threading
import uuid
from collections.abc import Sequence

from twofold.errors import ModelError
from twofold.ingest.chunking import chunker, context
from twofold.ingest.chunking.preparer import Preparer
from twofold.ingest.embedding import embed_waiting
from twofold.models import Embedder
from twofold.records import Generation, IndexReport, Page, Progress
from twofold.settings import Settings
from twofold.stores.protocol import Store
from twofold.text import analysis
from twofold.text.languages import detect
from twofold.text.plain import plain

_PAGES_A_BATCH = 200
_SAMPLE_OF_A_PAGE = 1000


def language_of(pages: Sequence[Page]) -> str:
    prose = (plain(page.text[: 4 * _SAMPLE_OF_A_PAGE], keep_code=False) for page in pages)
    samples = (f"{page.title} {text[:_SAMPLE_OF_A_PAGE]}" for page, text in zip(pages, prose, strict=True))
    return detect("\n".join(samples))


def new_generation(settings: Settings, language: str, embedder: Embedder) -> Generation:
    return Generation(
        id=uuid.uuid4().hex,
        analyser=analysis.VERSION,
        language=language,
        chunker=chunker.VERSION,
        chunk_tokens=min(settings.chunk_tokens, embedder.window - (context.MOST_TOKENS + 2 if settings.writer else 0)),
        embedder=embedder.name,
        revision=embedder.revision,
        dimension=embedder.dimension,
        writer=settings.writer,
    )


def rebuild(
    store: Store,
    current: Generation | None,
    wanted: Generation,
    embedder: Embedder,
    report: IndexReport,
    progress: Progress,
) -> Generation:
    """Searches and writes go on meanwhile. An interrupted rebuild resumes, and vectors that still fit are kept."""
    generation = store.begin_generation(wanted)
    preparer = Preparer(generation, embedder, store.chunk_contexts)
    while (active := store.generation()) == current:
        done, total = 0, store.counts(None).pages
        while pages := store.unchunked(generation, _PAGES_A_BATCH):
            writes = preparer.prepare(pages)
            if any(map(preparer.lacks_context, writes)) and not any(new.context for w in writes for new in w.chunks):
                raise ModelError(
                    f"{generation.writer} gave no context, so nothing changed. Check it, and run this again."
                )
            store.put_chunks(generation, writes)
            done += len(pages)
            progress("Chunking", done, max(done, total))
        embed_waiting(store, generation, embedder, report, progress, threading.Event())
        counts = store.counts(generation)
        # Chunks of pages that were written meanwhile may wait, but not those that the model failed on.
        if current and report.error and counts.failed + counts.pending > store.counts(current).failed:
            raise ModelError(
                f"{counts.failed + counts.pending} chunks could not be embedded ({report.error}). "
                "The knowledge base is unchanged. Run this again to resume."
            )
        if counts.chunks:
            store.maintain(generation)
        if store.activate(generation, current):
            return generation
    return active or generation  # Another writer got there first.
