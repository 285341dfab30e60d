"""Syncs a folder or a file. In doubt, nothing is deleted, and nothing stays public."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from twofold.errors import SourceError
from twofold.ingest.indexer import Indexer
from twofold.ingest.options import PRUNE_ADVICE, Run, SourceOptions
from twofold.ingest.readers import SUFFIXES
from twofold.ingest.readers.reading import NOINDEX
from twofold.ingest.sources.folder.files import stored_versions
from twofold.ingest.sources.folder.inheritance import inherit_groups
from twofold.ingest.sources.folder.listing import Listing, list_files
from twofold.ingest.sources.folder.records import Sources, change_sources
from twofold.ingest.sources.folder.source import Source
from twofold.ingest.sources.folder.tombstones import find_vanished, save_tombstones
from twofold.ingest.sources.folder.updates import Update

_LINK = "it is a link out of the source. Index its target instead"
_INCLUDES = (
    "includes that were not resolved: {:,}. Their text is missing from the pages. "
    "To search it, build the site and index the folder of HTML instead"
)
_FORMATS = f"twofold reads {', '.join(SUFFIXES)} files that are not hidden or excluded."
# A build that says noindex throughout also has files that cannot say it, such as PDFs and page sources.
_NOINDEX_SHARE = 1 / 3
# File times lag the clock by up to this. A run waits that out, or a later edit could look older than the run.
_CLOCK_TICK_NS = 10_000_000


def sync_folder(indexer: Indexer, location: str, options: SourceOptions, taken: Mapping[str, str]) -> Run | None:
    path, report, started, before = Path(location), indexer.report, time.time_ns(), Sources.of(indexer)
    try:
        typed = path.expanduser().absolute()
        target = typed.resolve()
        name = before.register(typed, target, options, taken) if target.exists() else ""
        listing = list_files(before.source(name, target)) if name else Listing()
    except OSError as error:
        raise SourceError(f"{path} cannot be read: {error.strerror}. Nothing was deleted.") from error
    if not listing.files:
        _sync_empty(indexer, target, options, listing)
        return None

    def register(sources: Sources) -> None:
        sources.register(typed, target, options, taken)
        if options.groups is not None:
            sources.set_rules(name, {target: options.groups})

    # Tombstones come first, while the rules still say what restricted each vanished page.
    listed = set(map(before.source(name).page_id, listing.files))
    save_tombstones(indexer, find_vanished(indexer, before, before.source(name, target), listed))
    sources = change_sources(indexer, register)
    sources, conflicts = inherit_groups(indexer, sources, sources.source(name, target), listing.files, options)
    source = sources.source(name, target)
    if options.groups == ():  # --public
        _warn_of_remaining_groups(indexer, source)
    report.prefixes.append(source.page_id(target) + ("/" if target.is_dir() else ""))
    report.skipped |= {source.page_id(link): _LINK for link in listing.links}
    for suffix, count in sorted(listing.unread.items()):
        report.unread[suffix] = report.unread.get(suffix, 0) + count
    run, written = Update(indexer, source, conflicts, options.prune), report.added + report.updated
    for folder, reason in listing.unreadable.items():
        run.skip_folder(folder, reason)
    report.unchanged += run.read(listing.files)
    # Removals come after the writes, so that a renamed page finds its vectors.
    run.remove_gone()
    # A file may have gained groups or become a draft, so the copies that other sources hold of it follow too.
    for other in sources.overlapping(source):
        copies = Update(indexer, other, conflicts)
        copies.read([other.path_of(file) for file in copies.by_file])
        copies.remove_gone()
    is_whole = target == source.root and not listing.unreadable
    if is_whole and report.added + report.updated > written:
        time.sleep(min(max(started + _CLOCK_TICK_NS - time.time_ns(), 0), _CLOCK_TICK_NS) / 1e9)
        change_sources(indexer, lambda sources: sources.known.get(name, {}).update(read_at=started))
    _warn_of_noindex(indexer, source, run.present)
    for config, fault in source.generators.faults().items():
        indexer.warn(source.page_id(target), f"{config.name} cannot be read, so links may be wrong: {fault}")
    if run.includes:
        report.includes += run.includes
        indexer.warn(source.page_id(target), _INCLUDES.format(run.includes))
    return Run(name, [str(typed), str(target)])


def again(indexer: Indexer, name: str) -> tuple[list[str], SourceOptions]:
    """A source that was given single files is those files, and not the folder around them."""
    sources = Sources.of(indexer)
    source, known = sources.source(name), sources.known[name]
    paths = [source.root] if known["whole"] else map(source.path_of, stored_versions(indexer, source)[1])
    # A deploy may have pointed a link at another folder.
    links = known.get("links", {}).items()
    moved = {was: link for link, was in links if os.path.exists(link) and os.path.realpath(link) != was}  # noqa: PTH110
    return [moved.get(str(path), str(path)) for path in paths], SourceOptions(name=name)


def _warn_of_remaining_groups(indexer: Indexer, source: Source) -> None:
    """--public lifts only the rule for the very path that it is given."""
    for rule in sorted({source.rules.nearest(source.target), *source.rules.within(source.target)}):
        if rule.groups and Path(rule.path).exists():
            warning = f"it is still for {', '.join(rule.groups)}. To lift that, index {rule.path} with --public"
            indexer.warn(source.page_id(Path(rule.path)), warning)


def _warn_of_noindex(indexer: Indexer, source: Source, pages: set[str]) -> None:
    hidden = indexer.store.hidden_pages(indexer.scope)
    count = sum(page in hidden and hidden[page].reason == NOINDEX for page in pages)
    if count and count >= _NOINDEX_SHARE * len(pages):
        advice = "If this is a preview or an intranet build, index it with --ignore-noindex"
        indexer.warn(source.page_id(source.target), f"{count:,} of its {len(pages):,} pages say noindex. {advice}")


def _sync_empty(indexer: Indexer, target: Path, options: SourceOptions, listing: Listing) -> None:
    for folder, reason in listing.unreadable.items():
        raise SourceError(f"{folder}: {reason}. Nothing was deleted.")
    sources = Sources.of(indexer)
    source = sources.find(target, options.name)
    pages = [page for some in stored_versions(indexer, source)[1].values() for page in some] if source else []
    if source and options.prune:
        save_tombstones(indexer, find_vanished(indexer, sources, source, ()))
        indexer.delete(pages)
        if not target.exists() and target == source.root:
            change_sources(indexer, lambda sources: sources.known.pop(source.name, None))
    elif target.exists():
        unread = ", ".join(f"{count:,} {suffix}" for suffix, count in sorted(listing.unread.items()))
        only = f", only {unread}" if unread else ""
        raise SourceError(f"{target} has no pages{only}. {PRUNE_ADVICE if pages else _FORMATS}")
    else:
        raise SourceError(f"{target} does not exist. {PRUNE_ADVICE if pages else 'Check the path.'}")
