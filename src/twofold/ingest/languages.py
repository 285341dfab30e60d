"""Whether a knowledge base's languages ask for the multilingual embedder."""

from collections import Counter

from twofold.models.registry import MULTILINGUAL_EMBEDDER
from twofold.records import ALL, Generation
from twofold.stores.filter_parsing import parse_filter
from twofold.stores.filters import Scope
from twofold.stores.protocol import PageReader
from twofold.text.languages import LANGUAGE_KEY, code_of
from twofold.wording import counted


def count_languages(store: PageReader, generation: Generation) -> Counter[str]:
    """How many pages are analysed in each language."""
    pages = Counter({generation.language: store.counts(None).pages})
    for tag in generation.other_languages:
        count = store.counts(None, Scope(parse_filter({LANGUAGE_KEY: tag}), groups=ALL, hide_junk=False)).pages
        pages[generation.language] -= count
        pages[code_of(tag)] += count
    return pages


def is_multilingual(pages: Counter[str]) -> bool:
    """Whether a tenth or more of the pages are not in English."""
    return 10 * (pages.total() - pages["en"]) >= max(pages.total(), 1)


def embedder_advice(pages: Counter[str]) -> str:
    return (
        f"its embedder reads only English, and it has {counted(pages.total() - pages['en'], 'page')} in other "
        f"languages. To find those by meaning too, run `twofold reembed --embedder {MULTILINGUAL_EMBEDDER}`"
    )
