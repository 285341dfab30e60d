"""Brings the stored pages of one source up to date with its files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from twofold.errors import InvalidInput
from twofold.ingest.indexer import Indexer
from twofold.ingest.sources.folder.files import File, stored_versions
from twofold.ingest.sources.folder.listing import reason_of
from twofold.ingest.sources.folder.source import Source
from twofold.records import LISTED
from twofold.stores.protocol import StoredPage

_SAME_NAME = "another file has this name, with its accents stored in another way. Rename one"


class Update:
    """`present` gathers the stored pages that stay. `by_file` has the digests of the source's own, by file."""

    def __init__(self, indexer: Indexer, source: Source, conflicts: Mapping[Path, str], prune: bool = False) -> None:
        self._conflicts, self._prune = conflicts, prune
        self._indexer, self._report, self._source = indexer, indexer.report, source
        self._stored, self.by_file = stored_versions(indexer, source)
        self.present: set[str] = set()
        self._unchanged = self.includes = 0

    def read(self, files: list[Path]) -> int:
        """Writes the pages that have changed, and counts those that have not."""
        self._indexer.put(self._changed(files), self._stored)
        return self._unchanged

    def remove_gone(self) -> None:
        self._indexer.delete([page for pages in self.by_file.values() for page in pages if page not in self.present])

    def skip_folder(self, folder: Path, reason: str) -> None:
        self._report.skipped[prefix := self._source.page_id(folder) + "/"] = reason
        for file in [file for file in self.by_file if file.startswith(prefix)]:
            self._keep_copy(file, reason)

    def _changed(self, files: list[Path]) -> Iterator[StoredPage]:
        seen = set()
        for done, path in enumerate(files):
            self._indexer.progress("Reading", done, len(files))
            if (file_id := self._source.page_id(path)) in seen:
                self._report.skipped[file_id] = _SAME_NAME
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
        if file.is_stored(self._indexer, known):
            self.present.update(known)
            self._unchanged += len(known)
            return
        now, (pages, left_out, warnings, includes) = {}, file.pages()
        self.includes += includes * any(stored.standing == LISTED for stored in pages)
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
        if not left_out:  # A file with left-out rows is parsed in every run, so that each report lists them.
            file.note_stored(self._indexer, now)

    def _keep_copy(self, file_id: str, reason: str, is_read: bool = False, may_have_changed: bool = True) -> None:
        """A skipped file's stored pages stay, but hidden if they could be more open than the file now is."""
        pages, path = list(self.by_file.get(file_id, ())), self._source.path_of(file_id)
        self.present.update(pages)
        if not is_read and (not may_have_changed or self._source.is_untouched(path)):
            groups = list(self._source.rules.of_file(path).groups)
            stored = self._indexer.store.stored_pages(pages)
            pages = [old.page.id for old in stored if groups not in ([], old.page.groups)]
        if pages:
            self._indexer.withhold(pages, reason)
