"""Makes a knowledge base follow a web site. In doubt, nothing is deleted or overwritten."""

from typing import TYPE_CHECKING

from twofold.ingest.crawl.sites import site_places

if TYPE_CHECKING:
    from twofold.ingest.indexer import Indexer
    from twofold.ingest.options import SourceOptions

__all__ = ["crawl", "site_places"]


def crawl(indexer: "Indexer", url: str, options: "SourceOptions") -> None:
    """Crawl what lies within the origin and path of `url`, or go on with an unfinished crawl of it."""
    from twofold.ingest.crawl.crawler import crawl_site

    crawl_site(indexer, url, options)
