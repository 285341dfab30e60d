"""Which stored pages a crawl hides or removes. If most of a site goes at once, none is, without --prune."""

from twofold.ingest.findings import SourcePage
from twofold.ingest.options import SourceOptions
from twofold.ingest.readers.reading import GENERATED, NOINDEX
from twofold.ingest.sources.web.copies import Copies
from twofold.ingest.sources.web.frontier import Frontier, State
from twofold.ingest.sources.web.urls import is_login, is_outage_notice

ASKS_FOR_LOGIN = "it asks for a login"
# Past this many, a page that now says noindex is hidden with its old text, and the next crawl brings the new.
_MOST_HELD = 1000
# Losing more pages than this, and more than half of the site, is more likely a bad deployment than an edit.
_FEW = 5


class Hiding:
    """Hides closed and noindex pages. It waits for the end of a run, to see whether the whole site has failed."""

    def __init__(self, copies: Copies, frontier: Frontier, options: SourceOptions) -> None:
        self._copies, self._frontier, self._prune = copies, frontier, options.prune
        self._must_obey = options.ignore_noindex is False
        self._held: dict[str, SourcePage] = {}

    def hold(self, path: str, unlisted: SourcePage) -> None:
        """Keep the new text of a good page that now says noindex."""
        if len(self._held) < _MOST_HELD:
            self._held[path] = unlisted

    def apply(self) -> str:
        """If pages were spared because most of the site closed at once, returns why the first of them closed."""
        copies, entries = self._copies, self._frontier.entries
        live = sum(entry.state == State.LIVE for entry in entries.values())
        unlisted = [path for path, entry in entries.items() if entry.state == State.UNLISTED]
        shown = (path for path in copies.digests if path in entries and not copies.is_withheld(path))
        closed = {path: cause for path in shown if (cause := self._why_closed(path))}
        lost = [path for path in closed if copies.is_good(path) or copies.standing(path).reason == NOINDEX]
        is_spared = self._spares({path: closed[path] for path in lost}, live + len(unlisted))
        if not is_spared:
            copies.withhold(closed)
        made = {path: entries[path].cause for path in unlisted if entries[path].cause in GENERATED}
        copies.unlist({path: cause for path, cause in made.items() if copies.is_good(path)}, self._held)
        fresh = [path for path in unlisted if copies.is_good(path)]
        if self._must_obey or not self._spares({path: entries[path].cause for path in fresh}, live):
            copies.unlist({path: entries[path].cause for path in fresh}, self._held)
        if sum(entries[path].cause == NOINDEX for path in unlisted) > live:
            share = f"{len(unlisted):,} of its {len(unlisted) + live:,} pages say" if live else "Every page says"
            advice = "If it is a preview or intranet site, pass --ignore-noindex to search them"
            self._copies.indexer.warn(copies.site.name, f"{share} noindex. {advice}")
        return closed[lost[0]] if is_spared else ""

    def _spares(self, causes: dict[str, str], answering: int) -> bool:
        if self._prune or not is_mass_loss(len(causes), answering):
            return False
        site, (first, cause) = self._copies.site, next(iter(causes.items()))
        for path, why in causes.items():
            self._copies.skip(path, f"{why}, like most of the site. The stored copy stays")
        self._copies.indexer.warn(
            site.name,
            f"Most of the site closed at once ({site.page_id(first)}: {cause}). In case that is a fault, such as an "
            f"expired password or a firewall, its pages can still be found. Pass --prune to hide these {len(causes):,}",
        )
        return True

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


def removed_paths(copies: Copies, frontier: Frontier, prune: bool) -> tuple[list[str], list[str]]:
    """The paths to remove, and those that look gone but stay without `prune`."""
    gone = []
    for path, entry in frontier.entries.items():
        has_moved = entry.state == State.MOVED and (prune or frontier.leads_to_live(entry.target))
        if path in copies.digests and (entry.state == State.GONE or has_moved):
            gone.append(path)
    live = {copies.fingerprint(path) for path, entry in frontier.entries.items() if entry.state == State.LIVE}
    lost = sum(copies.is_good(path) and copies.fingerprint(path) not in live for path in gone)
    return ([], gone) if is_mass_loss(lost, len(live)) and not prune else (gone, [])
