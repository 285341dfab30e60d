"""Markdown as a reader sees it: no link targets, tags or escapes. This is what both legs index."""

import html
import re
from collections.abc import Iterator

_TAGS = (
    "a|abbr|b|blockquote|br|caption|center|code|col|colgroup|dd|del|details|div|dl|dt|em|figcaption|figure|font|h[1-6]"
    "|hr|i|iframe|img|ins|kbd|li|mark|nobr|ol|p|pre|s|samp|small|span|strike|strong|sub|summary|sup|table|tbody|td|tfoot|th"
    "|thead|tr|tt|u|ul|var|aside|button|cite|dfn|picture|wbr|BR|TABLE|TBODY|TD|TH|THEAD|TR"
)
_TARGET = r"\((?:[^()\n]|\([^()\n]*+\))*+\)"
_LABEL = r"(?:\\.|[^\[\]\\]|\[[^\[\]\n]{0,200}+\]){0,500}+"
# Every repeat is bounded, or ends where its pattern could start again, so that time stays linear.
# Every branch opens with a literal, which is many times quicker to look for.
# Some sites escape all punctuation, so one match takes all the escapes up to the next markup or the end of the line.
_AS_WRITTEN = r"""
      \\(?P<escaped>[!-/:-@\[-`{-~](?:[^\\`!\[<&*_\n]*+\\[!-/:-@\[\]-`{-~])*+)
    | `(?<!``)(?P<second>`?+)(?P<code>[^\n]{1,500}?)(?<!`)`(?P=second)(?!`)
"""
INLINE_MARKUP = rf"""{_AS_WRITTEN}
    | !\[(?P<alt>{_LABEL})\]{_TARGET}
    | \[(?P<label>{_LABEL})\]{_TARGET}
    | <(?P<tag>/?(?:{_TAGS})(?:\s[^<>]{{0,1000}}+)?/?>)
    | <!--(?:(?!<!--|-->)(?s:.))*+-->
    | &(?P<entity>(?:\w{{2,8}}|\#\w{{2,7}});)
"""
_MARKUP = re.compile(rf"{INLINE_MARKUP} | \*\*+", re.VERBOSE)
_ANY_TAG = re.compile(rf"</?(?:{_TAGS})[\s/>]")
_HTML = re.compile(
    rf"""{_AS_WRITTEN}
    | <a\s(?>[^<>]{{0,1000}}?\bhref=["'])(?P<target>[^"'<>\s]++)[^<>]{{0,1000}}+>(?P<label>[^<\n]{{1,500}}+)</a>
    | <img\s(?>[^<>]{{0,1000}}?\balt=")(?P<alt>[^"<>]*+)[^<>]{{0,1000}}+>
    | </?(?P<name>{_TAGS})(?:\s[^<>]{{0,1000}}+)?/?>
    | \n(?P<indented>(?<=\n\n)(?:(?:\ {{4}}|\t).*+\n?)++)
    """,
    re.VERBOSE,
)
# Without these, a table's cells would run together, 10<sup>3</sup> would be 103, and struck text would stand.
_MEANINGFUL_TAGS = frozenset(["table", "tr", "th", "td", "sub", "sup", "del", "s", "strike"])
_BLANK_LINES = re.compile(r"\n(?:[ \t]*+\n){2,}+")
_LINE_MARKUP = re.compile(r"\n[ \t]*+(?:\#{1,6}[ \t]|(?:>[ \t]?)+|[-|:= \t]{3,}+$|\[[^\]\n]{1,200}\]:\s\S++$)", re.M)
_FENCE = re.compile(r"\n[ \t>]*+(`{3,}+(?=[^`\n]*$)|~{3,}+).*$", re.M)
_BREAKING_TAG = re.compile(r"</?(?:br|dd|div|dt|h\d|li|p|td|th|tr)\b", re.I)
TRAILING_ANCHOR = re.compile(r"\{\s?#[^{}]*\}\s*$")
PAGE_BREAK = re.compile(r"<!-- page (\d+) -->\s*")
# Stands where a site's generator would put in another file. As a comment, it is neither searched nor embedded.
MISSING_INCLUDE = "<!-- included file not indexed -->"


def plain(markdown: str, keep_code: bool = True) -> str:
    """Code is kept as it stands. Blank lines and runs of spaces are dropped."""
    if _may_have_fences(markdown):
        kept = [(text, is_code) for text, is_code, _ in between_fences(markdown) if keep_code or not is_code]
        shown = "\n".join([text if is_code else _prose(text) for text, is_code in kept])
    else:
        shown = _prose(markdown)
    lines = map(" ".join, map(str.split, shown.split("\n")))
    return "\n".join(filter(None, lines))


def without_html(markdown: str) -> str:
    """Still markdown, but without the tags that only lay a page out. Code is kept as it stands."""
    if not _ANY_TAG.search(markdown):
        return markdown
    return "".join(
        (text if is_code else _BLANK_LINES.sub("\n\n", _HTML.sub(_as_markdown, text))) + fence
        for text, is_code, fence in between_fences(markdown)
    )


def between_fences(markdown: str) -> Iterator[tuple[str, bool, str]]:
    """Each stretch of text, whether it is code, and the fence that ends it."""
    start, opener = 0, ""
    # The added line break lets the first line match. It also makes a match's start that of its line in `markdown`.
    for fence in _FENCE.finditer(f"\n{markdown}") if _may_have_fences(markdown) else ():
        if opener and not fence[1].startswith(opener):
            continue
        yield markdown[start : fence.start()], bool(opener), fence[0][1:]
        start = fence.end() - 1
        opener = "" if opener else fence[1]
    yield markdown[start:], bool(opener), ""


def _may_have_fences(markdown: str) -> bool:
    return "```" in markdown or "~~~" in markdown


def _as_markdown(markup: re.Match[str]) -> str:
    match markup.lastgroup:
        case "label":
            return f"[{markup['label']}]({markup['target']})"
        case "alt":
            return markup["alt"]
        case "name" if markup["name"] == "code":
            return "`"
        case "name" if markup["name"].lower() not in _MEANINGFUL_TAGS:
            return " " if _BREAKING_TAG.match(markup[0]) else ""
    return markup[0]


def plain_line(markdown: str) -> str:
    """The plain text of a single line, such as a row of a table."""
    return " ".join(_MARKUP.sub(visible, markdown).split())


def _prose(markdown: str) -> str:
    return _MARKUP.sub(visible, _LINE_MARKUP.sub("\n", f"\n{markdown}"))


def visible(markup: re.Match[str]) -> str:
    """For a pattern that extends `INLINE_MARKUP`. The last group of a branch that it adds is the text to keep."""
    if escaped := markup["escaped"]:
        return escaped[0] + escaped[1:].replace("\\", "")  # Only the first may be an escaped backslash.
    if code := markup["code"]:
        return code
    match markup.lastgroup:
        case "entity":
            return html.unescape(markup[0])
        case "tag":
            return " " if _BREAKING_TAG.match(markup[0]) else ""
        case str(group):
            return markup.re.sub(visible, markup[group])
    return ""
