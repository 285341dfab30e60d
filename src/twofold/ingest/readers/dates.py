"""Writes an export's dates as ISO dates, which range filters need. A spreadsheet saves them in its user's style."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

log = logging.getLogger(__name__)

_DAYS = "%d/%m/%Y|%m/%d/%Y|%d-%m-%Y|%m-%d-%Y|%d.%m.%Y|%Y/%m/%d|%d %b %Y|%d-%b-%Y|%d %B %Y|%b %d, %Y|%B %d, %Y"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_MAY_BE_DATE = re.compile(r"(?=.*\d{4})(?!\d{4}-)\w{1,9}[-/. ]\w{1,9},?[-/. ]\d{1,4}\b.{0,12}")


def standardise_dates(file_id: str, rows: Sequence[dict[str, Any]]) -> None:
    """Changes each column that is all dates, in place, unless they could be read in two ways."""
    columns: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in rows:
        for name in row:
            columns[name].append(row)
    for name, filled in columns.items():
        if not all(isinstance(row[name], str) and _MAY_BE_DATE.fullmatch(row[name]) for row in filled):
            continue
        typed = list(dict.fromkeys(row[name] for row in filled))
        readings = {reading for day in _DAYS.split("|") if (reading := _reading(typed, day))}
        if len(readings) == 1:
            standard = dict(zip(typed, readings.pop(), strict=True))
            for row in filled:
                row[name] = standard[row[name]]
        elif readings:
            problem = f"{file_id}: in the column {name}, the day and month of dates like {typed[0]} could be swapped"
            log.warning("%s. To filter them by range, write them like 2024-01-31.", problem)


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
