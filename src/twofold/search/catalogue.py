"""Counts all the pages that a search may find by the values of their metadata, for `kb.facets`."""

from twofold.records import Facets
from twofold.search import facets
from twofold.search.request import FacetsRequest, facet_keys
from twofold.search.rule_records import RULES, rule_book
from twofold.search.scope import page_scope
from twofold.settings import Settings
from twofold.stores.protocol import Store
from twofold.text.analysis import analyser_for


def count_facets(store: Store, settings: Settings, request: FacetsRequest) -> Facets:
    """Over every page that a search with this filter and these groups may find."""
    generation, [listed_in] = store.generation_and(RULES)
    book = rule_book(store, listed_in, analyser_for(generation.language if generation else "en"))
    scope = page_scope(store, request.filter, request.groups, settings, book.hidden, generation)
    keys = None if request.keys is None else facet_keys(request.keys)
    return facets.shown({} if keys == () else store.facet_counts(keys, scope))
