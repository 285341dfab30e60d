"""The store's longer queries. Each function runs inside its caller's transaction."""

import numpy as np

from twofold.stores.embedded.database import Connection, total
from twofold.stores.embedded.visibility import page_test
from twofold.stores.filters import Scope
from twofold.stores.rows import CHUNK_COLUMNS, new_chunk
from twofold.stores.values import Counts, NewChunk


def counts(db: Connection, kb: int, generation: int | None, scope: Scope | None) -> Counts:
    test, values = page_test(scope) if scope else ("1", [])
    in_scope = f"AND EXISTS (SELECT 1 FROM pages p WHERE p.key = c.page AND {test})" if scope else ""
    if scope:
        [(pages,)] = db.execute(f"SELECT count(*) FROM pages p WHERE kb = ? AND {test}", [kb, *values])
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


def chunks_of(db: Connection, kb: int, generation: int, page: str) -> list[NewChunk]:
    rows = db.execute(
        f"""SELECT v.vector, c.fingerprint, c.digest, w.text, s.basis, s.text, {CHUNK_COLUMNS}
            FROM pages p CROSS JOIN chunks c ON c.page = p.key CROSS JOIN chunk_texts x ON x.chunk = c.key
            LEFT JOIN waiting w ON w.chunk = c.key LEFT JOIN situations s ON s.chunk = c.key
            LEFT JOIN vectors v ON v.chunk = c.key
            WHERE p.kb = ? AND p.id = ? AND c.generation = ? ORDER BY c.position""",
        (kb, page, generation),
    )
    return [new_chunk(np.frombuffer(vector, "<f4") if vector else None, *row) for vector, *row in rows]
