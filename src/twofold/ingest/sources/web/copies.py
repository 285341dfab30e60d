"""A site's stored pages by their paths, as its crawl and its sync see them.

A page's digest is `setup:fingerprint`. The setup is a digest of our options for the page, such as its groups, and the
fingerprint is a digest of its content. So new options reach the stored pages without a request to the site.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from twofold.ingest.findings import Consent, Skipped, SourcePage, SourceRules
from twofold.ingest.intake import Intake
from twofold.ingest.pages import digest_of
from twofold.ingest.readers.reading import NOINDEX, VERSION
from twofold.ingest.sources.metadata import with_metadata
from twofold.ingest.sources.web.boilerplate import own_metadata, strip
from twofold.ingest.sources.web.sites import Site, groups_of, sites_with_rules, update_sites
from twofold.ingest.sync import Sync
from twofold.records import LISTED, Page, PageState, Standing

# The metadata key that keeps a page's own groups, which count before those of any site.
OWN_GROUPS = "groups"
_SETUP_LENGTH = 16


class Copies:
    def __init__(self, intake: Intake, site: Site, consent: Consent | None = None) -> None:
        self.indexer, self.site = intake.indexer, site
        self.sync = Sync(intake, SourceRules(site.name, site.ignore_noindex, consent), [site.name])
        self._sites = sites_with_rules(self.indexer)
        self.digests = {site.path_of(page): digest for page, digest in self.sync.digests.items()}
        # The standing of each stored page that is not listed.
        self._standings = {site.path_of(page): standing for page, standing in self.sync.standings().items()}
        # The other sites that hold some of the same addresses.
        self.others: list[Copies] = []

    def fingerprint(self, path: str) -> str:
        """The stored fingerprint. If the site's metadata has changed, only its version part, which forces a fetch."""
        setup, fingerprint, *_ = f"{self.digests.get(path, '')}:".split(":")
        return (
            fingerprint if setup[_SETUP_LENGTH:] == self._metadata_digest() else "".join(fingerprint.partition(".")[:2])
        )

    def standing(self, path: str) -> Standing:
        return self._standings.get(path, LISTED)

    def is_good(self, path: str) -> bool:
        return path in self.digests and path not in self._standings

    def is_withheld(self, path: str) -> bool:
        return self.standing(path).state == PageState.WITHHELD

    def page(self, path: str) -> Page | None:
        """The stored page, unless it is withheld."""
        stored = None if self.is_withheld(path) else next(self.indexer.stored_pages([self.site.page_id(path)]), None)
        return stored.page if stored else None

    def is_outdated(self, path: str) -> bool:
        """Whether older readers made the copy, which may have let more through."""
        return bool(self.fingerprint(path)) and not self.fingerprint(path).startswith(f"{VERSION}.")

    def groups_of(self, path: str, page: Page) -> list[str]:
        return list(page.metadata.get(OWN_GROUPS) or groups_of(self.site.area.url_of(path), self.site, self._sites))

    def text_of(self, path: str, page: Page) -> str:
        """The page's text without the site's boilerplate."""
        return strip(page.text, self.site.boilerplate, self.site.area.url_of(path) == self.site.start)

    def source_page(self, path: str, page: Page, fingerprint: str, standing: Standing) -> SourcePage:
        """The page for the sync: with its link and its own groups, and without boilerplate."""
        is_content = standing == LISTED or standing.reason == NOINDEX
        text = (self.text_of(path, page) if is_content else "") or page.text
        url, fields = self.site.area.url_of(path), page.metadata
        metadata = fields if url == self.site.start else own_metadata(page, self.site.boilerplate)
        page = replace(page, text=text, url=url, metadata=metadata, groups=fields.get(OWN_GROUPS, []))
        digest = f"{self._setup(path)}:{fingerprint}" + (f":{standing.state}" if standing != LISTED else "")
        return SourcePage(
            with_metadata(page, self.site.metadata), digest, fields, standing, groups_of(url, self.site, self._sites)
        )

    def put(self, pages: Sequence[SourcePage]) -> None:
        standings = self.sync.take(pages)
        for page in (found.page.id for found in pages):
            path = self.site.path_of(page)
            if page in self.sync.digests:
                self.digests[path] = self.sync.digests[page]
            else:
                self.digests.pop(path, None)
            if standings.get(page) == LISTED or page not in self.sync.digests:
                self._standings.pop(path, None)
            elif page in standings:
                self._standings[path] = standings[page]

    def note_unchanged(self, path: str) -> None:
        self.sync.intake.count_unchanged([self.site.page_id(path)])

    def skip(self, path: str, reason: str, state: PageState = PageState.UNPUBLISHED) -> None:
        """The site gave no page for this path. A stored copy stays for now."""
        page = self.site.page_id(path)
        self.sync.skip(Skipped(page, Standing(state, reason), keep=[page] if path in self.digests else []))

    def keep_only(self, paths: Collection[str]) -> None:
        """Remove every other page, stored or skipped."""
        kept = set(map(self.site.page_id, paths))
        self.sync.remove([page for page in self.sync.digests if page not in kept])
        self.sync.keep(kept)
        self.sync.remove_the_rest()
        self.digests = {path: digest for path, digest in self.digests.items() if path in paths}

    def update_site(self, change: Callable[[Site], Site]) -> None:
        name = self.site.name
        self.site = update_sites(self.indexer, lambda sites: sites | {name: change(sites.get(name, self.site))})[name]

    def apply_setup(self) -> None:
        """Bring new groups, links and boilerplate to the stored pages, without asking the site."""
        self._sites = sites_with_rules(self.indexer)
        self._rewrite({path: self.standing(path) for path in self._stale()})

    def withhold(self, reasons: Mapping[str, str]) -> None:
        """Withhold pages in this site and in the sites that overlap it, until each is given the page again."""
        for copies in (self, *self.others):
            copies.withhold_own(copies.translated(self.site, reasons))

    def withhold_own(self, reasons: Mapping[str, str]) -> None:
        self.sync.withhold({self.site.page_id(path): reason for path, reason in reasons.items()})
        for path, reason in reasons.items():
            self.digests[path], self._standings[path] = "", Standing(PageState.WITHHELD, reason)
            self.indexer.report.hidden[self.site.page_id(path)] = reason
            self.indexer.report.skipped.pop(self.site.page_id(path), None)

    def withhold_stale(self) -> None:
        self.withhold_own(dict.fromkeys(self._stale(), "a change of its source was interrupted. Index the site again"))

    def unlist(self, reasons: Mapping[str, str], fresh: Mapping[str, SourcePage]) -> None:
        """Take pages out of search, here and in the sites that overlap. `fresh` has new versions of some."""
        self.put([fresh[path] for path in reasons if path in fresh])
        for copies in (self, *self.others):
            ignored = NOINDEX if copies.site.ignore_noindex else ""
            held = copies.translated(self.site, reasons)
            copies._rewrite(
                {
                    path: Standing(PageState.UNLISTED, why)
                    for path, why in held.items()
                    if copies.is_good(path) and why != ignored
                }
            )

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
        return {at: why for at, why in here if at is not None and at in self.digests and not self.is_withheld(at)}

    def _stale(self) -> list[str]:
        return [path for path in self.digests if not self.is_withheld(path) and self._is_stale(path)]

    def _is_stale(self, path: str) -> bool:
        if self.digests[path]:
            return not self.digests[path].startswith(self._setup(path))
        page = self.page(path)
        return page is not None and list(page.groups) != self.groups_of(path, page)

    def _rewrite(self, standings: Mapping[str, Standing]) -> None:
        """Write stored pages again, each with the standing that its source gives it."""
        paths = list(standings)
        for first in range(0, len(paths), 200):
            pages = ((path, self.page(path)) for path in paths[first : first + 200])
            self.put(
                [self.source_page(path, page, self.fingerprint(path), standings[path]) for path, page in pages if page]
            )

    def _setup(self, path: str) -> str:
        url = self.site.area.url_of(path)
        setup = digest_of(str(VERSION), url, repr(groups_of(url, self.site, self._sites)), *self.site.boilerplate)
        return setup[:_SETUP_LENGTH] + self._metadata_digest()

    def _metadata_digest(self) -> str:
        return digest_of(json.dumps(self.site.metadata, sort_keys=True)) if self.site.metadata else ""
