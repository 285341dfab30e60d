"""Finds the new page of a run that is a removed page under another id."""

from collections.abc import Collection

from twofold.ingest.findings import SourcePage
from twofold.ingest.indexer import Indexer
from twofold.ingest.shingles import Hashes, HashIndex, Shingles, similarity

# A new page with this share of a removed page's phrases is that page, renamed and perhaps edited.
_SAME_PAGE = 0.8
_MOST_CANDIDATES = 20


class Renames:
    """The new pages are read back only when a page is looked for, so a run that removes none pays nothing."""

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._unread: list[str] = []
        # The new page that each old id now redirects to.
        self._redirects: dict[str, str] = {}
        self._ids: list[str] = []
        self._phrases: list[Hashes] = []
        self._index = HashIndex([])

    def note_new(self, found: SourcePage) -> None:
        self._unread.append(found.page.id)
        if found.replaces:
            self._redirects[found.replaces] = found.page.id

    def new_id(self, removed: str, phrases: Hashes, excluded: Collection[str] = ()) -> str | None:
        """The id of the new page that replaces the page with these phrases, among those that are written so far."""
        from rapidfuzz.distance import Indel

        redirect = self._redirects.get(removed)
        if redirect and redirect not in excluded:
            return redirect
        self._read_new_pages()
        candidates = []
        for position in self._index.best(phrases, _MOST_CANDIDATES):
            page, share = self._ids[position], similarity(phrases, self._phrases[position])
            if share >= _SAME_PAGE and page != removed and page not in excluded:
                candidates.append((share, Indel.normalized_similarity(removed, page), page))
        # Among copies of one text, such as the versions of a page, the most similar id wins.
        return max(candidates)[-1] if candidates else None

    def _read_new_pages(self) -> None:
        if self._unread:
            for stored in self._indexer.stored_pages(self._unread):
                self._ids.append(stored.page.id)
                self._phrases.append(Shingles(stored.page).phrases)
            self._unread, self._index = [], HashIndex(self._phrases)
