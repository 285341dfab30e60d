"""Finds the name that a mistyped or half-typed one stands for, such as `retryPolicy` for `retryPolcy`."""

from twofold.search.inputs import Search
from twofold.search.query import members
from twofold.search.query.parse import Query
from twofold.search.query.widening import held_forms
from twofold.stores.values import PhraseQuery
from twofold.text import tokens
from twofold.text.literals import Literal, Shape, is_quoting, shape_of
from twofold.text.spelling import starts_alike

_SHORTEST = 6
# A query with more is a paste, and nobody typed its names.
_MOST_LITERALS, _MOST_WORDS = 3, 20
# Another letter in a shorter part makes another name: `plan_a` and `plan_b`, `readUid` and `readGid`.
_SHORTEST_MISTYPED_PART = 4


def meant(search: Search, query: Query) -> dict[str, str]:
    """For each name that no visible page holds and that has a clear neighbour, that neighbour as pages write it."""
    if len(query.literals) > _MOST_LITERALS or len(query.words) > _MOST_WORDS or is_quoting(query.text):
        return {}
    names = [one for one in query.literals if _may_change(one) and one.text not in query.has_synonym]
    held = held_forms(search, [one.terms[0] for one in names])
    unknown = [one.text for one in names if one.terms[0] not in held and not members.defining(search, one)]
    return {name: other for name in unknown if (other := _neighbour(search, name, query.text.endswith(name)))}


def _may_change(literal: Literal) -> bool:
    """Digits make a code, and so do capitals alone, as in ENOTDIR. The neighbour of a code is another code."""
    letters, is_code = literal.terms[0].lstrip("-"), literal.text.isalpha() and literal.text.isupper()
    return (
        literal.shape in (Shape.SYMBOL, Shape.NAME) and letters.isalpha() and len(letters) >= _SHORTEST and not is_code
    )


def _neighbour(search: Search, name: str, is_last: bool) -> str:
    typed = tokens.whole(name)
    near = [form for form in search.reader.similar_forms(typed, 1) if starts_alike(typed, form)]
    if typed in near:  # Only its dashes differ.
        return ""
    longer = search.reader.completions(typed) if is_last else []
    form = near[0] if len(near) == 1 and (not longer or near[0] in longer) else longer[0] if longer else ""
    written = _as_written(search, form) if form else ""
    changed = _parts(name) - _parts(written)
    if len(form) == len(typed) and all(len(part) < _SHORTEST_MISTYPED_PART for part in changed):
        return ""
    return written


def _as_written(search: Search, form: str) -> str:
    """Empty if the page has it as a plain word."""
    [found] = search.reader.matches([PhraseQuery(("forms",), (form,))], 1)
    for passage in search.reader.passages([one.key for one in found[:1]]).values():
        for token in search.analyser.tokens(f"{passage.chunk.text} {passage.title}"):
            for name in (*tokens.names(token.text), *tokens.ends(token.text)) if form in token.forms else ():
                if tokens.whole(name) == form and shape_of(name):
                    return name
    return ""


def _parts(name: str) -> set[str]:
    return {part.lower() for piece in tokens.pieces(name) for part in tokens.parts(piece) or [piece]}
