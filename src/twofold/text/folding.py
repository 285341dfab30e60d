"""Unicode normalisation, and case and accent folding."""

import re
import unicodedata

import regex
from anyascii import anyascii

_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Cs}\p{Variation_Selector}]")
_LOOK_ALIKES = str.maketrans(dict.fromkeys("‐‑‒–−", "-") | dict.fromkeys("‘’ʼ", "'") | dict.fromkeys("™®©", " "))
# In other scripts a mark makes another letter, so it stays.
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}е])\p{Mn}+")
_SPECIAL_LATIN = regex.compile(r"(?V1)[\p{Latin}--\p{ASCII}]")


def storable(text: str) -> str:
    """Replaces lone surrogates and NULs, which stores refuse."""
    if text.isascii():
        return text.replace("\0", "\ufffd")
    return _UNSTORABLE.sub("\ufffd", text)


def composed(name: str) -> str:
    """NFC, as people type it. macOS may store a file name with its accents decomposed."""
    return unicodedata.normalize("NFC", name)


def spellings(*names: str) -> tuple[str, ...]:
    """Each name as it is given, then composed, then decomposed."""
    forms = (one for name in names for one in (name, composed(name), unicodedata.normalize("NFD", name)))
    return tuple(dict.fromkeys(forms))


def normalise(text: str) -> str:
    """One spelling for widths, ligatures, dashes and apostrophes. Case and accents stay."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text).translate(_LOOK_ALIKES))


def fold(text: str) -> str:
    """Without case or accents: `Łódź` is `lodz`. A letter that is too new to have an ASCII form stays."""
    if text.isascii():
        return text.lower()
    bare = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text.casefold())))
    return _SPECIAL_LATIN.sub(lambda letter: anyascii(letter[0]).lower() or letter[0], bare)
