"""Finds the folders and collections that a JSON file lists beside its articles, and that the articles name by id."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.readers.exports.marks import column_key, kind_of, word_of
from twofold.ingest.readers.exports.records import TOO_DEEP, Values, flat, is_blank
from twofold.ingest.readers.exports.restrictions import gives_groups
from twofold.ingest.readers.limits import DEEPEST_JSON

_KIND = "(folder|collection|section|categor|space)"
# The key of a list of containers, such as `sub_folders`, and a key that names one, such as `parent_folder_id`.
_LISTING = re.compile(rf"(?:sub|child)?{_KIND}(?:s|y|ies)?")
_REFERENCE = re.compile(rf"(?:folder)?(?:parent)?{_KIND}y?id")


class Containers:
    def __init__(self, document: Any = None) -> None:
        # The marks, groups and references of each container, by its kind and id. A file may describe one twice.
        self._by_id: defaultdict[tuple[str, str], list[Values]] = defaultdict(list)
        self._collect(document, "")

    def above(self, levels: Sequence[Values]) -> list[Values]:
        """The containers that these values name, and the containers of those in turn."""
        if not self._by_id:
            return []
        found: list[Values] = []
        seen: set[tuple[str, str]] = set()
        for _ in range(DEEPEST_JSON):
            named = {reference for values in levels for reference in _references(values).values()} - seen
            if not named:
                return found
            seen |= named
            levels = [values for reference in sorted(named) for values in self._by_id.get(reference, ())]
            found += levels
        raise InvalidInput(TOO_DEEP)

    def lacks_parent_folder(self, levels: Sequence[Values]) -> bool:
        """Whether a subfolder among these values names a parent whose visibility is not in the file."""
        for values in levels:
            for name, reference in _references(values).items():
                is_known = any("visibility" in parent for parent in self._by_id.get(reference, ()))
                if column_key(name).endswith("parentfolderid") and not is_known:
                    return True
        return False

    def _collect(self, value: Any, kind: str) -> None:
        if isinstance(value, list):
            for item in value:
                self._collect(item, kind)
        elif isinstance(value, dict):
            if "id" in value:
                self._add(value, kind)
                kind = ""
            for key, inner in value.items():
                if isinstance(inner, dict | list):
                    listing = _LISTING.fullmatch(column_key(key))
                    # A wrapper without an id passes its kind on, as in {"collections": {"items": [...]}}.
                    self._collect(inner, listing[1] if listing else kind if key in ("items", "results", "data") else "")

    def _add(self, value: dict[str, Any], kind: str) -> None:
        kinds = [kind] if kind else []
        # Without a key that says what it is, a record with a visibility and no container of its own may be one.
        if not kind and "visibility" in value and not {"folderid", "collectionid"} & set(map(column_key, value)):
            kinds = ["folder", "collection"]
        for own_kind in kinds:
            kept = {name: inner for name, inner in flat(value) if _governs(name)}
            descriptions = self._by_id[own_kind, word_of(value["id"])]
            if kept not in descriptions[-3:]:
                descriptions.append(kept)


def _governs(name: str) -> bool:
    return bool(kind_of(name) or gives_groups(name) or _REFERENCE.fullmatch(column_key(name)))


def _references(values: Values) -> dict[str, tuple[str, str]]:
    """The kind and id of the container that each column names."""
    matches = ((name, _REFERENCE.fullmatch(column_key(name))) for name in values if name[-2:].lower() == "id")
    return {name: (match[1], word_of(values[name])) for name, match in matches if match and not is_blank(values[name])}
