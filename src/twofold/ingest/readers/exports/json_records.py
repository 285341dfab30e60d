"""Reads JSON and JSON Lines exports, a page a record."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.options import Columns
from twofold.ingest.readers.exports.audience import Table
from twofold.ingest.readers.exports.columns import NotPages, find, no_body, words
from twofold.ingest.readers.exports.marks import is_about_publication, is_segment, kind_of
from twofold.ingest.readers.exports.nested_records import Nesting, columns_for, unpublished_under
from twofold.ingest.readers.exports.records import TOO_DEEP, Record, flat, keys_of
from twofold.ingest.readers.exports.restrictions import failing_closed, groups_in_doubt, is_groups, maybe_groups
from twofold.ingest.readers.exports.rows import joined, listed, read_rows
from twofold.ingest.readers.reading import Reading
from twofold.text.decoding import decode

_GROUPS_KEY = re.compile(r"""\b(?:groups|user_segment_ids?)["' ]*+:""", re.I)
# How APIs say which page of their results a response is.
_PAGE = ("page", "current page")
_PAGE_COUNT = ("page count", "total pages", "pages", "last page")
_MORE = ("has more", "next page", "next", "next cursor", "next page token", "next records url", "starting after")


def read_json(page_id: str, content: bytes, columns: Columns) -> Reading:
    text = decode(content)
    with failing_closed(bool(_GROUPS_KEY.search(text))):
        if re.match(r"\s*+\{.*\}[ \t]*+\n\s*+\{", text):
            return _pages(page_id, _lines(text), columns)
        try:
            value = _parse(text)
        except InvalidInput:
            # Settings files allow comments, and so are often not JSON at all.
            if not find(re.findall(r"""["']([^"'\n]{1,50})["']\s*+:""", text[:1_000_000]), "body", columns):
                raise no_body(columns) from None
            raise
        found = _records(value, "record") if isinstance(value, list) else _unwrapped(value, columns)
        if value == []:
            raise NotPages("it holds no records. Export it again")
        return _pages(page_id, [_linked(record, value) for record in found], columns, value, _paging(value))


def read_json_lines(page_id: str, content: bytes, columns: Columns) -> Reading:
    text = decode(content)
    if text.lstrip().startswith("["):
        return read_json(page_id, content, columns)
    with failing_closed(bool(_GROUPS_KEY.search(text))):
        return _pages(page_id, _lines(text), columns)


def read_records(page_id: str, records: Iterable[Mapping[str, Any]], columns: Columns) -> Reading:
    """Reads records that are already parsed, such as an API's, as if they were the records of one file.

    A record's audience may depend on others, as on its Confluence ancestors, and is unknown if those are not given.
    """
    values = [dict(record) for record in records]
    if not values:
        return Reading()
    linked = [_linked(record, {}) for record in _records(values, "record")]
    return _pages(page_id, linked, columns, [values], are_pages=True)


def _pages(
    page_id: str,
    records: list[Record],
    columns: Columns,
    document: Any = None,
    paging: str = "",
    are_pages: bool = False,
) -> Reading:
    document = document or [record.values for record in records]
    nesting = Nesting(columns)
    records = [nesting.emptied(record) for record in records]
    tables = [Table(records, columns)] if find(keys_of(records), "body", columns) else []
    tables += [Table(table, columns_for(tuple(keys_of(table)), columns)) for table in nesting.tables.values()]
    if not tables:
        raise no_body(columns)
    warnings = [f"it is {paging} of an export. Make sure that its other pages are indexed too"] if paging else []
    if nesting.unread:
        warnings.append(f"the records within {listed(sorted(nesting.unread))} have no title, and are not read")
    return joined([read_rows(page_id, tables, document, are_pages=are_pages)], warnings)


def _linked(record: Record, response: Any) -> Record:
    """Confluence gives a page's path, and the address of the site beside it or once for the whole response."""
    own, shared = (_values(_values(holder).get("_links")) for holder in (record.values, response))
    base, path = own.get("base") or shared.get("base"), own.get("webui")
    if not (isinstance(base, str) and isinstance(path, str) and path.startswith("/")):
        return record
    return record._replace(values=record.values | {"_links": own | {"webui": base.rstrip("/") + path}})


def _paging(value: Any) -> str:
    """Which page of an API's results this is, if there are others."""
    said = {" ".join(words(key.rpartition(".")[2])): inner for key, inner in flat(value)}
    page, count, more = (next(filter(None, map(said.get, names)), None) for names in (_PAGE, _PAGE_COUNT, _MORE))
    if isinstance(count, int) and isinstance(page, int):
        return f"page {page} of {count}" if count > 1 else ""
    return "one page" if more and said.get("has more") is not False else ""


def _lines(text: str) -> list[Record]:
    lines = ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
    return [Record(f"line {number}", _values(_parse(line, number))) for number, line in lines]


def _parse(text: str, first_line: int = 1) -> Any:
    try:
        # Python's exporters write NaN for an empty cell.
        return json.loads(text, strict=False, object_pairs_hook=_object, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        cause = error.msg.lower().removesuffix(" at").removesuffix(" starting")
        raise InvalidInput(f"line {first_line + error.lineno - 1} is not JSON: {cause}. Export it again") from None
    except RecursionError:
        raise InvalidInput(TOO_DEEP) from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if sum(is_groups(key) for key, _ in pairs) > 1:
        raise groups_in_doubt("a record has the key groups twice. Keep one")
    return dict(pairs)


def _values(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _records(values: list[Any], unit: str) -> list[Record]:
    return [Record(f"{unit} {number}", _values(value)) for number, value in enumerate(values, 1)]


def _unwrapped(value: Any, columns: Columns, depth: int = 0) -> list[Record]:
    """The pages in an object: itself, or those that it holds, as in {"articles": [...]} or {"reset": {...}}."""
    if not isinstance(value, dict) or depth > 3:
        return []
    own = _records([{key: inner for key, inner in value.items() if not isinstance(inner, dict | list)}], "record")
    if _are_pages(own, columns) and find(keys_of(own), "title", columns):
        return _records([value], "record")
    found, around = [], dict(value)
    for key, inner in value.items():
        if isinstance(inner, list):
            held = _records(inner, "record")
            held = held if _are_pages(held, columns) else []
        else:
            held = _unwrapped(inner, columns, depth + 1)
        found += [(key, record) for record in held]
        if held:
            del around[key]
    if found and any(map(is_groups, value)):
        raise groups_in_doubt("groups stands outside the records. Put it in each record")
    # The object may be the folder or collection of its records, and say who may see them.
    marked = {name: inner for name, inner in flat(around) if _governs_records(name, inner)}
    near = maybe_groups({name: inner for name, inner in around.items() if not isinstance(inner, dict)})
    return [
        Record(
            f"{key} {place}", near | values, (*governed_by, marked), unpublished=unpublished or unpublished_under(key)
        )
        for key, (place, values, governed_by, _, unpublished, _) in found
    ]


def _governs_records(name: str, value: Any) -> bool:
    """A response's own status, such as `ok` or 200, says nothing about its records."""
    if kind_of(name) == "status":
        return is_about_publication(value)
    return bool(kind_of(name)) or is_segment(name)


def _are_pages(records: list[Record], columns: Columns) -> bool:
    """A name and a description alone are how a package, a schema or an API describes itself."""
    keys = list(dict.fromkeys(key for record in records for key, _ in flat(record.values)))
    body, title, row_id = (find(keys, role, columns).lower() for role in ("body", "title", "id"))
    return bool(body) and (bool(columns.body) or body != "description" or (title not in ("", "name") and bool(row_id)))
