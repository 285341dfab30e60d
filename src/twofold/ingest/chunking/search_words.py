"""The words outside a page's text that describe it: its author's keywords and description, and its path."""

import re
from typing import Any, NamedTuple
from urllib.parse import unquote

from twofold.records import Page, Terms
from twofold.stores.values import StoredPage
from twofold.text.analysis import Analyser
from twofold.text.languages import LANGUAGE_KEY, code_of
from twofold.text.versions import version_of

_NAMES = ("keywords", "tags", "aliases")
# The length limit of each field. More would outweigh the page's text.
_LONGEST = 500
# What follows the name of an export is the id of a row.
_SUFFIX = re.compile(r"\.(?:[ct]sv|(?:nd)?jsonl?|xlsx|ya?ml)/.*|\.[a-z]{2,8}\Z", re.IGNORECASE)
# Numbers and dates that only put files in order.
_ORDER = re.compile(r"\A(?:\d{4}-\d\d-\d\d|\d{1,2}|0\d\d)[-_ ]+|\A\d{1,2}\.(?!\d) *")
_LAYOUT = re.compile(r"_?index|readme|i18n|versioned_docs|docusaurus-plugin-.*|current", re.IGNORECASE)


class SearchWords(NamedTuple):
    names: list[str]  # They count as headings do.
    others: list[str]


def search_words(stored: StoredPage) -> SearchWords:
    metadata = [(key.lower(), value) for key, value in stored.page.metadata.items()]
    names = [name for key, value in metadata if key in _NAMES for name in _text(value).split(",")]
    descriptions = [_text(value) for key, value in metadata if key == "description"]
    return SearchWords(names, descriptions + _path(stored))


def with_search_words(terms: Terms, words: SearchWords, analyser: Analyser) -> Terms:
    """Add the search words that the chunk does not have yet.

    Call it only for a page's first chunk, or every chunk of the page would match them.
    """
    said, added = terms.text, []
    for entry in (*words.names, *words.others):
        if any(f" {term} " not in said for term in analyser.term_set(entry)):
            said += " ".join(analyser.term_set(entry)) + " "
            added.append(entry)
    extra = analyser.terms("", "", words.names, "\n".join(added))
    return terms._replace(
        search_terms=terms.search_terms + extra.search_terms.lstrip(),
        text=terms.text + extra.text.lstrip(),
        forms=terms.forms + extra.forms.lstrip(),
    )


def _text(value: Any) -> str:
    values = value if isinstance(value, list) else [value]
    return ",".join(str(one) for one in values if type(one) in (str, int, float))[:_LONGEST]


def _path(stored: StoredPage) -> list[str]:
    """The names of the page's folders and file, within its source. The id of a page that was added is no path."""
    page = stored.page
    if not stored.source:
        return []
    path = unquote(page.id.removeprefix(f"{stored.source}/").partition("?")[0])
    *folders, name = _SUFFIX.sub("", path)[-_LONGEST:].split("/")
    language = code_of(page.metadata.get(LANGUAGE_KEY))
    stem, _, mark = name.rpartition(".")
    name = stem if stem and code_of(mark) == language != "" else name
    folders = [one for one in folders if not (code_of(one) == language != "" or version_of(Page(f"{one}/", "")))]
    return [_ORDER.sub("", part) for part in (*folders, name) if not _LAYOUT.fullmatch(part)]
