"""Lets a page's questions follow it to a new id, and keeps the taught ones while the page is gone."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from twofold.batches import in_batches
from twofold.ingest.chunking.questions import basis_of, question_key
from twofold.ingest.gate.seen_text import can_all_see
from twofold.ingest.indexer import Indexer
from twofold.ingest.page_notes import PageNotes
from twofold.ingest.questions.giving import change_questions
from twofold.ingest.questions.gone import GonePage, gone_pages
from twofold.ingest.renames import Renames
from twofold.ingest.shingles import Hashes, Shingles
from twofold.records import Page
from twofold.stores.values import StoredPage, StoredQuestion
from twofold.text.folding import composed

_PAGES_A_BATCH = 200
# A group that hides a page from everyone, because no key can have a group with an empty name.
_NOBODY = ""


class _Removed(NamedTuple):
    questions: tuple[StoredQuestion, ...]
    phrases: Hashes


class QuestionFollower:
    """It serves one run. A question is written to its new place before it leaves the old, so a crash loses none."""

    def __init__(self, indexer: Indexer, renames: Renames) -> None:
        self._indexer, self._renames = indexer, renames
        # The pages that this run removed, and for which it has found no new id so far.
        self._removed: dict[str, _Removed] = {}
        # For a page that an earlier run removed, the new page that has its id or its very text.
        self._returned: dict[str, str] = {}

    def note_new(self, page: Page) -> None:
        if not self._gone_by_id:
            return
        if gone := self._gone_by_id.get(composed(page.id)):
            self._returned[gone] = page.id
        for gone in self._gone_by_basis.get(basis_of(page), ()):
            self._returned.setdefault(gone, page.id)

    def before_deleting(self, ids: Sequence[str]) -> None:
        """A renamed page gets its questions now, while the store still has their vectors."""
        for batch in in_batches(ids, _PAGES_A_BATCH):
            with_questions = self._indexer.store.page_questions(batch)
            moves: dict[str, list[StoredQuestion]] = {}
            for stored in self._indexer.stored_pages(with_questions):
                removed = _Removed(stored.questions, Shingles(stored.page).phrases)
                if new_id := self._renames.new_id(stored.page.id, removed.phrases):
                    moves.setdefault(new_id, []).extend(stored.questions)
                else:
                    self._removed[stored.page.id] = removed
                    self._keep_taught(stored)
            self._give(moves)
        if self._removed:
            self._gone.save()

    def follow(self) -> None:
        """At the end of a run. A later source of the run may have brought a removed page."""
        moves: dict[str, list[StoredQuestion]] = {}
        for page, removed in self._removed.items():
            if new_id := self._renames.new_id(page, removed.phrases):
                moves.setdefault(new_id, []).extend(removed.questions)
                self._gone.set(page, None)
            elif page in self._gone and page not in self._returned:
                self._indexer.warn(page, "it was removed. The questions taught to it are kept in case it returns")
        for page, stored in self._pages_that_returned().items():
            gone = self._gone.get(page)
            if gone is None:
                continue
            # Otherwise anyone who may add a page could read a restricted page's questions, by taking its id.
            if can_all_see(stored.page.groups, gone.groups) or basis_of(stored.page) == gone.basis:
                moves.setdefault(stored.page.id, []).extend(gone.questions)
                self._gone.set(page, None)
            elif page in self._returned:
                warning = "it is back with other text and for more readers, so its taught questions are held back"
                self._indexer.warn(page, f"{warning}. Teach them again, or delete them")
        self._give(moves)
        self._gone.save()

    def _pages_that_returned(self) -> dict[str, StoredPage]:
        """A run that was interrupted may have written a page, and not given it back its questions."""
        new_ids = {page: page for page in self._gone if page not in self._removed} | self._returned
        stored = {found.page.id: found for found in self._indexer.stored_pages(sorted(set(new_ids.values())))}
        returned = {}
        for page, new_id in new_ids.items():
            gone = self._gone.get(page)
            # A page that still has these questions may be one that another run is about to delete.
            if gone and new_id in stored and not set(gone.questions) <= set(stored[new_id].questions):
                returned[page] = stored[new_id]
        return returned

    def _keep_taught(self, stored: StoredPage) -> None:
        page = stored.page
        taught = tuple(question for question in stored.questions if question.by == "person")
        if not taught:
            return
        gone = GonePage(taught, tuple(page.groups), stored.standing, basis_of(page))
        earlier = self._gone.get(page.id)
        if earlier and not set(earlier.questions) <= set(taught):
            # Questions were held back from this page, for other readers. Only those who may see both now see any.
            groups = [group for group in earlier.groups if not page.groups or group in page.groups]
            gone = earlier._replace(
                questions=tuple(_united(earlier.questions, taught)), groups=tuple(groups or [_NOBODY])
            )
        self._gone.set(page.id, gone)

    def _give(self, moves: Mapping[str, Sequence[StoredQuestion]]) -> None:
        def change(stored: StoredPage) -> list[StoredQuestion]:
            return _united(stored.questions, moves[stored.page.id])

        if moves:
            self._indexer.change_store(lambda store: change_questions(store, list(moves), change))

    @cached_property
    def _gone(self) -> PageNotes[GonePage]:
        return gone_pages(self._indexer)

    @cached_property
    def _gone_by_id(self) -> dict[str, str]:
        return {composed(page): page for page in self._gone}

    @cached_property
    def _gone_by_basis(self) -> dict[str, list[str]]:
        by_basis: dict[str, list[str]] = {}
        for page, gone in self._gone.items():
            by_basis.setdefault(gone.basis, []).append(page)
        return by_basis


def _united(first: Sequence[StoredQuestion], second: Sequence[StoredQuestion]) -> list[StoredQuestion]:
    distinct: dict[tuple[str, str], StoredQuestion] = {}
    for question in (*first, *second):
        distinct.setdefault((question.by, question_key(question.text)), question)
    return list(distinct.values())
