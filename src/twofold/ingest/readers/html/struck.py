"""Carries struck-out text from HTML into markdown, where it stands between `~~`."""

import re

from lxml import etree

from twofold.ingest.readers.html.tree import Element, words_of
from twofold.text.struck import STRIKING_CLASSES, STRIKING_STYLE, STRIKING_TAGS, marked

# These stand around struck text while the markdown is written, since `~~` in a page's text is escaped. Unicode keeps
# such noncharacters for a program's own use.
_START, _END = "\ufdd4", "\ufdd5"
_STRUCK = re.compile(f"{_START}([^{_START}{_END}\n]*+){_END}?")
_STYLE = re.compile(STRIKING_STYLE)
_CODE = ("code", "kbd", "samp", "tt")


def flag_struck_text(root: Element) -> None:
    """Flags each piece of struck text on its own, so that no pair of marks spans two blocks."""
    for element in root.xpath(".//del|.//s|.//strike|.//*[@style or @class]"):  # type: ignore[union-attr]
        assert isinstance(element, Element)
        if _is_struck(element) and not any(map(_is_struck, element.iterancestors())):
            _flag(element, in_code=next(element.iterancestors("pre", *_CODE), None) is not None)


def with_marks(markdown: str) -> str:
    """Turns the flags into `~~`."""
    if _START not in markdown:
        return markdown
    markdown = re.sub(f"{_END}( *){_START}", r"\1", markdown)
    markdown = _STRUCK.sub(lambda found: marked(found[1], markdown[found.end() : found.end() + 1]), markdown)
    return markdown.replace(_END, "")


def without_flagged(text: str) -> str:
    return " ".join(_STRUCK.sub("", text).split())


def _is_struck(element: Element) -> bool:
    return (
        element.tag in STRIKING_TAGS
        or bool(_STYLE.search(element.get("style", "")))
        or any(name in STRIKING_CLASSES for name in words_of(element, "class"))
    )


def _flag(element: Element, in_code: bool) -> None:
    """Markdown cannot strike a part of code, so that is dropped. A whole code span gets its marks around it."""
    if element.tag in _CODE and not in_code and element.find(".//pre") is None:
        code = etree.Element(element.tag)
        code.text, code[:], code.tail = element.text, list(element), _END
        element.tag, element.text, element[:] = "span", _START, [code]
        return
    in_code = in_code or element.tag == "pre"
    element.text = _flagged(element.text, in_code)
    if element.tag == "img":
        element.set("alt", _flagged(element.get("alt"), in_code))
    for child in element:
        is_permalink = child.tag == "a" and child.get("href", "").startswith("#") and len(child.text or "") == 1
        if not is_permalink:
            _flag(child, in_code)
        child.tail = _flagged(child.tail, in_code)


def _flagged(text: str | None, in_code: bool) -> str:
    if in_code or not text:
        return ""
    return re.sub(r"(?s)\S(?:.*\S)?", lambda words: _START + words[0] + _END, text)
