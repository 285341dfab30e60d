"""Refuses a page with `groups` typed outside its front matter. One that only talks about groups is accepted."""

import re
from collections.abc import Iterable

from twofold.ingest.readers.front_matter import BrokenFrontMatter
from twofold.ingest.readers.markdown.visible import Part, parts_of

_KEY = r"""["']?(?P<key>(?i:groups))["']?[ \t]*+[:=：]"""
_WORD = r"[\w@#][\w@#/&+-]*+(?:[.:][\w@/&+-]++)*+"
_NAME = rf"""(?:"[^"\n]*+"|'[^'\n]*+'|{_WORD}(?:[ ]{_WORD}){{0,2}}+)"""
_LIST = rf"\[\s*+{_NAME}(?:\s*+,\s*+{_NAME})*+[\s,]*+\]"
_END = r"[ \t,;]*+(?:\#.*+)?$"
_NAMES = re.compile(
    rf"""[ \t]*+(?:(?P<list>\s*+{_LIST}){_END} | (?P<line>{_NAME}(?:[ ]*+[,;][ ]*+{_NAME})*+){_END}
    | (?P<items>(?:\n[ \t]*+-[ ]++{_NAME}{_END})++))""",
    re.VERBOSE | re.M,
)
_GROUPS_LINE = re.compile(rf"^(?P<lead>[ \t\ufeff{{:+#@%-]{{0,20}}+){_KEY}", re.M)
_IN_SCRIPT = re.compile(rf"""(?<![\w.-]){_KEY}\s*+(?:{_LIST}|["'])""")
_IN_COMMENT = re.compile(rf"(?:^|[,;{{])[ \t:@-]*+{_KEY}", re.M)
_SCRIPT = re.compile(r"""\s*+(?:export\s|\{\s*+["'\w]++\s*+:)""")
_RULE = re.compile(r"[ \t]*+(?:[-+;—–]{3,}+\w{0,4}|--|[—–]++)[ \t]*+")
_FIELD = re.compile(r"""[ \t\ufeff:]*+["']?[\w.$-]++(?: \w++)?["']?[ \t]*+[:=：]""")
_CONTINUED = re.compile(r"[ \t#\]-]|$")
_HEADING = re.compile(r"#{1,6} .*+\n?|.++\n(?:=++|-++)[ \t]*+(?:\n|$)")
_RECORDS = re.compile(r"\s*+- \w++:")
_MOST_OPENING_BLOCKS = 20


def refuse_stray_groups(parts: Iterable[Part]) -> None:
    """Takes the text below any front matter. Code is never looked at."""
    prose = []
    for kind, text in parts:
        if kind in ("comment", "unclosed"):
            refuse_commented_groups(text)
        else:
            prose.append(text if kind != "code" else "\n\n`code`\n\n" if text.endswith("\n") else "`code`")
    # Markdown that was converted from another format has backslash escapes.
    text = re.sub(r"\r|\\(?=[-+\[_])", "", "".join(prose))
    blocks = [block for block in re.split(r"\n(?:[ \t]*+\n)++", text.strip()) if block]
    if _in_opening(blocks) or any(map(_stands_alone, blocks)) or is_between_rules(text):
        raise BrokenFrontMatter.in_doubt(
            "groups must stand in the front matter, between two --- lines at the very top. "
            "Move it there, or if it is an example, mark it as code"
        )


def refuse_typed_groups(markdown: str) -> None:
    """For a format that has no front matter."""
    if re.search("groups", markdown, re.I):
        try:
            refuse_stray_groups(parts_of(markdown))
        except BrokenFrontMatter:
            cause = "its text has a groups line, which this format cannot carry. Delete the line, and use --group"
            raise BrokenFrontMatter.in_doubt(cause) from None


def refuse_commented_groups(comment: str) -> None:
    text = re.sub(r"\A(?:<!--|%%|\{#|\{\s*/\*|\[.*?\]: *\S+ +.)|(?:-->|%%|#\}|\*/\s*\}|\))\Z", "", comment)
    text = re.sub(r"(?s)```.*?(?:```|\Z)", "", text)
    found = _IN_COMMENT.finditer(text)
    if any(_gives_names(text, key) for key in found) or (_SCRIPT.match(text) and _IN_SCRIPT.search(text)):
        raise BrokenFrontMatter.in_doubt("groups stands in a comment. Move it to the front matter, or delete it")


def is_between_rules(text: str) -> bool:
    """Whether `groups` stands in what looks like front matter, wherever that is."""
    is_open = has_groups = False
    for line in text.split("\n"):
        if _RULE.fullmatch(line) or line == "...":
            if has_groups:
                return True
            is_open = True
        elif is_open and (_FIELD.match(line) or _CONTINUED.match(line)):
            key = _GROUPS_LINE.match(line)
            has_groups = has_groups or bool(key and _is_field(line, key))
        else:
            is_open = has_groups = False
    return False


def _is_field(line: str, key: re.Match[str]) -> bool:
    return not key["lead"].strip() and (not line[key.end() :].strip() or _gives_names(line, key))


def _gives_names(text: str, key: re.Match[str]) -> bool:
    """ "Groups:" with a capital also starts a title, a sentence or a list, so its value must look more like names."""
    names = _NAMES.match(text, key.end())
    if not names or names["list"] or key["key"] != "Groups":
        return bool(names) and not re.search(r"\b(?:a|an|the|of|are|is) ", names[0] if names else "")
    return bool(names["line"]) and not re.search(r"[^\s,;] [a-z]", names["line"])


def _in_opening(blocks: list[str]) -> bool:
    """The opening runs to the first paragraph of ordinary text, or the second heading."""
    headings = 0
    for block in blocks[:_MOST_OPENING_BLOCKS]:
        if (heading := _HEADING.match(block)) and not block.startswith("groups"):
            block, headings = block[heading.end() :], headings + 1
        if headings > 1:
            break
        lines = block.split("\n")
        fields = sum(bool(_FIELD.match(line)) for line in lines)
        for key in _GROUPS_LINE.finditer(block):
            if re.search(r"# ", key["lead"]) or _RECORDS.match(block, key.end()):
                continue
            is_header = not headings and (key["key"] == "groups" or (fields > 1 and _FIELD.match(block)))
            # A wrapped sentence may start a line with it, and a list of fields may have it as an item.
            is_text = key["lead"].strip() == "-" or (key.start() > 0 and block[0].isalpha() and not _FIELD.match(block))
            if is_header or (not is_text and _gives_names(block, key)):
                return True
        if block and not (fields or _RULE.fullmatch(lines[0]) or re.match(r"import |export |[<{]|\[?!\[", block)):
            break
    return False


def _stands_alone(block: str) -> bool:
    """Anywhere in a page: JSON or an MDX export with groups, or a paragraph that says nothing else."""
    if _SCRIPT.match(block):
        return bool(_IN_SCRIPT.search(block))
    key = _GROUPS_LINE.match(block)
    if not key or key["lead"] not in ("", ":") or not (names := _NAMES.fullmatch(block, key.end())):
        return False
    return bool(names["list"]) or (key["key"] == "groups" and _gives_names(block, key))
