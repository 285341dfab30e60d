"""Counts pages by the values of their metadata."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from twofold.records import Facets
from twofold.search.inputs import Search, page_scope
from twofold.search.ranking.candidate import Ranking
from twofold.search.request import FacetsRequest, facet_keys
from twofold.search.rule_book import RULES, rule_book
from twofold.settings import Settings
from twofold.stores.facet_counts import MOST_VALUES
from twofold.stores.filters import PAGE_KEY, AnyOf, Scope
from twofold.stores.protocol import Store
from twofold.text.analysis import analyser_for


def of_hits(search: Search, ranking: Ranking) -> Facets | None:
    """Over the pages among the hits that paging can reach."""
    if not (keys := facet_keys(search.request.facets)):
        return None
    pages = tuple(sorted({one.chunk.page for one in ranking.candidates}))
    with search.trace.stage("facets") as stage:
        stage.hits = len(pages)
        scope = replace(search.reader.scope.permitted, conditions=(AnyOf(PAGE_KEY, pages),))
        return _counts(search.store, keys, scope)


def of_pages(store: Store, settings: Settings, request: FacetsRequest) -> Facets:
    """Over every page that a search with this filter and these groups may find."""
    generation, [listed_in] = store.generation_and(RULES)
    book = rule_book(store, listed_in, analyser_for(generation.language if generation else "en"))
    scope = page_scope(store, request.filter, request.groups, settings, book.hidden)
    return _counts(store, None if request.keys is None else facet_keys(request.keys), scope)


def _counts(store: Store, keys: Sequence[str] | None, scope: Scope) -> Facets:
    counts = {} if keys == () else store.facet_counts(keys, scope)
    return {key: dict(islice(values.items(), MOST_VALUES)) for key, values in counts.items()}
