"""Answers what formatting a paragraph or run has, from its own properties and from its styles."""

from lxml import etree

from twofold.ingest.readers.html.tree import Element

_DEEPEST = 30  # Styles may be based on each other in a circle.


def value(element: Element | None, attribute: str = "val") -> str:
    return "" if element is None else element.get(f"{{{etree.QName(element).namespace}}}{attribute}", "")


def number(element: Element | None, default: int) -> int:
    return int(text) if (text := value(element)).isdecimal() and len(text) < 9 else default


def is_on(switch: Element | None) -> bool:
    return switch is not None and value(switch) not in ("0", "false", "off")


def child(parent: Element, name: str) -> Element:
    """The child of this name, which is made if there is none."""
    tag = f"{{{etree.QName(parent).namespace}}}{name}"
    if (found := parent.find(tag)) is None:
        parent.insert(0, found := parent.makeelement(tag))
    return found


def set_value(parent: Element, name: str, text: str) -> None:
    child(parent, name).set(f"{{{etree.QName(parent).namespace}}}val", text)


class Styles:
    def __init__(self, roots: list[Element]) -> None:
        self._styles = {value(style, "styleId"): style for root in roots for style in root.iterchildren("{*}style")}
        self._lineages: dict[str, list[Element]] = {}

    def lineage(self, name: str) -> list[Element]:
        """The style, and then those that it is based on."""
        if name not in self._lineages:
            found = self._lineages[name] = []
            while (style := self._styles.get(name)) is not None and len(found) < _DEEPEST:
                found.append(style)
                name = value(style.find("{*}basedOn"))
            return found
        return self._lineages[name]

    def of(self, paragraph: Element) -> list[Element]:
        """The paragraph, and then its styles."""
        return [paragraph, *self.lineage(value(paragraph.find("{*}pPr/{*}pStyle")))]


def first(holders: list[Element], path: str) -> Element | None:
    return next((found for holder in holders if (found := holder.find(path)) is not None), None)
