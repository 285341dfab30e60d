"""Fills in a page's `language` and `version`. It reads only what is stored, so a rebuild does as a new index would."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from twofold.records import Page
from twofold.text.detection import detect, is_english_prose
from twofold.text.languages import LANGUAGE_KEY, code_of
from twofold.text.plain import plain
from twofold.text.versions import VERSION_KEY, version_of

_SAMPLE_LENGTH = 1000
_DECLARING_KEYS = ("lang", "locale")
# As the value of `lang`, these may mean ActionScript, C#, Emacs Lisp, OCaml, Perl or PowerShell.
_PROGRAMMING_LANGUAGES = frozenset({"as", "cs", "el", "ml", "pl", "ps"})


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
    together = detect("\n".join(map(opening_text, pages)))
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


def declared_language(page: Page) -> str:
    """What `lang` or `locale` in its metadata says."""
    values = (value for key, value in page.metadata.items() if key.lower() in _DECLARING_KEYS)
    return next(filter(None, map(code_of, values)), "")


def opening_text(page: Page) -> str:
    """The title and the start of the text, without blocks of code. The language is detected from this."""
    return f"{page.title}\n{plain(page.text[: 4 * _SAMPLE_LENGTH], keep_code=False)[:_SAMPLE_LENGTH]}"


def _language(page: Page, fallback: str) -> str:
    declared = declared_language(page)
    text = opening_text(page)
    if declared in _PROGRAMMING_LANGUAGES:
        return detect(text, fallback, hint=declared)
    if declared in ("", "en"):
        # Themes declare English unless they are told otherwise, so the path and the text may refute that.
        return detect(text, declared or fallback, hint=language_in_path(page))
    # The author tells related languages apart better than the detector does, so only English overrules them.
    return "en" if is_english_prose(text) else declared
