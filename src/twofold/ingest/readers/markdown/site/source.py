"""A page while its syntax is taken out. A token stands in for each piece of code, so that no pattern can touch it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from twofold.text.plain import MISSING_INCLUDE

# Unicode keeps these noncharacters for a program's own use.
_CODE, _INDENTED, _END, BREAK = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
# Stands for an include within a line, until `with_includes_marked`.
INLINE_INCLUDE = "\ufdd6"
RESERVED = re.compile(f"[\ufdd0-\ufdd3{INLINE_INCLUDE}]")
TOKEN = rf"[{_CODE}{_INDENTED}]\d++{_END}"
ITEM = r"(?:[-*+:]|\d{1,9}[.)])[ \t]++"
_DEEPEST_INDENT = 80
_TOKEN = re.compile(TOKEN)
_BLOCK = re.compile(r"^[ \t]*+\S.*+(?:\n[ \t]*+\S.*+)*+", re.M)
_LINE = re.compile(rf"^(?P<indent>[ \t]*+)(?P<quote>(?:>[ \t]*+)*+)(?P<items>(?:{ITEM})*+)(?P<rest>.*)", re.M)


@dataclass
class Source:
    """A BREAK in the text stands where a block began or ended. `includes` counts the files that it would pull in."""

    metadata: Mapping[str, Any]
    is_mdx: bool
    includes: int = 0
    # The paragraphs of each list or object that a component is given, by the token that stands in for it.
    data: dict[str, list[str]] = field(default_factory=dict)
    _code: list[tuple[str, int | None]] = field(default_factory=list)

    def mask(self, code: str, margin: int | None = None, is_indented: bool = False) -> str:
        """A fence gives the `margin` at which it was written, so that all its lines can move with its token."""
        self._code.append((self.unmasked(code) if _END in code else code, margin))
        return f"{_INDENTED if is_indented else _CODE}{len(self._code) - 1}{_END}"

    def missing_include(self) -> str:
        """A paragraph that marks where an included file's text would stand."""
        return BREAK + self.mask(MISSING_INCLUDE) + BREAK

    def with_includes_marked(self, text: str) -> str:
        """An include within a line is marked below its block, as a comment in place could break a heading or a link."""
        if INLINE_INCLUDE not in text:
            return text
        return _BLOCK.sub(
            lambda block: (
                block[0].replace(INLINE_INCLUDE, "") + self.missing_include()
                if INLINE_INCLUDE in block[0]
                else block[0]
            ),
            text,
        )

    def unmasked(self, text: str) -> str:
        return "\n".join(self._unmasked(line) if _END in line else line for line in text.split("\n"))

    def _unmasked(self, line: str) -> str:
        indent = min(len(line) - len(line.lstrip(" \t")), _DEEPEST_INDENT)

        def code(token: re.Match[str]) -> str:
            text, margin = self._code[int(token[0][1:-1])]
            if margin is None or margin == indent:
                return text
            if margin < indent:
                return re.sub(r"\n(?=.)", "\n" + " " * (indent - margin), text)
            return re.sub(rf"\n[ \t]{{1,{margin - indent}}}", "\n", text)

        return _TOKEN.sub(code, line)


def fills_line(found: re.Match[str]) -> bool:
    """Whether the match is all that its line holds."""
    before, after = found.string[max(found.start() - 1, 0) : found.start()], found.string[found.end() : found.end() + 1]
    return before in ("", "\n") and after in ("", "\n")


def label(words: str) -> str:
    """The title of a tab or a box, as a paragraph of its own."""
    words = " ".join(words.split())
    return BREAK + (f"**{words}**" if words and "**" not in words else words) + BREAK


def laid_out(text: str) -> str:
    """Makes paragraphs at each BREAK. Only lists and code stay indented, or a box's text would be taken for code."""
    lines: list[str] = []
    margins = [(0, 0)]  # Where the text of each open list item starts: as written, and from now on.
    for line in _LINE.finditer(text):
        if not line[0].strip():
            lines.append("")
            continue
        indent = len(line["indent"].expandtabs(4))
        while indent < margins[-1][0]:
            margins.pop()
        written, margin = margins[-1]
        lead = " " * (margin + (indent - written) * line["rest"].startswith(_INDENTED)) + line["quote"]
        if line["items"] and not line["quote"]:
            margins.append((indent + len(line["items"]), margin + len(line["items"])))
        if BREAK not in line["rest"]:
            lines.append(lead + line["items"] + line["rest"])
        elif line["rest"].strip(BREAK + " \t") or not (lines and lines[-1].lstrip().startswith("|")):
            lines += _paragraphs(lead, line["items"], line["rest"])
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n") + "\n"


def _paragraphs(lead: str, items: str, text: str) -> list[str]:
    gap = lead.rstrip()
    pieces = [piece.strip() for piece in text.split(BREAK)]
    lines = [gap] * (not pieces[0] and not items)
    for index, piece in enumerate(pieces, 1):
        if piece:
            lines += [lead + items + piece] + [gap] * (index < len(pieces))
            items = " " * len(items)
    return lines
