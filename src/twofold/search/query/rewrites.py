"""The rewrites that a parsed query goes through, in order. Each is a pure function of a query and a lexicon."""

from collections.abc import Callable

from twofold.records import Mode
from twofold.search.query import compounds, mistyped_names, multilingual, pastes, site_names, spelling, widening
from twofold.search.query.lexicon import Lexicon
from twofold.search.query.parse import Query

Rewrite = Callable[[Query, Lexicon], Query]

REWRITES: tuple[Rewrite, ...] = (
    site_names.drop_site_names,
    multilingual.add_languages,
    pastes.shorten_paste,
    mistyped_names.correct_names,
    compounds.join_last_words,
    spelling.correct_words,
    widening.add_symbols,
    widening.add_stop_word_titles,
)
# A search by vector alone uses no terms. It needs only the text to embed, and the language for its snippets.
_WITHOUT_KEYWORDS = (site_names.drop_site_names, multilingual.add_languages)


def rewrite(query: Query, lexicon: Lexicon, mode: Mode) -> Query:
    for step in REWRITES:
        if mode != "vector" or step in _WITHOUT_KEYWORDS:
            query = step(query, lexicon)
    return query
