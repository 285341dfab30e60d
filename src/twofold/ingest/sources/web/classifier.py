"""Decides what each fetched document is: a page, a copy of one, or junk. Junk never replaces a good page."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from textwrap import shorten
from urllib.parse import unquote

from rapidfuzz.distance import Indel

from twofold.ingest.findings import SourcePage
from twofold.ingest.junk import LOGIN_WALL, NOT_FOUND, OUTAGES, plain, replaced_by_notice, web_junk_reason
from twofold.ingest.readers.reading import GENERATED
from twofold.ingest.sources.web.boilerplate import repeated_blocks, repeated_tags
from twofold.ingest.sources.web.copies import OWN_GROUPS, Copies
from twofold.ingest.sources.web.documents import Document
from twofold.ingest.sources.web.editions import Edition, are_one_edition, edition_of
from twofold.ingest.sources.web.frontier import Frontier, State
from twofold.ingest.sources.web.removal import ASKS_FOR_LOGIN, Hiding
from twofold.ingest.sources.web.urls import is_login
from twofold.records import LISTED, Page, PageState, Standing

BATCH = 200
_SOFT_404 = "a soft 404: the site gives this page for addresses that do not exist"
_PLACEHOLDER = "the same text as other pages that used to differ"
_NOT_SERVED = (State.GONE, State.MOVED, State.CLOSED, State.UNLISTED)
_ALIKE = 0.6
_LONGEST_PLACEHOLDER = 600


class PageClassifier:
    def __init__(self, copies: Copies, frontier: Frontier, hiding: Hiding, soft_404: Page | None, prune: bool) -> None:
        """`soft_404` is what the site gave for an address that cannot exist."""
        self._copies, self._frontier, self._prune = copies, frontier, prune
        self._hiding = hiding
        self._soft_404 = _words(soft_404) if soft_404 else None
        self._owners = {
            self._key(path, copies.fingerprint(path)): path for path in copies.digests if copies.is_good(path)
        }
        self._replaced: defaultdict[tuple[str, Edition], set[str]] = defaultdict(set)
        self._writes: dict[str, SourcePage] = {}
        self._replaced_ids: dict[str, str] = {}
        self._is_first_batch = True

    def write(self, documents: Mapping[str, Document], is_last: bool) -> dict[str, Document]:
        """Classify and write a batch. Returns the documents that wait for their canonical page."""
        copies, start = self._copies, self._copies.site.area.path_of(self._copies.site.start)
        changed = {path: one for path, one in documents.items() if one.fingerprint != copies.fingerprint(path)}
        if self._is_first_batch:
            self._learn_boilerplate(changed, start or "")
            self._is_first_batch = False
        for path, document in changed.items():
            if copies.is_good(path) and (key := self._key(path, document.fingerprint)) not in self._owners:
                self._replaced[key].add(copies.fingerprint(path))
        waiting = {}
        self._replaced_ids = self._redirected_here() if changed else {}
        # A start page that looks like the soft 404 is classified by how the rest of the site fares.
        order = {path: (one.canonical is not None, self.is_soft_404(one)) for path, one in documents.items()}
        for path in sorted(documents, key=order.__getitem__):
            document = documents[path]
            if self._is_waiting(document.canonical) and document.canonical not in documents and not is_last:
                waiting[path] = document
            else:
                self._classify(path, document, path == start)
        copies.put(list(self._writes.values()))
        self._writes = {}
        return waiting

    def _redirected_here(self) -> dict[str, str]:
        """For each new path that a page redirects to, the id of that page."""
        copies, area, redirected = self._copies, self._copies.site.area, {}
        for path, entry in self._frontier.entries.items():
            if entry.target is None:
                continue
            end = self._frontier.hops_from(path)[-1]
            is_new = end not in copies.digests and not is_login(area.url_of(end))
            # Of several addresses that lead there, that of a stored page counts.
            if is_new and (end not in redirected or path in copies.digests):
                redirected[end] = copies.site.page_id(path)
        return redirected

    def _learn_boilerplate(self, changed: Mapping[str, Document], start: str) -> None:
        """From a run's first batch only, which spans the top of the site. Later ones may all be of one section."""
        copies = self._copies
        texts = list(dict.fromkeys(one.page.text for one in changed.values() if one.is_html))
        others = sum(copies.is_good(path) and path not in changed for path in copies.digests)
        home = changed[start].page if start in changed else copies.page(start)
        blocks = repeated_blocks(texts, min(BATCH, len(texts) + others), home.text if home else "")
        new = [block for key, block in blocks.items() if key not in copies.site.boilerplate]
        keys = {*blocks, *repeated_tags([one.page for one in changed.values()])}
        if not keys.issubset(copies.site.boilerplate):
            copies.update_site(lambda site: replace(site, boilerplate=sorted({*site.boilerplate, *keys})))
            copies.apply_setup()
        if new:
            quoted = ", ".join(f'"{shorten(plain(block), 100, placeholder="…")}"' for block in new)
            copies.indexer.warn(copies.site.name, f"This is cut as boilerplate, since most pages repeat it: {quoted}")

    def _classify(self, path: str, document: Document, is_start: bool) -> None:
        copies, entry = self._copies, self._frontier.entries[path]
        junk = self._junk(path, document, is_start)
        is_same = document.fingerprint == copies.fingerprint(path)
        if junk == LOGIN_WALL or document.has_password_field:
            entry.cause = ASKS_FOR_LOGIN
        if copies.is_withheld(path) and (state := self._still_not_served(path, document, junk)):
            entry.state = state
            return
        old = None if is_same or not copies.is_good(path) else copies.page(path)
        if old and self._is_placeholder(path, document, old, junk):
            return
        if not junk and not document.unlisted and (original := self._original(path, document)) is not None:
            entry.state, entry.target = State.MOVED, original
            return
        entry.state = State.DOUBTFUL if junk else State.LIVE
        if document.unlisted and not junk:
            entry.state, entry.cause, junk = State.UNLISTED, document.unlisted, document.unlisted
        # Without its fingerprint the page is read again, once its canonical page is known.
        entry.fingerprint = "" if self._is_waiting(document.canonical) else document.fingerprint
        if not junk:
            self._owners[self._key(path, document.fingerprint)] = path
        if is_same and junk == copies.standing(path).reason:
            copies.note_unchanged(path)
            return
        standing = Standing(PageState.UNLISTED, junk) if junk else LISTED
        found = replace(
            copies.source_page(path, document.page, document.fingerprint, standing),
            replaces=self._replaced_ids.get(path, ""),
        )
        if entry.state == State.UNLISTED and copies.is_good(path) and not (old and _has_new_groups(document, old)):
            self._hiding.hold(path, found)
        else:
            self._writes[path] = found

    def _still_not_served(self, path: str, document: Document, junk: str) -> State | None:
        """The state of a withheld page, if a not-found notice or a login form still stands in its place."""
        if junk == NOT_FOUND:
            return State.GONE
        if document.has_password_field and not junk:
            stored = next(self._copies.indexer.stored_pages([self._copies.site.page_id(path)]), None)
            junk = self._why_suspect(path, document, stored.page) if stored else ""
        return State.CLOSED if junk == LOGIN_WALL else None

    def _is_placeholder(self, path: str, document: Document, old: Page, junk: str) -> bool:
        """Whether the document must not replace the good page `old`. If so, it sets the state of the path."""
        entry = self._frontier.entries[path]
        doubt = junk or self._why_suspect(path, document, old)
        if not doubt or _has_new_groups(document, old):
            return False
        if junk == NOT_FOUND:
            entry.state = State.GONE
        elif doubt == LOGIN_WALL or (document.unlisted and doubt not in OUTAGES):
            entry.state, entry.cause = State.CLOSED, f"it is now {doubt}" if doubt == LOGIN_WALL else document.unlisted
        elif self._prune:
            return False
        elif self._copies.is_outdated(path) and doubt not in OUTAGES:
            entry.state, entry.cause = State.CLOSED, f"it is now {doubt}, and an older twofold read the stored copy"
        else:
            entry.state = State.DOUBTFUL
            self._copies.skip(path, f"it is now {doubt}. The stored copy stays, unless you pass --prune")
        return True

    def _junk(self, path: str, document: Document, is_start: bool) -> str:
        page = document.page
        if document.unlisted in GENERATED:
            return ""
        text = self._copies.text_of(path, page)
        reason = web_junk_reason(page.title, text, document.has_password_field)
        if page.text.strip() and not text and reason != LOGIN_WALL:
            return "only boilerplate that other pages repeat"
        if reason or not self.is_soft_404(document):
            return reason
        # Many sites answer every unknown address with their home page.
        is_home = is_start and (
            not self._copies.is_good(path)
            or self._copies.is_outdated(path)
            or document.fingerprint == self._copies.fingerprint(path)
            or len(text) > _LONGEST_PLACEHOLDER
            or any(entry.state == State.LIVE for entry in self._frontier.entries.values())
        )
        return "" if is_home else _SOFT_404

    def _why_suspect(self, path: str, document: Document, old: Page) -> str:
        """Why a change looks like an outage or a login wall, although the new text would pass on its own."""
        notice = replaced_by_notice(old.text, self._copies.text_of(path, document.page), document.has_password_field)
        replaced = self._replaced[self._key(path, document.fingerprint)]
        return notice or (_PLACEHOLDER if len(replaced) > 1 else "")

    def _original(self, path: str, document: Document) -> str | None:
        """The path of the page that this one copies."""
        entries, copies = self._frontier.entries, self._copies
        target = document.canonical
        if target is not None and target in entries and entries[target].state == State.LIVE:
            page = self._writes[target].page if target in self._writes else copies.page(target)
            # Some sites name one canonical page on all of theirs, so the claim is checked.
            if (
                page
                and are_one_edition(page, document.page)
                and _are_alike(page.text, copies.text_of(path, document.page))
            ):
                return target
        owner = self._owners.get(self._key(path, document.fingerprint), path)
        if owner == path or owner not in entries or entries[owner].state in _NOT_SERVED:
            return None
        holds = self._writes[owner].digest if owner in self._writes else copies.fingerprint(owner)
        return owner if document.fingerprint in holds else None

    def _key(self, path: str, fingerprint: str) -> tuple[str, Edition]:
        """What the copies of a page share."""
        return fingerprint, edition_of(self._copies.site.area.url_of(path))

    def _is_waiting(self, path: str | None) -> bool:
        entry = None if path is None else self._frontier.entries.get(path)
        return entry is not None and entry.state == State.WAITING

    def is_soft_404(self, document: Document) -> bool:
        if self._soft_404 is None:
            return False
        # The notice may quote the address, so the words of both addresses are left out of both.
        (words, address), (missing, probe) = _words(document.page), self._soft_404
        quoted = address | probe
        return [word for word in words if word not in quoted] == [word for word in missing if word not in quoted]


def _has_new_groups(document: Document, old: Page) -> bool:
    return bool(document.page.groups) and document.page.groups != old.metadata.get(OWN_GROUPS)


def _words(page: Page) -> tuple[list[str], set[str]]:
    """A page's words, less request ids and times, and the words of its address."""
    words = re.findall(r"[^\W_]+", page.text.lower())
    address = set(re.findall(r"[^\W_]+", f"{page.url} {unquote(page.url)}".lower()))
    return [word for word in words if not re.search(r"\d", word)], address


def _are_alike(one: str, other: str) -> bool:
    return Indel.normalized_similarity(one.split()[:5000], other.split()[:5000]) >= _ALIKE
