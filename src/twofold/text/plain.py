"""Markdown as a reader sees it: no link targets, tags or escapes. This is what both legs index."""

import html
import re

_TAGS = (
    "a|abbr|b|blockquote|br|caption|center|code|col|colgroup|dd|del|details|div|dl|dt|em|figcaption|figure|font|h[1-6]"
    "|hr|i|iframe|img|ins|kbd|li|mark|nobr|ol|p|pre|s|samp|small|span|strong|sub|summary|sup|table|tbody|td|tfoot|th"
    "|thead|tr|tt|u|ul|var|aside|button|cite|dfn|picture|wbr|BR|TABLE|TBODY|TD|TH|THEAD|TR"
)
_TARGET = r"\((?:[^()\n]|\([^()\n]*+\))*+\)"
_LABEL = r"(?:\\.|[^\[\]\\]|\[[^\[\]\n]{0,200}+\]){0,500}+"
# Every repeat is bounded, or ends where its pattern could start again, so that time stays linear.
# Every branch opens with a literal, which is many times quicker to look for.
_MARKUP = re.compile(
    rf"""
      \\(?P<escaped>[!-/:-@\[-`{{-~])
    | `(?<!``)(?P<second>`?+)(?P<code>[^\n]{{1,500}}?)(?<!`)`(?P=second)(?!`)
    | !\[(?P<alt>{_LABEL})\]{_TARGET}
    | \[(?P<label>{_LABEL})\]{_TARGET}
    | <(?P<tag>/?(?:{_TAGS})(?:\s[^<>]{{0,1000}}+)?/?>)
    | <!--(?:(?!<!--|-->)(?s:.))*+-->
    | &(?P<entity>(?:\w{{2,8}}|\#\w{{2,7}});)
    | \*\*+
    """,
    re.VERBOSE,
)
_LINE_MARKUP = re.compile(r"\n[ \t]*+(?:\#{1,6}[ \t]|(?:>[ \t]?)+|[-|:= \t]{3,}+$|\[[^\]\n]{1,200}\]:\s\S++$)", re.M)
_FENCE = re.compile(r"^[ \t>]*+(`{3,}+(?=[^`\n]*$)|~{3,}+).*$", re.M)
_BREAKING_TAG = re.compile(r"</?(?:br|dd|div|dt|h\d|li|p|td|th|tr)\b", re.I)
TRAILING_ANCHOR = re.compile(r"\{\s?#[^{}]*\}\s*$")
PAGE_BREAK = re.compile(r"<!-- page (\d+) -->\s*")


def plain(markdown: str, keep_code: bool = True) -> str:
    """Code is kept as it stands. Blank lines and runs of spaces are dropped."""
    pieces, start, opener = [], 0, ""
    for fence in _FENCE.finditer(markdown) if "```" in markdown or "~~~" in markdown else ():
        if opener and not fence[1].startswith(opener):
            continue
        between = markdown[start : fence.start()]
        pieces.append(between * keep_code if opener else _prose(between))
        start, opener = fence.end(), "" if opener else fence[1]
    pieces.append(markdown[start:] * keep_code if opener else _prose(markdown[start:]))
    lines = (" ".join(line.split()) for line in "\n".join(pieces).split("\n"))
    return "\n".join(filter(None, lines))


def plain_line(markdown: str) -> str:
    """A heading or a table cell."""
    return " ".join(_MARKUP.sub(_visible, markdown).split())


def _prose(markdown: str) -> str:
    return _MARKUP.sub(_visible, _LINE_MARKUP.sub("\n", f"\n{markdown}"))


def _visible(markup: re.Match[str]) -> str:
    if kept := markup["escaped"] or markup["code"]:
        return kept
    match markup.lastgroup:
        case "label" | "alt" as group:
            return _MARKUP.sub(_visible, markup[group])
        case "entity":
            return html.unescape(markup[0])
        case "tag" if _BREAKING_TAG.match(markup[0]):
            return " "
    return ""
