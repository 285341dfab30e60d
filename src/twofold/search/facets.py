"""Counts the pages among a search's hits by the values of their metadata."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

from twofold.records import Facets
from twofold.search.inputs import Search
from twofold.search.ranking.candidate import Ranking
from twofold.search.request import facet_keys
from twofold.stores.facet_counts import MOST_VALUES, FacetCounts, commonest, count_values
from twofold.stores.filters import canonical
from twofold.stores.questions import PageFacets
from twofold.text.versions import VERSION_KEY


def of_hits(search: Search, ranking: Ranking) -> Facets | None:
    """Count the metadata values of the pages of all the hits that paging can reach."""
    if not search.request.facets or not (keys := facet_keys(search.request.facets)):
        return None
    pages = tuple(sorted({candidate.chunk.page for candidate in ranking.candidates}))
    with search.trace.stage("facets") as stage:
        stage.hits, metadata = len(pages), search.answers.page_metadata
        if all(page in metadata for page in pages):
            counts = count_values(keys, ((metadata[page], search.answers.page_sources[page], 1) for page in pages))
        else:
            counts = search.answers.get(PageFacets(keys, pages), {})
        if VERSION_KEY in counts:
            counts = {**counts, VERSION_KEY: _with_other_versions(counts[VERSION_KEY], pages, ranking)}
        return shown(counts)


def _with_other_versions(counts: Mapping[str, int], pages: Sequence[str], ranking: Ranking) -> dict[str, int]:
    """A hit stands for all the versions of its page, and a filter on any of them would find it."""
    totals = Counter(counts)
    for page in pages:
        others = [member.chunk for member in ranking.versions.get(page, ()) if member.chunk.page != page]
        totals.update({canonical(chunk.version) for chunk in others if chunk.version})
    return commonest([VERSION_KEY], ((VERSION_KEY, text, count) for text, count in totals.items()))[VERSION_KEY]


def shown(counts: FacetCounts) -> Facets:
    return {key: dict(islice(values.items(), MOST_VALUES)) for key, values in counts.items()}
