"""Reads a config that is written in JavaScript or TypeScript, without running it."""

import re
from collections import Counter
from typing import Any

from twofold.ingest.sources.folder.generators.computed import (
    COMPUTED,
    CONDITIONAL,
    EXCLUDING_KEYS,
    SELECTING_KEYS,
    concatenated,
    mark_as_computed,
)

_SCRIPT_TOKEN = re.compile(
    r"""//.*+ | /\*(?s:.*?)(?:\*/|\Z)
    | (?P<token>'(?:\\.|[^'\\\n])*+'? | "(?:\\.|[^"\\\n])*+"? | `[^`]*+`? | [\w$]++ | \.\.\. | \S)""",
    re.VERBOSE,
)
_LITERAL = re.compile(r"'.*'|\".*\"|`[^$]*`|true|false", re.S)
_DEEPEST = 50
# Of a spread expression, so many tokens are looked at.
_LONGEST_SPREAD = 200


def read_javascript(source: str) -> dict[str, Any]:
    """The object literals of a JavaScript file, merged.

    Every object that stands in an array is also listed under the key "". If the array starts with a string, as in
    `["plugin-name", {…}]`, the object has that string under the key "". An array or object that is assigned to a
    constant counts wherever the constant is named. `a ? […] : […]` gives the items of both arrays.

    A top-level setting that selects files counts as computed if the script sets or uses it in a second place.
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
    mentions = Counter[str]()
    for at, (earlier, before, token, after) in enumerate(zip(padded, padded[1:], padded[2:], padded[3:], strict=False)):
        bracket, holder, _ = opened[-1]
        is_whole_value = after in (",", "}", "]") and before in (":", "[", ",")
        if token in SELECTING_KEYS and before in ("{", ",", "."):
            mentions[token] += 1
        if before in ("const", "let", "var"):
            declared = token
        elif before == "=" and token not in ("[", "{"):
            declared = ""
        if token == "[" and len(opened) < _DEEPEST:
            items: list[Any] = []
            if key and isinstance(holder, dict):
                if before != ":" or earlier.strip("'\"") != key:
                    mark = CONDITIONAL if before in ("?", ":") else COMPUTED
                    items = concatenated(holder.get(key) or [], [mark]) or []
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
                holder[:] = concatenated(holder, constants[token]) or []
            elif token not in (".", "..."):
                holder.append(COMPUTED)
        elif token == "..." and before in ("{", ","):
            _spread(holder, _expression(tokens, at + 1), constants)
        elif key and is_whole_value and _LITERAL.fullmatch(token):
            holder[key] = token.strip("'\"`")
        elif token in constants and after in (",", "}") and before in (":", "{", ","):
            # A copy, so that an object which names itself makes no cycle.
            holder[key or token] = constants[token].copy()
        elif key in SELECTING_KEYS and before == ":":
            mark_as_computed(holder, key)
        elif token in SELECTING_KEYS and before in ("{", ",") and after in (",", "}"):
            mark_as_computed(holder, token)
    for key, count in mentions.items():
        if count > 1 or key not in top:
            mark_as_computed(top, key)
    return top


def _spread(holder: dict[str, Any], expression: list[str], constants: dict[str, Any]) -> None:
    """Apply `...expression` to an object. Unless it names a constant, only its effect on the selection is noted."""
    known = constants.get(expression[0]) if len(expression) == 1 else None
    if isinstance(known, dict):
        holder.update(known)
        return
    is_written_out = "{" in expression and len(expression) < _LONGEST_SPREAD
    for key in set(expression).intersection(SELECTING_KEYS) if is_written_out else EXCLUDING_KEYS:
        mark_as_computed(holder, key)


def _expression(tokens: list[str], start: int) -> list[str]:
    """The tokens up to the comma or bracket that ends an expression."""
    depth, expression = 0, []
    for token in tokens[start : start + _LONGEST_SPREAD]:
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth < 0 or (token == "," and not depth):
            break
        expression.append(token)
    return expression
