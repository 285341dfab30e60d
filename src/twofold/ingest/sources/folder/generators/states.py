"""What a site says about one file: its state, the fields that it inherits, and the effect of its dates."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from twofold.records import LISTED, PageState, Standing

PARTIAL = Standing(PageState.UNLISTED, "it is a partial, which the site shows only within other pages")
DRAFT_FOLDER = Standing(PageState.UNPUBLISHED, "it is a draft, because it is in _drafts")
_EXCLUDED = "in the site's config keeps it from being published"
# A line that sets a key which can restrict pages or keep them from being published, itself or by what it brings in.
_RESTRICTING_KEY = re.compile(
    r"""^[^#\n]*?(?:groups?|draft|publish|expir|exclude|ignore_?files|include_?(?:files|patterns)|render|headless
    |private|visibility|inherit|plugins)\w*+["' \t]*+\+?[:=]""",
    re.I | re.M | re.VERBOSE,
)
_DATE_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")


class Publication(NamedTuple):
    standing: Standing = LISTED
    # The fields that a cascade or defaults give the page, whether or not the page sets them too.
    inherited: Mapping[str, Any] = {}
    # The file that the inherited `groups` stand in, for messages.
    origin: str = ""
    # Whether the standing will change when a date passes.
    depends_on_date: bool = False

    def overruled_by(self, standing: Standing) -> "Publication":
        """An excluded page keeps its inherited groups, and any doubt about them, as `keep_pages` can make it a hit."""
        if standing == LISTED or self.standing.state == PageState.WITHHELD:
            return self
        return self._replace(standing=standing, depends_on_date=False)


def unpublished(reason: str) -> Standing:
    return Standing(PageState.UNPUBLISHED, reason)


def excluded_by(key: str) -> Standing:
    return unpublished(f"{key} {_EXCLUDED}")


def is_excluded_by_config(standing: Standing) -> bool:
    return standing.reason.endswith(_EXCLUDED)


def in_doubt(file: str, fault: str) -> Standing:
    return Standing(PageState.WITHHELD, f"{file} may restrict it, but cannot be read: {fault}")


def may_restrict(text: str) -> bool:
    """Whether settings that cannot be parsed mention groups or publication."""
    return bool(_RESTRICTING_KEY.search(text))


def scheduled(fields: Mapping[str, Any], start_keys: list[str], end_keys: list[str], zone: str) -> Publication:
    """A page is published between two dates. Each is that of the first of its keys that holds a date."""
    now = datetime.now(UTC)
    start_key, start = _first_date(fields, start_keys, zone)
    end_key, end = _first_date(fields, end_keys, zone)
    if end and end < now:
        return Publication(unpublished(f"it has expired: its {end_key} is {fields[end_key]}"))
    if start and start > now:
        standing = unpublished(f"it is not published yet: its {start_key} is {fields[start_key]}")
        return Publication(standing, depends_on_date=True)
    return Publication(depends_on_date=end is not None)


def _first_date(fields: Mapping[str, Any], keys: list[str], zone: str) -> tuple[str, datetime | None]:
    for key in keys:
        # To Hugo, the year 1 means that no date is set.
        if fields.get(key) and (date := _parsed_date(str(fields[key]).strip())) and date.year > 1:
            if date.tzinfo:
                return key, date
            with suppress(KeyError, ValueError, OSError):
                return key, date.replace(tzinfo=ZoneInfo(zone))
            return key, date.replace(tzinfo=UTC)
    return "", None


def _parsed_date(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(re.sub(r" (?=[+-]\d)", "", text))
    with suppress(ValueError):
        if found := re.match(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](\d\d?):(\d\d))?", text):
            year, month, day, hour, minute = map(int, found.groups("0"))
            return datetime(year, month, day, hour, minute)
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, date_format)
    with suppress(ValueError):
        return parsedate_to_datetime(text)
    return None
