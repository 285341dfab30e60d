"""Turns a file's bytes into text."""

import codecs
import re
from contextlib import suppress

import chardetng_py

from twofold.errors import InvalidInput

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
}
# How browsers read these encoding labels. They accept UTF-16 only with a byte order mark.
_ALIASES = {
    **dict.fromkeys(("iso-8859-1", "iso8859-1", "latin1", "latin-1"), "cp1252"),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    "shift_jis": "cp932",
    "euc-kr": "cp949",
    "windows-874": "cp874",
    "utf-16": "utf-8",
    "utf16": "utf-8",
}
# The letters of French, Spanish, Portuguese, Italian and Catalan, German, the Nordic languages, and Icelandic.
_WESTERN = ("àâæçéèêëîïôœùûüÿ", "áéíñóúü", "áâãàçéêíóôõúü", "àçèéìíïòóùúü", "äöüßé", "åäöæøé", "áðéíóúýþæö")
# Read as Windows-1252, a Central European word has a symbol inside, or an õ where Portuguese has none.
_MISREAD = re.compile(r"õ(?!e)|[³¹¾¥£¯][^\W\d]|\w¿\w|[^\W\d]{2}[³¹]|\ufffd")


def decode(content: bytes, declared: str | None = None) -> str:
    """What a byte order mark says, or else UTF-8, the declared encoding, or the one that Firefox would detect."""
    text = _decoded(content, declared)
    if "\0" in text or len(_CONTROL.findall(text[:4096])) > 40:
        raise InvalidInput("it is binary, holds a NUL, or is UTF-16 without a byte order mark. Save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decoded(content: bytes, declared: str | None) -> str:
    if marked := next((encoding for mark, encoding in _BYTE_ORDER_MARKS.items() if content.startswith(mark)), None):
        return content.decode(marked, "replace")
    # A stray byte does not change the encoding of a page, but text in another encoding can be part UTF-8 by chance.
    for encoding, odds in (("utf-8", 4), (declared or "", 1)):
        with suppress(LookupError, ValueError):
            text = content.decode(_ALIASES.get(encoding.lower(), encoding), "replace")
            strays = text.count("\ufffd") - content.count("\ufffd".encode())
            if strays <= 0 or strays * odds <= len(text) - len(text.encode("ascii", "ignore")) - strays:
                return text
    detected = chardetng_py.detect(content, tld=b"uk" if _reads_as_western(content) else None)
    return content.decode(_ALIASES.get(detected.lower(), detected), "replace")


def _reads_as_western(content: bytes) -> bool:
    """Without this hint, the detector reads £5 as Ł5, even in a long English file, and misreads short French ones."""
    text = content.decode("cp1252", "replace").lower()
    letters = {letter for letter in set(text) if letter.isalpha() and not letter.isascii()} - set("µªº")
    return any(letters <= set(alphabet) for alphabet in _WESTERN) and not _MISREAD.search(text)
