"""The SQL that changes pages, chunks and vectors. Each function runs inside its caller's transaction.

Writers cannot deadlock, as all lock in one order: pages by key, then each generation's waiting chunks by key.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from uuid import UUID

from twofold.records import Page, Vector
from twofold.stores import states
from twofold.stores.filters import facets
from twofold.stores.lineage import PageLineage, title_hash
from twofold.stores.postgres import postings, tallies
from twofold.stores.postgres.statements import Connection, Tables, cleaned, copy, key_of, packed, run
from twofold.stores.rows import LINEAGE_COLUMNS, TERM_COLUMNS
from twofold.stores.schema import CHUNK_CONTEXT, LINEAGE, SECTIONS, TERMS
from twofold.stores.values import NewChunk, PageWrite, StoredPage

_VECTOR_TYPES = ("int8", "text", "bytea")


def put_pages(db: Connection, tables: Tables, live: Sequence[Tables], writes: Sequence[PageWrite]) -> None:
    by_key = {key_of(tables.kb, write.stored.page.id): write for write in writes}
    replaced = _upsert_pages(db, tables.kb, {key: write.stored for key, write in by_key.items()})
    # Before the old chunks go, so that new ones can take over their vectors.
    known = _known_vectors(db, tables, live, (new for write in writes for new in write.chunks))
    _clear(db, live, replaced)
    pages = {key: write.stored.page for key, write in by_key.items()}
    texts = ((key, page.title, page.url, json.dumps(page.metadata), page.text) for key, page in pages.items())
    copy(db, "page_texts", map(cleaned, texts))
    _add_facets(db, tables.kb, pages)
    _add_chunks(db, tables, by_key, known)
    tallies.add(db, tables.kb, tallies.OF_KB, {"pages": len(by_key) - len(replaced)})


def put_chunks(db: Connection, tables: Tables, live: Sequence[Tables], writes: Sequence[PageWrite]) -> None:
    """Of pages that are locked, and not in the generation yet."""
    known = _known_vectors(db, tables, live, (new for write in writes for new in write.chunks))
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


def fail_vectors(db: Connection, tables: Tables, digests: Sequence[str], error: str) -> None:
    run(db, f"UPDATE {tables.waiting} SET error = $2 WHERE {_locked(tables, 'digest', 'text')}", list(digests), error)


def _locked(tables: Tables, column: str, kind: str) -> str:
    rows = f"SELECT chunk FROM {tables.waiting} WHERE {column} = ANY($1::{kind}[]) ORDER BY chunk FOR UPDATE"
    return f"chunk = ANY(ARRAY({rows}))"


def _upsert_pages(db: Connection, kb: str, pages: Mapping[UUID, StoredPage]) -> list[UUID]:
    """Returns the pages that were there before."""
    heads = [
        cleaned((str(key), one.page.id, one.source, one.digest, list(one.page.groups), *states.to_fields(one.standing)))
        for key, one in pages.items()
    ]
    rows = run(
        db,
        """INSERT INTO pages
           SELECT (h->>0)::uuid, $1, h->>1, h->>2, h->>3, ARRAY(SELECT jsonb_array_elements_text(h->4)), h->>5, h->>6
           FROM jsonb_array_elements($2::jsonb) h ORDER BY 1
           ON CONFLICT (key) DO UPDATE SET source = excluded.source, digest = excluded.digest,
               groups = excluded.groups, junk = excluded.junk, withheld = excluded.withheld
           RETURNING key, xmax = 0""",
        kb,
        json.dumps(heads),
    )
    return [key for key, is_new in rows if not is_new]


def _clear(db: Connection, live: Sequence[Tables], pages: list[UUID]) -> None:
    """Delete every row that belongs to these pages, but for their own in `pages`."""
    if not pages:
        return
    for table in ("page_texts", "facets", *(tables.chunked for tables in live)):
        run(db, f"DELETE FROM {table} WHERE page = ANY($1::uuid[])", pages)
    for tables in live:
        gone = run(db, f"DELETE FROM {tables.chunks} WHERE page = ANY($1::uuid[]) RETURNING key", pages)
        if keys := [key for (key,) in gone]:
            # This waits for a writer who is giving them vectors, so that the next statement sees those.
            run(db, f"DELETE FROM {tables.waiting} WHERE {_locked(tables, 'chunk', 'bigint')}", keys)
            run(db, f"DELETE FROM {tables.vectors} WHERE chunk = ANY($1::bigint[])", keys)
            query = f"DELETE FROM {tables.texts} WHERE chunk = ANY($1::bigint[]) RETURNING {TERM_COLUMNS}"
            postings.change(db, tables, {}, run(db, query, keys))


def _known_vectors(
    db: Connection, tables: Tables, live: Sequence[Tables], chunks: Iterable[NewChunk]
) -> dict[str, bytes]:
    wanted = {new.to_embed.digest for new in chunks if new.vector is None}
    known: dict[str, bytes] = {}
    for other in live:
        if other.dimension == tables.dimension and (left := list(wanted - known.keys())):
            query = f"""SELECT d, vector_send(vector) FROM unnest($1::text[]) d,
                        LATERAL (SELECT vector FROM {other.vectors} WHERE digest = d ORDER BY digest LIMIT 1) one"""
            known |= dict(run(db, query, left))
    return known


def _add_chunks(db: Connection, tables: Tables, pages: Mapping[UUID, PageWrite], known: Mapping[str, bytes]) -> None:
    added = [(page, position, new) for page, write in pages.items() for position, new in enumerate(write.chunks)]
    of_page = {
        page: cleaned((write.lineage.family, write.lineage.version, title_hash(write.stored.page.title)))
        for page, write in pages.items()
    }
    keys = [key for (key,) in run(db, "SELECT nextval('keys') FROM generate_series(1, $1::integer)", len(added))]
    heads, texts, vectors, waiting, terms = [], [], [], [], {}
    for key, (page, position, new) in zip(keys, added, strict=True):
        chunk, digest, vector = new.chunk, new.to_embed.digest, new.vector
        terms[key] = cleaned(TERMS.to_row(chunk.terms))
        context = CHUNK_CONTEXT.to_row(new.context) if new.context else [None, None]
        heads.append((key, page, position, chunk.tokens, new.fingerprint, digest, *of_page[page]))
        texts.append((key, json.dumps(SECTIONS.encode(chunk.sections)), *terms[key], *cleaned((chunk.text, *context))))
        if stored_vector := (known.get(digest) if vector is None else packed(vector)):
            vectors.append((key, digest, stored_vector))
        else:
            waiting.append(cleaned((key, digest, new.to_embed.text, None)))
    copy(db, tables.chunked, (cleaned((page, *LINEAGE.to_row(write.lineage))) for page, write in pages.items()))
    for table, rows in ((tables.chunks, heads), (tables.texts, texts), (tables.waiting, waiting)):
        copy(db, table, rows)
    copy(db, tables.vectors, vectors, _VECTOR_TYPES)
    postings.change(db, tables, terms, [])
