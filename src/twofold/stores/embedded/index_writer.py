"""The `IndexWriter` protocol on a folder. The `Catalog` begins and activates generations."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from twofold.errors import StoreError
from twofold.records import Generation, Vector
from twofold.stores.embedded import lineages, page_questions, reading, writing
from twofold.stores.embedded.catalog import UNCHUNKED, Catalog
from twofold.stores.embedded.database import IN_LIST, listed
from twofold.stores.embedded.indexes import key_of
from twofold.stores.errors import Conflict
from twofold.stores.lineage import PageLineage
from twofold.stores.rows import is_same_version, stored_page
from twofold.stores.schema import UNEMBEDDED
from twofold.stores.values import Expected, PageWrite, StoredPage, Unembedded, as_read


class EmbeddedIndexWriter(Catalog):
    def unchunked(self, generation: Generation, limit: int, after: str = "") -> list[StoredPage]:
        with self._database.read() as db:
            query = f"{reading.select_pages(db)} AND p.id > ? AND {UNCHUNKED} ORDER BY p.id LIMIT ?"
            rows = db.execute(query, (self._key(db), after, key_of(db, generation), limit))
            return [stored_page(*row) for row in rows]

    def put_chunks(self, generation: Generation, writes: Sequence[PageWrite], read: Sequence[StoredPage] = ()) -> None:
        with self._database.write() as db:
            kb, key = self._key(db), key_of(db, generation)
            page_questions.create_tables_for(db, writes)
            by_id = f"{reading.select_pages(db)} AND p.id = ?"
            for (stored, chunks, lineage), old in zip(writes, as_read(writes, read), strict=True):
                row = db.execute(by_id, (kb, old.page.id)).fetchone()
                if row and is_same_version(stored_page(*row), old):
                    [(page,)] = db.execute("SELECT key FROM pages WHERE kb = ? AND id = ?", (kb, old.page.id))
                    if (stored.page.metadata, stored.standing) != (old.page.metadata, old.standing):
                        writing.put_metadata_and_standing(db, page, stored)
                    writing.put_chunks(db, key, page, chunks, lineage)

    def put_pages(
        self, generation: Generation, writes: Sequence[PageWrite], expected: Mapping[str, Expected] | None = None
    ) -> None:
        with self._database.write() as db:
            kb, key = self._key(db), key_of(db, generation)
            if expected and not reading.all_hold(db, kb, expected):
                raise Conflict
            writing.put_pages(db, kb, key, writes)
        self._note_write(generation, sum(len(write.chunks) for write in writes))

    def delete_pages(self, ids: Sequence[str]) -> int:
        with self._database.write() as db:
            return db.execute(f"DELETE FROM pages WHERE kb = ? AND id {IN_LIST}", (self._key(db), listed(ids))).rowcount

    def withhold(self, ids: Sequence[str], reason: str) -> None:
        with self._database.write() as db:
            writing.withhold(db, self._key(db), ids, reason or "withheld")

    def put_lineages(self, generation: Generation, changes: Sequence[PageLineage]) -> None:
        with self._database.write() as db:
            lineages.replace(db, self._key(db), key_of(db, generation), changes)

    def unembedded(self, generation: Generation, after: str, limit: int, only_first: bool = False) -> list[Unembedded]:
        first = "AND (SELECT position FROM chunks WHERE key = chunk) = 0" if only_first else ""
        query = f"""SELECT digest, text FROM waiting WHERE generation = ? AND digest > ? {first}
                    GROUP BY 1 ORDER BY 1 LIMIT ?"""
        with self._database.read() as db:
            return [UNEMBEDDED.from_row(row) for row in db.execute(query, (key_of(db, generation), after, limit))]

    def unembedded_questions(self, generation: Generation, after: str, limit: int) -> list[Unembedded]:
        with self._database.read() as db:
            return page_questions.unembedded(db, key_of(db, generation), after, limit)

    def put_vectors(self, generation: Generation, vectors: Mapping[str, Vector]) -> int:
        with self._database.write() as db:
            given = writing.put_vectors(db, key_of(db, generation), vectors)
        self._note_write(generation, given)
        return given

    def put_question_vectors(self, generation: Generation, vectors: Mapping[str, Vector]) -> int:
        with self._database.write() as db:
            given = page_questions.put_vectors(db, key_of(db, generation), vectors)
        self._note_write(generation, given)
        return given

    def fail_vectors(self, generation: Generation, digests: Sequence[str], error: str) -> None:
        with self._database.write() as db:
            values = (error, key_of(db, generation), listed(digests))
            db.execute(f"UPDATE waiting SET error = ? WHERE generation = ? AND digest {IN_LIST}", values)

    def maintain(self, generation: Generation) -> None:
        self._indexes.of(generation).keeper.maintain()

    def _note_write(self, generation: Generation, chunks: int) -> None:
        """Tell the snapshot about a commit, unless its generation is still being built.

        Errors are ignored, because the write has succeeded and must not look as if it had failed.
        """
        with suppress(StoreError):
            if (active := self.generation()) and active.id == generation.id:
                self._indexes.of(generation).keeper.note_write(chunks)
