"""Writes the values of a form's fields among the characters of its page."""

from collections import defaultdict
from typing import Any

from pdfminer.pdftypes import dict_value, int_value, list_value, resolve1
from pdfminer.psparser import literal_name
from pdfminer.utils import decode_text
from pdfplumber.page import Page

from twofold.ingest.readers.pdf.characters import Box

# Flags of an annotation, and of a field.
_HIDDEN = 1 << 1 | 1 << 5
_PASSWORD = 1 << 13
_PUSH_BUTTON = 1 << 16
_DEEPEST = 20
_PLAIN = {"fontname": "", "size": 10, "matrix": (1, 0, 0, 1, 0, 0), "adv": 1, "upright": True}


def with_field_values(page: Page, chars: list[Box]) -> list[Box]:
    """Each value is one long character, in the font of its label."""
    widgets = (dict_value(one) for one in list_value(page.page_obj.annots or []))
    shown = [{"Rect": one["Rect"], "text": text} for one in widgets if "Rect" in one and (text := _shown(one))]
    if not shown:
        return chars
    # pdfplumber works out where they stand. Given whole annotations, it would load all that they refer to.
    page.page_obj.annots = shown
    after: defaultdict[int, list[Box]] = defaultdict(list)
    for field in sorted(page.annots, key=lambda field: (round(field["bottom"] / 5), field["x0"])):
        at, label = _place(field, chars)
        font = label or _PLAIN
        top = label["top"] if label and _is_level(label, field) else field["top"]
        value = font | {side: field[side] for side in ("x0", "x1")} | _PLAIN | {"size": font["size"]}
        value |= {"top": top, "doctop": top, "bottom": top + font["size"], "text": field["data"]["text"]}
        space = value | {"text": " "}
        after[at] += [space, value, space]
    return [*after[-1], *(one for at, char in enumerate(chars) for one in (char, *after.get(at, ())))]


def _is_level(char: Box, field: Box) -> bool:
    return bool(field["top"] < (char["top"] + char["bottom"]) / 2 < field["bottom"])


def _place(field: Box, chars: list[Box]) -> tuple[int, Box | None]:
    """The character that it follows, and one of its label. That stands to its left, to its right, or above it."""
    level = [(char["x0"], at) for at, char in enumerate(chars) if _is_level(char, field)]
    if before := [one for one in level if one[0] < field["x0"]]:
        return max(before)[1], chars[max(before)[1]]
    if level:
        return min(level)[1] - 1, chars[min(level)[1]]
    above = [
        (round(char["top"]), char["x0"] < field["x1"], at)
        for at, char in enumerate(chars)
        if char["top"] < field["top"]
    ]
    return (max(above)[2], chars[max(above)[2]]) if above else (-1, None)


def _shown(widget: dict[str, Any]) -> str:
    if literal_name(widget.get("Subtype")) != "Widget" or int_value(widget.get("F", 0)) & _HIDDEN:
        return ""
    kind, value = literal_name(_inherited(widget, "FT")), _inherited(widget, "V")
    if int_value(_inherited(widget, "Ff") or 0) & (_PASSWORD | _PUSH_BUTTON):
        return ""
    if kind == "Btn":
        return "☐" if literal_name(resolve1(widget.get("AS")) or value or "Off") == "Off" else "☒"
    # A choice is stored as its code, and shown by its name.
    pairs = (pair for pair in map(resolve1, list_value(_inherited(widget, "Opt") or [])) if isinstance(pair, list))
    names = {_text(pair[0]): _text(pair[-1]) for pair in pairs if pair}
    texts = map(_text, value if isinstance(value, list) else [value])
    return ", ".join(names.get(text, text) for text in texts if text)


def _inherited(field: dict[str, Any], key: str) -> Any:
    for _ in range(_DEEPEST):
        if key in field or "Parent" not in field:
            break
        field = dict_value(field["Parent"])
    return resolve1(field.get(key))


def _text(value: Any) -> str:
    value = resolve1(value)
    return " ".join(decode_text(value).split()) if isinstance(value, bytes) else ""
