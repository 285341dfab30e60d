"""Components, shortcodes and template tags. Each has a name and arguments, and gives way to the words among those."""

import re
from collections import deque

from twofold.ingest.readers import writing
from twofold.ingest.readers.markdown.site.arguments import BRACES, TITLE, arguments_of, is_for_reader
from twofold.ingest.readers.markdown.site.scripts import front_matter_value
from twofold.ingest.readers.markdown.site.source import BREAK, INLINE_INCLUDE, ITEM, Source, label

# No tag runs past the start of the next, which keeps the time linear.
_TAG = re.compile(
    rf"""(?=[{{<])(?<!\\)(?:
      \{{\{{[<%]\s*+(?P<shortcode>/?\s*+\w[\w./-]*+)(?P<shortcode_arguments>(?:(?!\{{\{{[<%]|[>%]\}}\}}).)*+)[>%]\}}\}}
    | \{{%[-+]?\s*+(?P<liquid>/?[A-Za-z_][\w-]*+|(?=[$\#.]))(?P<liquid_arguments>(?:(?!\{{%|-?%\}}).)*+)-?%\}}
    | <(?P<element>/?(?:[A-Za-z][\w.-]*+|(?=>)))
      (?P<element_arguments>\s(?:[^<>{{"']++|"[^"]{{0,5000}}+"|'[^']{{0,5000}}+'|{BRACES}){{0,200}}+|/|)> )""",
    re.VERBOSE | re.S,
)
# HTML that only arranges or styles its text. Tables, links, images and the rest say more, and stay.
BLOCK_HTML = "div|section|main|footer|center|figure|figcaption|details|summary|button|iframe|head|meta|link|template"
INLINE_HTML = "span|font|small|abbr|dfn"
_BLOCK_HTML, _INLINE_HTML = set(BLOCK_HTML.split("|")), set(INLINE_HTML.split("|"))
_EXPLAINED = re.compile(r"""<(abbr|dfn)\s++title=(["'])((?:(?!\2)[^<>])*+)\2\s*+>((?:(?!</?\1).){1,200}+)</\1>""")
_INCLUDE = re.compile(r"include|read-?file|partial|snippet|excerpt|embed-?code|code[_-]sample|^render$|^import", re.I)
_LINK = {"ref", "relref", "link", "post_url", "url"}
_CONTROL = re.compile(r"(?:els?e?)?if.*|else|unless|case|when|for|assign|set|capture|with|block|macro|extends|cycle")
_TAB = re.compile(r"tab(?:-?item|-?panel)?$", re.I)
_GROUP = re.compile(r"tabs|pane$|group|set$|icon", re.I)
# Where nothing is called a title, one of these is shown as such.
_NAMING = ("name", "value", "term_id", "path", "query", "body", "param")
_LEAD = re.compile(rf"[ \t>]*+(?:{ITEM})*+")
_HEADING = re.compile(r"[ \t>]*+#{1,6}[ \t]")
_CELL_END = re.compile(r"[ ]*+\|")
_LINE_END = re.compile(r"[ \t]*+(?:\n|\Z|\{\{[<%]|\{%|</?[A-Z])")


def without_tags(text: str, source: Source, imported: dict[str, str]) -> str:
    """`imported` has the file of each name that the page imports."""
    return _Tags(_EXPLAINED.sub(r"\4 (\3)", text), source, imported).replaced()


class _Tags:
    def __init__(self, text: str, source: Source, imported: dict[str, str]) -> None:
        self._text, self._source, self._imported = text, source, imported
        self._tags = list(_TAG.finditer(text))
        # No component has a string without a key, as the blocks of a web server's configuration do.
        foreign = {_name(tag) for tag in self._tags if re.match(r"""\s++["']""", tag["element_arguments"] or "")}
        self._closed = {_name(tag) for tag in self._tags if _closes(tag)} - foreign
        self._tab_labels: deque[str] = deque()

    def replaced(self) -> str:
        kept: list[str] = []
        done, opens_line, in_heading, below_heading = 0, True, False, ""
        for tag in filter(self._is_syntax, self._tags):
            before = self._text[done : tag.start()]
            if "\n" in before or not done:
                start = done + before.rfind("\n") + 1
                opens_line = bool(_LEAD.fullmatch(self._text, start, tag.start()))
                before, below_heading = before.replace("\n", f"{below_heading}\n", 1), ""
                in_heading = bool(_HEADING.match(self._text, start))
            else:
                opens_line = opens_line and not before.strip()
            done = tag.end()
            includes_before = self._source.includes
            words = self._replacement(tag, opens_line, (before or " ")[-1])
            is_unmarked_include = self._source.includes > includes_before and not words
            # An icon that fills a table's cell is often its answer, as `<Yes />` is.
            if (
                not words
                and before.rstrip(" ").endswith("|")
                and _CELL_END.match(self._text, done)
                and not _closes(tag)
            ):
                words = " ".join(_names(tag, arguments_of(tag[tag.lastindex or 0]), False)) or _name(tag)
                words *= not tag["liquid"] and _name(tag) not in self._closed
            # An anchor is made from a heading's own words, so a badge's go below it.
            if in_heading and tag["element"] and words.strip(BREAK + " "):
                words, below_heading = "", below_heading + BREAK + words
            opens_line = opens_line and (not words or words.endswith(BREAK))
            kept += [before, words, INLINE_INCLUDE * is_unmarked_include]
        return "".join(kept) + (self._text[done:] + "\n").replace("\n", f"{below_heading}\n", 1)[:-1]

    def _is_syntax(self, tag: re.Match[str]) -> bool:
        """`List<String>` and `<YOUR_KEY>` are text: nothing imports or closes them."""
        if tag["element"] is None:
            return True
        name = _name(tag)
        if name.partition(".")[0] in self._imported or (name in ("meta", "link") and "=" in tag[0]):
            return True
        if not name or name.isupper():
            return self._source.is_mdx and (name in self._closed or tag[0].endswith("/>"))
        may_be = name[0].isupper() or "-" in name or name in _BLOCK_HTML or name in _INLINE_HTML
        return may_be and (name in self._closed or tag[0].endswith("/>"))

    def _replacement(self, tag: re.Match[str], opens_line: bool, previous: str) -> str:
        name, text = _name(tag), tag[tag.lastindex or 0].removesuffix("/").strip()
        ends_line = bool(_LINE_END.match(self._text, tag.end()))
        is_pair = name in self._closed and not tag[0].endswith(("/>", "/%}", "/>}}", "/%}}"))
        is_element = tag["element"] is not None
        if is_element and name in _INLINE_HTML:
            return BREAK * (opens_line and ends_line)
        if is_element and name in _BLOCK_HTML:
            return BREAK if opens_line else " "
        if _closes(tag) or (tag["liquid"] and _CONTROL.fullmatch(name)):
            return BREAK if opens_line and ends_line else " " * bool(_TAB.search(name) or name[:3] in ("els", "eli"))
        if tag["liquid"] == "":  # Markdoc's annotations and variables.
            return f"{{{text}}}" if text[0] != "$" else front_matter_value(text, self._source)
        arguments = arguments_of(text)
        data = [paragraph for _, value, _ in arguments for paragraph in self._source.data.get(value, ())]
        arguments = [argument for argument in arguments if argument[1] not in self._source.data]
        if not is_element and not is_pair and len(arguments) == 1:
            if name in _LINK:
                return arguments[0][1]
            if name == "param":
                return front_matter_value(f"page.{arguments[0][1]}", self._source)
        is_include = bool(
            re.search(r"\.mdx?$", self._imported.get(name, "")) or (not is_pair and _INCLUDE.search(name))
        )
        self._source.includes += is_include
        if tag["liquid"]:  # There a value without quotes is a variable.
            arguments = [(key, value, is_string) for key, value, is_string in arguments if is_string or not key]
        shown = [(key, value) for key, value, is_string in arguments if is_for_reader(key, value, is_string)]
        titles = [value for key, value in shown if TITLE.fullmatch(key)]
        texts = [value for key, value in shown if not TITLE.fullmatch(key)]
        titles = self._titles(name, text, titles) or (
            [] if is_include or _GROUP.search(name) or (texts and not is_pair) else _names(tag, arguments, is_pair)
        )
        texts += [f"Default: {value}" for key, value, _ in arguments if key == "default" and not _TAB.search(name)]
        texts += data
        if opens_line and (is_pair or ends_line):
            texts = [" ".join(words.split()) + BREAK for words in texts]
            if is_include and not is_pair and not texts:
                texts.append(self._source.missing_include())
            return label(writing.escaped(" ".join(titles))) + "".join(texts)
        words = " ".join(" ".join(titles + texts).split())
        return " " * previous.isalnum() + words + " " * is_pair if words else ""

    def _titles(self, name: str, text: str, own: list[str]) -> list[str]:
        """A group of tabs may list the labels of them all."""
        if _GROUP.search(name) and (listed := re.search(r"\b(?:items|values|labels)=\{\s*+\[([^\]]*+)", text)):
            key = r"""label["']?:\s*+""" * ("label" in listed[1])
            self._tab_labels = deque(found[2] for found in re.finditer(rf"""{key}(["'])(.*?)\1""", listed[1]))
        elif _TAB.search(name) and self._tab_labels:
            listed_label = self._tab_labels.popleft()
            return own or [listed_label]
        return own


def _names(tag: re.Match[str], arguments: list[tuple[str, str, bool]], is_pair: bool) -> list[str]:
    """What stands in for a title: a name, or words without a key, as in `{{% tab "Linux" %}}`."""
    named = [
        value
        for naming in _NAMING + ("lang",) * bool(_TAB.search(_name(tag)))
        for key, value, _ in arguments
        if key == naming and value[:1] != "{"
    ]
    if named and (is_pair or not re.search("[/.]", named[0])):
        return named[:1]
    loose = [value for key, value, is_string in arguments if not key and (is_string or is_pair)]
    setting = r"true|false" if is_pair else r"true|false|\S*/\S*"
    return [] if tag["element"] else [value for value in loose if not re.fullmatch(setting, value[:200])]


def _closes(tag: re.Match[str]) -> bool:
    return (tag["shortcode"] or tag["liquid"] or tag["element"] or "")[:1] == "/" or (tag["liquid"] or "")[:3] == "end"


def _name(tag: re.Match[str]) -> str:
    name = tag["shortcode"] or tag["element"] or re.sub(r"^end[_-]?", "", tag["liquid"] or "")
    return name.lstrip("/").strip()
