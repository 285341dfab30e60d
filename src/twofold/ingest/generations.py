"""Builds a knowledge base's next generation beside the active one, and switches when it is whole."""

import threading
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace

from twofold.errors import ModelError
from twofold.ingest.chunking import chunker, context
from twofold.ingest.chunking.preparer import Preparer
from twofold.ingest.embedding import embed_waiting, embed_waiting_questions
from twofold.ingest.families.description import provisional_lineage
from twofold.ingest.families.updating import regroup
from twofold.ingest.old_formats import current_standing, without_detected_language
from twofold.models import Embedder
from twofold.models.onnx.local import LocalEmbedder
from twofold.records import Generation, IndexReport, Progress
from twofold.settings import Settings
from twofold.stores.protocol import Store
from twofold.stores.values import Counts, PageWrite, StoredPage
from twofold.text import analysis
from twofold.text.languages import LANGUAGE_KEY, code_of
from twofold.wording import counted

_PAGES_A_BATCH = 200


def is_outdated(generation: Generation | None) -> bool:
    """Whether an earlier release made it. Every migration is a rebuild, and this is what asks for one."""
    return generation is not None and (generation.analyser < analysis.VERSION or generation.chunker < chunker.VERSION)


def other_languages(generation: Generation, writes: Sequence[PageWrite]) -> set[str]:
    """The pages' language tags, but for the generation's own."""
    tags = {tag for stored, *_ in writes if code_of(tag := stored.page.metadata.get(LANGUAGE_KEY, ""))}
    return tags - {generation.language}


def note_languages(store: Store, generation: Generation, writes: Sequence[PageWrite]) -> None:
    """Before the pages are written, so that no search misses their language."""
    if new := other_languages(generation, writes) - set(generation.other_languages):
        store.add_languages(generation, sorted(new))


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


def is_as_wanted(current: Generation, settings: Settings, language: str, embedder: Embedder) -> bool:
    """Whether `new_generation` would make the same. Loading a local model to find out would be most of a small run."""
    asked = replace(
        current,
        analyser=analysis.VERSION,
        language=language,
        chunker=chunker.VERSION,
        chunk_tokens=settings.chunk_tokens,
        embedder=embedder.name,
        revision=embedder.revision,
        writer=settings.writer,
    )
    if asked == current and isinstance(embedder, LocalEmbedder):  # Its revision fixes its window and its dimension.
        return True
    return replace(new_generation(settings, language, embedder), id=current.id) == current


def rebuild(
    store: Store,
    current: Generation | None,
    wanted: Generation,
    embedder: Embedder,
    report: IndexReport,
    progress: Progress,
    embed_all: bool = True,
) -> Generation:
    """Searches and writes go on meanwhile. An interrupted rebuild resumes, and vectors that still fit are kept.

    Without `embed_all`, it embeds only if the switch would otherwise cost vectors.
    """
    generation = store.begin_generation(wanted)
    earlier_language = current.language if current and current.language != wanted.language else ""
    preparer = Preparer(generation, embedder, store.chunk_contexts, earlier_language)
    while (active := store.generation()) == current:
        done, total = 0, store.counts(None).pages
        for pages in _unchunked(store, generation):
            writes = preparer.prepare([without_detected_language(stored, current) for stored in pages])
            if any(map(preparer.lacks_context, writes)) and not any(new.context for w in writes for new in w.chunks):
                raise ModelError(
                    f"{generation.writer} gave no context, so nothing changed. Check it, and run this again."
                )
            note_languages(store, generation, writes)
            rebuilt = [_rebuilt(stored, write, current) for stored, write in zip(pages, writes, strict=True)]
            store.put_chunks(generation, rebuilt, pages)
            done += len(pages)
            progress("Chunking", done, max(done, total))
        must_embed = embed_all or _lacks_vectors(store.counts(generation), store.counts(current))
        if must_embed:
            embed_waiting(store, generation, embedder, report, progress, threading.Event())
        counts = store.counts(generation)
        # Chunks of pages that were written meanwhile may wait, but not those that the model failed on.
        if current and report.error and counts.failed + counts.pending > store.counts(current).failed:
            raise ModelError(
                f"{counted(counts.failed + counts.pending, 'chunk')} could not be embedded ({report.error}). "
                "The knowledge base is unchanged. Run this again to resume."
            )
        if must_embed and current:
            _embed_questions(store, generation, embedder, progress)
        # This follows the embedding, which can take hours. A deletion meanwhile regroups only the active generation.
        regroup(store, generation)
        if counts.chunks:
            store.maintain(generation)
        if store.activate(generation, current):
            return generation
    return active or generation  # Another writer got there first.


def _embed_questions(store: Store, generation: Generation, embedder: Embedder, progress: Progress) -> None:
    """The switch must not cost a question its vector, unless the new model refuses that very question."""
    if error := embed_waiting_questions(store, generation, embedder, progress, threading.Event()):
        raise ModelError(
            f"The pages' questions could not be embedded ({error}). "
            "The knowledge base is unchanged. Run this again to resume."
        )


def _unchunked(store: Store, generation: Generation) -> Iterator[list[StoredPage]]:
    """Batches in the order of ids, and then from the start again, for the pages that were written meanwhile."""
    after = ""
    while (pages := store.unchunked(generation, _PAGES_A_BATCH, after)) or after:
        if pages:
            yield pages
        after = pages[-1].page.id if pages else ""


def _rebuilt(stored: StoredPage, prepared: PageWrite, current: Generation | None) -> PageWrite:
    """A page gets new chunks, derived metadata and a lineage. The state of an older format is translated."""
    page = replace(stored.page, metadata=prepared.stored.page.metadata)
    standing = current_standing(stored.standing, current) if current else stored.standing
    return PageWrite(replace(stored, page=page, standing=standing), prepared.chunks, provisional_lineage(page))


def _lacks_vectors(new: Counts, old: Counts) -> bool:
    return old.embeddings["ok"] > 0 and new.pending + new.failed > old.pending + old.failed
