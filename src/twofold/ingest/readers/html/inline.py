"""Writes into the text what only a browser's drawing shows: the meaning of icons, and the gaps that CSS makes."""

import re
from functools import lru_cache

from twofold.ingest.readers.html.hiding import is_for_screen_readers, is_hidden
from twofold.ingest.readers.html.tree import HEADINGS, Element, class_words, empty, text_before, text_of

_MARKS = {"✓": re.compile(r"\b(?:check|checkmark|tick)\b"), "✗": re.compile(r"\b(?:times|xmark|cross|close|x)$")}
_BOXED_TAGS = {"button", "label", "time", "input", "select"}
_BOXED_NAME = re.compile(
    r"\b(?:badge|classifier|label|tag|pill|chip|lozenge|btn|button|subtitle"
    r"|block|flex|grid|float|pull|[mp][lrsex] \d)\b"
)
_BOXED_STYLE = re.compile(r"display\s*:\s*(?:inline-)?(?:block|flex|grid)|(?:margin|padding)-(?:left|right|inline)")
_ROW = re.compile(r"(?:^|\s)(?:d-)?(?:inline-)?(?:flex|grid)(?:\s|$)|display\s*:\s*(?:inline-)?(?:flex|grid)")


def name_icons(root: Element) -> None:
    """An icon counts where it is all that a table cell says, or where it stands for a word of a sentence."""
    for cell in root.iter("td", "th"):
        if len(cell) and not _shows_text(cell) and (name := _name_of(cell) or _mark_of(cell)):
            cell[:], cell.text = [], name
    for icon in root.findall(".//*[@aria-label]"):
        is_icon = icon.tag in ("svg", "i", "button") or icon.get("role") == "img"
        if is_icon and is_in_sentence(icon) and not _shows_text(icon) and (name := _name_of(icon)):
            empty(icon)
            icon.text = name
            _set_apart(icon)


def is_in_sentence(element: Element) -> bool:
    if next(element.iterancestors("pre", "code", "a", *HEADINGS), None) is not None:
        return False
    said = f"{class_words(element)} {element.get('aria-label', '')} {text_of(element)}".lower()
    before, after = text_before(element).strip(), (element.tail or "").strip()
    return bool(before and after) if re.search("copy|clipboard", said) else bool(re.search(r"\w", before + after))


def _shows_text(element: Element) -> bool:
    return bool((element.text or "").strip()) or any(
        (child.tail or "").strip()
        or child.get("alt")
        or (child.tag != "svg" and not is_hidden(child) and _shows_text(child))
        for child in element
    )


def _name_of(element: Element) -> str:
    """What a screen reader says."""
    if is_for_screen_readers(element):
        return text_of(element)
    if is_hidden(element):
        return element.get("title", "") if element.tag in ("i", "svg") and element.get("aria-hidden") else ""
    own = element.get("aria-label") or (element.findtext("title") if element.tag == "svg" else "")
    inner = (_name_of(child) for child in element if child.tag not in ("button", "input", "template"))
    return own or next(filter(None, inner), "") or element.get("title", "")


def _mark_of(cell: Element) -> str:
    """A tick or a cross from an icon font, which has no name but its class."""
    names = [word.replace("-", " ") for icon in cell.iter("i", "svg", "span") for word in icon.get("class", "").split()]
    return next((mark for mark, pattern in _MARKS.items() if any(map(pattern.search, names))), "")


def separate_words(parent: Element) -> None:
    """Spans also divide single words and code, so a gap needs a sign that the element is drawn as a box."""
    is_row = _is_row(parent.get("class", ""), parent.get("style", ""))
    for element in parent:
        if (is_row and element.tag != "wbr") or _is_boxed(element):
            _set_apart(element)
        if len(element) and element.tag not in ("pre", "code", "math"):
            separate_words(element)


@lru_cache(maxsize=4096)
def _is_row(classes: str, style: str) -> bool:
    return bool(_ROW.search(classes) or _ROW.search(style))


def _is_boxed(element: Element) -> bool:
    if element.tag in _BOXED_TAGS:
        return True
    if element.tag in ("small", "sup"):  # Not small capitals, an ordinal or a power.
        return bool(re.match(r"[^\W\d]{3}|[v(]", element.text or "")) and not text_before(element)[-1:].isupper()
    if not element.attrib or element.tag in ("div", "p", "pre"):
        return False
    # An animation may box each letter of a word.
    if _BOXED_NAME.search(class_words(element)) or _BOXED_STYLE.search(element.get("style", "")):
        return len(text_of(element)) != 1
    before = element.getprevious()
    if before is None or before.tail:
        return False
    if element.tag == before.tag == "a":
        return element.get("href") != before.get("href") and bool(text_of(element) and text_of(before))
    # A capital starts a new word where the style changes too.
    is_restyled = before.get("class") not in (None, element.get("class")) and "class" in element.attrib
    return is_restyled and (element.text or "")[:2].istitle() and (before.text or "")[-2:].isalpha() and not len(before)


def _set_apart(element: Element) -> None:
    before, parent = element.getprevious(), element.getparent()
    if not text_before(element).endswith(("(", "[", "“", '"')):
        if before is not None:
            before.tail = f"{before.tail or ''} "
        elif parent is not None:
            parent.text = f"{parent.text or ''} "
    if not element.tail or element.tail[0].isalnum():
        element.tail = f" {element.tail or ''}"
