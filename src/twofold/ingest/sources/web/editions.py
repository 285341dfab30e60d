"""Which version and language of a site a page belongs to. A page is never a copy of one in another edition."""

import re

from twofold.records import Page
from twofold.text.versions import version_of

# Anything like a language code will do: a mistake only stores a page twice.
_CODE = r"[a-z]{2}(?:[-_][a-z\d]{2,4})?"
_LANGUAGE = re.compile(rf"[/.]({_CODE})(?=/|\.html)|[?&](?:lang|language|locale|hl)=({_CODE})\b", re.I)

Edition = tuple[str, ...]


def edition_of(url: str) -> Edition:
    path = "/" + url.split("/", 3)[3]
    return version_of(Page(path, "")), *("".join(code).lower() for code in _LANGUAGE.findall(path))


def are_one_edition(one: Page, other: Page) -> bool:
    """Their addresses agree, and so do their languages if both declare one."""
    languages = {str(page.metadata.get("lang", "")).lower()[:2] for page in (one, other)} - {""}
    return edition_of(one.url) == edition_of(other.url) and len(languages) <= 1
