"""Checks the arguments of `index`, for a knowledge base and for a client alike."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from twofold.ingest.headers import Headers
from twofold.ingest.options import Columns, CrawlLimits, SourceOptions, patterns
from twofold.ingest.sources.metadata import source_metadata
from twofold.stores.filters import group_names

Location = str | os.PathLike[str]

# For each option that `SourceOptions` does not take as it was typed, the function that checks and converts it.
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "groups": group_names,
    "include": patterns,
    "exclude": patterns,
    "links": str.lower,
    "metadata": source_metadata,
    "columns": Columns.named,
    "headers": Headers.given,
}


def locations_of(sources: Sequence[Location | Sequence[Location]]) -> list[str]:
    """Each source is a location, or a list of them."""
    lists = ([some] if isinstance(some, str | os.PathLike) else some for some in sources)
    return [os.fspath(location) for some in lists for location in some]


def source_options(**given: Any) -> SourceOptions:
    """It takes the keywords that `KnowledgeBase.index` documents, from `name` to `moved`."""
    limits = {limit.name: given.pop(limit.name) for limit in fields(CrawlLimits) if limit.name in given}
    converted = {name: convert(given[name]) for name, convert in _CONVERSIONS.items() if given.get(name) is not None}
    return SourceOptions(**(given | converted), limits=CrawlLimits(**limits))
