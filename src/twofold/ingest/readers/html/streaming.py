"""Puts the parts that React streams in hidden elements where its scripts would put them."""

import re

from lxml import etree

from twofold.ingest.readers.limits import DEEPEST_HTML

# $RC and $RR name a Suspense boundary and then its content. $RS names the content first.
_CALL = re.compile(r"""\$R([CRS])\(\s*["']([^"']{1,200})["']\s*,\s*["']([^"']{1,200})["']""")
# Under a strict content security policy, a <template> holds the same in attributes.
_INSTRUCTIONS = ".//template[@data-sid]"


def is_streamed(html: str) -> bool:
    return "<template" in html and ("data-sid" in html or bool(_CALL.search(html)))


def complete(root: etree._Element) -> None:
    """The tree must still have its comments, which mark where each fallback ends."""
    calls = (call for script in root.iter("script") for call in _CALL.findall(script.text or ""))
    moves = [(second, first) if kind == "S" else (first, second) for kind, first, second in calls]
    moves += [(one.get("data-bid") or one.get("data-pid"), one.get("data-sid")) for one in root.iterfind(_INSTRUCTIONS)]
    by_id = {element.get("id"): element for element in root.iterfind(".//*[@id]")}
    contents = {place: by_id.pop(content) for place, content in moves if place and content in by_id}
    inner = {content: list(content.iter("template")) for content in contents.values()}
    waiting = {place for places in inner.values() for place in places}
    # From the outside in, so that each part moves once.
    places = [(place, 0) for place in root.iter("template") if place not in waiting]
    for place, depth in places:
        if depth < DEEPEST_HTML and (content := contents.pop(place.get("id"), None)) is not None:
            _drop_fallback(place)
            place[:] = []
            place.tag, place.text, content.text = "streamed", content.text, None
            place.extend(list(content))
            places += [(one, depth + 1) for one in inner[content]]
    etree.strip_tags(root, "streamed")


def _drop_fallback(place: etree._Element) -> None:
    opening, parent = place.getprevious(), place.getparent()
    if opening is None or parent is None or _mark(opening) != "$?" or opening.tail:
        return
    place.tail, depth = None, 0
    while (node := place.getnext()) is not None:
        depth += _mark(node).startswith("$") - (_mark(node) == "/$")
        if depth < 0:
            return
        parent.remove(node)


def _mark(node: etree._Element) -> str:
    return "" if isinstance(node.tag, str) else node.text or ""
