"""Reads HTTP's Retry-After header, for every client in twofold."""

import re
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from time import time


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks to wait, as a number or a date. None if it names none that can be read."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time()) if date else None
    except (ValueError, OverflowError):
        return None
