"""A site's stored pages. Their digests are `setup:fingerprint`: of our options for a page, then of its content."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from twofold.ingest.indexer import Indexer
from twofold.ingest.pages import digest_of
from twofold.ingest.readers.reading import NOINDEX, VERSION
from twofold.ingest.sources.metadata import with_metadata
from twofold.ingest.sources.web.boilerplate import own_metadata, strip
from twofold.ingest.sources.web.signatures import Signatures
from twofold.ingest.sources.web.sites import Site, all_sites, groups_of, update_sites
from twofold.records import ALL, LISTED, Page, PageState, Standing
from twofold.stores.filters import Scope
from twofold.stores.protocol import StoredPage

# The metadata key that keeps a page's own groups, which count before those of any site.
OWN_GROUPS = "groups"
_SETUP_LENGTH = 16


class Copies:
    """`junk` gives the reason for each hidden page, be it `withheld` or not. `others` are the sites that overlap."""

    def __init__(self, indexer: Indexer, site: Site) -> None:
        self.indexer, self.site = indexer, site
        self._sites = all_sites(self.indexer)
        versions = indexer.page_versions([f"{site.name}/"])
        self.foreign = {page for page, version in versions.items() if version.source != site.name}
        self.digests = {site.path_of(page): one.digest for page, one in versions.items() if page not in self.foreign}
        hidden = indexer.store.hidden_pages(Scope(groups=ALL))
        self.junk = {path: hidden[page].reason for path in self.digests if (page := site.page_id(path)) in hidden}
        withheld = indexer.store.hidden_pages(Scope(groups=ALL, hide_junk=False))
        self.withheld = {path for path in self.junk if site.page_id(path) in withheld}
        self.written: set[str] = set()
        self.others: list[Copies] = []
        self.signatures = Signatures(self.indexer, site.name)

    def fingerprint(self, path: str) -> str:
        """Cut down to the readers' version once the site's metadata changes, so that the page is fetched again."""
        setup, _, fingerprint = self.digests.get(path, "").partition(":")
        return (
            fingerprint if setup[_SETUP_LENGTH:] == self._metadata_digest() else "".join(fingerprint.partition(".")[:2])
        )

    def is_good(self, path: str) -> bool:
        return path in self.digests and path not in self.junk

    def page(self, path: str) -> Page | None:
        return self.indexer.store.page(self.site.page_id(path), Scope(groups=ALL, hide_junk=False))

    def is_outdated(self, path: str) -> bool:
        """Whether older readers made the copy, which may have let more through."""
        return bool(self.fingerprint(path)) and not self.fingerprint(path).startswith(f"{VERSION}.")

    def groups_of(self, path: str, page: Page) -> list[str]:
        return list(page.metadata.get(OWN_GROUPS) or groups_of(self.site.area.url_of(path), self.site, self._sites))

    def text_of(self, path: str, page: Page) -> str:
        """Without boilerplate."""
        return strip(page.text, self.site.boilerplate, self.site.area.url_of(path) == self.site.start)

    def to_stored(self, path: str, page: Page, fingerprint: str, junk: str) -> StoredPage:
        """The page as it is to be stored: with its link and groups, and without boilerplate."""
        text = page.text if junk and junk != NOINDEX else self.text_of(path, page) or page.text
        url = self.site.area.url_of(path)
        metadata = page.metadata if url == self.site.start else own_metadata(page, self.site.boilerplate)
        page = replace(page, text=text, url=url, metadata=metadata, groups=self.groups_of(path, page))
        page = with_metadata(page, self.site.metadata)
        return StoredPage(
            page,
            self.site.name,
            f"{self._setup(path)}:{fingerprint}",
            Standing(PageState.UNLISTED, junk) if junk else LISTED,
        )

    def put(self, pages: Sequence[StoredPage]) -> None:
        paths = [self.site.path_of(stored.page.id) for stored in pages]
        self.indexer.put(pages, {self.site.page_id(path) for path in paths if path in self.digests})
        self.indexer.report.updated -= len(self.written.intersection(paths))  # A page counts once in a run.
        for path, stored in zip(paths, pages, strict=True):
            self.digests[path] = stored.digest
            self.written.add(path)
            self.withheld.discard(path)
            self.signatures.note_stored(stored.page)
            if stored.standing.reason:
                self.junk[path] = stored.standing.reason
            else:
                self.junk.pop(path, None)

    def skip(self, path: str, reason: str) -> None:
        self.indexer.report.skipped[self.site.page_id(path)] = reason

    def remove(self, paths: Sequence[str]) -> None:
        ids = [self.site.page_id(path) for path in paths]
        for page in ids:
            self.signatures.note_removal(page)
        self.signatures.save()
        self.indexer.delete(ids)
        for path in paths:
            del self.digests[path]

    def update_site(self, change: Callable[[Site], Site]) -> None:
        name = self.site.name
        self.site = update_sites(self.indexer, lambda sites: sites | {name: change(sites.get(name, self.site))})[name]

    def apply_setup(self) -> None:
        """Bring new groups, links and boilerplate to the stored pages, without asking the site."""
        self._sites = all_sites(self.indexer)
        self._rewrite({path: self.junk.get(path, "") for path in self._stale()})
        self.signatures.save()

    def withhold(self, reasons: Mapping[str, str]) -> None:
        """Here and in the sites that overlap, until each is given the page again."""
        for copies in (self, *self.others):
            copies.withhold_own(copies.translated(self.site, reasons))

    def withhold_own(self, reasons: Mapping[str, str]) -> None:
        by_reason, report = defaultdict(list), self.indexer.report
        for path, reason in reasons.items():
            by_reason[reason].append(page := self.site.page_id(path))
            self.digests[path], self.junk[path], report.hidden[page] = "", reason, reason
            self.withheld.add(path)
            report.skipped.pop(page, None)
        for reason, pages in by_reason.items():
            self.indexer.withhold(pages, reason)

    def withhold_stale(self) -> None:
        if stale := [self.site.page_id(path) for path in self._stale()]:
            self.indexer.withhold(stale, "a change of its source was interrupted. Index the site again")

    def unlist(self, reasons: Mapping[str, str], fresh: Mapping[str, StoredPage]) -> None:
        """Take pages out of search, here and in the sites that overlap. `fresh` has new versions of some."""
        self.put([fresh[path] for path in reasons if path in fresh])
        for copies in (self, *self.others):
            ignored = NOINDEX if copies.site.ignore_noindex else ""
            held = copies.translated(self.site, reasons)
            copies._rewrite({path: why for path, why in held.items() if copies.is_good(path) and why != ignored})

    def share_groups(self, path: str, page: Page) -> None:
        """Withhold the copies in other sites that lack the groups which a page now gives itself."""
        groups = page.metadata.get(OWN_GROUPS)
        for other in self.others if groups else ():
            for at, reason in other.translated(self.site, {path: "it has new groups. Crawl this site again"}).items():
                if (copy := other.page(at)) and list(copy.groups) != groups:
                    other.withhold_own({at: reason})

    def translated(self, site: Site, reasons: Mapping[str, str]) -> dict[str, str]:
        """Turns paths of `site` into those of the same pages here, leaving out any that are absent or withheld."""
        here = ((self.site.area.path_of(site.area.url_of(path)), reason) for path, reason in reasons.items())
        return {at: why for at, why in here if at is not None and at in self.digests and at not in self.withheld}

    def _stale(self) -> list[str]:
        return [path for path in self.digests if path not in self.withheld and self._is_stale(path)]

    def _is_stale(self, path: str) -> bool:
        if self.digests[path]:
            return not self.digests[path].startswith(self._setup(path))
        page = self.page(path)
        return page is not None and list(page.groups) != self.groups_of(path, page)

    def _rewrite(self, junk: Mapping[str, str]) -> None:
        """Write stored pages again, each with its reason to be hidden, if any."""
        paths = list(junk)
        for first in range(0, len(paths), 200):
            pages = ((path, self.page(path)) for path in paths[first : first + 200])
            self.put([self.to_stored(path, page, self.fingerprint(path), junk[path]) for path, page in pages if page])

    def _setup(self, path: str) -> str:
        url = self.site.area.url_of(path)
        setup = digest_of(str(VERSION), url, repr(groups_of(url, self.site, self._sites)), *self.site.boilerplate)
        return setup[:_SETUP_LENGTH] + self._metadata_digest()

    def _metadata_digest(self) -> str:
        return digest_of(json.dumps(self.site.metadata, sort_keys=True)) if self.site.metadata else ""
