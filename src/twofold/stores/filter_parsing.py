"""Checks a filter as users write it, and turns it into the conditions of `filters.py`."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from twofold.errors import InvalidInput
from twofold.stores.filters import (
    DATE,
    PAGE_KEY,
    SOURCE_KEY,
    AnyOf,
    Axis,
    Between,
    Condition,
    Not,
    PagePrefix,
    VersionOrMissing,
    VersionRange,
    as_number,
    canonical,
    elements,
)
from twofold.text.folding import composed, spellings, storable
from twofold.text.versions import VERSION_KEY, is_numbered, sortable

Filter = Mapping[str, Any] | Sequence[Mapping[str, Any] | None]
_DAY = 86_400
# Engines refuse a query with about a thousand conditions.
_MOST_KEYS = 300
_BOUNDS = ("gt", "gte", "lt", "lte")
_BELOW_ALL_VERSIONS, _ABOVE_ALL_VERSIONS = " ", "~"
_NOT, _OR_MISSING = "not", "or_missing"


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


def version_preference(wanted: Filter | None) -> Callable[[str], bool]:
    """A test of whether `or_missing` names a version. A page's copy of it is shown before its copy with none."""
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
    values = list(elements(value))
    if any(element is None or isinstance(element, Mapping) for element in values):
        raise InvalidInput(f"The filter on {key} needs a value or a list of values, not {value!r}.")
    return spellings(*(storable(str(one) if key in (PAGE_KEY, SOURCE_KEY) else canonical(one)) for one in values))


def _between(key: str, bounds: Mapping[str, Any]) -> Between:
    low, high, axes = -math.inf, math.inf, set[Axis]()
    for operator, bound in bounds.items():
        axis, first = as_number(text := canonical(bound))
        if axis is None or first is None:
            raise InvalidInput(f"The range on {key} needs a number or a date like 2026-01-31, not {bound!r}.")
        axes.add(axis)
        # A date without a time stands for its whole day.
        last = math.nextafter(first + _DAY, -math.inf) if DATE.fullmatch(text) else first
        if operator in ("gt", "gte"):
            low = max(low, first if operator == "gte" else math.nextafter(last, math.inf))
        else:
            high = min(high, last if operator == "lte" else math.nextafter(first, -math.inf))
    if len(axes) > 1:
        raise InvalidInput(f"The range on {key} mixes a number and a date. Use one kind for both ends.")
    return Between(key, axes.pop(), low, high)
