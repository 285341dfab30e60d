"""Follows an API's paging to its end, and tells whether that gave every record."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from httpx import URL, InvalidURL

from twofold.errors import SourceError
from twofold.ingest.sources.api.client import Client, Json, shown
from twofold.ingest.sources.api.vendor import Vendor
from twofold.wording import counted

MOST_RECORDS = 200_000
_MOST_PASSES = 3
# Confluence gives empty replies where the reader may see none of a page of results.
_MOST_IDLE_REPLIES = 50
_ID = re.compile(r"[\w.:-]{1,200}", re.ASCII)


class Listing:
    """An edit or a deletion can shift a listing while it is read, so that one pass misses a record."""

    def __init__(self, client: Client, vendor: Vendor, start: URL, most_replies: int) -> None:
        self._client, self._vendor, self._start, self._most_replies = client, vendor, start, most_replies
        client.defaults |= vendor.headers
        # The id of each record so far.
        self.ids: set[str] = set()
        # How many records the API says that it has, and the ids that it has given since that number last changed.
        self.total: int | None = None
        self._counted: set[str] = set()

    def records(self, is_any_missing: Callable[[], bool] = lambda: False) -> Iterator[tuple[str, Json]]:
        """Each record once, with its id. If this ends without an error, the listing is complete.

        `is_any_missing` says whether a record that was expected has not come. A second pass then confirms that.
        """
        for passes in range(1, _MOST_PASSES + 1):
            yield from self._one_pass()
            is_whole = len(self._counted) >= (self.total or 0)
            if is_whole and (passes > 1 or not is_any_missing()):
                return
        records = counted(self.total or 0, "record")
        raise SourceError(f"{shown(self._start)} counts {records}, and its listing kept changing or gave fewer.")

    def _one_pass(self) -> Iterator[tuple[str, Json]]:
        url: URL | None = self._start
        asked: set[str] = set()
        in_this_pass: set[str] = set()
        idle_replies = 0
        while url is not None:
            url = self._vendor.with_parameters(url)
            if str(url) in asked or idle_replies >= _MOST_IDLE_REPLIES:
                raise SourceError(f"The paging of {shown(url)} goes round in a loop.")
            if len(asked) >= self._most_replies or len(self.ids) >= MOST_RECORDS:
                limits = f"{counted(self._most_replies, 'request')} (--max-pages) or {MOST_RECORDS:,} records"
                raise SourceError(f"The paging of {shown(url)} does not end within {limits}.")
            asked.add(str(url))
            records, url = self._read(url)
            idle_replies = idle_replies + 1 if records.keys() <= in_this_pass else 0
            in_this_pass.update(records)
            for record_id, record in records.items():
                if record_id not in self.ids:
                    self.ids.add(record_id)
                    yield record_id, record

    def _read(self, url: URL) -> tuple[dict[str, Json], URL | None]:
        """The records of one reply by their ids, and the URL of the next reply."""
        vendor, reply = self._vendor, self._client.get(url)
        try:
            if not vendor.is_listing(reply):
                raise ValueError(f"it has no list of {vendor.records_key} with its paging")
            records = {id_of(record): vendor.with_context(record, reply) for record in reply[vendor.records_key]}
            following = vendor.next_url(url, reply)
        except (ValueError, InvalidURL) as error:
            raise SourceError(f"{shown(url)} gave a reply that is no {vendor.name} listing: {error}.") from None
        total = reply.get(vendor.total_key)
        if isinstance(total, int) and total != self.total:
            self.total, self._counted = total, set()
        self._counted.update(records)
        return records, following


def id_of(record: Any) -> str:
    """The record's id, checked so that it is safe as a part of a page's id or of a URL."""
    value = record.get("id") if isinstance(record, dict) else None
    if not (isinstance(value, str | int) and _ID.fullmatch(str(value)) and str(value).strip(".")):
        raise ValueError("a record has no valid id")
    return str(value)
