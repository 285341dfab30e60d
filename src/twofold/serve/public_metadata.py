"""Decides which metadata a public key may see, filter by and count by.

Front matter and exports often hold fields that the site never shows, such as an author's email address.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from twofold import Forbidden, Response
from twofold.kb import PublicPolicy
from twofold.records import Facets
from twofold.search.request import facet_keys
from twofold.text.folding import composed

_ALWAYS_PUBLIC = frozenset({"version", "language", "product", "category", "tags", "$page", "$source"})


class PublicMetadata:
    """Lasts for one request. A nested key is written `outer.inner`, as in a filter."""

    def __init__(self, read_policy: Callable[[], PublicPolicy], own_filter: Mapping[str, Any] | None) -> None:
        self._read_policy = read_policy
        self._own_keys = set(_filter_keys(own_filter))

    @cached_property
    def policy(self) -> PublicPolicy:
        """It may cost a round trip to the store, so it is read only when needed, and at most once."""
        return self._read_policy()

    def check(self, options: Mapping[str, Any]) -> None:
        """Refuse a request that filters or counts by any other key, whether or not a page has that key."""
        named = [*_filter_keys(options.get("filter")), *facet_keys(options.get("facets") or options.get("keys"))]
        for key in named:
            if not self._allows(key):
                raise Forbidden(
                    f"A public key cannot filter or count by {key!r}. "
                    "If everyone may see that metadata, add it to the setting public_metadata."
                )

    def in_response(self, response: Response) -> Response:
        hits = [replace(hit, metadata=self.in_page(hit.metadata)) for hit in response.results]
        return replace(response, results=hits)

    def in_facets(self, facets: Facets) -> Facets:
        return {key: counts for key, counts in facets.items() if self._allows(key)}

    def in_page(self, metadata: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        """The public part of a page's metadata."""
        shown = {}
        for name, value in metadata.items():
            for public_part in self._public_part(prefix + name, value):
                shown[name] = public_part
        return shown

    def _public_part(self, key: str, value: Any) -> Iterator[Any]:
        """Yields what may be shown of a value, or nothing. A value of None can be shown, so it cannot mean nothing."""
        if isinstance(value, Mapping) and value:
            if inner := self.in_page(value, f"{key}."):
                yield inner
        elif isinstance(value, list) and value:
            if elements := [part for element in value for part in self._public_part(key, element)]:
                yield elements
        elif self._allows(key):
            yield value

    def _allows(self, key: str) -> bool:
        """Only the setting also opens the keys nested in one: `category` must not open an export's `category.owner`."""
        key = composed(key)
        if key in _ALWAYS_PUBLIC or key in self._own_keys or key in self.policy.source_keys:
            return True
        added = map(composed, self.policy.settings.public_metadata)
        return any(key == name or key.startswith(f"{name}.") for name in added)


def _filter_keys(wanted: Any) -> list[str]:
    """The keys of a filter, or of a list of filters. The search itself refuses anything that is neither."""
    filters = wanted if isinstance(wanted, list | tuple) else [wanted]
    return [composed(str(key)) for one in filters if isinstance(one, Mapping) for key in one]
