"""What the source has to know about one product's API."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from httpx import URL

from twofold.ingest.sources.api.client import Client, Json


class Access(NamedTuple):
    """What is known of the readers of a whole source, beside what each record says."""

    # Why a record without restrictions may still not be public. The user must then give --public or --group.
    doubt: str = ""
    # The ids of the records that an anonymous reader gets, if that was asked.
    public_ids: set[str] | None = None


class Vendor(ABC):
    """It serves one run. `client` has the source's credentials."""

    name: ClassVar[str]
    # The keys under which a reply has its records, and their number in the whole listing.
    records_key: ClassVar[str]
    total_key: ClassVar[str] = ""
    headers: ClassVar[Mapping[str, str]] = {}
    # See `Access.doubt`.
    doubt: ClassVar[str] = ""
    # Whether the API gives an anonymous client just what an anonymous visitor may read.
    lists_anonymously: ClassVar[bool] = False

    def __init__(self, client: Client, start: URL) -> None:
        self.client, self.start = client, start

    @classmethod
    @abstractmethod
    def is_listing(cls, reply: Json) -> bool:
        """Whether the reply has the shape of this product's listings."""

    @abstractmethod
    def next_url(self, url: URL, reply: Json) -> URL | None:
        """None after the last reply. It raises `ValueError` if the reply does not say where the listing goes on."""

    def with_parameters(self, url: URL) -> URL:
        """The URL with the query parameters that the source needs."""
        return url

    def with_context(self, record: Json, reply: Json) -> Json:
        """The record, with anything that its reply says once for all records."""
        return record

    def is_in_draft_section(self, record: Json) -> bool:
        """Whether something that holds the record is a draft, which the record itself does not show.

        It raises `InvalidInput` if that cannot be told.
        """
        return False

    def completed(self, record: Json) -> Json:
        """The record as the reader of exports needs it. It raises `InvalidInput` if its readers cannot be told."""
        return record
