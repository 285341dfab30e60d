"""Reads YAML or TOML front matter. Anything doubtful is an error, since it may have held `groups`."""

import re
import tomllib
from itertools import count
from typing import Any

import yaml

from twofold.errors import InvalidInput

# A licence, a linter's comment or an MDX import may stand above it.
_OPENER = re.compile(
    r"""[\s\ufeff\u200b]*+
    (?P<above>(?:(?:<!--(?s:.*?)-->|\{/\*(?s:.*?)\*/\}|import[ ].*["'];?$)[\s\ufeff]*+)*+)
    (?P<rule>---++|\+\+\+)[ \t]*\n""",
    re.VERBOSE | re.M,
)
_KEY = re.compile(r"""\s*+(?:#.*+\n\s*+)*+["'{ ]*+[\w.$-]++["' ]*+[:=]""")
NAMES_GROUPS = re.compile(r"""(?:^["'{\s-]{0,20}|[{,] ?["']?)groups["' \t]*+[:=：]""", re.M | re.I)
_LONGEST = 1_000_000
# Aliases can make a few lines stand for billions of values.
_MOST_VALUES = 100_000


class BrokenFrontMatter(InvalidInput):
    """The groups of a file are in doubt."""

    def __init__(self, cause: str, subject: str = "its front matter does not parse") -> None:
        super().__init__(f"{subject}: {cause}")

    @classmethod
    def in_doubt(cls, cause: str) -> "BrokenFrontMatter":
        return cls(cause, "its groups are in doubt")


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The front matter, and the text below it."""
    opener = _OPENER.match(text)
    if not opener:
        return {}, text
    is_toml = opener["rule"] == "+++"
    closer = re.compile(r"^\+\+\+[ \t]*$" if is_toml else r"^(?:---+|\.\.\.)[ \t]*$", re.M).search(text, opener.end())
    block = text[opener.end() : closer.start() if closer else None]
    # A page may also open with a horizontal rule.
    is_meant = not opener["above"] and bool(is_toml or _KEY.match(block))
    is_meant = is_meant or bool(NAMES_GROUPS.search(block.partition("```")[0]))
    try:
        if not closer:
            raise ValueError(f"no closing {opener['rule']} line")
        if len(block) > _LONGEST:
            raise ValueError("it is over 1 MB")
        values = tomllib.loads(block) if is_toml else _load_yaml(block)
        if not isinstance(values, dict):
            raise ValueError("it is not a list of `key: value` lines")
        return values, re.sub(r"(?<=.)\Z", "\n\n", opener["above"].rstrip()) + text[closer.end() :].lstrip("\n")
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        if is_meant:
            raise BrokenFrontMatter(_cause(error)) from error
        return {}, text


def _cause(error: Exception) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"{error.problem} on line {error.problem_mark.line + 2}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else " ".join(str(error).split())


def _load_yaml(block: str) -> Any:
    seen = count()

    def value(node: yaml.Node) -> Any:
        if next(seen) > _MOST_VALUES:
            raise ValueError(f"it has over {_MOST_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            return [value(element) for element in node.value]
        if not isinstance(node, yaml.MappingNode):
            return _scalar(node)
        mapping: dict[str, Any] = {}
        for key, element in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in mapping:
                raise ValueError(f"the key on line {key.start_mark.line + 2} is repeated, or is not text")
            mapping[key.value] = value(element)
        merged = mapping.pop("<<", {})
        if not isinstance(merged, dict):
            raise ValueError("`<<` takes one mapping")
        return merged | mapping

    root = yaml.compose(block, yaml.SafeLoader)
    if root is None and block.strip():
        raise ValueError("it holds only comments")
    return {} if root is None else value(root)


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
