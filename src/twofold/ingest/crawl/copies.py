"""The stored pages of a site. A digest is `setup:fingerprint`: what we gave the page, then what the site did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from twofold.ingest.crawl.boilerplate import strip
from twofold.ingest.crawl.sites import Site, all_sites, groups_of
from twofold.ingest.indexer import Indexer
from twofold.ingest.pages import digest_of
from twofold.records import ALL, Page
from twofold.stores.protocol import StoredPage
from twofold.stores.scope import Scope

# The metadata key that keeps a file's own groups, which count where no site has any.
OWN_GROUPS = "groups"


class Copies:
    def __init__(self, indexer: Indexer, site: Site) -> None:
        self._indexer, self._store, self.site = indexer, indexer.store, site
        self._sites = all_sites(self._store)
        versions = self._store.page_versions([f"{site.name}/"])
        self.foreign = {page for page, version in versions.items() if version.source != site.name}
        self.digests = {site.place_of(page): one.digest for page, one in versions.items() if page not in self.foreign}
        hidden = self._store.hidden_pages(Scope(groups=ALL))
        self.junk = {place: hidden[page] for place in self.digests if (page := site.page_id(place)) in hidden}
        self.written: set[str] = set()

    def fingerprint(self, place: str) -> str:
        return self.digests.get(place, "").partition(":")[2]

    def is_good(self, place: str) -> bool:
        return place in self.digests and place not in self.junk

    def page(self, place: str) -> Page | None:
        return self._store.page(self.site.page_id(place), Scope(groups=ALL, hide_junk=False))

    def dress(self, place: str, page: Page, fingerprint: str, junk: str) -> StoredPage:
        """The page as it is to be stored: with its link and groups, and without boilerplate."""
        url = self.site.area.url_of(place)
        text = page.text if junk else strip(page.text, self.site.boilerplate) or page.text
        groups = groups_of(url, self.site, self._sites) or page.metadata.get(OWN_GROUPS, [])
        page = replace(page, text=text, url=url, groups=groups)
        return StoredPage(page, self.site.name, f"{self._setup(place)}:{fingerprint}", junk)

    def put(self, pages: Sequence[StoredPage]) -> None:
        places = [self.site.place_of(stored.page.id) for stored in pages]
        self._indexer.put(pages, {self.site.page_id(place) for place in places if place in self.digests})
        for place, stored in zip(places, pages, strict=True):
            self.digests[place] = stored.digest
            self.written.add(place)
            if stored.junk:
                self.junk[place] = stored.junk
            else:
                self.junk.pop(place, None)

    def remove(self, places: Sequence[str]) -> None:
        if places:
            self._indexer.report.removed += self._store.delete_pages([self.site.page_id(place) for place in places])
        for place in places:
            del self.digests[place]

    def follow_setup(self) -> None:
        """Bring new groups, links and boilerplate to the stored pages, without asking the site."""
        stale = self._stale()
        for first in range(0, len(stale), 200):
            self.put(list(self._redressed(stale[first : first + 200])))

    def withhold(self, place: str, reason: str) -> None:
        if place in self.digests:
            self._store.withhold([self.site.page_id(place)], reason)
            self.digests[place], self.junk[place] = "", reason

    def withhold_stale(self) -> None:
        if stale := [self.site.page_id(place) for place in self._stale()]:
            self._store.withhold(stale, "a change of its source was interrupted. Index the site again")

    def _stale(self) -> list[str]:
        return [place for place, digest in self.digests.items() if digest and not digest.startswith(self._setup(place))]

    def _redressed(self, places: Sequence[str]) -> Iterator[StoredPage]:
        for place in places:
            if page := self.page(place):
                yield self.dress(place, page, self.fingerprint(place), self.junk.get(place, ""))

    def _setup(self, place: str) -> str:
        url = self.site.area.url_of(place)
        return digest_of(url, repr(groups_of(url, self.site, self._sites)), *self.site.boilerplate)[:16]
