"""Parses HTML, and answers small questions about its elements."""

import re
from functools import lru_cache
from itertools import dropwhile

from lxml import etree

from twofold.errors import InvalidInput
from twofold.ingest.readers.html import streaming
from twofold.ingest.readers.limits import DEEPEST_HTML, LARGEST_MARKUP, check_size
from twofold.ingest.readers.search_marks import SWITCH

Element = etree._Element
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# A tag of our own, for a line that names the block below it.
LABEL = "block-label"
# Tags of our own, for the comments that switch search off and on, since the parser drops comments.
SEARCH_OFF, SEARCH_ON = "search-off", "search-on"
_IN_HEAD = {"title", "meta", "link", "base", "style", "script", "noscript", "template"}
# Browsers keep what follows these tags, where the parser would drop it.
_EARLY_END = re.compile(r"</(?:body|html)\s*>", re.I)


def parse(html: str) -> Element:
    check_size(len(html), LARGEST_MARKUP, "its HTML is")
    html = SWITCH.sub(lambda switch: "<{0}></{0}>".format(SEARCH_OFF if switch["off"] else SEARCH_ON), html)
    is_streamed = streaming.is_streamed(html)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=not is_streamed, remove_pis=True, huge_tree=True)
    root = etree.fromstring(_EARLY_END.sub("", html).encode(errors="replace") or b"<p>", parser)
    if root is None:
        return etree.Element("html")
    if is_streamed:
        streaming.complete(root)
        etree.strip_elements(root, etree.Comment, with_tail=False)
    _close_head(root)
    if root.xpath(f"boolean({'/*' * (DEEPEST_HTML + 1)})"):
        raise InvalidInput(f"its HTML is nested more than {DEEPEST_HTML} deep. Close its open tags")
    return root


def _close_head(root: Element) -> None:
    """Without a <body> tag, the parser leaves elements that are newer than it, such as <main>, in the head."""
    head, body = root.find("head"), root.find("body")
    if head is not None and (content := list(dropwhile(lambda child: child.tag in _IN_HEAD, head))):
        body = etree.SubElement(root, "body") if body is None else body
        content[-1].tail, body.text = (content[-1].tail or "") + (body.text or ""), None
        body[:0] = content


def meta_tags(root: Element) -> list[dict[str, str]]:
    return [{str(name): str(value) for name, value in tag.items()} for tag in root.iter("meta")]


def text_of(element: Element) -> str:
    return " ".join(etree.tostring(element, method="text", encoding="unicode", with_tail=False).split())


def words_of(element: Element, attribute: str) -> list[str]:
    return element.get(attribute, "").lower().replace(",", " ").split()


def class_words(element: Element) -> str:
    return split_names(element.get("class", ""))


@lru_cache(maxsize=4096)
def split_names(names: str) -> str:
    """`faq-item tabPanel` gives `faq item tab panel`."""
    return re.sub(r"[-_]+|(?<=[a-z])(?=[A-Z])", " ", names).lower()


def text_before(element: Element) -> str:
    """The text between it and the tag before it."""
    before, parent = element.getprevious(), element.getparent()
    return (before.tail if before is not None else parent.text if parent is not None else "") or ""


def empty(element: Element) -> None:
    """Takes an element out of the page, and leaves the text that follows it."""
    tail = element.tail
    element.clear()
    element.tag, element.tail = "span", tail
