"""Reads one file of a source into pages."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.indexer import Indexer
from twofold.ingest.pages import checked, digest_of, page_digest
from twofold.ingest.readers import RECORD_SUFFIXES, SUFFIXES, read_pages, reading
from twofold.ingest.readers.limits import LARGEST_FILE, check_size
from twofold.ingest.sources.folder.publishing import layout, publish
from twofold.ingest.sources.folder.source import COLUMNS, Source
from twofold.ingest.sources.metadata import with_metadata
from twofold.records import LISTED, PageState, Standing
from twofold.stores.protocol import PageVersion, Records, StoredPage, update_record
from twofold.text.folding import composed, spellings


class FilePages(NamedTuple):
    pages: list[StoredPage]
    left_out: dict[str, str]
    warnings: list[str]
    includes: int


@dataclass(frozen=True)
class File:
    """`digest` covers the content and all else that shapes its pages."""

    source: Source
    path: Path
    content: bytes
    digest: str

    @classmethod
    def read(cls, source: Source, path: Path) -> "File":
        if path.suffix.lower() not in SUFFIXES:
            raise InvalidInput(f"twofold reads {', '.join(SUFFIXES)} files")
        check_size(path.stat().st_size, LARGEST_FILE)
        if not path.is_file():
            raise InvalidInput("it is not a regular file")
        content = path.read_bytes()
        row_rules = [[rule.path, rule.groups] for rule in source.rules.within(path)] if holds_records(path) else None
        for_rows = [] if row_rules is None else [COLUMNS.to_row(source.columns), row_rules]
        options = [reading.VERSION, source.base_url, source.ignore_noindex, source.rules.of_file(path).groups, for_rows]
        return cls(
            source, path, content, digest_of(content, json.dumps([*options, *layout(source, path)], sort_keys=True))
        )

    def pages(self) -> FilePages:
        """A row has a digest of its own, so that one edit in an export rewrites one page."""
        source, has_rows = self.source, holds_records(self.path)
        read = read_pages(source.page_id(self.path), self.content, self.path.suffix.lower(), source.columns)
        pages, rule = [], source.rules.of_file(self.path)
        row_rules = {source.page_id(Path(one.path)): one for one in source.rules.within(self.path)} if has_rows else {}
        for page in read.pages:
            page_id, unlisted = composed(page.id), read.unlisted.get(page.id, "")
            page, standing, _, _ = publish(source, self.path, self.content, page)
            groups = page.groups or row_rules.get(page_id, rule).groups
            page = with_metadata(page, source.metadata_of(self.path))
            page = checked(replace(page, id=page_id if has_rows else page.id, groups=groups))
            junk = standing.reason or ("" if unlisted == reading.NOINDEX and source.ignore_noindex else unlisted)
            pages.append(
                StoredPage(
                    page,
                    source.name,
                    page_digest(page) + junk if has_rows else self.digest,
                    Standing(PageState.UNLISTED, junk) if junk else LISTED,
                )
            )
        return FilePages(pages, read.left_out, read.warnings, read.includes)

    def is_stored(self, records: Records, digests: Mapping[str, str]) -> bool:
        """Whether the stored pages with these digests are the ones that the file gives. It is not parsed for this."""
        if holds_records(self.path):
            return bool(records.record(self._record) == self._checksum(digests))
        return dict(digests) == {self.source.page_id(self.path): self.digest}

    def note_stored(self, records: Records, digests: Mapping[str, str]) -> None:
        if holds_records(self.path):
            update_record(records, self._record, lambda _: self._checksum(digests))

    @property
    def _record(self) -> str:
        return f"rows:{self.source.page_id(self.path)}"

    def _checksum(self, digests: Mapping[str, str]) -> str:
        return digest_of(self.digest, *(part for pair in sorted(digests.items()) for part in pair))


def holds_records(path: Path) -> bool:
    return path.suffix.lower() in RECORD_SUFFIXES


def stored_versions(indexer: Indexer, source: Source) -> tuple[dict[str, PageVersion], dict[str, dict[str, str]]]:
    """Every page under the target, and the digests of the source's own by the id of their file."""
    prefix = source.page_id(source.target)
    under, by_file = composed(f"{prefix}/"), defaultdict[str, dict[str, str]](dict)
    found = indexer.page_versions(spellings(prefix))
    versions = {page: version for page, version in found.items() if composed(f"{page}/").startswith(under)}
    for page, version in versions.items():
        if version.source == source.name:
            by_file[source.file_of(page)][page] = version.digest
    return versions, dict(by_file)
