"""Has the chat model write the questions that pages answer, once for each text."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from twofold.batches import in_batches
from twofold.errors import ModelError
from twofold.ingest.chunking.questions import MOST_QUESTIONS, basis_of, question_key
from twofold.ingest.questions.backlog import Backlog, has_written
from twofold.ingest.questions.giving import EmbedderOf, change_questions, with_given
from twofold.ingest.questions.lease import Lease
from twofold.ingest.questions.prompts import DEFAULT_EXCERPT, estimated_tokens, requests_for
from twofold.ingest.questions.replies import questions_in
from twofold.models.remote.address import parse
from twofold.models.remote.breaker import Unavailable
from twofold.models.remote.chat import ChatModel, NoReply
from twofold.models.remote.hangup import Hangup, HungUp
from twofold.records import IndexReport, Page, Progress
from twofold.settings import Settings
from twofold.stores.errors import StaleGeneration, retry_after_writes
from twofold.stores.protocol import Store
from twofold.stores.values import PageWrite, StoredPage, StoredQuestion

_STAGE = "Writing questions"
_REQUESTS_AT_ONCE = 4
_PAGES_A_READ = 50
_PAGES_BETWEEN_INDEX_UPDATES = 500
_SECONDS_BETWEEN_CHECKS = 5
# A model whose first replies all hold no question would waste a request on every page.
_MOST_USELESS_FIRST_REPLIES = 20
# After a failure, this request shows whether the page or the server was the cause.
_HARMLESS = requests_for(Page("", "Reset your password from the sign-in screen.", "Signing in"), DEFAULT_EXCERPT)[0]
_NO_CHAT = (
    "write_questions is on, but no chat model is set, so no questions are written. "
    "Set one with `twofold config chat=openai:MODEL@URL`"
)


class _Outcome(NamedTuple):
    """What the model wrote for one text. `error` is set if a request failed that may succeed another time."""

    questions: list[str]
    error: ModelError | None = None


class QuestionWriter:
    """Writes the questions that a knowledge base lacks, or estimates what that would cost.

    `hidden_by_rules` gives the pages that a rule hides from every search. Counts and warnings go into `report`, and
    the warnings also go to `log`.
    """

    def __init__(
        self,
        store: Store,
        settings: Callable[[], Settings],
        hidden_by_rules: Callable[[], Collection[str]],
        report: IndexReport,
        log: logging.Logger,
    ) -> None:
        self._store, self._settings, self._hidden_by_rules = store, settings, hidden_by_rules
        self._report, self._log = report, log

    def write(self, embedder_of: EmbedderOf, progress: Progress, hangup: Hangup) -> None:
        """Write the missing questions, unless `hangup` ends it. The caller runs `store.maintain` afterwards.

        If another run is already writing, that run is left to take these pages too.
        """
        lease = Lease(self._store)
        while self._is_on(settings := self._settings()):
            if not lease.take():
                self._report.warn(self._store.kb, "another run is writing questions, and takes these pages too")
                return
            try:
                backlog = self._backlog(settings)
                run = _Run(self._store, settings, embedder_of, backlog, self._report, self._warn, hangup)
                is_complete = run.write(progress, partial(self._may_go_on, lease, settings))
            finally:
                was_asked_again = lease.release()
            if not (is_complete and was_asked_again):
                return

    def estimate(self, changed: Mapping[str, StoredPage | None]) -> None:
        """For a dry run, which would have written the `changed` pages, or deleted those that are None."""
        if not self._is_on(settings := self._settings()):
            return
        backlog = self._backlog(settings)
        excerpt = int(parse(settings.chat, "chat").number("excerpt", DEFAULT_EXCERPT))
        others = in_batches([page for page in backlog.pages if page not in changed], _PAGES_A_READ)
        asked = set(backlog.written)
        for stored in chain(filter(None, changed.values()), chain.from_iterable(map(self._store.stored_pages, others))):
            if backlog.is_due(stored) and (basis := basis_of(stored.page)) not in asked:
                asked.add(basis)
                requests = requests_for(stored.page, excerpt)
                self._report.question_requests += len(requests)
                self._report.question_tokens += sum(map(estimated_tokens, requests))

    def _is_on(self, settings: Settings) -> bool:
        if settings.write_questions and not settings.chat:
            self._warn(self._store.kb, _NO_CHAT)
        return settings.write_questions and bool(settings.chat)

    def _warn(self, subject: str, warning: str) -> None:
        self._log.warning("%s: %s", subject, warning)
        self._report.warn(subject, warning)

    def _backlog(self, settings: Settings) -> Backlog:
        return Backlog(self._store, settings, self._hidden_by_rules())

    def _may_go_on(self, lease: Lease, at_start: Settings) -> bool:
        """Turning the setting off, or naming another model, ends a run in any process."""
        now = self._settings()
        return now.write_questions and now.chat == at_start.chat and lease.renew()


class _Run:
    """One pass over the backlog. Other threads wait for the model, and only the caller's thread uses the store."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        embedder_of: EmbedderOf,
        backlog: Backlog,
        report: IndexReport,
        warn: Callable[[str, str], None],
        hangup: Hangup,
    ) -> None:
        self._store, self._embedder_of, self._backlog = store, embedder_of, backlog
        self._report, self._warn, self._hangup = report, warn, hangup
        self._model = ChatModel(settings.chat)  # Not the shared one, as each run tries a server that was down anew.
        self._excerpt = int(self._model.address.number("excerpt", DEFAULT_EXCERPT))
        self._parallel = int(self._model.address.number("parallel", _REQUESTS_AT_ONCE))
        # The texts that the model is being asked about, and the pages that have each, by basis.
        self._asking: dict[Future[_Outcome], str] = {}
        self._waiting: dict[str, list[StoredPage]] = {}
        # The pages whose questions are known, and are still to be committed.
        self._ready: list[StoredPage] = []
        self._done = self._unindexed = self._useless_replies = self._useful_replies = 0
        self._is_stopping = False

    def write(self, progress: Progress, may_go_on: Callable[[], bool]) -> bool:
        """Returns whether it came to the end of the backlog."""
        ids = self._backlog.pages
        pages = self._due(ids)
        with ThreadPoolExecutor(self._parallel, thread_name_prefix="twofold-questions") as pool:
            try:
                while self._start_requests(pool, pages) or self._ready:
                    self._commit()
                    progress(_STAGE, self._done, len(ids))
                    wait(self._asking, _SECONDS_BETWEEN_CHECKS, FIRST_COMPLETED)
                    self._collect()
                    self._is_stopping |= not may_go_on()
            except BaseException as error:
                self._hangup.hang_up()
                if isinstance(error, KeyboardInterrupt):  # What has been paid for is kept.
                    self._collect()
                    self._commit()
                raise
        if self._useful_replies + self._useless_replies and not self._is_stopping:
            progress(_STAGE, len(ids), len(ids))
        return not self._is_stopping

    def _due(self, ids: Sequence[str]) -> Iterator[StoredPage]:
        """A page without vectors waits for a later run, as each question goes to the chunk that is nearest to it."""
        for batch in in_batches(ids, _PAGES_A_READ):
            for write in retry_after_writes(partial(self._whole_pages, batch)):
                has_vectors = any(chunk.vector is not None for chunk in write.chunks)
                # Minutes may have passed since the batch was read, in which the page may have been withheld.
                current = self._store.stored_pages([write.stored.page.id]) if has_vectors else []
                if current and self._backlog.is_due(current[0]):
                    yield current[0]
                else:
                    self._done += 1

    def _whole_pages(self, ids: Sequence[str]) -> list[PageWrite]:
        generation = self._store.generation()
        return self._store.whole_pages(generation, ids) if generation else []

    def _start_requests(self, pool: ThreadPoolExecutor, pages: Iterator[StoredPage]) -> bool:
        """Fill the free places with the next pages, and return whether any request is under way."""
        while not self._is_stopping and len(self._asking) < self._parallel and len(self._ready) < _PAGES_A_READ:
            if (stored := next(pages, None)) is None:
                break
            basis = basis_of(stored.page)
            if basis in self._backlog.written:
                self._ready.append(stored)
            elif basis in self._waiting:
                self._waiting[basis].append(stored)
            else:
                self._waiting[basis] = [stored]
                self._asking[pool.submit(self._ask, stored.page)] = basis
        return bool(self._asking)

    def _ask(self, page: Page) -> _Outcome:
        """A bad reply for one part of a long page leaves it the questions of the other parts."""
        by_part, failure = [], None
        for request in requests_for(page, self._excerpt):
            try:
                by_part.append(questions_in(*self._model.reply_in_bulk(request, _HARMLESS, self._hangup)))
            except (Unavailable, HungUp) as error:
                return _Outcome([], error)
            except NoReply:
                pass
            except ModelError as error:
                failure = error
        # The parts take turns, so that the limit leaves each of them some questions.
        by_key: dict[str, str] = {}
        for question in filter(None, chain.from_iterable(zip_longest(*by_part))):
            by_key.setdefault(question_key(question), question)
        return _Outcome(list(by_key.values())[:MOST_QUESTIONS], None if by_key else failure)

    def _collect(self) -> None:
        """Take the outcome of each request that has finished."""
        for request in [request for request in self._asking if request.done()]:
            basis = self._asking.pop(request)
            (questions, error), pages = request.result(), self._waiting.pop(basis)
            if error:
                self._note_error(pages, error)
                continue
            self._backlog.written[basis] = questions
            self._ready += pages
            self._useful_replies += bool(questions)
            self._useless_replies += not questions
            if self._useless_replies >= _MOST_USELESS_FIRST_REPLIES and not self._useful_replies:
                self._stop("The chat model's replies hold no questions. Try a stronger model.")
        self._backlog.save_failures()

    def _note_error(self, pages: Iterable[StoredPage], error: ModelError) -> None:
        if isinstance(error, HungUp):
            self._is_stopping = True
            return
        for stored in pages:
            self._backlog.note_failure(stored, is_final=False)
            if not isinstance(error, Unavailable):
                self._done += 1
                self._warn(stored.page.id, f"it got no written questions, and the next run asks again. {error}")
        if isinstance(error, Unavailable):
            self._stop(str(error))

    def _stop(self, cause: str) -> None:
        if not self._is_stopping:
            self._warn(self._store.kb, f"writing questions stopped, and the next run resumes it. {cause}")
        self._is_stopping = True

    def _commit(self) -> None:
        """Embed and store the questions of the pages that are ready."""
        bases = {stored.page.id: basis_of(stored.page) for stored in self._ready}

        def change(stored: StoredPage) -> Sequence[StoredQuestion]:
            """Questions that were imported meanwhile stay. If the text has changed, the new ones count as outdated."""
            if has_written(stored.questions):
                return stored.questions
            basis = bases[stored.page.id]
            written = [StoredQuestion(text, "model", basis) for text in self._backlog.written[basis]]
            return with_given(stored.page.id, stored.questions, written, "model", replacing=True)

        change_questions(self._store, list(bases), change, self._embedder_of)
        for stored in self._ready:
            questions = self._backlog.written[bases[stored.page.id]]
            self._report.questions_written += len(questions)
            if not questions:
                self._backlog.note_failure(stored, is_final=True)
                warning = "the chat model's reply held no questions. It is asked again when the page or `chat` changes"
                self._warn(stored.page.id, warning)
        self._backlog.save_failures()
        self._done += len(self._ready)
        self._unindexed += len(self._ready)
        if self._unindexed >= _PAGES_BETWEEN_INDEX_UPDATES:
            self._unindexed = 0
            with suppress(StaleGeneration):
                if generation := self._store.generation():
                    self._store.maintain(generation)
        self._ready = []
