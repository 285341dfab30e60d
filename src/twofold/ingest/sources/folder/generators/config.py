"""Reads a generator's configuration without running any of it."""

import ast
import json
import re
import tomllib
from collections.abc import Callable, Mapping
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
_LITERAL = re.compile(r"'.*'|\".*\"|`[^$]*`|true|false", re.S)
_DEEPEST = 50
# In a list, this stands for the items that only running the config would give.
_COMPUTED = None
# In a list, this says that it has the items of every branch of a condition, of which only one applies.
_CONDITIONAL = ""
# The settings of a script that say which files are published.
_SELECTING_KEYS = ("exclude_patterns", "include_patterns", "srcExclude", "exclude", "include", "onlyIncludeVersions")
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
    return _PARSERS.get(path.suffix, _script)(decode(path.read_bytes()))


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
    return texts(value) if isinstance(value, list) and _COMPUTED not in value and _CONDITIONAL not in value else None


def computed_selection(settings: Mapping[str, Any], *keys: str) -> str:
    """Says that only running the config would give the list of files in one of these settings, or else is empty."""
    for key in keys:
        value = settings.get(key, [])
        if value is _COMPUTED or (isinstance(value, list) and _COMPUTED in value):
            return f"computes its {key}"
    return ""


def text(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def texts(value: Any) -> list[str]:
    return list(filter(None, map(text, value if isinstance(value, list) else [value])))


def is_on(value: Any, default: bool = False) -> bool:
    return text(value).lower() in ("true", "yes", "on") if text(value) else default


def _python(source: str) -> dict[str, Any]:
    """The names that the module assigns. A list has what `+=`, `append` and `extend` add, in any `if` or `for`."""
    values: dict[str, Any] = {}

    def value_of(node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return values.get(name)
            case ast.List(items) | ast.Tuple(items):
                parts = (value_of(item.value) if isinstance(item, ast.Starred) else [value_of(item)] for item in items)
                return [item for part in parts for item in _concatenated([], part) or ()]
            case ast.BinOp(left, ast.Add(), right):
                return _concatenated(value_of(left), value_of(right))
        with suppress(ValueError, TypeError):
            return ast.literal_eval(node)
        return _COMPUTED

    def run(statements: list[ast.stmt], is_conditional: bool) -> None:
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(name), *_], node) | ast.AnnAssign(ast.Name(name), _, ast.expr() as node):
                    if not is_conditional:
                        values[name] = value_of(node)
                    elif isinstance(value := value_of(node), list):
                        values[name] = _concatenated(values.get(name, []), [*value, _CONDITIONAL])
                    elif name in _SELECTING_KEYS:
                        values[name] = _concatenated(values.get(name), _COMPUTED)
                case ast.AugAssign(ast.Name(name), ast.Add(), node):
                    values[name] = _concatenated(values.get(name), value_of(node))
                case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "extend" as method), [node])):
                    added = [value_of(node)] if method == "append" else value_of(node)
                    values[name] = _concatenated(values.get(name), added)
                case ast.If(_, body, otherwise) | ast.For(_, _, body, otherwise):
                    run([*body, *otherwise], is_conditional=True)

    run(ast.parse(source).body, is_conditional=False)
    return values


def _concatenated(first: Any, second: Any) -> list[Any] | None:
    """Two lists joined, without repeats. A side that is no list counts as computed."""
    if not isinstance(first, list) and not isinstance(second, list):
        return _COMPUTED
    items = (item for side in (first, second) for item in (side if isinstance(side, list) else [_COMPUTED]))
    return list(dict.fromkeys(item if isinstance(item, str) else _COMPUTED for item in items))


def _script(source: str) -> dict[str, Any]:
    """The object literals of a JavaScript file, merged.

    Every object that stands in an array is also listed under the key "". If the array starts with a string, as in
    `["plugin-name", {…}]`, the object has that string under the key "". An array or object that is assigned to a
    constant counts wherever the constant is named. `a ? […] : […]` gives the items of both arrays.
    """
    tokens = [found["token"] for found in _SCRIPT_TOKEN.finditer(source) if found["token"]]
    top: dict[str, Any] = {}
    constants: dict[str, Any] = {}
    # The name in the last declaration, and the outermost object, which is merged into `top` when it closes.
    declared, outermost = "", top
    # Each open bracket, the object or array that takes what is in it, and the key that it is the value of.
    opened: list[tuple[str, Any, str]] = [("", top, "")]
    key = ""
    padded = ["", "", *tokens, ""]
    for earlier, before, token, after in zip(padded, padded[1:], padded[2:], padded[3:], strict=False):
        bracket, holder, _ = opened[-1]
        is_whole_value = after in (",", "}", "]") and before in (":", "[", ",")
        if before in ("const", "let", "var"):
            declared = token
        elif before == "=" and token not in ("[", "{"):
            declared = ""
        if token == "[" and len(opened) < _DEEPEST:
            items: list[Any] = []
            if key and isinstance(holder, dict):
                if before != ":" or earlier.strip("'\"") != key:
                    mark = _CONDITIONAL if before in ("?", ":") else _COMPUTED
                    items = _concatenated(holder.get(key) or [], [mark]) or []
                holder[key] = items
            elif before == "=":
                constants[declared or earlier], declared = items, ""
            opened.append((token, items, key))
            key = ""
        elif token == "{" and len(opened) < _DEEPEST:
            fields = holder if (holder is top or holder is outermost) and not key else {}
            if before == "=" and declared and fields is top:
                fields = outermost = constants[declared] = {}
                declared = ""
            elif key and isinstance(holder, dict):
                holder[key] = fields
            elif isinstance(holder, list):
                if holder and isinstance(holder[0], str):
                    fields[""] = holder[0]
                holder.append(fields)
                top.setdefault("", []).append(fields)
            opened.append((token, fields, key))
            key = ""
        elif token == ",":
            key = ""
        elif token in ("}", "]"):
            if holder is outermost:
                top.update(outermost)
            closed_key = opened.pop()[2] if len(opened) > 1 else ""
            key = closed_key if token == "]" and after == ":" else ""
        elif after == ":" and before in ("{", ",") and bracket == "{":
            key = token.strip("'\"")
        elif isinstance(holder, list):
            if is_whole_value and _LITERAL.fullmatch(token):
                holder.append(token[1:-1] if token[0] in "'\"`" else token)
            elif is_whole_value and isinstance(constants.get(token), dict):
                name = {"": holder[0]} if holder and isinstance(holder[0], str) else {}
                holder.append(constants[token] | name)
                top.setdefault("", []).append(holder[-1])
            elif isinstance(constants.get(token), list) and constants[token] is not holder:
                holder[:] = _concatenated(holder, constants[token]) or []
            elif token != ".":
                holder.append(_COMPUTED)
        elif key and is_whole_value and _LITERAL.fullmatch(token):
            holder[key] = token.strip("'\"`")
        elif token in constants and after in (",", "}") and before in (":", "{", ","):
            # A copy, so that an object which names itself makes no cycle.
            holder[key or token] = constants[token].copy()
        elif key in _SELECTING_KEYS and before == ":":
            holder[key] = _concatenated(holder.get(key), _COMPUTED)
    return top


class _TextLoader(yaml.BaseLoader):
    """Every value is text, so that tags such as `!!python/name:` and `!ENV` do no harm. `<<` merges maps."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        values = super().construct_mapping(node, deep)
        for merged in mappings(values.pop("<<", None)):
            values = merged | values
        return values


def _yaml(source: str) -> Any:
    return yaml.load(source, _TextLoader)


_PARSERS: dict[str, Any] = {
    ".yml": _yaml,
    ".yaml": _yaml,
    ".toml": tomllib.loads,
    ".json": json.loads,
    ".py": _python,
}
