"""One record of an export, and the ways in which files nest its values."""

import json
from ast import literal_eval
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from warnings import catch_warnings

from twofold.errors import InvalidInput
from twofold.ingest.readers.limits import DEEPEST_JSON

TOO_DEEP = f"it is nested more than {DEEPEST_JSON} deep. Flatten it"
_LONGEST_LITERAL = 1_000_000

Values = Mapping[str, Any]


class Record(NamedTuple):
    # How a message names it, like "line 7".
    place: str
    values: dict[str, Any]
    # Values that say who may see it and nothing more: those of hidden columns, and of the records that hold it.
    governed_by: tuple[Values, ...] = ()
    # What comes between the file's id and its own, with a closing slash.
    under: str = ""
    # Why the row is unpublished, where that is known from its place in the file and not from its own values.
    unpublished: str = ""
    # The locale of a translation, where that is known from its key.
    locale: str = ""


def keys_of(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record.values))


def flat(value: Any, above: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """An object's keys and values. A nested key is written `outer.inner`, as in filters."""
    if depth > DEEPEST_JSON:
        raise InvalidInput(TOO_DEEP)
    if not isinstance(value, dict):
        return
    for key, inner in value.items():
        if isinstance(inner, dict) and inner:
            yield from flat(inner, f"{above}{key}.", depth + 1)
        else:
            yield above + str(key).strip(), inner.strip() if isinstance(inner, str) else inner


def parsed(value: Any) -> Any:
    """The list or object in a cell, or else the cell. A CSV holds them as JSON or, if pandas wrote it, as Python."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value, strict=False)
        with suppress(ValueError, SyntaxError, TypeError, MemoryError), catch_warnings(action="ignore"):
            return literal_eval(value[:_LONGEST_LITERAL])
    return value


def unpacked(values: Values) -> dict[str, Any]:
    """The values, and those of each object that was saved into one cell, as `cell.key`."""
    result = dict(values)
    for name, value in values.items():
        if isinstance(value, str) and value.startswith("{") and isinstance(held := parsed(value), dict):
            result[name] = None
            result.update(flat(held, f"{name}."))
    return result


def is_blank(value: Any) -> bool:
    """Whether a cell holds nothing, in any of the ways that exporters write that."""
    if isinstance(value, str):
        return value.lower() in ("", "-", "–", "—", "[]", "{}", "null", "nan", "n/a")
    return value is None or value in ([], {})
