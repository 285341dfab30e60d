"""The `Store` protocol on a folder."""

from twofold.records import Generation
from twofold.stores.embedded import checking
from twofold.stores.embedded.database import count, total
from twofold.stores.embedded.index_writer import EmbeddedIndexWriter
from twofold.stores.embedded.indexes import key_of
from twofold.stores.embedded.page_reader import EmbeddedPageReader
from twofold.stores.embedded.reader import EmbeddedReader
from twofold.stores.errors import QUESTIONS_REQUEUED
from twofold.stores.filters import Scope


class EmbeddedStore(EmbeddedPageReader, EmbeddedIndexWriter):
    def reader(self, generation: Generation, scope: Scope) -> EmbeddedReader:
        return EmbeddedReader(self, *self._indexes.of(generation), generation, scope)

    def check(self) -> list[str]:
        checking.verify_file(self._database)
        with self._database.read() as db:
            kb, generation = self._key(db), self._generation(db, active=True)
            key = key_of(db, generation) if generation else None
            if generation and key:
                checking.verify_pages(db, kb, key, generation)
            kept = total(db, "pages", kb), total(db, "chunks", key)
            is_miscounted = kept != (count(db, "pages", kb), count(db, "chunks", key))
        repaired = []
        if is_miscounted:
            self._database.recount()
            repaired.append("Counted the pages and chunks again")
        if generation and key and checking.requeue_damaged_questions(self._database, key, generation.dimension):
            repaired.append(QUESTIONS_REQUEUED)
        if self._indexes.remove_dead():
            repaired.append("Removed indexes that were left over")
        if generation and kept[0] and self._indexes.of(generation).keeper.repair():
            repaired.append("Rebuilt the search index")
        return repaired
