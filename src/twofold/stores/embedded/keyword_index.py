"""The tantivy index. It follows SQLite's change log, and is built again when lost, damaged or full of deletions."""

import logging
import os
import re
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from filelock import FileLock
from tantivy import Document, Index, Query, Searcher

from twofold.errors import StoreError, TwofoldError
from twofold.stores.embedded import keyword_queries as queries
from twofold.stores.embedded import segments
from twofold.stores.embedded.changes import ChangeLog
from twofold.stores.embedded.database import IN_LIST, Connection, Database, count_deleted, listed, total
from twofold.stores.rows import TERM_COLUMNS
from twofold.stores.schema import TERMS

log = logging.getLogger(__name__)
T = TypeVar("T")

# tantivy has no commit payload, so a document with this key records the last change that the index has applied.
_MARKER = -1
# Deleted chunks count in BM25's statistics until a segment merge, which cannot be forced. Past this share, rebuild.
_MOST_CHURN = 0.2
# A key of an allow-list costs tantivy as much as several hits, so fetching more is often the quicker way.
_HITS_PER_KEY, _OVER_FETCH = 4, 3
_FIELDS = ("key", *TERMS.fields)
_WRITER_BYTES = 96_000_000
# tantivy passes on the system's errors as text. These are no damage, so rebuilding would only lose a good index.
_CANNOT_WRITE = re.compile(
    "no space left|quota exceeded|file too large|permission ?denied|read-only file|writer was killed", re.IGNORECASE
)


class KeywordIndex:
    def __init__(self, database: Database, generation: int, folder: Path) -> None:
        self._database, self._folder = database, folder / "keyword"
        self.log = ChangeLog(generation, "keyword")
        self._lock = threading.Lock()
        self._index: Index | None = None
        self._searcher: Searcher | None = None
        self._searched = -1
        self._sound: set[str] = set()
        self._copy: TemporaryDirectory[str] | None = None

    def rank(self, query: Query, limit: int, allowed: Sequence[int] | None) -> dict[int, float]:
        return self._ask(partial(_rank, query, limit) if allowed is None else partial(_among, allowed, query, limit))

    def frequencies(self, terms: Sequence[str], field: str = "text") -> tuple[int, list[int]]:
        def count(searcher: Searcher) -> tuple[int, list[int]]:
            chunks = searcher.num_docs - 1
            return chunks, [min(searcher.doc_freq(field, term), chunks) for term in terms]

        return self._ask(count)

    def forms_starting(self, start: str) -> list[str]:
        """Those of hidden and deleted chunks too."""
        return [form for form, _ in self._ask(lambda searcher: searcher.terms_with_prefix("forms", start))]

    def churn(self) -> int:
        """At most this many deleted chunks still count in the frequencies."""
        return self._ask(_marker)[1]

    def refresh(self) -> int:
        """Take in every commit so far, and return the last change."""
        if self._latest() != self._searched:
            self._load()
        return self._searched

    def save(self) -> int:
        """Bring the index on disk up to date, and return the last change in it."""
        with self._lock:
            return self._in_store(verify=False)[1]

    def repair(self) -> bool:
        """Compare the index with SQLite, and say whether it had to be built again."""
        with self._lock:
            if not self._database.is_writable:
                if isinstance(fault := _attempt(lambda: segments.verify(self._folder, set())), BaseException):
                    raise self._unusable(fault)
                return False
            self._index, self._sound, self._searched = None, set(), -1
            is_lost = not (self._folder / "meta.json").is_file()
            if not isinstance(_attempt(partial(self._catch_up, verify=True, compare=True)), BaseException):
                return is_lost
            self._in_store(verify=True, from_scratch=True)
            return True

    def _latest(self) -> int:
        with self._database.read() as db:
            return self.log.span(db)[1]

    def _ask(self, question: Callable[[Searcher], T]) -> T:
        answer = _attempt(lambda: question(self._searcher or self._load()))
        if isinstance(answer, BaseException):
            log.warning("Rebuilding the keyword index: %s", answer)
            answer = _attempt(lambda: question(self._load(from_scratch=True)))
        if isinstance(answer, BaseException):
            raise self._unusable(answer)
        return answer

    def _load(self, from_scratch: bool = False) -> Searcher:
        with self._lock:
            try:
                is_ours = self._database.is_writable
                loaded = self._in_store(True, from_scratch) if is_ours else self._temporary(from_scratch)
            except _Unusable as error:
                log.warning("%s Searching a temporary one.", error)
                loaded = self._temporary(from_scratch)
            self._searcher, self._searched = loaded
            return self._searcher

    def _in_store(self, verify: bool, from_scratch: bool = False) -> tuple[Searcher, int]:
        loaded = _attempt(partial(self._catch_up, verify, from_scratch))
        if not isinstance(loaded, BaseException):
            return loaded
        self._latest()  # Raises if the folder went with its generation.
        if from_scratch or _CANNOT_WRITE.search(str(loaded)):
            raise self._unusable(loaded)
        log.warning("Rebuilding the keyword index: %s", loaded)
        return self._in_store(verify, from_scratch=True)

    def _temporary(self, from_scratch: bool) -> tuple[Searcher, int]:
        """tantivy writes even to read. So a store that takes no writes is searched in a copy, or else in memory."""

        def in_copy() -> tuple[Searcher, int]:
            copy = TemporaryDirectory(prefix="twofold-", ignore_cleanup_errors=True)
            earlier, self._copy = self._copy, copy
            if earlier:
                earlier.cleanup()
            segments.copy(self._folder, Path(copy.name))
            segments.verify(Path(copy.name), set())
            return follow(Path(copy.name))

        def follow(folder: Path | None) -> tuple[Searcher, int]:
            with self._database.read() as db:
                return self._follow(db, _index_in(folder), folder)

        if not from_scratch and not isinstance(loaded := _attempt(in_copy), BaseException):
            return loaded
        if isinstance(loaded := _attempt(partial(follow, None)), BaseException):
            raise self._unusable(loaded)
        return loaded

    def _catch_up(self, verify: bool, from_scratch: bool = False, compare: bool = False) -> tuple[Searcher, int]:
        """Apply the change log. `verify` reads every file's checksum, which searchers do and writers skip."""
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        # The snapshot starts under the lock, so it is never older than the index on disk.
        with FileLock(self._folder.with_suffix(".lock")):
            if from_scratch or not self._folder.is_dir():
                self._index, self._sound = None, set()
                remove(self._folder)
                self._folder.mkdir()
            if verify:
                self._sound = segments.verify(self._folder, self._sound)
            self._index = self._index or _index_in(self._folder)
            with self._database.read() as db:
                searcher, latest = self._follow(db, self._index, self._folder)
                if compare:
                    keys = db.execute("SELECT key FROM chunks WHERE generation = ?", [self.log.generation])
                    held = _rank(Query.all_query(), searcher.num_docs, searcher)
                    if held.keys() != {_MARKER, *(key for (key,) in keys)}:
                        raise ValueError("it holds other chunks than the store")
                return searcher, latest

    def _follow(self, db: Connection, index: Index, folder: Path | None) -> tuple[Searcher, int]:
        _, latest = self.log.span(db)
        index.reload()
        applied, churn = _marker(index.searcher())
        changed = None
        if applied != latest:
            changed = self.log.chunks_since(db, applied)
            with segments.committing(folder) if folder else nullcontext():
                # A handle cleans up only the files that it knew on opening, so one that writes must be new.
                self._write(db, _index_in(folder) if folder else index, changed, churn, latest)
            index.reload()
        # meta.json has no checksum, so count the chunks. A new index is right even if the stored total is not.
        is_new = applied != latest and changed is None
        if not is_new and index.searcher().num_docs - 1 != total(db, "chunks", self.log.generation):
            raise ValueError("it holds more or fewer chunks than the store")
        return index.searcher(), latest

    def _write(self, db: Connection, index: Index, changed: list[int] | None, churn: int, latest: int) -> None:
        select = f"SELECT t.chunk, {TERM_COLUMNS} FROM chunks c JOIN chunk_texts t ON t.chunk = c.key"
        if changed is not None:
            churn += count_deleted(db, changed) + 1  # The old marker is deleted too.
        writer = index.writer(_WRITER_BYTES, num_threads=1)
        try:
            if changed is None or churn > _MOST_CHURN * index.searcher().num_docs:
                writer.delete_all_documents()
                rows, churn = db.execute(f"{select} WHERE c.generation = ?", [self.log.generation]), 0
            else:
                writer.delete_documents_by_query(queries.with_key([_MARKER, *changed]))
                rows = db.execute(f"{select} WHERE c.key {IN_LIST}", [listed(changed)])
            for row in rows:
                writer.add_document(Document.from_dict(dict(zip(_FIELDS, row, strict=True)), queries.SCHEMA))
            writer.add_document(Document.from_dict({"key": _MARKER, "applied": latest, "churn": churn}, queries.SCHEMA))
            writer.commit()
            writer.wait_merging_threads()
        finally:
            del writer  # A traceback would keep it, and its lock, from every other writer.

    def _unusable(self, fault: BaseException) -> StoreError:
        return _Unusable(
            f"Cannot use the keyword index in {self._folder}: {fault}. "
            "Check the permissions and the free space, then run `twofold status --check`."
        )


class _Unusable(StoreError):
    """The index is at fault, and SQLite is not."""


def remove(path: Path) -> None:
    """A folder, or a file in its place. What cannot be removed stays."""
    shutil.rmtree(path, ignore_errors=True)
    if path.is_file() and os.access(path.parent, os.W_OK):
        path.unlink(missing_ok=True)


def _attempt(action: Callable[[], T]) -> T | BaseException:
    try:
        return action()
    except StoreError as error:  # Inside a transaction, the index's own OSError looks like the database's.
        if isinstance(error.__cause__, OSError):
            return error.__cause__
        raise
    except (TwofoldError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A Rust panic is no Exception.
        return error


def _index_in(folder: Path | None) -> Index:
    index = Index(queries.SCHEMA, str(folder) if folder else None)
    index.config_reader("manual")
    return index


def _rank(query: Query, limit: int, searcher: Searcher) -> dict[int, float]:
    hits = searcher.search(query, limit, count=False).hits
    keys = searcher.fast_field_values("key", [address for _, address in hits])
    return {int(key or 0): score for key, (score, _) in zip(keys, hits, strict=True)}


def _among(allowed: Sequence[int], query: Query, limit: int, searcher: Searcher) -> dict[int, float]:
    depth = _OVER_FETCH * limit * searcher.num_docs // len(allowed) + 1
    if depth < _HITS_PER_KEY * len(allowed):
        scores, wanted = _rank(query, depth, searcher), set(allowed)
        kept = [(key, score) for key, score in scores.items() if key in wanted]
        if len(kept) >= limit or len(scores) < depth:
            return dict(kept[:limit])
    return _rank(queries.filtered(query, queries.with_key(allowed)), limit, searcher)


def _marker(searcher: Searcher) -> tuple[int, int]:
    for _, address in searcher.search(queries.with_key([_MARKER]), 1, count=False).hits:
        marker = searcher.doc(address)
        return marker["applied"][0], marker["churn"][0]
    return -1, 0
