"""Works out which Confluence pages inherit a read restriction, and for which the file cannot tell.

A reader must pass the restrictions of the page and of every one of its ancestors. The API gives each page only its own.
"""

from collections import defaultdict
from collections.abc import Iterable

from twofold.ingest.readers.exports.marks import column_key, word_of
from twofold.ingest.readers.exports.records import Values, flat, is_blank, parsed

_READERS = ("restrictionsreadrestrictionsuserresults", "restrictionsreadrestrictionsgroupresults")


class PageTree:
    def __init__(self, rows: Iterable[Values]) -> None:
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        restricted, described, placed = set(), set(), set()
        for row in map(_by_key, rows):
            ancestors = _ancestors(row)
            if ancestors is not None:
                placed.add(_id_of(row))
            for ancestor in ancestors or ():
                self._children[_id_of(ancestor)].add(_id_of(row))
                # The list under `ancestors` is complete, so its members need no list of their own.
                if "ancestors" in row:
                    placed.add(_id_of(ancestor))
            for page in (row, *(ancestors or ())):
                if any(not is_blank(page.get(key)) for key in _READERS):
                    restricted.add(_id_of(page))
                if _has_restrictions(page):
                    described.add(_id_of(page))
        self._below_restricted = self._descendants(restricted)
        self._below_unknown = self._descendants(self._children.keys() - (described & placed))

    def cause(self, row: Values) -> str:
        is_restricted = _id_of(_by_key(row)) in self._below_restricted
        return "it is below a page that is only for some readers" if is_restricted else ""

    def lacks(self, row: Values) -> str:
        """A page without restrictions is for the readers of its space, and no export says who those are."""
        page = _by_key(row)
        if not _has_restrictions(page):
            return "its Confluence read restrictions"
        if _ancestors(page) is None:
            return "its Confluence ancestors, whose restrictions it inherits"
        if _id_of(page) in self._below_unknown:
            return "the read restrictions of one of its Confluence ancestors"
        return "the permissions of its Confluence space"

    def _descendants(self, roots: Iterable[str]) -> set[str]:
        found: set[str] = set()
        waiting = list(roots)
        while waiting:
            children = self._children.get(waiting.pop(), set()) - found
            found |= children
            waiting += children
        return found


def _by_key(row: Values) -> Values:
    return {column_key(name): value for name, value in row.items()}


def _id_of(page: Values) -> str:
    return word_of(page.get("id"))


def _has_restrictions(page: Values) -> bool:
    """An empty list restricts nothing, but an empty cell means that the list was not asked for."""
    return all(page.get(key) not in (None, "") for key in _READERS)


def _ancestors(page: Values) -> list[Values] | None:
    """Version 1 of the API lists all of a page's ancestors, and version 2 names its parent. None means neither."""
    if isinstance(listed := parsed(page.get("ancestors")), list):
        return [_by_key(dict(flat(item))) if isinstance(item, dict) else {"id": item} for item in listed]
    if "parentid" in page:
        return [] if is_blank(page["parentid"]) else [{"id": page["parentid"]}]
    return None
