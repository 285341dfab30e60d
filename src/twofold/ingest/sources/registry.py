"""Sends each source to the mirror or the crawler, for real or as a rehearsal."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from twofold.errors import InvalidInput
from twofold.ingest.dry_run import Rehearsal
from twofold.ingest.indexer import Indexer
from twofold.ingest.options import SourceOptions, is_url
from twofold.ingest.sources.folder.sync import mirror
from twofold.records import IndexReport
from twofold.stores.protocol import Store


def index_sources(indexer: Indexer, sources: Sequence[str | os.PathLike[str]], options: SourceOptions) -> None:
    if options.name is not None and len(sources) > 1:
        raise InvalidInput("A name is for one source. Index the sources one at a time.")
    indexer.follow_settings()
    for source in sources:
        index_source(indexer, source, options)


def index_source(indexer: Indexer, source: str | os.PathLike[str], options: SourceOptions) -> None:
    if isinstance(source, str) and is_url(source):
        from twofold.ingest.sources.web.crawler import crawl_site

        crawl_site(indexer, source, options)
    else:
        mirror(indexer, Path(source), options)


def rehearse(indexer: Indexer, sources: Sequence[str | os.PathLike[str]], options: SourceOptions) -> IndexReport:
    rehearsal = Rehearsal(indexer.store)
    indexer.store, report = cast(Store, rehearsal), indexer.report
    index_sources(indexer, sources, options)
    report.verdicts = rehearsal.verdicts(report)
    unchanged = sum(one.verdict == "unchanged" for one in report.verdicts)
    report.updated, report.unchanged = report.updated - unchanged, report.unchanged + unchanged
    return report
