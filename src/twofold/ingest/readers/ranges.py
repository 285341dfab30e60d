"""Readies an export's dates and numbers for range filters. A spreadsheet saves them in its user's style."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

log = logging.getLogger(__name__)

_DAYS = "%d/%m/%Y|%m/%d/%Y|%d-%m-%Y|%m-%d-%Y|%d.%m.%Y|%Y/%m/%d|%d %b %Y|%d-%b-%Y|%d %B %Y|%b %d, %Y|%B %d, %Y"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_MAY_BE_DATE = re.compile(r"(?=.*\d{4})(?!\d{4}-)\w{1,9}[-/. ]\w{1,9},?[-/. ]\d{1,4}\b.{0,12}")
_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_STYLED_NUMBER = re.compile(r"-?(?:\d+|\d{1,3}(?:[,.\s]\d{3})+)(?:[,.]\d+)?")


def ready_for_ranges(file_id: str, given: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A column that is all dates becomes ISO dates. One that a range would pass over gets a warning."""
    rows = list(map(dict, given))
    columns: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in rows:
        for name in row:
            columns[name].append(row)
    for name, filled in columns.items():
        if not all(isinstance(row[name], str) for row in filled):
            continue
        typed = list(dict.fromkeys(row[name] for row in filled))
        readings = _date_readings(typed)
        if len(readings) == 1:
            standard = dict(zip(typed, readings.pop(), strict=True))
            for row in filled:
                row[name] = standard[row[name]]
        elif readings:
            problem = f"{file_id}: in the column {name}, the day and month of dates like {typed[0]} could be swapped"
            log.warning("%s. To filter them by range, write them like 2024-01-31.", problem)
        elif styled := _styled_number(typed):
            problem = f"{file_id}: in the column {name}, values like {styled} are kept as text"
            log.warning("%s. To filter them by range, write them like 1234.5.", problem)
    return rows


def _styled_number(typed: Sequence[str]) -> str:
    """It is never converted, as `1,200` could be two different numbers, or a list."""
    if not all(map(_STYLED_NUMBER.fullmatch, typed)):
        return ""
    return next((text for text in typed if not _PLAIN_NUMBER.fullmatch(text)), "")


def _date_readings(typed: Sequence[str]) -> set[tuple[str, ...]]:
    if not all(map(_MAY_BE_DATE.fullmatch, typed)):
        return set()
    return {reading for day in _DAYS.split("|") if (reading := _reading(typed, day))}


def _reading(typed: Sequence[str], day: str) -> tuple[str, ...]:
    """All of them, or none."""
    dates = []
    for text in typed:
        if not (date := _iso(text, day)):
            return ()
        dates.append(date)
    return tuple(dates)


def _iso(text: str, day: str) -> str:
    for time in _TIMES:
        with suppress(ValueError):
            moment = datetime.strptime(text, day + time)
            return (moment if time else moment.date()).isoformat()
    return ""
