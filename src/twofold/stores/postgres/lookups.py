"""A search's small lookups in the postings: phrase matches, document frequencies and spelling candidates."""

from collections.abc import Sequence

from twofold.stores.filters import Scope
from twofold.stores.postgres.postings import FIELDS, letters
from twofold.stores.postgres.statements import Binder, Statement, Tables
from twofold.stores.postgres.visibility import Visible
from twofold.stores.protocol import PhraseQuery

# Listing a narrow scope pays only once this many matches have been looked up.
_BLIND_LOOKUPS = 150
_TERMS_CROSSED = 3
_SPELLING_SAMPLE = 100


def matches(tables: Tables, scope: Scope, phrase: PhraseQuery, limit: int) -> Statement:
    """A chunk comes once for each of the fields that hold a single term."""
    bind = Binder()
    visible = Visible(bind, tables, scope, phrase if len(phrase.terms) != 1 else None)
    fields, terms = bind((FIELDS[name] for name in phrase.fields), "smallint[]"), set(phrase.terms)
    if len(terms) == 1:
        chunks = _containing(tables, bind(phrase.terms[0], "text"), fields)
    else:  # Those with its rarest terms, whose text is then searched for the phrase.
        chunks = f"""
            SELECT chunk FROM (
                SELECT term, 1 << row_number() OVER ()::integer AS bit FROM (
                    SELECT t.term FROM unnest({bind(terms, "text[]")}) t (term)
                    ORDER BY {_frequency(tables, "t.term", fields)} LIMIT {_TERMS_CROSSED}) rarest
            ) r, LATERAL ({_containing(tables, "r.term", fields)}) held
            GROUP BY chunk HAVING bit_count(bit_or(bit)::bit(8)) = {min(len(terms), _TERMS_CROSSED)}"""
    return Statement(f"WITH {visible.listing} {_seen(visible, chunks)} LIMIT {bind(limit, 'bigint')}", bind.values)


def frequencies(tables: Tables, scope: Scope, terms: Sequence[str]) -> Statement:
    bind = Binder()
    visible, field = Visible(bind, tables, scope), f"ARRAY[{FIELDS['text']}]"
    text = f"""
        WITH {visible.listing}
        SELECT CASE WHEN ({_seen(visible, _containing(tables, "t.term", field), "true")} LIMIT 1)
                    THEN {_frequency(tables, "t.term", field)} ELSE 0 END
        FROM unnest({bind(terms, "text[]")}) WITH ORDINALITY t (term, at) ORDER BY at"""
    return Statement(text, bind.values)


def spelt_alike(tables: Tables, word: str, edits: int) -> Statement:
    """Every form within the edits of the word, and a few more: those of about its length, with about its letters."""
    return Statement(
        f"""SELECT DISTINCT term FROM {tables.postings} WHERE size BETWEEN $1::smallint AND $2::smallint
            AND bit_count((letters & ~$3::integer)::bit(32)) <= $4 AND bit_count((~letters & $3)::bit(32)) <= $4""",
        [len(word) - edits, len(word) + edits, letters(word), edits],
    )


def commonest(tables: Tables, scope: Scope, forms: Sequence[str]) -> Statement:
    """The forms in visible chunks, commonest first. Counts stop at a sample, and document frequency breaks that tie."""
    bind = Binder()
    visible, field = Visible(bind, tables, scope), f"ARRAY[{FIELDS['forms']}]"
    text = f"""
        WITH {visible.listing}
        SELECT form FROM unnest({bind(forms, "text[]")}) w (form), LATERAL (
            SELECT count(*) AS seen
            FROM ({_seen(visible, _containing(tables, "w.form", field))} LIMIT {_SPELLING_SAMPLE}) sample) s
        WHERE seen > 0
        ORDER BY seen DESC, CASE WHEN seen = {_SPELLING_SAMPLE} THEN {_frequency(tables, "w.form", field)} END DESC,
            form COLLATE "C" """
    return Statement(text, bind.values)


def _containing(tables: Tables, term: str, fields: str) -> str:
    return f"SELECT unnest(chunks) AS chunk FROM {tables.postings} WHERE term = {term} AND field = ANY({fields})"


def _frequency(tables: Tables, term: str, fields: str) -> str:
    return f"(SELECT coalesce(sum(holders), 0) FROM {tables.postings} WHERE term = {term} AND field = ANY({fields}))"


def _seen(visible: Visible, chunks: str, columns: str = "v.*") -> str:
    """The visible ones among some chunks, looked up only as far as they are read."""
    return f"""
        SELECT {columns} FROM (SELECT chunk, row_number() OVER () AS turn FROM ({chunks}) held) h,
            LATERAL {visible.lookup("h.chunk")} v
        WHERE CASE WHEN h.turn <= {_BLIND_LOOKUPS} THEN true ELSE {visible.may_hold("h.chunk")} END"""
