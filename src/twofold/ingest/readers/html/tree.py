"""Parses HTML, and answers small questions about its elements."""

import re

from lxml import etree

from twofold.errors import InvalidInput
from twofold.ingest.readers.limits import DEEPEST_HTML, LARGEST_MARKUP, check_size

Element = etree._Element
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# Browsers keep what follows these tags, where the parser would drop it.
_EARLY_END = re.compile(r"</(?:body|html)\s*>", re.I)


def parse(html: str) -> Element:
    check_size(len(html), LARGEST_MARKUP, "its HTML is")
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(_EARLY_END.sub("", html).encode(errors="replace") or b"<p>", parser)
    if root is None:
        return etree.Element("html")
    if root.xpath(f"boolean({'/*' * (DEEPEST_HTML + 1)})"):
        raise InvalidInput(f"its HTML is nested more than {DEEPEST_HTML} deep. Close its open tags")
    return root


def meta_tags(root: Element) -> list[dict[str, str]]:
    return [{str(name): str(value) for name, value in tag.items()} for tag in root.iter("meta")]


def text_of(element: Element) -> str:
    return " ".join(etree.tostring(element, method="text", encoding="unicode", with_tail=False).split())


def words_of(element: Element, attribute: str) -> list[str]:
    return element.get(attribute, "").lower().replace(",", " ").split()


def empty(element: Element) -> None:
    """Takes an element out of the page, and leaves the text that follows it."""
    tail = element.tail
    element.clear()
    element.tag, element.tail = "span", tail
