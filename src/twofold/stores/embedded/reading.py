"""The store's longer queries. Each function runs inside its caller's transaction."""

from collections.abc import Mapping, Sequence

import numpy as np

from twofold.stores.embedded import lineages, page_questions
from twofold.stores.embedded.database import IN_LIST, Connection, listed, total
from twofold.stores.embedded.visibility import page_test
from twofold.stores.filters import Scope
from twofold.stores.lineage import NO_LINEAGE
from twofold.stores.rows import CHUNK_COLUMNS, new_chunk, stored_page
from twofold.stores.values import Counts, Expected, NewChunk, PageWrite, StoredPage


def counts(db: Connection, kb: int, generation: int | None, scope: Scope | None) -> Counts:
    test, values = page_test(scope) if scope else ("1", [])
    in_scope = f"AND EXISTS (SELECT 1 FROM pages p WHERE p.key = c.page AND {test})" if scope else ""
    if scope:
        [(pages,)] = db.execute(f"SELECT count(*) FROM pages p WHERE kb = ? AND {test}", [kb, *values])
        if generation is None:
            return Counts(pages, 0, 0, 0, "")
        of_pages = f"pages p CROSS JOIN chunks c ON c.page = p.key AND c.generation = ? WHERE p.kb = ? AND {test}"
        [(chunks,)] = db.execute(f"SELECT count(*) FROM {of_pages}", [generation, kb, *values])
    else:
        pages, chunks = total(db, "pages", kb), total(db, "chunks", generation)
    waiting = db.execute(
        f"""SELECT count(*) - count(error), count(error), coalesce(max(error), '')
            FROM waiting w CROSS JOIN chunks c ON c.key = w.chunk WHERE w.generation = ? {in_scope}""",
        [generation, *values],
    )
    return Counts(pages, chunks, *waiting.fetchone())


def kb_names(db: Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM kbs WHERE name NOT LIKE '.%' ORDER BY name")]


def select_pages(db: Connection) -> str:
    """The start of a query for rows that `stored_page` takes. Its first parameter is the knowledge base's key."""
    return f"""SELECT p.id, d.text, d.title, d.url, d.metadata, p.groups, p.source, p.digest, p.junk, p.withheld,
                   {page_questions.column_of_page(db)}
               FROM pages p JOIN page_texts d ON d.page = p.key WHERE p.kb = ?"""


def stored_pages(db: Connection, kb: int, ids: Sequence[str]) -> list[StoredPage]:
    rows = db.execute(f"{select_pages(db)} AND p.id {IN_LIST} ORDER BY p.id", (kb, listed(ids)))
    return [stored_page(*row) for row in rows]


def pages_at(db: Connection, kb: int, urls: Sequence[str]) -> dict[str, str]:
    query = f"""SELECT p.id, d.url FROM pages p CROSS JOIN page_texts d ON d.page = p.key
                WHERE p.kb = ? AND substr(d.url, 1, instr(d.url || '#', '#') - 1) {IN_LIST}"""
    return dict(db.execute(query, (kb, listed(urls))))


def all_hold(db: Connection, kb: int, expected: Mapping[str, Expected]) -> bool:
    """Whether every page is as a writer expects it. A page's text is read only if the writer relies on that."""
    relied_on = [page_id for page_id, wanted in expected.items() if wanted.page is not None]
    pages = {stored.page.id: stored for stored in stored_pages(db, kb, relied_on)}
    questions = page_questions.of_pages(db, kb, list(expected))
    return all(
        wanted.questions == questions.get(page_id, ()) if wanted.page is None else wanted.holds(pages.get(page_id))
        for page_id, wanted in expected.items()
    )


def whole_pages(db: Connection, kb: int, generation: int, pages: Sequence[StoredPage]) -> list[PageWrite]:
    """These pages with their chunks, questions, vectors and lineages."""
    ids = [stored.page.id for stored in pages]
    known = {found.page: found.lineage for found in lineages.find(db, kb, generation, ids, ())}
    return [
        PageWrite(stored, _chunks_of(db, kb, generation, page_id), known.get(page_id, NO_LINEAGE))
        for page_id, stored in zip(ids, pages, strict=True)
    ]


def _chunks_of(db: Connection, kb: int, generation: int, page: str) -> list[NewChunk]:
    rows = db.execute(
        f"""SELECT c.key, v.vector, c.fingerprint, c.digest, w.text, s.basis, s.text, {CHUNK_COLUMNS}
            FROM pages p CROSS JOIN chunks c ON c.page = p.key CROSS JOIN chunk_texts x ON x.chunk = c.key
            LEFT JOIN waiting w ON w.chunk = c.key LEFT JOIN situations s ON s.chunk = c.key
            LEFT JOIN vectors v ON v.chunk = c.key
            WHERE p.kb = ? AND p.id = ? AND c.generation = ? ORDER BY c.position""",
        (kb, page, generation),
    ).fetchall()
    questions = page_questions.of_chunks(db, [key for key, *_ in rows])
    return [
        new_chunk(np.frombuffer(vector, "<f4") if vector else None, *row, questions=questions.get(key, ()))
        for key, vector, *row in rows
    ]
