"""Runs each family of syntax over a page, in the order that generators do: templates first, and then markdown."""

import re
from collections.abc import Mapping
from typing import Any

from twofold.ingest.readers.markdown.site.blocks import without_markers
from twofold.ingest.readers.markdown.site.code import without_code
from twofold.ingest.readers.markdown.site.data import exported_data, without_data
from twofold.ingest.readers.markdown.site.inline import ICON, without_inline_syntax
from twofold.ingest.readers.markdown.site.scripts import without_imports, without_variables
from twofold.ingest.readers.markdown.site.source import BREAK, RESERVED, Source, laid_out
from twofold.ingest.readers.markdown.site.tags import BLOCK_HTML, INLINE_HTML, without_tags
from twofold.text.struck import with_struck_marked

# Every family starts with one of these. Each pattern opens with a literal, which is many times quicker to look for.
_SIGNS = [
    re.compile(sign)
    for sign in (
        r"\{(?:[{%*!:]|[ ]?[#.]|[ ]?[\w-]++=|[\w:+-]++\})",
        rf"<(?:/(?:[A-Z]|\w++-|(?:{BLOCK_HTML}|{INLINE_HTML})>)|<<|meta |link )",
        r"\[(?:!|\[|TOC\])",
        *(
            "/>",
            ":::",
            "///",
            "!!!",
            r"\?\?\?",
            '===[+!]* +"',
            r"\]:",
            "8<",
            r"\)=",
            "import .{0,200}[\"'{]",
            "tab=",
            ICON.pattern,
        ),
    )
]


def site_text(text: str, metadata: Mapping[str, Any], is_mdx: bool) -> tuple[str, int]:
    """Takes markdown without comments. Also gives how many files it includes. A page without syntax stays as it is."""
    if not is_mdx and not any(sign.search(text) for sign in _SIGNS):
        return text, 0
    source = Source(metadata, is_mdx)
    masked = without_code(RESERVED.sub("", text).replace("\r\n", "\n"), source)
    # A style that strikes text would be lost with its tag.
    masked = with_struck_marked(masked, may_have_indented_code=False)
    shown, imported = without_imports(masked, source)
    source.is_mdx |= bool(imported)
    if "={" in shown:
        shown = without_data(shown, source, exported_data(masked, source))
    shown = without_tags(without_variables(shown, source), source, imported)
    shown = without_inline_syntax(without_markers(shown, source), source)
    shown = source.with_includes_marked(shown)
    needs_layout = is_mdx or shown != masked or BREAK in shown
    return source.unmasked(laid_out(shown) if needs_layout else shown), source.includes
