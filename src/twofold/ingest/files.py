"""Reads one file of a source into pages."""

from dataclasses import astuple, dataclass, replace
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urljoin

from twofold.errors import InvalidInput
from twofold.ingest.pages import checked, digest_of, page_digest
from twofold.ingest.readers import RECORD_SUFFIXES, SUFFIXES, read_pages
from twofold.ingest.readers.limits import LARGEST_FILE, check_size
from twofold.ingest.sources import Source
from twofold.records import Page
from twofold.stores.protocol import StoredPage


@dataclass(frozen=True)
class File:
    """`digest` covers the content and all else that shapes its pages."""

    source: Source
    path: Path
    content: bytes
    groups: list[str]
    digest: str

    @classmethod
    def read(cls, source: Source, path: Path) -> "File":
        if path.suffix.lower() not in SUFFIXES:
            raise InvalidInput(f"twofold reads {', '.join(SUFFIXES)} files")
        check_size(path.stat().st_size, LARGEST_FILE)
        if not path.is_file():
            raise InvalidInput("it is not a regular file")
        content = path.read_bytes()
        groups = (path.is_symlink() and source.groups_of(path.resolve())) or source.groups_of(path)
        columns = astuple(source.columns) if holds_records(path) else ()
        return cls(source, path, content, groups, digest_of(content, source.base_url, *columns, *groups))

    def pages(self) -> tuple[list[StoredPage], dict[str, str]]:
        """A row has a digest of its own, so that one edit in an export rewrites one page."""
        source, has_rows = self.source, holds_records(self.path)
        read = read_pages(source.page_id(self.path), self.content, self.path.suffix.lower(), source.columns)
        pages = [checked(replace(page, groups=page.groups or self.groups, url=self._url(page))) for page in read.pages]
        return [
            StoredPage(page, source.name, page_digest(page) if has_rows else self.digest) for page in pages
        ], read.left_out

    def _url(self, page: Page) -> str:
        base = self.source.base_url
        if not base:
            return page.url
        template = base if "{" in base else base.rstrip("/") + "/{path}"
        if page.url or holds_records(self.path):
            return page.url and urljoin(template.partition("{")[0], page.url)
        path = PurePosixPath(self.source.relative(self.path))
        route = path.parent if path.stem.lower() in ("index", "readme") else path.with_suffix("")
        for mark, value in (("{path}", path), ("{stem}", path.with_suffix("")), ("{route}", route)):
            template = template.replace(mark, quote("/".join(value.parts), errors="replace"))
        return template.removesuffix("/") if template.endswith("//") else template


def holds_records(path: Path) -> bool:
    return path.suffix.lower() in RECORD_SUFFIXES
