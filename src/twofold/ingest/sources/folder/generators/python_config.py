"""Reads a config that is written in Python, without running it."""

import ast
from contextlib import suppress
from typing import Any

from twofold.ingest.sources.folder.generators.computed import (
    COMPUTED,
    CONDITIONAL,
    EXCLUDING_KEYS,
    SELECTING_KEYS,
    concatenated,
    mark_as_computed,
)


def read_python(source: str) -> dict[str, Any]:
    """The names that the module assigns. A list has what `+=`, `append` and `extend` add, in any `if` or `for`."""
    values: dict[str, Any] = {}

    def value_of(node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return values.get(name)
            case ast.List(items) | ast.Tuple(items):
                parts = (value_of(item.value) if isinstance(item, ast.Starred) else [value_of(item)] for item in items)
                return [item for part in parts for item in concatenated([], part) or ()]
            case ast.BinOp(left, ast.Add(), right):
                return concatenated(value_of(left), value_of(right))
        with suppress(ValueError, TypeError):
            return ast.literal_eval(node)
        return COMPUTED

    def run(statements: list[ast.stmt], is_conditional: bool) -> None:
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(name), *_], node) | ast.AnnAssign(ast.Name(name), _, ast.expr() as node):
                    if not is_conditional:
                        values[name] = value_of(node)
                    elif isinstance(value := value_of(node), list):
                        values[name] = concatenated(values.get(name, []), [*value, CONDITIONAL])
                    elif name in SELECTING_KEYS:
                        mark_as_computed(values, name)
                case ast.AugAssign(ast.Name(name), ast.Add(), node):
                    values[name] = concatenated(values.get(name), value_of(node))
                case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "extend" as method), [node])):
                    added = [value_of(node)] if method == "append" else value_of(node)
                    values[name] = concatenated(values.get(name), added)
                case ast.If(_, body, otherwise) | ast.For(_, _, body, otherwise):
                    run([*body, *otherwise], is_conditional=True)
                case _:
                    for key in _selections_at_stake(statement):
                        mark_as_computed(values, key)

    run(ast.parse(source).body, is_conditional=False)
    return values


def _selections_at_stake(statement: ast.stmt) -> set[str]:
    """The settings that select files, and that a statement may change."""
    keys: set[str] = set()
    for node in ast.walk(statement):
        match node:
            # These run another file. With a second argument, `exec` fills another namespace than the config's.
            case ast.alias("*") | ast.Call(ast.Name("exec"), [_]):
                keys.update(EXCLUDING_KEYS)
            case ast.Name(name) | ast.Attribute(_, name) | ast.alias(name) if name in SELECTING_KEYS:
                keys.add(name)
    return keys
