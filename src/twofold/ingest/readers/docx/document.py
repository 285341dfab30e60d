"""Reads a Word document, by way of HTML. What the converter would get wrong is first mended in the XML."""

import io
import re
from zipfile import ZipFile

import mammoth
from lxml import etree

from twofold.ingest.readers.docx.equations import write_equations
from twofold.ingest.readers.docx.numbering import Numbering, with_starts
from twofold.ingest.readers.docx.runs import drop_hidden, mark_struck
from twofold.ingest.readers.docx.styles import Styles, child, number, set_value, value
from twofold.ingest.readers.header_ids import header_metadata
from twofold.ingest.readers.html.tree import Element
from twofold.ingest.readers.html_page import fragment_markdown
from twofold.ingest.readers.limits import LARGEST_MARKUP, check_office_file
from twofold.ingest.readers.markdown.opening import check_converted_opening
from twofold.records import Page

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='toc '] => !
p[style-name^='Contents '] => !
p[style-name='Preformatted Text'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='Code'] => pre:separator('\\n')
"""
_CHECK_BOX = re.compile(r'<input [^<>]*type="checkbox"[^<>]*>')
_SWITCHES = ("{*}vanish", "{*}strike", "{*}dstrike")
_BODY_LEVEL = 9
_LONGEST_HEADING = 200


def read_docx(page_id: str, content: bytes, charset: str | None) -> Page:
    check_office_file(content, LARGEST_MARKUP)
    mended, running_lines = _mended(content)
    converted = mammoth.convert_to_html(
        mended,
        style_map=_STYLES,
        include_embedded_style_map=False,
        external_file_access=False,
        convert_image=mammoth.images.img_element(lambda image: {}),  # Only its description is kept.
    )
    html = _CHECK_BOX.sub(lambda box: "☒" if "checked" in box[0] else "☐", with_starts(converted.value))
    check_converted_opening(markdown := fragment_markdown(html))
    return Page(page_id, markdown, metadata=header_metadata(running_lines))


def _mended(content: bytes) -> tuple[io.BytesIO, list[str]]:
    """The document, and the lines of its headers and footers."""
    with ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if name.endswith((".xml", ".rels"))}
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
    roots = {name: etree.fromstring(part, parser) for name, part in parts.items() if name.startswith("word/") and part}

    def named(*names: str) -> list[Element]:
        return [root for root in roots.values() if etree.QName(root).localname in names]

    styles = Styles(named("styles"))
    numbering = Numbering(named("numbering"), styles)
    switches = {etree.QName(switch).localname for root in roots.values() for switch in root.iter(*_SWITCHES)}
    for root in named("document", "footnotes", "endnotes", "hdr", "ftr"):
        if "vanish" in switches:
            drop_hidden(root, styles)
        if switches & {"strike", "dstrike"}:
            mark_struck(root, styles)
        write_equations(root)
        levels = {one: level for one in root.iter("{*}p") if (level := _heading_level(one, styles))}
        numbering.mark(root, set(levels))
        for heading, level in levels.items():
            set_value(child(heading, "pPr"), "pStyle", f"Heading{min(level, 6)}")
    # Images are not copied, as they are never read.
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, etree.tostring(roots[name]) if name in roots else part)
    return packed, [_text(paragraph) for root in named("hdr", "ftr") for paragraph in root.iter("{*}p")]


def _heading_level(paragraph: Element, styles: Styles) -> int:
    """Its level in Word's outline, counted from 1. Body text has 0."""
    for holder in styles.of(paragraph):
        if built_in := re.fullmatch(r"heading (\d)", value(holder.find("{*}name")), re.I):
            return int(built_in[1])
        if (outline := holder.find("{*}pPr/{*}outlineLvl")) is not None:
            level = number(outline, _BODY_LEVEL)
            return level + 1 if level < _BODY_LEVEL and len(_text(paragraph)) <= _LONGEST_HEADING else 0
    return 0


def _text(paragraph: Element) -> str:
    pieces = (one for run in paragraph.iter("{*}r") for one in run.iterchildren("{*}*"))
    written = {"noBreakHyphen": "-", "tab": " ", "ptab": " ", "br": " "}
    return "".join(
        one.text or "" if (name := etree.QName(one).localname) == "t" else written.get(name, "") for one in pieces
    )
