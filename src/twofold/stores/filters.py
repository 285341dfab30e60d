"""What one search may see: its filter and groups. Also normalises metadata values, so that all stores agree on them."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

from twofold.errors import InvalidInput
from twofold.records import AllGroups
from twofold.text.folding import composed, spellings, storable
from twofold.text.versions import VERSION_KEY, is_numbered, sortable

Axis = Literal["number", "date"]
Filter = Mapping[str, Any] | Sequence[Mapping[str, Any] | None]
PAGE_KEY = "$page"
# The name of a page's source. It is empty for a page that a program added.
SOURCE_KEY = "$source"
_DAY = 86_400
# Engines refuse a query with about a thousand conditions.
_MOST_KEYS = 300
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_BOUNDS = ("gt", "gte", "lt", "lte")
_BELOW_ALL_VERSIONS, _ABOVE_ALL_VERSIONS = " ", "~"
_NOT, _OR_MISSING = "not", "or_missing"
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
        for value in _elements(values):
            if isinstance(value, Mapping):
                yield from facets(value, f"{above}{name}.")
            elif value is not None:
                yield Facet(composed(f"{above}{name}"), composed(canonical(value)), *_as_number(canonical(value)))


def group_names(groups: object) -> tuple[str, ...]:
    """`"hr"` is `["hr"]`. Anything that is not plainly a name is refused, so that permissions fail closed."""
    names = [] if groups is None else list(_elements(groups))
    # SQLite ends a listed text at a NUL, which would make it another group's name.
    if not all(
        isinstance(name, str | int | float) and str(name).strip() and str(name) == storable(str(name)) for name in names
    ):
        raise InvalidInput(f"groups must be a name or a list of names, not {groups!r}.")
    return tuple(sorted({str(name).strip() for name in names}))


def parse_filter(wanted: Filter | None) -> tuple[Condition, ...]:
    """Turn a filter, or a list of filters that must all hold, into conditions."""
    filters = wanted if isinstance(wanted, list | tuple) else [wanted]
    if not all(isinstance(one, Mapping | None) for one in filters):
        raise InvalidInput('A filter maps keys to values, as in {"team": "billing"}.')
    entries = [entry for one in filters if isinstance(one, Mapping) for entry in one.items()]
    if len(entries) > _MOST_KEYS:
        raise InvalidInput(f"A filter has at most {_MOST_KEYS} keys. One key can take a long list of values.")
    try:
        return tuple(one for key, value in entries for one in _conditions(composed(str(key)), value))
    except RecursionError:
        raise InvalidInput("The filter is nested too deeply. A key takes a value, a list or a range.") from None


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


def version_preference(wanted: Filter | None) -> Callable[[str], bool]:
    """Tells whether `or_missing` names a version. A page's copy of that version is shown before its copy with none."""
    conditions = [condition for condition in parse_filter(wanted) if isinstance(condition, VersionOrMissing)]
    chosen = {text.lower() for condition in conditions for text in condition.texts}
    return lambda version: bool(chosen) and canonical(version).lower() in chosen


def _conditions(key: str, value: Any) -> list[Condition]:
    if key == VERSION_KEY and isinstance(value, Mapping) and _OR_MISSING in value:
        if len(value) > 1:
            raise InvalidInput(f"The filter on {key} cannot have another operator beside {_OR_MISSING}.")
        return [VersionOrMissing(key, _version_texts(value[_OR_MISSING]))]
    if not isinstance(value, Mapping) or _NOT not in value:
        return [_condition(key, value)]
    negation = Not(_condition(key, value[_NOT]))
    others = {operator: operand for operator, operand in value.items() if operator != _NOT}
    return [_condition(key, others), negation] if others else [negation]


def _condition(key: str, value: Any) -> AnyOf | Between | VersionRange | PagePrefix:
    if key != storable(key):
        raise InvalidInput(f"A filter's key must be text, not {key!r}.")
    if key.startswith("$") and key not in (PAGE_KEY, SOURCE_KEY):
        raise InvalidInput(f"Unknown filter operator {key}. Filter by a metadata key, {PAGE_KEY} or {SOURCE_KEY}.")
    if not isinstance(value, Mapping):
        return AnyOf(key, _version_texts(value) if key == VERSION_KEY else _texts(key, value))
    if key == SOURCE_KEY:
        raise InvalidInput(f"The filter on {key} takes a source's name, a list of names, or {_NOT}.")
    known = ("prefix",) if key == PAGE_KEY else _BOUNDS
    if _NOT in value:
        raise InvalidInput(f"The filter on {key} has a {_NOT} within a {_NOT}. Leave both out.")
    if unknown := [str(operator) for operator in value if operator not in known] or ([] if value else ["{}"]):
        raise InvalidInput(f"Unknown filter operator {unknown[0]} on {key}. Use {', '.join((*known, _NOT))}.")
    if key == VERSION_KEY and all(is_numbered(canonical(bound)) for bound in value.values()):
        return _version_range(value)
    return PagePrefix(_texts(key, value["prefix"])) if key == PAGE_KEY else _between(key, value)


def _version_texts(value: Any) -> tuple[str, ...]:
    """The pages in `v2/` have the version 2."""
    texts = _texts(VERSION_KEY, value)
    return texts + tuple(canonical(text[1:]) for text in texts if re.match(r"[vV]\d", text))


def _version_range(bounds: Mapping[str, Any]) -> VersionRange:
    """No sortable version contains a space, so appending one gives the least text that follows the bound."""
    start, stop = _BELOW_ALL_VERSIONS, _ABOVE_ALL_VERSIONS
    for operator, bound in bounds.items():
        edge = sortable(canonical(bound)) + (" " if operator in ("gt", "lte") else "")
        if operator in ("gt", "gte"):
            start = max(start, edge)
        else:
            stop = min(stop, edge)
    return VersionRange(start, stop)


def _texts(key: str, value: Any) -> tuple[str, ...]:
    values = list(_elements(value))
    if any(element is None or isinstance(element, Mapping) for element in values):
        raise InvalidInput(f"The filter on {key} needs a value or a list of values, not {value!r}.")
    return spellings(*(storable(str(one) if key in (PAGE_KEY, SOURCE_KEY) else canonical(one)) for one in values))


def _between(key: str, bounds: Mapping[str, Any]) -> Between:
    low, high, axes = -math.inf, math.inf, set[Axis]()
    for operator, bound in bounds.items():
        axis, first = _as_number(text := canonical(bound))
        if axis is None or first is None:
            raise InvalidInput(f"The range on {key} needs a number or a date like 2026-01-31, not {bound!r}.")
        axes.add(axis)
        # A date without a time stands for its whole day.
        last = math.nextafter(first + _DAY, -math.inf) if _DATE.fullmatch(text) else first
        if operator in ("gt", "gte"):
            low = max(low, first if operator == "gte" else math.nextafter(last, math.inf))
        else:
            high = min(high, last if operator == "lte" else math.nextafter(first, -math.inf))
    if len(axes) > 1:
        raise InvalidInput(f"The range on {key} mixes a number and a date. Use one kind for both ends.")
    return Between(key, axes.pop(), low, high)


def _as_number(text: str) -> tuple[Axis | None, float | None]:
    if _NUMBER.fullmatch(text):
        return "number", float(text)
    try:
        moment = datetime.fromisoformat(text) if _DATE.match(text) else None
    except ValueError:
        moment = None
    return ("date", moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) if moment else (None, None)


def _elements(value: Any) -> Iterable[Any]:
    return (inner for element in value for inner in _elements(element)) if isinstance(value, _LISTS) else (value,)
