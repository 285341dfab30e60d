"""What follows a write, in this order.

The derived indexes catch up, waiting chunks get vectors, confidence is calibrated, and a chat model writes questions.
"""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from twofold.ingest.embedding import embed_waiting, embed_waiting_questions
from twofold.ingest.rules import RuleCalls
from twofold.models import Embedder
from twofold.models.remote.hangup import Hangup
from twofold.records import Generation, IndexReport, Progress
from twofold.settings import Settings
from twofold.stores.errors import StaleGeneration
from twofold.stores.protocol import Store
from twofold.stores.values import StoredPage

if TYPE_CHECKING:
    from twofold.ingest.questions.writing import QuestionWriter

log = logging.getLogger(__name__)
# For warnings that are also in a report which the caller gets. The command prints the report, and leaves these out.
report_log = logging.getLogger("twofold.report")
# Takes a function that loads the embedder, and the number of changes. It is search's, which ingest may not import.
Calibrate = Callable[[Store, Generation, Callable[[], Embedder], int], None]


class Maintenance:
    def __init__(
        self,
        store: Store,
        embedder_of: Callable[[Generation], Embedder],
        calibrate: Calibrate,
        settings: Callable[[], Settings],
        rules: RuleCalls,
    ) -> None:
        self._store, self._embedder_of, self._calibrate = store, embedder_of, calibrate
        self._settings, self._rules = settings, rules
        self._hangups: set[Hangup] = set()
        self._stopping = threading.Event()
        self._embedding = threading.Lock()
        self._background: list[threading.Thread] = []
        # A run that has not started yet will see every write so far, so one such run is enough.
        self._may_queue = threading.Semaphore()

    def after_writing(
        self, report: IndexReport, progress: Progress, wait: bool, embed: bool, wait_for_questions: bool = True
    ) -> IndexReport:
        """The work that the caller does not wait for is done in the background."""
        self._update_indexes()
        if embed and wait:
            self._embed(report, progress)
            if wait_for_questions:
                self._write_questions(report, progress, report_log)
            elif self._settings().write_questions:
                self._start_background()
        elif embed:
            self._start_background()
        return report

    def before_searching(self, report: IndexReport, progress: Progress) -> IndexReport:
        """Like `after_writing`, for a search that is waiting. Writing questions is left to the next ordinary write."""
        self._update_indexes()
        self._embed(report, progress)
        return report

    def estimate_questions(self, report: IndexReport, changed: Mapping[str, StoredPage | None]) -> None:
        if self._settings().write_questions:
            self._question_writer(report, report_log).estimate(changed)

    def run(self, changed: int) -> None:
        if generation := self._update_indexes():
            try:
                self._calibrate(self._store, generation, lambda: self._embedder_of(generation), changed)
            except StaleGeneration:
                pass
            except Exception as error:  # The pages are safe, and the next write tries again.
                log.warning("Could not calibrate confidence: %s", error)

    def stop(self) -> None:
        """Embedding ends after its batch, and requests for questions end at once."""
        self._stopping.set()
        for hangup in list(self._hangups):
            hangup.hang_up()
        for thread in self._background:
            thread.join()

    def _update_indexes(self) -> Generation | None:
        """Returns the active generation, or None if a rebuild replaced it meanwhile: that does its own maintenance."""
        with suppress(StaleGeneration):
            if generation := self._store.generation():
                self._store.maintain(generation)
            return generation
        return None

    def _embed(self, report: IndexReport, progress: Progress) -> None:
        with self._embedding:
            generation = self._store.generation()
            try:
                if generation and not self._stopping.is_set() and self._store.unembedded(generation, "", 1):
                    embedder = self._embedder_of(generation)
                    embed_waiting(self._store, generation, embedder, report, progress, self._stopping)
                if generation and not self._stopping.is_set() and self._store.unembedded_questions(generation, "", 1):
                    if report.embedded:
                        self.run(0)  # Questions are embedded without the site's names, which this finds.
                    embedder = self._embedder_of(generation)
                    embed_waiting_questions(self._store, generation, embedder, progress, self._stopping)
            except StaleGeneration:
                log.info("The knowledge base was rebuilt meanwhile, with these pages in it")
            if not self._stopping.is_set():
                self.run(report.embedded + report.removed)

    def _write_questions(self, report: IndexReport, progress: Progress, warnings: logging.Logger) -> None:
        """It holds no lock, so other writes are embedded meanwhile."""
        self._hangups.add(hangup := Hangup())
        try:
            if not self._stopping.is_set() and self._settings().write_questions:
                self._question_writer(report, warnings).write(self._embedder_of, progress, hangup)
        finally:
            self._hangups.remove(hangup)
        if report.questions_written:
            self._update_indexes()

    def _question_writer(self, report: IndexReport, warnings: logging.Logger) -> "QuestionWriter":
        from twofold.ingest.questions.writing import QuestionWriter  # It is slow to import.

        hidden = self._rules.always_hidden
        return QuestionWriter(self._store, self._settings, lambda: hidden(self._store), report, warnings)

    def _start_background(self) -> None:
        if self._may_queue.acquire(blocking=False):
            thread = threading.Thread(target=self._work_in_background, name="twofold-embedding", daemon=True)
            self._background = [*filter(threading.Thread.is_alive, self._background), thread]
            thread.start()

    def _work_in_background(self) -> None:
        work = "Embedding"
        try:
            with self._embedding:
                self._may_queue.release()
            self._embed(IndexReport(), lambda stage, done, total: None)
            work = "Writing questions"
            self._write_questions(IndexReport(), lambda stage, done, total: None, log)
        except Exception as error:
            log.warning("%s stopped, and resumes with the next write: %s", work, error)
