"""Writes a tree of HTML elements as markdown, in one pass."""

import re
from urllib.parse import unquote

from twofold.ingest.readers import writing
from twofold.ingest.readers.html.struck import flag_struck_text, with_marks
from twofold.ingest.readers.html.tree import HEADINGS, LABEL, Element, empty, text_of, words_of

_BLOCKS = {
    *("html", "body", "main", "article", "section", "div", "p", "header", "footer", "aside", "nav", "address", "hr"),
    *("figure", "figcaption", "details", "summary", "form", "fieldset", "legend", "center", "li", "dt", "dd"),
    *("thead", "tbody", "tfoot", "tr", "td", "th", "caption", "hgroup", "menu"),
}
_CODE = {"code", "kbd", "samp", "tt"}
_CALLOUTS = {"note", "tip", "warning", "caution", "important", "admonition", "callout", "alert"}
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight)-(?!default|none)([\w+#-]+)")
_LINE = re.compile(r"(?:^|\s)(?:code-|token-)?line(?:\s|$)")
_SPACE = re.compile(r"\s+")
_LONGEST_TERM = 200
_WIDEST_SPAN = 50


def markdown_of(root: Element) -> str:
    flag_struck_text(root)
    return with_marks("\n\n".join(_Writer().blocks(root)))


class _Writer:
    """`level` is that of the open section. Inside a list, quote or cell there are no sections, and it is None."""

    def __init__(self, level: int | None = 1, in_cell: bool = False) -> None:
        self._level, self._in_cell = level, in_cell
        self._blocks: list[str] = []
        self._line: list[str] = []

    def blocks(self, element: Element) -> list[str]:
        self._inside(element)
        self._add()
        return self._blocks

    def _add(self, block: str = "") -> None:
        """Ends the open paragraph."""
        line = "".join(self._line)
        self._blocks += filter(None, (line.strip() if self._in_cell else writing.paragraph(line), block))
        self._line = []

    def _text(self, text: str | None) -> None:
        if text:
            self._line.append(writing.escaped(_SPACE.sub(" ", text)))

    def _inside(self, element: Element) -> None:
        self._text(element.text)
        for child in element:
            self._element(child)
            self._text(child.tail)

    def _element(self, element: Element) -> None:
        tag = element.tag
        if tag in HEADINGS:
            self._heading(element)
        elif tag == LABEL:
            self._add(f"**{writing.escaped(text)}**" if (text := label_of(element)) else "")
        elif tag == "pre":
            self._code(element)
        elif tag in _CODE and element.find(".//pre") is None:
            self._line.append(writing.code_span(_code_of(element)))
        elif tag == "br":
            self._line.append("\n")
        elif tag == "img":
            self._text(f" {element.get('alt', '')} ")
        elif tag == "a":
            self._link(element)
        elif tag in ("ul", "ol"):
            self._list(element)
        elif tag == "dl":
            self._definitions(element)
        elif tag == "blockquote" and not self._in_cell:
            self._add(_indented("\n\n".join(_Writer(None).blocks(element)), "> ", "> "))
        elif tag == "table" and not self._in_cell and _is_data(element):
            self._table(element)
        elif tag in _BLOCKS or tag in ("table", "blockquote"):
            self._add()
            self._inside(element)
            self._add()
        else:
            self._line.append("^" * (tag == "sup" and (element.text or "").lstrip("-−").isdigit()))
            self._inside(element)

    def _link(self, link: Element) -> None:
        """Only a full URL still works once the passage is shown elsewhere."""
        target = link.get("href", "").strip()
        if _is_permalink(link):
            return
        if re.fullmatch(r"(?:https?://|mailto:)[^\s()<>\\|]+", target) and not len(link) and text_of(link):
            label = writing.escaped(text_of(link)).replace("]", r"\]")
            before, after = (" " * (link.text or "")[end].isspace() for end in (0, -1))
            self._line.append(f"{before}[{label}]({target}){after}")
        else:
            self._inside(link)

    def _heading(self, element: Element) -> None:
        anchor, text = _anchor(element), label_of(element)
        box = element.getparent()
        is_callout = box is not None and _CALLOUTS.intersection(words_of(box, "class"))
        if text and (self._level is None or is_callout):
            self._add(f"**{writing.escaped(text)}**")
        elif text:
            self._level = int(element.tag[1])
            self._add(writing.heading(self._level, text, anchor))

    def _code(self, element: Element) -> None:
        boxes = (*element.findall("code"), element, *list(element.iterancestors())[:2])
        language = _LANGUAGE.search(" ".join(box.get("class", "") for box in boxes))
        if (code := _code_of(element)).strip():
            self._add(
                writing.code_span(code) if self._in_cell else writing.fence(code, language[1] if language else "")
            )

    def _list(self, element: Element) -> None:
        if self._in_cell or next(element.iter(*HEADINGS[:3]), None) is not None:
            self._add()
            return self._inside(element)
        self._text(element.text)
        items, number = [], _number(element, "start", 10**8)
        for child in element:
            item = _Writer(None)
            item._element(child)
            item._text(child.tail)
            item._add()
            if body := "\n\n".join(item._blocks):
                marker = f"{number}. " if element.tag == "ol" else "- "
                items.append(_indented(body, marker if child.tag == "li" else " " * len(marker), " " * len(marker)))
                number += child.tag == "li"
        return self._add("\n".join(items).lstrip())

    def _definitions(self, element: Element) -> None:
        """A term with an anchor becomes a section, so that it can be cited."""
        level = self._level
        self._add()
        self._text(element.text)
        for child in element:
            anchor = _own_anchor(child) if child.tag == "dt" else ""
            term = label_of(child) if child.tag == "dt" else ""
            if term and anchor and level:
                self._level = level + 1
                self._add(writing.heading(self._level, term[:_LONGEST_TERM], anchor))
                self._text(term * (len(term) > _LONGEST_TERM))
            elif term:
                self._add(f"**{writing.escaped(term)}**")
            else:
                self._element(child)
            self._text(child.tail)
        self._add()
        self._level = level

    def _table(self, element: Element) -> None:
        for caption in element.iterfind("caption"):
            self._element(caption)
        rows: list[list[str]] = []
        spanning: dict[int, tuple[int, str]] = {}  # By column: the last row that a cell reaches, and its text.
        for number, row in enumerate(element.iter("tr")):
            cells: list[str] = []
            for cell in row.iter("td", "th"):
                while (above := spanning.get(len(cells))) and above[0] >= number:
                    cells.append(above[1])
                text = " ".join(_Writer(None, in_cell=True).blocks(cell))
                for shown in [text, *[""] * (_number(cell, "colspan", _WIDEST_SPAN) - 1)]:
                    spanning[len(cells)] = (number + _number(cell, "rowspan", 1000) - 1, shown[:_LONGEST_TERM])
                    cells.append(shown)
            rows += [cells] * any(cells)
        self._add(writing.table(rows) if rows else "")


def _is_data(table: Element) -> bool:
    """Whether it is a data table, and not one that only lays a page out."""
    rows = list(table.iter("tr"))
    has_grid = len(rows) > 1 and any(len(row) > 1 for row in rows)
    has_sections = table.find(".//th") is None and next(table.iter(*HEADINGS[:2]), None) is not None
    return has_grid and not has_sections and table.get("role") != "presentation" and table.find(".//table") is None


def _number(element: Element, attribute: str, most: int) -> int:
    value = element.get(attribute, "").strip()
    return min(int(value), most) if re.fullmatch(r"[0-9]{1,9}", value) else 1


def _indented(text: str, first: str, rest: str) -> str:
    lines = text.split("\n") if text else []
    return "\n".join(((rest if number else first) + line).rstrip() for number, line in enumerate(lines))


def _code_of(element: Element) -> str:
    """Highlighters end a line with a <br>, a <div>, or an element that CSS makes a line of."""
    code = (element.text or "") + "".join([_code_of(child) + (child.tail or "") for child in element])
    return code + "\n" * (not code.endswith("\n") and (element.tag in ("br", "div", "tr", "li") or _is_line(element)))


def _is_line(element: Element) -> bool:
    after = element.getnext()
    return (
        not element.tail and after is not None and all(_LINE.search(one.get("class", "")) for one in (element, after))
    )


def _is_permalink(link: Element) -> bool:
    return link.get("href", "").startswith("#") and text_of(link) in ("", "#", "¶", "§", "🔗", "\u200b", "\uf0c1", "↑")


def label_of(element: Element) -> str:
    for link in list(filter(_is_permalink, element.iter("a"))):
        empty(link)
    for block in element.iterdescendants(*_BLOCKS):
        block.text, block.tail = f" {block.text or ''}", f" {block.tail or ''}"
    return " ".join(_code_of(element).split())


def _own_anchor(element: Element) -> str:
    links = list(element.iter("a"))
    permalinks = (unquote(link.get("href", "")[1:]) for link in links if _is_permalink(link))
    inner = (child.get("id") or (child.tag == "a" and child.get("name")) or "" for child in element.iter("a", "span"))
    return element.get("id") or next(filter(None, (*permalinks, *inner)), "")


def _anchor(heading: Element) -> str:
    """A heading's id: its own, that of an empty link just above it, or that of the container which it opens."""
    if anchor := _own_anchor(heading):
        return anchor
    element = heading
    while (parent := element.getparent()) is not None:
        for before in element.itersiblings(preceding=True):
            if text_of(before) or (before.tail or "").strip():
                return ""
            if before.tag == "a" and (anchor := _own_anchor(before)):
                return anchor
        if (parent.text or "").strip() or parent.tag in ("body", "main"):
            return ""
        if anchor := parent.get("id", ""):
            return anchor
        element = parent
    return ""
