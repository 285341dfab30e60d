"""Reads front matter that does not parse, one field at a time, so that a slip in one field costs no other.

A field that bears on access or publication is never guessed at. It is read as typed, or it raises `FieldInDoubt`.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from textwrap import dedent
from typing import Any

from twofold.ingest.readers.fields import entries_of, is_near_groups, key_of
from twofold.ingest.readers.publication import is_publication_key
from twofold.ingest.readers.yaml_fields import load_yaml

FIELD_LINE = re.compile(r"""["']?(?P<key>[\w$<][\w.$<-]*+(?: [\w-]++){0,2})["']?[ \t]*+[:=：](?!//)(?P<value>.*+)""")
_TOML_TABLE = re.compile(r"""\[\[?[\w."' -]++\]\]?[ \t]*+(?:#.*+)?$""")
_YAML_VALUE = re.compile(r"(?P<lead> *+(?:- ++)?(?:[\w.$-]++: ++)?)(?P<value>.*+)")
# The places where a key may stand in front matter that does not parse. Each pattern captures the key.
_KEY_PATTERNS = tuple(
    re.compile(pattern, re.M)
    for pattern in (
        r"""(?:^|[{,\[])[ \t"'“‘*-]{0,40}+(\w[\w. -]{0,60}+)["'”’*]{0,2}[ \t]*+[:=：]""",
        r"""\bname["']?[ ]*+[:=][ "']*+(\w++)""",  # The name of a meta tag.
        r"^\[++([\w.]++)\]",  # A TOML table.
        r"^[ \t]*+(\w++)[ \t;]*+(?:\[|[^\s,]*+(?:,|[ ]*+$))",  # A line that has lost its colon.
        # A line that has run into the one before it. A title such as "Site search: tips" is no such line.
        r"[ \t](\w++)[ ]?[:=][ ]*+(?:\[|(?:true|false|yes|no)[ ]*+$)",
        r"[ \t](groups)[ ]?[:=][ ]*+[^\s,]++(?:,|[ ]*+$)",
    )
)
_INVISIBLE = re.compile(r"[^\S\n]|[\u200b-\u200f\u2060\ufeff]")
# Site generators also decide by these keys whether a page is published.
_OTHER_PUBLICATION_KEYS = {"robots", "build", "cascade", "headless", "publishdate", "expirydate"}


class FieldInDoubt(Exception):
    """A field that bears on access or publication has no single clear value."""


def read_with_slips(block: str, is_toml: bool) -> dict[str, Any]:
    """The fields of a block of front matter, as far as they can be read."""
    fields: dict[str, Any] = {}
    table = ""
    for source in _field_sources(dedent(block), is_toml):
        if is_toml and _TOML_TABLE.match(source):
            table, _, source = source.partition("\n")
        try:
            parsed = tomllib.loads(f"{table}\n{source}") if is_toml else load_yaml(source.expandtabs(2), set_field)
        except ValueError:
            if key := access_key_in(f"{table}\n{source}"):
                raise FieldInDoubt(f"{key} cannot be read") from None
            parsed = {} if table else _guess(source, is_toml)
        for key, value in parsed.items():
            set_field(fields, key, value)
    return fields


def set_field(fields: dict[str, Any], key: str, value: Any) -> None:
    """If the key is repeated, two mappings are merged, and otherwise the later value wins."""
    earlier = fields.get(key, value)
    are_mappings = isinstance(earlier, dict) and isinstance(value, dict)
    if earlier == value:
        fields[key] = value
    elif are_mappings and (earlier.keys().isdisjoint(value) or not _is_access_key(key)):
        for inner_key, inner_value in value.items():
            set_field(earlier, inner_key, inner_value)
    elif any(_is_access_key(path[-1]) for path, _ in entries_of({key: [earlier, value]})):
        raise FieldInDoubt(f"{key} is given twice, with different values")
    else:
        fields[key] = value


def access_key_in(source: str) -> str:
    """The first key in unparsed front matter that bears on access or publication, or nothing."""
    if re.search(r"^[ \t]*+<<[ \t]*+:", source, re.M):
        return "<<"  # YAML's merge key may bring in any field.
    source = _INVISIBLE.sub(" ", source)
    keys = (key.strip() for pattern in _KEY_PATTERNS for key in pattern.findall(source))
    return next((key for key in keys if any(map(_is_access_key, key.split(".")))), "")


def _is_access_key(key: str) -> bool:
    return is_near_groups((key,)) or is_publication_key(key) or key_of(key) in _OTHER_PUBLICATION_KEYS


def _field_sources(block: str, is_toml: bool) -> Iterator[str]:
    """Cuts the block before each line that starts a field or a TOML table. Comments are dropped."""
    lines: list[str] = []
    for line in block.split("\n"):
        if FIELD_LINE.match(line.lstrip() if is_toml else line) or (is_toml and _TOML_TABLE.match(line)):
            yield "\n".join(lines)
            lines = []
        if not line.startswith("#"):
            lines.append(line)
    yield "\n".join(lines)


def _guess(source: str, is_toml: bool) -> dict[str, Any]:
    """What a field that does not parse most likely says. At worst, that is the text after its key."""
    first, *rest = source.expandtabs(2).strip().split("\n")
    if not (field := FIELD_LINE.match(first)):
        return {}
    key, value = field["key"], field["value"].strip()
    if not is_toml and not value:
        with suppress(ValueError):
            return load_yaml("\n".join([f"{key}:", *map(_quoted_if_invalid, rest)]), set_field)
    if re.fullmatch(r"\[[^\[\]]*+\]?", value):
        items = ",".join([value, *rest]).strip("[], ").split(",")
        return {key: [_unquoted(item.strip()) for item in items if item.strip()]}
    # A value may be wrapped over several lines, but a line with a key of its own was only indented by mistake.
    wrapped = [line.strip() for line in rest if not FIELD_LINE.match(line.strip())]
    return {key: _unquoted(" ".join([value.lstrip("|>"), *wrapped]).strip())}


def _quoted_if_invalid(line: str) -> str:
    try:
        load_yaml(f"key:\n {line}")
    except ValueError:
        return _YAML_VALUE.sub(lambda found: found["lead"] + json.dumps(_unquoted(found["value"])), line, count=1)
    return line


def _unquoted(text: str) -> str:
    """Removes the quotes around a value, or an opening quote that is never closed."""
    quote = text[:1]
    if quote not in ('"', "'"):
        return text
    if text.count(quote) == 1:
        return text[1:]
    return text[1:-1] if text.endswith(quote) else text
