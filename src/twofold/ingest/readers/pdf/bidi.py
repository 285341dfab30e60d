"""Puts Hebrew and Arabic into reading order. A PDF holds them as they are shown, from left to right.

This undoes the common cases of Unicode's bidirectional algorithm. The libraries for it are copyleft.
"""

import re
import unicodedata

from twofold.ingest.readers.pdf.characters import TOUCHING, Box

RTL = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# These match a string with one letter for each glyph: Left or Right letter, Number, Separator or Terminator of one.
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "CS": "S", "ES": "S", "ET": "T"}
_LEFT_TO_RIGHT = re.compile(r"N*+L(?:[ST ]*+(?:[LN]|\([^R()]*+\)))*+|T?N++(?:SN++)*+T?")
_RIGHT_TO_LEFT = re.compile(r"R(?:[^L]*R)?")
_OPENING = re.compile(r"(?<!\S)[)\]](?=\w)")
_CLOSING = re.compile(r"(?<=\S)[(\[](?![\w)\]])")
_MIRRORED = str.maketrans("()[]", ")(][")


def is_mostly_rtl(text: str) -> bool:
    count = len(RTL.findall(text))
    return count > 0 and count * 2 > sum(map(str.isalpha, text))


def reading_order(chars: list[Box], is_rtl: bool) -> str:
    glyphs = _glyphs(chars)
    if is_rtl or is_mostly_rtl("".join(glyphs)):
        glyphs = _reversed(glyphs)
    else:
        for run in _RIGHT_TO_LEFT.finditer(_classes(glyphs)):
            glyphs[run.start() : run.end()] = _reversed(glyphs[run.start() : run.end()])
    text = "".join(glyphs)
    # Some programs store a bracket as it looks, and others as it was typed.
    for bracket in (_OPENING, _CLOSING):
        text = bracket.sub(lambda found: found[0].translate(_MIRRORED), text)
    return text


def _glyphs(chars: list[Box]) -> list[str]:
    """From left to right, with spaces. A ligature is one glyph, and so is a letter with its vowel marks."""
    glyphs: list[str] = []
    marks, end = "", None
    for char in sorted(chars, key=lambda char: (char["x0"] + char["x1"]) / 2):
        text = char["text"]
        if not text.strip("\0") or text.startswith("(cid:"):
            continue
        # Arabic letters come in the forms that they take at the start, middle or end of a word.
        text = unicodedata.normalize("NFKC", text).strip() if RTL.match(text) else text
        if all(map(unicodedata.combining, text)):
            if end is not None and (char["x0"] + char["x1"]) / 2 < end - char["size"] / 20:
                glyphs[-1] += text
            else:
                marks += text
            continue
        if end is not None and char["x0"] - end > char["size"] * TOUCHING:
            glyphs.append(" ")
        glyphs.append(text + marks)
        marks, end = "", char["x1"]
    return glyphs


def _classes(glyphs: list[str]) -> str:
    return "".join(one if one in ("(", ")") else _CLASSES.get(unicodedata.bidirectional(one[0]), " ") for one in glyphs)


def _reversed(glyphs: list[str]) -> list[str]:
    """Numbers and Latin words keep their own order."""
    for run in _LEFT_TO_RIGHT.finditer(_classes(glyphs)):
        glyphs[run.start() : run.end()] = glyphs[run.start() : run.end()][::-1]
    return glyphs[::-1]
