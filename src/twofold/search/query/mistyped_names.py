"""Finds the name that a mistyped or half-typed one stands for, such as `retryPolicy` for `retryPolcy`."""

from twofold.search.query import literals, members
from twofold.search.query.corrections import replace_words
from twofold.search.query.lexicon import Lexicon, as_form
from twofold.search.query.parse import Query
from twofold.stores.values import KeywordQuery
from twofold.text import tokens
from twofold.text.analysis import Analyser
from twofold.text.literals import Literal, Shape, is_quoting, shape_of
from twofold.text.spelling import starts_alike

_SHORTEST = 6
# A query with more is a paste, and nobody typed its names.
_MOST_LITERALS, _MOST_WORDS = 3, 20
# Another letter in a shorter part makes another name: `plan_a` and `plan_b`, `readUid` and `readGid`.
_SHORTEST_MISTYPED_PART = 4
# So many chunks are read to see how pages write a name.
_EXAMPLES = 5


def correct_names(query: Query, lexicon: Lexicon) -> Query:
    """Replace each name that no visible page has, and that has a clear neighbour, by that one as pages write it."""
    if lexicon.settings.typos == "off" or not 0 < len(query.literals) <= _MOST_LITERALS:
        return query
    if len(query.words) > _MOST_WORDS or is_quoting(query.text):
        return query
    replacements = {}
    for name in query.literals:
        if not _may_change(name) or name.text in query.has_synonym:
            continue
        typed, is_last, form = tokens.whole(name.text), query.text.endswith(name.text), as_form(name.terms[0])
        lexicon.prefetch_similar_forms(typed, 1, unless=form)
        if is_last:
            lexicon.prefetch_completions(typed, unless=form)
        is_known = lexicon.occurs(form, usually=True) or members.defining(name, query.analyser, lexicon)
        if not is_known and (neighbour := _neighbour(name.text, is_last, query.analyser, lexicon)):
            replacements[name.text] = neighbour
    return replace_words(query, replacements, lexicon)


def _may_change(literal: Literal) -> bool:
    """Digits make a code, and so do capitals alone, as in ENOTDIR. The neighbour of a code is another code."""
    letters, is_code = literal.terms[0].lstrip("-"), literal.text.isalpha() and literal.text.isupper()
    return (
        literal.shape in (Shape.SYMBOL, Shape.NAME) and letters.isalpha() and len(letters) >= _SHORTEST and not is_code
    )


def _neighbour(name: str, is_last: bool, analyser: Analyser, lexicon: Lexicon) -> str:
    typed = tokens.whole(name)
    similar = [form for form in lexicon.similar_forms(typed, 1) if starts_alike(typed, form)]
    if typed in similar:  # Only its dashes differ.
        return ""
    longer = lexicon.completions(typed) if is_last else []
    if len(similar) == 1 and (not longer or similar[0] in longer):
        form = similar[0]
    elif longer:
        form = longer[0]
    else:
        return ""
    dashes = name.removesuffix(name.lstrip("-"))
    literals.prefetch(Literal(form, Shape.SYMBOL, (dashes + form,)), lexicon)
    written = _as_written(form, analyser, lexicon)
    changed_parts = _parts(name) - _parts(written)
    if len(form) == len(typed) and all(len(part) < _SHORTEST_MISTYPED_PART for part in changed_parts):
        return ""
    return written


def _as_written(form: str, analyser: Analyser, lexicon: Lexicon) -> str:
    """The form with its capitals and separators. Empty if pages have it only as a plain word."""
    keyword = KeywordQuery([dict.fromkeys(analyser.phrase(form), 1.0)], {"text": 1.0, "title": 1.0})
    for _, passage in lexicon.best_passages(keyword, _EXAMPLES):
        for token in analyser.tokens(f"{passage.chunk.text} {passage.title}"):
            if form not in token.forms:
                continue
            for name in (*tokens.names(token.text), *tokens.ends(token.text)):
                if tokens.whole(name) == form and shape_of(name):
                    return name
    return ""


def _parts(name: str) -> set[str]:
    return {part.lower() for piece in tokens.pieces(name) for part in tokens.parts(piece) or [piece]}
