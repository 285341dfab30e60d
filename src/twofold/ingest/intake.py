"""One indexing run, over any number of sources: its gate, its writes, and the counts of its report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from twofold.ingest.findings import SourcePage
from twofold.ingest.gate.gate import Gate
from twofold.ingest.gate.origins import drop_tombstones_of
from twofold.ingest.indexer import Indexer, in_batches
from twofold.ingest.questions.following import QuestionFollower
from twofold.ingest.renames import Renames
from twofold.ingest.rules import RuleCalls, RuleFollower
from twofold.records import PageState, Standing
from twofold.stores.values import StoredPage


class Intake:
    """Sources reach it through a `Sync`. Call `finish` after the last of them."""

    def __init__(self, indexer: Indexer, rules: RuleCalls) -> None:
        self.indexer, self._report = indexer, indexer.report
        self._rules = rules
        # The marks of each excluded folder or file that has vanished, by its id. Any source of the run may now have it.
        self.vanished_exclusions: dict[str, Sequence[str]] = {}
        self._new: set[str] = set()
        self._renames = Renames(indexer)
        self._questions = QuestionFollower(indexer, self._renames)
        # The pages that are counted as added or updated. A page may be written twice in a run, and counts once.
        self._counted: set[str] = set()

    @cached_property
    def gate(self) -> Gate:
        return Gate(self.indexer)

    @cached_property
    def _follower(self) -> RuleFollower:
        return RuleFollower(self.indexer, self._rules, self._renames)

    def note_new(self, found: SourcePage) -> None:
        """The page has an id that no stored page has."""
        self._new.add(found.page.id)
        self._renames.note_new(found)
        self._follower.note_new(found.page)
        self._questions.note_new(found.page)

    def count_unchanged(self, pages: Iterable[str]) -> None:
        self._report.unchanged += sum(page not in self._counted for page in pages)

    def report_skipped(self, id: str, standing: Standing, is_still_listed: bool = False) -> None:
        self._report.skipped[id] = standing.reason
        if not is_still_listed:
            self._report.states[id] = standing.state.value

    def write(self, batches: Iterable[list[StoredPage]]) -> Iterator[StoredPage]:
        """Write pages that the gate has judged, and yield each once it is committed."""

        def saved() -> Iterator[list[StoredPage]]:
            for batch in batches:
                self.gate.before_writing()
                if batch:
                    yield batch

        try:
            for stored in self.indexer.put(saved()):
                self.gate.note_written(stored.page.id)
                self._count(stored)
                yield stored
        finally:
            self.gate.after_writing()
            typos = self.gate.earlier_typos()
            self.withhold(typos)
            for page, reason in typos.items():
                self._uncount(page)
                self._report.skipped[page] = reason
                self._report.warnings.pop(page, None)

    def withhold(self, reasons: Mapping[str, str]) -> None:
        by_reason = defaultdict(list)
        for page, reason in reasons.items():
            by_reason[reason].append(page)
        for reason, pages in by_reason.items():
            self._report.states |= dict.fromkeys(pages, PageState.WITHHELD.value)
            self.gate.note_withheld(pages, reason)
            self.indexer.withhold(pages, reason)

    def delete(self, ids: Sequence[str]) -> None:
        if ids:
            self._follower.before_deleting(ids)
            self._questions.before_deleting(ids)
            self.gate.before_deleting(ids)
            self.indexer.delete(ids)
            self.gate.after_deleting(ids)

    def finish(self) -> None:
        if "gate" in vars(self):
            self._settle_moves()
        self.indexer.update_families()
        self._follower.follow_versions()

    def _settle_moves(self) -> None:
        """Only now is it known which pages have moved, and which were copied."""
        # Text that has turned up in a page that passed the gate has moved there, and not to its copies.
        drop_tombstones_of(self.indexer, self._counted)
        moved = {stored.page.id for stored in self.write(in_batches(self.gate.reconsider_copies()))}
        drop_tombstones_of(self.indexer, moved & self._counted)
        self._follower.follow_renames()
        self._questions.follow()
        named = self._report.skipped | self._report.hidden
        self._report.states = {page: state for page, state in self._report.states.items() if page in named}

    def _count(self, stored: StoredPage) -> None:
        page, (state, reason), scope = stored.page.id, stored.standing, self.indexer.scope
        self._uncount(page)
        if state == PageState.WITHHELD:
            self.report_skipped(page, stored.standing)
            return
        self._report.skipped.pop(page, None)
        self._report.states.pop(page, None)
        self._counted.add(page)
        if page in self._new:
            self._report.added += 1
        else:
            self._report.updated += 1
        is_kept = page in scope.kept_pages or (state == PageState.UNLISTED and not scope.hide_junk)
        if state != PageState.LISTED and not is_kept:
            self._report.hidden[page], self._report.states[page] = reason, state.value

    def _uncount(self, page: str) -> None:
        self._report.hidden.pop(page, None)
        if page not in self._counted:
            return
        self._counted.remove(page)
        if page in self._new:
            self._report.added -= 1
        else:
            self._report.updated -= 1
