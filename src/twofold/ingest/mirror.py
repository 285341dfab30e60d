"""Makes a knowledge base follow a folder or a file. In doubt, nothing is deleted."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from twofold.errors import InvalidInput, SourceError
from twofold.ingest.files import File, holds_records
from twofold.ingest.folders import Listing, list_files, reason_of
from twofold.ingest.indexer import Indexer
from twofold.ingest.options import SourceOptions
from twofold.ingest.pages import digest_of
from twofold.ingest.readers import RECORD_SUFFIXES, SUFFIXES, BrokenFrontMatter
from twofold.ingest.sources import Source, claim, find_source, forget, overlapping
from twofold.records import ALL
from twofold.stores.protocol import PageVersion, Store, StoredPage, update_record
from twofold.stores.scope import Scope

_LINK = "it is a link out of the source. Index its target instead"
_PRUNE = "Nothing was deleted. Pass --prune to remove its pages."


def mirror(indexer: Indexer, path: Path, options: SourceOptions) -> None:
    store, report = indexer.store, indexer.report
    try:
        target = path.expanduser().resolve()
        listing = list_files(claim(store, target, options, keep=False)) if target.exists() else Listing()
    except OSError as error:
        raise SourceError(f"{path} cannot be read: {error.strerror}. Nothing was deleted.") from error
    if not listing.files:
        _mirror_nothing(indexer, target, options, listing)
        return
    source = claim(store, target, options)
    report.prefixes.append(source.page_id(target) + ("/" if target.is_dir() else ""))
    report.skipped |= {source.page_id(link): _LINK for link in listing.links}
    run = _Run(indexer, source, options.prune)
    for folder, reason in listing.unreadable.items():
        run.skip_folder(folder, reason)
    run.read(listing.files)
    # Removals come after the writes, so that a renamed page finds its vectors.
    gone = [page for pages in run.by_file.values() for page in pages if page not in run.present]
    report.removed += store.delete_pages(gone) if gone else 0
    # Groups cover files, so they also reach the copies that another source holds.
    for other in overlapping(store, source) if options.groups is not None else ():
        copies = _Run(indexer, other)
        copies.read([other.path_of(file) for file in copies.by_file])


class _Run:
    """`present` gathers the stored pages that stay. `by_file` has the source's own, by the id of their file."""

    def __init__(self, indexer: Indexer, source: Source, prune: bool = False) -> None:
        self._prune = prune
        self._indexer, self._store, self._report, self._source = indexer, indexer.store, indexer.report, source
        self._stored = _pages_under(self._store, source)
        self.present: set[str] = set()
        self.by_file: dict[str, list[str]] = defaultdict(list)
        for page, version in self._stored.items():
            if version.source == source.name:
                self.by_file[self._file_of(page)].append(page)

    def read(self, files: list[Path]) -> None:
        self._indexer.put(self._changed(files), self._stored)

    def skip_folder(self, folder: Path, reason: str) -> None:
        self._report.skipped[prefix := self._source.page_id(folder) + "/"] = reason
        for file in [file for file in self.by_file if file.startswith(prefix)]:
            self._keep_copy(file, reason, is_doubtful=False)

    def _file_of(self, page: str) -> str:
        """A row's id goes on after its file's. A folder may be named like such a file."""
        parts = page.split("/")
        for count in range(2, len(parts)):
            if parts[count - 1].lower().endswith(RECORD_SUFFIXES):
                file = "/".join(parts[:count])
                if not self._source.path_of(file).is_dir():
                    return file
        return page

    def _changed(self, files: list[Path]) -> Iterator[StoredPage]:
        for done, path in enumerate(files):
            self._indexer.progress("Reading", done, len(files))
            file_id = self._source.page_id(path)
            try:
                yield from self._changed_pages(file_id, File.read(self._source, path))
            except (InvalidInput, OSError) as error:
                self._report.skipped[file_id] = reason_of(error)
                self._keep_copy(file_id, reason_of(error), isinstance(error, BrokenFrontMatter))
        self._indexer.progress("Reading", len(files), len(files))

    def _changed_pages(self, file_id: str, file: File) -> Iterator[StoredPage]:
        known = {page: self._stored[page].digest for page in self.by_file.get(file_id, ())}
        record = f"rows:{file_id}" if holds_records(file.path) else None
        if known == {file_id: file.digest} or (record and self._store.record(record) == _seal(file, known)):
            self.present.update(known)
            self._report.unchanged += len(known)
            return
        now, (pages, left_out) = {}, file.pages()
        self._report.skipped |= left_out
        if known and not pages and not left_out and not self._prune:
            raise InvalidInput("it has no rows any more. Pass --prune to remove its pages")
        for stored in pages:
            page = stored.page.id
            if page in self._stored and self._stored[page].source != stored.source:
                self._report.skipped[page] = "a page with this id was added directly. Delete that page first"
            else:
                now[page] = stored.digest
                if known.get(page) == stored.digest:
                    self._report.unchanged += 1
                else:
                    yield stored
        self.present.update(now)
        if record:
            update_record(self._store, record, lambda _: _seal(file, now))

    def _keep_copy(self, file_id: str, reason: str, is_doubtful: bool) -> None:
        """A skipped file's stored pages stay, but hidden if they could be more open than the file now is."""
        pages = self.by_file.get(file_id, [])
        self.present.update(pages)
        groups = self._source.groups_of(self._source.path_of(file_id))
        copies = (self._store.page(page, Scope(groups=ALL, hide_junk=False)) for page in pages if groups)
        if hidden := pages if is_doubtful else [copy.id for copy in copies if copy and list(copy.groups) != groups]:
            self._store.withhold(hidden, reason)


def _seal(file: File, digests: dict[str, str]) -> str:
    """Stands for "this file gave exactly these pages", so that an unchanged export is not parsed again."""
    return digest_of(file.digest, *(part for pair in sorted(digests.items()) for part in pair))


def _mirror_nothing(indexer: Indexer, target: Path, options: SourceOptions, listing: Listing) -> None:
    for folder, reason in listing.unreadable.items():
        raise SourceError(f"{folder}: {reason}. Nothing was deleted.")
    store = indexer.store
    source = find_source(store, target, options.name)
    pages = [page for some in _Run(indexer, source).by_file.values() for page in some] if source else []
    if source and options.prune:
        indexer.report.removed += store.delete_pages(pages)
        if not target.exists() and target == source.root:
            forget(store, source.name)
    elif target.exists():
        way_on = _PRUNE if pages else f"twofold reads {', '.join(SUFFIXES)} files that are not hidden or excluded."
        raise SourceError(f"{target} has no pages. {way_on}")
    else:
        raise SourceError(f"{target} does not exist. {_PRUNE if pages else 'Check the path.'}")


def _pages_under(store: Store, source: Source) -> dict[str, PageVersion]:
    place = source.page_id(source.target)
    versions = store.page_versions([place])
    return {page: version for page, version in versions.items() if page == place or page.startswith(f"{place}/")}
