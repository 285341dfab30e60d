"""The tantivy index. It follows SQLite's change log, and is built again when lost, damaged or much churned."""

import json
import logging
import shutil
import threading
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from tantivy import Document, Index, Query, Searcher

from twofold.errors import StoreError, TwofoldError
from twofold.records import Terms
from twofold.stores.embedded import keyword_queries as queries
from twofold.stores.embedded.changes import ChangeLog
from twofold.stores.embedded.database import IN_LIST, Connection, Database, listed

log = logging.getLogger(__name__)
T = TypeVar("T")

# tantivy has no commit payload, so a document with this key notes how far the index has come.
_MARKER = -1
# Deleted chunks count in BM25's statistics until their segments merge, which cannot be asked for.
_MOST_CHURN = 0.2
_WRITER_BYTES = 96_000_000


class KeywordIndex:
    def __init__(self, database: Database, generation: int, folder: Path) -> None:
        self._database, self._folder = database, folder / "keyword"
        self.log = ChangeLog(generation, "keyword")
        self._turn = threading.Lock()
        self._index: Index | None = None
        self._searcher: Searcher | None = None
        self.applied = -1

    def rank(self, query: Query, limit: int, allowed: Sequence[int] | None) -> dict[int, float]:
        def search(searcher: Searcher) -> dict[int, float]:
            hits = searcher.search(queries.within(query, allowed), limit, count=False).hits
            keys = searcher.fast_field_values("key", [address for _, address in hits])
            return {int(key or 0): score for key, (score, _) in zip(keys, hits, strict=True)}

        return self._repairing(lambda: search(self._searcher or self._catch_up()))

    def frequencies(self, terms: Sequence[str]) -> tuple[int, list[int]]:
        def count(searcher: Searcher) -> tuple[int, list[int]]:
            chunks = searcher.num_docs - 1
            return chunks, [min(searcher.doc_freq("text", term), chunks) for term in terms]

        return self._repairing(lambda: count(self._searcher or self._catch_up()))

    def refresh(self) -> None:
        """Take in every commit so far."""
        with self._database.read() as db:
            _, latest = self.log.span(db)
        if latest != self.applied:
            self._repairing(self._catch_up)

    def _repairing(self, action: Callable[[], T]) -> T:
        for is_last_try in (False, True):
            try:
                if is_last_try:
                    self._catch_up(from_scratch=True)
                return action()
            except (TwofoldError, KeyboardInterrupt, SystemExit):
                raise
            except BaseException as error:  # A Rust panic is no Exception.
                if is_last_try:
                    raise StoreError(f"Cannot use the keyword index in {self._folder}: {error}") from error
                log.warning("Rebuilding the keyword index: %s", error)
        raise AssertionError

    def _catch_up(self, from_scratch: bool = False) -> Searcher:
        with self._turn:
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            # The snapshot starts under the lock, so it is never older than the index on disk.
            with FileLock(self._folder.with_suffix(".lock")), self._database.read() as db:
                _, latest = self.log.span(db)
                index = self._open(from_scratch)
                applied, churn = _marker(index.searcher())
                if applied != latest:
                    # A handle cleans up only the files that it knew on opening, so one that writes must be new.
                    index = self._index = _index_in(self._folder)
                    self._write(db, index, self.log.chunks_since(db, applied), churn, latest)
                self._searcher, self.applied = index.searcher(), latest
                return self._searcher

    def _open(self, from_scratch: bool) -> Index:
        if from_scratch or not self._folder.is_dir():
            self._index = None
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()
        if self._index is None:
            _verify(self._folder)
            self._index = _index_in(self._folder)
        self._index.reload()
        return self._index

    def _write(self, db: Connection, index: Index, changed: list[int] | None, churn: int, latest: int) -> None:
        select = f"SELECT t.chunk, {', '.join(Terms._fields)} FROM chunks c JOIN chunk_texts t ON t.chunk = c.key"
        if changed is not None:
            (alive,) = db.execute(f"SELECT count(*) FROM chunks WHERE key {IN_LIST}", [listed(changed)]).fetchone()
            churn += len(changed) - alive + 1  # The old marker is deleted too.
        writer = index.writer(_WRITER_BYTES, num_threads=1)
        if changed is None or churn > _MOST_CHURN * index.searcher().num_docs:
            writer.delete_all_documents()
            rows, churn = db.execute(f"{select} WHERE c.generation = ?", [self.log.generation]), 0
        else:
            writer.delete_documents_by_query(queries.with_key([_MARKER, *changed]))
            rows = db.execute(f"{select} WHERE c.key {IN_LIST}", [listed(changed)])
        for key, *fields in rows:
            writer.add_document(Document.from_dict({"key": key, **Terms(*fields)._asdict()}, queries.SCHEMA))
        writer.add_document(Document.from_dict({"key": _MARKER, "applied": latest, "churn": churn}, queries.SCHEMA))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()


def _index_in(folder: Path) -> Index:
    index = Index(queries.SCHEMA, str(folder))
    index.config_reader("manual")
    return index


def _marker(searcher: Searcher) -> tuple[int, int]:
    for _, address in searcher.search(queries.with_key([_MARKER]), 1, count=False).hits:
        marker = searcher.doc(address)
        return marker["applied"][0], marker["churn"][0]
    return -1, 0


def _verify(folder: Path) -> None:
    """Each of tantivy's files ends in a checksum, which tantivy itself does not check when reading."""
    meta = folder / "meta.json"
    for segment in json.loads(meta.read_bytes())["segments"] if meta.exists() else ():
        for path in folder.glob(f"{segment['segment_id'].replace('-', '')}.*"):
            content = memoryview(path.read_bytes())
            footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
            if zlib.crc32(content[:footer]) != json.loads(bytes(content[footer:-8]))["crc"]:
                raise ValueError(f"{path.name} is damaged")
