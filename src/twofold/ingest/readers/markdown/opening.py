"""Finds `groups` that an author typed at the top of a page, but outside its fields.

The opening of a page is all that stands before its first paragraph of prose. A `groups` key there was probably meant to
restrict the page, so the page is withheld. Further down it is text, and in code it never counts. Every format is
checked here, as markdown.
"""

import re
from collections.abc import Iterable, Iterator

from twofold.ingest.readers.front_matter import BrokenFrontMatter
from twofold.ingest.readers.markdown.visible import Part, parts_of

_MAY_HAVE_KEY = re.compile(r"groups\W{0,9}[:=：]", re.I)
# Neither an empty list nor a list of records names a group.
_KEY = r"""["']?groups["']?[ \t]*+[:=：](?!\s*+(?:\[\s*+[\]{]|- \w++:))"""
_KEY_IN_LINE = re.compile(rf"[ \t\ufeff{{:+#@%-]{{0,20}}+{_KEY}", re.I)
_KEY_IN_COMMENT = re.compile(rf"""(?:^|[,;{{(#%*"]|<!--)[ \t:@-]{{0,20}}+{_KEY}""", re.I | re.M)
_KEY_IN_SCRIPT = re.compile(rf"""(?<![\w.-]){_KEY}[\s\[]*+["']""", re.I)

_FENCED_CODE = re.compile(r"```.*?(?:```|\Z)", re.S)
# These elements hold code, a heading or navigation, and so neither fields nor prose.
_SKIPPED_ELEMENT = re.compile(
    r"<(pre|code|script|style|textarea|title|h[1-6]|nav|aside|ul|ol|dl|table|label)[\s>].*?(?:</\1\s*+>|\Z)",
    re.I | re.S,
)
_LINE_BREAK_TAG = re.compile(r"<br\s*+/?>\n?|</?(?:p|div|body|main|section|article)\b[^<>]*+>", re.I)
_TAG_OR_IMAGE = re.compile(r"<[!?/]?[A-Za-z][^<>]*+>|\{%[^{}]*+\}|\{\{[^{}]*+\}\}|\[?!\[[^\n\[\]]*+\]\S*+")
_RULE_OR_HEADING = re.compile(r"[ \t]*+(?:([^\w\s])\1++\w{0,4}|[—–]|#{1,6} .*+)[ \t]*+")
_UNDERLINE = re.compile(r"""([-=~^"*+#])\1++[ \t]*+""")
_SCRIPT = re.compile(r"""\s*+(?:import\s|export\s|\{\s*+["'\w])""")
_FIELD = re.compile(r"""[ \t\ufeff:]*+["']?[\w$][\w.$-]*+(?: \w++)?["']?[ \t]*+[:=：](?P<value>.*+)""")
_LIST_ITEM_OR_TABLE_ROW = re.compile(r"[ \t]*+(?:[-*+] |\d{1,9}[.)] |\|)")
_FOUR_WORDS = re.compile(r"\s*+(?:[\w'’-]++ ){3}\w")
_SENTENCE_END = re.compile(r"""\w[^\w\s]{0,3}[.!?:…。！？：।؟][^\w\s]{0,3}\s*+$|\w \w++[.!?] |\w[。！？]""")
# A title that is not marked as a heading is shorter than this. The first line of a wrapped paragraph is longer.
_LONGEST_TITLE = 60


def check_opening(parts: Iterable[Part]) -> None:
    """Raises BrokenFrontMatter if `groups` stands in the opening. Takes the text below any front matter."""
    if _has_groups_in_opening(parts):
        raise BrokenFrontMatter.in_doubt(
            "groups stands above its first paragraph, but not in its front matter. "
            "Move it between two --- lines at the very top, or if it is an example, mark it as code"
        )


def check_converted_opening(markdown: str) -> None:
    """As `check_opening`, for the markdown made from a format that has no front matter, such as PDF."""
    if _MAY_HAVE_KEY.search(markdown) and _has_groups_in_opening(parts_of(markdown)):
        raise BrokenFrontMatter.in_doubt(
            "it opens with a groups line, which this format cannot carry. Delete the line, and use --group"
        )


def _has_groups_in_opening(parts: Iterable[Part]) -> bool:
    text = "".join(map(_text_to_check, parts))
    if not _MAY_HAVE_KEY.search(text):
        return False
    for lines in _paragraphs(_without_markup(text)):
        paragraph = "\n".join(lines)
        if _SCRIPT.match(paragraph):
            if _KEY_IN_SCRIPT.search(paragraph) or _KEY_IN_LINE.match(paragraph):
                return True
            continue
        is_header, line_start = _is_header(lines), 0
        for line in lines:
            if not is_header and _is_prose(line):
                return False
            if _KEY_IN_LINE.match(paragraph, line_start):
                return True
            line_start += len(line) + 1
    return False


def _text_to_check(part: Part) -> str:
    """Code loses its content. A comment becomes a `groups` line if it has that key, and otherwise nothing."""
    if part.kind == "code":
        return "\n\n" if part.text.endswith("\n") else "`code`"
    if part.kind in ("comment", "unclosed"):
        return "\n\ngroups: name\n\n" if _KEY_IN_COMMENT.search(_FENCED_CODE.sub("", part.text)) else ""
    return part.text


def _without_markup(text: str) -> str:
    # Markdown that was converted from another format has backslash escapes.
    text = re.sub(r"\r|\\(?=[-+\[\]_])", "", text)
    text = _SKIPPED_ELEMENT.sub("\n\n", text)
    return _TAG_OR_IMAGE.sub("", _LINE_BREAK_TAG.sub("\n", text))


def _paragraphs(text: str) -> Iterator[list[str]]:
    """The lines of each paragraph. Headings and horizontal rules end a paragraph, and are dropped."""
    lines: list[str] = []
    for line in [*text.split("\n"), ""]:
        if line.strip() and not _RULE_OR_HEADING.fullmatch(line):
            lines.append(line)
            continue
        # A short run of dashes may close front matter that was never opened, so it does not make a heading.
        is_heading = len(lines) == 1 and _UNDERLINE.fullmatch(line) and (line[0] == "=" or len(line) >= len(lines[0]))
        if lines and not is_heading:
            yield lines
        lines = []


def _is_header(lines: list[str]) -> bool:
    """Whether a paragraph is made of `key: value` fields, whose values may be sentences or lists."""
    if not _FIELD.match(lines[0]):
        return False
    return not _is_prose(lines[0]) or any(_FIELD.match(line) for line in lines[1:])


def _is_prose(line: str) -> bool:
    line = line.strip()
    if field := _FIELD.match(line):
        # "Note: this is a sentence" and "For example:" only look like fields.
        is_lead_in = not field["value"] and " " in line.rstrip(":： ")
        return line[0].isupper() and bool(is_lead_in or _FOUR_WORDS.match(field["value"]))
    return len(line) > _LONGEST_TITLE or bool(_LIST_ITEM_OR_TABLE_ROW.match(line) or _SENTENCE_END.search(line))
