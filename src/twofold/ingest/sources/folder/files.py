"""Reads one file of a source into pages."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.findings import SAY_WHO_MAY_SEE_IT, SourcePage
from twofold.ingest.gate.states import strictest
from twofold.ingest.pages import checked, digest_of, page_digest
from twofold.ingest.readers import RECORD_SUFFIXES, SUFFIXES, read_pages
from twofold.ingest.readers.limits import LARGEST_FILE, check_size
from twofold.ingest.readers.openapi.detection import YAML_SUFFIXES, looks_like_openapi
from twofold.ingest.readers.reading import VERSION, Reading
from twofold.ingest.sources.folder.publishing import layout, publish
from twofold.ingest.sources.folder.references import ReferencedFiles
from twofold.ingest.sources.folder.source import COLUMNS, Rule, Source
from twofold.ingest.sources.metadata import with_metadata
from twofold.records import Page, PageState, Standing
from twofold.stores.protocol import Records, update_record
from twofold.text.folding import composed

_FORMATS = f"twofold reads {', '.join(SUFFIXES)} files, and OpenAPI in YAML"
_READABLE = (PageState.LISTED, PageState.UNLISTED)


class FilePages(NamedTuple):
    pages: list[SourcePage]
    left_out: dict[str, str]
    warnings: list[str]
    includes: int
    depends_on_date: bool


@dataclass(frozen=True)
class File:
    """`digest` covers the content and all else that shapes its pages."""

    source: Source
    path: Path
    content: bytes
    digest: str

    @classmethod
    def read(cls, source: Source, path: Path) -> "File":
        if path.suffix.lower() not in (*SUFFIXES, *YAML_SUFFIXES):
            raise InvalidInput(_FORMATS)
        check_size(path.stat().st_size, LARGEST_FILE)
        if not path.is_file():
            raise InvalidInput("it is not a regular file")
        content = path.read_bytes()
        if path.suffix.lower() in YAML_SUFFIXES and not looks_like_openapi(content):
            raise InvalidInput(_FORMATS)
        row_rules = [[rule.path, rule.groups] for rule in source.rules.within(path)] if holds_records(path) else None
        for_rows = [] if row_rules is None else [COLUMNS.to_row(source.columns), row_rules, source.is_public(path)]
        options = [VERSION, source.base_url, source.ignore_noindex, source.rules.of_file(path).groups, for_rows]
        if doubt := _why_publication_is_unknown(source, path):
            options.append(doubt)
        return cls(
            source, path, content, digest_of(content, json.dumps([*options, *layout(source, path)], sort_keys=True))
        )

    def pages(self) -> FilePages:
        source = self.source
        reading = read_pages(
            source.page_id(self.path),
            self.content,
            self.path.suffix.lower(),
            source.columns,
            read_file=self._referenced.read,
        )
        rules_of_rows = {source.page_id(Path(rule.path)): rule for rule in source.rules.within(self.path)}
        file_rule = source.rules.of_file(self.path)
        pages = [
            self._source_page(page, reading, rules_of_rows.get(composed(page.id), file_rule)) for page in reading.pages
        ]
        return FilePages(pages, reading.left_out, reading.warnings, reading.includes, reading.depends_on_date)

    def is_stored(self, records: Records, digests: Mapping[str, str]) -> bool:
        """Whether the stored pages with these digests are the ones that the file gives. It is not parsed for this."""
        if holds_records(self.path):
            return bool(records.record(self._record) == self._checksum(digests))
        return dict(digests) == {self.source.page_id(self.path): self.digest}

    def note_stored(self, records: Records, digests: Mapping[str, str]) -> None:
        # The digest does not cover the files that this one refers to, so such a file is parsed in every run.
        if holds_records(self.path) and not self._referenced.were_asked_for:
            update_record(records, self._record, lambda _: self._checksum(digests))

    def _source_page(self, page: Page, reading: Reading, rule: Rule) -> SourcePage:
        published = publish(self.source, self.path, self.content, page)
        standing = published.standing
        if reason := reading.unlisted.get(page.id):
            standing = strictest(standing, Standing(PageState.UNLISTED, reason))
        if (reason := reading.unknown_audience.get(page.id)) and not (rule.groups or self.source.is_public(self.path)):
            standing = Standing(PageState.WITHHELD, f"{reason.removesuffix('.')}. {SAY_WHO_MAY_SEE_IT}")
        if (
            standing.state in _READABLE
            and not page.groups
            and (doubt := _why_publication_is_unknown(self.source, self.path))
        ):
            standing = Standing(PageState.WITHHELD, doubt)
        page = checked(with_metadata(published.page, self.source.metadata_of(self.path)))
        if holds_records(self.path):
            # A row has a digest of its own, so that one edit in an export rewrites one page. Its columns are no front
            # matter: the reader of exports has judged them.
            page = replace(page, id=composed(page.id))
            digest = digest_of(page_digest(page), standing.reason, *rule.groups)
            return SourcePage(page, digest, {}, standing, rule.groups)
        # This digest differs from the file's, so that the file is read again in every sync.
        digest = f"{self.digest}:{standing.state}" if published.depends_on_date else self.digest
        return SourcePage(
            page, digest, {**published.inherited_fields, **published.page.metadata}, standing, rule.groups
        )

    @cached_property
    def _referenced(self) -> ReferencedFiles:
        return ReferencedFiles(self.source, self.path)

    @property
    def _record(self) -> str:
        return f"rows:{self.source.page_id(self.path)}"

    def _checksum(self, digests: Mapping[str, str]) -> str:
        return digest_of(self.digest, *(part for pair in sorted(digests.items()) for part in pair))


def _why_publication_is_unknown(source: Source, path: Path) -> str:
    """--public or --group says who may see the file, whether or not its site publishes it."""
    doubt = source.generators.why_publication_is_unknown(path)
    if not doubt or source.rules.of_file(path).groups or source.is_public(path):
        return ""
    return (
        f"{doubt}. Index the built site instead, or index these files with --public or --group to say who may see them"
    )


def holds_records(path: Path) -> bool:
    return path.suffix.lower() in RECORD_SUFFIXES
