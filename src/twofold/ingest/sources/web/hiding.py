"""Hides the stored pages that a site has closed to the crawler or taken out of search."""

import re

from twofold.ingest.indexer import Indexer
from twofold.ingest.options import SourceOptions
from twofold.ingest.readers.reading import NOINDEX
from twofold.ingest.sources.web.copies import Copies
from twofold.ingest.sources.web.frontier import Ledger, State
from twofold.ingest.sources.web.removal import is_sudden
from twofold.stores.protocol import StoredPage

ASKS_FOR_LOGIN = "it asks for a login"
_LOGIN = re.compile(
    r"/(?:(?:wp-)?(?:log|sign)[-_]?(?:in|on)|sso|saml2?|o?auth2?|authori[sz]e|authenticate)(?:\.\w+)?(?:[/?]|$)", re.I
)
_OUTAGE = re.compile(r"\b(?:maintenance|outage|unavailable|offline|50[0234x])\b", re.I)
# Past this many, a page that now says noindex is hidden with its old text, and the next crawl brings the new.
_MOST_HELD = 1000


def is_login(url: str) -> bool:
    return bool(_LOGIN.search(url.partition("?")[0]))


def is_outage_notice(url: str) -> bool:
    return bool(_OUTAGE.search(url.partition("?")[0])) and not is_login(url)


class Hiding:
    """It acts at the end of each run, finished or not, as only then is it known whether the whole site has failed."""

    def __init__(self, indexer: Indexer, copies: Copies, ledger: Ledger, options: SourceOptions) -> None:
        self._indexer, self._copies, self._ledger, self._prune = indexer, copies, ledger, options.prune
        self._must_obey = options.ignore_noindex is False
        self._held: dict[str, StoredPage] = {}

    def hold(self, place: str, unlisted: StoredPage) -> None:
        """Keep the new text of a good page that now says noindex."""
        if len(self._held) < _MOST_HELD:
            self._held[place] = unlisted

    def apply(self) -> bool:
        """Returns whether pages were spared because most of the site closed at once."""
        copies, entries = self._copies, self._ledger.entries
        live = sum(entry.state == State.LIVE for entry in entries.values())
        unlisted = [place for place, entry in entries.items() if entry.state == State.UNLISTED]
        shown = (place for place in copies.digests if place in entries and place not in copies.withheld)
        closed = {place: cause for place in shown if (cause := self._why_closed(place))}
        lost = [place for place in closed if copies.is_good(place) or copies.junk[place] == NOINDEX]
        is_spared = self._spares({place: closed[place] for place in lost}, live + len(unlisted))
        if not is_spared:
            copies.withhold(closed)
        fresh = [place for place in unlisted if copies.is_good(place)]
        if self._must_obey or not self._spares({place: entries[place].cause for place in fresh}, live):
            copies.unlist({place: entries[place].cause for place in fresh}, self._held)
        if sum(entries[place].cause == NOINDEX for place in unlisted) > live:
            share = f"{len(unlisted):,} of its {len(unlisted) + live:,} pages say" if live else "Every page says"
            way_on = "If it is a preview or intranet site, pass --ignore-noindex to search them"
            self._indexer.warn(copies.site.name, f"{share} noindex. {way_on}")
        return is_spared

    def _spares(self, causes: dict[str, str], answering: int) -> bool:
        if self._prune or not is_sudden(len(causes), answering):
            return False
        site, (first, cause) = self._copies.site, next(iter(causes.items()))
        for place, why in causes.items():
            self._indexer.report.skipped[site.page_id(place)] = f"{why}, like most of the site. The stored copy stays"
        self._indexer.warn(
            site.name,
            f"Most of the site closed at once ({site.page_id(first)}: {cause}). In case that is a fault, such as an "
            f"expired password or a firewall, its pages can still be found. Pass --prune to hide these {len(causes):,}",
        )
        return True

    def _why_closed(self, place: str) -> str:
        ledger, area = self._ledger, self._copies.site.area
        entry, hops = ledger.entries[place], ledger.hops_from(place)[1:]
        if entry.state == State.CLOSED:
            return entry.cause
        has_moved = entry.state == State.MOVED and ledger.leads_to_live(place) and not self._prune
        if not hops or has_moved or ledger.entries[hops[-1]].target == place:
            return ""
        if login := next(filter(is_login, map(area.url_of, hops)), ""):
            return f"it redirects to a login, at {login.partition('?')[0]}"
        end, cause = area.url_of(hops[-1]).partition("?")[0], ledger.entries[hops[-1]].cause
        return f"it redirects to {end} ({cause})" if cause and not is_outage_notice(end) else ""
