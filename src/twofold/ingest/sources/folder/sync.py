"""Syncs a folder or a file. In doubt, nothing is deleted, and nothing stays public."""

import os
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from twofold.ingest.findings import Consent, SourceRules
from twofold.ingest.indexer import Indexer
from twofold.ingest.intake import Intake
from twofold.ingest.options import Run, SourceOptions
from twofold.ingest.page_notes import skipped_pages
from twofold.ingest.sources.folder.findings import FolderReader, digests_by_file
from twofold.ingest.sources.folder.listing import Listing
from twofold.ingest.sources.folder.opening import (
    Destination,
    no_pages_error,
    open_folder,
    paths_of,
    warn_of_reading,
    warn_of_remaining_groups,
)
from twofold.ingest.sources.folder.records import Sources, change_sources
from twofold.ingest.sources.folder.source import Source
from twofold.ingest.sync import Sync
from twofold.stores.protocol import PageReader, Records

# File times lag the clock by up to this. A run waits that out, or a later edit could look older than the run.
_CLOCK_TICK_NS = 10_000_000


def sync_folder(intake: Intake, location: str, options: SourceOptions, taken: Mapping[str, str]) -> Run | None:
    indexer, report, started = intake.indexer, intake.indexer.report, time.time_ns()
    destination = Destination(
        indexer,
        intake.vanished_exclusions,
        partial(_stored_digests, indexer.store),
        lambda: intake.gate.restricted,
        indexer.attempts.begin,
    )
    opened = open_folder(destination, location, options, taken)
    typed, target = paths_of(location)
    if isinstance(opened, Listing):
        _sync_empty(intake, target, options, opened)
        return None

    source, listing, name = opened.source, opened.listing, opened.source.name
    written_before = report.added + report.updated
    sync = _sync_of(intake, source, opened.consent)
    reader = FolderReader(indexer, sync.digests, source, options.prune)
    sync.take(reader.findings(listing))
    sync.remove_the_rest()
    for other in Sources.of(indexer).overlapping(source):
        _refresh_stored_pages(intake, other, sync.rules.consent)
    if target == source.root and not listing.unreadable:
        sync.note_whole_source_synced()
        if report.added + report.updated > written_before:
            time.sleep(min(max(started + _CLOCK_TICK_NS - time.time_ns(), 0), _CLOCK_TICK_NS) / 1e9)
            change_sources(indexer, lambda sources: sources.known.get(name, {}).update(read_at=started))
    if options.groups == ():  # --public
        warn_of_remaining_groups(indexer, source, sync.inherited_groups())
    sync.warn_of_noindex(source.page_id(target))
    warn_of_reading(indexer, opened, reader)
    return Run(name, [str(typed), str(target)])


def again(indexer: Indexer, name: str) -> tuple[list[str], SourceOptions]:
    """A source that was given single files is those files, and not the folder around them."""
    sources = Sources.of(indexer)
    source, known = sources.source(name), sources.known[name]
    paths = [source.root] if known["whole"] else given_files(indexer.store, indexer, source)
    # A deploy may have pointed a link at another folder.
    links = known.get("links", {}).items()
    moved = {was: link for link, was in links if os.path.exists(link) and os.path.realpath(link) != was}  # noqa: PTH110
    return [moved.get(str(path), str(path)) for path in paths], SourceOptions(name=name)


def given_files(pages: PageReader, records: Records, source: Source) -> list[Path]:
    """The files that have stored pages, and the skipped ones that still exist, as they may have been mended."""
    stored = [source.path_of(file) for file in digests_by_file(source, _stored_digests(pages, source))]
    skipped = (source.path_of(source.file_of(page)) for page in skipped_pages(records, source.name))
    return list(dict.fromkeys([*stored, *filter(Path.exists, skipped)]))


def _stored_digests(pages: PageReader, source: Source) -> dict[str, str]:
    versions = pages.page_versions([f"{source.name}/", f"{source.page_id(source.root)}/"])
    return {page: version.digest for page, version in versions.items() if version.source == source.name}


def _sync_of(intake: Intake, source: Source, consent: Consent | None = None) -> Sync:
    return Sync(intake, SourceRules(source.name, source.ignore_noindex, consent), [source.page_id(source.target)])


def _refresh_stored_pages(intake: Intake, source: Source, consent: Consent | None) -> None:
    """A file may have gained groups or become a draft, so the pages that another source has of it follow too."""
    report = intake.indexer.report
    sync = _sync_of(intake, source, consent and Consent())
    reader, unchanged = FolderReader(intake.indexer, sync.digests, source), report.unchanged
    sync.keep(sync.skipped_ids())
    sync.take(reader.findings(Listing([source.path_of(file) for file in reader.stored])))
    sync.remove_the_rest()
    report.unchanged = unchanged


def _sync_empty(intake: Intake, target: Path, options: SourceOptions, listing: Listing) -> None:
    source = Sources.of(intake.indexer).find(target, options.name)
    sync = _sync_of(intake, source) if source else None
    has_pages = bool(sync and sync.digests)
    if source and sync and options.prune:
        sync.remove_the_rest()
        if not target.exists() and target == source.root:
            change_sources(intake.indexer, lambda sources: sources.remove(source.name))
            intake.indexer.attempts.forget(source.name)
    else:
        raise no_pages_error(target, listing, has_pages)
