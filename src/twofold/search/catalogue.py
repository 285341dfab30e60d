"""Which pages a caller may see: their counts by metadata for `kb.facets`, and their ids for `kb.readable_ids`."""

from collections.abc import Iterable

from twofold.records import Facets
from twofold.search import facets
from twofold.search.request import FacetsRequest, facet_keys
from twofold.search.rule_records import RULES, rule_book
from twofold.search.scope import page_scope
from twofold.settings import Settings
from twofold.stores.errors import retry_after_writes
from twofold.stores.filters import Scope
from twofold.stores.protocol import Store, ask
from twofold.stores.questions import Neighbours
from twofold.stores.values import Span
from twofold.text.analysis import analyser_for
from twofold.text.folding import storable


def count_facets(store: Store, settings: Settings, request: FacetsRequest) -> Facets:
    """Count the metadata values of every page that a search with this filter and these groups may find."""
    generation, [listed_in] = store.generation_and(RULES)
    book = rule_book(store, listed_in, analyser_for(generation.language if generation else "en"))
    scope = page_scope(store, request.filter, request.groups, settings, [book.for_all.hidden], generation)
    keys = None if request.keys is None else facet_keys(request.keys)
    return facets.shown({} if keys == () else store.facet_counts(keys, scope))


def visible_ids(store: Store, ids: Iterable[str], scope: Scope) -> set[str]:
    """Those of the pages whose first chunk the scope may see."""
    starts = tuple(Span(storable(page), 0, 0) for page in ids)

    def read() -> set[str]:
        generation = store.generation()
        if generation is None or not starts:
            return set()
        return {passage.page for passage in ask(store.reader(generation, scope), Neighbours(starts))}

    return retry_after_writes(read)
