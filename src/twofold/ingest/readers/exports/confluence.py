"""Turns Confluence's storage format, which is XML with macros, into HTML."""

import re
from html import escape

from lxml import etree

from twofold.ingest.readers.html.tree import Element, empty, parse, text_of

_CDATA = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)
_SELF_CLOSED = re.compile(r"""<((?:ac:|ri:|time\b)[\w-]*+)((?:[^<>"/]++|"[^"<]*+")*+)/>""")
_TAGS = {
    **dict.fromkeys(("ac:rich-text-body", "ac:layout-cell", "ac:adf-content"), "div"),
    "ac:plain-text-body": "pre",
    "ac:task-list": "ul",
    "ac:task": "li",
}
# Settings, hints to the author, and the second copy that newer macros carry.
_UNSEEN = {"ac:parameter", "ac:placeholder", "ac:task-id", "ac:task-uuid", "ac:adf-attribute", "ac:adf-fallback"}
_SHOWN_PARAMETERS = ("title", "key", "url")
# The macros of the Visibility app, whose body is shown only to some readers.
_CONDITIONAL = re.compile(r"\b(?:show-if|hide-if|show-to|hide-from)\b", re.I)
_NAMES = ("ri:content-title", "ri:filename", "ri:value", "ri:space-key")


def html_of(storage: str) -> str:
    markup = _CDATA.sub(lambda found: found[0] if found[1] is None else escape(found[1]), storage)
    root = parse(_SELF_CLOSED.sub(r"<\1\2></\1>", markup))
    for element in list(root.iter()):
        _rewrite(element)
    return etree.tostring(root, method="html", encoding="unicode")


def _rewrite(element: Element) -> None:
    tag = element.tag
    if tag == "ac:parameter" and element.get("ac:name") in _SHOWN_PARAMETERS:
        element.text = " ".join([element.text or "", *(target.get("ri:value", "") for target in element), ""])
    elif tag in _UNSEEN or _is_not_for_everyone(element):
        empty(element)
    elif tag in _TAGS:
        element.tag = _TAGS[tag]
    elif tag == "ac:link" and not text_of(element):
        names = (target.get(name) for target in element for name in _NAMES)
        element.text = next(filter(None, names), element.get("ac:anchor", ""))
    elif tag == "ac:image":
        element.text = f" {element.get('ac:alt', '')} "
    elif tag == "ac:task-status":
        element.text = "☒ " if text_of(element) == "complete" else "☐ "
    elif tag == "time" and not text_of(element):
        element.text = element.get("datetime")
    elif tag == "ac:structured-macro":
        languages = (text_of(child) for child in element if child.get("ac:name") == "language")
        element.set("class", " ".join(f"language-{language}" for language in languages))


def _is_not_for_everyone(element: Element) -> bool:
    if element.tag in ("ac:structured-macro", "ac:macro"):
        return bool(_CONDITIONAL.search(element.get("ac:name", ""))) or any(map(_says_hidden, element))
    if element.tag == "ac:adf-node":
        keys = (text_of(attribute) for attribute in element if attribute.get("key") == "extension-key")
        return any(map(_CONDITIONAL.search, keys))
    return False


def _says_hidden(parameter: Element) -> bool:
    return parameter.get("ac:name") == "hidden" and text_of(parameter) == "true"
