"""Reads whole pages and chunks."""

from typing import Any

import numpy as np

from twofold.stores.embedded.database import Connection
from twofold.stores.protocol import ChunkContext, NewChunk, Unembedded
from twofold.stores.rows import CHUNK_COLUMNS, chunk

PAGES = """SELECT p.id, d.text, d.title, d.url, d.metadata, p.groups, p.source, p.digest, p.junk, p.withheld
           FROM pages p JOIN page_texts d ON d.page = p.key WHERE p.kb = ?"""


def whole_chunks(db: Connection, kb: int, generation: int, page: str) -> list[NewChunk]:
    rows = db.execute(
        f"""SELECT c.fingerprint, c.digest, coalesce(w.text, ''), s.basis, s.text, v.vector, {CHUNK_COLUMNS}
            FROM pages p CROSS JOIN chunks c ON c.page = p.key CROSS JOIN chunk_texts x ON x.chunk = c.key
            LEFT JOIN waiting w ON w.chunk = c.key LEFT JOIN situations s ON s.chunk = c.key
            LEFT JOIN vectors v ON v.chunk = c.key
            WHERE p.kb = ? AND p.id = ? AND c.generation = ? ORDER BY c.position""",
        (kb, page, generation),
    )
    return [_whole_chunk(*row) for row in rows]


def _whole_chunk(mark: int, digest: str, text: str, basis: str, sentence: str, vector: bytes, *rest: Any) -> NewChunk:
    situation = ChunkContext(basis, sentence) if basis else None
    return NewChunk(
        chunk(*rest), mark, Unembedded(digest, text), situation, np.frombuffer(vector, "<f4") if vector else None
    )
