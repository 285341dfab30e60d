"""The crawl frontier: every known path of a site, and what the current pass over them has found."""

from collections import Counter, deque
from dataclasses import dataclass, field, replace
from enum import StrEnum

from twofold.ingest.sources.web.urls import is_asset, is_endless
from twofold.stores.protocol import Records, update_record
from twofold.stores.schema import Schema
from twofold.wording import counted

MOST_PATHS = 200_000
MOST_QUERIES = 250


class State(StrEnum):
    WAITING = "waiting"
    LIVE = "live"  # A good page, stored as the site has it now.
    DOUBTFUL = "doubtful"  # Nothing usable came, so a stored copy stays.
    CLOSED = "closed"  # Refused, or no longer readable, so a stored copy is withheld.
    UNLISTED = "unlisted"  # Its author took it out of search, so it is stored hidden.
    GONE = "gone"
    MOVED = "moved"  # A stored copy goes once `target` is live.


class Relation(StrEnum):
    """How a path belongs to its host."""

    FRAME = "frame"
    LINK = "link"  # It was first found by a link of its host. That counts only if the host is in a frame.
    TWIN = "twin"


@dataclass
class Entry:
    """`etag` and `modified` belong to the content with this `fingerprint`. `hops` counts redirects.

    `cause` says why the path is closed or unlisted, or why a page that redirects to it is closed.
    The fields from `host` on are kept by `hosts.py`.
    """

    depth: int
    hops: int = 0
    state: str = State.WAITING
    target: str | None = None
    fingerprint: str = ""
    etag: str = ""
    modified: str = ""
    cause: str = ""
    host: str | None = None
    relation: str = ""
    # The summary of what it took from its hosts when it was last read.
    inherited: str = ""
    # Whether an open page outside any frame has linked to it.
    is_linked: bool = False
    # What the page said when it was last read: its own groups, why it is no hit, and its frames and markdown twin.
    groups: list[str] = field(default_factory=list)
    restriction: str = ""
    frames: list[str] = field(default_factory=list)
    twin: str | None = None


_ENTRY = Schema(
    Entry,
    *("depth", "hops", "state", "target", "fingerprint", "etag", "modified", "cause"),
    *("host", "relation", "inherited", "is_linked", "groups", "restriction", "frames", "twin"),
)


class Frontier:
    """A pass asks for every known path, so the links of a page that answers 304 need not be kept."""

    def __init__(self, records: Records, name: str, config: str, max_depth: int) -> None:
        """`config` is a digest of what decides which links are followed. When it changes, every page is read anew."""
        self._records, self._record, self._config, self._max_depth = records, f"site:{name}", config, max_depth
        saved = records.record(self._record) or {}
        self.is_new = not saved
        # Rows from before a field was added are shorter.
        rows = ((path, zip(_ENTRY.fields, row, strict=False)) for path, *row in saved.get("places", ()))
        self.entries = {path: _ENTRY.from_json(dict(fields)) for path, fields in rows}
        if saved.get("recipe") != config:
            hosts = {entry.host for entry in self.entries.values()}
            self.entries = {
                path: replace(entry, hops=0, state=State.WAITING, target=None, fingerprint="", cause="")
                for path, entry in self.entries.items()
                if entry.depth <= max_depth or path in hosts
            }
        if all(entry.state != State.WAITING for entry in self.entries.values()):
            for entry in self.entries.values():
                entry.state, entry.target = State.WAITING, None
        self.queue: deque[str] = deque(path for path, entry in self.entries.items() if entry.state == State.WAITING)
        self._queries = Counter(path.partition("?")[0] for path in self.entries if "?" in path)

    def add(self, path: str, depth: int, hops: int = 0, is_seed: bool = False) -> str:
        """Queue a new path, or name the limit that keeps it out. A seed comes from the user, a sitemap or the store."""
        if entry := self.entries.get(path):
            entry.depth = min(entry.depth, depth)
            return ""
        stem, has_query, _ = path.partition("?")
        if is_asset(path):
            return ""
        if depth > self._max_depth:
            return f"it is more than {counted(self._max_depth, 'link')} from the start. Raise --max-depth"
        if len(self.entries) >= MOST_PATHS:
            return f"the site has over {MOST_PATHS:,} addresses. Crawl its sections one by one"
        if is_endless(path) or (has_query and not is_seed and self._queries[stem] >= MOST_QUERIES):
            return "it looks like a link trap"
        self._queries[stem] += bool(has_query)
        self.entries[path] = Entry(depth, hops)
        self.queue.append(path)
        return ""

    def prioritise(self, path: str) -> None:
        if path in self.queue:
            self.queue.remove(path)
            self.queue.appendleft(path)

    def hops_from(self, path: str | None) -> list[str]:
        """The path, and each one that it redirects to in turn."""
        passed: list[str] = []
        while path is not None and path not in passed and (entry := self.entries.get(path)):
            passed.append(path)
            path = entry.target
        return passed

    def leads_to_live(self, path: str | None) -> bool:
        return any(self.entries[hop].state == State.LIVE for hop in self.hops_from(path))

    def save(self) -> None:
        rows = [[path, *_ENTRY.to_row(entry)] for path, entry in self.entries.items()]
        update_record(self._records, self._record, lambda _: {"recipe": self._config, "places": rows})

    def clear(self) -> None:
        update_record(self._records, self._record, lambda _: {})
