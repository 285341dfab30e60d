"""The tables of the questions that pages answer. Each function runs inside its caller's transaction.

The tables are made when a store gets its first question. Until then, and in formats 1 and 2, they do not exist.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from twofold.records import GivenBy, Vector
from twofold.stores.embedded.database import IN_LIST, Connection, has_table, listed
from twofold.stores.rows import questions_by_page, questions_to_json
from twofold.stores.schema import UNEMBEDDED
from twofold.stores.values import NewQuestion, PageWrite, StoredQuestion, Unembedded

_SCHEMA = (
    # What persons and models gave to a page, as JSON. Only a page with questions has a row.
    """CREATE TABLE page_questions (
        page INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE,
        questions TEXT NOT NULL
    )""",
    # The questions that a generation's chunks answer, the authors' too. One without a vector waits to be embedded.
    """CREATE TABLE chunk_questions (
        key INTEGER PRIMARY KEY,
        chunk INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
        generation INTEGER NOT NULL,
        digest TEXT NOT NULL,
        given_by TEXT NOT NULL,
        text TEXT NOT NULL,
        vector BLOB
    )""",
    "CREATE INDEX chunk_questions_by_chunk ON chunk_questions (chunk)",
    "CREATE INDEX chunk_questions_waiting ON chunk_questions (generation, digest) WHERE vector IS NULL",
    "CREATE INDEX chunk_questions_embedded ON chunk_questions (digest) WHERE vector IS NOT NULL",
    # A snapshot holds a chunk's embedded questions with the chunk, so it must read that chunk again.
    """CREATE TRIGGER question_embedded AFTER UPDATE OF vector ON chunk_questions BEGIN
        INSERT INTO changes (generation, leg, chunk) VALUES (new.generation, 'vector', new.chunk);
    END""",
)


def has_tables(db: Connection) -> bool:
    return has_table(db, "chunk_questions")


def create_tables_for(db: Connection, writes: Sequence[PageWrite]) -> None:
    """Create the tables if these writes bring the store's first questions."""
    is_needed = any(write.stored.questions or any(new.questions for new in write.chunks) for write in writes)
    if is_needed and not has_tables(db):
        for statement in _SCHEMA:
            db.execute(statement)


def column_of_page(db: Connection) -> str:
    """An SQL expression for the questions of the page `p`, in the form that `stored_page` takes."""
    return "(SELECT questions FROM page_questions WHERE page = p.key)" if has_tables(db) else "NULL"


def put_on_page(db: Connection, page: int, questions: Sequence[StoredQuestion]) -> None:
    """The tables must exist."""
    if questions:
        db.execute("INSERT OR REPLACE INTO page_questions VALUES (?, ?)", (page, questions_to_json(questions)))
    else:
        db.execute("DELETE FROM page_questions WHERE page = ?", [page])


def of_pages(
    db: Connection, kb: int, ids: Sequence[str] | None, by: GivenBy | None = None
) -> dict[str, tuple[StoredQuestion, ...]]:
    """The questions of these pages, or with None, of all the knowledge base's pages."""
    if not has_tables(db):
        return {}
    if ids is None:
        query = "SELECT p.id, q.questions FROM page_questions q CROSS JOIN pages p ON p.key = q.page WHERE p.kb = ?"
        rows = db.execute(query, [kb])
    else:
        query = f"""SELECT p.id, q.questions FROM pages p CROSS JOIN page_questions q ON q.page = p.key
                    WHERE p.kb = ? AND p.id {IN_LIST}"""
        rows = db.execute(query, (kb, listed(ids)))
    return questions_by_page(rows, by)


def put_on_chunk(db: Connection, generation: int, chunk: int, questions: Sequence[NewQuestion]) -> None:
    """A question without a vector takes that of any stored question with its digest."""
    known = "SELECT vector FROM chunk_questions WHERE digest = ?3 AND vector IS NOT NULL LIMIT 1"
    for text, given_by, digest, vector in questions:
        values = (chunk, generation, digest, given_by, text, None if vector is None else _packed(vector))
        db.execute(f"INSERT INTO chunk_questions VALUES (NULL, ?1, ?2, ?3, ?4, ?5, coalesce(?6, ({known})))", values)


def of_chunks(db: Connection, chunks: Sequence[int]) -> dict[int, list[NewQuestion]]:
    """The questions of those of the chunks that have any, by the chunk's key, in the order that they were put."""
    if not has_tables(db):
        return {}
    query = (
        f"SELECT chunk, text, given_by, digest, vector FROM chunk_questions WHERE chunk {IN_LIST} ORDER BY chunk, key"
    )
    by_chunk = defaultdict(list)
    for chunk, text, given_by, digest, vector in db.execute(query, [listed(chunks)]):
        by_chunk[chunk].append(NewQuestion(text, given_by, digest, np.frombuffer(vector, "<f4") if vector else None))
    return dict(by_chunk)


def unembedded(db: Connection, generation: int, after: str, limit: int) -> list[Unembedded]:
    if not has_tables(db):
        return []
    query = """SELECT digest, text FROM chunk_questions WHERE generation = ? AND digest > ? AND vector IS NULL
               GROUP BY digest ORDER BY digest LIMIT ?"""
    return [UNEMBEDDED.from_row(row) for row in db.execute(query, (generation, after, limit))]


def put_vectors(db: Connection, generation: int, vectors: Mapping[str, Vector]) -> int:
    if not has_tables(db):
        return 0
    query = "UPDATE chunk_questions SET vector = ? WHERE generation = ? AND digest = ? AND vector IS NULL"
    return sum(db.execute(query, (_packed(vector), generation, digest)).rowcount for digest, vector in vectors.items())


def _packed(vector: Vector) -> bytes:
    return vector.astype("<f4").tobytes()
