"""Tells a sync what the files of a folder source hold."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from twofold.errors import InvalidInput
from twofold.ingest.findings import Finding, Skipped, Unchanged
from twofold.ingest.readers.exports.columns import NotPages
from twofold.ingest.sources.folder.files import File
from twofold.ingest.sources.folder.listing import Listing, reason_of
from twofold.ingest.sources.folder.source import Source
from twofold.records import LISTED, IndexReport, PageState, Progress, Standing
from twofold.stores.protocol import Records
from twofold.stores.values import RestrictedPage

_SAME_NAME = "another file has this name, with its accents stored in another way. Rename one"
_LINK = "it is a link out of the source. Index its target instead"
_NO_ROWS = "it has no rows any more. Pass --prune to remove its pages"


class RunContext(Records, Protocol):
    """What reading a folder needs of its run: the indexer, or the client's side of a push."""

    report: IndexReport
    progress: Progress

    def warn(self, subject: str, warning: str) -> None: ...

    def restricted_pages(self) -> dict[str, RestrictedPage]: ...


def digests_by_file(source: Source, digests: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The digests of stored pages, by the id of their file."""
    by_file: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for page, digest in digests.items():
        by_file[source.file_of(page)][page] = digest
    return dict(by_file)


class FolderReader:
    def __init__(self, run: RunContext, digests: Mapping[str, str], source: Source, prune: bool = False) -> None:
        """`digests` are those of the stored pages that this run covers."""
        self._run, self._source, self._prune = run, source, prune
        self.stored = digests_by_file(source, digests)
        # How many includes the files had, whose text only the site's generator can put in.
        self.includes = 0
        # The configs that left pages without links, because they do not give their site's address.
        self.configs_without_address: set[str] = set()

    def findings(self, listing: Listing) -> Iterator[Finding]:
        source = self._source
        for link in listing.links:
            yield Skipped(source.page_id(link), Standing(PageState.UNPUBLISHED, _LINK))
        for folder, reason in listing.unreadable.items():
            prefix = source.page_id(folder) + "/"
            yield self._unreadable(prefix, reason, [file for file in self.stored if file.startswith(prefix)])
        seen = set()
        for done, path in enumerate(listing.files):
            self._run.progress("Reading", done, len(listing.files))
            file_id = source.page_id(path)
            if file_id in seen:
                yield Skipped(file_id, Standing(PageState.WITHHELD, _SAME_NAME))
            else:
                seen.add(file_id)
                yield from self._findings_of(file_id, path)
        self._run.progress("Reading", len(listing.files), len(listing.files))

    def _findings_of(self, file_id: str, path: Path) -> Iterator[Finding]:
        stored = list(self.stored.get(file_id, ()))
        try:
            if reason := self._source.why_held(path):
                raise InvalidInput(reason)
            yield from self._read(file_id, File.read(self._source, path))
        except InvalidInput as error:
            # A data file that never held pages needs nobody's attention.
            state = PageState.UNPUBLISHED if isinstance(error, NotPages) and not stored else PageState.WITHHELD
            yield Skipped(file_id, Standing(state, str(error)), withhold=stored)
        except OSError as error:
            yield self._unreadable(file_id, reason_of(error), [file_id])

    def _read(self, file_id: str, file: File) -> Iterator[Finding]:
        stored = self.stored.get(file_id, {})
        if file.is_stored(self._run, stored):
            yield Unchanged(list(stored))
            return
        pages, left_out, warnings, includes, depends_on_date = file.pages()
        if any(found.standing == LISTED for found in pages):
            self.includes += includes
        lacks_link = not self._source.base_url and any(
            found.standing == LISTED and not found.page.url for found in pages
        )
        if lacks_link and (config_name := self._source.generators.config_without_address(file.path)):
            self.configs_without_address.add(config_name)
        for warning in warnings:
            self._run.warn(file_id, warning)
        if stored and not pages and not left_out and not self._prune:
            yield self._unreadable(file_id, _NO_ROWS, [file_id], may_have_changed=False)
            return
        for page, reason in left_out.items():
            yield Skipped(page, Standing(PageState.UNPUBLISHED, reason))
        yield from pages
        # A file with rows that are left out is parsed in every run, so that each report lists them. So is one
        # whose rows may expire.
        if not left_out and not depends_on_date:
            file.note_stored(self._run, {found.page.id: found.digest for found in pages})

    def _unreadable(self, id: str, reason: str, files: Sequence[str], may_have_changed: bool = True) -> Skipped:
        """The stored pages of these files stay. Those that could be more open than their file now is are withheld."""
        keep, withhold = list[str](), list[str]()
        for file in files:
            pages, path = list(self.stored.get(file, ())), self._source.path_of(file)
            if may_have_changed and not self._source.is_untouched(path):
                withhold += pages
                continue
            groups = list(self._source.rules.of_file(path).groups)
            for page in pages:
                is_as_restricted = not groups or (page in self._restricted and groups == self._restricted[page].groups)
                (keep if is_as_restricted else withhold).append(page)
        return Skipped(id, Standing(PageState.WITHHELD, reason), keep, withhold)

    @cached_property
    def _restricted(self) -> dict[str, RestrictedPage]:
        return self._run.restricted_pages()
