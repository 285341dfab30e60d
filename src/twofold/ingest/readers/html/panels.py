"""Finds the tabs and accordions that a reader can open. A hidden element that no control opens is neither."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any

from lxml import etree

from twofold.ingest.readers.html.hiding import is_for_screen_readers, is_hidden
from twofold.ingest.readers.html.tree import HEADINGS, LABEL, Element, class_words, empty, text_of, words_of

_PANELS = {"div", "section", "article", "dd", "li", "p", "ul", "ol", "pre", "table", "figure", "blockquote"}
_TOGGLES = ("data-toggle", "data-bs-toggle")
_HANDLERS = ("aria-expanded", "onclick", "@click", "x-on:click", *_TOGGLES)
_TARGETS = ("aria-controls", "data-target", "data-bs-target")
_CONTROLS = etree.XPath(f"//*[{' or '.join(f'@{name}' for name in (*_TARGETS, *_TOGGLES, 'onclick'))}]")
_ID = re.compile(r"""(?:^|(?<=[\s#"']))[\w:.-]++(?=$|[\s"',])""")
_TABS = re.compile(r"\btab(?:s|bed|list|links?|bar|set|nav|btn|button)?\b|\bnav pills\b")
_OPENER = re.compile(r"\b(?:toggler?|trigger|question|expander)\b|\b(?:accordion|collapsible)$")
_FOLDED = re.compile(r"\b(?:accordion|collaps(?:e|ible)|expandable|faqs?|answer|spoiler)\b")
_NOT_FOR_READERS = re.compile(r"\b(?:internal|private|draft|staff|admin|agents?|template)\b")
_INVITATION = re.compile(r"[?？؟]\W*$|^\W*(?:(?:read|see|learn) more|show|expand)\b", re.I)
_LONGEST_TAB, _LONGEST_QUESTION, _MOST_TABS = 80, 300, 50


def open_panels(root: Element) -> set[Element]:
    """Returns the panels and the controls that name them. Each tab's label moves above its panel."""
    by_id = {element.get("id", "").lower(): element for element in root.iterfind(".//*[@id]")}
    opened: set[Element] = set()
    controls: Any = _CONTROLS(root)
    for control in controls:
        opened.update(by_id[name] for name in words_of(control, "aria-controls") if name in by_id)
        if control.get("data-toggle", control.get("data-bs-toggle")) != "modal":
            has_toggle = any(name in control.attrib for name in _TOGGLES)
            opened.update(by_id[name] for name in _pointed_at(control, has_toggle) if name in by_id)
    labelled: set[Element] = set()
    for strip in list(filter(_is_strip, root.iter("div", "ul", "ol", "nav", "menu"))):
        _label_tabs(strip, by_id, labelled)
    for label in root.iter("label"):  # With radio buttons, each label already stands above its panel.
        if _TABS.search(class_words(label)) and (after := label.getnext()) is not None and after.tag in _PANELS:
            label.tag = LABEL
    for panel in root.iter(*_PANELS):
        if is_hidden(panel) and not is_for_screen_readers(panel) and (opener := _opener(panel)) is not None:
            opened.update((panel, *(button for button in opener.iter("button") if not is_hidden(button))))
    return opened | labelled


def _pointed_at(control: Element, follows_link: bool) -> list[str]:
    """A plain link to a hidden element opens nothing."""
    values = [value for name in (*_TARGETS, "onclick") if (value := control.get(name))]
    if follows_link and control.get("href", "").startswith("#"):
        values.append(control.get("href", ""))
    return [name for value in values for name in _ID.findall(value.lower())] if not is_hidden(control) else []


def _is_strip(element: Element) -> bool:
    if element.get("role") == "tablist" or _names_tabs(element):
        return True
    first = next(element.iterchildren("button", "a", "li", "label"), None)
    return first is not None and (first.get("role") == "tab" or _names_tabs(first))


def _names_tabs(element: Element) -> bool:
    return bool(_TABS.search(names := class_words(element))) and not re.search(
        r"\btab(?:s|bed)? (?:content|pane|block)", names
    )


def _label_tabs(strip: Element, by_id: dict[str, Element], labelled: set[Element]) -> None:
    tabs = [tab for tab in islice(strip, 2 * _MOST_TABS) if tab.tag != "input" and not is_hidden(tab)]
    if is_hidden(strip) or not all(map(_is_tab, tabs)):
        return
    tabs = [tab for tab in tabs if text_of(tab)]
    panels = _panels_of(strip, tabs, by_id, labelled) if tabs else {}
    for tab, panel in panels.items():
        label = panel.makeelement(LABEL)
        label.text = text_of(tab)
        panel.addprevious(label)
        labelled.add(panel)
    for tab in tabs if panels else ():
        empty(tab)


def _is_tab(tab: Element) -> bool:
    """One short line, which leads to no other page."""
    inside = list(islice(tab.iter(), 20))
    return (
        len(inside) < 20
        and len(text_of(tab)) <= _LONGEST_TAB
        and not any(one.tag in ("p", "pre", "ul", "table") or one.get("role") == "tabpanel" for one in inside)
        and sum(one.tag in ("a", "button", "label", "li") and bool(text_of(one)) for one in inside[1:]) <= 1
        and all(one.get("href", "#").startswith(("#", "javascript:")) for one in inside)
    )


def _panels_of(
    strip: Element, tabs: list[Element], by_id: dict[str, Element], labelled: set[Element]
) -> dict[Element, Element]:
    """Each tab's panel: the one that it points at, the one in its position, or the one that bears its name."""
    pointed = {
        tab: by_id[name]
        for tab in tabs
        for control in tab.iter()
        for name in _pointed_at(control, follows_link=True)
        if name in by_id and by_id[name].tag in _PANELS and by_id[name] not in labelled
    }
    if len(set(pointed.values())) == len(tabs):
        return pointed
    for group in _groups_after(strip):
        if not group or "tab" in set(words_of(strip, "class")).intersection(words_of(group[0], "class")):
            continue  # Both are panels.
        if len(group) == len(tabs) > 1 and labelled.isdisjoint(group):
            return dict(zip(tabs, group, strict=True))
        by_name = {panel.get("id", "").lower(): panel for panel in group}
        if named := {tab: by_name[name] for tab in tabs if (name := text_of(tab).lower().replace(" ", "-")) in by_name}:
            return named
        selected = [tab for tab in tabs if any(one.get("aria-selected") == "true" for one in tab.iter())]
        if len(group) == len(selected) == 1 and group[0].get("role") == "tabpanel":  # Scripts fetch the others.
            return {selected[0]: group[0]}
    return pointed if len(set(pointed.values())) == len(pointed) else {}


def _groups_after(strip: Element) -> Iterator[list[Element]]:
    """Panels follow the strip or a wrapper of it, either as siblings or within one box."""
    for box in (strip, *islice(strip.iterancestors(), 2)):
        if after := [one for one in islice(box.itersiblings(), 2 * _MOST_TABS) if one.tag in _PANELS]:
            yield _alike(after)
            inside = list(islice(after[0].iterchildren(*_PANELS), 2 * _MOST_TABS))
            if inside and not is_hidden(after[0]):
                is_plain = all(one.tag == "div" and not is_hidden(one) for one in inside)
                yield inside if is_plain else _alike(inside)
            return


def _alike(elements: list[Element]) -> list[Element]:
    """The first, and those after it that share a class or a role with it, or a data attribute."""

    def marks(one: Element) -> set[str]:
        data = (str(name) for name in one.attrib if str(name).startswith(("data-", "x-show")))
        return {*words_of(one, "class"), *words_of(one, "role"), *data} - {"hidden", "d-none"}

    first = marks(elements[0])
    return list(takewhile(lambda one: first & marks(one), elements))


def _opener(panel: Element) -> Element | None:
    """The line just above a hidden element, if a click on it opens the element."""
    above, item = panel.getprevious(), panel.getparent()
    if above is None or item is None or (above.tail or "").strip() or is_hidden(above):
        return None
    if not (text := text_of(above)) or len(text) > _LONGEST_QUESTION or _NOT_FOR_READERS.search(class_words(panel)):
        return None
    whole = [one for one in above.iter() if one is above or (one.tag in ("a", "button") and text_of(one))]
    is_button = any(one.tag == "button" or one.get("role") == "button" for one in whole)
    is_heading = above.tag in (*HEADINGS, "dt", "label")
    opens_another = any(name in one.attrib for one in whole for name in _TARGETS) and not _FOLDED.search(
        class_words(panel)
    )
    if opens_another or sum(one.tag in ("p", "li", *HEADINGS) for one in above.iter()) > 1:
        return None
    is_item = _FOLDED.search(class_words(item)) and panel.getnext() is None and (is_button or _INVITATION.search(text))
    is_named = is_item or _FOLDED.search(class_words(panel))
    has_handler = any(name in one.attrib for one in whole for name in _HANDLERS)
    opens = (
        any("aria-expanded" in one.attrib and "aria-controls" not in one.attrib for one in whole)
        or any(_OPENER.search(class_words(one).removesuffix(" active")) for one in whole)
        or ((is_button or has_handler) and _INVITATION.search(text))
        or (has_handler and (is_heading or "x-show" in panel.attrib))
        or (is_named and (is_button or is_heading or has_handler or re.search("head|title", class_words(above))))
    )
    return above if opens else None
