"""Says why a crawl found almost nothing."""

from collections import defaultdict
from posixpath import commonpath

from twofold.ingest.sources.web.documents import Document
from twofold.ingest.sources.web.urls import Area, is_asset, is_login

_FEW_PAGES = 3
# Any page may link to the home page, or to a few pages of another site.
_FEWEST_NEAR, _FEWEST_FAR = 2, 5


class Diagnosis:
    def __init__(self, area: Area) -> None:
        self._area = area
        self._read = self._shells = 0
        self._outside: defaultdict[str, set[str]] = defaultdict(set)

    def note(self, document: Document) -> None:
        self._read += 1
        self._shells += document.needs_scripts
        for url in document.outside if self._read <= 10 * _FEW_PAGES else ():
            if not is_asset(url) and not is_login(url):
                self._outside[Area(url).origin].add(url.partition("?")[0])

    def advice(self, pages: int) -> str:
        """For a crawl that ended with this many good pages. Empty if nothing seems amiss."""
        if self._shells and (2 * self._shells > pages if pages > _FEW_PAGES else self._shells >= pages):
            return (
                "The site seems to need JavaScript, which twofold does not run, so it found next to no text. "
                "Index the site's source files, a static build or an export"
            )
        near = self._outside[self._area.origin]
        links = near if len(near) >= _FEWEST_NEAR else max(self._outside.values(), key=len)
        if pages > _FEW_PAGES or len(links) <= pages or len(links) < (_FEWEST_NEAR if links is near else _FEWEST_FAR):
            return ""
        folders = [url.split("/", 3)[3].rpartition("/")[0] for url in links if url != Area(url).origin]
        start = f"{Area(min(links)).origin}{commonpath(folders)}".rstrip("/")
        count = f"{len(links):,} of its links"
        return f"{count} lie outside the start URL, and were not followed. To read them, index {start}/"
