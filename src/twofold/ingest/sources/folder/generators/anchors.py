"""Writes a generator's anchors into a page's headings, as a trailing `{#id}`."""

import re
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from twofold.ingest.chunking.anchors import NO_ANCHOR
from twofold.ingest.sources.folder.generators.generator import Generator, Heading
from twofold.text.attributes import id_in, split_attributes

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LONGEST_HEADING = 1000


def with_anchors(markdown: str, generator: Generator) -> str:
    if not generator.configs:
        return markdown
    lines, headings, places = re.split(r"\r\n?|\n", markdown), [], []
    for opener, inline in pairwise(_block_parser().parse(markdown)):
        if opener.type == "heading_open" and inline.map and 0 < len(inline.content) <= _LONGEST_HEADING:
            source, attributes = split_attributes(inline.content)
            headings.append(Heading(int(opener.tag[1]), source, id_in(attributes)))
            places.append((inline.map[1] - 1, inline.content.rpartition("\n")[2].strip()))
    for (number, source), anchor in zip(places, generator.anchors(headings), strict=True):
        if anchor is not None:
            before = lines[number].rpartition(source)[0]
            lines[number] = f"{before}{split_attributes(source)[0]} {{#{anchor or NO_ANCHOR}}}"
    return "\n".join(lines)


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
