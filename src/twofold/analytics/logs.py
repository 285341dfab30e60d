"""A knowledge base's two logs, each an opt-in of its own: every question and click, and the unanswered questions."""

from collections.abc import Callable, Sequence
from functools import partial

from twofold.analytics.query_log import QuestionLog
from twofold.analytics.usage_log import UsageLog
from twofold.errors import StoreError
from twofold.records import Context, Response
from twofold.search.request import Request
from twofold.settings import Settings
from twofold.stores.protocol import Store

# Takes a log's name, and whether to create it.
OpenLog = Callable[[str, bool], Store]


def is_unanswered(response: Response | Context) -> bool:
    """A code that no page has leaves a question unanswered, however well its other words match."""
    return response.low_confidence or bool(response.unknown_literals)


class Logs:
    def __init__(self, store: Store, open_log: OpenLog, settings: Callable[[], Settings]) -> None:
        self._store = store
        self.usage = UsageLog(partial(open_log, "usage"), lambda: settings().analytics_days)
        self.unanswered = QuestionLog(store, partial(open_log, "gaps"), lambda: settings().question_log_days)

    def note(self, request: Request, response: Response, settings: Settings) -> None:
        # Without one of its legs, a search may doubt a question that the pages do answer.
        is_gap = is_unanswered(response) and not response.degraded
        question = request.query if request.log and request.page == 1 else None
        if settings.question_log_days:
            self.unanswered.note_search(question if is_gap else None, is_gap, response.ms, request.channel)
        if settings.analytics_days:
            self.usage.note_search(question, is_gap, response.ms, request.channel)

    def note_answer(
        self,
        query: str | None,
        answered: bool,
        is_degraded: bool,
        ms: float,
        settings: Settings,
        by_model: bool = True,
        cited: Sequence[str] = (),
    ) -> None:
        """Count a call of `ask`.

        Args:
            query: The question, or None if it is not to be counted.
            answered: Whether it got an answer, and not a no.
            is_degraded: Whether a leg or the model failed. A no is then no evidence that the pages lack the answer.
            ms: How long the whole answer took.
            settings: The knowledge base's settings, which say what logs it keeps.
            by_model: Whether a chat model read the passages. If none did, the search's confidence decided.
            cited: The ids of the pages that the answer cites.
        """
        is_gap = not answered and not is_degraded
        if settings.question_log_days:
            self.unanswered.note_search(query if is_gap else None, is_gap, ms, "answers", is_declined=by_model)
            if query and answered and by_model and not is_degraded and self._are_public(cited):
                self.unanswered.note_answered(query)
        if settings.analytics_days:
            self.usage.note_search(query, is_gap, ms, "answers")

    def expire(self, before: Settings, now: Settings) -> None:
        """Expire each log by the shorter of its old and new periods, so that a longer one revives no expired entry."""
        if before.analytics_days or now.analytics_days:
            self.usage.expire(min(before.analytics_days, now.analytics_days))
        if before.question_log_days or now.question_log_days:
            self.unanswered.expire(min(before.question_log_days, now.question_log_days))

    def drop(self) -> None:
        self.usage.drop()
        self.unanswered.drop()

    def close(self) -> None:
        self.unanswered.close()
        self.usage.close()

    def _are_public(self, pages: Sequence[str]) -> bool:
        """An answer from a restricted page does not close the gap that a visitor met."""
        try:
            return not any(stored.page.groups for stored in self._store.stored_pages(pages))
        except StoreError:  # The answer is written by now, and must reach its asker.
            return False
