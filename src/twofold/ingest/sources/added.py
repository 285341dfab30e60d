"""The pages that a program gives, with `add` or over HTTP."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from twofold.errors import InvalidInput
from twofold.ingest.findings import Consent, SourcePage, SourceRules
from twofold.ingest.gate.states import own_standing, strictest
from twofold.ingest.indexer import Indexer, in_batches
from twofold.ingest.intake import Intake
from twofold.ingest.page_notes import skipped_pages
from twofold.ingest.pages import checked, page_digest
from twofold.ingest.readers.fields import entries_of, key_of
from twofold.ingest.readers.markdown.added import AddedPage, added_page
from twofold.ingest.sources.registry import stored_sources
from twofold.ingest.sync import Sync
from twofold.records import Page
from twofold.stores.values import StoredPage
from twofold.text.folding import composed, spellings


def read_added(pages: Iterable[Page]) -> list[AddedPage]:
    """Every page is checked before any is written. Of two with one id, the later wins."""
    by_id = {composed(page.id): added_page(page) for page in map(checked, pages)}
    for page, fields, _ in by_id.values():
        # The readers leave a cascade to the folder source, which alone knows the pages below it.
        if not page.groups and any(
            key_of(path[0]) == "cascade" and key_of(path[-1]) == "groups" for path, _ in entries_of(fields)
        ):
            raise InvalidInput(
                f"The page {page.id} is refused, as groups stands under cascade. Move it to the top level."
            )
    return list(by_id.values())


def add_pages(intake: Intake, pages: list[AddedPage], is_public: bool) -> None:
    """A page that a source owns stays with that source, whose next sync replaces it."""
    indexer = intake.indexer
    stored = indexer.store.page_versions(spellings(*(added.page.id for added in pages)))
    skipped = _sources_that_skipped(indexer, [added.page.id for added in pages])
    by_source: defaultdict[str, list[AddedPage]] = defaultdict(list)
    for added in pages:
        # An accented id may be stored composed or decomposed.
        page_id = next((form for form in spellings(added.page.id) if form in stored), added.page.id)
        source = stored[page_id].source if page_id in stored else skipped.get(composed(page_id), "")
        by_source[source].append(added._replace(page=replace(added.page, id=page_id)))
    for source, some in by_source.items():
        rules = SourceRules(source, consent=Consent() if is_public else None)
        Sync(intake, rules, [added.page.id for added in some]).take(_findings(indexer, some, rules))


def _sources_that_skipped(indexer: Indexer, ids: list[str]) -> dict[str, str]:
    """A source also owns the pages that it has and did not store, such as drafts. The keys are composed ids."""
    names = {composed(page_id).partition("/")[0] for page_id in ids if "/" in page_id}
    sources = [name for name in stored_sources(indexer) if composed(name) in names] if names else []
    return {composed(page_id): source for source in sources for page_id in skipped_pages(indexer, source)}


def judge_added_again(intake: Intake) -> None:
    """Earlier releases listed an added page whatever its fields said. It has no source that would read it again."""
    indexer = intake.indexer

    def stricter() -> Iterator[StoredPage]:
        ids = [page for page, version in indexer.store.page_versions([""]).items() if not version.source]
        for stored in indexer.stored_pages(ids):
            with suppress(InvalidInput):
                found = SourcePage(stored.page, stored.digest, added_page(stored.page).fields)
                if (standing := strictest(stored.standing, own_standing(found, False))) != stored.standing:
                    yield replace(stored, standing=standing)

    for _ in intake.write(in_batches(stricter())):
        pass


def _findings(indexer: Indexer, pages: list[AddedPage], rules: SourceRules) -> Iterator[SourcePage]:
    for done, (page, fields, warnings) in enumerate(pages, 1):
        indexer.progress("Reading", done, len(pages))
        for warning in warnings:
            indexer.warn(page.id, warning)
        if not rules.name:
            yield SourcePage(page, page_digest(page), fields)
            continue
        warning = f"it belongs to the source {rules.name}, and the next sync of that source will replace this version"
        indexer.warn(page.id, warning)
        earlier = [] if rules.consent else indexer.stored_pages([page.id])
        yield SourcePage(page, "", fields, place_groups=[group for stored in earlier for group in stored.page.groups])
