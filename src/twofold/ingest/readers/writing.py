"""Writes markdown in which text stays text: nothing that a page says becomes structure by accident."""

import re
from collections.abc import Sequence

_INLINE = re.compile(r"[\\`*\[]|~(?=~)|(?<=~)~|<(?=[A-Za-z/!?])|&(?=#?\w{1,32};)|(?<![^\W_])_|(?<=\{)#|(?<=\{ )#")
_LINE_START = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=[#>|]|[-+=:](?:[-+=: ]|$)|~~~))", re.M)


def escaped(text: str) -> str:
    return _INLINE.sub(r"\\\g<0>", text)


def paragraph(markdown: str) -> str:
    """Takes text that is already escaped, and also escapes what only counts at the start of a line."""
    lines = (" ".join(line.split()) for line in markdown.split("\n"))
    return _LINE_START.sub(r"\g<0>\\", "\n".join(filter(None, lines)))


def heading(level: int, text: str, anchor: str = "") -> str:
    text = re.sub(r"#$", r"\\#", escaped(" ".join(text.split())))
    anchor = re.sub(r"[\s{}]", lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), anchor)
    return f"{'#' * min(level, 6)} {text}" + (f" {{#{anchor}}}" if anchor else "")


def code_span(code: str) -> str:
    code = " ".join(code.split())
    return f"`{code}`" if code and "`" not in code else escaped(code)


def fence(code: str, language: str = "") -> str:
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    code = code.strip("\n").rstrip()
    return f"{ticks}{language}\n{code}\n{ticks}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Takes cells that are already escaped. The first row is the header."""
    width = max(map(len, rows))
    padded = [[*rows[0], *[""] * (width - len(rows[0]))], ["---"] * width, *rows[1:]]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in padded)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
