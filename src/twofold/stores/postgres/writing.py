"""The SQL that changes pages, chunks, questions and vectors. Each function runs inside its caller's transaction.

Writers cannot deadlock, as all lock in one order: pages by key, then for each generation its waiting chunks by key,
and its questions by key.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import NamedTuple
from uuid import UUID

from twofold.records import Page, Vector
from twofold.stores import states
from twofold.stores.errors import Conflict
from twofold.stores.filters import facets
from twofold.stores.lineage import PageLineage, title_hash
from twofold.stores.postgres import postings, schema, stored_pages, tallies
from twofold.stores.postgres.statements import Connection, Tables, cleaned, copy, key_of, packed, run
from twofold.stores.rows import LINEAGE_COLUMNS, TERM_COLUMNS, questions_to_json, stored_page
from twofold.stores.schema import CHUNK_CONTEXT, LINEAGE, SECTIONS, TERMS
from twofold.stores.values import Expected, PageWrite, StoredPage

_VECTOR_TYPES = ("int8", "text", "bytea")
_QUESTION_TYPES = ("int8", "int4", "text", "text", "text", "bytea")
# The rows of `pages` that `_page_rows` gives as $2, in the knowledge base $1.
_NEW_PAGES = """SELECT (h->>0)::uuid AS key, $1::text AS kb, h->>1 AS id, h->>2 AS source, h->>3 AS digest,
                    ARRAY(SELECT jsonb_array_elements_text(h->4)) AS groups, h->>5 AS junk, h->>6 AS withheld
                FROM jsonb_array_elements($2::jsonb) h"""


class _KnownVectors(NamedTuple):
    """The stored vectors that new chunks and questions can take over, in binary form by their digests."""

    chunks: dict[str, bytes]
    questions: dict[str, bytes]


def put_pages(
    db: Connection,
    tables: Tables,
    live: Sequence[Tables],
    writes: Sequence[PageWrite],
    expected: Mapping[str, Expected],
) -> None:
    by_key = {key_of(tables.kb, write.stored.page.id): write for write in writes}
    stored = {key: write.stored for key, write in by_key.items()}
    added = _insert_or_lock_pages(db, tables.kb, stored)
    _check_expected(db, tables.kb, expected)
    replaced = [key for key in by_key if key not in added]
    _update_pages(db, tables.kb, {key: stored[key] for key in replaced})
    # Before the old chunks go, so that new ones can take over their vectors.
    known = _known_vectors(db, tables, live, writes)
    _clear(db, live, replaced)
    pages = {key: write.stored.page for key, write in by_key.items()}
    texts = ((key, page.title, page.url, json.dumps(page.metadata), page.text) for key, page in pages.items())
    copy(db, "page_texts", map(cleaned, texts))
    _add_page_questions(db, stored)
    _add_facets(db, tables.kb, pages)
    _add_chunks(db, tables, by_key, known)
    tallies.add(db, tables.kb, tallies.OF_KB, {"pages": len(added)})


def put_chunks(db: Connection, tables: Tables, live: Sequence[Tables], writes: Sequence[PageWrite]) -> None:
    """Add the chunks of pages that the caller has locked, and that are not in the generation yet."""
    known = _known_vectors(db, tables, live, writes)
    _add_chunks(db, tables, {key_of(tables.kb, write.stored.page.id): write for write in writes}, known)


def put_metadata_and_standing(db: Connection, kb: str, pages: Sequence[StoredPage]) -> None:
    """The caller has locked these pages."""
    by_key = {key_of(kb, stored.page.id): stored.page for stored in pages}
    query = "UPDATE page_texts SET metadata = new FROM unnest($1::uuid[], $2::text[]) one(key, new) WHERE page = key"
    run(db, query, list(by_key), [json.dumps(page.metadata) for page in by_key.values()])
    # This also gives each row a new version, which tells the caches of facet counts that its metadata changed.
    fields = [states.to_fields(stored.standing) for stored in pages]
    query = """UPDATE pages p SET junk = new.junk, withheld = new.withheld
               FROM unnest($1::uuid[], $2::text[], $3::text[]) new(key, junk, withheld) WHERE p.key = new.key"""
    run(db, query, list(by_key), [junk for junk, _ in fields], [withheld for _, withheld in fields])
    run(db, "DELETE FROM facets WHERE page = ANY($1::uuid[])", list(by_key))
    _add_facets(db, kb, by_key)


def put_lineages(db: Connection, tables: Tables, changes: Sequence[PageLineage]) -> None:
    lock_pages(db, tables.kb, [change.page for change in changes])
    rows = [(key_of(tables.kb, page), digest, *LINEAGE.to_row(lineage)) for page, digest, lineage in changes]
    query = f"""
        WITH changed AS (
            UPDATE {tables.chunked} k SET ({LINEAGE_COLUMNS}) = (n.family, n.version, n.path_key, n.title_key, n.sketch)
            FROM unnest($1::uuid[], $2::text[], $3::bigint[], $4::text[], $5::bigint[], $6::bigint[], $7::text[])
                n (page, digest, {LINEAGE_COLUMNS})
            WHERE k.page = n.page AND n.digest = (SELECT digest FROM pages WHERE key = n.page) RETURNING k.*)
        UPDATE {tables.chunks} c SET family = k.family, version = k.version FROM changed k WHERE c.page = k.page"""
    if rows:
        run(db, query, *map(list, zip(*rows, strict=True)))


def _add_page_questions(db: Connection, pages: Mapping[UUID, StoredPage]) -> None:
    rows = [(key, questions_to_json(page.questions)) for key, page in pages.items() if page.questions]
    if rows:
        copy(db, "page_questions", rows)


def _add_facets(db: Connection, kb: str, pages: Mapping[UUID, Page]) -> None:
    values = {
        (key, key_of(kb, one.key, one.text)): (
            one.axis and key_of(kb, one.key, one.axis),
            one.number,
            one.sortable_version or None,
        )
        for key, page in pages.items()
        for one in facets(page.metadata)
    }
    copy(db, "facets", (value + for_ranges for value, for_ranges in values.items()))


def delete_pages(db: Connection, kb: str, live: Sequence[Tables], ids: Sequence[str]) -> int:
    keys = lock_pages(db, kb, ids)
    _clear(db, live, keys)
    run(db, "DELETE FROM pages WHERE key = ANY($1::uuid[])", keys)
    tallies.add(db, kb, tallies.OF_KB, {"pages": -len(keys)})
    return len(keys)


def lock_pages(db: Connection, kb: str, ids: Sequence[str]) -> list[UUID]:
    query = "SELECT key FROM pages WHERE key = ANY($1::uuid[]) ORDER BY key FOR UPDATE"
    return [key for (key,) in run(db, query, [key_of(kb, page) for page in ids])]


def put_vectors(db: Connection, tables: Tables, vectors: Mapping[str, Vector]) -> int:
    query = f"DELETE FROM {tables.waiting} WHERE {_locked(tables, 'digest', 'text')} RETURNING chunk, digest"
    served = run(db, query, list(vectors))
    copy(db, tables.vectors, [(key, digest, packed(vectors[digest])) for key, digest in served], _VECTOR_TYPES)
    return len(served)


def put_question_vectors(db: Connection, tables: Tables, vectors: Mapping[str, Vector]) -> int:
    waiting = _locked_questions(tables, "digest = ANY($1::text[]) AND vector IS NULL")
    # An array of bytes cannot be read as vectors, so these are sent as text.
    literals = [json.dumps(vector.tolist()) for vector in vectors.values()]
    query = f"""UPDATE {tables.questions} q SET vector = new.vector::vector
                FROM ({waiting}) locked JOIN unnest($1::text[], $2::text[]) new (digest, vector) USING (digest)
                WHERE (q.chunk, q.number) = (locked.chunk, locked.number) RETURNING true"""
    return len(run(db, query, list(vectors), literals))


def fail_vectors(db: Connection, tables: Tables, digests: Sequence[str], error: str) -> None:
    run(db, f"UPDATE {tables.waiting} SET error = $2 WHERE {_locked(tables, 'digest', 'text')}", list(digests), error)


def _locked(tables: Tables, column: str, kind: str) -> str:
    rows = f"SELECT chunk FROM {tables.waiting} WHERE {column} = ANY($1::{kind}[]) ORDER BY chunk FOR UPDATE"
    return f"chunk = ANY(ARRAY({rows}))"


def _locked_questions(tables: Tables, test: str) -> str:
    return f"SELECT chunk, number, digest FROM {tables.questions} WHERE {test} ORDER BY chunk, number FOR UPDATE"


def _insert_or_lock_pages(db: Connection, kb: str, pages: Mapping[UUID, StoredPage]) -> set[UUID]:
    """Returns the pages that are new. The others are locked and left as they are, since the WHERE passes none."""
    query = f"""INSERT INTO pages {_NEW_PAGES} ORDER BY key
                ON CONFLICT (key) DO UPDATE SET digest = excluded.digest WHERE false RETURNING key"""
    return {key for (key,) in run(db, query, kb, _page_rows(pages))}


def _check_expected(db: Connection, kb: str, expected: Mapping[str, Expected]) -> None:
    """A page that this transaction has just inserted has no row of `page_texts` yet, so it is not found."""
    if not expected:
        return
    by_key = {key_of(kb, page): expectation for page, expectation in expected.items()}
    rows = run(db, f"{stored_pages.select_pages(with_questions=True)} p.key = ANY($1::uuid[])", list(by_key))
    current = {key_of(kb, stored.page.id): stored for stored in starmap(stored_page, rows)}
    if not all(expectation.holds(current.get(key)) for key, expectation in by_key.items()):
        raise Conflict


def _update_pages(db: Connection, kb: str, pages: Mapping[UUID, StoredPage]) -> None:
    query = f"""UPDATE pages p SET (source, digest, groups, junk, withheld) =
                    (new.source, new.digest, new.groups, new.junk, new.withheld)
                FROM ({_NEW_PAGES}) new WHERE p.key = new.key AND p.key = ANY($3::uuid[])"""
    if pages:
        run(db, query, kb, _page_rows(pages), list(pages))


def _page_rows(pages: Mapping[UUID, StoredPage]) -> str:
    rows = []
    for key, stored in pages.items():
        page, state_fields = stored.page, states.to_fields(stored.standing)
        rows.append(cleaned((str(key), page.id, stored.source, stored.digest, list(page.groups), *state_fields)))
    return json.dumps(rows)


def _clear(db: Connection, live: Sequence[Tables], pages: list[UUID]) -> None:
    """Delete every row that belongs to these pages, but for their own in `pages`."""
    if not pages:
        return
    for table in (*schema.page_tables(db), *(tables.chunked for tables in live)):
        run(db, f"DELETE FROM {table} WHERE page = ANY($1::uuid[])", pages)
    for tables in live:
        gone = run(db, f"DELETE FROM {tables.chunks} WHERE page = ANY($1::uuid[]) RETURNING key", pages)
        if keys := [key for (key,) in gone]:
            # This waits for a writer who is giving them vectors, so that the next statement sees those.
            run(db, f"DELETE FROM {tables.waiting} WHERE {_locked(tables, 'chunk', 'bigint')}", keys)
            run(db, f"DELETE FROM {tables.vectors} WHERE chunk = ANY($1::bigint[])", keys)
            if tables.has_questions:
                run(db, _locked_questions(tables, "chunk = ANY($1::bigint[])"), keys)
                run(db, f"DELETE FROM {tables.questions} WHERE chunk = ANY($1::bigint[])", keys)
            query = f"DELETE FROM {tables.texts} WHERE chunk = ANY($1::bigint[]) RETURNING {TERM_COLUMNS}"
            postings.change(db, tables, {}, run(db, query, keys))


def _known_vectors(
    db: Connection, tables: Tables, live: Sequence[Tables], writes: Sequence[PageWrite]
) -> _KnownVectors:
    chunks = [new for write in writes for new in write.chunks]
    chunk_digests = {new.to_embed.digest for new in chunks if new.vector is None}
    question_digests = {question.digest for new in chunks for question in new.questions if question.vector is None}
    alike = [other for other in live if other.dimension == tables.dimension]
    return _KnownVectors(
        _stored_vectors(db, [other.vectors for other in alike], chunk_digests),
        _stored_vectors(db, [other.questions for other in alike if other.has_questions], question_digests),
    )


def _stored_vectors(db: Connection, table_names: Iterable[str], digests: set[str]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for table in table_names:
        if missing := list(digests - found.keys()):
            query = f"""SELECT wanted, vector_send(vector) FROM unnest($1::text[]) wanted, LATERAL (
                            SELECT vector FROM {table} WHERE digest = wanted AND vector IS NOT NULL
                            ORDER BY digest LIMIT 1) stored"""
            found |= dict(run(db, query, missing))
    return found


def _add_chunks(db: Connection, tables: Tables, pages: Mapping[UUID, PageWrite], known: _KnownVectors) -> None:
    added = [(page, position, new) for page, write in pages.items() for position, new in enumerate(write.chunks)]
    of_page = {
        page: cleaned((write.lineage.family, write.lineage.version, title_hash(write.stored.page.title)))
        for page, write in pages.items()
    }
    keys = [key for (key,) in run(db, "SELECT nextval('keys') FROM generate_series(1, $1::integer)", len(added))]
    heads, texts, vectors, waiting, questions, terms = [], [], [], [], [], {}
    for key, (page, position, new) in zip(keys, added, strict=True):
        chunk, digest, vector = new.chunk, new.to_embed.digest, new.vector
        terms[key] = cleaned(TERMS.to_row(chunk.terms))
        context = CHUNK_CONTEXT.to_row(new.context) if new.context else [None, None]
        heads.append((key, page, position, chunk.tokens, new.fingerprint, digest, *of_page[page]))
        texts.append((key, json.dumps(SECTIONS.encode(chunk.sections)), *terms[key], *cleaned((chunk.text, *context))))
        if stored_vector := (known.chunks.get(digest) if vector is None else packed(vector)):
            vectors.append((key, digest, stored_vector))
        else:
            waiting.append(cleaned((key, digest, new.to_embed.text, None)))
        for number, question in enumerate(new.questions):
            packed_vector = known.questions.get(question.digest) if question.vector is None else packed(question.vector)
            questions.append(cleaned((key, number, question.text, question.by, question.digest, packed_vector)))
    copy(db, tables.chunked, (cleaned((page, *LINEAGE.to_row(write.lineage))) for page, write in pages.items()))
    for table, rows in ((tables.chunks, heads), (tables.texts, texts), (tables.waiting, waiting)):
        copy(db, table, rows)
    copy(db, tables.vectors, vectors, _VECTOR_TYPES)
    if questions:
        copy(db, tables.questions, questions, _QUESTION_TYPES)
    postings.change(db, tables, terms, [])
