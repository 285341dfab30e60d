"""Finds a page's main content, by what HTML and ARIA say of each part, what it is called, and how much is links."""

import re

from twofold.ingest.readers.html.tree import HEADINGS, Element, empty, text_of, words_of

_UNSEEN = {"head", "script", "style", "template", "noscript", "svg", "canvas", "iframe", "select", "textarea", "dialog"}
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_HIDING_CLASSES = {"hidden", "d-none", "sr-only", "visually-hidden", "screen-reader-text"}
_ROLES = {"navigation", "banner", "contentinfo", "search", "dialog", "alertdialog", "menu", "menubar", "doc-toc"}
_BOXES = {"div", "section", "aside", "header", "footer", "nav", "ul", "ol", "dl", "table", "p", "form", "details"}
_BOILERPLATE = re.compile(
    r"\b(?:(?:top|side|main|site|sub)?nav(?:bar|igation|header|footer)?|breadcrumbs?|toc|toctree|table of contents"
    r"|pagination|pager|prev next|(?:site|page)?footer|masthead|site header|skip link|article votes|feedback widget"
    r"|cookies? ?(?:banner|bar|consent|notice|popup|law)|consent (?:banner|manager|sdk)|cookiebot)\b"
)
# These also name real content, so they count only for a box that is mostly links.
_MAYBE_BOILERPLATE = re.compile(r"\b(?:sidebar|menu|related|share|social|header|toolbar|aside|contents)\b")
_COOKIE_NOTICE = re.compile(r"\b(?:we|site|website) uses? cookies\b", re.I)
_STEP = re.compile(r"\W*(?:prev(?:ious)?|next|back to top)(?: (?:page|article|topic|chapter))?\W*", re.I)
_SHORT = 300


def drop_unseen(root: Element) -> None:
    """A closed tab or accordion stays, as a reader can open it."""
    openable = {
        name for element in root.iterfind(".//*[@aria-controls]") for name in words_of(element, "aria-controls")
    }
    for element in list(root.iterdescendants()):
        if (
            element.tag in _UNSEEN
            or (is_hidden(element) and element.get("id", "").lower() not in openable)
            or (element.tag == "button" and not _is_question(element))
        ):
            empty(element)


def main_content(root: Element) -> Element:
    drop_unseen(root)
    main = _main(root)
    title = main.find(".//h1")
    holds_title = set() if title is None else set(title.iterancestors())
    bulk = max(_SHORT, _sizes(main)[0] // 2)
    above_title = title is not None
    for element in list(main.iterdescendants()):
        above_title = above_title and element is not title
        is_outside = main is root and above_title
        if element not in holds_title and _is_boilerplate(element, bulk, is_outside):
            empty(element)
    return main


def _main(root: Element) -> Element:
    for path in (".//*[@role='main']", ".//main"):
        if found := [element for element in root.iterfind(path) if text_of(element)]:
            return _article(found[0]) if len(found) == 1 else root
    return _article(root)


def _article(around: Element) -> Element:
    """The one article that has the title and most of the prose, if there is one."""
    titled = [article for article in around.iter("article") if article.find(".//h1") is not None]
    return titled[0] if len(titled) == 1 and _sizes(titled[0])[0] * 2 > _sizes(around)[0] else around


def is_hidden(element: Element) -> bool:
    if not element.attrib or element.tag == "body" or element.get("role") == "tabpanel":
        return False
    classes = words_of(element, "class")
    shows_when_wide = any(re.search(r":(?:block|flex|grid)|^d-\w\w-", name) for name in classes)
    return (
        element.get("hidden") not in (None, "until-found")
        or element.get("aria-hidden") == "true"
        or bool(_HIDING_STYLE.search(element.get("style", "")))
        or not (_HIDING_CLASSES.isdisjoint(classes) or shows_when_wide)
    )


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
    return re.sub(r"[-_]+|(?<=[a-z])(?=[A-Z])", " ", names).lower()


def _opens_with_heading(element: Element) -> bool:
    first = next(element.iter(*HEADINGS), None)
    return first is not None and text_of(element).startswith(text_of(first))


def _sizes(element: Element) -> tuple[int, int]:
    """The characters outside links, and inside them."""
    linked = sum(len(text_of(link)) for link in element.iter("a") if "href" in link.attrib)
    return len(text_of(element)) - linked, linked
