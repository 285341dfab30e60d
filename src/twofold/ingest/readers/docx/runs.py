"""Applies the formatting of runs that the converter would miss: hidden text, and text that is struck out."""

from twofold.ingest.readers.docx.styles import Styles, child, first, is_on, set_value, value
from twofold.ingest.readers.html.tree import Element


def drop_hidden(root: Element, styles: Styles) -> None:
    for run in [run for run in root.iter("{*}r") if _has(run, "vanish", styles)]:
        # A field's begin and end markers stay, as the converter needs them in pairs.
        run[:] = list(run.iterchildren("{*}fldChar", "{*}instrText"))


def mark_struck(root: Element, styles: Styles) -> None:
    """The converter knows only a single strike, and only one that is set on the run itself."""
    for run in list(root.iter("{*}r")):
        if _has(run, "strike", styles) or _has(run, "dstrike", styles):
            set_value(child(run, "rPr"), "strike", "true")


def _has(run: Element, switch: str, styles: Styles) -> bool:
    """Its own formatting decides, or else the style of the run, its paragraph or its table."""
    setting = f"{{*}}rPr/{{*}}{switch}"
    if (own := run.find(setting)) is not None:
        return is_on(own)
    names = [run.find("{*}rPr/{*}rStyle")]
    for box, path in (("{*}p", "{*}pStyle"), ("{*}tbl", "{*}tblStyle")):
        # Properties are the first child. Searching for them would scan every run or row.
        around = next(run.iterancestors(box), None)
        names += [] if around is None else [around[0].find(path)]
    return any(is_on(first(styles.lineage(value(name)), setting)) for name in names)
