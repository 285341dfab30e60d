"""The `IndexReader` on PostgreSQL."""

import sys
from collections.abc import Sequence
from typing import Any

from twofold.records import Generation, Vector
from twofold.stores.errors import StaleGeneration
from twofold.stores.filters import Scope
from twofold.stores.one_by_one import read_one_by_one
from twofold.stores.postgres import keyword_leg, tallies, vector_leg
from twofold.stores.postgres.database import Database, MissingTable
from twofold.stores.postgres.exchange import Answer
from twofold.stores.postgres.postings import FIELDS, letters
from twofold.stores.postgres.statements import Binder, Rows, Statement, Tables, key_of
from twofold.stores.postgres.visibility import Visible, starts_with
from twofold.stores.protocol import Store
from twofold.stores.questions import Question
from twofold.stores.rows import CHUNK_COLUMNS, page_head, passage
from twofold.stores.values import (
    Found,
    KeywordQuery,
    Leg,
    Member,
    PageHead,
    Passage,
    PhraseQuery,
    Span,
    best_first,
    in_order,
)
from twofold.text.spelling import completing, within_edits

# Listing a narrow scope pays only once this many matches have been looked up.
_BLIND_LOOKUPS = 150
_TERMS_CROSSED = 3
_SPELLING_SAMPLE = 100


class GenerationReads:
    """Runs reads on one generation's tables, and raises `StaleGeneration` once those are no longer in use."""

    def __init__(self, database: Database, tables: Tables) -> None:
        self._database, self.tables = database, tables
        # Checked after each read, since a replaced generation's tables are dropped only a moment later.
        self._is_live = Statement("SELECT true FROM generations WHERE key = $1", [tables.key])

    def read(self, *statements: Statement) -> list[Rows]:
        [answer] = self._database.read_apart([[*statements, self._is_live]], {}, None)
        if error := self._error(answer):
            raise error
        return answer.rows[:-1]

    def legs(self, statements: Sequence[Statement], settings: dict[str, str], seconds: float | None) -> list[Leg]:
        """Each statement in a transaction of its own, so that it fails alone."""
        answers = self._database.read_apart([[one, self._is_live] for one in statements], settings, seconds)
        return [self._leg(answer) for answer in answers]

    def _leg(self, answer: Answer) -> Leg:
        error = self._error(answer)
        return Leg([] if error else best_first(Found(*row) for row in answer.rows[0]), error, answer.ms)

    def _error(self, answer: Answer) -> Exception | None:
        if isinstance(answer.error, MissingTable):
            return answer.error if self._database.read(self._is_live)[0] else StaleGeneration()
        return answer.error or (None if answer.rows[-1] else StaleGeneration())


class PostgresReader:
    is_remote = True

    def __init__(self, store: Store, reads: GenerationReads, generation: Generation, scope: Scope) -> None:
        self._store = store
        self.generation, self.scope = generation, scope
        self._tables, self._read, self._legs = reads.tables, reads.read, reads.legs

    def read(self, questions: Sequence[Question[Any]]) -> list[Any]:
        return read_one_by_one(self._store, self, questions)

    def retrieve(
        self, keyword: KeywordQuery | None, vector: Vector | None, pool: int, seconds: float | None
    ) -> tuple[Leg, Leg]:
        bm25 = None if keyword is None else keyword_leg.bm25(self._tables, self.scope, keyword, pool)
        knn = None if vector is None else vector_leg.knn(self._tables, self.scope, vector, pool)
        legs = iter(self._legs([leg for leg in (bm25, knn) if leg], vector_leg.settings(pool), seconds))
        return next(legs) if bm25 else Leg(), next(legs) if knn else Leg()

    def matches(self, phrases: Sequence[PhraseQuery], pages: int) -> list[list[Found]]:
        answers: dict[PhraseQuery, list[Found]] = {}
        left, limit = list(dict.fromkeys(phrases)), 4 * pages
        while left:
            asked = [_matches_sql(self._tables, self.scope, phrase, limit) for phrase in left]
            read = dict(zip(left, self._read(*asked), strict=True))
            answers |= {phrase: best_first({Found(*row) for row in rows}) for phrase, rows in read.items()}
            # Ask for more where a few long pages took up the whole limit.
            left = [one for one in left if len(read[one]) == limit and len({f.page for f in answers[one]}) < pages]
            limit *= 8
        return [answers[phrase] for phrase in phrases]

    def frequencies(self, terms: Sequence[str]) -> tuple[int, list[int]]:
        counting = _frequencies_sql(self._tables, self.scope.permitted, terms)
        totals, counts = self._read(tallies.totals(self._tables.kb, self._tables.key), counting)
        chunks = dict(totals).get("chunks", 0)
        return chunks, [min(count, chunks) for (count,) in counts]

    def similar_forms(self, word: str, edits: int) -> list[str]:
        [alike] = self._read(_spelt_alike_sql(self._tables, word, edits))
        return self._commonest(within_edits(word, [form for (form,) in alike], edits))

    def completions(self, start: str) -> list[str]:
        text = f"SELECT DISTINCT term FROM {self._tables.postings} WHERE term > $1 AND term < $2 AND field = $3"
        [longer] = self._read(Statement(text, [start, start + chr(sys.maxunicode), FIELDS["forms"]]))
        return self._commonest(completing(start, (form for (form,) in longer)))

    def _commonest(self, forms: Sequence[str]) -> list[str]:
        return [form for (form,) in self._read(_commonest_sql(self._tables, self.scope, forms))[0]] if forms else []

    def passages(self, keys: Sequence[int]) -> dict[int, Passage]:
        bind = Binder()
        return self._passages(self._passages_sql(bind, f"c.key = ANY({bind(keys, 'bigint[]')})")) if keys else {}

    def heads(self, keys: Sequence[int], to_show: bool = False) -> dict[str, PageHead]:
        bind = Binder()
        visible = Visible(bind, self._tables, self.scope)
        text = f"""SELECT c.id, d.title, d.url, d.metadata, c.key
                   FROM (SELECT c.key, c.page, p.id FROM {visible.few_rows}
                         AND c.key = ANY({bind(keys, "bigint[]")}) OFFSET 0) c,
                       LATERAL (SELECT title, url, metadata FROM page_texts WHERE page = c.page OFFSET 0) d"""
        return {row[0]: page_head(*row) for row in self._read(Statement(text, bind.values))[0]} if keys else {}

    def neighbours(self, spans: Sequence[Span]) -> list[Passage]:
        statements = []
        for page, first, last in spans:
            bind = Binder()
            within = f"c.position BETWEEN {bind(first, 'bigint')} AND {bind(last, 'bigint')}"
            statements.append(
                self._passages_sql(bind, f"c.page = {bind(key_of(self._tables.kb, page), 'uuid')} AND {within}")
            )
        return in_order(self._passages(*statements).values())

    def members(self, families: Sequence[int]) -> list[Member]:
        bind = Binder()
        visible = Visible(bind, self._tables, self.scope)
        text = f"""SELECT v.*, d.url FROM {self._tables.chunked} k,
                       LATERAL (SELECT {self._tables.found_columns} FROM {visible.few_rows}
                                AND c.page = k.page ORDER BY c.position LIMIT 1) v,
                       LATERAL (SELECT url FROM page_texts WHERE page = k.page OFFSET 0) d
                   WHERE k.family != 0 AND k.family = ANY({bind(families, "bigint[]")})"""
        rows = self._read(Statement(text, bind.values))[0] if families else []
        return [Member(Found(*chunk), url) for *chunk, url in rows]

    def first_chunks(self, ends: Sequence[tuple[str, str]]) -> list[Found]:
        """One pass over the ids with each start, in which an id is looked up once for each length of an end."""
        statements = []
        for start in {start for start, _ in ends}:
            bind, wanted = Binder(), [end for other, end in ends if other == start]
            visible, sizes = Visible(bind, self._tables, self.scope), bind(set(map(len, wanted)), "integer[]")
            ending = f"SELECT true FROM unnest({sizes}) size WHERE right(p.id, size) = ANY({bind(wanted, 'text[]')})"
            text = f"""SELECT v.* FROM (
                           SELECT p.key FROM pages p WHERE p.kb = {bind(self._tables.kb, "text")}
                           AND {starts_with(bind(start, "text"))} AND ({ending} LIMIT 1) OFFSET 0) wanted,
                       LATERAL (SELECT {self._tables.found_columns} FROM {visible.few_rows}
                                AND c.page = wanted.key ORDER BY c.position LIMIT 1) v"""
            statements.append(Statement(text, bind.values))
        return best_first({Found(*row) for rows in self._read(*statements) for row in rows})

    def _passages(self, *statements: Statement) -> dict[int, Passage]:
        return {key: passage(*row) for rows in self._read(*statements) for key, *row in rows}

    def _passages_sql(self, bind: Binder, test: str) -> Statement:
        visible = Visible(bind, self._tables, self.scope)
        text = f"""SELECT c.key, c.id, c.position, d.title, d.url, d.metadata, {CHUNK_COLUMNS}
                   FROM (SELECT c.*, p.id FROM {visible.few_rows} AND {test} OFFSET 0) c,
                       LATERAL (SELECT title, url, metadata FROM page_texts WHERE page = c.page OFFSET 0) d,
                       LATERAL (SELECT * FROM {self._tables.texts} WHERE chunk = c.key OFFSET 0) x"""
        return Statement(text, bind.values)


def _matches_sql(tables: Tables, scope: Scope, phrase: PhraseQuery, limit: int) -> Statement:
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


def _frequencies_sql(tables: Tables, scope: Scope, terms: Sequence[str]) -> Statement:
    bind = Binder()
    visible, field = Visible(bind, tables, scope), f"ARRAY[{FIELDS['text']}]"
    text = f"""
        WITH {visible.listing}
        SELECT CASE WHEN ({_seen(visible, _containing(tables, "t.term", field), "true")} LIMIT 1)
                    THEN {_frequency(tables, "t.term", field)} ELSE 0 END
        FROM unnest({bind(terms, "text[]")}) WITH ORDINALITY t (term, at) ORDER BY at"""
    return Statement(text, bind.values)


def _spelt_alike_sql(tables: Tables, word: str, edits: int) -> Statement:
    """Every form within the edits of the word, and a few more: those of about its length, with about its letters."""
    return Statement(
        f"""SELECT DISTINCT term FROM {tables.postings} WHERE size BETWEEN $1::smallint AND $2::smallint
            AND bit_count((letters & ~$3::integer)::bit(32)) <= $4 AND bit_count((~letters & $3)::bit(32)) <= $4""",
        [len(word) - edits, len(word) + edits, letters(word), edits],
    )


def _commonest_sql(tables: Tables, scope: Scope, forms: Sequence[str]) -> Statement:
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
