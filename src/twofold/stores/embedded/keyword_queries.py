"""tantivy queries over twofold's own terms. Nothing here parses a user's text."""

from collections.abc import Iterable, Mapping, Sequence

from tantivy import Occur, Query, SchemaBuilder

from twofold.stores.protocol import KeywordQuery, PhraseQuery
from twofold.stores.schema import TERMS

_builder = SchemaBuilder()
_builder.add_integer_field("key", indexed=True, fast=True)
_builder.add_integer_field("applied", stored=True)
_builder.add_integer_field("churn", stored=True)
for _field in TERMS.fields:
    _builder.add_text_field(_field, tokenizer_name="whitespace", index_option="freq")
SCHEMA = _builder.build()


def bm25(query: KeywordQuery) -> Query:
    weights: dict[str, float] = {}
    for word in query.words:
        for text, weight in word.items():
            weights[text] = weights.get(text, 0) + weight
    boosts = {field: boost for field, boost in query.boosts.items() if boost}
    if query.best_field_only:
        scored = Query.disjunction_max_query([_sum(weights, {field: boost}) for field, boost in boosts.items()])
    else:
        scored = _sum(weights, boosts)
    if query.min_words <= 1:
        return scored
    words = [(Occur.Should, _sum(word, boosts)) for word in query.words]
    return filtered(scored, Query.boolean_query(words, query.min_words))


def containing(phrase: PhraseQuery) -> Query:
    """Chunks with all of the phrase's terms in one field. Their order is checked in SQLite."""
    if len(phrase.terms) == 1:
        return _any(term(field, phrase.terms[0]) for field in phrase.fields)
    return _any(
        Query.boolean_query([(Occur.Must, term(field, one)) for one in phrase.terms]) for field in phrase.fields
    )


def fuzzy(word: str, edits: int) -> Query:
    return Query.fuzzy_term_query(SCHEMA, "forms", word, edits)


def with_form(forms: Sequence[str]) -> Query:
    return Query.term_set_query(SCHEMA, "forms", forms)


def with_key(keys: Sequence[int]) -> Query:
    return Query.term_set_query(SCHEMA, "key", keys)


def term(field: str, text: str) -> Query:
    return Query.term_query(SCHEMA, field, text, index_option="freq")


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _sum(weights: Mapping[str, float], boosts: Mapping[str, float]) -> Query:
    """One flat OR, which tantivy runs three times as fast as one nested by word."""
    return _any(
        Query.boost_query(term(field, text), boost * weight)
        for text, weight in weights.items()
        for field, boost in boosts.items()
    )


def filtered(query: Query, required: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query), (Occur.Must, Query.const_score_query(required, 0.0))])
