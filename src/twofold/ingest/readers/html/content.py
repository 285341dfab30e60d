"""Finds a page's main content, by what HTML and ARIA say of each part, what it is called, and how much is links."""

import re
from copy import deepcopy

from twofold.ingest.readers.html.excluded import drop_excluded
from twofold.ingest.readers.html.hiding import is_hidden
from twofold.ingest.readers.html.inline import is_in_sentence, name_icons, separate_words
from twofold.ingest.readers.html.listings import drop_line_numbers
from twofold.ingest.readers.html.panels import open_panels
from twofold.ingest.readers.html.tree import HEADINGS, Element, empty, split_names, text_of, words_of

_UNSEEN = {
    *("head", "title", "script", "style", "template", "noscript"),
    *("svg", "canvas", "iframe", "select", "textarea", "dialog"),
}
_ROLES = {"navigation", "banner", "contentinfo", "search", "dialog", "alertdialog", "menu", "menubar", "doc-toc"}
_BOXES = {"div", "section", "aside", "header", "footer", "nav", "ul", "ol", "dl", "table", "p", "form", "details"}
_BOILERPLATE = re.compile(
    r"\b(?:(?:top|side|main|site|sub)?nav(?:bar|igation|header|footer)?|breadcrumbs?|toc|toctree|table of contents"
    r"|pagination|pager|prev next|(?:site|page)?footer|masthead|site header|skip link|article votes|feedback widget"
    r"|cookies? ?(?:banner|bar|consent|notice|popup|law)|consent (?:banner|manager|sdk)|cookiebot)\b"
)
# These also name real content, so they count only for a box that is mostly links.
_MAYBE_BOILERPLATE = re.compile(r"\b(?:sidebar|menu|related|share|social|header|toolbar|aside|contents)\b")
_CONTENTS = re.compile(r"\b(?:toc|toctree|contents)\b")
_COOKIE_NOTICE = re.compile(r"\b(?:we|site|website) uses? cookies\b", re.I)
_STEP = re.compile(r"\W*(?:prev(?:ious)?|next|back to top)(?: (?:page|article|topic|chapter))?\W*", re.I)
_SHORT = 300


def drop_unseen(root: Element) -> None:
    """Leaves the text as a reader sees it. A closed tab or accordion stays, as a reader can open it."""
    drop_excluded(root)
    name_icons(root)
    for element in list(root.iter(*_UNSEEN)):
        empty(element)
    drop_line_numbers(root)
    openable = open_panels(root)
    for element in list(root.iterdescendants()):
        if element in openable and element.tag != "button":
            continue
        is_control = element.tag == "button" and not (element in openable or _is_text(element))
        if is_control or is_hidden(element):
            empty(element)
    separate_words(root)


def main_content(root: Element) -> Element:
    drop_unseen(root)
    main = _main(root)
    title = main.find(".//h1")
    holds_title = set() if title is None else set(title.iterancestors())
    bulk = max(_SHORT, _sizes(main)[0] // 2)
    above_title = title is not None
    contents: list[Element] = []
    heading, is_below_heading = next(main.iter(*HEADINGS), None) if title is None else title, False
    for element in list(main.iterdescendants()):
        above_title = above_title and element is not title
        is_below_heading = is_below_heading or element is heading
        is_outside = main is root and above_title
        if element not in holds_title and _is_boilerplate(element, bulk, is_outside):
            if is_below_heading and not contents and _is_contents(element):
                contents = [element, deepcopy(element)]
            empty(element)
    if contents and heading is not None and text_of(main) == text_of(heading):
        contents[0].append(_top_level(contents[1]))
    return main


def _is_contents(box: Element) -> bool:
    """A list of other pages. It is the content of a page that says nothing else."""
    names, links = _names(box), (link.get("href", "#") for link in box.iter("a"))
    is_named = _CONTENTS.search(names) and not re.search(r"\b(?:sidebar|aside|menu)\b", names)
    return bool(is_named) and not all(link.startswith("#") for link in links)


def _top_level(contents: Element) -> Element:
    """The levels below are on the pages that it lists."""
    for inner in list(contents.iter("ul", "ol", "dl")):
        if next(inner.iterancestors("ul", "ol", "dl"), None) is not None:
            empty(inner)
    contents.tail = None
    return contents


def _main(root: Element) -> Element:
    for path in (".//*[@role='main']", ".//main"):
        if found := [element for element in root.iterfind(path) if text_of(element)]:
            return _article(found[0]) if len(found) == 1 else root
    return _article(root)


def _article(around: Element) -> Element:
    """The one article that has the title and most of the prose, if there is one."""
    titled = [article for article in around.iter("article") if article.find(".//h1") is not None]
    return titled[0] if len(titled) == 1 and _sizes(titled[0])[0] * 2 > _sizes(around)[0] else around


def _is_text(button: Element) -> bool:
    return _is_question(button) or is_in_sentence(button)


def _is_question(button: Element) -> bool:
    """The button that opens an accordion holds the question that the panel answers."""
    parent = button.getparent()
    heads = parent is not None and parent.tag in (*HEADINGS, "dt") and text_of(parent) == text_of(button)
    return heads or text_of(button).endswith("?") or ("aria-controls" in button.attrib and " " in text_of(button))


def _is_boilerplate(element: Element, bulk: int, is_outside: bool) -> bool:
    if element.tag == "nav" or element.get("role") in _ROLES:
        return True
    if element.tag not in _BOXES:
        return False
    names = _names(element)
    is_named = _BOILERPLATE.search(names) or element.tag == "footer" or (element.tag == "header" and is_outside)
    if is_named:
        # A wrapper around the whole page may be named after what stands beside it, as in "has-toc".
        prose, linked = _sizes(element)
        return prose < bulk or (linked * 5 > prose and next(element.iter(*HEADINGS), None) is None)
    links = list(element.iter("a"))
    if not links and "cookie" not in names:
        return False
    prose, linked = _sizes(element)
    if prose > _SHORT and prose > linked:
        return False
    if _COOKIE_NOTICE.search(text_of(element)) and re.search("cookie|consent|banner", names):
        return True
    if _MAYBE_BOILERPLATE.search(names) or is_outside:
        return linked > prose
    if element.tag in ("ul", "ol", "dl") and len(links) > 2 and linked > prose * 4:
        return all(link.get("href", "").startswith("#") for link in links)
    return prose < 20 and any(map(_is_step, links)) and next(element.iter(*HEADINGS), None) is None


def _is_step(link: Element) -> bool:
    return bool({"prev", "next"} & set(words_of(link, "rel")) or _STEP.fullmatch(text_of(link)))


def _names(element: Element) -> str:
    """The words of its tag, class and id. The id of a section, like "navigation", is only its topic."""
    is_section = "id" in element.attrib and (element.tag == "section" or _opens_with_heading(element))
    names = f"{element.tag} {element.get('class', '')} {'' if is_section else element.get('id', '')}"
    return split_names(names)


def _opens_with_heading(element: Element) -> bool:
    first = next(element.iter(*HEADINGS), None)
    return first is not None and text_of(element).startswith(text_of(first))


def _sizes(element: Element) -> tuple[int, int]:
    """The characters outside links, and inside them."""
    linked = sum(len(text_of(link)) for link in element.iter("a") if "href" in link.attrib)
    return len(text_of(element)) - linked, linked
