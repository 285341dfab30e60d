"""Adds to a short query what its words alone would miss, where a visible page has it."""

from collections.abc import Mapping

from twofold.search.query.lexicon import Lexicon
from twofold.search.query.literals import prefetch
from twofold.search.query.parse import Query, Word
from twofold.text.analysis import title_mark
from twofold.text.literals import Literal, Shape
from twofold.text.symbols import symbols

# A longer query is a sentence or a paste, in which symbols and stop words are mostly punctuation and grammar.
_MOST_WORDS, _MOST_TOKENS = 6, 12
_LONGEST_TITLE = 3


def add_symbols(query: Query, lexicon: Lexicon) -> Query:
    """Search for operators such as `?.` and `&&`, which make no tokens."""
    if not _is_short(query):
        return query
    wanted = {}
    for symbol in symbols(query.text)[:_MOST_WORDS]:
        ends_a_sentence = query.other_words and query.text.endswith(symbol) and not symbol.strip("?!.")
        if not ends_a_sentence:
            wanted[symbol] = [Word(symbol, (symbol,), {symbol: 1.0}, ())]
    return _with_known(query, wanted, lexicon)


def add_stop_word_titles(query: Query, lexicon: Lexicon) -> Query:
    """Search for stop words that are a page's whole title, if they end the query or lead its only content word."""
    if not _is_short(query):
        return query
    tokens = query.analyser.tokens(query.text)
    content = [index for index, token in enumerate(tokens) if not query.analyser.is_stop_word(token.text)]
    if len(content) > 1:
        return query
    end = content[0] if content else len(tokens)
    wanted = {}
    for start in range(max(end - _LONGEST_TITLE, 0), end):
        title = tokens[start:end]
        wanted[title_mark(title)] = [
            Word(token.text, token.pieces, dict.fromkeys(token.pieces, 1.0), ()) for token in title
        ]
    return _with_known(query, wanted, lexicon)


def _is_short(query: Query) -> bool:
    return len(query.words) <= _MOST_WORDS and len(query.text.split()) <= _MOST_TOKENS


def _with_known(query: Query, wanted: Mapping[str, list[Word]], lexicon: Lexicon) -> Query:
    """Each known form adds its words, and a literal that pins a page only if the query is about little else."""
    literals = {
        form: Literal(" ".join(word.text for word in words), Shape.INCIDENTAL, (form,))
        for form, words in wanted.items()
    }
    for literal in literals.values():
        prefetch(literal, lexicon)
    known = lexicon.known_forms(wanted, usually=False)
    if not (added := [form for form in wanted if form in known]):
        return query
    words = {word.text: word for word in query.words if not query.analyser.is_stop_word(word.text)}
    words |= {word.text: word for form in added for word in wanted[form]}
    return query._replace(words=list(words.values()), literals=[*query.literals, *map(literals.__getitem__, added)])
