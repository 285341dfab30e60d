"""Marks the parts of a config that only running it would give."""

from collections.abc import Mapping
from typing import Any

# In a list, this stands for the items that only running the config would give.
COMPUTED = None
# In a list, this says that it has the items of every branch of a condition, of which only one applies.
CONDITIONAL = ""
# The settings of a script that leave files out. Settings that come from another file may have any of these.
EXCLUDING_KEYS = ("exclude_patterns", "srcExclude", "exclude")
# All the settings of a script that say which files are published.
SELECTING_KEYS = (*EXCLUDING_KEYS, "include_patterns", "include", "onlyIncludeVersions")


class FromEnvironment(str):
    """The default, possibly empty, of a value that an environment variable gives when the site is built."""


def concatenated(first: Any, second: Any) -> list[Any] | None:
    """Two lists joined, without repeats. A side that is no list counts as computed."""
    if not isinstance(first, list) and not isinstance(second, list):
        return COMPUTED
    items = (item for side in (first, second) for item in (side if isinstance(side, list) else [COMPUTED]))
    return list(dict.fromkeys(item if isinstance(item, str) else COMPUTED for item in items))


def mark_as_computed(settings: dict[str, Any], key: str) -> None:
    """The items that are already known stay in the list."""
    settings[key] = concatenated(settings.get(key), COMPUTED)


def computed_selection(settings: Mapping[str, Any], *keys: str) -> str:
    """Says that only running the config would give the list of files in one of these settings, or else is empty."""
    for key in keys:
        value = settings.get(key, [])
        items = value if isinstance(value, list) else [value]
        if any(item is COMPUTED or isinstance(item, FromEnvironment) for item in items):
            return f"computes or imports its {key}"
    return ""
