"""Parses YAML into plain values that keep their spelling."""

import re
from collections.abc import Callable
from itertools import count
from typing import Any

import yaml

# Aliases can make a few lines stand for billions of values.
_MOST_VALUES = 100_000

# Puts a key and its value into a mapping, and decides what a repeated key means.
SetField = Callable[[dict[str, Any], str, Any], None]


class TooManyValues(Exception):
    def __init__(self) -> None:
        super().__init__(f"it has over {_MOST_VALUES:,} values")


def _set_once(mapping: dict[str, Any], key: str, value: Any) -> None:
    if key in mapping:
        raise ValueError(f"the key {key} is repeated")
    mapping[key] = value


def load_yaml(source: str, set_field: SetField = _set_once) -> dict[str, Any]:
    """Raises ValueError unless the source is a valid YAML mapping. Messages count lines as in a file's front matter."""
    values_seen = count()

    def value_of(node: yaml.Node) -> Any:
        if next(values_seen) > _MOST_VALUES:
            raise TooManyValues
        if isinstance(node, yaml.SequenceNode):
            return [value_of(element) for element in node.value]
        if not isinstance(node, yaml.MappingNode):
            return _scalar(node)
        mapping: dict[str, Any] = {}
        for key, element in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise ValueError(f"the key on line {key.start_mark.line + 2} is not text")
            set_field(mapping, key.value, value_of(element))
        merged = mapping.pop("<<", {})
        if not isinstance(merged, dict):
            raise ValueError("`<<` takes one mapping")
        return merged | mapping

    if not source.strip():
        return {}
    try:
        root = yaml.compose(source, yaml.SafeLoader)
    except yaml.YAMLError as error:
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            raise ValueError(f"{error.problem} on line {error.problem_mark.line + 2}") from error
        raise ValueError(" ".join(str(error).split())) from error
    if not isinstance(root, yaml.MappingNode):
        raise ValueError("it is not a list of `key: value` lines")
    return dict(value_of(root))


def _scalar(node: yaml.Node) -> Any:
    """A value keeps its spelling: version 1.10 is not 1.1, zip code 0123 is not 83, and Norway is not False."""
    text, kind = node.value, node.tag.rpartition(":")[2]
    if kind == "null":
        return None
    if kind == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind in ("int", "float") and re.fullmatch(r"-?\d{1,18}(\.\d+)?", text):
        number = float(text) if "." in text else int(text)
        return number if str(number) == text else text
    return text
