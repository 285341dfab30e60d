"""The questions about a query's words, which the postings answer.

A search asks dozens of these. Those of one type share a statement, because starting one costs more than a look-up does.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence

from twofold.stores.filters import Scope
from twofold.stores.postgres import tallies
from twofold.stores.postgres.postings import FIELDS, letters
from twofold.stores.postgres.statements import Binder, Lookup, Rows, Statement, Tables
from twofold.stores.postgres.visibility import Visible
from twofold.stores.questions import Completions, Frequencies, Matches, Occurs, SimilarForms, TermCounts
from twofold.stores.values import Found, PhraseQuery, best_first
from twofold.text.spelling import completing, may_add_digits, within_edits

# Listing the chunks of a narrow scope pays only once this many postings have been looked up one by one.
_LOOKUPS_BEFORE_LISTING = 150
# The chunks that may contain a phrase are those that have this many of its rarest terms.
_TERMS_INTERSECTED = 3
# How many chunks to fetch for each page that is wanted. The next limit is tried if a few long pages fill one, or if the
# pages have too few titles. Past the last limit, every match is fetched.
_CHUNKS_PER_PAGE = (2, 4, 8, 16, 32, 256)
_MOST_CHUNKS_PER_PAGE_FOR_TITLES = 32
# A form's visible chunks are counted up to this number.
_SPELLING_SAMPLE = 100
_FORMS = f"ARRAY[{FIELDS['forms']}]"


def occurs(tables: Tables, scope: Scope, questions: Sequence[Occurs]) -> Lookup:
    phrases = [question.phrase for question in questions]
    single_terms = [phrase for phrase in phrases if len(phrase.terms) == 1]
    longer = [phrase for phrase in phrases if len(phrase.terms) != 1]
    statements = [_phrase_occurs_sql(tables, scope, phrase) for phrase in longer]
    if single_terms:
        statements.append(_terms_occur_sql(tables, scope, single_terms))

    def decode(results: Sequence[Rows]) -> list[bool]:
        answers = dict(zip(longer + single_terms, (found for rows in results for (found,) in rows), strict=True))
        return [answers[phrase] for phrase in phrases]

    return Lookup(statements, decode)


def matches(
    tables: Tables, scope: Scope, questions: Sequence[Matches], complete: dict[PhraseQuery, list[Found]]
) -> Lookup:
    """`complete` keeps the answers that hold every match, so that asking again for more pages costs no read."""
    to_read = [question for question in questions if question.phrase not in complete]

    def decode(results: Sequence[Rows]) -> list[list[Found]]:
        answers = {}
        for question, rows in zip(to_read, results, strict=True):
            # A chunk comes once for each of the fields that contain a single term.
            answers[question] = best_first({Found(*row) for row in rows})
            if all(len(rows) != per_page * question.pages for per_page in _CHUNKS_PER_PAGE):
                complete[question.phrase] = answers[question]
        return [answers[question] if question in answers else complete[question.phrase] for question in questions]

    return Lookup([_matches_sql(tables, scope, question) for question in to_read], decode)


def frequencies(tables: Tables, scope: Scope, questions: Sequence[Frequencies]) -> Lookup:
    bind = Binder()
    terms = list(dict.fromkeys(term for question in questions for term in question.terms))
    visible, field = Visible(bind, tables, scope.permitted), f"ARRAY[{FIELDS['text']}]"
    text = f"""
        WITH {visible.listing}
        SELECT CASE WHEN {_any_visible(visible, _postings(tables, "asked.term", field))}
                    THEN {_document_frequency(tables, "asked.term", field)} ELSE 0 END
        FROM unnest({bind(terms, "text[]")}) WITH ORDINALITY asked (term, number) ORDER BY number"""

    def decode(results: Sequence[Rows]) -> list[TermCounts]:
        totals, rows = results
        chunks = dict(totals).get("chunks", 0)
        # A write may commit between the two statements.
        counts = {term: min(count, chunks) for term, (count,) in zip(terms, rows, strict=True)}
        return [TermCounts(chunks, [counts[term] for term in question.terms]) for question in questions]

    return Lookup([tallies.totals(tables.kb, tables.key), Statement(text, bind.values)], decode)


def similar_forms(tables: Tables, scope: Scope, questions: Sequence[SimilarForms]) -> Lookup:
    """The server finds a few more forms than are within the edits, and the edit distance is checked here.

    A candidate has about the word's length and about its set of letters. Apart from as many letters as there are
    edits, each of its letters is also in the word at about the same position.
    """
    bind = Binder()
    columns = {
        "word": bind((question.word for question in questions), "text[]"),
        "edits": bind((question.edits for question in questions), "integer[]"),
        "letters": bind((letters(question.word) for question in questions), "integer[]"),
    }
    candidates = f"""
        SELECT term FROM (
            SELECT DISTINCT term FROM {tables.postings}
            WHERE size BETWEEN length(asked.word) - asked.edits AND length(asked.word) + asked.edits
                AND bit_count((letters & ~asked.letters)::bit(32)) <= asked.edits
                AND bit_count((~letters & asked.letters)::bit(32)) <= asked.edits OFFSET 0) alike
        WHERE asked.edits >= (
            SELECT count(*) FROM generate_series(1, length(term)) i
            WHERE strpos(substr(asked.word, i - asked.edits, 2 * asked.edits + 1), substr(term, i, 1)) = 0)"""

    def decode(results: Sequence[Rows]) -> list[list[str] | None]:
        return [
            None if forms is None else _in_order(forms, within_edits(question.word, forms, question.edits))
            for question, forms in zip(questions, _forms_by_question(results[0], len(questions)), strict=True)
        ]

    conditions = [question.unless for question in questions]
    return Lookup([_commonest_forms_sql(bind, tables, scope, columns, conditions, candidates)], decode)


def completions(tables: Tables, scope: Scope, questions: Sequence[Completions]) -> Lookup:
    bind = Binder()
    columns = {
        "start": bind((question.start for question in questions), "text[]"),
        "may_add_digits": bind((may_add_digits(question.start) for question in questions), "boolean[]"),
    }
    candidates = f"""
        SELECT DISTINCT term FROM {tables.postings}
        WHERE term > asked.start AND term < asked.start || chr({sys.maxunicode}) AND field = {FIELDS["forms"]}
            AND (asked.may_add_digits OR substr(term, length(asked.start) + 1) !~ '[0-9]')"""

    def decode(results: Sequence[Rows]) -> list[list[str] | None]:
        return [
            None if forms is None else completing(question.start, forms)
            for question, forms in zip(questions, _forms_by_question(results[0], len(questions)), strict=True)
        ]

    conditions = [question.unless for question in questions]
    return Lookup([_commonest_forms_sql(bind, tables, scope, columns, conditions, candidates)], decode)


def _commonest_forms_sql(
    bind: Binder,
    tables: Tables,
    scope: Scope,
    columns: dict[str, str],
    conditions: Sequence[PhraseQuery | None],
    candidates: str,
) -> Statement:
    """For each question, the candidate forms that visible chunks have, commonest first.

    `columns` has an array for each column of `asked`, with a row for each question, and `candidates` is a query that
    gives the forms for one such row. A question whose condition occurs gets one row, with NULL for its form.
    Counts stop at a sample, and document frequency breaks that tie.
    """
    visible = Visible(bind, tables, scope)
    unless = [phrase if phrase and len(phrase.terms) == 1 else PhraseQuery((), ("",)) for phrase in conditions]
    is_needless = _any_visible(visible, _postings(tables, "given.term", "given.fields::smallint[]"))
    occurrences = _visible_among(visible, _postings(tables, "candidate.term", _FORMS))
    text = f"""
        WITH {visible.listing},
        asked AS MATERIALIZED (
            SELECT number, {", ".join(columns)}, {is_needless} AS is_needless
            FROM unnest({_terms_and_fields(bind, unless)}, {", ".join(columns.values())})
                WITH ORDINALITY given (term, fields, {", ".join(columns)}, number))
        SELECT number, NULL FROM asked WHERE is_needless
        UNION ALL (
            SELECT number, candidate.term FROM asked, LATERAL ({candidates}) candidate,
                LATERAL (SELECT count(*) AS chunks FROM ({occurrences} LIMIT {_SPELLING_SAMPLE}) sample) counted
            WHERE NOT is_needless AND counted.chunks > 0
            ORDER BY counted.chunks DESC,
                CASE WHEN counted.chunks = {_SPELLING_SAMPLE}
                     THEN {_document_frequency(tables, "candidate.term", _FORMS)} END DESC,
                candidate.term)"""
    return Statement(text, bind.values)


def _forms_by_question(rows: Rows, questions: int) -> list[list[str] | None]:
    by_number = defaultdict(list)
    for number, form in rows:
        by_number[number].append(form)
    return [None if by_number[number] == [None] else by_number[number] for number in range(1, questions + 1)]


def _in_order(forms: Sequence[str], wanted: Sequence[str]) -> list[str]:
    kept = set(wanted)
    return [form for form in forms if form in kept]


def _terms_occur_sql(tables: Tables, scope: Scope, phrases: Sequence[PhraseQuery]) -> Statement:
    bind = Binder()
    visible = Visible(bind, tables, scope)
    text = f"""
        WITH {visible.listing}
        SELECT {_any_visible(visible, _postings(tables, "asked.term", "asked.fields::smallint[]"))}
        FROM unnest({_terms_and_fields(bind, phrases)}) WITH ORDINALITY asked (term, fields, number) ORDER BY number"""
    return Statement(text, bind.values)


def _terms_and_fields(bind: Binder, phrases: Sequence[PhraseQuery]) -> str:
    """Two arrays, for phrases of one term. SQL has no ragged arrays, so each phrase's fields are an array's literal."""
    fields = ("{" + ",".join(str(FIELDS[name]) for name in phrase.fields) + "}" for phrase in phrases)
    return f"{bind((phrase.terms[0] for phrase in phrases), 'text[]')}, {bind(fields, 'text[]')}"


def _phrase_occurs_sql(tables: Tables, scope: Scope, phrase: PhraseQuery) -> Statement:
    bind = Binder()
    visible = Visible(bind, tables, scope, phrase)
    text = f"WITH {visible.listing} SELECT {_any_visible(visible, _may_contain(bind, tables, phrase))}"
    return Statement(text, bind.values)


def _matches_sql(tables: Tables, scope: Scope, question: Matches) -> Statement:
    """PostgreSQL evaluates a common table only as far as it is read, so matches beyond the limit cost nothing."""
    bind, phrase = Binder(), question.phrase
    visible = Visible(bind, tables, scope, phrase if len(phrase.terms) != 1 else None)
    pages, titles = bind(question.pages, "bigint"), bind(question.titles, "bigint")
    # A page without a title counts as a title of its own.
    count_titles = "count(DISTINCT nullif(title_hash, 0)) + count(DISTINCT id) FILTER (WHERE title_hash = 0)"
    limit = f"""
        SELECT per_page * {pages} FROM unnest(ARRAY{list(_CHUNKS_PER_PAGE)}) per_page
        WHERE (SELECT count(DISTINCT id) >= {pages}
                      AND ({count_titles} >= {titles} OR per_page >= {_MOST_CHUNKS_PER_PAGE_FOR_TITLES})
                      OR count(*) < per_page * {pages}
               FROM (TABLE matched LIMIT per_page * {pages}) first)
        LIMIT 1"""
    text = f"""
        WITH {visible.listing},
        matched AS MATERIALIZED ({_visible_among(visible, _may_contain(bind, tables, phrase))})
        TABLE matched LIMIT ({limit})"""
    return Statement(text, bind.values)


def _may_contain(bind: Binder, tables: Tables, phrase: PhraseQuery) -> str:
    """The chunks that have the phrase's rarest terms. `Visible` then searches their text for the phrase itself."""
    fields, terms = bind((FIELDS[name] for name in phrase.fields), "smallint[]"), set(phrase.terms)
    if len(terms) == 1:
        return _postings(tables, bind(phrase.terms[0], "text"), fields)
    return f"""
        SELECT chunk FROM (
            SELECT term, 1 << row_number() OVER ()::integer AS bit FROM (
                SELECT given.term FROM unnest({bind(terms, "text[]")}) given (term)
                ORDER BY {_document_frequency(tables, "given.term", fields)} LIMIT {_TERMS_INTERSECTED}) by_frequency
        ) rarest, LATERAL ({_postings(tables, "rarest.term", fields)}) postings
        GROUP BY chunk HAVING bit_count(bit_or(bit)::bit(8)) = {min(len(terms), _TERMS_INTERSECTED)}"""


def _postings(tables: Tables, term: str, fields: str) -> str:
    return f"SELECT unnest(chunks) AS chunk FROM {tables.postings} WHERE term = {term} AND field = ANY({fields})"


def _document_frequency(tables: Tables, term: str, fields: str) -> str:
    return f"(SELECT coalesce(sum(holders), 0) FROM {tables.postings} WHERE term = {term} AND field = ANY({fields}))"


def _any_visible(visible: Visible, chunks: str) -> str:
    """EXISTS would say the same, but the planner may turn it into a join that reads every posting."""
    return f"(({_visible_among(visible, chunks, 'true')} LIMIT 1) IS NOT NULL)"


def _visible_among(visible: Visible, chunks: str, columns: str = "v.*") -> str:
    """The visible ones among some chunks, looked up only as far as they are read."""
    return f"""
        SELECT {columns} FROM (SELECT chunk, row_number() OVER () AS turn FROM ({chunks}) postings) numbered,
            LATERAL {visible.lookup("numbered.chunk")} v
        WHERE CASE WHEN turn <= {_LOOKUPS_BEFORE_LISTING} THEN true ELSE {visible.may_see("numbered.chunk")} END"""
