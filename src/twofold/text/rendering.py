"""Markdown as snippets show it: a line of text for each paragraph, list item, table row or line of code.

Every chunk is rendered as it is indexed, so this reads line by line: a CommonMark parser takes ten times as long.
"""

import re
from collections.abc import Iterator

from twofold.text.plain import INLINE_MARKUP, TRAILING_ANCHOR, visible
from twofold.text.struck import TILDES, with_struck_marked

_CODE = r"\\.|`[^`\n]{1,500}+`"
# As in `plain`, each branch opens with a literal, and each repeat ends where its branch could start again.
_INLINE = re.compile(
    rf"""{INLINE_MARKUP}
    | \[(?<![\w\]]\[)(?!\d+\])(?P<reference>[^\[\]\n]{{1,200}}+)\]\[[^\[\]\n]{{0,200}}+\]
    | <(?P<address>[a-z]{{2,32}}://[^\s<>]++|[\w.+-]++@[\w.-]++)>
    | \*\*(?=\S)(?P<strong>(?:{_CODE}|[^*`\\]++|`|\*(?!\*))++\*?)(?<=\S)\*\*
    | \*(?<!\*\*)(?=[^\s*])(?P<starred>(?:{_CODE}|[^*`\\]++|`|\*\*)++)(?<=\S)\*
    | _(?<!\w_)(?P<twice>_?+)(?=[^\s_])(?P<underlined>(?:{_CODE}|[^_`\\]++|`|(?<=\w)_(?=[^\W_]))++)
      (?<=\S)_(?P=twice)(?!\w)
    """,
    re.VERBOSE,
)
# A snippet may start or end anywhere, and is plain text, so it shows no struck text at all.
_CODE_OR_STRUCK = re.compile(rf"(?P<code>\\.|``.{{1,500}}?``|`[^`\n]{{1,500}}+`) | {TILDES}", re.VERBOSE)
_LINE = re.compile(
    r"""(?P<quotes>[ \t>]*+)
    (?P<item>(?:(?!(?:[-*][ \t]*+){3,}+$)(?:[-+*]|(?P<number>\d{1,9})[.)])[ \t][ \t>]*+){1,9}+)?
    (?: (?P<blank>$)
      | (?P<fence>`{3,}+(?!.*`)|~{3,}+)
      | (?P<heading>\#{1,6}+(?:[ \t]|$))
      | (?P<rule>(?:[-=]++|(?:[-*_][ \t]*+){3,}+)[ \t]*+$)
      | (?P<delimiter>(?=.*\|)[|: \t]*+-[-|: \t]*+$)
      | (?P<definition>\[(?!\^)[^\]]{1,200}+\]:[ \t]*+\S++(?:[ \t]++["'(].*)?$)
      | (?P<comment><!--(?!.*-->))
      | (?P<html></?(?i:blockquote|details|div|d[dlt]|figure|h[1-6]|li|[ou]l|p|pre|summary|t(?:able|body|head|[dhr]))\b)
    )?""",
    re.VERBOSE,
)
_CELL_BREAK = re.compile(r"\|(?<!\\\|)")
_CLOSING_HASHES = re.compile(r" #+$")
_CODE_INDENT = 4


def render(markdown: str) -> tuple[str, str]:
    """The headings that open a section, and the rest of it."""
    headings: list[str] = []
    body: list[str] = []
    for text, is_heading in _blocks(markdown.split("\n")):
        if line := " ".join(text.split()):
            (headings if is_heading and not body else body).append(line)
    return "\n".join(headings), "\n".join(body)


def _blocks(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Each line to show, and whether it is a heading."""
    paragraph: list[str] = []
    marker, rest = "", iter(lines)
    in_list = lines[0].lstrip().startswith(("- ", "* "))  # A chunk may start within a nested list.
    for line in rest:
        start = _LINE.match(line)
        assert start
        quotes, item, number = start.group("quotes", "item", "number")
        kind = start.lastgroup
        is_code = not in_list and len(quotes.rpartition("> ")[2].expandtabs(_CODE_INDENT)) >= _CODE_INDENT
        is_wrapped = paragraph and not in_list and number not in (None, "1")  # Only a 1 can interrupt a paragraph.
        if item and (is_code or is_wrapped):
            item, kind = "", "quotes"
        text = line[len(quotes) + len(item or "") :]
        if paragraph and not item and kind in ("quotes", "definition"):
            paragraph[-1] = paragraph[-1].removesuffix("\\")
            paragraph.append(text)
            continue
        header = paragraph.pop() if paragraph and kind == "delimiter" else ""
        if paragraph and (shown := _inline(" ".join(paragraph)).strip()):
            yield marker + shown, kind == "rule" and not in_list and text[0] in "-="
            marker = ""
        paragraph = []
        if item:
            marker, in_list = f"{number}. " if number else "• ", True
        elif not quotes and text:
            marker, in_list = "", False
        if kind == "fence":
            yield from ((code, False) for code in _code_lines(rest, start["fence"], ">" in quotes))
        elif is_code:
            yield _without_tags(text), False
        elif kind == "heading":
            heading = _CLOSING_HASHES.sub("", TRAILING_ANCHOR.sub("", line[start.end() :]).rstrip())
            yield _inline(heading), not quotes
        elif kind == "delimiter":
            yield from ((row, False) for row in _table_lines(header, _until_blank(rest)))
        elif kind == "html":
            yield from ((one, False) for one in _inline("\n".join([text, *_until_blank(rest)])).split("\n"))
        elif kind == "comment":
            paragraph = [next((one.partition("-->")[2] for one in rest if "-->" in one), "")]
        elif kind in ("quotes", "item"):
            paragraph = [text]
    if paragraph and (shown := _inline(" ".join(paragraph)).strip()):
        yield marker + shown, False


def heading_text(markdown: str) -> str:
    """On one line. Double underscores stay, as in a heading they are a name's, such as `__init__`."""
    return " ".join(_INLINE.sub(lambda found: found[0] if found["twice"] else visible(found), markdown).split())


def _inline(markdown: str) -> str:
    if "~~" in (markdown := with_struck_marked(markdown)):
        markdown = _CODE_OR_STRUCK.sub(lambda found: found["code"] or "", markdown)
    return _INLINE.sub(visible, markdown)


def _without_tags(line: str) -> str:
    """An indented line is code, unless a chunk starts within the list or the HTML that it belongs to."""
    return _inline(line) if line.startswith("<") else line


def _code_lines(lines: Iterator[str], fence: str, is_quoted: bool) -> Iterator[str]:
    for line in lines:
        code = line.lstrip(" \t>" if is_quoted else None)
        if code.startswith(fence) and not code.rstrip().strip(fence[0]):
            return
        yield code


def _until_blank(lines: Iterator[str]) -> Iterator[str]:
    while line := next(lines, "").lstrip(" \t>"):
        yield line


def _table_lines(header: str, rows: Iterator[str]) -> list[str]:
    """A row reads `Starter – Seats: 5 · Refund window: 14 days`. Two columns need no names."""
    names, lines = _cells(header), []
    labels = [f"{name}: " if name and len(names) > 2 else "" for name in names[1:]]
    for first, *others in map(_cells, rows):
        values = (label + value for label, value in zip(labels, others, strict=False) if value)
        lines.append(" – ".join(filter(None, (first, " · ".join(values)))))
    return lines or [" · ".join(filter(None, names))]


def _cells(row: str) -> list[str]:
    cells = _CELL_BREAK.split(row.strip().removeprefix("|"))
    return [_inline(cell.replace("\\|", "|")).strip() for cell in (cells if cells[-1] else cells[:-1] or cells)]
