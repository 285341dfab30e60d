"""Reads JSON and JSON Lines exports, a page a record."""

import json
import re
from collections.abc import Iterator
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.options import Columns
from twofold.ingest.readers.columns import NotPages, find, no_body
from twofold.ingest.readers.limits import DEEPEST_JSON
from twofold.ingest.readers.rows import Record, failing_closed, groups_in_doubt, is_groups, pages_of
from twofold.records import Page
from twofold.text.decoding import decode

_GROUPS_KEY = re.compile(r"""\bgroups["' ]*+:""", re.I)
_TOO_DEEP = f"it is nested more than {DEEPEST_JSON} deep. Flatten it"


def read_json(page_id: str, content: bytes, columns: Columns) -> list[Page]:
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
        return _pages(page_id, found, columns)


def read_json_lines(page_id: str, content: bytes, columns: Columns) -> list[Page]:
    text = decode(content)
    if text.lstrip().startswith("["):
        return read_json(page_id, content, columns)
    with failing_closed(bool(_GROUPS_KEY.search(text))):
        return _pages(page_id, _lines(text), columns)


def _pages(page_id: str, records: list[Record], columns: Columns) -> list[Page]:
    if not find(_keys(records), "body", columns):
        raise no_body(columns)
    return pages_of(page_id, records, columns)


def _lines(text: str) -> list[Record]:
    lines = ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
    return [Record(f"line {number}", dict(_flat(_parse(line, number)))) for number, line in lines]


def _parse(text: str, first_line: int = 1) -> Any:
    try:
        # Python's exporters write NaN for an empty cell.
        return json.loads(text, strict=False, object_pairs_hook=_object, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        cause = error.msg.lower().removesuffix(" at").removesuffix(" starting")
        raise InvalidInput(f"line {first_line + error.lineno - 1} is not JSON: {cause}. Export it again") from None
    except RecursionError:
        raise InvalidInput(_TOO_DEEP) from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if sum(is_groups(key) for key, _ in pairs) > 1:
        raise groups_in_doubt("a record has the key groups twice. Keep one")
    return dict(pairs)


def _records(values: list[Any], unit: str) -> list[Record]:
    return [Record(f"{unit} {number}", dict(_flat(value))) for number, value in enumerate(values, 1)]


def _keys(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record.values))


def _unwrapped(value: Any, columns: Columns, depth: int = 0) -> list[Record]:
    """The pages in an object: itself, or those that it holds, as in {"articles": [...]} or {"reset": {...}}."""
    if not isinstance(value, dict) or depth > 3:
        return []
    own = _records([{key: inner for key, inner in value.items() if not isinstance(inner, dict | list)}], "record")
    if _are_pages(own, columns) and find(_keys(own), "title", columns):
        return _records([value], "record")
    found = []
    for key, inner in value.items():
        if isinstance(inner, list):
            listed = _records(inner, f"{key} record")
            found += listed if _are_pages(listed, columns) else []
        else:
            held = _unwrapped(inner, columns, depth + 1)
            found += [Record(f"{key} {record.place}", record.values) for record in held]
    if found and any(map(is_groups, value)):
        raise groups_in_doubt("groups stands outside the records. Put it in each record")
    return found


def _are_pages(records: list[Record], columns: Columns) -> bool:
    """A name and a description alone are how a package, a schema or an API describes itself."""
    keys = _keys(records)
    body, title, row_id = (find(keys, role, columns).lower() for role in ("body", "title", "id"))
    return bool(body) and (bool(columns.body) or body != "description" or (title not in ("", "name") and bool(row_id)))


def _flat(value: Any, above: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """A nested key is written `outer.inner`, as in filters."""
    if depth > DEEPEST_JSON:
        raise InvalidInput(_TOO_DEEP)
    for key, inner in value.items() if isinstance(value, dict) else ():
        if isinstance(inner, dict) and inner:
            yield from _flat(inner, f"{above}{key}.", depth + 1)
        else:
            yield above + key.strip(), inner.strip() if isinstance(inner, str) else inner
