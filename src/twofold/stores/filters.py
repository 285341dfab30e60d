"""What one search may see: its filter and groups. Also normalises metadata values, so that all stores agree on them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

from twofold.errors import InvalidInput
from twofold.records import AllGroups
from twofold.text.folding import composed, storable
from twofold.text.versions import VERSION_KEY, sortable

Axis = Literal["number", "date"]
PAGE_KEY = "$page"
# The name of a page's source. It is empty for a page that a program added.
SOURCE_KEY = "$source"
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LISTS = (list, tuple, set, frozenset)


class Facet(NamedTuple):
    """One value of a page's metadata. A number or a date also has an `axis`, and a `number` for range filters."""

    key: str
    text: str
    axis: Axis | None
    number: float | None

    @property
    def sortable_version(self) -> str:
        """What a `VersionRange` compares. It is empty unless this is a numbered value of the key `version`."""
        return sortable(self.text) if self.key == VERSION_KEY else ""


@dataclass(frozen=True)
class AnyOf:
    key: str
    texts: tuple[str, ...]


@dataclass(frozen=True)
class VersionOrMissing(AnyOf):
    """Also holds for a page that has no version. `with_missing_version_spelled_out` puts that in a store's terms."""


@dataclass(frozen=True)
class Between:
    """Both ends are included."""

    key: str
    axis: Axis
    low: float
    high: float


@dataclass(frozen=True)
class VersionRange:
    """Holds if a page's `version` has a sortable form from `start` up to, but not including, `stop`."""

    start: str
    stop: str

    def includes(self, version: str) -> bool:
        return self.start <= sortable(version) < self.stop


@dataclass(frozen=True)
class PagePrefix:
    prefixes: tuple[str, ...]


@dataclass(frozen=True)
class Not:
    """Holds wherever its condition does not, so also for a page that lacks the key."""

    condition: AnyOf | Between | VersionRange | PagePrefix


@dataclass(frozen=True)
class Either:
    """Holds if any of its conditions does."""

    conditions: tuple["Condition", ...]


Condition = AnyOf | Between | VersionRange | PagePrefix | Not | Either


@dataclass(frozen=True)
class Scope:
    """A chunk is visible when every part agrees. The default sees the listed pages that have no groups.

    An unlisted page is visible if `hide_junk` is off or it is in `kept_pages`. An unpublished page is visible only if
    it is in `kept_pages`. A withheld page is never visible.
    """

    conditions: tuple[Condition, ...] = ()
    groups: tuple[str, ...] | AllGroups = ()
    hide_junk: bool = True
    kept_pages: tuple[str, ...] = ()
    min_tokens: int = 0
    excluded_phrases: tuple[tuple[str, ...], ...] = ()

    @cached_property
    def digest(self) -> bytes:
        """A key for caches, which then need not keep a filter's long lists of values."""
        return blake2b(repr(self).encode(), digest_size=16).digest()

    @property
    def permitted(self) -> "Scope":
        """Without the parts that only tidy the results. A filter stays, as a public key's keeps pages from it."""
        return Scope(self.conditions, self.groups, hide_junk=False, kept_pages=self.kept_pages)


def canonical(value: object) -> str:
    """`2`, `2.0` and `"2"` are one value, and so are `True` and `"true"`."""
    text = value.isoformat() if isinstance(value, date) else str(value)
    if text.lower() in ("true", "false"):
        return text.lower()
    return text.removesuffix(".0") if re.fullmatch(r"-?\d+\.0", text) else text


def facets(metadata: Mapping[str, Any], above: str = "") -> Iterator[Facet]:
    """A list gives a facet for each element, and a nested key is written `outer.inner`."""
    for name, values in metadata.items():
        if f"{above}{name}" == SOURCE_KEY:  # A page cannot choose its source.
            continue
        for value in elements(values):
            if isinstance(value, Mapping):
                yield from facets(value, f"{above}{name}.")
            elif value is not None:
                yield Facet(composed(f"{above}{name}"), composed(canonical(value)), *as_number(canonical(value)))


def group_names(groups: object) -> tuple[str, ...]:
    """`"hr"` is `["hr"]`. Anything that is not plainly a name is refused, so that permissions fail closed."""
    names = [] if groups is None else list(elements(groups))
    # SQLite ends a listed text at a NUL, which would make it another group's name.
    if not all(
        isinstance(name, str | int | float) and str(name).strip() and str(name) == storable(str(name)) for name in names
    ):
        raise InvalidInput(f"groups must be a name or a list of names, not {groups!r}.")
    return tuple(sorted({str(name).strip() for name in names}))


def with_versions_listed(condition: Condition, old_versions: Callable[[], list[str] | None]) -> Condition:
    """Turn a range of versions into a list, for a generation of format 1 or 2, which stores no sortable versions.

    `old_versions` gives all the versions of such a generation, and None for any other. The list cannot go stale,
    because a write migrates the generation first.
    """
    tested = condition.condition if isinstance(condition, Not) else condition
    if not isinstance(tested, VersionRange) or (versions := old_versions()) is None:
        return condition
    listed = AnyOf(VERSION_KEY, tuple(filter(tested.includes, versions)))
    return Not(listed) if isinstance(condition, Not) else listed


def with_missing_version_spelled_out(condition: Condition, all_versions: Callable[[], list[str]]) -> Condition:
    """Not every store can test whether a page has a key. A page has no version if it has none of `all_versions`."""
    if not isinstance(condition, VersionOrMissing):
        return condition
    return Either((AnyOf(VERSION_KEY, condition.texts), Not(AnyOf(VERSION_KEY, tuple(sorted(all_versions()))))))


def as_number(text: str) -> tuple[Axis | None, float | None]:
    if _NUMBER.fullmatch(text):
        return "number", float(text)
    try:
        moment = datetime.fromisoformat(text) if DATE.match(text) else None
    except ValueError:
        moment = None
    return ("date", moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) if moment else (None, None)


def elements(value: Any) -> Iterable[Any]:
    return (inner for element in value for inner in elements(element)) if isinstance(value, _LISTS) else (value,)
