"""Gives a page the groups of the restricted page that it takes the place of."""

from collections.abc import Callable, Iterator, Mapping

from twofold.errors import InvalidInput
from twofold.ingest.indexer import Indexer
from twofold.ingest.sources.shingles import SketchIndex
from twofold.ingest.sources.web.copies import OWN_GROUPS, Copies
from twofold.ingest.sources.web.documents import Document, read_document
from twofold.ingest.sources.web.fetching import Reply
from twofold.ingest.sources.web.frontier import Ledger
from twofold.ingest.sources.web.hiding import is_login
from twofold.ingest.sources.web.restricted import Trace, Traces, shingles_of
from twofold.ingest.sources.web.sites import all_sites, pin_groups
from twofold.ingest.sources.web.urls import Area
from twofold.records import Page


class Inheriting:
    def __init__(self, indexer: Indexer, copies: Copies, ledger: Ledger, ask: Callable[[str], Reply | None]) -> None:
        """`ask` fetches a URL, or gives None for one that this crawl may not fetch."""
        self._indexer, self._copies, self._ledger, self._ask = indexer, copies, ledger, ask
        every = (Traces(indexer, site.name).by_page for site in all_sites(indexer))
        self._traces = {page: trace for traces in every for page, trace in traces.items()}
        self._index = SketchIndex((page, trace.sketch) for page, trace in self._traces.items())
        self._verdicts: dict[str, bool] = {}

    def apply(self, changed: Mapping[str, Document]) -> None:
        """Before the documents are stored, so that they are never seen without the groups."""
        if not self._traces:
            return
        copies, pins, moved = self._copies, {}, self._moved()
        for place, document in changed.items():
            page, groups = document.page, copies.groups_of(place, document.page)
            earlier = [moved[place]] if place in moved else self._earlier(place, page, groups)
            before, trace = next(iter(earlier), ("", None))
            if trace and trace.groups != groups and not page.metadata.get(OWN_GROUPS):
                pins[place] = trace.groups
                way_on = "Crawl this site with --public to lift them"
                self._indexer.warn(page.id, f"It takes the place of {before}, and keeps its groups. {way_on}")
        if pins:
            copies.site = pin_groups(self._indexer, copies.site, pins)
            for other in copies.others:
                other.follow_setup()

    def _moved(self) -> dict[str, tuple[str, Trace]]:
        """The new places that restricted pages redirect to."""
        copies, moved = self._copies, {}
        for place, entry in self._ledger.entries.items():
            if entry.target is not None and (trace := self._traces.get(page := copies.site.page_id(place))):
                end = self._ledger.hops_from(place)[-1]
                if end not in copies.digests and not is_login(copies.site.area.url_of(end)):
                    moved[end] = page, trace
        return moved

    def _earlier(self, place: str, page: Page, groups: list[str]) -> Iterator[tuple[str, Trace]]:
        for before in self._index.candidates(text := shingles_of(page)):
            trace = self._traces[before]
            if not trace.is_in(text) or before == page.id or trace.url == page.url or trace.groups == groups:
                continue
            old = self._copies.page(place)
            if not (old and trace.is_in(shingles_of(old))) and self._has_vanished(trace):
                yield before, trace

    def _has_vanished(self, trace: Trace) -> bool:
        """While the restricted page is still there, the other is a copy that the site chose to publish."""
        if trace.url not in self._verdicts:
            reply = None if trace.is_gone else self._ask(trace.url)
            self._verdicts[trace.url] = trace.is_gone if reply is None else not self._still_serves(reply, trace)
        return self._verdicts[trace.url]

    def _still_serves(self, reply: Reply, trace: Trace) -> bool:
        if reply.trouble:
            return reply.status in (401, 403) or is_login(reply.location)
        area = Area(self._copies.site.area.origin)
        try:
            return trace.is_in(shingles_of(read_document(reply, "old", area.place_of(trace.url) or "", area).page))
        except InvalidInput:
            return False
