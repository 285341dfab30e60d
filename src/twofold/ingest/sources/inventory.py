"""Lists the stored sources of every kind, and removes one."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

from twofold.errors import NotFound
from twofold.ingest import sync_state, upgrade
from twofold.ingest.intake import Intake
from twofold.ingest.page_notes import skipped_pages
from twofold.ingest.sources.registry import KINDS, function_of, stored_sources
from twofold.records import PageState, Source, Standing
from twofold.stores.filters import Scope
from twofold.stores.protocol import Records, Store
from twofold.text.folding import composed


def list_sources(store: Store, scope: Scope, hidden: Mapping[str, Standing]) -> list[Source]:
    """In the order of their names. `hidden` is what `store.hidden_pages` gives for the scope."""
    described = {
        name: (kind.name, description)
        for kind in KINDS
        for name, description in function_of(kind.describe)(store).items()
    }
    if not described:
        return []
    listed, skipped = store.pages_by_source(scope), {name: skipped_pages(store, name) for name in described}
    looked_up = {*hidden, *(page for pages in skipped.values() for page in pages)}
    source_of = {page: version.source for page, version in store.page_versions(sorted(looked_up)).items()}
    states: defaultdict[str | None, Counter[PageState]] = defaultdict(Counter)
    for page, standing in hidden.items():
        states[source_of.get(page)][standing.state] += 1
    sources = []
    for name, health in sync_state.health_of(store, sorted(described)).items():
        kind, description = described[name]
        counts = states[name] + Counter({PageState.LISTED: listed.get(name, 0)})
        counts.update(standing.state for page, standing in skipped[name].items() if source_of.get(page) != name)
        sources.append(
            Source(
                name=name,
                kind=kind,
                locations=list(description.locations),
                options=dict(description.options),
                parts=dict(description.parts or {}),
                counts={state.value: counts[state] for state in PageState},
                last_attempt=_timestamp(health.last_attempt),
                last_success=_timestamp(health.last_success),
                error=health.error,
                running=health.is_running,
            )
        )
    return sources


def remove_source(intake: Intake, typed: str) -> None:
    """The pages go first, so that a removal which is interrupted can be run again."""
    indexer = intake.indexer
    names = stored_sources(indexer)
    name = typed if typed in names else composed(typed)
    if name not in names:
        known = f"The sources are {', '.join(sorted(names))}." if names else "This knowledge base has no sources."
        raise NotFound(f"There is no source {typed!r}. {known}")
    pages = [page for page, version in indexer.page_versions([""]).items() if version.source == name]
    intake.gate.note_source_removed()
    intake.delete(pages)
    skipped = skipped_pages(indexer, name)
    for page in skipped:
        skipped.set(page, None)
    skipped.save()
    upgrade.note_synced(indexer, name)
    _hand_restrictions_to_a_push(indexer, name)
    for kind in KINDS:
        if name in function_of(kind.stored)(indexer):
            function_of(kind.forget)(indexer, name)
    indexer.attempts.forget(name)


def _hand_restrictions_to_a_push(records: Records, name: str) -> None:
    """A folder that the server read is often removed so that it can be pushed instead."""
    from twofold.ingest.push_format import PushedFolder
    from twofold.ingest.sources.folder.inventory import restrictions_of
    from twofold.ingest.sources.pushed.records import keep_restrictions

    if restrictions := restrictions_of(records, name):
        keep_restrictions(records, name, PushedFolder(restrictions))


def _timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
