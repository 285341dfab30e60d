"""Lists pages' questions: their authors', those that persons and models gave, and those of pages that are gone."""

from collections.abc import Iterator, Sequence

from twofold.batches import in_batches
from twofold.errors import InvalidInput
from twofold.ingest.chunking.questions import authors_questions
from twofold.ingest.questions.gone import gone_pages
from twofold.records import AllGroups, PageQuestion, PageState, Standing
from twofold.stores.filters import Scope
from twofold.stores.protocol import Store
from twofold.text.folding import spellings, storable

_PAGES_A_BATCH = 200


def list_questions(store: Store, page: str | None, scope: Scope, hidden: bool) -> list[PageQuestion]:
    """In the order of their pages. Without `hidden`, only those of pages that the scope may read by id."""

    def is_shown(page_id: str, groups: Sequence[str], standing: Standing) -> bool:
        is_kept = standing.state is PageState.UNPUBLISHED and page_id in scope.kept_pages
        is_readable = is_kept or standing.state in (PageState.LISTED, PageState.UNLISTED)
        return may_see(scope.groups, groups) and (hidden or is_readable)

    ids = sorted(store.page_versions([""])) if page is None else id_forms(page)
    found = []
    for batch in in_batches(ids, _PAGES_A_BATCH):
        for stored in store.stored_pages(batch):
            page_id = stored.page.id
            if is_shown(page_id, stored.page.groups, stored.standing):
                found += [PageQuestion(page_id, text, "author") for text in authors_questions(stored.page)]
                found += [PageQuestion(page_id, given.text, given.by, given.outdated) for given in stored.questions]
    for page_id, gone in gone_pages(store).items():
        if (page is None or page_id in ids) and is_shown(page_id, gone.groups, gone.standing):
            found += [PageQuestion(page_id, taught.text, taught.by, missing=True) for taught in gone.questions]
    return sorted(found, key=lambda question: question.page)


def missing_questions(store: Store) -> list[PageQuestion]:
    """Those that were taught to pages which are gone."""
    return [
        PageQuestion(page, taught.text, taught.by, missing=True)
        for page, gone in sorted(gone_pages(store).items())
        for taught in gone.questions
    ]


def given_questions(store: Store) -> Iterator[PageQuestion]:
    """All but the authors'. It reads no page's text."""
    for page, questions in store.page_questions(None).items():
        yield from (PageQuestion(page, given.text, given.by, given.outdated) for given in questions)
    yield from missing_questions(store)


def may_see(reader_groups: Sequence[str] | AllGroups, page_groups: Sequence[str]) -> bool:
    return isinstance(reader_groups, AllGroups) or not page_groups or not set(page_groups).isdisjoint(reader_groups)


def id_forms(page: str) -> list[str]:
    """An accented id may be stored composed or decomposed."""
    if not isinstance(page, str) or not page.strip():
        raise InvalidInput(f"Name the page by its id, such as docs/plans.md, not {page!r:.80}.")
    return list(spellings(storable(page)))
