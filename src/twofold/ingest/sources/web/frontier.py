"""Every place that a site is known to have, and what the current pass over them has found."""

from collections import Counter, deque
from dataclasses import dataclass
from enum import StrEnum

from twofold.ingest.sources.web.urls import is_asset, is_endless
from twofold.stores.protocol import Records, update_record
from twofold.stores.schema import Schema

MOST_PLACES = 200_000
MOST_QUERIES = 250


class State(StrEnum):
    WAITING = "waiting"
    LIVE = "live"  # A good page, stored as the site has it now.
    DOUBTFUL = "doubtful"  # Nothing usable came, so a stored copy stays.
    CLOSED = "closed"  # Refused, or no longer readable, so a stored copy is withheld.
    UNLISTED = "unlisted"  # Its author took it out of search, so it is stored hidden.
    GONE = "gone"
    MOVED = "moved"  # A stored copy goes once `target` is live.


@dataclass
class Entry:
    """The validators are those of the content with this `fingerprint`.

    `cause` says why the place is closed or unlisted, or why a page that redirects to it is closed.
    """

    depth: int
    hops: int = 0
    state: str = State.WAITING
    target: str | None = None
    fingerprint: str = ""
    etag: str = ""
    modified: str = ""
    cause: str = ""


_ENTRY = Schema(Entry, "depth", "hops", "state", "target", "fingerprint", "etag", "modified", "cause")


class Ledger:
    """A pass asks for every known place, so the links of a page that answers 304 need not be kept."""

    def __init__(self, records: Records, name: str, recipe: str, max_depth: int) -> None:
        """`recipe` covers whatever decides which links are followed. Under another, every page is read anew."""
        self._records, self._record, self._recipe, self._max_depth = records, f"site:{name}", recipe, max_depth
        saved = records.record(self._record) or {}
        self.is_new = not saved
        # Rows from before a field was added are shorter.
        rows = ((place, zip(_ENTRY.fields, row, strict=False)) for place, *row in saved.get("places", ()))
        self.entries = {place: _ENTRY.from_json(dict(fields)) for place, fields in rows}
        if saved.get("recipe") != recipe:
            self.entries = {place: Entry(one.depth) for place, one in self.entries.items() if one.depth <= max_depth}
        if all(entry.state != State.WAITING for entry in self.entries.values()):
            for entry in self.entries.values():
                entry.state, entry.target = State.WAITING, None
        self.queue = deque(place for place, entry in self.entries.items() if entry.state == State.WAITING)
        self._queries = Counter(place.partition("?")[0] for place in self.entries if "?" in place)

    def add(self, place: str, depth: int, hops: int = 0, is_vouched: bool = False) -> str:
        """Queue a place unless it is known, or name the limit that keeps it out."""
        if entry := self.entries.get(place):
            entry.depth = min(entry.depth, depth)
            return ""
        path, has_query, _ = place.partition("?")
        if is_asset(place):
            return ""
        if depth > self._max_depth:
            return f"it is more than {self._max_depth} links from the start. Raise --max-depth"
        if len(self.entries) >= MOST_PLACES:
            return f"the site has over {MOST_PLACES:,} addresses. Crawl its sections one by one"
        if is_endless(place) or (has_query and not is_vouched and self._queries[path] >= MOST_QUERIES):
            return "it looks like a link trap"
        self._queries[path] += bool(has_query)
        self.entries[place] = Entry(depth, hops)
        self.queue.append(place)
        return ""

    def hurry(self, place: str) -> None:
        if place in self.queue:
            self.queue.remove(place)
            self.queue.appendleft(place)

    def hops_from(self, place: str | None) -> list[str]:
        """The place, and each one that it leads to in turn."""
        passed: list[str] = []
        while place is not None and place not in passed and (entry := self.entries.get(place)):
            passed.append(place)
            place = entry.target
        return passed

    def leads_to_live(self, place: str | None) -> bool:
        return any(self.entries[hop].state == State.LIVE for hop in self.hops_from(place))

    def save(self) -> None:
        rows = [[place, *_ENTRY.to_row(entry)] for place, entry in self.entries.items()]
        update_record(self._records, self._record, lambda _: {"recipe": self._recipe, "places": rows})

    def clear(self) -> None:
        update_record(self._records, self._record, lambda _: {})
