"""Recognises the elements that their own markup hides."""

import re

from twofold.ingest.readers.html.tree import Element, words_of

_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_FOR_SCREEN_READERS = {"sr-only", "visually-hidden", "screen-reader-text"}
_HIDING_CLASSES = {"hidden", "d-none", *_FOR_SCREEN_READERS}


def is_hidden(element: Element) -> bool:
    if not element.attrib or element.tag == "body" or element.get("role") == "tabpanel":
        return False
    classes = words_of(element, "class")
    return (
        element.get("hidden") not in (None, "until-found")
        or element.get("aria-hidden") == "true"
        or bool(_HIDING_STYLE.search(element.get("style", "")))
        or not (_HIDING_CLASSES.isdisjoint(classes) or any(map(_shows_when_wide, classes)))
    )


def is_for_screen_readers(element: Element) -> bool:
    return not _FOR_SCREEN_READERS.isdisjoint(words_of(element, "class"))


def _shows_when_wide(name: str) -> bool:
    return bool(re.search(r":(?:block|flex|grid)|^d-\w\w-", name))
