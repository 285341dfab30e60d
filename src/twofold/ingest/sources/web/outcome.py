"""The result of a crawl: the addresses that gave no page, the pages to remove, and whether the site has failed."""

from twofold.errors import SourceError
from twofold.ingest.sources.globs import selector
from twofold.ingest.sources.web.copies import Copies
from twofold.ingest.sources.web.diagnosis import Diagnosis
from twofold.ingest.sources.web.frontier import Frontier, State
from twofold.ingest.sources.web.removal import WENT_WITH_MOST, gone_paths, is_mass_loss, is_mostly_gone
from twofold.ingest.sources.web.urls import for_globs

_WITHHELD = (
    "Those pages are withheld until it serves them again. Check the site, the credentials and any firewall, "
    "or pass --prune to remove them."
)
_GAVE_NO_PAGE = (State.DOUBTFUL, State.CLOSED)


class Outcome:
    def __init__(self, copies: Copies, frontier: Frontier, prune: bool) -> None:
        self._copies, self._frontier, self._prune = copies, frontier, prune
        self._site, self._report = copies.site, copies.indexer.report
        self._is_wanted = selector(copies.site.include, copies.site.exclude)
        self.diagnosis = Diagnosis(copies.site.area)
        self._first_failure = ""

    def note_failure(self, reason: str) -> None:
        """The first one is given as the cause, if the site turns out to have no pages."""
        self._first_failure = self._first_failure or reason

    def skip(self, path: str, state: State, reason: str) -> None:
        self._frontier.entries[path].state = state
        self._copies.skip(path, reason)
        self.note_failure(reason)

    def skip_and_hide(self, path: str, reason: str, state: State = State.CLOSED) -> None:
        self.skip(path, state, reason)
        self._frontier.entries[path].cause = reason

    def conclude(self, closed: dict[str, str]) -> str:
        """End a finished crawl. Returns how the site failed, if it did. `closed` is from `Hiding.apply`."""
        copies, frontier = self._copies, self._frontier
        live = sum(entry.state == State.LIVE for entry in frontier.entries.values())
        served = live + sum(entry.state == State.UNLISTED for entry in frontier.entries.values())
        gone, loss = gone_paths(copies, frontier, self._prune), ""
        if is_mass_loss(len(closed), served):
            if self._prune:
                gone += closed
            else:
                loss = f"Most of {self._site.start} has closed: {next(iter(closed.values()))}. {_WITHHELD}"
        if not self._prune and is_mostly_gone(copies, frontier, gone):
            copies.withhold(dict.fromkeys(gone, WENT_WITH_MOST))
            gone, loss = [], f"Most of {self._site.start} is gone{self._cause()}. {_WITHHELD}"
        self._remove(gone)
        if advice := self.diagnosis.advice(live):
            copies.indexer.warn(self._site.name, advice)
        if loss and not live:
            raise SourceError(loss)
        if loss:
            copies.indexer.warn(self._site.name, loss.removesuffix("."))
            return loss
        if not (live or copies.digests):
            frontier.clear()
            if not gone:
                raise SourceError(f"{self._site.start} gave no pages{self._cause()}. Check the URL and the globs.")
        if self._first_failure and not live:
            return f"{self._site.start} gave no pages{self._cause()}."
        return self._mass_outage()

    def _cause(self) -> str:
        return f": {self._first_failure}" if self._first_failure else ""

    def _mass_outage(self) -> str:
        """How the site failed, if most of its stored pages could not be read, as behind a bot check."""
        entries = self._frontier.entries
        reasons = [
            reason
            for path, entry in entries.items()
            if entry.state == State.DOUBTFUL and not entry.target and self._copies.is_good(path)
            if (reason := self._report.skipped.get(self._site.page_id(path)))
        ]
        if not is_mass_loss(len(reasons), sum(entry.state == State.LIVE for entry in entries.values())):
            return ""
        return f"Most of {self._site.start} could not be read: {reasons[0].partition('. ')[0]}. Its pages stay."

    def _remove(self, gone: list[str]) -> None:
        """Remove these pages, and any that the source no longer selects."""
        copies, site = self._copies, self._site
        entries = self._frontier.entries
        skipped = [
            path
            for path, entry in entries.items()
            if (entry.state in _GAVE_NO_PAGE or entry.cause) and path not in copies.digests
        ]
        stored = set(copies.digests).difference(gone)
        copies.keep_only({path for path in (*stored, *skipped) if self._is_wanted(for_globs(path))})
        copies.sync.note_whole_source_synced()
        for path in gone:
            self._report.skipped.pop(site.page_id(path), None)
            self._report.hidden.pop(site.page_id(path), None)
