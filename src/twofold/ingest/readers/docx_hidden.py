"""Removes hidden text from a Word document, since the converter would show it."""

import io
from zipfile import ZipFile

from lxml import etree

from twofold.ingest.readers.html.tree import Element

_OFF = ("0", "false", "off")


def without_hidden_text(content: bytes) -> bytes:
    with ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if name.endswith((".xml", ".rels"))}
    if not any(b"vanish" in part.replace(b"\0", b"") for part in parts.values()):
        return content
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
    roots = {name: etree.fromstring(part, parser) for name, part in parts.items() if name.startswith("word/") and part}
    styles = _Styles([root for root in roots.values() if etree.QName(root).localname == "styles"])
    # Images are not copied, as they are never read.
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            if name in roots:
                _drop_hidden(roots[name], styles)
            archive.writestr(name, etree.tostring(roots[name]) if name in roots else part)
    return packed.getvalue()


def _drop_hidden(root: Element, styles: "_Styles") -> None:
    for run in [run for run in root.iter("{*}r") if styles.hides(run)]:
        # A field's begin and end markers stay, as the converter needs them in pairs.
        run[:] = list(run.iterchildren("{*}fldChar", "{*}instrText"))


def _value(element: Element | None, attribute: str = "val") -> str:
    return "" if element is None else element.get(f"{{{etree.QName(element).namespace}}}{attribute}", "")


def _vanish(holder: Element | None) -> bool | None:
    mark = None if holder is None else holder.find("{*}rPr/{*}vanish")
    return None if mark is None else _value(mark) not in _OFF


class _Styles:
    def __init__(self, roots: list[Element]) -> None:
        self._styles = {_value(style, "styleId"): style for root in roots for style in root.iter("{*}style")}
        self._hidden: dict[str, bool] = {}

    def hides(self, run: Element) -> bool:
        """Its own formatting decides, or else the style of the run, its paragraph or its table."""
        if (own := _vanish(run)) is not None:
            return own
        names = [run.find("{*}rPr/{*}rStyle")]
        for box, path in (("{*}p", "{*}pStyle"), ("{*}tbl", "{*}tblStyle")):
            # Properties are the first child. Searching for them would scan every run or row.
            around = next(run.iterancestors(box), None)
            names += [] if around is None else [around[0].find(path)]
        return any(self._is_hidden(_value(name)) for name in names)

    def _is_hidden(self, name: str) -> bool:
        if name not in self._hidden:
            self._hidden[name] = False  # Styles may be based on each other in a circle.
            if (style := self._styles.get(name)) is not None:
                own = _vanish(style)
                self._hidden[name] = self._is_hidden(_value(style.find("{*}basedOn"))) if own is None else own
        return self._hidden[name]
