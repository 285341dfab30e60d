"""Finds struck-out text in markdown, so that it is never shown as if it still held.

A struck phrase stays, as `~~phrase~~`: it may name what its heading or table row is about, such as a retired setting.
A longer passage is dropped, since the end of a chunk could separate it from its marks.
"""

import re
from collections.abc import Iterator

from twofold.text.plain import between_fences

STRIKING_TAGS = ("del", "s", "strike")
# What an element's inline style, or one of its classes, says when it is drawn with a line through it.
STRIKING_STYLE = r"""(?i:text-?decoration(?:-?line)?\s*+:[^;<>]{0,60}?line-through)"""
STRIKING_CLASSES = ("line-through", "text-decoration-line-through", "strike", "strikethrough")
_LONGEST_PHRASE = 120

_CODE_SPAN = r"``[^\n]{1,500}?``|`[^`\n]{1,500}+`"
# As in GitHub's markdown, marks touch the text between them and stay within one paragraph, list item or table cell.
# So neither `~~5 min or ~~10 min` nor `~~5 min (~~300 s)` is struck.
TILDES = rf"""~~(?<!~~~)(?=[^\s~])
    (?:\\.|{_CODE_SPAN}|[^~\n|]|(?<!\s)\||\|(?!\s)|~(?!~)|\n(?![ \t>]*+(?:\n|[-*+\#|][ ]|\d{{1,9}}[.)][ ]))){{1,20000}}+
    (?:(?<=\w)~~|(?<=\S)~~(?![A-Za-z0-9]))(?!~)"""
_STRUCK_PHRASE = re.compile(TILDES, re.VERBOSE)
_CLOSING_TAG = re.compile(r"</(?i:del|s)\s*>")
_TOKEN = re.compile(
    rf"""\\. | {_CODE_SPAN} | <(?P<code>pre|code)[\s>](?:(?!</?(?P=code)[\s>])(?s:.))*+</(?P=code)>
    | https?://[^\s<>()~]++(?:~++[\w/][^\s<>()~]*+)*+
    | \{{~~(?P<replaced>[^~{{}}]*+)~>(?P<replacement>[^~{{}}]*+)~~\}}
    | \{{(?<!\{{\{{)--(?P<deleted>(?:(?!--\}})[^{{}}])++)--\}}
    | (?P<tildes>{TILDES})
    | <(?P<closes>/)?(?P<name>[A-Za-z][A-Za-z0-9]*+)(?P<attributes>\s[^<>]{{0,2000}}+)?>""",
    re.VERBOSE,
)
_TOKEN_OR_INDENTED_CODE = re.compile(rf"\n(?<=\n\n)(?:(?:[ ]{{4}}|\t).*+\n?)++ | {_TOKEN.pattern}", re.VERBOSE)
_STRIKING_ATTRIBUTES = re.compile(
    rf"""{STRIKING_STYLE}|\bclass(?:Name)?=["'](?:[^"']*\s)?(?:{"|".join(STRIKING_CLASSES)})["'\s]"""
)
_BLOCK_TAG = re.compile(r"</?(?:p|div|h[1-6]|li|[ou]l|table|t[dhr]|blockquote)\b", re.I)
# The tags of these elements stay, so that a table keeps its columns and a heading stays one.
_STRUCTURAL = re.compile(r"t[dh]|li|h[1-6]|p", re.I)

# Where a struck span starts and ends, its struck text, and the markdown to write before and after that text.
_Span = tuple[int, int, str, str, str]


def with_struck_marked(markdown: str, may_have_indented_code: bool = True) -> str:
    """Writes each struck phrase between `~~`, however it was struck, and drops longer struck passages."""
    if not _may_be_struck(markdown):
        return markdown
    pieces, done = [], 0
    spans = _spans(markdown, _TOKEN_OR_INDENTED_CODE if may_have_indented_code else _TOKEN)
    for start, end, text, before, after in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start < done:  # It is within the span before it.
            continue
        is_phrase = len(text) <= _LONGEST_PHRASE and "\n" not in text.strip() and not _BLOCK_TAG.search(text)
        shown = marked(text, following=(after or markdown[end : end + 1])[:1]) if is_phrase else ""
        pieces += [markdown[done:start], before, shown, after]
        done = end
    return "".join([*pieces, markdown[done:]])


def marked(text: str, following: str) -> str:
    """The text between `~~`. `following` is the next character, which decides whether the closing mark needs a gap."""
    words = re.sub(r"(?<!\\)~~", "", text).strip()
    if not words:
        return " " if text else ""
    if words.startswith("~"):
        words = f"\\{words}"
    if words.endswith("~") and not words.endswith("\\~"):
        words = f"{words[:-1]}&#126;"
    needs_gap = text[-1].isspace() or (following.isalnum() and not words[-1].isalnum())
    return (" " if text[0].isspace() else "") + f"~~{words}~~" + (" " if needs_gap else "")


def struck_phrases(markdown: str) -> list[tuple[int, int]]:
    """Where each `~~phrase~~` starts and ends."""
    return [phrase.span() for phrase in _STRUCK_PHRASE.finditer(markdown)]


def safe_cut(markdown: str, at: int) -> int:
    """Moves a cut that falls within a struck phrase to its start, so that the phrase keeps both marks."""
    return next((start for start, end in struck_phrases(markdown) if start < at < end), at)


def _may_be_struck(markdown: str) -> bool:
    """All text passes through here, and these separate searches are many times as fast as one pattern."""
    return (
        "~~" in markdown
        or "{--" in markdown
        or "line-through" in markdown
        or ("<" in markdown and ("strike" in markdown.lower() or bool(_CLOSING_TAG.search(markdown))))
    )


def _spans(markdown: str, tokens: re.Pattern[str]) -> Iterator[_Span]:
    """A tag that is never closed strikes nothing, as in the placeholder `--timeout <s>`."""
    open_tags: dict[str, list[re.Match[str]]] = {}
    for token in _outside_fences(markdown, tokens):
        if token["tildes"]:
            yield *token.span(), token[0][2:-2], "", ""
        elif token["deleted"] or token["replaced"]:  # CriticMarkup.
            yield *token.span(), token["deleted"] or token["replaced"], "", token["replacement"] or ""
        elif token["name"]:
            name = token["name"].lower()
            if not token["closes"]:
                open_tags.setdefault(name, []).append(token)
            elif open_tags.get(name):
                opener = open_tags[name].pop()
                if name in STRIKING_TAGS or _STRIKING_ATTRIBUTES.search(opener["attributes"] or ""):
                    tags = (opener[0], token[0]) if _STRUCTURAL.fullmatch(name) else ("", "")
                    yield opener.start(), token.end(), markdown[opener.end() : token.start()], *tags


def _outside_fences(markdown: str, tokens: re.Pattern[str]) -> Iterator[re.Match[str]]:
    start = 0
    for text, is_code, fence in between_fences(markdown):
        if not is_code:
            yield from tokens.finditer(markdown, start, start + len(text))
        start += len(text) + len(fence)
