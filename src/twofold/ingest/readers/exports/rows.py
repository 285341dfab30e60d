"""Turns the rows of an export into pages."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.options import Columns
from twofold.ingest.readers.exports.columns import NotPages, find, recognise
from twofold.ingest.readers.exports.fields import markdown, row_text, text_columns
from twofold.ingest.readers.exports.locales import locale_of, with_language
from twofold.ingest.readers.exports.marks import Marks, is_segment
from twofold.ingest.readers.exports.ranges import ready_for_ranges
from twofold.ingest.readers.exports.restrictions import groups_of, is_groups, private_names, unpacked
from twofold.ingest.readers.reading import Reading
from twofold.records import Page
from twofold.stores.filters import canonical


class Record(NamedTuple):
    # How a message names it, like "line 7".
    place: str
    values: dict[str, Any]
    # Values that say who may see it and nothing more: those of hidden columns, and of the records that hold it.
    governed_by: tuple[Mapping[str, Any], ...] = ()
    # What comes between the file's id and its own, with a closing slash.
    under: str = ""
    # Why the row is not public, where that is known from its holder and not from its own values.
    unseen: str = ""
    # The locale of a translation, where that is known from its key.
    locale: str = ""


class _Row(NamedTuple):
    record: Record
    page: Page
    cause: str


def keys_of(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record.values))


def marks_of(records: Sequence[Record], columns: Columns) -> Marks:
    holders = {id(values): values for record in records for values in record.governed_by}
    titled = any(find(keys_of(records), role, columns) for role in ("id", "title"))
    return Marks([*(record.values for record in records), *holders.values()], titled)


def read_rows(
    page_id: str, records: Sequence[Record], columns: Columns, marks: Marks | None = None, hidden_id: bool = False
) -> Reading:
    marks = marks or marks_of(records, columns)
    columns = recognise(keys_of(records), columns)
    rows, private = [], set()
    for record in records:
        row, names = _row(record, columns, marks)
        rows.append(row)
        private |= set() if row.cause else names
    if any(row.page.text or row.page.title for row in rows) and not any(
        character.isalpha() for row in rows for character in row.page.text
    ):
        raise NotPages(f"its {columns.body} column holds no text. If it holds pages, name the body column")
    public = [row for row in rows if not row.cause]
    shown = text_columns((row.record.values for row in public), columns) - {columns.id if hidden_id else ""}
    metadata, warnings = ready_for_ranges([row.page.metadata for row in public])
    ready = iter(metadata)
    rows = [row if row.cause else row._replace(page=replace(row.page, metadata=next(ready))) for row in rows]
    if private:
        warnings.append(f"what is marked as not public is left out of its pages: {listed(sorted(private))}")
    if any(is_segment(name) and row.page.groups for row in public for name in row.page.metadata):
        groups = sorted({group for row in public for group in row.page.groups})
        warnings.append(f"its user segments are groups, so some pages are seen only with one of {listed(groups)}")
    reading = _named(page_id, [row for row in rows if _has_text(row, shown - {columns.id})], columns, shown)
    reading.warnings = warnings
    return reading


def joined(readings: Sequence[Reading], warnings: Sequence[str]) -> Reading:
    return Reading(
        [page for reading in readings for page in reading.pages],
        {page_id: cause for reading in readings for page_id, cause in reading.left_out.items()},
        warnings=list(dict.fromkeys([*warnings, *(warning for reading in readings for warning in reading.warnings)])),
    )


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.casefold()))[:100]


def _has_text(row: _Row, shown: set[str]) -> bool:
    return bool(
        row.page.text
        or row.page.title
        or any(re.search(r"[^\W\d]", str(row.page.metadata.get(name, ""))) for name in shown)
    )


def _named(page_id: str, rows: Sequence[_Row], columns: Columns, shown: set[str]) -> Reading:
    names = Counter(record.under + (page.id or _name(page)) for record, page, _ in rows)
    # Translations may share the id of their article, and then each adds its locale.
    locales = defaultdict(set)
    for record, page, _ in (row for row in rows if row.page.id and not row.cause):
        locales[record.under, page.id].add(slug(locale_of(record.values)))
    places: dict[str, str] = {}
    pages: dict[str, Page] = {}
    left_out = {}
    # The public rows come first, so that a draft with the id of one of them is the one to get another.
    for record, page, cause in sorted(rows, key=lambda row: bool(row.cause)):
        # Rows that share a name are told apart by what they hold, never by their order.
        name = _name(page)
        own = page.id or (name if name and names[record.under + name] == 1 else f"{name}-{_digest(page)}".lstrip("-"))
        if len(locales.get((record.under, page.id), ())) > 1:
            own = f"{own}/{slug(locale_of(record.values))}".removesuffix("/")
        row_id = f"{page_id}/{record.under}{own}"
        if cause:
            left_out[f"{row_id}-{_digest(page)}" if row_id in places else row_id] = cause
        elif page.id and row_id in places:
            raise InvalidInput(f"{places[row_id]} and {record.place} have the same id, {own}. Give each row its own")
        else:
            fields = {name: value for name, value in record.values.items() if name in shown or name == columns.body}
            pages[row_id] = replace(page, id=row_id, text=row_text(fields, columns.body, page.text, page.title))
        places[row_id] = record.place
    return Reading(list(pages.values()), left_out)


def _row(record: Record, columns: Columns, marks: Marks) -> tuple[_Row, set[str]]:
    """The row without its private values, and their names."""
    used = (columns.id, columns.title, columns.body, columns.url)
    row_id, title, body, url = (_text(record, name) for name in used)
    others = {name: value for name, value in record.values.items() if name not in used and value not in ("", None)}
    # What stands beside a nested body, as `node.state` does beside `node.body`, is said of the row too.
    beside = columns.body[: columns.body.rfind(".") + 1]
    own = {name.removeprefix(beside): value for name, value in others.items()}
    levels = [unpacked(values) for values in (others | own, *record.governed_by)]
    restrictions = [set(groups) for values in levels if (groups := groups_of(record.place, values))]
    groups = tuple(sorted(set.intersection(*restrictions))) if restrictions else ()
    cause = record.unseen or next(filter(None, map(marks.cause, levels)), "")
    if restrictions and not groups:
        cause = cause or "it shares no group with the record that holds it"
    private = private_names(record.place, others, marks)
    kept = {name: value for name, value in record.values.items() if name not in private and not is_groups(name)}
    metadata = {"draft" if name.lower() == "draft" else name: _value(kept[name]) for name in others if name in kept}
    page = Page(
        canonical(row_id), markdown(body), " ".join(title.split()), url, with_language(metadata, record.locale), groups
    )
    return _Row(record._replace(values=kept), page, cause), private


def _text(record: Record, name: str) -> str:
    value = record.values.get(name)
    parts = value if isinstance(value, list) else [] if value is None else [value]
    if any(isinstance(part, dict | list) for part in parts):
        raise InvalidInput(f"the {name} of {record.place} is not text. Name another column")
    return "\n\n".join(part if isinstance(part, str) else canonical(part) for part in parts).strip()


def _value(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    # Hits show metadata, so it too must lose what its markup hides.
    if "<" in value or "data:" in value:
        return markdown(value)
    return {"true": True, "false": False}.get(value.lower(), value)


def _name(page: Page) -> str:
    """What stands in for a missing id."""
    return slug(page.title or page.url.partition("://")[2])


def _digest(page: Page) -> str:
    held = json.dumps([page.text, page.title, page.url, page.metadata, page.groups], sort_keys=True)
    return hashlib.blake2b(held.encode(), digest_size=6).hexdigest()
