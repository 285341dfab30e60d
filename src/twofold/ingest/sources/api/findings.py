"""Tells a sync what the records of an API hold."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from twofold.errors import InvalidInput, SourceError
from twofold.ingest.findings import SAY_WHO_MAY_SEE_IT, Finding, Skipped, SourcePage
from twofold.ingest.options import Columns
from twofold.ingest.pages import checked, digest_of, page_digest
from twofold.ingest.readers.exports.json_records import read_records
from twofold.ingest.sources.api.client import Json
from twofold.ingest.sources.api.listing import Listing
from twofold.ingest.sources.api.records import Api
from twofold.ingest.sources.api.vendor import Access, Vendor
from twofold.ingest.sources.metadata import with_metadata
from twofold.ingest.sync import Sync
from twofold.records import LISTED, Page, PageState, Standing

_NOT_FOR_VISITORS = "the help centre does not list it for anonymous readers, as when its section is a draft"
_IN_DRAFT_SECTION = Standing(PageState.UNPUBLISHED, "its section or its category is a draft")
# These have decided who may read a Confluence page, and say nothing more to those who may.
_NO_METADATA = ("restrictions.", "ancestors", "_links.")
_MOST_WARNINGS = 5


def groups_digest(api: Api) -> str:
    """The start of each page's digest, which shows whether the source's present groups have reached it."""
    return digest_of(*api.groups or ())[:16]


class ApiReader:
    """Each record is read on its own. So memory holds one reply, and no page depends on where the replies divide."""

    def __init__(self, sync: Sync, api: Api, vendor: Vendor, access: Access) -> None:
        self._sync, self._api, self._vendor, self._access = sync, api, vendor, access
        self._warnings: set[str] = set()
        self.failure: SourceError | None = None
        # The ids of the stored pages, by that of their record. A record gives a page for each of its translations.
        self._stored: defaultdict[str, list[str]] = defaultdict(list)
        for page in sync.digests:
            self._stored[page.split("/")[1]].append(page)

    def findings(self, listing: Listing) -> Iterator[Finding]:
        """A listing that breaks off sets `failure`. What it gave until then still counts, such as a new restriction."""
        try:
            yield from self._findings(listing)
        except SourceError as error:
            self.failure = error

    def _findings(self, listing: Listing) -> Iterator[Finding]:
        indexer = self._sync.intake.indexer
        for record_id, record in listing.records(lambda: not self._stored.keys() <= listing.ids):
            # With cursors the total is not known, so there is always at least one more to come.
            done = len(listing.ids)
            indexer.progress("Reading", done, max(done + 1, listing.total or len(self._stored)))
            try:
                yield from self._findings_of(record_id, record)
            except InvalidInput as error:
                standing = Standing(PageState.WITHHELD, str(error))
                yield Skipped(f"{self._api.name}/{record_id}", standing, withhold=self._stored.get(record_id, ()))
        indexer.progress("Reading", len(listing.ids), len(listing.ids))

    def _findings_of(self, record_id: str, record: Json) -> list[Finding]:
        reading = read_records(self._api.name, [self._vendor.completed(record)], Columns())
        for warning in reading.warnings:
            if warning not in self._warnings and len(self._warnings) < _MOST_WARNINGS:
                self._warnings.add(warning)
                self._sync.intake.indexer.warn(self._api.name, warning)
        doubt, public_ids = self._access
        is_unconfirmed = bool(doubt) if public_ids is None else record_id not in public_ids
        is_in_draft = bool(reading.pages) and is_unconfirmed and self._vendor.is_in_draft_section(record)
        found: list[Finding] = []
        for page in reading.pages:
            standing = self._standing(record_id, page, reading.unknown_audience.get(page.id, ""))
            found.append(self._source_page(page, _IN_DRAFT_SECTION if is_in_draft else standing))
        for page_id, reason in reading.left_out.items():
            # It goes at once, so that a listing which breaks off later does not leave it on show.
            self._sync.remove([page_id])
            found.append(Skipped(page_id, Standing(PageState.UNPUBLISHED, reason)))
        return found

    def _source_page(self, page: Page, standing: Standing) -> SourcePage:
        api = self._api
        metadata = {name: value for name, value in page.metadata.items() if not name.startswith(_NO_METADATA)}
        page = checked(with_metadata(replace(page, metadata=metadata), api.metadata))
        digest = groups_digest(api) + digest_of(page_digest(page), standing.reason)
        return SourcePage(page, digest, {}, standing, api.groups or ())

    def _standing(self, record_id: str, page: Page, unknown_audience: str) -> Standing:
        doubt, public_ids = self._access
        if page.groups:
            return LISTED
        if public_ids is not None and record_id not in public_ids:
            return Standing(PageState.WITHHELD, _NOT_FOR_VISITORS)
        if (reason := unknown_audience or doubt) and self._api.groups is None:
            return Standing(PageState.WITHHELD, f"{reason.replace('the file', 'the record', 1)}. {SAY_WHO_MAY_SEE_IT}")
        return LISTED
