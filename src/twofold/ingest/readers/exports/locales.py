"""Finds the language of an export's row."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from twofold.ingest.readers.fields import key_of
from twofold.text.languages import LANGUAGE_KEY, code_of

_CODE = re.compile(r"[a-z]{2}(?:[-_][a-z0-9]{2,4}){0,2}|fil|[a-z]{3}[-_][a-z]{2}", re.I)
# The likeliest comes first. A default is the language of the text that stands beside the translations.
_COLUMNS = ("language", "locale", "lang", "languagecode", "localecode", "langcode", "defaultlocale", "sourcelocale")
_TRANSLATIONS = re.compile(r"translat|locale|lang|i18n", re.I)


def locale_of(values: Mapping[str, Any]) -> str:
    """As the row spells it, which may be `de-AT` or `German`."""
    named = sorted((_rank(name), value) for name, value in values.items() if _rank(name) and isinstance(value, str))
    return next((value for _, value in named if value), "")


def with_language(metadata: dict[str, Any], otherwise: str) -> dict[str, Any]:
    """`de-AT` gives `de`, as on a web page. The locale stays too, so that a filter can tell regions apart."""
    locale = locale_of(metadata) or otherwise
    # A column `lang` may name a programming language, so it is checked against the text when the row is indexed.
    if not _CODE.fullmatch(locale) or (code_of(locale) and metadata.get("lang") == locale):
        return metadata
    language = code_of(locale) or locale
    regional = {"locale": locale} if language != locale and not locale_of(metadata) else {}
    return {LANGUAGE_KEY: language} | regional | metadata


def locale_in(path: str) -> str:
    """The locale that a key such as `translated_content.de` names."""
    above, _, last = path.rpartition(".")
    return last if _CODE.fullmatch(last) and _TRANSLATIONS.search(above) else ""


def holds_translations(path: str) -> bool:
    """Whether the records under a key, such as `translations` or `translated_content.de`, translate their holder."""
    return bool(_TRANSLATIONS.search(path))


@lru_cache(maxsize=4096)
def _rank(name: str) -> int:
    return _COLUMNS.index(key) + 1 if (key := key_of(name)) in _COLUMNS else 0
