"""Which stored pages a crawl hides or removes. If most of a site goes, its pages are withheld until --prune."""

from twofold.ingest.findings import SourcePage
from twofold.ingest.options import SourceOptions
from twofold.ingest.readers.reading import GENERATED, NOINDEX
from twofold.ingest.sources.web.copies import Copies
from twofold.ingest.sources.web.frontier import Frontier, State
from twofold.ingest.sources.web.urls import is_login, is_outage_notice

ASKS_FOR_LOGIN = "it asks for a login"
WENT_WITH_MOST = "it is gone, like most of the site. Pass --prune to remove it"
# Past this many, a page that now says noindex is hidden with its old text, and the next crawl brings the new.
_MOST_HELD = 1000
# Losing more pages than this, and more than half of the site, is more likely a bad deployment than an edit.
_FEW = 5


class Hiding:
    """Hides closed and noindex pages. It waits for the end of a run, to see where each redirect leads."""

    def __init__(self, copies: Copies, frontier: Frontier, options: SourceOptions) -> None:
        self._copies, self._frontier, self._prune = copies, frontier, options.prune
        self._must_obey = options.ignore_noindex is False
        self._held: dict[str, SourcePage] = {}

    def hold(self, path: str, unlisted: SourcePage) -> None:
        """Keep the new text of a good page that now says noindex."""
        if len(self._held) < _MOST_HELD:
            self._held[path] = unlisted

    def apply(self) -> dict[str, str]:
        """Returns why each stored page is closed, including those that were withheld before."""
        copies, entries = self._copies, self._frontier.entries
        closed = {path: cause for path in copies.digests if path in entries and (cause := self._why_closed(path))}
        copies.withhold({path: cause for path, cause in closed.items() if not copies.is_withheld(path)})
        live = sum(entry.state == State.LIVE for entry in entries.values())
        unlisted = {path: entry.cause for path, entry in entries.items() if entry.state == State.UNLISTED}
        copies.unlist(
            {path: why for path, why in unlisted.items() if why in GENERATED and copies.is_good(path)}, self._held
        )
        fresh = {path: cause for path, cause in unlisted.items() if copies.is_good(path)}
        if self._must_obey or self._prune or not is_mass_loss(len(fresh), live):
            copies.unlist(fresh, self._held)
        else:
            self._report_preview_build(fresh)
        if sum(cause == NOINDEX for cause in unlisted.values()) > live:
            share = f"{len(unlisted):,} of its {len(unlisted) + live:,} pages say" if live else "Every page says"
            advice = "If it is a preview or intranet site, pass --ignore-noindex to search them"
            copies.indexer.warn(copies.site.name, f"{share} noindex. {advice}")
        return closed

    def _report_preview_build(self, causes: dict[str, str]) -> None:
        """These pages stay listed. The site still serves them, so they are no secret."""
        for path, cause in causes.items():
            self._copies.skip(path, f"{cause}, like most of the site. The stored copy stays")
        self._copies.indexer.warn(
            self._copies.site.name,
            "Most of the site was taken out of search at once. In case a preview build was deployed by mistake, its "
            f"pages can still be found. Pass --prune to hide these {len(causes):,}",
        )

    def _why_closed(self, path: str) -> str:
        frontier, area = self._frontier, self._copies.site.area
        entry, hops = frontier.entries[path], frontier.hops_from(path)[1:]
        if entry.state == State.CLOSED:
            return entry.cause
        has_moved = entry.state == State.MOVED and frontier.leads_to_live(path) and not self._prune
        if not hops or has_moved or frontier.entries[hops[-1]].target == path:
            return ""
        if login := next(filter(is_login, map(area.url_of, hops)), ""):
            return f"it redirects to a login, at {login.partition('?')[0]}"
        end, cause = area.url_of(hops[-1]).partition("?")[0], frontier.entries[hops[-1]].cause
        return f"it redirects to {end} ({cause})" if cause and not is_outage_notice(end) else ""


def is_mass_loss(lost: int, left: int) -> bool:
    return lost > 0 and (not left or lost > max(_FEW, left))


def gone_paths(copies: Copies, frontier: Frontier, prune: bool) -> list[str]:
    """The stored pages that the site no longer has at their addresses."""
    gone = []
    for path, entry in frontier.entries.items():
        has_moved = entry.state == State.MOVED and (prune or frontier.leads_to_live(entry.target))
        if path in copies.digests and (entry.state == State.GONE or has_moved):
            gone.append(path)
    return gone


def is_mostly_gone(copies: Copies, frontier: Frontier, gone: list[str]) -> bool:
    """A page whose text is now at another address does not count."""
    live = {copies.fingerprint(path) for path, entry in frontier.entries.items() if entry.state == State.LIVE}
    newly_lost = sum(copies.is_good(path) and copies.fingerprint(path) not in live for path in gone)
    lost_before = sum(copies.standing(path).reason == WENT_WITH_MOST for path in gone)
    return is_mass_loss(newly_lost + lost_before, len(live))
