"""Fills in a page's `language` and `version`. It reads only what is stored, so a rebuild does as a new index would."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from twofold.records import Page
from twofold.text.languages import LANGUAGE_KEY, code_of, detect
from twofold.text.plain import plain
from twofold.text.versions import VERSION_KEY, version_of

_SAMPLE = 1000
_LANGUAGE_KEYS = (LANGUAGE_KEY, "lang", "locale")


def with_derived(page: Page, fallback: str, earlier_fallback: str = "") -> Page:
    """A value that the page has stays, unless it is a language that it may only have fallen back to."""
    found = {}
    if page.metadata.get(LANGUAGE_KEY) in (None, "", earlier_fallback):
        found[LANGUAGE_KEY] = _language(page, fallback)
    if page.metadata.get(VERSION_KEY) in (None, "") and (version := version_of(page)):
        found[VERSION_KEY] = version
    return replace(page, metadata={**page.metadata, **found})


def first_languages(pages: Sequence[Page]) -> Counter[str]:
    """How many pages are in each language. Those too short to tell count as what all are when read together."""
    together = detect("\n".join(map(_prose, pages)))
    languages = (code_of(with_derived(page, together).metadata[LANGUAGE_KEY]) or together for page in pages)
    return Counter(languages)


def language_in_path(page: Page) -> str:
    """What `de/page`, `pt-br/page`, `page.de.md` or `page?lang=de` suggests. The outermost mark counts."""
    for path in (page.id, page.url.split("://")[-1].partition("/")[2]):
        path, _, query = path.partition("?")
        *folders, name = path.split("/")
        marks = [*name.split(".")[1:-1], *folders, *re.findall(r"\b(?:lang|language|locale|hl)=([\w-]+)", query)]
        if code := next(filter(None, map(code_of, marks)), ""):
            return code
    return ""


def _language(page: Page, fallback: str) -> str:
    """Themes declare English unless they are told otherwise, so the text may refute that."""
    declared = _declared(page)
    return (
        declared if declared not in ("", "en") else detect(_prose(page), declared or fallback, language_in_path(page))
    )


def _declared(page: Page) -> str:
    named = (value for key, value in page.metadata.items() if key.lower() in _LANGUAGE_KEYS and key != LANGUAGE_KEY)
    return next(filter(None, map(code_of, named)), "")


def _prose(page: Page) -> str:
    return f"{page.title} {plain(page.text[: 4 * _SAMPLE], keep_code=False)[:_SAMPLE]}"
