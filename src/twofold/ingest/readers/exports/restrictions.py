"""Reads the groups of an export's row, and finds the values of a public row that are private."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.readers.access import near_groups
from twofold.ingest.readers.exports.columns import NotPages
from twofold.ingest.readers.exports.marks import closes_part, is_flag, is_private_name, is_segment, kind_of, word_of
from twofold.ingest.readers.exports.records import parsed
from twofold.ingest.readers.front_matter import BrokenFrontMatter
from twofold.records import Page
from twofold.stores.filters import canonical, group_names
from twofold.text.tables import column_named

_NO_SEGMENT = ("", "null", "none", "nan", "na", "everyone")


def groups_in_doubt(cause: str) -> BrokenFrontMatter:
    return BrokenFrontMatter(cause, "its groups are in doubt")


@lru_cache(maxsize=1024)
def is_groups(name: str) -> bool:
    return column_named([name], ["groups"]) is not None


@lru_cache(maxsize=1024)
def gives_groups(name: str) -> bool:
    return is_groups(name) or is_segment(name)


def maybe_groups(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values under a name such as `Group`. They are judged later, and only if they are in a page's metadata."""
    others = {name: value for name, value in values.items() if not gives_groups(name)}
    return {name: others[name] for name in near_groups(Page("", "", metadata=others)) if name in others}


@contextmanager
def failing_closed(has_groups: bool) -> Iterator[None]:
    """When a file with groups cannot be read, the part that broke may have changed them."""
    try:
        yield
    except (BrokenFrontMatter, NotPages):
        raise
    except InvalidInput as error:
        raise (groups_in_doubt(str(error)) if has_groups else error) from None


def groups_of(place: str, values: Mapping[str, Any]) -> tuple[str, ...]:
    """An empty cell restricts nothing. Anything else must plainly be names. Without groups, user segments stand in."""
    if nested := [name for name in values if _nests_groups(name) and values[name] not in ("", None)]:
        raise groups_in_doubt(f"{place} has {nested[0]}. Make groups a list of names at the top of the record")
    given = {name: value for name, value in values.items() if gives_groups(name) and value not in ("", None)}
    try:
        listed = {name: _split(value) if isinstance(value, str) else value for name, value in given.items()}
        groups = group_names([value for name, value in listed.items() if is_groups(name)])
        segments = group_names([value for name, value in listed.items() if not is_groups(name)])
    except ValueError:
        raise groups_in_doubt(f"the groups of {place} are not names. Separate names with commas") from None
    return groups or group_names([canonical(name) for name in segments if word_of(name) not in _NO_SEGMENT])


@lru_cache(maxsize=1024)
def _nests_groups(name: str) -> bool:
    """Exporters flatten keys and lists into names like `meta.groups`, `groups/0` and `groups[0]`."""
    return not is_groups(name) and any(map(is_groups, re.split(r"[./\[]", name)))


def _split(cell: str) -> Any:
    return json.loads(cell) if cell.startswith("[") else re.split(r"[,;|\n]", cell.strip(",;| "))


def private_names(place: str, values: Mapping[str, Any]) -> set[str]:
    """The values of a public row that are not public: those named so, and the parts that have a mark of their own."""
    paths = {name: name[: max(name.rfind("."), name.rfind("/")) + 1] for name in values if "." in name or "/" in name}
    closed = tuple(
        path
        for name, path in paths.items()
        if not kind_of(name) and _is_closed({name.removeprefix(path): values[name]})
    )
    return {
        name
        for name, value in values.items()
        if _holds_private(place, parsed(value))
        or name.startswith(closed)
        or (is_private_name(name) and not is_flag(value))
    }


def _is_closed(part: Mapping[str, Any]) -> bool:
    return any(closes_part(name, value) or (is_segment(name) and value) for name, value in part.items())


def _holds_private(place: str, value: Any) -> bool:
    if isinstance(value, list):
        # Every item is looked at, because any of them may have groups.
        verdicts = [_holds_private(place, inner) for inner in value]
        return any(verdicts)
    if not isinstance(value, dict):
        return False
    part = {str(key): inner for key, inner in value.items()}
    if any(is_groups(key) and inner for key, inner in part.items()):
        raise groups_in_doubt(f"{place} has groups within one of its values. Put them at the top of the record")
    return bool(private_names(place, part)) or _is_closed(part)
