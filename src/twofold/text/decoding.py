"""Turns a file's bytes into text."""

import re

from twofold.errors import InvalidInput

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


def decode(content: bytes, declared: str | None = None) -> str:
    """What a byte order mark says, or else the first that fits of UTF-8, the declared encoding and Windows-1252."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", declared or "utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text or len(_CONTROL.findall(text[:4096])) > 40:
        raise InvalidInput("it is binary, holds a NUL, or is UTF-16 without a byte order mark. Save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")
