"""Syntax within a line: attribute lists, icons, MyST roles, wiki links and links by reference."""

import re
from collections import Counter

from twofold.ingest.readers.markdown.site.source import BREAK, INLINE_INCLUDE, TOKEN, Source, fills_line
from twofold.text.attributes import ATTRIBUTE_LIST, PAIR, id_in

# Kramdown puts a heading's attributes on the next line.
_HEADING = re.compile(
    rf"""^(?P<heading>[ \t>]*+\#{{1,6}}[ \t].*?|(?=.++\n[=-]{{2,}}+$).+?)
    (?:\\|\n)?(?P<list>{ATTRIBUTE_LIST})[ \t]*+$""",
    re.VERBOSE | re.M,
)
# Amid a sentence, braces may be text.
_ATTRIBUTES = re.compile(
    rf"""(?=\{{)(?<!\\)(?: (?=\{{:){ATTRIBUTE_LIST} | \{{:(?::[\w/ ="]*+|/\w*+|[ ]?\.?no_toc[ ]?)\}}
    | (?<=[)\]*_:\ufdd2])(?:{ATTRIBUTE_LIST}|\{{(?:[ ]*+{PAIR}){{1,20}}+[ ]*+\}})
    | (?<!\S){ATTRIBUTE_LIST}(?=[ \t]*+$) )""",
    re.VERBOSE | re.M,
)
_MAY_HAVE_ATTRIBUTES = re.compile(rf"\{{[ ]?(?:[:.#]|{PAIR})")
ICON = re.compile(r":(?:material|fontawesome|octicons|simple|lucide)-[\w-]++:[ ]?")
_ROLE = re.compile(rf"\{{(?<![\w$/]\{{)[a-z][\w:+-]*+\}}({TOKEN})")
_WIKI_LINK = re.compile(
    r"(?<![\\\w\]\[])(!?)\[\[([^\W\d_][^\[\]|\n\\]*+|[#\d][^\[\]|\n\\,]*+)(?:\\?\|([^\[\]\n]++))?\]\](?![(\]])"
)
_ATTACHMENT = re.compile(r"\.(?!md)(?:\w{2,4}|canvas|excalidraw)$", re.I)
_DEFINITION = re.compile(
    r"""^[ \t>]*+\[(?P<name>[^\[\]\n^][^\[\]\n]*+)\]:[ \t]*+\n?[ \t>]*+(?P<target><[^<>\n]*+>|\S++)
    (?:[ \t]*+(?:\n[ \t]++)?(?:"[^"\n]*+"|'[^'\n]*+'|\([^()\n]*+\)))?[ \t]*+(?:\n|\Z)""",
    re.VERBOSE | re.M,
)
_REFERENCE = re.compile(r"(?<!\\)\[((?:[^\[\]]|\[[^\[\]]*+\](?:\([^()\s]*+\))?){1,300}+)\](?:\[([^\[\]]*+)\]|(?!\())")
_LONGEST_TARGET = 300


def without_inline_syntax(text: str, source: Source) -> str:
    def heading(found: re.Match[str]) -> str:
        name = id_in(found["list"])
        return found["heading"].rstrip() + (" " + source.mask(f"{{#{name}}}") if name else "")

    def role(found: re.Match[str]) -> str:
        titled = re.fullmatch(r"`+(.+)\s<[^<>]+>`+", source.unmasked(found[1]), re.S)
        return titled[1] if titled else found[1]

    def wiki_link(found: re.Match[str]) -> str:
        embeds, target, words = found.groups()
        if embeds:
            is_include = not _ATTACHMENT.search(target.partition("#")[0].strip())
            source.includes += is_include
            if is_include and not words and fills_line(found):
                return source.missing_include()
            return (words if words and not words[0].isdigit() else "") + INLINE_INCLUDE * is_include
        if re.fullmatch(r"[a-z_:|.]+|[\d ]+", found[0][2:-2]):  # As in C++, TOML or a command's synopsis.
            return found[0]
        return words or target.strip("#").replace("#", " > ")

    if "{" in text:
        text = _ATTRIBUTES.sub("", _HEADING.sub(heading, text)) if _MAY_HAVE_ATTRIBUTES.search(text) else text
        text = _ROLE.sub(role, text)
    text = ICON.sub("", text)
    text = _WIKI_LINK.sub(wiki_link, text) if "[[" in text else text
    return _with_inline_links(text, source) if "]:" in text else text


def _with_inline_links(text: str, source: Source) -> str:
    """A link's definition is seldom in the same chunk, where it would be of use."""
    targets: dict[str, str] = {}
    mentions = Counter(re.findall(r"\[([^\[\]]++)\]", text))

    def key(name: str) -> str:
        return " ".join(source.unmasked(name).replace(">", " ").casefold().split())

    def define(found: re.Match[str]) -> str:
        if not re.search(r"[/#.:]", found["target"]) and mentions[found["name"]] < 2:
            return found[0]  # As in `[Enter]: confirms`.
        targets.setdefault(key(found["name"]), found["target"])
        return BREAK + "\n"

    def link(found: re.Match[str]) -> str:
        if not (target := targets.get(key(found[2] or found[1]))):
            return found[0]
        return f"[{found[1]}]({target if len(target) <= _LONGEST_TARGET else ''})"

    rest = _DEFINITION.sub(define, text)
    return _REFERENCE.sub(link, rest) if targets else rest
