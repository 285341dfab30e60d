"""Reads a page's structure: its sections, and the blocks in each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from twofold.ingest.chunking.anchors import Anchors
from twofold.text.attributes import split_attributes
from twofold.text.plain import PAGE_BREAK, plain_line
from twofold.text.rendering import heading_text
from twofold.text.struck import with_struck_marked

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

_UNDERLINE = re.compile(r"\n[ \t>]*+(?:=++|-++)[ \t]*+$", re.M)
_TABLE_TAG = re.compile(r"<(/?)table[\s>]", re.I)
_TABLE_HEAD = re.compile(
    r"(?>.*?<table[\s>])(?>.*?(?=<t(?:head|r)[\s>]))(?:(?P<thead><thead.*?</thead>)|(?P<row>.*?</tr>))\n?", re.I | re.S
)
# Without `thead`, the first row is a header if all its words are in header cells or bold.
_STRESSED = re.compile(r"<(th|b|strong)[\s>].*?(?:</\1>|\Z)", re.I | re.S)
_LONGEST_HEADING = 300


@dataclass(frozen=True)
class Block:
    """`text` runs up to the next block. `head` is what each piece repeats if the block must be cut."""

    text: str
    kind: str
    head: str = ""


class _Heading(NamedTuple):
    level: int
    text: str
    anchor: str


@dataclass
class Section:
    path: tuple[str, ...] = ()
    anchor: str = ""
    level: int = 0
    blocks: list[Block] = field(default_factory=list)

    @property
    def has_body(self) -> bool:
        return any(block.kind != "heading" for block in self.blocks)


def outline(markdown: str) -> list[Section]:
    """The blocks of the sections, joined, are the page again, but for struck text and headings' attribute lists."""
    markdown = with_struck_marked(markdown.replace("\r\n", "\n").replace("\r", "\n"))
    sections, open_sections = [Section()], list[Section]()
    page = ""
    for block, heading in _blocks(markdown):
        # A PDF is cited by page. A page marker stays with the text below it, as a heading does.
        if block.kind == "html_block" and (mark := PAGE_BREAK.fullmatch(block.text)):
            page = f"page={mark[1]}"
            sections.append(Section(sections[-1].path, page, sections[-1].level, [Block(block.text, "heading")]))
            continue
        # A long paragraph above a rule parses as a heading, but is none.
        if heading and len(heading.text) <= _LONGEST_HEADING:
            open_sections = [section for section in open_sections if section.level < heading.level]
            above = open_sections[-1].path if open_sections else ()
            sections.append(Section((*above, heading.text), page or heading.anchor, heading.level))
            open_sections.append(sections[-1])
        elif heading:
            block = Block(block.text, "paragraph")
        sections[-1].blocks.append(block)
    for section in sections if _TABLE_TAG.search(markdown) else ():
        section.blocks = list(_with_html_tables(section.blocks))
    return [section for section in sections if section.blocks]


def title_of(sections: list[Section]) -> str:
    """The first top-level heading, or else a heading that opens the page."""
    opening = next((section for section in sections if section.path or section.has_body), Section())
    headed = next((section for section in sections if section.level == 1), opening)
    return headed.path[-1] if headed.path else ""


def _blocks(markdown: str) -> Iterator[tuple[Block, _Heading | None]]:
    """Each top-level block or list item."""
    tokens = _parser(has_underlines=bool(_UNDERLINE.search(markdown))).parse(markdown)
    lines = markdown.split("\n")
    headings = _take_headings(tokens, lines)
    markdown = "\n".join(lines)
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    starts = [
        (token.map[0], index)
        for index, token in enumerate(tokens)
        if token.map and not token.type.endswith("list_open") and token.level == (token.type == "list_item_open")
    ]
    # Link definitions leave no token.
    if (before := markdown[: offsets[starts[0][0]]] if starts else markdown).strip():
        yield Block(before, "paragraph"), None
    for (line, index), (end, _) in pairwise([*starts, (len(lines), 0)]):
        kind = tokens[index].type.removesuffix("_open")
        head = markdown[offsets[line] : offsets[line + {"table": 2, "fence": 1}.get(kind, 0)]]
        yield Block(markdown[offsets[line] : offsets[end]], kind, head), headings.get(index)


@cache
def _parser(has_underlines: bool) -> "MarkdownIt":
    """Only blocks matter here, and inline parsing is most of the parser's time."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
    parser.block.ruler.before("table", "one_line_paragraph", _one_line_paragraph)
    # Looking for a heading's underline costs a second pass over each paragraph, and few pages have one.
    return parser if has_underlines else parser.disable("lheading")


def _one_line_paragraph(state: "StateBlock", line: int, _end: int, _is_silent: bool) -> bool:
    """A parser rule for the commonest block, which spares it the trial of every other rule.

    A line that opens with a letter and has a blank line below it can only be a paragraph, unless it is indented code.
    """
    first_character = state.src[state.bMarks[line] + state.tShift[line]]
    is_last_line = line + 1 >= state.lineMax or state.isEmpty(line + 1)
    if not (is_last_line and first_character.isalpha()) or state.is_code_block(line):
        return False
    state.line = line + 1
    state.push("paragraph", "p", 0).map = [line, line + 1]
    return True


def _take_headings(tokens: list["Token"], lines: list[str]) -> dict[int, _Heading]:
    """Every heading, also in a list or a quote, by its token's index. Takes their attribute lists out of `lines`."""
    headings, anchors = {}, Anchors()
    for index, (token, inline) in enumerate(pairwise(tokens)):
        if token.type == "heading_open" and inline.map:
            text, attributes = split_attributes(inline.content)
            headings[index] = _Heading(int(token.tag[1]), heading_text(text), anchors.next(inline.content))
            if attributes:
                last = inline.map[1] - 1
                lines[last] = lines[last].rsplit(attributes, 1)[0].rstrip()
    return headings


def _with_html_tables(blocks: list[Block]) -> Iterator[Block]:
    """A table in HTML that has a header becomes one block, though blank lines cut it into many."""
    table: list[Block] = []
    depth = 0
    for block in blocks:
        if block.kind == "html_block" or (table and block.kind != "fence"):
            depth += sum(-1 if closes else 1 for closes in _TABLE_TAG.findall(block.text))
        table.append(block)
        if depth <= 0:
            yield from _as_table(table)
            table, depth = [], 0
    yield from _as_table(table)


def _as_table(blocks: list[Block]) -> list[Block]:
    if not blocks or blocks[0].kind != "html_block":
        return blocks
    text = "".join(block.text for block in blocks)
    if not (found := _TABLE_HEAD.match(text)) or (not found["thead"] and plain_line(_STRESSED.sub("", found["row"]))):
        return blocks
    return [Block(text, "html_table", found[0])]
