"""Readies an export's dates and numbers for range filters. A spreadsheet saves them in its user's style."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from twofold.ingest.readers.exports.columns import words

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, 9)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d.{0,30})?")
_DATE = re.compile(
    r"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)"  # 1.2.10 is a version.
    r"(?P<a>\d{4}|\d\d?|[^\W\d]{3,9})(?P<gap>[-/. ]) ?(?P<b>\d\d?|[^\W\d]{3,9}),?(?P=gap) ?(?P<c>\d{4}|\d\d?)"
    r"(?:,? (?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))? ?(?P<half>[AaPp][Mm])?)?"
)
_DATE_NAME = re.compile(r"(?:\w+ )*date(?: \w+ed)?|(?:last )?(?:created|updated|modified|edited)(?: at| on)?")
_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_STYLED_NUMBER = re.compile(r"-?(?:\d+|\d{1,3}(?:[,.\s]\d{3})+)(?:[,.]\d+)?")
_WRITE_ISO = "To filter them by range, write them like 2024-01-31"


def ready_for_ranges(given: Sequence[Mapping[str, Any]]) -> tuple[list[dict[str, Any]], list[str]]:
    """The rows with ISO dates, and a warning for each column with values that a range would pass over."""
    rows = list(map(dict, given))
    columns: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            if isinstance(value, str):
                columns[name].append(row)
    warnings = []
    for name, filled in columns.items():
        typed = list(dict.fromkeys(row[name] for row in filled))
        label = " ".join(words(name))
        problems: list[str] = []
        if "version" not in label and (_are_dates(typed) or _DATE_NAME.fullmatch(label)):
            standard, problems = _standard_dates(typed)
            for row in filled:
                row[name] = standard.get(row[name], row[name])
        elif styled := _styled_number(typed):
            problems = [f"values like {styled} are kept as text. To filter them by range, write them like 1234.5"]
        warnings += [f"in the column {name}, {problem}" for problem in problems]
    return rows, warnings


def is_date(text: str) -> bool:
    return bool(_ISO.fullmatch(text) or _readings(text))


def latest_reading(text: str) -> date | None:
    """The day that the text names, or the later one if its day and month could be swapped."""
    days = [text] if _ISO.fullmatch(text) else _readings(text).values()
    with suppress(ValueError):
        return date.fromisoformat(max(days)[:10])
    return None


def _are_dates(typed: Sequence[str]) -> bool:
    """Whether half of the values look like dates. Placeholders such as n/a count once, however many there are."""
    dates = sum(map(is_date, typed))
    wordy = sum(len(text) < 12 and not re.search(r"\d", text) for text in typed)
    return dates > 0 and 2 * dates >= len(typed) - max(wordy - 1, 0)


def _styled_number(typed: Sequence[str]) -> str:
    """A number with separators is never converted: `1,200` could be 1200, 1.2 or a list."""
    if not all(map(_STYLED_NUMBER.fullmatch, typed)):
        return ""
    return next((text for text in typed if not _PLAIN_NUMBER.fullmatch(text)), "")


def _standard_dates(typed: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """A date that can be read in two orders takes the one in which the column's other dates must be."""
    readings = {text: _readings(text) for text in typed if not _is_placed(text)}
    orders = {order for found in readings.values() if len(found) == 1 for order in found} & {"dmy", "mdy"}
    standard, swappable, unread = {}, list[str](), list[str]()
    for text, found in readings.items():
        dates = {found[order] for order in orders & found.keys()} or set(found.values())
        if len(dates) == 1:
            standard[text] = dates.pop()
        else:
            (swappable if dates else unread).append(text)
    problems = []
    if swappable:
        problems.append(f"the day and month of dates like {swappable[0]} could be swapped. {_WRITE_ISO}")
    if unread:
        problems.append(f"values like {unread[0][:40]} cannot be read as dates. {_WRITE_ISO}")
    if short := next((text for text in standard if not re.search(r"\d{4}", text)), ""):
        problems.append(f"years have two digits, and {short} is read as {standard[short]}. If that is wrong, use four")
    return standard, problems


def _is_placed(text: str) -> bool:
    """Whether a range filter understands it as it is."""
    if re.fullmatch(r"\d{5}(?:\.\d+)?", text):  # A spreadsheet's count of days: a date that lost its format.
        return False
    with suppress(ValueError):
        return bool(_PLAIN_NUMBER.fullmatch(text) or (_ISO.fullmatch(text) and datetime.fromisoformat(text)))
    return False


def _readings(text: str) -> dict[str, str]:
    """The ISO date for each order of day, month and year in which the text is one."""
    if not (match := _DATE.fullmatch(text)):
        return {}
    a, b, c = match.group("a", "b", "c")
    if a.isdigit() and len(a) == 4:
        orders = {"ymd": (a, b, c)}
    elif not (a + b).isdigit():
        orders = {"named": (c, b, a) if a.isdigit() else (c, a, b)}
    else:
        orders = {"dotted": (c, b, a)} if match["gap"] == "." else {"dmy": (c, b, a), "mdy": (c, a, b)}
    found = {}
    for order, (year, month, day) in orders.items():
        with suppress(ValueError):
            found[order] = _iso(date(_year(year), _MONTHS.get(month.lower()) or int(month), int(day)), match)
    return found


def _year(text: str) -> int:
    if len(text) == 1:
        raise ValueError(text)
    return int(text) if len(text) == 4 else int(text) + (2000 if int(text) < 69 else 1900)


def _iso(day: date, match: re.Match[str]) -> str:
    if not match["hour"]:
        return day.isoformat()
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "pm" else 0)
    return datetime.combine(day, time(hour, int(match["minute"]), int(match["second"] or 0))).isoformat()
