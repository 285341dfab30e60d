"""Gives a page the groups of the restricted page that it takes the place of."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from twofold.errors import InvalidInput
from twofold.ingest.sources.shingles import SketchIndex
from twofold.ingest.sources.web.copies import OWN_GROUPS, Copies
from twofold.ingest.sources.web.documents import Document, read_document
from twofold.ingest.sources.web.fetching import Reply
from twofold.ingest.sources.web.frontier import Frontier
from twofold.ingest.sources.web.signatures import Signature, Signatures, shingles_of
from twofold.ingest.sources.web.sites import all_sites
from twofold.ingest.sources.web.urls import Area, is_login
from twofold.records import Page


class Inheritance:
    def __init__(self, copies: Copies, frontier: Frontier, ask: Callable[[str], Reply | None]) -> None:
        """`ask` fetches a URL, or gives None for one that this crawl may not fetch."""
        self._copies, self._frontier, self._ask = copies, frontier, ask
        every = (Signatures(copies.indexer, site.name).by_page for site in all_sites(copies.indexer))
        self._signatures = {page: signature for signatures in every for page, signature in signatures.items()}
        self._index = SketchIndex((page, signature.sketch) for page, signature in self._signatures.items())
        self._is_gone: dict[str, bool] = {}

    def apply(self, changed: Mapping[str, Document]) -> None:
        """Before the documents are stored, so that they are never seen without the groups."""
        if not self._signatures:
            return
        copies, inherited, moved = self._copies, {}, self._moved()
        for path, document in changed.items():
            page, groups = document.page, copies.groups_of(path, document.page)
            earlier = [moved[path]] if path in moved else self._predecessors(path, page, groups)
            before, signature = next(iter(earlier), ("", None))
            if signature and signature.groups != groups and not page.metadata.get(OWN_GROUPS):
                inherited[path] = signature.groups
                advice = "Crawl this site with --public to lift them"
                copies.indexer.warn(page.id, f"It takes the place of {before}, and keeps its groups. {advice}")
        if inherited:
            copies.update_site(lambda site: replace(site, inherited={**site.inherited, **inherited}))
            for other in copies.others:
                other.apply_setup()

    def _moved(self) -> dict[str, tuple[str, Signature]]:
        """The new paths that restricted pages redirect to."""
        copies, moved = self._copies, {}
        for path, entry in self._frontier.entries.items():
            if entry.target is not None and (signature := self._signatures.get(page := copies.site.page_id(path))):
                end = self._frontier.hops_from(path)[-1]
                if end not in copies.digests and not is_login(copies.site.area.url_of(end)):
                    moved[end] = page, signature
        return moved

    def _predecessors(self, path: str, page: Page, groups: list[str]) -> Iterator[tuple[str, Signature]]:
        """The vanished pages with other groups whose text this page has newly gained, the closest first."""
        for before in self._index.candidates(text := shingles_of(page)):
            one = self._signatures[before]
            if one.is_in(text) and before != page.id and one.url != page.url and one.groups != groups:
                stored = self._copies.page(path)
                if not (stored and one.is_in(shingles_of(stored))) and self._has_vanished(one):
                    yield before, one

    def _has_vanished(self, old: Signature) -> bool:
        """While the restricted page is still there, the other is a copy that the site chose to publish."""
        if old.url not in self._is_gone:
            reply = None if old.is_gone else self._ask(old.url)
            self._is_gone[old.url] = old.is_gone if reply is None else not self._still_serves(reply, old)
        return self._is_gone[old.url]

    def _still_serves(self, reply: Reply, old: Signature) -> bool:
        if reply.failure:
            return reply.status in (401, 403) or is_login(reply.location)
        area = Area(self._copies.site.area.origin)
        try:
            return old.is_in(shingles_of(read_document(reply, "old", area.path_of(old.url) or "", area).page))
        except InvalidInput:
            return False
