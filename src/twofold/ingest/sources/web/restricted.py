"""Remembers the text of restricted pages, so that their groups follow it to a new address."""

from typing import NamedTuple

from twofold.ingest.sources.shingles import RELATED, Shingles, Sketch
from twofold.records import Page
from twofold.stores.protocol import Records, update_record
from twofold.stores.schema import Schema
from twofold.text.plain import plain

# Every restricted page of a site has a trace, in one record, so a sample must be small.
_SAMPLE = 32


class Trace(NamedTuple):
    """It holds no text. `sample` and `size` are an encoded `Sketch`. `is_gone` once the page was removed."""

    url: str
    groups: list[str]
    sample: str
    size: int
    is_gone: bool = False

    @property
    def sketch(self) -> Sketch:
        return Sketch.decoded(self.sample, self.size)

    def is_in(self, text: Shingles) -> bool:
        overlap = self.sketch.overlap(text)
        return len(overlap.shared) >= max(1, RELATED * overlap.old)


_TRACE = Schema(Trace, "url", "groups", "sample", "size", "is_gone")


def shingles_of(page: Page) -> Shingles:
    return Shingles(plain(page.text))


class Traces:
    """Those of one site, by page id."""

    def __init__(self, records: Records, name: str) -> None:
        self._records, self._record = records, f"site-restricted:{name}"
        self.by_page = {page: _TRACE.from_row(row) for page, row in (records.record(self._record) or {}).items()}
        self._has_changed = False

    def note(self, page: Page) -> None:
        """Of a page that is being stored."""
        if page.groups:
            hashes = shingles_of(page).hashes
            self.by_page[page.id] = Trace(page.url, list(page.groups), *Sketch(hashes[:_SAMPLE], len(hashes)).encoded())
        self._has_changed |= bool(page.groups or self.by_page.pop(page.id, None))

    def note_removal(self, page_id: str) -> None:
        if trace := self.by_page.get(page_id):
            self.by_page[page_id], self._has_changed = trace._replace(is_gone=True), True

    def forget_removed(self) -> None:
        kept = {page: trace for page, trace in self.by_page.items() if not trace.is_gone}
        self._has_changed |= kept != self.by_page
        self.by_page = kept

    def save(self) -> None:
        if self._has_changed:
            rows = {page: _TRACE.to_row(one) for page, one in self.by_page.items()}
            update_record(self._records, self._record, lambda _: rows)
        self._has_changed = False
