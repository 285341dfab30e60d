"""Makes a knowledge base follow a folder or a file. In doubt, nothing is deleted, and nothing stays public."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from twofold.errors import InvalidInput, SourceError
from twofold.ingest.indexer import Indexer
from twofold.ingest.options import SourceOptions
from twofold.ingest.readers import SUFFIXES
from twofold.ingest.readers.reading import NOINDEX
from twofold.ingest.sources.folder.files import File
from twofold.ingest.sources.folder.inheritance import inherit
from twofold.ingest.sources.folder.listing import Listing, list_files, reason_of
from twofold.ingest.sources.folder.records import Sources, change_sources
from twofold.ingest.sources.folder.source import Source
from twofold.ingest.sources.folder.vanished import find_vanished, save_traces, stored_traces
from twofold.ingest.sources.web.sites import site_places
from twofold.stores.protocol import PageVersion, Store, StoredPage
from twofold.text.folding import composed, spellings

_LINK = "it is a link out of the source. Index its target instead"
_TWIN = "another file has this name, with its accents stored in another way. Rename one"
_PRUNE = "Nothing was deleted. Pass --prune to remove its pages."
# A build that says noindex throughout also has files that cannot say it, such as PDFs and page sources.
_NOINDEX_SHARE = 1 / 3
# File times lag the clock by up to this, so a run lasts this long, or the next change could look older than it.
_CLOCK_TICK_NS = 10_000_000


def mirror(indexer: Indexer, path: Path, options: SourceOptions) -> None:
    store, report, started = indexer.store, indexer.report, time.time_ns()
    sites, before = site_places(store), Sources.of(store)
    try:
        typed = path.expanduser().absolute()
        target = typed.resolve()
        name = before.register(typed, target, options, sites) if target.exists() else ""
        listing = list_files(before.source(name, target)) if name else Listing()
    except OSError as error:
        raise SourceError(f"{path} cannot be read: {error.strerror}. Nothing was deleted.") from error
    if not listing.files:
        _mirror_nothing(indexer, target, options, listing)
        return

    def register(sources: Sources) -> None:
        sources.register(typed, target, options, sites)
        if options.groups is not None:
            sources.set_rules(name, {target: options.groups})

    # Traces come first, while the rules still say what restricted each vanished page.
    listed = set(map(before.source(name).page_id, listing.files))
    save_traces(store, find_vanished(store, before, before.source(name, target), listed))
    sources = change_sources(store, register)
    sources, conflicts = _follow_restrictions(indexer, sources, sources.source(name, target), listing.files, options)
    source = sources.source(name, target)
    report.prefixes.append(source.page_id(target) + ("/" if target.is_dir() else ""))
    report.skipped |= {source.page_id(link): _LINK for link in listing.links}
    for suffix, count in sorted(listing.unread.items()):
        report.unread[suffix] = report.unread.get(suffix, 0) + count
    run, written = _Run(indexer, source, conflicts, options.prune), report.added + report.updated
    for folder, reason in listing.unreadable.items():
        run.skip_folder(folder, reason)
    report.unchanged += run.read(listing.files)
    # Removals come after the writes, so that a renamed page finds its vectors.
    run.remove_gone()
    # A file may have gained groups or become a draft, so the copies that other sources hold of it follow too.
    for other in sources.overlapping(source):
        copies = _Run(indexer, other, conflicts)
        copies.read([other.path_of(file) for file in copies.by_file])
        copies.remove_gone()
    is_whole = target == source.root and not listing.unreadable
    if is_whole and report.added + report.updated > written:
        time.sleep(min(max(started + _CLOCK_TICK_NS - time.time_ns(), 0), _CLOCK_TICK_NS) / 1e9)
        change_sources(store, lambda sources: sources.known.get(name, {}).update(read_at=started))
    _warn_of_noindex(indexer, source, run.present)


def _follow_restrictions(
    indexer: Indexer, sources: Sources, source: Source, files: Sequence[Path], options: SourceOptions
) -> tuple[Sources, dict[Path, str]]:
    """The sources with the rules that these files inherit, and why each file that no group may see is withheld."""
    store, conflicts = indexer.store, {}
    if traces := list(stored_traces(store).values()):
        copies = {other.path_of(file) for other in sources.overlapping(source) for file in _stored(store, other)[1]}
        every = sorted({*files, *copies})
        found = inherit(store, source, every, _stored(store, source)[1], traces, options.groups is not None)

        inherited = {place: bequest.groups for place, bequest in found.rules.items()}
        sources = change_sources(store, lambda changing: changing.set_rules(source.name, inherited))
        save_traces(store, (), found.followed)
        for place, (groups, page) in found.rules.items():
            way_on = "To lift that, index it with --public"
            indexer.warn(
                source.page_id(place), f"it has the text of {page}, and stays for {', '.join(groups)}. {way_on}"
            )
        conflicts = {
            file: f"it has the text of {page}, which was for {', '.join(groups)}, but is here for other groups. "
            "Index this file with --group to say who may see it"
            for file, (groups, page) in found.conflicts.items()
        }
    if options.groups == ():
        rules = sources.source(source.name).rules
        for rule in sorted({rules.nearest(source.target), *rules.within(source.target)}):
            if rule.groups and Path(rule.place).exists():
                warning = f"it is still for {', '.join(rule.groups)}. To lift that, index {rule.place} with --public"
                indexer.warn(source.page_id(Path(rule.place)), warning)
    return sources, conflicts


class _Run:
    """`present` gathers the stored pages that stay. `by_file` has the digests of the source's own, by file."""

    def __init__(self, indexer: Indexer, source: Source, conflicts: Mapping[Path, str], prune: bool = False) -> None:
        self._conflicts, self._prune = conflicts, prune
        self._indexer, self._store, self._report, self._source = indexer, indexer.store, indexer.report, source
        self._stored, self.by_file = _stored(self._store, source)
        self.present: set[str] = set()
        self._unchanged = 0

    def read(self, files: list[Path]) -> int:
        """Counts the pages that have not changed."""
        self._indexer.put(self._changed(files), self._stored)
        return self._unchanged

    def remove_gone(self) -> None:
        gone = [page for pages in self.by_file.values() for page in pages if page not in self.present]
        self._report.removed += self._store.delete_pages(gone) if gone else 0

    def skip_folder(self, folder: Path, reason: str) -> None:
        self._report.skipped[prefix := self._source.page_id(folder) + "/"] = reason
        for file in [file for file in self.by_file if file.startswith(prefix)]:
            self._keep_copy(file, reason)

    def _changed(self, files: list[Path]) -> Iterator[StoredPage]:
        seen = set()
        for done, path in enumerate(files):
            self._indexer.progress("Reading", done, len(files))
            if (file_id := self._source.page_id(path)) in seen:
                self._report.skipped[file_id] = _TWIN
                continue
            seen.add(file_id)
            try:
                if path in self._conflicts:
                    raise InvalidInput(self._conflicts[path])
                yield from self._changed_pages(file_id, File.read(self._source, path))
            except (InvalidInput, OSError) as error:
                self._report.skipped[file_id] = reason_of(error)
                self._keep_copy(file_id, reason_of(error), is_read=isinstance(error, InvalidInput))
        self._indexer.progress("Reading", len(files), len(files))

    def _changed_pages(self, file_id: str, file: File) -> Iterator[StoredPage]:
        known = self.by_file.get(file_id, {})
        if file.is_stored(self._store, known):
            self.present.update(known)
            self._unchanged += len(known)
            return
        now, (pages, left_out, warnings) = {}, file.pages()
        self._report.skipped |= left_out
        for warning in warnings:
            self._indexer.warn(file_id, warning)
        if known and not pages and not left_out and not self._prune:
            self._report.skipped[file_id] = reason = "it has no rows any more. Pass --prune to remove its pages"
            self._keep_copy(file_id, reason, is_read=False, may_have_changed=False)
            return
        for stored in pages:
            page = stored.page.id
            if page in self._stored and self._stored[page].source != stored.source:
                self._report.skipped[page] = "a page with this id was added directly. Delete that page first"
            else:
                now[page] = stored.digest
                if known.get(page) == stored.digest:
                    self._unchanged += 1
                else:
                    yield stored
        self.present.update(now)
        if not left_out:  # What is left out is counted in every run, so that file is read in every run.
            file.note_stored(self._store, now)

    def _keep_copy(self, file_id: str, reason: str, is_read: bool = False, may_have_changed: bool = True) -> None:
        """A skipped file's stored pages stay, but hidden if they could be more open than the file now is."""
        pages, path = list(self.by_file.get(file_id, ())), self._source.path_of(file_id)
        self.present.update(pages)
        if not is_read and (not may_have_changed or self._source.is_untouched(path)):
            groups = list(self._source.rules.of_file(path).groups)
            pages = [old.page.id for old in self._store.stored_pages(pages) if groups not in ([], old.page.groups)]
        if pages:
            self._store.withhold(pages, reason)


def _warn_of_noindex(indexer: Indexer, source: Source, pages: set[str]) -> None:
    hidden = indexer.store.hidden_pages(indexer.scope)
    count = sum(hidden.get(page) == NOINDEX for page in pages)
    if count and count >= _NOINDEX_SHARE * len(pages):
        way_on = "If this is a preview or an intranet build, index it with --ignore-noindex"
        indexer.warn(source.page_id(source.target), f"{count:,} of its {len(pages):,} pages say noindex. {way_on}")


def _mirror_nothing(indexer: Indexer, target: Path, options: SourceOptions, listing: Listing) -> None:
    for folder, reason in listing.unreadable.items():
        raise SourceError(f"{folder}: {reason}. Nothing was deleted.")
    store, sources = indexer.store, Sources.of(indexer.store)
    source = sources.find(target, options.name)
    pages = [page for some in _stored(store, source)[1].values() for page in some] if source else []
    if source and options.prune:
        save_traces(store, find_vanished(store, sources, source, ()))
        indexer.report.removed += store.delete_pages(pages)
        if not target.exists() and target == source.root:
            change_sources(store, lambda sources: sources.known.pop(source.name, None))
    elif target.exists():
        way_on = _PRUNE if pages else f"twofold reads {', '.join(SUFFIXES)} files that are not hidden or excluded."
        unread = ", ".join(f"{count:,} {suffix}" for suffix, count in sorted(listing.unread.items()))
        raise SourceError(f"{target} has no pages{f', only {unread}' if unread else ''}. {way_on}")
    else:
        raise SourceError(f"{target} does not exist. {_PRUNE if pages else 'Check the path.'}")


def _stored(store: Store, source: Source) -> tuple[dict[str, PageVersion], dict[str, dict[str, str]]]:
    """Every page under the target, and the digests of the source's own by the id of their file."""
    place = source.page_id(source.target)
    under, by_file = composed(f"{place}/"), defaultdict[str, dict[str, str]](dict)
    versions = {
        p: one for p, one in store.page_versions(spellings(place)).items() if composed(f"{p}/").startswith(under)
    }
    for page, version in versions.items():
        if version.source == source.name:
            by_file[source.file_of(page)][page] = version.digest
    return versions, dict(by_file)
