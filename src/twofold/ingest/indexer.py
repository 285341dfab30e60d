"""Writes the pages that the gate has judged. They are committed in batches, and embedded later."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

from twofold.cores import usable_cores
from twofold.errors import InvalidInput
from twofold.ingest.attempts import Attempts
from twofold.ingest.chunking.preparer import Preparer
from twofold.ingest.chunking.questions import with_outdated_marked
from twofold.ingest.chunking.workers import prepare_in_workers
from twofold.ingest.derived import first_languages
from twofold.ingest.families.updating import FamilyUpdate
from twofold.ingest.findings import SourcePage
from twofold.ingest.generations import (
    is_as_wanted,
    is_outdated,
    new_generation,
    note_languages,
    other_languages,
    rebuild,
)
from twofold.ingest.languages import count_languages, embedder_advice, is_multilingual
from twofold.models import Embedder
from twofold.models.onnx.local import LocalEmbedder
from twofold.models.registry import (
    ENGLISH_EMBEDDER,
    MULTILINGUAL_EMBEDDER,
    Models,
    as_embedder,
    default_embedder,
    on_device,
)
from twofold.records import Generation, IndexReport, Page, Progress
from twofold.settings import Settings
from twofold.stores.errors import retry_after_writes
from twofold.stores.filters import Scope
from twofold.stores.protocol import IndexReader, PageReader, Store
from twofold.stores.values import Expected, PageVersion, PageWrite, RestrictedPage, StoredPage
from twofold.text.folding import spellings
from twofold.text.languages import code_of

# The command prints the report, and so it leaves this logger out.
log = logging.getLogger("twofold.report")

_PAGES_A_BATCH = 200
_CHARACTERS_A_BATCH = 1_000_000
# Starting workers takes about a second, which only a long run earns back.
_CHARACTERS_BEFORE_WORKERS = 1_000_000
_TRIES = 10
# The record that tells `upgrade.py` of a migration.
UPGRADE = "upgrade"
HasPage = TypeVar("HasPage", SourcePage, StoredPage)
Prepared = tuple[Generation, list[PageWrite]]


class Indexer:
    """It serves one run. Only its own methods change the store, so that a dry run can override them."""

    def __init__(self, store: Store, models: Models, settings: Settings, progress: Progress | None) -> None:
        self.store: PageReader = store
        self._store, self._models, self._settings = store, models, settings
        self.progress: Progress = progress or (lambda stage, done, total: None)
        self.report = IndexReport()
        self.attempts = Attempts(self)
        self._families = FamilyUpdate(store)
        self._is_first_run = False
        # Counting the languages passes over every page, so only a run that can have tipped the balance does it.
        self._is_review_due = False
        self.scope = Scope(hide_junk=settings.hide_junk, kept_pages=spellings(*settings.keep_pages))

    def put(self, batches: Iterator[list[StoredPage]]) -> Iterator[StoredPage]:
        """Add or replace pages, and yield each as it was stored, once its batch is committed."""
        characters = 0
        for batch in batches:
            yield from self._put(batch, None)
            characters += sum(len(stored.page.text) for stored in batch)
            if characters >= _CHARACTERS_BEFORE_WORKERS and (generation := self._generation_for_workers()):
                for writes in prepare_in_workers(generation, map(self._with_stored_questions, batches)):
                    yield from self._put([write.stored for write in writes], (generation, writes))

    def warn(self, subject: str, warning: str) -> None:
        """`subject` is the id of a page, a file or a source."""
        log.warning("%s: %s", subject, warning)
        self.report.warn(subject, warning)

    def reader(self, scope: Scope) -> IndexReader | None:
        return self._store.reader(generation, scope) if (generation := self._store.generation()) else None

    def follow_settings(self, embedder: Embedder | None = None) -> None:
        """Build a new generation if the settings, this version of twofold or `embedder` ask for another."""
        current = self._generation()
        if current is None and embedder is None:
            return
        if current is None:
            raise InvalidInput("There is nothing to embed yet. Give the embedder to `twofold index` instead.")
        if is_outdated(current):
            self.swap_record(UPGRADE, None, {"due": True})
        language = self._settings.language or current.language
        embedder = embedder or self._models.next_embedder(current, language)
        if not is_as_wanted(current, self._settings, language, embedder):
            wanted = new_generation(self._settings, language, embedder)
            is_migration = replace(wanted, id=current.id, analyser=current.analyser, chunker=current.chunker) == current
            self._rebuild(current, wanted, on_device(embedder, self._settings.device), embed_all=not is_migration)

    def migrate(self) -> None:
        """Bring what an earlier release stored up to date."""
        if is_outdated(self._generation()):
            self.follow_settings()

    def review_languages(self) -> None:
        """After the last write. The first pages need not be like the rest, so a first run chooses again."""
        current = self._generation() if self._is_review_due else None
        if current is None or not current.other_languages:
            return
        if not self._is_first_run and current.embedder != ENGLISH_EMBEDDER:
            return
        pages = count_languages(self._store, current)
        if self._is_first_run and not self._settings.language:
            language = pages.most_common(1)[0][0]
            embedder = self._first_embedder(language, pages)
            if (language, embedder.name) != (current.language, current.embedder):
                self._rebuild(current, new_generation(self._settings, language, embedder), embedder, embed_all=False)
        elif current.embedder == ENGLISH_EMBEDDER and is_multilingual(pages):
            self.warn(self._store.kb, embedder_advice(pages))

    def _generation_for_workers(self) -> Generation | None:
        """None unless another process can load its embedder by name, and no language model writes chunk contexts."""
        generation = self._generation()
        if generation is None or generation.writer or usable_cores() == 1:
            return None
        embedder = self._models.embedder_of(generation)
        return generation if isinstance(embedder, LocalEmbedder) and embedder.name == generation.embedder else None

    def _put(self, batch: list[StoredPage], prepared: Prepared | None) -> list[StoredPage]:
        """Another writer may replace the generation, also while both are making the first."""
        unused = [prepared] if prepared else []

        def attempt() -> list[StoredPage]:
            generation, writes = unused.pop() if unused else self._prepare(batch)
            self._write(generation, writes)
            return [write.stored for write in writes]

        return retry_after_writes(attempt, _TRIES)

    def _prepare(self, batch: list[StoredPage]) -> Prepared:
        generation = self._generation() or self._first_generation([stored.page for stored in batch])
        preparer = Preparer(generation, self._models.embedder_of(generation), self.store.chunk_contexts)
        # A page without its digest is written again by the next run, which asks for the missing context.
        return generation, [
            write._replace(stored=replace(write.stored, digest="")) if preparer.lacks_context(write) else write
            for write in preparer.prepare(self._with_stored_questions(batch))
        ]

    def _with_stored_questions(self, batch: list[StoredPage]) -> list[StoredPage]:
        """A page keeps the questions that persons and models gave to its earlier versions."""
        questions = self.store.page_questions([stored.page.id for stored in batch])
        return [replace(stored, questions=questions.get(stored.page.id, ())) for stored in batch]

    def _first_generation(self, pages: list[Page]) -> Generation:
        if language := self._settings.language:
            embedder = self._models.next_embedder(None, language)
        else:
            counted = first_languages(pages)
            embedder = self._first_embedder(language := counted.most_common(1)[0][0], counted)
        wanted = new_generation(self._settings, language, embedder)
        generation = self._rebuild(None, wanted, embedder, embed_all=True)
        self._is_first_run = generation.id == wanted.id
        return generation

    def _first_embedder(self, language: str, pages: Counter[str]) -> Embedder:
        default = MULTILINGUAL_EMBEDDER if is_multilingual(pages) else default_embedder(language)
        return as_embedder(self._models.given_embedder or default)

    # `DryRun` overrides each method from here on. No other may change the store.

    def page_versions(self, prefixes: Sequence[str]) -> dict[str, PageVersion]:
        return self.store.page_versions(prefixes)

    def stored_pages(self, ids: Iterable[str]) -> Iterator[StoredPage]:
        """Those of the pages that exist, read a batch at a time."""
        remaining = iter(ids)
        while some := list(islice(remaining, _PAGES_A_BATCH)):
            yield from self.store.stored_pages(some)

    def restricted_pages(self) -> dict[str, RestrictedPage]:
        return self.store.restricted_pages()

    def record(self, name: str) -> Any:
        return self._store.record(name)

    def record_names(self) -> list[str]:
        return list(self._store.records())

    def swap_record(self, name: str, expected: Any, value: Any) -> bool:
        return self._store.swap_record(name, expected, value)

    def delete(self, ids: Sequence[str]) -> None:
        def attempt() -> int:
            if generation := self._store.generation():
                self._families.before_deleting(generation, ids)
            return self._store.delete_pages(ids)

        self.report.removed += retry_after_writes(attempt, _TRIES) if ids else 0

    def update_families(self) -> None:
        """After the last write or deletion."""
        retry_after_writes(self._families.finish, _TRIES)

    def withhold(self, ids: Sequence[str], reason: str) -> None:
        self._store.withhold(ids, reason)

    def change_store(self, change: Callable[[Store], object]) -> None:
        """For a change that the report does not count, such as one of pages' questions."""
        change(self._store)

    def _write(self, generation: Generation, writes: Sequence[PageWrite]) -> None:
        note_languages(self._store, generation, writes)
        expected = {write.stored.page.id: Expected(write.stored.questions) for write in writes}
        marked = [write._replace(stored=with_outdated_marked(write.stored)) for write in writes]
        self._store.put_pages(generation, self._families.before_writing(generation, marked), expected)
        self._is_review_due |= any(code_of(tag) != generation.language for tag in other_languages(generation, writes))

    def _generation(self) -> Generation | None:
        return self._store.generation()

    def _rebuild(
        self, current: Generation | None, wanted: Generation, embedder: Embedder, embed_all: bool
    ) -> Generation:
        self._is_review_due = True
        return rebuild(self._store, current, wanted, embedder, self.report, self.progress, embed_all)


def in_batches(pages: Iterable[HasPage]) -> Iterator[list[HasPage]]:
    batch, characters = [], 0
    for item in pages:
        batch.append(item)
        characters += len(item.page.text)
        if len(batch) >= _PAGES_A_BATCH or characters >= _CHARACTERS_A_BATCH:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
