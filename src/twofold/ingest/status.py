"""What a knowledge base holds, and what needs attention."""

from collections.abc import Sequence

from twofold.ingest.generations import is_outdated
from twofold.ingest.page_notes import skipped_pages
from twofold.ingest.questions.listing import missing_questions
from twofold.ingest.sources.inventory import list_sources
from twofold.ingest.sources.registry import stored_sources
from twofold.records import PageStatus, Rule, Source, Status
from twofold.settings import Settings
from twofold.stores.filters import Scope
from twofold.stores.protocol import Store
from twofold.text.folding import spellings


def read_sources(store: Store, settings: Settings) -> list[Source]:
    scope = _scope(settings)
    return list_sources(store, scope, store.hidden_pages(scope))


def read_status(store: Store, settings: Settings, rules: Sequence[Rule]) -> Status:
    generation = store.generation()
    counts = store.counts(generation)
    hidden = store.hidden_pages(scope := _scope(settings))
    details = list_sources(store, scope, hidden)
    sources = stored_sources(store)
    skipped = {page: standing for source in sources for page, standing in skipped_pages(store, source).items()}
    return Status(
        kb=store.kb,
        kbs=store.kbs(),
        pages=counts.pages,
        chunks=counts.chunks,
        embeddings=counts.embeddings,
        error=counts.error,
        hidden={page: standing.reason for page, standing in hidden.items()},
        sources=sources,
        generation=generation,
        migration_due=is_outdated(generation),
        source_details=details,
        sync_errors={source.name: source.error for source in details if source.error},
        missing_rules=[rule for rule in rules if rule.missing],
        missing_questions=missing_questions(store),
        not_listed=[
            PageStatus(page, state.value, reason) for page, (state, reason) in sorted((skipped | hidden).items())
        ],
    )


def _scope(settings: Settings) -> Scope:
    return Scope(hide_junk=settings.hide_junk, kept_pages=spellings(*settings.keep_pages))
