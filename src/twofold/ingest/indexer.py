"""One run of writes. Pages are committed in batches, for keyword search first."""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from twofold.cores import usable_cores
from twofold.errors import InvalidInput
from twofold.ingest.chunking.preparer import Preparer
from twofold.ingest.chunking.workers import prepare_in_workers
from twofold.ingest.generations import language_of, rebuild, recipe
from twofold.ingest.near_groups import NearGroups
from twofold.ingest.pages import checked, page_digest
from twofold.ingest.readers import added_page
from twofold.models import Embedder
from twofold.models.onnx.local import LocalEmbedder
from twofold.models.registry import Models, on_device
from twofold.records import Generation, IndexReport, Page, Progress
from twofold.settings import Settings
from twofold.stores.errors import StaleGeneration
from twofold.stores.filters import Scope
from twofold.stores.protocol import PageWrite, Store, StoredPage
from twofold.text.folding import composed, spellings

# The command prints the report, and so it leaves this logger out.
log = logging.getLogger("twofold.report")

_PAGES_A_BATCH = 200
_CHARACTERS_A_BATCH = 1_000_000
# Starting workers takes about a second, which only a long run earns back.
_CHARACTERS_BEFORE_WORKERS = 2_000_000
_TRIES = 10
Prepared = tuple[Generation, list[PageWrite]]


class Indexer:
    def __init__(self, store: Store, models: Models, settings: Settings, progress: Progress | None) -> None:
        self.store, self._models, self._settings = store, models, settings
        self.progress: Progress = progress or (lambda stage, done, total: None)
        self.report = IndexReport()
        self.scope = Scope(hide_junk=settings.hide_junk, kept_pages=spellings(*settings.keep_pages))

    def add(self, pages: Iterable[Page]) -> None:
        """Every page is checked before any is written. Of two with one id, the later wins."""
        given = {composed(page.id): added_page(page) for page in map(checked, pages)}
        stored = self.store.page_versions(spellings(*(page.id for page in given.values())))
        ids = (next((one for one in spellings(page.id) if one in stored), page.id) for page in given.values())
        by_id = {page_id: replace(page, id=page_id) for page_id, page in zip(ids, given.values(), strict=True)}

        def changed() -> Iterator[StoredPage]:
            for done, page in enumerate(by_id.values(), 1):
                self.progress("Reading", done, len(by_id))
                digest = page_digest(page)
                if stored.get(page.id) == ("", digest):
                    self.report.unchanged += 1
                else:
                    yield StoredPage(page, "", digest)

        self.put(changed(), stored)

    def put(self, pages: Iterable[StoredPage], known: Collection[str]) -> None:
        near_groups = NearGroups(self.store, self.warn)

        def screened() -> Iterator[tuple[int, list[StoredPage]]]:
            for batch in _batches(near_groups.screen(pages)):
                near_groups.save()
                yield batch

        try:
            self._put_batches(screened(), known)
        finally:
            for page, reason in near_groups.withhold_earlier().items():
                self.report.skipped[page] = reason
                self.report.warnings.pop(page, None)

    def _put_batches(self, batches: Iterator[tuple[int, list[StoredPage]]], known: Collection[str]) -> None:
        done = 0
        for size, batch in batches:
            self._commit(batch, None, known)
            done += size
            if done >= _CHARACTERS_BEFORE_WORKERS and (generation := self._generation_for_workers()):
                for writes in prepare_in_workers(generation, (batch for _, batch in batches)):
                    self._commit([stored for stored, _ in writes], (generation, writes), known)

    def warn(self, subject: str, warning: str) -> None:
        """`subject` is the id of a page, a file or a source."""
        log.warning("%s: %s", subject, warning)
        self.report.warnings[subject] = ". ".join(filter(None, (self.report.warnings.get(subject), warning)))

    def follow_settings(self, embedder: Embedder | None = None) -> None:
        """Build a new generation if the settings, this version of twofold or `embedder` ask for another."""
        current = self.store.generation()
        if current is None and embedder is None:
            return
        if current is None:
            raise InvalidInput("There is nothing to embed yet. Give the embedder to `twofold index` instead.")
        language = self._settings.language or current.language
        embedder = embedder or self._models.next_embedder(current, language)
        wanted = recipe(self._settings, language, embedder)
        if replace(wanted, id=current.id) != current:
            rebuild(self.store, current, wanted, on_device(embedder, self._settings.device), self.report, self.progress)

    def _generation_for_workers(self) -> Generation | None:
        """Another process must be able to load its embedder by name, and have no writer to call."""
        generation = self.store.generation()
        if generation is None or generation.writer or usable_cores() == 1:
            return None
        embedder = self._models.embedder_of(generation)
        return generation if isinstance(embedder, LocalEmbedder) and embedder.name == generation.embedder else None

    def _commit(self, batch: list[StoredPage], prepared: Prepared | None, known: Collection[str]) -> None:
        for stored, _ in self._put(batch, prepared):
            if stored.withheld:
                self.report.skipped[stored.page.id] = stored.withheld
            elif stored.page.id in known:
                self.report.updated += 1
            else:
                self.report.added += 1
            if stored.junk and self.scope.hide_junk and stored.page.id not in self.scope.kept_pages:
                self.report.hidden[stored.page.id] = stored.junk

    def _put(self, batch: list[StoredPage], prepared: Prepared | None) -> list[PageWrite]:
        """Another writer may replace the generation, also while both are making the first."""
        for _ in range(_TRIES):
            with suppress(StaleGeneration):
                generation, writes = prepared or self._prepare(batch)
                self.store.put_pages(generation, writes)
                return writes
            prepared = None
        raise StaleGeneration

    def _prepare(self, batch: list[StoredPage]) -> Prepared:
        generation = self.store.generation() or self._first_generation([stored.page for stored in batch])
        preparer = Preparer(generation, self._models.embedder_of(generation), self.store.chunk_contexts)
        # A page without its digest is written again by the next run, which asks for the missing context.
        return generation, [
            write._replace(stored=replace(write.stored, digest="")) if preparer.lacks_context(write) else write
            for write in preparer.prepare(batch)
        ]

    def _first_generation(self, pages: list[Page]) -> Generation:
        language = self._settings.language or language_of(pages)
        embedder = self._models.next_embedder(None, language)
        wanted = recipe(self._settings, language, embedder)
        return rebuild(self.store, None, wanted, embedder, self.report, self.progress)


def _batches(pages: Iterable[StoredPage]) -> Iterator[tuple[int, list[StoredPage]]]:
    batch, size = [], 0
    for stored in pages:
        batch.append(stored)
        size += len(stored.page.text)
        if len(batch) >= _PAGES_A_BATCH or size >= _CHARACTERS_A_BATCH:
            yield size, batch
            batch, size = [], 0
    if batch:
        yield size, batch
