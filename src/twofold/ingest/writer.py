"""Each kind of write to a knowledge base. Pages go through an `Intake`, and `Maintenance` follows."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from twofold.errors import InvalidInput, ModelError, SourceError, TwofoldError
from twofold.ingest import upgrade
from twofold.ingest.dry_run import DryRun
from twofold.ingest.indexer import Indexer
from twofold.ingest.intake import Intake
from twofold.ingest.maintenance import Calibrate, Maintenance
from twofold.ingest.options import SourceOptions
from twofold.ingest.questions.teaching import Teacher
from twofold.ingest.rules import RuleCalls
from twofold.ingest.sources.inventory import remove_source
from twofold.ingest.sources.registry import stored_sources, sync_known_sources, sync_source
from twofold.models import Embedder
from twofold.models.registry import Models, Named, on_device
from twofold.records import Generation, IndexReport, Page, Progress
from twofold.settings import Settings
from twofold.stores.protocol import Store

log = logging.getLogger(__name__)


class Writer:
    """`models` and `settings` give those that hold now."""

    def __init__(
        self,
        store: Store,
        models: Callable[[], Models],
        settings: Callable[[], Settings],
        calibrate: Calibrate,
        rules: RuleCalls,
    ) -> None:
        self._store, self._models, self._settings = store, models, settings
        self._rules = rules
        self.maintenance = Maintenance(store, self._embedder_of, calibrate, settings, rules)

    def indexer(self, progress: Progress | None = None) -> Indexer:
        return Indexer(self._store, self._models(), self._settings(), progress)

    def finish(
        self, indexer: Indexer, wait: bool = True, embed: bool = True, wait_for_questions: bool = True
    ) -> IndexReport:
        indexer.review_languages()
        return self.maintenance.after_writing(indexer.report, indexer.progress, wait, embed, wait_for_questions)

    def index(
        self,
        locations: Sequence[Named],
        options: SourceOptions,
        wait: bool,
        embed: bool,
        wait_for_questions: bool,
        progress: Progress | None,
    ) -> IndexReport:
        indexer = self.indexer(progress)
        with indexer.attempts:
            try:
                self._sync_locations(indexer, locations, options)
            except TwofoldError:
                if indexer.report.added or indexer.report.updated:  # An earlier source still gets its vectors.
                    self.finish(indexer, wait, embed, wait_for_questions)
                raise
            return self.finish(indexer, wait, embed, wait_for_questions)

    def dry_run(self, locations: Sequence[Named], options: SourceOptions, progress: Progress | None) -> IndexReport:
        dry_run = self.dry_indexer(progress)
        self._sync_locations(dry_run, locations, options)
        return self.finish_dry_run(dry_run)

    def dry_indexer(self, progress: Progress | None) -> DryRun:
        return DryRun(self._store, self._models(), self._settings(), progress)

    def finish_dry_run(self, dry_run: DryRun) -> IndexReport:
        self.maintenance.estimate_questions(dry_run.report, dry_run.pages)
        return dry_run.report_with_verdicts()

    def sync(self, wait: bool, progress: Progress | None) -> IndexReport:
        indexer = self.indexer(progress)
        indexer.follow_settings()
        with indexer.attempts:
            with self.intake(indexer) as intake:
                sync_known_sources(intake)
            return self.finish(indexer, wait)

    def refresh(self, source: Named, progress: Progress | None) -> IndexReport:
        generation = self._store.generation()
        indexer = self.indexer(progress)
        if generation is None or not self._models().is_missing(generation):
            self._sync_locations(indexer, [source], SourceOptions())
            indexer.review_languages()
            return self.maintenance.before_searching(indexer.report, indexer.progress)
        try:
            with self.intake(indexer) as intake:
                sync_source(intake, source, SourceOptions())
        except ModelError as error:
            warning = f"it could not be refreshed, so its pages are as they were last indexed. {error}"
            indexer.warn(next(iter(indexer.report.prefixes), str(source)), warning)
            indexer.report.error = str(error)
        return self.finish(indexer, wait=False, embed=False)

    def add(
        self, pages: Iterable[Page], is_public: bool, wait: bool, wait_for_questions: bool, progress: Progress | None
    ) -> IndexReport:
        from twofold.ingest.sources.added import add_pages, read_added

        given, indexer = read_added(pages), self.indexer(progress)
        indexer.migrate()
        with self.intake(indexer) as intake:
            add_pages(intake, given, is_public)
        return self.finish(indexer, wait, wait_for_questions=wait_for_questions)

    def delete(self, ids: list[str]) -> int:
        indexer = self.indexer()
        Intake(indexer, self._rules).delete(ids)
        indexer.update_families()
        self.maintenance.run(indexer.report.removed)
        return indexer.report.removed

    def remove_source(self, name: str) -> int:
        indexer = self.indexer()
        indexer.migrate()
        with self.intake(indexer) as intake:
            remove_source(intake, name)
        self.maintenance.run(indexer.report.removed)
        return indexer.report.removed

    @contextmanager
    def teaching(self, progress: Progress | None = None) -> Iterator[Teacher]:
        """For changes of pages' questions, which only the current format can hold."""
        self.indexer(progress).migrate()
        yield Teacher(self._store, self._embedder_of, progress)
        self.maintenance.after_writing(IndexReport(), lambda stage, done, total: None, wait=False, embed=False)

    def export_to(self, path: Path, progress: Progress | None) -> int:
        from twofold.ingest.archive import export_to

        return export_to(self._store, path, self.indexer(progress).progress)

    def import_from(self, path: Path, progress: Progress | None) -> int:
        from twofold.ingest.archive import import_from

        def finish(pages: int) -> None:
            try:
                self.indexer(progress).migrate()
            except ModelError as error:  # The pages can be searched without the migration.
                log.warning("The pages are imported in their old format, which the next write migrates. %s", error)
            self.maintenance.run(pages)

        return import_from(self._store, path, self.indexer(progress).progress, finish)

    def _sync_locations(self, indexer: Indexer, locations: Sequence[Named], options: SourceOptions) -> None:
        if options.name is not None and len(locations) > 1:
            raise InvalidInput("A name is for one source. Index the sources one at a time.")
        indexer.follow_settings()
        with self.intake(indexer) as intake:
            for location in locations:
                sync_source(intake, location, options)

    @contextmanager
    def intake(self, indexer: Indexer) -> Iterator[Intake]:
        """It is finished even if a source fails, for the sake of the sources before that one."""
        intake = Intake(indexer, self._rules)
        if upgrade.is_due(indexer):
            from twofold.ingest.sources.added import judge_added_again
            from twofold.ingest.sources.web.sites import migrate_inherited_groups

            sources = list(stored_sources(indexer))
            upgrade.migrate_tombstones(indexer, sources)
            migrate_inherited_groups(indexer)
            judge_added_again(intake)
            upgrade.note_upgraded(indexer, sources)
        with indexer.attempts:
            try:
                yield intake
            except SourceError:
                intake.finish()
                raise
            intake.finish()

    def _embedder_of(self, generation: Generation) -> Embedder:
        return on_device(self._models().embedder_of(generation), self._settings().device)
