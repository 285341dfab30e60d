"""One run over a site. Requests overlap, but responses are handled in order, so a crawl repeats exactly."""

from collections import Counter, deque
from concurrent.futures import Future
from dataclasses import replace

from twofold.errors import InvalidInput
from twofold.ingest.options import SourceOptions
from twofold.ingest.pages import digest_of
from twofold.ingest.readers.front_matter import BrokenFrontMatter
from twofold.ingest.readers.publication import standing_of
from twofold.ingest.readers.reading import NOINDEX, VERSION
from twofold.ingest.sources import UNREAD_SUFFIXES, fetching
from twofold.ingest.sources.fetching import Fetcher, Reply
from twofold.ingest.sources.globs import selector
from twofold.ingest.sources.web import twins
from twofold.ingest.sources.web.classifier import BATCH, PageClassifier
from twofold.ingest.sources.web.copies import Copies
from twofold.ingest.sources.web.documents import Document, UnreadFormat, read_document, says_noindex
from twofold.ingest.sources.web.editions import Edition, edition_of
from twofold.ingest.sources.web.frontier import Frontier, Relation, State
from twofold.ingest.sources.web.guessing import Guesser
from twofold.ingest.sources.web.hosts import EXCLUDED, NOT_INCLUDED, Hosts, with_groups
from twofold.ingest.sources.web.outcome import Outcome
from twofold.ingest.sources.web.removal import ASKS_FOR_LOGIN, Hiding
from twofold.ingest.sources.web.robots import MOST_HOPS, Robots, is_sitemap
from twofold.ingest.sources.web.urls import BARE, for_globs, is_login, is_outage_notice
from twofold.ingest.sync import ID_IS_TAKEN
from twofold.records import PageState, Standing

_MOST_IN_FLIGHT = 6
_CHARACTERS_A_BATCH = 20_000_000
_OUTAGES_IN_A_ROW = 20
# The frontier is one record. Saving it each time this share is new keeps the time of a crawl linear.
_UNSAVED_SHARE = 0.2
_MOST_REFUSALS_LISTED = 10
# Sheets are read from folders only. XML on a site is a feed or a sitemap.
_UNREAD = (UNREAD_SUFFIXES | {".csv", ".tsv", ".xlsx"}) - {".xml"}
_AT_LIMIT = "it reached --max-pages"


class Crawler:
    def __init__(self, copies: Copies, fetcher: Fetcher, options: SourceOptions) -> None:
        self._copies, self._fetcher, self._options = copies, fetcher, options
        self._site = site = copies.site
        self._area, self._report = site.area, copies.indexer.report
        self._start = site.area.path_of(site.start) or ""
        self._is_wanted, self._is_not_excluded = selector(site.include, site.exclude), selector((), site.exclude)
        self._robots = Robots(fetcher, site.area)
        depth = options.limits.max_depth
        config = site.area.root, list(site.include), list(site.exclude), depth, site.ignore_noindex, VERSION
        self._frontier = frontier = Frontier(copies.indexer, site.name, digest_of(repr(config)), depth)
        self._hiding = Hiding(copies, frontier, options)
        self._guesser = Guesser(fetcher, self._robots, site.area)
        self._classifier = PageClassifier(copies, frontier, self._hiding, self._guesser.soft_404, options.prune)
        self._hosts = Hosts(copies, frontier, self._start)
        self._outcome = Outcome(copies, frontier, options.prune)
        self._waiting_for_hosts: list[str] = []
        self._batch: dict[str, Document] = {}
        self._bodies: set[tuple[str, Edition]] = set()
        self._sets_cookies = False
        self._asked_again: set[str] = set()
        self._refusals: Counter[str] = Counter()
        self._unsaved = self._done = 0

    def run(self) -> str:
        """Returns how the site failed, if it broke off or gave none of its pages."""
        self._seed()
        stopped = self._walk()
        self._flush(is_last=True)
        while not stopped and self._hosts.requeue_outdated():
            stopped = self._walk()
            self._flush(is_last=True)
        closed = self._hide()
        if stopped:
            self._report.skipped[self._site.start] = f"the crawl is unfinished, as {stopped}. Run it again to go on"
            return "" if stopped.startswith(_AT_LIMIT) else f"The crawl of {self._site.start} stopped, as {stopped}."
        return self._outcome.conclude(closed)

    def _hide(self) -> dict[str, str]:
        self._hosts.withhold_outdated()
        return self._hiding.apply()

    def _seed(self) -> None:
        frontier = self._frontier
        if not is_sitemap(self._site.start):
            frontier.add(self._start, 0, is_seed=True)
        # A stored page that the frontier lacks was imported, or lies past a lowered depth. It is still kept current.
        deepest = self._options.limits.max_depth
        for path in self._copies.digests:
            if path not in frontier.entries:
                frontier.add(path, min(1, deepest) if frontier.is_new else deepest, is_seed=True)
        # Stored pages go first, so that it is known what became of a page before a copy of it turns up.
        first = {self._start, *self._copies.digests}
        frontier.queue = deque(sorted(frontier.queue, key=lambda path: path not in first))
        for path in self._robots.sitemap_paths(self._site.start):
            self._add(path, 1, is_seed=True)

    def _walk(self) -> str:
        """Returns why it stopped early, if it did."""
        queue, most = self._frontier.queue, self._options.limits.max_pages
        in_flight: deque[tuple[str, Future[Reply]]] = deque()
        outages = held = size = 0
        while True:
            try:
                while len(in_flight) < _MOST_IN_FLIGHT and self._done + len(in_flight) < most:
                    if (path := self._next_path(is_idle=not in_flight)) is None:
                        break
                    if self._may_fetch(path):
                        in_flight.append((path, self._fetcher.start(self._area.url_of(path), self._validators(path))))
                if not in_flight:
                    return f"{_AT_LIMIT} {most}" if queue or self._waiting_for_hosts else ""
                path, future = in_flight.popleft()
                reply = future.result()
                if reply.retry_after > fetching.LONGEST_WAIT:
                    return f"the server asks for a wait of {reply.retry_after:.0f} seconds"
                self._handle(path, reply)
                self._done += not reply.location
                known = self._done + len(in_flight) + len(queue) + len(self._waiting_for_hosts)
                self._copies.indexer.progress("Crawling", self._done, min(most, known))
            except KeyboardInterrupt:
                self._flush(is_last=True)
                self._hide()
                raise
            outages = outages + 1 if reply.is_outage else 0
            if outages >= _OUTAGES_IN_A_ROW and (queue or in_flight or self._waiting_for_hosts):
                return f"{outages} requests in a row failed"
            size += len(self._batch[path].page.text) if path in self._batch else 0
            if len(self._batch) - held >= BATCH or size >= _CHARACTERS_A_BATCH:
                self._flush(is_last=False)
                held, size = len(self._batch), 0

    def _next_path(self, is_idle: bool) -> str | None:
        """A frame or a twin waits until its host is read. `is_idle` if no request is in flight."""
        queue, waiting = self._frontier.queue, self._waiting_for_hosts
        if is_idle and not queue:
            queue.extend(waiting)
            waiting.clear()
        while queue:
            self._look_for_page_of(path := queue.popleft())
            if not self._hosts.is_waiting_for_host(path, self._batch):
                return path
            waiting.append(path)
        # With nothing else to do, hosts that wait for each other go in any order.
        return waiting.pop() if is_idle and waiting else None

    def _look_for_page_of(self, path: str) -> None:
        """A markdown file may be the twin of a page that nothing has linked to."""
        entries, copies = self._frontier.entries, self._copies
        if self._hosts.find_page_of_twin(path) or (copies.is_good(path) and not copies.is_outdated(path)):
            return
        for page in twins.pages_named_like(path) if self._is_wanted(for_globs(path)) else ():
            if page in entries or not self._is_not_excluded(for_globs(page)):
                continue
            if self._guesser.may_have_page(page, self._classifier.is_soft_404):
                self._add(page, entries[path].depth, is_seed=True)
                self._hosts.find_page_of_twin(path)
                return

    def _flush(self, is_last: bool) -> None:
        """The frontier is saved after the pages, so it never claims what the store lacks."""
        copies = self._copies
        changed = {path: one for path, one in self._batch.items() if one.fingerprint != copies.fingerprint(path)}
        for path, document in changed.items():
            copies.share_groups(path, document.page)
        self._batch = self._classifier.write(self._batch, is_last)
        self._unsaved += BATCH
        if is_last or self._unsaved >= _UNSAVED_SHARE * len(self._frontier.entries):
            copies.sync.save_skipped()
            self._frontier.save()
            self._unsaved = 0

    def _may_fetch(self, path: str) -> bool:
        entry = self._frontier.entries[path]
        if path != self._start and not self._is_not_excluded(for_globs(path)):
            entry.state, entry.cause = State.DOUBTFUL, EXCLUDED
        elif path != self._start and twins.is_llms_copy(path):
            entry.state, entry.cause = State.GONE, twins.WHOLE_SITE
            self._copies.skip(path, entry.cause)
        elif not self._robots.allows(self._area.url_of(path)):
            self._outcome.skip_and_hide(path, "robots.txt forbids it", State.GONE)
        else:
            return True
        return False

    def _validators(self, path: str) -> dict[str, str]:
        entry = self._frontier.entries[path]
        if not self._copies.is_good(path) or entry.fingerprint != self._copies.fingerprint(path):
            return {}
        if entry.relation == Relation.TWIN or entry.inherited != self._hosts.summary(path):
            return {}
        headers = {"If-None-Match": entry.etag, "If-Modified-Since": entry.modified}
        return {name: value for name, value in headers.items() if value and value.isascii()}

    def _handle(self, path: str, reply: Reply) -> None:
        entry = self._frontier.entries[path]
        if reply.status == 304 and self._validators(path):
            if says_noindex(reply) and not self._site.ignore_noindex:
                entry.state, entry.cause, entry.fingerprint = State.UNLISTED, NOINDEX, ""
            else:
                entry.state, entry.cause = State.LIVE, entry.cause if entry.cause == ASKS_FOR_LOGIN else ""
                self._copies.note_unchanged(path)
            return
        entry.cause = ""
        if reply.location:
            self._sets_cookies |= "set-cookie" in reply.headers
            url = self._area.resolve(reply.location, self._area.url_of(path))
            self._redirect(path, url, reply.status in (301, 308))
        elif reply.status in (401, 403) or (reply.failure and reply.status in (200, 203)):
            self._outcome.skip_and_hide(path, reply.failure)
        elif reply.status in (404, 410):
            # There is no page here, so the report names the address and the status does not.
            entry.state, self._report.skipped[self._site.page_id(path)] = State.GONE, reply.failure
            self._outcome.note_failure(reply.failure)
        elif reply.failure:
            self._outcome.skip(path, State.DOUBTFUL, reply.failure)
        else:
            try:
                self._read(path, reply)
            except InvalidInput as error:
                self._handle_unreadable(path, error)

    def _handle_unreadable(self, path: str, error: InvalidInput) -> None:
        """A page that could be read before has changed, and may have gained groups."""
        reason, copies = str(error).removesuffix("."), self._copies
        self._outcome.skip_and_hide(path, reason)
        if not isinstance(error, UnreadFormat):
            copies.skip(path, reason, PageState.WITHHELD)
        if isinstance(error, BrokenFrontMatter):  # The page itself says so, so this is no outage.
            copies.withhold({path: reason})
        if isinstance(error, UnreadFormat) and self._is_wanted(for_globs(path)):
            for suffix in [suffix for suffix in error.suffixes if suffix in _UNREAD][:1]:
                self._report.unread[suffix] = self._report.unread.get(suffix, 0) + 1

    def _read(self, path: str, reply: Reply) -> None:
        entry, page_id = self._frontier.entries[path], self._site.page_id(path)
        document = read_document(reply, page_id, path, self._area)
        if document.unlisted == NOINDEX and self._site.ignore_noindex:
            document = replace(document, unlisted="")
        self._hosts.note_page(path, document)
        inheritance, entry.inherited = self._hosts.inheritance(path, document.page), self._hosts.summary(path)
        if inheritance.refusal:
            self._outcome.skip_and_hide(path, inheritance.refusal)
            self._copies.withhold({path: inheritance.refusal})
            return
        if (original := self._hosts.original_of(path, document.page, self._batch)) is not None:
            entry.state, entry.target = State.MOVED, original
            # A stored twin is removed only when the crawl finishes, and its page may be restricted by now.
            self._copies.withhold({path: f"it is the markdown twin of {self._site.page_id(original)}"})
            return
        if inheritance.groups:
            document = with_groups(document, inheritance.groups)
        standing = standing_of(document.page.metadata)
        if standing.state == PageState.UNPUBLISHED and self._is_wanted(for_globs(path)):
            self._take_unpublished(path, document, standing)
            return
        self._outcome.diagnosis.note(document)
        self._follow_links(path, document, reply.body)
        if document.refresh and len(document.page.text) < 500:
            self._redirect(path, document.refresh, is_permanent=True)
        elif twins.is_llms_list(path) and (document.links or path != self._start):
            entry.state, entry.cause = State.GONE, twins.LIST_OF_LINKS
            self._copies.skip(path, entry.cause)
        elif not self._is_wanted(for_globs(path)):
            entry.state, entry.cause = State.DOUBTFUL, NOT_INCLUDED
        elif page_id in self._copies.sync.foreign:
            raise InvalidInput(ID_IS_TAKEN)
        else:
            entry.etag, entry.modified = reply.headers.get("etag", ""), reply.headers.get("last-modified", "")
            entry.fingerprint = ""
            self._batch[path] = document
            for warning in document.warnings:
                self._copies.indexer.warn(page_id, warning)

    def _follow_links(self, path: str, document: Document, body: bytes) -> None:
        entries, entry = self._frontier.entries, self._frontier.entries[path]
        if document.canonical is not None:
            self._follow(path, document.canonical, entry.depth, entry.hops + 1)
        # The same bytes at another address repeat their relative links below it, without end.
        is_repeat = (key := (digest_of(body), edition_of(document.page.url))) in self._bodies
        for frame in document.frames:
            if document.may_follow and not is_repeat:
                self._add(frame, entry.depth + 1)
            if frame in entries:
                self._hosts.note_frame(path, frame)
        for link in () if is_repeat else document.links:
            self._follow(path, link, entry.depth + 1)
        if document.twin and document.needs_scripts and document.may_follow:
            self._add(document.twin, entry.depth)
        if path != BARE:
            self._bodies.add(key)

    def _follow(self, path: str, target: str, depth: int, hops: int = 0, is_seed: bool = False) -> None:
        is_new = target not in self._frontier.entries
        self._add(target, depth, hops, is_seed)
        if target in self._frontier.entries:
            self._hosts.note_link(path, target, is_new)

    def _take_unpublished(self, path: str, document: Document, standing: Standing) -> None:
        """The page itself says that it is not published, so this is no outage. Its links are not followed."""
        copies, entry = self._copies, self._frontier.entries[path]
        entry.state, entry.cause = State.DOUBTFUL, standing.reason
        self._outcome.note_failure(standing.reason)
        for other in copies.others:
            other.withhold_own(other.translated(self._site, {path: standing.reason}))
        copies.put([copies.source_page(path, document.page, document.fingerprint, standing)])

    def _redirect(self, path: str, url: str | None, is_permanent: bool) -> None:
        """The target joins the queue like any link, so each hop meets the scope, the globs and robots.txt."""
        entry, target = self._frontier.entries[path], self._area.path_of(url)
        state = State.MOVED if is_permanent or self._options.prune else State.DOUBTFUL
        if target is None:
            where = (url or "an invalid address").partition("?")[0]
            reason = f"it redirects {'to a login, at' if is_login(where) else 'out of the site, to'} {where}"
            if is_outage_notice(where) or (self._options.prune and not is_login(where)):
                self._outcome.skip(path, state, reason)
            else:  # What lies outside is never fetched, so any such address may be a login.
                self._outcome.skip_and_hide(path, reason)
        elif entry.hops >= MOST_HOPS or path in self._frontier.hops_from(target)[: MOST_HOPS + 1]:
            if not self._ask_again(path, target):
                self._outcome.skip(path, State.DOUBTFUL, "it redirects without end")
        else:
            self._follow(path, target, entry.depth, entry.hops + 1, is_seed=entry.depth == 0)
            entry.state, entry.target = state, target
            if not is_permanent and path in self._copies.digests:
                self._frontier.prioritise(target)  # It may be a login, which an unfinished crawl must see too.
            if state == State.DOUBTFUL and self._copies.is_good(path):
                self._outcome.skip(path, state, "it redirects for now. The stored copy stays, unless you pass --prune")

    def _ask_again(self, path: str, target: str) -> bool:
        """A site may set a cookie and send the client back, and then it answers the second request."""
        entries = self._frontier.entries
        if not self._sets_cookies or target in self._asked_again or target not in entries:
            return False
        self._asked_again.add(target)
        entries[path].state, entries[path].target = State.DOUBTFUL, target
        entries[target].state, entries[target].target = State.WAITING, None
        self._report.skipped.pop(self._site.page_id(target), None)
        self._frontier.queue.appendleft(target)
        return True

    def _add(self, path: str, depth: int, hops: int = 0, is_seed: bool = False) -> None:
        page_id = self._site.page_id(path)
        refusal = self._frontier.add(path, depth, hops, is_seed)
        if not refusal:
            if self._report.skipped.get(page_id) in self._refusals:  # A shorter way to it turned up.
                del self._report.skipped[page_id]
        elif self._refusals[refusal] < _MOST_REFUSALS_LISTED and page_id not in self._report.skipped:
            self._refusals[refusal] += 1
            self._report.skipped[page_id] = refusal
