"""The calls that report on a knowledge base: its health, its contents, and what people ask it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twofold.analytics.logs import is_unanswered
from twofold.analytics.stats import check_count, checked_feedback, read_clicks, read_stats
from twofold.errors import ModelError, SearchFailed, StoreError
from twofold.kb.curating import Curating
from twofold.kb.searching import Searching
from twofold.models.registry import Named
from twofold.records import Stats, Status
from twofold.search.page_names import stored_id
from twofold.search.request import Groups, Request

if TYPE_CHECKING:
    from twofold.analytics.gaps import Gap


class Measuring(Searching, Curating):
    def health(self) -> dict[str, str]:
        """Run a test search, and return `ok` or `failed` for keyword search (`bm25`) and vector search (`knn`)."""
        try:
            lost = self.search("health", 1, rerank="off", log=False).degraded
        except (SearchFailed, StoreError, ModelError):
            lost = ["bm25", "knn"]
        return {leg: "failed" if leg in lost else "ok" for leg in ("bm25", "knn")}

    def gaps(self) -> "list[Gap]":
        """Find the topics that people ask about and that no page answers, from the log of unanswered questions.

        A question that a chat model declined stays until it is taught, has a pin, or is answered from public pages.

        Returns:
            The topics, most asked first. Each has a `count`, its `questions`, and the day when it was `last_asked`.
        """
        from twofold.analytics.gaps import find_gaps, open_declines, still_unanswered

        def taught_or_pinned() -> Iterator[str]:
            yield from (
                one.question
                for one in self.questions(groups=None, hidden=False)
                if one.by != "model" and not one.missing
            )
            yield from (rule.query for rule in self.rules() if rule.action == "pin" and rule.query and not rule.missing)

        asked, generation = self._logs.unanswered.current(), self._store.generation()
        language = generation.language if generation else "en"
        declined = open_declines(asked, taught_or_pinned(), language)
        asked = still_unanswered(
            asked, declined, lambda text: is_unanswered(self.search(text, 1, rerank="off", log=False))
        )
        return find_gaps(asked, self._models.next_embedder(generation, language), language) if asked else []

    def click(
        self,
        query: str,
        page: str,
        *,
        rank: int | None = None,
        filter: Mapping[str, Any] | None = None,
        groups: Groups = None,
        unlisted: bool = True,
    ) -> None:
        """Record that someone opened a hit.

        Nothing is recorded unless the `analytics_days` setting is on, and the method `page` would return the page.

        Args:
            query: The query that found the hit.
            page: The id of the hit's page.
            rank: The hit's place in the results, starting at 1.
            filter: The filter of the search.
            groups: The groups of the search.
            unlisted: Whether unlisted pages count, as in the method `page`.
        """
        Request(query).checked()
        check_count("rank", rank)
        scope = self._readable(filter, groups, unlisted)
        if self.settings.analytics_days and (found := self._store.page(stored_id(self._store, page), scope)):
            self._logs.usage.note_click(query, found.id, rank)

    def feedback(
        self,
        query: str,
        helpful: bool,
        *,
        pages: str | Sequence[str] = (),
        filter: Mapping[str, Any] | None = None,
        groups: Groups = None,
        unlisted: bool = True,
    ) -> None:
        """Record whether an answer helped. Nothing is recorded unless the `analytics_days` setting is on.

        Args:
            query: The question that was answered.
            helpful: Whether the answer helped.
            pages: The ids of the pages that the answer cited. Any that `page` would not return is left out.
            filter: The filter that the question was asked with.
            groups: The groups that the question was asked with.
            unlisted: Whether unlisted pages count, as in `page`.
        """
        Request(query).checked()
        cited, scope = checked_feedback(helpful, pages), self._readable(filter, groups, unlisted)
        if self.settings.analytics_days:
            found = (self._store.page(stored_id(self._store, page), scope) for page in cited)
            self._logs.usage.note_feedback(query, helpful, [page.id for page in found if page])

    def stats(self, days: int = 30, *, limit: int | None = 50) -> Stats:
        """Report what people asked, opened and found helpful. It needs the `analytics_days` setting.

        Args:
            days: How many days to look back.
            limit: The most questions in each list. None lists them all.

        Returns:
            Totals, a `trend` by day, and lists of the `top`, `unanswered`, `unclicked` and `unhelpful` questions.
        """
        return read_stats(self._logs.usage, days, self.settings.analytics_days, limit)

    def export_labels(self, path: Named, days: int = 30) -> int:
        """Write each question with the pages that were opened for it, as a file for `read_questions`.

        Args:
            path: The CSV file to write.
            days: How many days to look back.

        Returns:
            The number of rows that were written.
        """
        from twofold.evaluate.labels import write_labels

        write_labels(Path(path), rows := read_clicks(self._logs.usage, days, self._store.page_versions([""])))
        return len(rows)

    def expire_logs(self) -> None:
        """Delete the logged questions and clicks that are older than the settings allow.

        The first search of each day does this too, so call it only where searches are rare.
        """
        self._logs.expire(self.settings, self.settings)

    def status(self) -> Status:
        """Return what the knowledge base contains and what needs attention, over all groups."""
        from twofold.ingest.status import read_status

        return read_status(self._store, self.settings, self.rules())

    def check(self) -> list[str]:
        """Verify the store, and repair whatever can be rebuilt from the pages.

        Returns:
            A description of each repair. The list is empty if nothing was wrong.

        Raises:
            StoreError: The store has damage that cannot be repaired.
        """
        return self._store.check()
