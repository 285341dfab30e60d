"""Recognises an API by its reply, registers it, and syncs its records."""

import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from httpx import URL, InvalidURL

from twofold.errors import InvalidInput, SourceError
from twofold.ingest.findings import Consent, SourceRules
from twofold.ingest.headers import Headers, headers_for
from twofold.ingest.indexer import Indexer
from twofold.ingest.intake import Intake
from twofold.ingest.options import PRUNE_ADVICE, Columns, CrawlLimits, Run, SourceOptions
from twofold.ingest.sources.api.client import Client, Refused, json_object, shown
from twofold.ingest.sources.api.confluence import Confluence
from twofold.ingest.sources.api.findings import ApiReader, groups_digest
from twofold.ingest.sources.api.help_desks import Intercom, Zendesk
from twofold.ingest.sources.api.listing import Listing
from twofold.ingest.sources.api.records import Api, all_apis, forget, remember
from twofold.ingest.sources.api.vendor import Access, Vendor
from twofold.ingest.sync import Sync
from twofold.ingest.sync_state import is_chosen

_VENDORS: tuple[type[Vendor], ...] = (Zendesk, Intercom, Confluence)
_LISTING_PATH = re.compile(
    r"/(?:(?:internal_)?articles|pages|content(?:/search|/scan)?)(?:\.json)?$|/api/v2/|/rest/api/"
)
_CLOSED = "its help centre refuses an anonymous listing"
_NOT_LISTED = "its API refuses the listing, or lists no records. Check the credentials, and sync"
_GROUPS_ARE_STALE = "its source has new groups, and could not be read. Index it again"


def is_api(indexer: Indexer, location: str, options: SourceOptions, taken: Mapping[str, str]) -> bool:
    """Whether a URL is an API's. Only a new and likely one is asked, as that comes before robots.txt is read."""
    try:
        url, options = _split_login(location, options)
    except InvalidInput:
        return False
    if any(api.url == str(url) or api.name == options.name for api in all_apis(indexer).values()):
        return True
    if str(url) in taken.values() or not _LISTING_PATH.search(url.path):
        return False
    with closing(Client(url, options.headers or Headers(), options.limits.rate)) as client:
        reply = client.reply(url)
    # A crawl would fail here too, and might leave the URL registered as a site's.
    if reply.is_outage or reply.status in (401, 403):
        return True
    return "json" in reply.headers.get("content-type", "").lower() or json_object(reply) is not None


def sync_api(intake: Intake, location: str, options: SourceOptions, taken: Mapping[str, str]) -> Run:
    indexer = intake.indexer
    url, options = _split_login(location, options)
    before, api = _claim(indexer, str(url), options, taken)
    stored_for = before.url if before and is_chosen(indexer, before.url) else ""
    headers = headers_for(api.url, options.headers, api.headers, stored_for)
    api = replace(api, headers=headers.stored())
    remember(indexer, api)
    indexer.attempts.begin(api.name)
    indexer.report.prefixes.append(f"{api.name}/")
    if warning := headers.warning():
        indexer.warn(api.name, warning)
    consent = None if options.groups is None else Consent(is_repeated=bool(before and before.groups == api.groups))
    sync = Sync(intake, SourceRules(api.name, consent=consent), [api.name])
    try:
        _read(sync, api, headers, options.prune)
    except BaseException:
        if api.groups:
            current = groups_digest(api)
            stale = [page for page, digest in sync.digests.items() if digest and not digest.startswith(current)]
            sync.withhold(dict.fromkeys(stale, _GROUPS_ARE_STALE))
        if not (before or sync.digests):  # A mistyped URL leaves no source behind.
            Sync(intake, sync.rules, [api.name]).remove_the_rest()  # This drops the notes of skipped pages.
            forget(indexer, api.name)
            indexer.attempts.forget(api.name)
        raise
    return Run(api.name, [api.url])


def again(indexer: Indexer, name: str) -> tuple[list[str], SourceOptions]:
    api = all_apis(indexer)[name]
    return [api.url], SourceOptions(name=name, limits=CrawlLimits(max_pages=api.max_pages, rate=api.rate))


def _read(sync: Sync, api: Api, headers: Headers, prune: bool) -> None:
    url = URL(api.url)
    with closing(Client(url, headers, api.rate)) as client:
        try:
            vendor = _vendor_of(client, url)
        except Refused:
            sync.withhold(dict.fromkeys(sync.digests, _NOT_LISTED))
            raise
        reader = ApiReader(sync, api, vendor, _access(vendor, api, headers))
        listing = Listing(client, vendor, url, api.max_pages)
        sync.take(reader.findings(listing))
    if reader.failure:
        raise SourceError(f"{reader.failure} The listing is incomplete, so the pages that it lacks were kept.")
    if not listing.ids and not prune:  # Credentials that have lost their rights get an empty listing too.
        sync.withhold(dict.fromkeys(sync.digests, _NOT_LISTED))
        advice = PRUNE_ADVICE if sync.digests else "Check the URL and the --header."
        raise SourceError(f"{shown(url)} lists no records. {advice}")
    sync.remove_the_rest()
    sync.note_whole_source_synced()


def _vendor_of(client: Client, url: URL) -> Vendor:
    reply = client.get(url)
    for vendor in _VENDORS:
        if vendor.is_listing(reply):
            return vendor(client, url)
    raise SourceError(
        f"{shown(url)} gave JSON that is no listing of Zendesk, Intercom or Confluence. "
        "Check the URL, or save the records to a file and index that."
    )


def _access(vendor: Vendor, api: Api, headers: Headers) -> Access:
    """Only an anonymous listing shows that a whole centre needs a sign-in, or that a section is a draft."""
    if not (vendor.lists_anonymously and headers.has_secret):
        return Access(vendor.doubt)
    with closing(Client(vendor.start, headers.without_secrets(), api.rate)) as anonymous:
        listing = Listing(anonymous, vendor, vendor.start, api.max_pages)
        try:
            public_ids = {record_id for record_id, _ in listing.records()}
        except Refused:
            return Access(_CLOSED)
    return Access(public_ids=public_ids) if public_ids else Access(_CLOSED)


def _claim(indexer: Indexer, url: str, options: SourceOptions, taken: Mapping[str, str]) -> tuple[Api | None, Api]:
    """The source as it is stored, if it is, and as it is with these options. Its headers are still the stored ones."""
    if (
        options.include
        or options.exclude
        or options.base_url
        or options.links
        or options.columns not in (None, Columns())
    ):
        raise InvalidInput(
            "An API takes no --include, --exclude, --base-url, --links or --column. Narrow it by its URL."
        )
    apis = all_apis(indexer)
    default_name = re.sub(r"[^\w.]+", "-", url.partition("://")[2].partition("?")[0]).strip("-")
    name = options.name or next((api.name for api in apis.values() if api.url == url), default_name)
    rename = "Give this one another name with `twofold index --name`"
    if name in taken:
        raise SourceError(f"The source {name!r} is {taken[name]}. {rename}.")
    before = apis.get(name)
    api = before or Api(name, url)
    if api.url != url:
        if not options.moved:
            raise SourceError(f"The source {name!r} is {api.url}. {rename}, or pass --moved if its URL has changed.")
        # Groups follow a move. --public was said of the records at the old URL.
        api = replace(api, url=url, groups=api.groups or None)
    return before, replace(
        api,
        groups=api.groups if options.groups is None else options.groups,
        metadata=api.metadata if options.metadata is None else options.metadata,
        max_pages=options.limits.max_pages,
        rate=options.limits.rate,
    )


def _split_login(location: str, options: SourceOptions) -> tuple[URL, SourceOptions]:
    """A password in the URL becomes a header, which is a secret in plain text and so is never stored."""
    try:
        url = URL(location.strip())
        bare = url.copy_with(userinfo=b"", fragment=None)
    except (InvalidURL, ValueError):  # The message leaves the URL out, as it may hold a password.
        raise InvalidInput("The URL of the API is not valid.") from None
    if not url.userinfo:
        return bare, options
    given = options.headers.values if options.headers else {}
    login = b64encode(f"{url.username}:{url.password}".encode()).decode()
    return bare, replace(options, headers=Headers({**given, "Authorization": f"Basic {login}"}))
