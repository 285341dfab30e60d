"""Reads reStructuredText, by way of HTML. What only Sphinx understands keeps its text."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import Any

from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Parser

from twofold.errors import InvalidInput
from twofold.ingest.readers.access import take_groups, with_meta_tags
from twofold.ingest.readers.front_matter import BrokenFrontMatter, read_front_matter
from twofold.ingest.readers.html.content import drop_unseen
from twofold.ingest.readers.html.tree import meta_tags, parse, text_of
from twofold.ingest.readers.html_page import fragment_markdown
from twofold.ingest.readers.limits import LARGEST_RST, check_size
from twofold.ingest.readers.markdown.opening import check_opening
from twofold.ingest.readers.markdown.page import page_of
from twofold.ingest.readers.markdown.visible import DATA_STUB, LONG_DATA_URI, Part
from twofold.ingest.readers.reading import Reading
from twofold.ingest.readers.slips import FieldInDoubt, set_field
from twofold.text.decoding import decode
from twofold.text.plain import MISSING_INCLUDE

_LONGEST_LINE = 10_000  # This also stops substitutions that expand without end.
_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "embed_stylesheet": False,
    "report_level": 5,
    "halt_level": 5,
    "traceback": True,
    "auto_id_prefix": "id",  # As in Sphinx.
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "syntax_highlight": "none",
    "math_output": "LaTeX",
    "line_length_limit": _LONGEST_LINE,
}
_DIRECTIVE = re.compile(r"\s*\.\. +([\w:.+-]+?) ?::(.*)((?:\n[ \t]+:[\w-]+:.*)*)((?s:.*))")
# A comment, a directive or an indented block, with the indented lines that follow it.
_MARKUP_OR_INDENTED = re.compile(r"^((?:\.\.(?=\s)|[ \t]).*+(?:\n++[ \t].*+)*+)", re.M)
_COMMENT = re.compile(r"\.\.(?=\s)(?! ++(?:[\w:.+-]+? ?::|[_\[|]))")
_ROLE = re.compile(r":[\w:.+-]+:`[~!]?(.+?)(?:\s+<[^<>]+>)?`", re.S)
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "productionlist", "math"}
_NO_TEXT = {"include", "literalinclude", "toctree", "index", "highlight", "currentmodule", "tabularcolumns", "contents"}
_INCLUDE = re.compile(r"\w*include|auto(?!sectionlabel)\w+", re.I)
# The option by which `raw` and `csv-table` take their content from elsewhere.
_INCLUDING_OPTION = re.compile(r"^\s+:(?:file|url):", re.M)
# This noncharacter carries the place of an include through the HTML, which would lose a comment.
_INCLUDE_MARK = "\ufdd6"
_PREFIXES = {"versionadded": "Added in", "versionchanged": "Changed in", "deprecated": "Deprecated since"}


def read_rst(page_id: str, content: bytes, charset: str | None) -> Reading:
    check_size(len(content), LARGEST_RST)
    metadata, text, warnings = read_front_matter(LONG_DATA_URI.sub(DATA_STUB, decode(content, charset)))
    if any(len(line) > _LONGEST_LINE for line in text.expandtabs().split("\n")):
        raise InvalidInput(f"it has a line of over {_LONGEST_LINE:,} characters. Wrap it")
    # To docutils, `class` styles the next element. In a manual it describes a class.
    text = re.sub(r"^( *\.\. )class::", r"\1py:class::", text, flags=re.M)
    parser = _Forgiving()
    html = publish_parts(text.replace(_INCLUDE_MARK, ""), parser=parser, writer="html5", settings_overrides=_SETTINGS)[
        "body"
    ]
    for name, value in parser.fields:
        if name in metadata:
            warnings.append(f"its field {name} is repeated")
        try:
            set_field(metadata, name, value)
        except FieldInDoubt as doubt:
            raise BrokenFrontMatter(str(doubt)) from None
    metadata = with_meta_tags(metadata, parser.tags)
    if not take_groups(dict(metadata)) and re.search("groups", text, re.I):
        check_opening(_source_parts(text))
    markdown = fragment_markdown(html)
    page = page_of(page_id, metadata, markdown.replace(_INCLUDE_MARK, MISSING_INCLUDE))
    return Reading([page], warnings=warnings, includes=markdown.count(_INCLUDE_MARK))


def _source_parts(text: str) -> Iterator[Part]:
    """The source is checked and not the parsed text, as to docutils a line of dashes below `groups` makes a heading."""
    for piece in _MARKUP_OR_INDENTED.split(text):
        if _COMMENT.match(piece):
            yield Part("comment", piece.removeprefix(".."))
        elif piece.startswith(("..", " ", "\t")):
            yield Part("code", piece + "\n")
        else:
            yield Part("prose", piece)


class _Forgiving(Parser):
    """Repairs the tree after parsing, as registering roles and directives would change them for the whole process."""

    fields: list[tuple[str, Any]]
    tags: list[dict[str, Any]]

    def parse(self, inputstring: str, document: nodes.document) -> None:
        super().parse(inputstring, document)
        self.fields = _take_fields(document)
        _repair(document, document)
        self.tags = [tag.attributes for tag in document.findall(nodes.meta)]
        for problem in list(document.findall(nodes.problematic)):
            role = _ROLE.fullmatch(problem.astext())
            problem.parent.replace(problem, nodes.Text(role[1] if role else problem.astext()))
        # Only a style sheet sets a term apart from its classifiers, as in `size : int`.
        for classifier in list(document.findall(nodes.classifier)):
            item = classifier.parent
            item.remove(classifier)
            next(item.findall(nodes.term)).extend([nodes.Text(" : "), *classifier.children])
        _name_sections(document)
        # Images are replaced, or the HTML writer would open their files to measure them.
        for image in list(document.findall(nodes.image)):
            image.parent.replace(image, nodes.inline("", image.get("alt", "")))
        for contents in [topic for topic in document.findall(nodes.topic) if "contents" in topic["classes"]]:
            contents["classes"] = ["hidden"]


def _name_sections(document: nodes.document) -> None:
    """Gives each section the id that it has in Sphinx, which knows the roles in its title and numbers no errors."""
    is_section: dict[str, bool] = {}  # By the ids that are taken.
    numbered = 0
    for node in document.findall(nodes.Element):
        if isinstance(node, nodes.section):
            name = nodes.make_id(node[0].astext())
            numbered += not name or name in is_section
            # If a label has taken the name, it leads to the section too.
            node["ids"].insert(0, name if name and not is_section.get(name) else f"id{numbered}")
            is_section[name] = True
        elif not isinstance(node, nodes.system_message):
            numbered += sum(bool(re.fullmatch(r"id\d+", one)) for one in node["ids"])
            is_section |= dict.fromkeys(node["ids"], False)


def _take_fields(document: nodes.document) -> list[tuple[str, Any]]:
    """A field list above the text is the page's front matter."""
    opening = (nodes.section, nodes.title, nodes.comment, nodes.meta, nodes.target, nodes.substitution_definition)
    pending: list[nodes.Node] = list(document.children)
    while pending and isinstance(pending[0], (*opening, nodes.system_message)):
        first = pending.pop(0)
        pending = list(first.children) if isinstance(first, nodes.section) else pending
    if not pending or not isinstance(listed := pending[0], nodes.field_list):
        return []
    pairs = [[part.astext() for part in field.children] for field in listed.children]
    listed.parent.remove(listed)
    return [(name, {"true": True, "false": False}.get(value.lower(), value)) for name, value in pairs]


def _repair(tree: nodes.Element, document: nodes.document) -> None:
    """A block that docutils refused is in its error message, as source."""
    for message in list(tree.findall(nodes.system_message)):
        if source := next((block.astext() for block in message.findall(nodes.literal_block)), ""):
            found = _DIRECTIVE.match(source)
            is_warning = message["level"] < 3 and not found  # The block itself was kept.
            kept: list[nodes.Node] = (
                [] if is_warning else _directive(found, document) if found else [nodes.literal_block("", source)]
            )
            if found and (_INCLUDE.fullmatch(found[1]) or _INCLUDING_OPTION.search(found[3])):
                kept.append(nodes.paragraph("", _INCLUDE_MARK))
            message.parent.replace(message, kept)


def _directive(found: re.Match[str], document: nodes.document) -> list[nodes.Node]:
    name, argument, body = found[1].lower(), found[2].strip(), dedent(found[4]).strip("\n")
    if name in _NO_TEXT:
        return []
    if name in _CODE:
        return [nodes.literal_block("", body or argument, classes=[f"highlight-{argument}"] * bool(body))]
    if name == "raw":
        root = parse(re.sub(r"<(?=[A-Za-z/])", " <", body))
        tags = [nodes.meta("", name=tag.get("name", ""), content=tag.get("content", "")) for tag in meta_tags(root)]
        drop_unseen(root)
        return [*tags, nodes.paragraph("", text_of(root))]
    if name == "groups":
        return [nodes.meta("", name=name, content=argument or body)]
    body = "\n\n".join([*re.findall(r":(?:synopsis|caption|title): +(.+)", found[3]), body])
    # Parsing into the same document keeps its footnotes and targets within reach.
    count = len(document.children)
    if name == "only":
        argument = ""
    elif re.search(r"[*(]", argument) and "`" not in argument:
        argument = f"``{argument}``"
    Parser().parse(f"{_PREFIXES.get(name, '')} {argument}".strip() + f"\n\n{body}", document)
    box = nodes.container()
    parsed, document.children = document.children[count:], document.children[:count]
    box.extend(parsed)
    _repair(box, document)
    return [box]
