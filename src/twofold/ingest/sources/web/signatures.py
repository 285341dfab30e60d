"""Keeps a signature of each restricted page's text, so that its groups follow it to a new address."""

from typing import NamedTuple

from twofold.ingest.sources.shingles import RELATED, Shingles, Sketch
from twofold.records import Page
from twofold.stores.protocol import Records, update_record
from twofold.stores.schema import Schema
from twofold.text.plain import plain

# Every restricted page of a site has a signature, in one record, so a sample must be small.
_SAMPLE = 32


class Signature(NamedTuple):
    """`sample` and `size` are an encoded `Sketch`, never text. With `is_gone`, it is a removed page's tombstone."""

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


_SIGNATURE = Schema(Signature, "url", "groups", "sample", "size", "is_gone")


def shingles_of(page: Page) -> Shingles:
    return Shingles(plain(page.text))


class Signatures:
    """The signatures of one site, by page id."""

    def __init__(self, records: Records, name: str) -> None:
        self._records, self._record = records, f"site-restricted:{name}"
        self.by_page = {page: _SIGNATURE.from_row(row) for page, row in (records.record(self._record) or {}).items()}
        self._saved = dict(self.by_page)

    def note_stored(self, page: Page) -> None:
        if page.groups:
            self.by_page[page.id] = Signature(page.url, list(page.groups), *shingles_of(page).sketch(_SAMPLE).encoded())
        else:
            self.by_page.pop(page.id, None)

    def note_removal(self, page_id: str) -> None:
        if signature := self.by_page.get(page_id):
            self.by_page[page_id] = signature._replace(is_gone=True)

    def forget_removed(self) -> None:
        self.by_page = {page: signature for page, signature in self.by_page.items() if not signature.is_gone}

    def save(self) -> None:
        if self.by_page != self._saved:
            rows = {page: _SIGNATURE.to_row(one) for page, one in self.by_page.items()}
            update_record(self._records, self._record, lambda _: rows)
            self._saved = dict(self.by_page)
