"""Reads a generator's configuration without running any of it."""

import json
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from twofold.ingest.sources.folder.generators.computed import COMPUTED, CONDITIONAL, FromEnvironment
from twofold.ingest.sources.folder.generators.javascript_config import read_javascript
from twofold.ingest.sources.folder.generators.python_config import read_python
from twofold.text.decoding import decode

_LARGEST = 1_000_000
_UNREADABLE = (OSError, ValueError, SyntaxError, RecursionError, yaml.YAMLError)


def read_config(path: Path) -> dict[str, Any]:
    """The settings that are written out as plain values, or a list under "". A file that cannot be read has none."""
    with suppress(*_UNREADABLE):
        if path.is_file():
            values = _parsed(path)
            return {"": values} if isinstance(values, list) else mapping(values)
    return {}


def fault_in(path: Path) -> str:
    """Why a config cannot be read, if it cannot. Its lines are not quoted, as they may hold keys."""
    try:
        _parsed(path)
    except yaml.MarkedYAMLError as error:
        return f"it is not valid YAML at line {error.problem_mark.line + 1 if error.problem_mark else 1}"
    except _UNREADABLE as error:
        return str(error).partition("\n")[0]
    return ""


def config_text(path: Path) -> str:
    """The start of a config as it was typed, or nothing if it cannot be opened."""
    with suppress(*_UNREADABLE), path.open("rb") as file:
        return file.read(_LARGEST).decode(errors="replace").replace("\0", "")
    return ""


def _parsed(path: Path) -> Any:
    if path.stat().st_size > _LARGEST:
        raise ValueError(f"it has more than {_LARGEST:,} bytes")
    return _PARSERS.get(path.suffix, _yaml)(decode(path.read_bytes()))


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[dict[str, Any]]:
    """The maps in a list, or a single map as a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def lower_keys(settings: Any) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in settings.items()} if isinstance(settings, Mapping) else {}


def deep_merged(
    settings: dict[str, Any], overrides: dict[str, Any], keyed: Callable[[Any], dict[str, Any]] = mapping
) -> dict[str, Any]:
    """Merge maps key by key. Any other value replaces the earlier one. `keyed` normalises the keys of a map."""
    merged = dict(keyed(settings))
    for key, value in keyed(overrides).items():
        is_map = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = deep_merged(merged[key], value, keyed) if is_map else value
    return merged


def complete_list(value: Any) -> list[str] | None:
    """A list that is written out in full. A list of what to include says nothing if a part of it is computed."""
    return texts(value) if isinstance(value, list) and COMPUTED not in value and CONDITIONAL not in value else None


def text(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def texts(value: Any) -> list[str]:
    return list(filter(None, map(text, value if isinstance(value, list) else [value])))


def is_on(value: Any, default: bool = False) -> bool:
    return text(value).lower() in ("true", "yes", "on") if text(value) else default


class _TextLoader(yaml.BaseLoader):
    """Every value is text, so that tags such as `!!python/name:` do no harm. `<<` merges maps."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        values = super().construct_mapping(node, deep)
        for merged in mappings(values.pop("<<", None)):
            values = merged | values
        return values


def _from_environment(loader: yaml.BaseLoader, node: yaml.Node) -> FromEnvironment:
    """MkDocs has `!ENV VARIABLE` and `!ENV [VARIABLE, default]`."""
    items = loader.construct_sequence(node) if isinstance(node, yaml.SequenceNode) else []
    return FromEnvironment(text(items[-1]) if len(items) > 1 else "")


_TextLoader.add_constructor("!ENV", _from_environment)


def _yaml(source: str) -> Any:
    return yaml.load(source, _TextLoader)


_PARSERS: dict[str, Any] = {
    ".toml": tomllib.loads,
    ".json": json.loads,
    ".py": read_python,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts"), read_javascript),
}
