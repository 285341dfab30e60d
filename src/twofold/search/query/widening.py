"""Adds to a short query what its words alone would miss, where a visible page holds it."""

from collections.abc import Iterator, Sequence

from twofold.search.inputs import Search
from twofold.search.query.parse import Query, Word
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import title_mark
from twofold.text.literals import Literal, Shape
from twofold.text.symbols import symbols

# A longer query is a sentence or a paste, in which these are mostly punctuation and grammar.
_MOST_WORDS, _MOST_TOKENS = 6, 12
_LONGEST_TITLE = 3


def widen(search: Search, query: Query) -> Query:
    """Each becomes a word, and a literal that pins a page only if the query is about little else."""
    if len(query.words) > _MOST_WORDS or len(query.text.split()) > _MOST_TOKENS:
        return query
    wanted = dict([*_symbols(query), *_stop_word_titles(search, query)])
    held = held_forms(search, list(wanted))
    added = {form: words for form, words in wanted.items() if form in held}
    literals = [
        Literal(" ".join(one.text for one in words), Shape.INCIDENTAL, (form,)) for form, words in added.items()
    ]
    telling = [word for word in query.words if not added or not search.analyser.is_stop_word(word.text)]
    words = [*telling, *(word for some in added.values() for word in some)]
    words = list({word.text: word for word in words}.values())
    return query._replace(words=words, literals=[*query.literals, *literals])


def held_forms(search: Search, forms: Sequence[str]) -> set[str]:
    found = search.reader.matches([PhraseQuery(("forms",), (form,)) for form in forms], 1) if forms else []
    return {form for form, chunks in zip(forms, found, strict=True) if chunks}


def _symbols(query: Query) -> Iterator[tuple[str, list[Word]]]:
    for symbol in symbols(query.text)[:_MOST_WORDS]:
        is_exclaiming = query.other_words and query.text.endswith(symbol) and not symbol.strip("?!.")
        if not is_exclaiming:
            yield symbol, [Word(symbol, (symbol,), {symbol: 1.0}, ())]


def _stop_word_titles(search: Search, query: Query) -> Iterator[tuple[str, list[Word]]]:
    """Stop words that may be a page's whole title: those that end the query, or lead its only other word."""
    tokens = search.analyser.tokens(query.text)
    telling = [at for at, token in enumerate(tokens) if not search.analyser.is_stop_word(token.text)]
    end = telling[0] if telling else len(tokens)
    for start in range(max(end - _LONGEST_TITLE, 0), end) if len(telling) <= 1 else ():
        run = tokens[start:end]
        yield title_mark(run), [Word(one.text, one.pieces, dict.fromkeys(one.pieces, 1.0), ()) for one in run]
