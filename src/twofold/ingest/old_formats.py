"""What the pages of formats 1 and 2 mean today.

A migration is a rebuild: `generations.rebuild` reads each stored page and writes it into a new generation. It resumes
after a kill, keeps the vectors of unchanged text, and is the same on every store. A format can grow in three ways:

- What is derived from a page belongs to a generation. Raising the chunker's `VERSION` makes the next write derive it.
- A store adds new tables or columns in `begin_generation`, where it also raises its format. PostgreSQL and the
  clusters make each generation's tables or index afresh, so there a field of a generation needs no such step.
- An old value that now means something else is translated here, for stores and exports alike.
"""

import re
import unicodedata
from dataclasses import replace

from twofold.ingest.derived import declared_language, language_in_path, opening_text
from twofold.ingest.pages import page_digest
from twofold.records import Generation, Page, PageState, Standing
from twofold.stores.values import StoredPage
from twofold.text.detection import likeliest_language
from twofold.text.languages import LANGUAGE_KEY
from twofold.text.versions import VERSION_KEY

_CHUNKER_OF_FORMAT_2 = 2
_EXCLUDED_BY_GENERATOR = "the site's generator does not publish it"
# A reason such as "it says _build.render: Never" quotes the page's field as its author typed it.
_QUOTED_FIELD = re.compile(r"it says (?P<key>.+): (?P<value>\w+)", re.DOTALL)
# Pelican's `status: hidden` is not among these, because the site does publish such a page.
_NEVER_PUBLISHED = {("status", "draft"), ("buildrender", "never"), ("buildrender", "false")}


def current_standing(standing: Standing, written_in: Generation) -> Standing:
    """Formats 1 and 2 stored a page that its site never publishes like an unlisted one. Only the reason differed."""
    if written_in.has_old_format and standing.state is PageState.UNLISTED and _means_unpublished(standing.reason):
        return Standing(PageState.UNPUBLISHED, standing.reason)
    return standing


def without_detected_language(stored: StoredPage, written_in: Generation | None) -> StoredPage:
    """Format 2 believed any `lang`, and took code and tables for prose. A language that it chose is detected again.

    It did not note whether a user gave the language. So the language counts as detected if it is what format 2 would
    have chosen, unless the page's digest shows that it was added with it. The first sync after an upgrade reads every
    file again, which restores a language that a file gives and that format 2 would also have chosen.
    """
    page = stored.page
    if written_in is None or written_in.chunker != _CHUNKER_OF_FORMAT_2:
        return stored
    language = page.metadata.get(LANGUAGE_KEY)
    if language == written_in.language and not declared_language(page):
        return stored
    if language != _language_in_format_2(page, written_in.language) or _was_added_with_its_language(stored):
        return stored
    return replace(stored, page=_without(page, LANGUAGE_KEY))


def _language_in_format_2(page: Page, fallback: str) -> str:
    declared = declared_language(page)
    if declared not in ("", "en"):
        return declared
    return likeliest_language(opening_text(page), declared or fallback, language_in_path(page))


def _was_added_with_its_language(stored: StoredPage) -> bool:
    """An added page's digest is that of the page as it was given, which may have had no title or no version."""
    return any(
        page_digest(replace(page, title=title)) == stored.digest
        for page in (stored.page, _without(stored.page, VERSION_KEY))
        for title in (stored.page.title, "")
    )


def _without(page: Page, key: str) -> Page:
    return replace(page, metadata={name: value for name, value in page.metadata.items() if name != key})


def _means_unpublished(reason: str) -> bool:
    if quoted := _QUOTED_FIELD.fullmatch(reason):
        key = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", quoted["key"]).casefold()).removeprefix("params")
        return (key, quoted["value"].lower()) in _NEVER_PUBLISHED
    return reason == _EXCLUDED_BY_GENERATOR
