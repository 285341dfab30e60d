"""The hybrid query of "Hybrid Search and Reranking", as a baseline on PostgreSQL.

It differs from the article's in three ways. Its alias `both` is a reserved word. Its keyword leg is ordered before it
is cut. And any word of the question may match, as in twofold, since few chunks contain all of a question's words.
"""

from contextlib import contextmanager

import psycopg
from short_pages import DIMENSION, exported_chunks, free_embedder

TABLE = """
    CREATE TABLE {docs} (
        id text PRIMARY KEY,
        body text,
        embedding vector({dimension}),
        fts tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED)"""
QUERY = """
    WITH keyword AS (
        SELECT id, row_number() OVER (ORDER BY ts_rank_cd(fts, q) DESC) AS rank
        FROM {docs}, CAST(replace(plainto_tsquery('english', $1)::text, ' & ', ' | ') AS tsquery) AS q
        WHERE fts @@ q
        ORDER BY rank LIMIT 50),
    vector AS (
        SELECT id, row_number() OVER (ORDER BY embedding <=> $2::vector) AS rank
        FROM {docs}
        ORDER BY embedding <=> $2::vector LIMIT 50)
    SELECT id, sum(1.0 / (60 + rank)) AS rrf
    FROM (SELECT * FROM keyword UNION ALL SELECT * FROM vector) legs
    GROUP BY id ORDER BY rrf DESC LIMIT 50"""


@contextmanager
def first_article(url, export):
    """A function from a question to the fused ids. Unlike a whole search, it fetches no text."""
    docs = "docs_" + export.name.partition(".")[0].replace("-", "_")
    with psycopg.connect(url, autocommit=True, cursor_factory=psycopg.RawCursor) as db:
        if not db.execute("SELECT to_regclass($1)", [docs]).fetchone()[0]:
            load(db, docs, export)
        query = QUERY.format(docs=docs)

        def search(text):
            rows = db.execute(query, [text, str(free_embedder([text])[0].tolist())]).fetchall()
            assert rows
            return rows

        yield search


def load(db, docs, export):
    with db.transaction():
        db.execute(TABLE.format(docs=docs, dimension=DIMENSION))
        with db.cursor().copy(f"COPY {docs} (id, body, embedding) FROM STDIN") as stream:
            for chunk in exported_chunks(export):
                stream.write_row([chunk.id, f"{chunk.title}\n{chunk.text}", str(chunk.vector.tolist())])
        db.execute("SET LOCAL maintenance_work_mem = '1GB'")
        db.execute(f"CREATE INDEX ON {docs} USING gin (fts)")
        db.execute(f"CREATE INDEX ON {docs} USING hnsw (embedding vector_cosine_ops)")
    db.execute(f"VACUUM ANALYZE {docs}")
