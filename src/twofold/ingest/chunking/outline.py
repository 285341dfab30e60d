"""Reads a page's structure: its sections, and the blocks in each."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from twofold.text.plain import PAGE_BREAK, TRAILING_ANCHOR, plain_line

# Only blocks matter here, and inline parsing is most of the parser's time.
_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
_NAMED_ANCHOR = re.compile(r"""\{\s?#([^\s{}]++)[^{}]*+\}\s*$|<a\s+(?:name|id)=["']([^"'<>]+)["']""")
_LONGEST_HEADING = 300


@dataclass(frozen=True)
class Block:
    """`text` runs up to the next block. `head` is what each piece repeats if the block must be cut."""

    text: str
    kind: str
    head: str = ""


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
    """The blocks of the sections, joined, are the page again."""
    markdown = markdown.replace("\r\n", "\n").replace("\r", "\n")
    sections, open_sections = [Section()], list[Section]()
    slugs: Counter[str] = Counter()
    page = ""
    for block, token, source in _blocks(markdown):
        # A PDF is cited by page. A page marker stays with the text below it, as a heading does.
        if block.kind == "html_block" and (mark := PAGE_BREAK.fullmatch(block.text)):
            page = f"page={mark[1]}"
            sections.append(Section(sections[-1].path, page, sections[-1].level, [Block(block.text, "heading")]))
            continue
        # A long paragraph above a rule parses as a heading, but is none.
        if block.kind == "heading" and len(heading := plain_line(TRAILING_ANCHOR.sub("", source))) <= _LONGEST_HEADING:
            level = int(token.tag[1])
            open_sections = [section for section in open_sections if section.level < level]
            above = open_sections[-1].path if open_sections else ()
            sections.append(Section((*above, heading), page or _anchor(source, heading, slugs), level))
            open_sections.append(sections[-1])
        elif block.kind == "heading":
            block = Block(block.text, "paragraph")
        sections[-1].blocks.append(block)
    return [section for section in sections if section.blocks]


def title_of(sections: list[Section]) -> str:
    """The first top-level heading, or else a heading that opens the page."""
    opening = next((section for section in sections if section.path or section.has_body), Section())
    headed = next((section for section in sections if section.level == 1), opening)
    return headed.path[-1] if headed.path else ""


def _blocks(markdown: str) -> Iterator[tuple[Block, Token, str]]:
    """Each top-level block or list item, with its token and its inline source."""
    tokens = _PARSER.parse(markdown)
    lines = markdown.split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    starts = [
        (token.map[0], index)
        for index, token in enumerate(tokens)
        if token.map and not token.type.endswith("list_open") and token.level == (token.type == "list_item_open")
    ]
    if starts and (before := markdown[: offsets[starts[0][0]]]).strip():
        yield Block(before, "paragraph"), tokens[0], ""
    elif not starts and markdown.strip():  # Nothing but link definitions, which leave no token.
        yield Block(markdown, "paragraph"), Token("paragraph", "", 0), ""
    for (line, index), (end, _) in pairwise([*starts, (len(lines), 0)]):
        kind = tokens[index].type.removesuffix("_open")
        head = markdown[offsets[line] : offsets[line + {"table": 2, "fence": 1}.get(kind, 0)]]
        source = tokens[index + 1].content if kind == "heading" else ""
        yield Block(markdown[offsets[line] : offsets[end]], kind, head), tokens[index], source


def _anchor(source: str, heading: str, slugs: Counter[str]) -> str:
    """The anchor that the author named, or the one that GitHub and most site generators would make."""
    if named := _NAMED_ANCHOR.search(source):
        return named[1] or named[2]
    slug = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
    slugs[slug] += 1
    return slug if slugs[slug] == 1 else f"{slug}-{slugs[slug] - 1}"
