"""Removes hidden text from a Word document, since the converter would show it."""

from twofold.ingest.readers.docx.styles import Styles, first, is_on, value
from twofold.ingest.readers.html.tree import Element

_VANISH = "{*}rPr/{*}vanish"


def drop_hidden(root: Element, styles: Styles) -> None:
    for run in [run for run in root.iter("{*}r") if _is_hidden(run, styles)]:
        # A field's begin and end markers stay, as the converter needs them in pairs.
        run[:] = list(run.iterchildren("{*}fldChar", "{*}instrText"))


def _is_hidden(run: Element, styles: Styles) -> bool:
    """Its own formatting decides, or else the style of the run, its paragraph or its table."""
    if (own := run.find(_VANISH)) is not None:
        return is_on(own)
    names = [run.find("{*}rPr/{*}rStyle")]
    for box, path in (("{*}p", "{*}pStyle"), ("{*}tbl", "{*}tblStyle")):
        # Properties are the first child. Searching for them would scan every run or row.
        around = next(run.iterancestors(box), None)
        names += [] if around is None else [around[0].find(path)]
    return any(is_on(first(styles.lineage(value(name)), _VANISH)) for name in names)
