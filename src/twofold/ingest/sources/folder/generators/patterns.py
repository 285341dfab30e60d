"""Matches paths against the globs and regular expressions in a generator's config."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from twofold.text.folding import composed

_GLOB_TOKEN = re.compile(r"\*\*+/?|\[[^\]/]+\]|@\(|\\?.", re.S)
_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}
# Each way to write alternatives, with its separator and its closing bracket.
_ALTERNATIVES = {"{": (",", "}"), "@(": ("|", ")")}


def matches(glob: str, name: str) -> bool:
    """`*` stays within one folder, `**` crosses folders, and `{a,b}` lists alternatives."""
    return bool(_compiled(glob).fullmatch(composed(name)))


def covers(globs: Iterable[str], file: PurePosixPath) -> bool:
    """Whether a glob matches the file or one of its folders. Each glob starts at the folder of pages."""
    paths = [str(path) for path in (file, *file.parents[:-1])]
    return any(matches(glob.removeprefix("./").strip("/"), path) for glob in globs for path in paths)


def is_found(expression: str, name: str) -> bool:
    """A regular expression that Python cannot read is looked for as plain text."""
    try:
        return bool(re.search(expression, name))
    except re.error:
        return expression in name


def gitignore_matcher(lines: Iterable[str]) -> Callable[[PurePosixPath], bool]:
    """As git does, this passes over a line that it cannot read."""
    spec = GitIgnoreSpec.from_lines([])
    for line in lines:
        with suppress(ValueError):
            spec += GitIgnoreSpec.from_lines([composed(line).removeprefix("./")])
    return lambda file: spec.match_file(composed(str(file)))


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    parts: list[str] = []
    opened: list[tuple[str, str]] = []
    for token in _GLOB_TOKEN.findall(composed(glob)):
        if token.startswith("**"):
            parts.append("(?:.*/)?" if token.endswith("/") else ".*")
        elif token in _ALTERNATIVES:
            opened.append(_ALTERNATIVES[token])
            parts.append("(?:")
        elif opened and token == opened[-1][0]:
            parts.append("|")
        elif opened and token == opened[-1][1]:
            opened.pop()
            parts.append(")")
        elif token.startswith("[") and token.endswith("]"):
            parts.append(re.sub(r"^\[!", "[^", token))
        else:
            parts.append(_WILDCARDS.get(token) or re.escape(token[-1]))
    try:
        return re.compile("".join(parts))
    except re.error:
        return re.compile(re.escape(glob))
