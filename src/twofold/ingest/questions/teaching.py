"""What a user does to pages' questions: add, delete and import them."""

from collections.abc import Collection, Mapping, Sequence

from twofold.batches import in_batches
from twofold.errors import InvalidInput, NotFound
from twofold.ingest.chunking.questions import authors_questions, basis_of, question_key
from twofold.ingest.questions.files import Given
from twofold.ingest.questions.giving import (
    EmbedderOf,
    change_questions,
    checked_questions,
    with_given,
    without,
)
from twofold.ingest.questions.gone import gone_pages
from twofold.ingest.questions.listing import id_forms, may_see
from twofold.records import AllGroups, GivenBy, Page, PageQuestion, Progress, QuestionImport
from twofold.stores.protocol import Store
from twofold.stores.values import StoredPage, StoredQuestion
from twofold.text.folding import composed
from twofold.text.languages import LANGUAGE_KEY
from twofold.text.versions import VERSION_KEY

_PAGES_A_BATCH = 200


class Teacher:
    def __init__(self, store: Store, embedder_of: EmbedderOf, progress: Progress | None) -> None:
        self._store, self._embedder_of, self._progress = store, embedder_of, progress

    def add(self, page: str, questions: str | Sequence[str], by: GivenBy) -> list[PageQuestion]:
        if by not in ("person", "model"):
            raise InvalidInput(f"by is person or model, not {by!r}. An author's questions go in the page's metadata.")
        texts, found = checked_questions(questions), self._store.stored_pages(id_forms(page))
        if not texts:
            raise InvalidInput("Give at least one question.")

        def change(stored: StoredPage) -> list[StoredQuestion]:
            basis = basis_of(stored.page)
            given = [StoredQuestion(text, by, basis) for text in texts]
            return with_given(stored.page.id, stored.questions, given, by, replacing=False)

        if not found or change_questions(self._store, [found[0].page.id], change, self._embedder_of).unknown:
            raise NotFound(f"There is no page {page}. `twofold search --json` shows pages' ids.")
        if by == "person":
            self._take_from_other_pages([found[0].page], {found[0].page.id: texts})
        return [PageQuestion(found[0].page.id, text, by) for text in texts]

    def delete(self, page: str, questions: str | Sequence[str] | None, groups: Sequence[str] | AllGroups) -> int:
        ids = id_forms(page)
        keys = None if questions is None else set(map(question_key, checked_questions(questions)))
        found = [stored for stored in self._store.stored_pages(ids) if may_see(groups, stored.page.groups)]
        for stored in found:
            _refuse_authors(stored, keys or ())

        def remaining(earlier: Sequence[StoredQuestion]) -> list[StoredQuestion]:
            return [] if keys is None else without(earlier, keys)

        visible = [stored.page.id for stored in found]
        deleted = change_questions(self._store, visible, lambda stored: remaining(stored.questions)).removed
        notes = gone_pages(self._store)
        for page_id in ids:
            if (gone := notes.get(page_id)) and may_see(groups, gone.groups):
                kept = tuple(remaining(gone.questions))
                deleted += len(gone.questions) - len(kept)
                notes.set(page_id, gone._replace(questions=kept) if kept else None)
        notes.save()
        return deleted

    def take(self, given: Given, replace_taught: bool) -> QuestionImport:
        """Import a file's questions. Every page is checked before any is changed."""

        def change(stored: StoredPage) -> list[StoredQuestion]:
            questions, basis = list(stored.questions), basis_of(stored.page)
            for by, texts in given[composed(stored.page.id)].items():
                new = [StoredQuestion(text, by, basis) for text in texts]
                questions = with_given(stored.page.id, questions, new, by, replacing=by == "model" or replace_taught)
            return questions

        forms = [form for page in given for form in id_forms(page)]
        ids, taught_pages = [], []
        for batch in in_batches(forms, _PAGES_A_BATCH):
            for stored in self._store.stored_pages(batch):
                change(stored)
                ids.append(stored.page.id)
                if given[composed(stored.page.id)].get("person"):
                    taught_pages.append(stored.page)
        changes = change_questions(self._store, ids, change, self._embedder_of, self._progress)
        # A file may share a question between its pages, so none of those loses it.
        taught = {form: given[page].get("person", []) for page in given for form in id_forms(page)}
        moved = self._take_from_other_pages(taught_pages, taught) if taught_pages else 0
        known = set(map(composed, ids)) - set(map(composed, changes.unknown))
        return QuestionImport(len(known), changes.added, changes.removed + moved, sorted(set(given) - known))

    def _take_from_other_pages(self, pages: Sequence[Page], taught: Mapping[str, Sequence[str]]) -> int:
        """Teaching a question again corrects the earlier lesson. Returns how many questions other pages lost.

        A page for other groups, or in another language or version, answers other readers and so keeps its own.
        """
        taught_keys = {page: set(map(question_key, texts)) for page, texts in taught.items()}
        all_keys = set().union(*taught_keys.values())
        by_audience: dict[tuple[object, ...], set[str]] = {}
        by_groups: dict[frozenset[str], set[str]] = {}
        for page in pages:
            by_audience.setdefault(_audience(page), set()).update(taught_keys[page.id])
            by_groups.setdefault(frozenset(page.groups), set()).update(taught_keys[page.id])

        def remaining(page_id: str, questions: Sequence[StoredQuestion], keys: set[str]) -> list[StoredQuestion]:
            own = taught_keys.get(page_id, set())
            return [
                question
                for question in questions
                if question.by != "person"
                or question_key(question.text) not in keys
                or question_key(question.text) in own
            ]

        def change(stored: StoredPage) -> list[StoredQuestion]:
            return remaining(stored.page.id, stored.questions, by_audience.get(_audience(stored.page), set()))

        others = [
            page_id
            for page_id, questions in self._store.page_questions(None, "person").items()
            if len(remaining(page_id, questions, all_keys)) < len(questions)
        ]
        lost = change_questions(self._store, others, change).removed
        notes = gone_pages(self._store)
        for page_id, gone in notes.items():
            kept = tuple(remaining(page_id, gone.questions, by_groups.get(frozenset(gone.groups), set())))
            lost += len(gone.questions) - len(kept)
            notes.set(page_id, gone._replace(questions=kept) if kept else None)
        notes.save()
        return lost


def _audience(page: Page) -> tuple[object, ...]:
    return frozenset(page.groups), str(page.metadata.get(LANGUAGE_KEY)), str(page.metadata.get(VERSION_KEY))


def _refuse_authors(stored: StoredPage, keys: Collection[str]) -> None:
    given = {question_key(question.text) for question in stored.questions}
    for text in authors_questions(stored.page):
        if question_key(text) in keys and question_key(text) not in given:
            raise InvalidInput(
                f"“{text}” is the author's question. Remove it from `questions` in the front matter or metadata of "
                f"{stored.page.id}, and index that page again."
            )
