"""A page as HTML, for the search page. Its text stays text, and a browser fetches nothing for it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape, unescape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from twofold.ingest.chunking.outline import outline
from twofold.serve.article_links import Readable, linked_pages
from twofold.text.plain import MISSING_INCLUDE, plain_line, without_html

# Anyone can send a public key, so it gets a longer page as plain text, which costs nothing.
_LONGEST_FOR_PUBLIC = 30_000
# A comment, or one of the few tags that `without_html` leaves.
_HTML = re.compile(
    r"<!--(?:(?!<!--|-->).)*+-->|<(/?)(table|tr|th|td|sub|sup|del|s)(\s[^<>]{0,1000}+)?>", re.I | re.S | re.A
)
_MOST_IN_A_LINK = 50  # In tokens. Looking further back would be quadratic in a paragraph of images.
_SPAN = re.compile(r"""\b(colspan|rowspan)=["']?(\d{1,2})\b""", re.I | re.A)
_HREF = re.compile(r'<a href="([^"]*)"')
_TEXT_FILES = (".txt", ".text")
_MISSING_NOTE = '<em class="missing">The site includes a file here, which is not indexed.</em>'


@dataclass(frozen=True)
class ArticleSection:
    """`section` and `anchor` are as a hit has them."""

    section: str
    anchor: str
    html: str


@dataclass(frozen=True)
class Article:
    """`links` maps each `href` that leads to an indexed page which the key may read to that page's id."""

    id: str
    title: str
    url: str
    sections: list[ArticleSection]
    links: dict[str, str]


def article_of(page: Mapping[str, Any], is_public: bool, readable: Readable) -> Article:
    if is_public and len(page["text"]) > _LONGEST_FOR_PUBLIC:
        sections = [ArticleSection("", "", _as_written(page["text"]))]
    elif page["id"].lower().endswith(_TEXT_FILES):
        sections = [
            ArticleSection(
                " > ".join(part.path), part.anchor, _as_written("".join(block.text for block in part.blocks))
            )
            for part in outline(page["text"])
        ]
    else:
        sections = _rendered(page["text"])
    hrefs = [unescape(href) for section in sections for href in _HREF.findall(section.html)]
    links = linked_pages(hrefs, page["id"], page["url"], readable)
    return Article(page["id"], page["title"], page["url"], sections, links)


def _as_written(text: str) -> str:
    return f'<pre class="plain">{escape(text)}</pre>'


def _rendered(markdown: str) -> list[ArticleSection]:
    """Cut by the outline that indexing uses, so that each hit's anchor is here."""
    references: dict[str, Any] = {}
    if "]:" in markdown:
        _renderer().block.parse(markdown, _renderer(), references, [])
    texts = ((one, without_html("".join(block.text for block in one.blocks))) for one in outline(markdown))
    return [
        ArticleSection(" > ".join(one.path), one.anchor, _renderer().render(text, references)) for one, text in texts
    ]


@cache
def _renderer() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for name, rule in {"html_block": _html, "html_inline": _html, "image": _image}.items():
        parser.add_render_rule(name, rule)
    # A cell's alignment is an inline style, which the page's security policy refuses.
    for name in ("th_open", "td_open"):
        parser.add_render_rule(name, lambda renderer, tokens, at, *rest: f"<{tokens[at].tag}>")
    return parser


def _html(renderer: object, tokens: Sequence[Token], at: int, *rest: object) -> str:
    """Known tags are written anew, with no attribute but a cell's span. Any other, such as `<your-key>`, is shown."""
    source, parts, done = tokens[at].content, [], 0
    for found in _HTML.finditer(source):
        parts.append(escape(unescape(source[done : found.start()])))
        if found[2]:
            spans = "".join(f' {name}="{count}"' for name, count in _SPAN.findall(found[3] or ""))
            parts.append(f"<{found[1]}{found[2]}{spans}>")
        elif found[0] == MISSING_INCLUDE:
            parts.append(_MISSING_NOTE)
        done = found.end()
    return "".join([*parts, escape(unescape(source[done:]))])


def _image(renderer: object, tokens: Sequence[Token], at: int, *rest: object) -> str:
    """A link to it, as loading it would tell its host who reads the page."""
    about = plain_line(tokens[at].content)
    name = escape(f"[Image: {about}]" if about else "[Image]")
    before = (tokens[earlier].type for earlier in reversed(range(max(at - _MOST_IN_A_LINK, 0), at)))
    is_linked = next((kind for kind in before if kind in ("link_open", "link_close")), "") == "link_open"
    return name if is_linked else f'<a href="{escape(str(tokens[at].attrs["src"]))}">{name}</a>'
