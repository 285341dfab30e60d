"""Reads a generator's configuration without running any of it."""

import ast
import json
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from twofold.text.decoding import decode

_LARGEST = 1_000_000
_SCRIPT_TOKEN = re.compile(
    r"""//.*+ | /\*(?s:.*?)(?:\*/|\Z)
    | (?P<token>'(?:\\.|[^'\\\n])*+'? | "(?:\\.|[^"\\\n])*+"? | `[^`]*+`? | [\w$]++ | \S)""",
    re.VERBOSE,
)
_DEEPEST = 50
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


def _parsed(path: Path) -> Any:
    if path.stat().st_size > _LARGEST:
        raise ValueError(f"it has more than {_LARGEST:,} bytes")
    return _PARSERS.get(path.suffix, _script)(decode(path.read_bytes()))


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def texts(value: Any) -> list[str]:
    return list(filter(None, map(text, value if isinstance(value, list) else [value])))


def is_on(value: Any, default: bool = False) -> bool:
    return text(value).lower() in ("true", "yes", "on") if text(value) else default


def _python(source: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign) and isinstance(name := statement.targets[0], ast.Name):
            values[name.id] = None
            with suppress(ValueError, TypeError):
                values[name.id] = ast.literal_eval(statement.value)
    return values


def _script(source: str) -> dict[str, Any]:
    """The object literals of a JavaScript file, merged. An object in an array is under "", with its like."""
    tokens = [found["token"] for found in _SCRIPT_TOKEN.finditer(source) if found["token"]]
    top: dict[str, Any] = {}
    # Each open bracket, with the object or array that takes what is in it.
    opened: list[tuple[str, Any]] = [("", top)]
    key = ""
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        bracket, holder = opened[-1]
        if token in ("{", "[") and len(opened) < _DEEPEST:
            inner: Any = [] if token == "[" else top if holder is top and not key else {}
            if key and isinstance(holder, dict):
                holder[key] = inner
            elif isinstance(holder, list) and token == "{":
                holder.append(inner)
                top.setdefault("", []).append(inner)
            opened.append((token, inner))
            key = ""
        elif token in ("}", "]", ","):
            key = ""
            del opened[max(1, len(opened) - (token != ",")) :]
        elif after == ":" and before in ("{", ",") and bracket == "{":
            key = token.strip("'\"")
        elif after in (",", "}", "]") and before in (":", "[", ",") and re.match(r"['\"`][^$]*$|true$|false$", token):
            if isinstance(holder, list):
                holder.append(token.strip("'\"`"))
            elif key:
                holder[key] = token.strip("'\"`")
    return top


def _yaml(source: str) -> Any:
    """Every value is text, so that tags such as `!!python/name:` and `!ENV` do no harm."""
    return yaml.load(source, yaml.BaseLoader)


_PARSERS: dict[str, Any] = {
    ".yml": _yaml,
    ".yaml": _yaml,
    ".toml": tomllib.loads,
    ".json": json.loads,
    ".py": _python,
}
