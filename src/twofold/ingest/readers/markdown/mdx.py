"""Reads MDX: markdown without its imports and component tags, but with what the components hold."""

import re
from collections.abc import Iterator
from dataclasses import replace

from twofold.ingest.readers import writing
from twofold.ingest.readers.markdown.page import read_markdown
from twofold.ingest.readers.reading import Reading

_BRACES = r"\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\}"
_SYNTAX = re.compile(
    rf"""
      (?P<code>^[ \t]*+(?P<fence>`{{3,}}+(?!.*`)|~{{3,}}+)(?s:.*?)(?:^[ \t]*+(?P=fence)[`~]*+[ \t]*$|\Z)
        | (?P<ticks>`{{1,2}}+).{{1,500}}?(?P=ticks) | \\.)
    | ^(?:import[ ](?:[{{*"']|\w+(?:,|[ ]from[ ]))|export[ ](?:const|let|default|function|async|[{{*])).*+(?:\n.++)*+
      (?:\n++(?:[ \t]|[}})\]]).*+)*+
    | </?(?:[A-Z][\w.]*+(?P<attributes>\s(?:[^<>{{"']++|"[^"]*+"|'[^']*+'|{_BRACES})*+|/)?)?>
    """,
    re.VERBOSE | re.M,
)
_LABEL = re.compile(r"""\b(?:title|label|summary|question|caption|description)=(?:"([^"]*)"|'([^']*)')""")
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)]) ")


def read_mdx(page_id: str, content: bytes, charset: str | None) -> Reading:
    reading = read_markdown(page_id, content, charset, is_mdx=True)
    (page,) = reading.pages
    text = "\n".join(_dedented(_SYNTAX.sub(_kept, page.text))).strip() + "\n"
    return replace(reading, pages=[replace(page, text=text)])


def _kept(syntax: re.Match[str]) -> str:
    labels = (double or single for double, single in _LABEL.findall(syntax["attributes"] or ""))
    return syntax["code"] or "".join(f"**{writing.escaped(label)}** " for label in labels if label)


def _dedented(text: str) -> Iterator[str]:
    """MDX indents what a component holds, which markdown would take for code. Lists keep their shape."""
    margin, fence, in_list, previous = 0, "", False, ""
    for line in text.split("\n"):
        bare = line.lstrip()
        indent = len(line) - len(bare)
        if bare and not fence and not (in_list and indent > margin):
            margin, in_list = indent, bool(_ITEM.match(bare))
        if bare or previous or fence:
            yield line[min(margin, indent) :] if bare else ""
        if (marks := re.match(r"`{3,}+(?!.*`)|~{3,}", bare)) and marks[0].startswith(fence):
            fence = "" if fence else marks[0]
        previous = bare
