"""Drops the parts of a markdown page that its author took out of search."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress

from twofold.ingest.readers.markdown.hidden_elements import HiddenElements
from twofold.ingest.readers.search_marks import MAY_BE_MARKED, SECTION_MARK, SWITCH, ends_section, is_excluded

_MAY_BE_MARKED = re.compile(MAY_BE_MARKED)
_MARKED_TAG = re.compile(rf"<[A-Za-z][\w-]*+(?=\s[^<>]{{0,2000}}?(?:{MAY_BE_MARKED}))(?P<attributes>[^<>]*+)>")
_ATTRIBUTE = re.compile(r"""([\w-]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|\{?([^\s{}>]++)))?""")
_ATTRIBUTE_LIST = rf"\{{(?=[^{{}}\n]{{0,200}}?(?:{MAY_BE_MARKED}))(?P<attributes>[^{{}}\n]*+)\}}"
_HEADING_ATTRIBUTES = re.compile(rf"{_ATTRIBUTE_LIST}[ \t\#\r]*+$", re.M)
# A block's attribute list is its last line.
_BLOCK_ATTRIBUTES = re.compile(rf"^[ \t>]*+{_ATTRIBUTE_LIST}[ \t\r]*+$", re.M)
_HEADING = re.compile(
    r"^[ ]{0,3}(?P<hashes>\#{1,6})[ \t].*|^\S.*+\n(?P<underline>=|-)[=-]++[ \t\r]*+$|^<h(?P<level>[1-6])\b.*", re.M
)
# The line above a block is blank, or a heading. A list item is a block too.
_BLOCK_START = re.compile(r"^(?:[ \t>\r]*+|\#{1,6}[ \t].*+)\n|^(?=[ \t]*+(?:[-*+]|\d{1,9}[.)])[ \t])", re.M)

_Span = tuple[int, int]


def without_excluded(parts: Sequence[tuple[str, str]]) -> Sequence[tuple[str, str]]:
    """Takes and gives the kind and the text of each part of a page. A mark in code is only an example."""
    if not any(kind != "code" and _MAY_BE_MARKED.search(text) for kind, text in parts):
        return parts
    page = "".join(text if kind == "prose" or SWITCH.fullmatch(text) else _masked(text) for kind, text in parts)
    is_kept = bytearray(b"\1" * len(page))
    for start, end, is_searched in _elements(page):
        is_kept[start:end] = bytes([is_searched]) * (end - start)
    for start, end in (*_switched_off(page), *_sections(page), *_blocks(page)):
        is_kept[start:end] = bytes(end - start)
    kept, start = [], 0
    for kind, text in parts:
        kept.append((kind, "".join(compress(text, is_kept[start : start + len(text)]))))
        start += len(text)
    return kept


def _masked(text: str) -> str:
    """Filler of the same length, on one line, so that nothing in it is taken for a mark, a heading or a block's end."""
    body = text.removesuffix("\n")
    return "x" * len(body) + text[len(body) :]


def _attributes(written: str) -> dict[str, str]:
    found = {name.lower(): "".join(values) for name, *values in _ATTRIBUTE.findall(written)}
    classes = [found.get("class", ""), found.get("classname", ""), *re.findall(r"(?<!\S)\.([\w-]+)", written)]
    return found | {"class": " ".join(classes)}


def _excludes(marked: re.Match[str] | None) -> bool:
    return marked is not None and is_excluded(_attributes(marked["attributes"]), within_excluded=False)


def _elements(page: str) -> Iterator[tuple[int, int, bool]]:
    """Each marked HTML element, outer ones first, and whether it is searched. An unclosed tag is only mentioned."""
    elements = HiddenElements(page)
    for tag in _MARKED_TAG.finditer(page):
        end, attributes = elements.end_of(tag.start()), _attributes(tag["attributes"])
        is_marked = is_excluded(attributes, within_excluded=False) == is_excluded(attributes, within_excluded=True)
        if end and is_marked:
            is_cell = tag[0].lower().startswith(("<td", "<th"))  # Its tags stay, so that the table keeps its columns.
            start, end = (tag.end(), end - len("</td>")) if is_cell else (tag.start(), end)
            yield start, end, not _excludes(tag)


def _switched_off(page: str) -> Iterator[_Span]:
    """A comment that is never switched on again holds to the end of the page. An unclosed tag is only mentioned."""
    opener = None
    for switch in SWITCH.finditer(page):
        if switch["off"]:
            opener = opener or switch
        elif opener:
            yield opener.start(), switch.end()
            opener = None
    if opener and opener[0].startswith("<!--"):
        yield opener.start(), len(page)


def _sections(page: str) -> Iterator[_Span]:
    start, section_level = 0, 0
    for heading in _HEADING.finditer(page):
        level = len(heading["hashes"] or "") or int(heading["level"] or 0) or "=-".index(heading["underline"]) + 1
        if section_level and ends_section(level, section_level):
            yield start, heading.start()
            section_level = 0
        tag = _MARKED_TAG.match(heading[0])
        is_marked = _excludes(_HEADING_ATTRIBUTES.search(heading[0])) or (tag and SECTION_MARK in tag["attributes"])
        if is_marked and not section_level:
            start, section_level = heading.start(), level
    if section_level:
        yield start, len(page)


def _blocks(page: str) -> Iterator[_Span]:
    done = 0
    for marked in filter(_excludes, _BLOCK_ATTRIBUTES.finditer(page)):
        starts = [start.end() for start in _BLOCK_START.finditer(page, done, marked.start())]
        yield max(starts, default=done), marked.end()
        done = marked.end()
