"""Registers a site, gives its stored pages their groups, and starts the crawl."""

from collections.abc import Mapping
from contextlib import closing

from twofold.errors import SourceError
from twofold.ingest.indexer import Indexer
from twofold.ingest.options import SourceOptions
from twofold.ingest.sources.globs import selector
from twofold.ingest.sources.web.copies import Copies
from twofold.ingest.sources.web.crawler import Crawler
from twofold.ingest.sources.web.fetching import Fetcher
from twofold.ingest.sources.web.sites import Site, all_sites, claim, forget
from twofold.ingest.sources.web.urls import split_start


def sync_site(indexer: Indexer, url: str, options: SourceOptions, taken: Mapping[str, str]) -> None:
    start, credentials = split_start(url)
    selector(options.include, options.exclude)  # A bad glob is refused before it is remembered.
    before = {site.name: site for site in all_sites(indexer)}
    site = claim(indexer, start, options, taken)
    indexer.report.prefixes.append(f"{site.name}/")
    copies = _follow_groups(indexer, site, before.get(site.name, site))
    if options.groups == ():  # --public
        copies.signatures.forget_removed()
        copies.signatures.save()
    try:
        with closing(Fetcher(site.area.origin, credentials, options.limits.rate)) as fetcher:
            Crawler(copies, fetcher, options).run()
    except SourceError:
        if not (copies.digests or site.groups or copies.signatures.by_page):
            forget(indexer, site.name)  # A mistyped URL leaves no source behind.
        raise


def _follow_groups(indexer: Indexer, site: Site, before: Site) -> Copies:
    """Before any request, so that groups reach every stored copy whatever the site answers."""
    others = [one for one in all_sites(indexer) if one.overlaps(site) or one.overlaps(before)]
    every = [Copies(indexer, one) for one in (site, *(other for other in others if other.name != site.name))]
    every[0].others = every[1:]
    try:
        for copies in every:
            copies.apply_setup()
    except BaseException:
        for copies in every:
            copies.withhold_stale()
        raise
    return every[0]
