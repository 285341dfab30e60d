"""The one sync. It compares what a source found with what is stored, and passes what differs through the gate.

A source makes a `Sync` from its `Intake`, gives it findings with `take`, and calls `remove_the_rest` only once it has
listed everything. So a source that breaks off deletes nothing.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from twofold.ingest.findings import Finding, Skipped, SourcePage, SourceRules, Unchanged
from twofold.ingest.indexer import in_batches
from twofold.ingest.intake import Intake
from twofold.ingest.page_notes import skipped_pages
from twofold.ingest.readers.reading import NOINDEX
from twofold.ingest.upgrade import is_first_sync, note_synced
from twofold.records import ALL, LISTED, PageState, Standing
from twofold.stores.filters import Scope
from twofold.stores.values import StoredPage
from twofold.text.folding import composed, spellings
from twofold.wording import counted

ID_IS_TAKEN = "a page with this id was added directly. Delete that page first"
_NOW_LISTED = "it is now listed, and was not before the upgrade. Check that its readers may see it"
# A build that says noindex throughout also has files that cannot say it, such as PDFs and page sources.
_NOINDEX_SHARE = 1 / 3


class Sync:
    """It covers the pages with the ids in `places`, and the pages below those ids."""

    def __init__(self, intake: Intake, rules: SourceRules, places: Sequence[str]) -> None:
        self.intake, self.rules = intake, rules
        self._indexer = intake.indexer
        self._places = {composed(place) for place in places}
        versions = {
            page: version
            for page, version in self._indexer.page_versions(spellings(*places)).items()
            if self._covers(page)
        }
        # The ids that belong to another source, or to added pages.
        self.foreign = {page for page, version in versions.items() if version.source != rules.name}
        # The digest of each stored page. A blank one means that the page must be read again.
        self.digests = {
            page: "" if intake.gate.lifts_inherited(page, rules.consent) else version.digest
            for page, version in versions.items()
            if page not in self.foreign
        }
        self._skipped = skipped_pages(self._indexer, rules.name)
        self._mentioned: set[str] = set()
        self._skipped_now: set[str] = set()
        self._is_first_after_upgrade = is_first_sync(self._indexer, rules.name)

    def take(self, findings: Iterable[Finding]) -> dict[str, Standing]:
        """Write the pages that are new or changed. Returns the standing of each page that was written."""
        written, unstored = {}, list[str]()
        try:
            batches = (self._judge(batch, unstored) for batch in in_batches(self._changed(findings)))
            for stored in self.intake.write(batches):
                self.digests[stored.page.id] = stored.digest
                written[stored.page.id] = stored.standing
        finally:
            self._skipped.save()
        self.remove(unstored)
        return written

    def keep(self, ids: Iterable[str]) -> None:
        """The source still has these pages, stored or skipped, though it has nothing to say of them in this run."""
        self._mentioned.update(ids)

    def save_skipped(self) -> None:
        """For a source that may break off before `remove_the_rest`."""
        self._skipped.save()

    def skipped_ids(self) -> list[str]:
        return [page for page in self._skipped if self._covers(page)]

    def withhold(self, reasons: Mapping[str, str]) -> None:
        """Withhold stored pages until their source gives them again."""
        self.intake.withhold(reasons)
        self.digests |= dict.fromkeys(reasons, "")

    def remove(self, ids: Sequence[str]) -> None:
        stored = [page for page in ids if page in self.digests]
        self.intake.delete(stored)
        for page in stored:
            del self.digests[page]

    def remove_the_rest(self) -> list[str]:
        """Remove each page that the source has not mentioned, and return their ids.

        Removals come after the writes, so that a renamed page finds its vectors.
        """
        gone = [page for page in self.digests if page not in self._mentioned]
        self.remove(gone)
        for page in self.skipped_ids():
            if page not in self._mentioned and page not in self._skipped_now:
                self._skipped.set(page, None)
        self._skipped.save()
        return gone

    def note_whole_source_synced(self) -> None:
        if self._is_first_after_upgrade:
            note_synced(self._indexer, self.rules.name)

    def standings(self) -> dict[str, Standing]:
        """The standing of each stored page that is not listed, even if the settings make it searchable."""
        hidden = self._indexer.store.hidden_pages(Scope(groups=ALL))
        return {page: standing for page, standing in hidden.items() if page in self.digests}

    def inherited_groups(self) -> dict[str, list[str]]:
        """The groups of each stored page that stays restricted because of its text."""
        return {page: list(note.groups) for page, note in self.intake.gate.inherited.items() if page in self.digests}

    def warn_of_noindex(self, subject: str) -> None:
        """Warn if many pages say noindex. `subject` is the id of the folder that was read."""
        hidden = self._indexer.store.hidden_pages(self._indexer.scope)
        count = sum(page in self.digests and standing.reason == NOINDEX for page, standing in hidden.items())
        if count and count >= _NOINDEX_SHARE * len(self.digests):
            advice = "If this is a preview or an intranet build, index it with --ignore-noindex"
            share = f"{count:,} of its {counted(len(self.digests), 'page')} {'says' if count == 1 else 'say'}"
            self._indexer.warn(subject, f"{share} noindex. {advice}")

    def _covers(self, page: str) -> bool:
        parts = composed(page).split("/")
        return any("/".join(parts[:count]) in self._places for count in range(1, len(parts) + 1))

    def _changed(self, findings: Iterable[Finding]) -> Iterator[SourcePage]:
        for finding in findings:
            if isinstance(finding, Skipped):
                self.skip(finding)
            elif isinstance(finding, Unchanged):
                self._note_unchanged(finding.pages)
            elif finding.page.id in self.foreign:
                self.skip(Skipped(finding.page.id, Standing(PageState.WITHHELD, ID_IS_TAKEN)))
            elif finding.digest and finding.digest == self.digests.get(finding.page.id):
                self._note_unchanged([finding.page.id])
            else:
                yield finding

    def _note_unchanged(self, pages: Sequence[str]) -> None:
        self._mentioned.update(pages)
        self.intake.count_unchanged(pages)

    def skip(self, skipped: Skipped) -> None:
        self._mentioned.update((*skipped.keep, *skipped.withhold))
        self._skipped_now.add(skipped.id)
        self.intake.report_skipped(skipped.id, skipped.standing, is_still_listed=bool(skipped.keep))
        # The status lists stored pages under their own ids.
        has_stored_pages = skipped.keep or skipped.withhold
        self._skipped.set(skipped.id, None if has_stored_pages else skipped.standing)
        self.withhold(dict.fromkeys(skipped.withhold, skipped.standing.reason))

    def _judge(self, batch: list[SourcePage], unstored: list[str]) -> list[StoredPage]:
        """The pages to write. The ids of those that the gate does not store are added to `unstored`."""
        known = [found.page.id for found in batch if found.page.id in self.digests]
        earlier_versions = {stored.page.id: stored for stored in self._indexer.stored_pages(known)}
        to_write = []
        for found in batch:
            page_id, earlier = found.page.id, earlier_versions.get(found.page.id)
            self._mentioned.add(page_id)
            judged = self.intake.gate.judge(found, self.rules, earlier)
            if isinstance(judged, Standing):
                self.skip(Skipped(page_id, judged))
                unstored.append(page_id)
                continue
            self._skipped.set(page_id, None)
            if earlier is None:
                self.intake.note_new(found)
            if (
                self._is_first_after_upgrade
                and judged.standing == LISTED
                and (not earlier or earlier.standing != LISTED)
            ):
                self._indexer.warn(page_id, _NOW_LISTED)
            if earlier and self.intake.gate.is_withheld_as_before(earlier, judged):
                self.intake.report_skipped(page_id, judged.standing)
            else:
                to_write.append(judged)
        return to_write
