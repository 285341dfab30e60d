"""The stored pages of a site. A digest is `setup:fingerprint`: what we gave the page, then what the site did."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from twofold.ingest.indexer import Indexer
from twofold.ingest.pages import digest_of
from twofold.ingest.readers.reading import NOINDEX, VERSION
from twofold.ingest.sources.web.boilerplate import strip
from twofold.ingest.sources.web.restricted import Traces
from twofold.ingest.sources.web.sites import Site, all_sites, groups_of
from twofold.records import ALL, Page
from twofold.stores.filters import Scope
from twofold.stores.protocol import StoredPage

# The metadata key that keeps a page's own groups, which count before those of any site.
OWN_GROUPS = "groups"


class Copies:
    """`junk` gives the reason for each hidden page, be it `withheld` or not. `others` are the sites that overlap."""

    def __init__(self, indexer: Indexer, site: Site) -> None:
        self._indexer, self.site = indexer, site
        self._sites = all_sites(self._indexer)
        versions = indexer.page_versions([f"{site.name}/"])
        self.foreign = {page for page, version in versions.items() if version.source != site.name}
        self.digests = {site.place_of(page): one.digest for page, one in versions.items() if page not in self.foreign}
        hidden = indexer.store.hidden_pages(Scope(groups=ALL))
        self.junk = {place: hidden[page] for place in self.digests if (page := site.page_id(place)) in hidden}
        withheld = indexer.store.hidden_pages(Scope(groups=ALL, hide_junk=False))
        self.withheld = {place for place in self.junk if site.page_id(place) in withheld}
        self.written: set[str] = set()
        self.others: list[Copies] = []
        self.traces = Traces(self._indexer, site.name)

    def fingerprint(self, place: str) -> str:
        return self.digests.get(place, "").partition(":")[2]

    def is_good(self, place: str) -> bool:
        return place in self.digests and place not in self.junk

    def page(self, place: str) -> Page | None:
        return self._indexer.store.page(self.site.page_id(place), Scope(groups=ALL, hide_junk=False))

    def is_outdated(self, place: str) -> bool:
        """Whether older readers made the copy, which may have let more through."""
        return bool(self.fingerprint(place)) and not self.fingerprint(place).startswith(f"{VERSION}.")

    def groups_of(self, place: str, page: Page) -> list[str]:
        return list(page.metadata.get(OWN_GROUPS) or groups_of(self.site.area.url_of(place), self.site, self._sites))

    def text_of(self, place: str, page: Page) -> str:
        """Without boilerplate."""
        return strip(page.text, self.site.boilerplate, self.site.area.url_of(place) == self.site.start)

    def dress(self, place: str, page: Page, fingerprint: str, junk: str) -> StoredPage:
        """The page as it is to be stored: with its link and groups, and without boilerplate."""
        text = page.text if junk and junk != NOINDEX else self.text_of(place, page) or page.text
        page = replace(page, text=text, url=self.site.area.url_of(place), groups=self.groups_of(place, page))
        return StoredPage(page, self.site.name, f"{self._setup(place)}:{fingerprint}", junk)

    def put(self, pages: Sequence[StoredPage]) -> None:
        places = [self.site.place_of(stored.page.id) for stored in pages]
        self._indexer.put(pages, {self.site.page_id(place) for place in places if place in self.digests})
        self._indexer.report.updated -= len(self.written.intersection(places))  # A page counts once in a run.
        for place, stored in zip(places, pages, strict=True):
            self.digests[place] = stored.digest
            self.written.add(place)
            self.withheld.discard(place)
            self.traces.note(stored.page)
            if stored.junk:
                self.junk[place] = stored.junk
            else:
                self.junk.pop(place, None)

    def remove(self, places: Sequence[str]) -> None:
        ids = [self.site.page_id(place) for place in places]
        for page in ids:
            self.traces.note_removal(page)
        self.traces.save()
        self._indexer.delete(ids)
        for place in places:
            del self.digests[place]

    def follow_setup(self) -> None:
        """Bring new groups, links and boilerplate to the stored pages, without asking the site."""
        self._sites = all_sites(self._indexer)
        self._rewrite({place: self.junk.get(place, "") for place in self._stale()})
        self.traces.save()

    def withhold(self, reasons: Mapping[str, str]) -> None:
        """Here and in the sites that overlap, until each is given the page again."""
        for copies in (self, *self.others):
            copies.withhold_own(copies.held_of(self.site, reasons))

    def withhold_own(self, reasons: Mapping[str, str]) -> None:
        by_reason, report = defaultdict(list), self._indexer.report
        for place, reason in reasons.items():
            by_reason[reason].append(page := self.site.page_id(place))
            self.digests[place], self.junk[place], report.hidden[page] = "", reason, reason
            self.withheld.add(place)
            report.skipped.pop(page, None)
        for reason, pages in by_reason.items():
            self._indexer.withhold(pages, reason)

    def withhold_stale(self) -> None:
        if stale := [self.site.page_id(place) for place in self._stale()]:
            self._indexer.withhold(stale, "a change of its source was interrupted. Index the site again")

    def unlist(self, reasons: Mapping[str, str], fresh: Mapping[str, StoredPage]) -> None:
        """Take pages out of search, here and in the sites that overlap. `fresh` has new versions of some."""
        self.put([fresh[place] for place in reasons if place in fresh])
        for copies in (self, *self.others):
            ignored = NOINDEX if copies.site.ignore_noindex else ""
            held = copies.held_of(self.site, reasons)
            copies._rewrite({place: why for place, why in held.items() if copies.is_good(place) and why != ignored})

    def share_groups(self, place: str, page: Page) -> None:
        """Withhold the copies in other sites that lack the groups which a page now gives itself."""
        groups = page.metadata.get(OWN_GROUPS)
        for other in self.others if groups else ():
            for at, reason in other.held_of(self.site, {place: "it has new groups. Crawl this site again"}).items():
                if (copy := other.page(at)) and list(copy.groups) != groups:
                    other.withhold_own({at: reason})

    def held_of(self, site: Site, reasons: Mapping[str, str]) -> dict[str, str]:
        """The reasons for places of `site`, by the places of the copies here that are not withheld."""
        here = ((self.site.area.place_of(site.area.url_of(place)), reason) for place, reason in reasons.items())
        return {at: why for at, why in here if at is not None and at in self.digests and at not in self.withheld}

    def _stale(self) -> list[str]:
        return [place for place in self.digests if place not in self.withheld and self._is_stale(place)]

    def _is_stale(self, place: str) -> bool:
        if self.digests[place]:
            return not self.digests[place].startswith(self._setup(place))
        page = self.page(place)
        return page is not None and list(page.groups) != self.groups_of(place, page)

    def _rewrite(self, junk: Mapping[str, str]) -> None:
        """Dress stored pages anew, each with its reason to be hidden, if any."""
        places = list(junk)
        for first in range(0, len(places), 200):
            pages = ((place, self.page(place)) for place in places[first : first + 200])
            self.put([self.dress(place, page, self.fingerprint(place), junk[place]) for place, page in pages if page])

    def _setup(self, place: str) -> str:
        url = self.site.area.url_of(place)
        return digest_of(str(VERSION), url, repr(groups_of(url, self.site, self._sites)), *self.site.boilerplate)[:16]
