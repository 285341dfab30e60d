"""A heading's anchor: the one that its author named, or else the one that GitHub makes."""

import re
from collections import Counter
from functools import cache
from typing import TYPE_CHECKING

import regex

from twofold.text.attributes import id_in, split_attributes

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_NAMED = re.compile(r"""<a\s+(?:name|id)=["']([^"'<>]+)["']""")
_INLINE_MARKUP = re.compile(r"[\\`\[<&_]")
# Escapes and empty anchors are most of the markup in headings, and need no parser.
_SIMPLE_MARKUP = re.compile(r"""\\([!-/:-@\[-`{-~])|<a (?:name|id)="[\w.:-]*+"></a>""")
_NEEDS_PARSER = re.compile(r"[\\`\[<&_*\n\r\0]")
# What github-slugger removes.
_NOT_IN_SLUG = regex.compile(r"[^\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\- ]")


# As in `{#!}`, for a heading that has no id on its site. It still counts as a repeat.
NO_ANCHOR = "!"


class Anchors:
    """Gives the anchors of one page. Ask for its headings in order, because repeated headings are numbered."""

    def __init__(self) -> None:
        self._repeats: Counter[str] = Counter()

    def next(self, heading: str) -> str:
        heading, attributes = split_attributes(heading)
        if (name := id_in(attributes)) and name != NO_ANCHOR:
            return name
        anchor = slug = _NOT_IN_SLUG.sub("", text_content(heading).lower()).replace(" ", "-")
        while anchor in self._repeats:
            self._repeats[slug] += 1
            anchor = f"{slug}-{self._repeats[slug]}"
        self._repeats[anchor] = 0
        return "" if name else named[1] if (named := _NAMED.search(heading)) else anchor


def text_content(markdown: str) -> str:
    """As a browser has it: without tags, and without the descriptions of images."""
    if not _INLINE_MARKUP.search(markdown):
        return markdown
    if not _NEEDS_PARSER.search(_SIMPLE_MARKUP.sub("", markdown)):
        return _SIMPLE_MARKUP.sub(r"\1", markdown)
    tokens = _parser().parseInline(markdown)[0].children or []
    return "".join(token.content for token in tokens if token.type in ("text", "code_inline"))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark")
