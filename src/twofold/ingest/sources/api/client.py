"""Asks one API for JSON, and never leaves its origin."""

import json
from time import sleep
from typing import Any

from httpx import URL, InvalidURL

from twofold.errors import SourceError
from twofold.ingest.headers import Headers
from twofold.ingest.sources import fetching
from twofold.ingest.sources.fetching import Fetcher, Reply

Json = dict[str, Any]

LONGEST_WAIT = 900.0
# The fetcher makes a few attempts of its own in each round.
_ROUNDS = 5
_MOST_REDIRECTS = 5


class Refused(SourceError):
    """The API does not give this to these credentials, or sends the client elsewhere, as to a login."""


class Client:
    """Close it after use. It keeps cookies, so anonymous requests need a client of their own."""

    def __init__(self, start: URL, headers: Headers, rate: float) -> None:
        self._origin = _origin_of(start)
        self._fetcher = Fetcher(self._origin, None, rate, headers)
        # The headers that the vendor needs. Those that the user gave take their place.
        self.defaults = {"Accept": "application/json"}

    def close(self) -> None:
        self._fetcher.close()

    def is_own(self, url: URL) -> bool:
        return _origin_of(url) == self._origin and not url.userinfo

    def get(self, url: URL) -> Json:
        """The object at this URL. Anything else raises `SourceError`."""
        reply = self.reply(url)
        if reply.status in (401, 403, 404) or reply.location:
            cause = "it redirects to another origin, or without end" if reply.location else reply.failure
            raise Refused(f"{shown(url)} cannot be read: {cause}. Check the URL and the --header.")
        if reply.retry_after > LONGEST_WAIT:
            raise SourceError(
                f"{shown(url)} asks for a wait of {reply.retry_after:.0f} seconds. Sync again after that."
            )
        if reply.failure:
            raise SourceError(f"{shown(url)} cannot be read: {reply.failure}.")
        value = json_object(reply)
        if value is None and "html" in reply.headers.get("content-type", "").lower():
            raise Refused(
                f"{shown(url)} gave a web page, such as a login, and no JSON. Check the URL and the --header."
            )
        if value is None:
            raise SourceError(f"{shown(url)} gave a reply that is not a whole JSON object.")
        return value

    def reply(self, url: URL) -> Reply:
        """It has a `location` only if a redirect could not be followed."""
        if not self.is_own(url):
            raise SourceError(f"The API leads to another origin, {_origin_of(url)}, which is not followed.")
        for _ in range(_MOST_REDIRECTS):
            reply = self._patient_reply(url)
            if not reply.location:
                break
            try:
                url = url.join(reply.location)
            except (InvalidURL, ValueError):
                break
            if not self.is_own(url):
                break
        return reply

    def _patient_reply(self, url: URL) -> Reply:
        """A listing cannot skip a reply as a crawl can skip a page, so this waits longer than the fetcher does."""
        for rounds_left in reversed(range(_ROUNDS)):
            reply = self._fetcher.start(str(url), self.defaults).result()
            is_throttled = reply.status == 429 or reply.retry_after > 0
            if not (is_throttled and rounds_left) or reply.retry_after > LONGEST_WAIT:
                break
            if reply.retry_after > fetching.LONGEST_WAIT:
                sleep(reply.retry_after)
        return reply


def json_object(reply: Reply) -> Json | None:
    try:
        value = json.loads(reply.body, strict=False, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def at(value: Any, *keys: str) -> Any:
    """The value under these nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def shown(url: URL) -> str:
    """The URL as messages show it, without its query."""
    return str(url).partition("?")[0]


def _origin_of(url: URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}/"
