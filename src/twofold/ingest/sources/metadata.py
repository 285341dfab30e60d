"""The metadata that is given for a whole source."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.pages import checked
from twofold.ingest.readers.access import take_groups
from twofold.ingest.readers.publication import draft_reason, private_reason
from twofold.records import Page


def source_metadata(given: Mapping[str, Any]) -> dict[str, Any]:
    """As plain JSON. What looks as if it restricts the pages is refused, since metadata restricts nothing."""
    if not isinstance(given, Mapping) or not all(isinstance(key, str) and key.strip() for key in given):
        raise InvalidInput("A source's metadata is names with values, such as product=hub.")
    page = checked(Page("source", "", metadata=given))
    try:
        restricts = bool(
            take_groups(dict(page.metadata)) or private_reason(page.metadata) or draft_reason(page.metadata)
        )
    except InvalidInput:
        restricts = True
    if restricts:
        raise InvalidInput("A source's metadata cannot restrict its pages. Use --group, or groups= in Python.")
    return {key: value for key, value in page.metadata.items() if value is not None}


def with_metadata(page: Page, metadata: Mapping[str, Any]) -> Page:
    """A page's own value wins."""
    added = {key: value for key, value in metadata.items() if page.metadata.get(key) in (None, "")}
    return replace(page, metadata={**page.metadata, **added}) if added else page
