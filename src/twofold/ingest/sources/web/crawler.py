"""One run over a site. Requests overlap, but answers are taken in order, so a crawl repeats exactly."""

from collections import Counter, deque
from concurrent.futures import Future
from dataclasses import replace

from twofold.errors import InvalidInput, SourceError
from twofold.ingest.indexer import Indexer
from twofold.ingest.options import PRUNE_ADVICE, SourceOptions
from twofold.ingest.pages import digest_of
from twofold.ingest.readers import BrokenFrontMatter
from twofold.ingest.readers.reading import NOINDEX, VERSION
from twofold.ingest.sources import UNREAD_SUFFIXES
from twofold.ingest.sources.globs import selector
from twofold.ingest.sources.web import fetching
from twofold.ingest.sources.web.classifier import BATCH, Judge
from twofold.ingest.sources.web.copies import Copies
from twofold.ingest.sources.web.documents import Document, LeftOut, UnreadFormat, read_document, says_noindex
from twofold.ingest.sources.web.fetching import Fetcher, Reply
from twofold.ingest.sources.web.frontier import Ledger, State
from twofold.ingest.sources.web.hiding import ASKS_FOR_LOGIN, Hiding, is_login, is_outage_notice
from twofold.ingest.sources.web.inheritance import Inheriting
from twofold.ingest.sources.web.removal import departed
from twofold.ingest.sources.web.robots import MOST_HOPS, Robots, is_sitemap
from twofold.ingest.sources.web.urls import BARE, normalise, readable
from twofold.records import Page

_AT_ONCE = 6
_CHARACTERS_A_BATCH = 20_000_000
_OUTAGES_IN_A_ROW = 20
# The ledger is written whole. Saving it at a share of its size keeps the time of a crawl linear.
_UNSAVED_SHARE = 0.2
_EXAMPLES = 10
# Sheets are read from folders only. XML on a site is a feed or a sitemap.
_UNREAD = (UNREAD_SUFFIXES | {".csv", ".tsv", ".xlsx"}) - {".xml"}
_NOWHERE = "twofold-probe-7f3a9c51e2"


class Crawler:
    def __init__(self, indexer: Indexer, copies: Copies, fetcher: Fetcher, options: SourceOptions) -> None:
        self._indexer, self._copies, self._fetcher, self._options = indexer, copies, fetcher, options
        self._site = site = copies.site
        self._area, self._report = site.area, indexer.report
        self._start = site.area.place_of(site.start) or ""
        self._is_wanted, self._is_open = selector(site.include, site.exclude), selector((), site.exclude)
        self._robots = Robots(fetcher, site.area)
        depth = options.limits.max_depth
        recipe = site.area.root, list(site.include), list(site.exclude), depth, site.ignore_noindex, VERSION
        self._ledger = ledger = Ledger(indexer, site.name, digest_of(repr(recipe)), depth)
        self._hiding = Hiding(indexer, copies, ledger, options)
        self._inheriting = Inheriting(indexer, copies, ledger, self._ask)
        self._judge = Judge(indexer, copies, ledger, self._hiding, self._missing_page(), options.prune)
        self._batch: dict[str, Document] = {}
        self._bodies: set[str] = set()
        self._refusals: Counter[str] = Counter()
        self._trouble = ""
        self._unsaved = 0

    def run(self) -> None:
        self._seed()
        stopped = self._walk()
        self._settle(is_last=True)
        is_shut = self._hiding.apply()
        if stopped:
            self._report.skipped[self._site.start] = f"the crawl is unfinished, as {stopped}. Run it again to go on"
        else:
            self._finish(is_shut)

    def _seed(self) -> None:
        ledger = self._ledger
        if not is_sitemap(self._site.start):
            ledger.add(self._start, 0, is_vouched=True)
        # A stored page that the ledger lacks was imported, or lies past a lowered depth. It is still kept current.
        deepest = self._options.limits.max_depth
        for place in self._copies.digests:
            if place not in ledger.entries:
                ledger.add(place, min(1, deepest) if ledger.is_new else deepest, is_vouched=True)
        # Stored pages go first, so that it is known what became of a page before a copy of it turns up.
        ledger.queue = deque(sorted(ledger.queue, key=lambda at: at != self._start and at not in self._copies.digests))
        for place in self._robots.sitemap_places(self._site.start):
            self._add(place, 1, is_vouched=True)

    def _ask(self, url: str) -> Reply | None:
        may_ask = url.startswith(self._area.origin) and self._robots.allows(url)
        return self._fetcher.start(url).result() if may_ask else None

    def _missing_page(self) -> Page | None:
        reply = self._ask(self._area.url_of(_NOWHERE))
        try:
            return read_document(reply, _NOWHERE, _NOWHERE, self._area).page if reply and not reply.trouble else None
        except InvalidInput:
            return None

    def _walk(self) -> str:
        """Returns why it stopped early, if it did."""
        queue, most = self._ledger.queue, self._options.limits.max_pages
        flying: deque[tuple[str, Future[Reply]]] = deque()
        done = outages = held = size = 0
        while True:
            try:
                while queue and len(flying) < _AT_ONCE and done + len(flying) < most:
                    if self._may_fetch(place := queue.popleft()):
                        flying.append((place, self._fetcher.start(self._area.url_of(place), self._validators(place))))
                if not flying:
                    return f"it reached --max-pages {most}" if queue else ""
                place, future = flying.popleft()
                reply = future.result()
                if reply.retry_after > fetching.LONGEST_WAIT:
                    return f"the server asks for a wait of {reply.retry_after:.0f} seconds"
                self._take(place, reply)
                done += not reply.location
                self._indexer.progress("Crawling", done, min(most, done + len(flying) + len(queue)))
            except KeyboardInterrupt:
                self._settle(is_last=True)
                self._hiding.apply()
                raise
            outages = outages + 1 if reply.is_outage else 0
            if outages >= _OUTAGES_IN_A_ROW and (queue or flying):
                return f"{outages} requests in a row failed"
            size += len(self._batch[place].page.text) if place in self._batch else 0
            if len(self._batch) - held >= BATCH or size >= _CHARACTERS_A_BATCH:
                self._settle(is_last=False)
                held, size = len(self._batch), 0

    def _settle(self, is_last: bool) -> None:
        """The ledger is saved after the pages, so it never claims what the store lacks."""
        copies = self._copies
        changed = {place: one for place, one in self._batch.items() if one.fingerprint != copies.fingerprint(place)}
        if self._options.groups != ():
            self._inheriting.apply(changed)
        for place, document in changed.items():
            copies.share_groups(place, document.page)
        self._batch = self._judge.settle(self._batch, is_last)
        self._unsaved += BATCH
        if is_last or self._unsaved >= _UNSAVED_SHARE * len(self._ledger.entries):
            copies.traces.save()
            self._ledger.save()
            self._unsaved = 0

    def _may_fetch(self, place: str) -> bool:
        entry = self._ledger.entries[place]
        if place != self._start and not self._is_open(_path(place)):
            entry.state, entry.cause = State.DOUBTFUL, "it is excluded"
        elif not self._robots.allows(self._area.url_of(place)):
            self._close(place, "robots.txt forbids it", State.GONE)
        else:
            return True
        return False

    def _validators(self, place: str) -> dict[str, str]:
        entry = self._ledger.entries[place]
        if not self._copies.is_good(place) or entry.fingerprint != self._copies.fingerprint(place):
            return {}
        headers = {"If-None-Match": entry.etag, "If-Modified-Since": entry.modified}
        return {name: value for name, value in headers.items() if value and value.isascii()}

    def _take(self, place: str, reply: Reply) -> None:
        entry = self._ledger.entries[place]
        if reply.status == 304 and self._validators(place):
            if says_noindex(reply) and not self._site.ignore_noindex:
                entry.state, entry.cause, entry.fingerprint = State.UNLISTED, NOINDEX, ""
            else:
                entry.state, entry.cause = State.LIVE, entry.cause if entry.cause == ASKS_FOR_LOGIN else ""
                self._report.unchanged += place not in self._copies.written
            return
        entry.cause = ""
        if reply.location:
            self._redirect(place, normalise(reply.location, self._area.url_of(place)), reply.status in (301, 308))
        elif reply.status in (401, 403) or (reply.trouble and reply.status in (200, 203)):
            self._close(place, reply.trouble)
        elif reply.trouble:
            self._skip(place, State.GONE if reply.status in (404, 410) else State.DOUBTFUL, reply.trouble)
        else:
            try:
                self._read(place, reply)
            except InvalidInput as error:
                self._take_unread(place, error)

    def _take_unread(self, place: str, error: InvalidInput) -> None:
        """A page that could be read before has changed, and may have gained groups."""
        reason, copies = str(error).removesuffix("."), self._copies
        self._close(place, reason)
        if isinstance(error, BrokenFrontMatter | LeftOut):  # The page's own words, which no outage gives.
            copies.withhold({place: reason})
        if isinstance(error, LeftOut) and place in copies.digests:
            copies.remove([place])
            self._report.skipped[self._site.page_id(place)] = self._report.hidden.pop(self._site.page_id(place), reason)
        if isinstance(error, UnreadFormat) and self._is_wanted(_path(place)):
            for suffix in [suffix for suffix in error.suffixes if suffix in _UNREAD][:1]:
                self._report.unread[suffix] = self._report.unread.get(suffix, 0) + 1

    def _read(self, place: str, reply: Reply) -> None:
        entry, page_id = self._ledger.entries[place], self._site.page_id(place)
        document = read_document(reply, page_id, place, self._area)
        if document.unlisted == NOINDEX and self._site.ignore_noindex:
            document = replace(document, unlisted="")
        if document.canonical is not None:
            self._add(document.canonical, entry.depth, entry.hops + 1)
        # The same bytes at another address repeat their relative links below it, without end.
        if (body := digest_of(reply.body)) not in self._bodies:
            for link in document.links:
                self._add(link, entry.depth + 1)
        if place != BARE:
            self._bodies.add(body)
        if document.refresh and len(document.page.text) < 500:
            self._redirect(place, document.refresh, is_permanent=True)
        elif not self._is_wanted(_path(place)):
            entry.state, entry.cause = State.DOUBTFUL, "it is not included"
        elif page_id in self._copies.foreign:
            raise InvalidInput("a page with this id was added directly. Delete that page first")
        else:
            entry.etag, entry.modified = reply.headers.get("etag", ""), reply.headers.get("last-modified", "")
            entry.fingerprint = ""
            self._batch[place] = document
            for warning in document.warnings:
                self._indexer.warn(page_id, warning)

    def _redirect(self, place: str, url: str | None, is_permanent: bool) -> None:
        """The target joins the queue like any link, so each hop meets the scope, the globs and robots.txt."""
        entry, target = self._ledger.entries[place], self._area.place_of(url)
        state = State.MOVED if is_permanent or self._options.prune else State.DOUBTFUL
        if target is None:
            where = (url or "an invalid address").partition("?")[0]
            reason = f"it redirects {'to a login, at' if is_login(where) else 'out of the site, to'} {where}"
            if is_outage_notice(where) or (self._options.prune and not is_login(where)):
                self._skip(place, state, reason)
            else:  # What lies outside is never fetched, so any such address may be a login.
                self._close(place, reason)
        elif entry.hops >= MOST_HOPS or place in self._ledger.hops_from(target)[: MOST_HOPS + 1]:
            self._skip(place, State.DOUBTFUL, "it redirects without end")
        else:
            self._add(target, entry.depth, entry.hops + 1, is_vouched=entry.depth == 0)
            entry.state, entry.target = state, target
            if not is_permanent and place in self._copies.digests:
                self._ledger.hurry(target)  # It may be a login, which an unfinished crawl must see too.
            if state == State.DOUBTFUL and self._copies.is_good(place):
                self._skip(place, state, "it redirects for now. The stored copy stays, unless you pass --prune")

    def _add(self, place: str, depth: int, hops: int = 0, is_vouched: bool = False) -> None:
        page_id = self._site.page_id(place)
        refusal = self._ledger.add(place, depth, hops, is_vouched)
        if not refusal:
            if self._report.skipped.get(page_id) in self._refusals:  # A shorter way to it turned up.
                del self._report.skipped[page_id]
        elif self._refusals[refusal] < _EXAMPLES and page_id not in self._report.skipped:
            self._refusals[refusal] += 1
            self._report.skipped[page_id] = refusal

    def _skip(self, place: str, state: State, reason: str) -> None:
        self._ledger.entries[place].state = state
        self._report.skipped[self._site.page_id(place)] = reason
        self._trouble = self._trouble or reason

    def _close(self, place: str, reason: str, state: State = State.CLOSED) -> None:
        self._skip(place, state, reason)
        self._ledger.entries[place].cause = reason

    def _finish(self, is_shut: bool) -> None:
        """`is_shut` if most of the site refused the crawler at once."""
        copies, site, prune = self._copies, self._site, self._options.prune
        copies.remove([place for place in copies.digests if not self._is_wanted(_path(place))])
        gone, spared = departed(copies, self._ledger, prune)
        copies.remove(gone)
        for place in gone:
            self._report.skipped.pop(site.page_id(place), None)
            self._report.hidden.pop(site.page_id(place), None)
        for place in spared:
            self._report.skipped[site.page_id(place)] = "it went with most of the site. Pass --prune to remove it"
        if any(entry.state == State.LIVE for entry in self._ledger.entries.values()):
            return
        trouble = f": {self._trouble}" if self._trouble else ""
        if is_shut:
            raise SourceError(
                f"{site.start} gives none of its pages any more{trouble}. They can still be found. "
                "Check the credentials and any firewall, or pass --prune to hide them."
            )
        if spared:
            raise SourceError(f"{site.start} has no pages any more{trouble}. {PRUNE_ADVICE}")
        if not copies.digests:
            self._ledger.clear()
            if not gone:
                raise SourceError(f"{site.start} gave no pages{trouble}. Check the URL and the globs.")


def _path(place: str) -> str:
    """What globs are matched against."""
    return readable(place.partition("?")[0]) or BARE
