"""Detects the pages that a site's generator makes out of its other pages. They would crowd those out of the hits.

A name like print.html or tags/ never decides alone, since a real page may have it.
"""

import re
from itertools import islice

from twofold.ingest.readers.html.tree import HEADINGS, Element, text_of, words_of
from twofold.ingest.readers.reading import ALL_IN_ONE, INDEX, SOURCE_LISTING, TAG_LIST

# The classes that Sphinx, DocBook, Docusaurus and the print plugin of MkDocs give to nothing else.
_CLASSES = {
    **dict.fromkeys(("genindex-jumpbox", "genindextable", "modindex-jumpbox", "modindextable", "indexdiv"), INDEX),
    **dict.fromkeys(("viewcode-block", "viewcode-back"), SOURCE_LISTING),
    **dict.fromkeys(("docs-tags-list-page", "docs-tags-doc-list-page"), TAG_LIST),
    **dict.fromkeys(("blog-tags-list-page", "blog-tags-post-list-page"), TAG_LIST),
    "print-site-enumerate-headings": ALL_IN_ONE,
}
_END = r"(?:\.x?html?|/(?:index\.html?)?)?$"
_INDEX = re.compile(
    rf"/(?:genindex(?:-[^/]+)?|[\w-]*modindex|bookindex|index-all|all(?:classes|packages)[\w-]*){_END}|/_modules/"
)
_SOURCE = re.compile(r"/(?:_modules|src-html)/|_source\.html$|\.rs\.html$")
_TAGS = re.compile(r"/(?:tags?|categor(?:y|ies))(?:/|\.html?$|$)")
_PRINT = re.compile(rf"/(?:print(?:[-_]?(?:page|all))?|all(?:-in-one)?|single-?page){_END}")
_PAGE_BREAK = re.compile(r"break-(?:before|after)")
_SENTENCE_END = re.compile(r"(?<!\d)[.!?](?:\s|$)|[。！？]")
_LONGEST_CAPTION, _LONGEST_TEASER = 60, 800


def why_generated(page_id: str, root: Element, main: Element) -> str:
    """The kind of generated page, or nothing. `main` is the content of `root`."""
    path = "/" + page_id.partition("?")[0].lower()
    marks = [name for box in (root, *main.iter("div", "table", "a")) for name in words_of(box, "class")]
    kind = next((_CLASSES[name] for name in marks if name in _CLASSES), "")
    # A manual on one page ends with its index.
    if kind and (kind != INDEX or _INDEX.search(path) or _linked_share(main) > 0.5):
        return kind
    if _SOURCE.search(path) and 2 * sum(map(_size, _listings(main))) > _size(main):
        return SOURCE_LISTING
    if _INDEX.search(path) and (_linked_share(main) > 0.5 or _is_list(main)):
        return INDEX
    if _TAGS.search(path) and _is_list(main):
        return TAG_LIST
    return ALL_IN_ONE if "/_print/" in path or (_PRINT.search(path) and _holds_pages(main)) else ""


def _size(element: Element) -> int:
    return len(text_of(element))


def _listings(main: Element) -> list[Element]:
    return [one for one in main.iter("pre", "div") if one.tag == "pre" or one.get("class") == "fragment"]


def _linked_share(main: Element) -> float:
    return sum(_size(link) for link in main.iterfind(".//a[@href]")) / max(1, _size(main))


def _is_list(main: Element) -> bool:
    """Whether it says no more than a caption, apart from headings and entries that lead to other pages."""
    own, entries, boxes = [main.text], 0, list(main)
    while boxes:
        own.append((box := boxes.pop()).tail)
        if _is_entry(box):
            entries += 1
        elif box.tag not in HEADINGS:
            own.append(box.text)
            boxes += box
    caption = " ".join(" ".join(filter(None, own)).split())
    is_bare = len(caption) <= _LONGEST_CAPTION and not _SENTENCE_END.search(caption)
    return is_bare and (entries > 0 or not caption) and main.find(".//pre") is None


def _is_entry(box: Element) -> bool:
    """A link, an item that is a link with a date or a count, or a teaser below a heading that is a link."""
    link = next(box.iter("a"), None)
    if link is None or link.get("href", "#").startswith("#") or not (label := text_of(link)):
        return False
    headings = list(islice(box.iter(*HEADINGS), 2))
    if headings and box is not link:
        is_teaser = len(headings) == 1 and headings[0].tag != "h1" and text_of(headings[0]) == label
        return is_teaser and box.tag in ("article", "li", "div", "section") and _size(box) <= _LONGEST_TEASER
    return box is link or (box.tag == "li" and _size(box) - len(label) <= _LONGEST_CAPTION // 2)


def _holds_pages(main: Element) -> bool:
    titles = [text_of(title).lower() for title in main.iter("h1")]
    if len(titles) > 1 and any(_PAGE_BREAK.search(box.get("style", "")) for box in main.iter("div")):
        return True
    return len(titles) > 2 and "print" not in titles[0]
