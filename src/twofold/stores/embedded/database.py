"""Opens the SQLite file, checks its format, and lends out transactions."""

import copy
import json
import os
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from numpy.typing import NDArray

from twofold.errors import StoreError
from twofold.stores.embedded import connections
from twofold.stores.errors import CLOSED, RESTORE, StaleGeneration, check_format, no_store
from twofold.stores.schema import FORMAT

FILE_NAME = "twofold.db"
Connection = sqlite3.Connection
# Ends a query whose parameter is `listed(values)`. SQLite limits the number of parameters, but not this.
IN_LIST = "IN (SELECT value FROM json_each(?))"
_MISTYPED_ADDRESS = re.compile(r"(postgres(ql)?|(open|elastic)search)(\+https)?:|:[^/\\]*@|password=", re.IGNORECASE)
_OWNERS = {"pages": "kb", "chunks": "generation"}
_BATCH = 2048
Counted = Literal["pages", "chunks"]


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def in_batches(db: Connection, query: str, keys: NDArray[Any]) -> Iterator[tuple[int, list[Any]]]:
    """Run a query whose parameter is a list, on a batch of keys at a time. Yields each batch's offset and rows."""
    for first in range(0, len(keys), _BATCH):
        yield first, db.execute(query, [listed(keys[first : first + _BATCH].tolist())]).fetchall()


def has_table(db: Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchall())


def last_write(db: Connection) -> int:
    """A number that every write to the store changes."""
    return int(db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'changes'").fetchall()[0][0])


def count(db: Connection, what: Counted, owner: int | None) -> int:
    return int(db.execute(f"SELECT count(*) FROM {what} WHERE {_OWNERS[what]} = ?", [owner]).fetchone()[0])


def total(db: Connection, what: Counted, owner: int | None) -> int:
    """The same number as `count` gives, from a stored counter and without reading the rows."""
    rows = db.execute("SELECT total FROM totals WHERE what = ? AND owner = ?", (what, owner)).fetchall()
    return int(rows[0][0]) if rows else 0


class _User:
    """Stands for a `Database` and its pinned copies among the users of a pool."""


class Database:
    def __init__(self, folder: Path, create: bool) -> None:
        self.folder, self._path = folder, folder / FILE_NAME
        self._pinned_to: int | None = None
        self._checked_epoch = -1
        self._unlocked_write: tuple[connections.Stamp | None, int] = None, 0
        self._has_written = False
        self._user = _User()
        with self._explained():
            if not folder.exists() and _MISTYPED_ADDRESS.search(str(folder)):  # Not echoed: it may hold a password.
                raise StoreError(
                    "The store looks like a mistyped address. Write it as postgresql://USER@HOST/DATABASE."
                )
            if not create and not self._path.is_file():
                raise no_store(folder)
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                (folder / ".gitignore").write_text("*\n")
            self._pool = connections.join(self._path, self._user)
        try:
            with self._explained():
                if not ((found := self._pool.look()) and found.size) or self._format() == 0:
                    self._create()
                self._look()
        except StoreError:
            self.close()
            raise

    def epoch(self) -> int:
        """A number that changes when the store is replaced by another."""
        with self._explained():
            return self._look()

    def last_write(self) -> tuple[int, int]:
        """A value that every commit changes, and so does a replacement of the store. Every call of a search asks."""
        try:
            epoch = self._look()
            if self._pool.has_idle:
                db, taken_in = self._pool.take()
                try:
                    return epoch, last_write(db)
                finally:
                    self._pool.give_back(db, taken_in)
            # Each read of a read-only store opens a connection, so the read is skipped if the file has not changed.
            stamp = connections.stamp(self._path) if self._pool.is_at_rest and not self.is_writable else None
        except (sqlite3.Error, OSError) as error:
            raise self._unusable(error) from error
        seen, write = self._unlocked_write
        if stamp is None or stamp != seen:
            with self.read() as db:
                _, write = self._unlocked_write = stamp, last_write(db)
        return epoch, write

    def pinned(self, epoch: int) -> "Database":
        """A copy that raises `StaleGeneration` once the file is replaced, for callers that cache the keys of rows."""
        pinned = copy.copy(self)
        pinned._pinned_to = epoch
        return pinned

    @property
    def is_writable(self) -> bool:
        return os.access(self.folder, os.W_OK) and os.access(self._path, os.W_OK)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot, which no writer blocks."""
        with self._explained():
            self._look()
            with self._reader() as db:
                db.execute("BEGIN")
                yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All or nothing. Writers take turns."""
        epoch = self.epoch()
        with self._explained(), self._writer() as db:
            db.execute("PRAGMA cache_size = -32768")  # A bulk write touches its indexes all over.
            db.execute("BEGIN IMMEDIATE")
            # Change numbers follow the clock, so a file restored from a backup repeats none that an index has applied.
            now = time.time_ns() // 1000
            db.execute("UPDATE sqlite_sequence SET seq = max(seq + 1, ?) WHERE name = 'changes'", [now])
            yield db
            db.commit()
            self._has_written = True
            self._pool.note_own_write()
        if self.epoch() != epoch:
            raise StoreError(f"The store at {self.folder} was replaced during a write, which is lost. Write it again.")

    def recount(self) -> None:
        with self.write() as db:
            db.execute("DELETE FROM totals")
            for what, owner in _OWNERS.items():
                db.execute(f"INSERT INTO totals SELECT '{what}', {owner}, count(*) FROM {what} GROUP BY {owner}")

    def close(self) -> None:
        self._pool.leave(self._user, self._has_written)
        self._has_written = False

    def _look(self) -> int:
        """Check the file before every transaction, because the store may have been deleted or replaced."""
        if self._user not in self._pool.users:
            raise StoreError(CLOSED)
        found, epoch = self._pool.look(), self._pool.epoch
        if not found or not found.size:
            raise StoreError(f"The store at {self.folder} is gone. {RESTORE}")
        if self._pinned_to not in (None, epoch):
            raise StaleGeneration
        if epoch != self._checked_epoch:
            check_format(self._format(), self.folder)
            self._checked_epoch = epoch
        return epoch

    def _format(self) -> int:
        with self._reader() as db:
            return int(db.execute("PRAGMA user_version").fetchone()[0])

    def _create(self) -> None:
        # Switching to WAL does not wait for other connections, so creators take turns.
        with FileLock(self.folder / "create.lock"):
            if not self._pool.look():
                self._pool.remove_wal()
            with closing(self._pool.take(create=True)[0]) as db:
                if db.execute("PRAGMA user_version").fetchone()[0] == 0:
                    schema = (files(__package__) / "schema.sql").read_text()
                    db.execute("PRAGMA page_size = 16384")
                    db.execute("PRAGMA journal_mode = WAL")
                    db.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {FORMAT}; COMMIT")

    def _writer(self) -> AbstractContextManager[Connection]:
        if not self.is_writable:
            raise StoreError(f"The store at {self.folder} is read-only. Check its permissions, or work on a copy.")
        return self._pooled()

    def _reader(self) -> AbstractContextManager[Connection]:
        """Even a reader writes files beside a WAL database. Where it cannot, it opens the main file as immutable."""
        if self._pool.has_idle:
            return self._pooled()
        before = connections.stamp(self._path)
        if self._pool.is_at_rest and not self.is_writable:
            return self._unlocked(before)
        try:
            return self._pooled()
        except sqlite3.OperationalError:
            if not self._pool.is_at_rest:
                raise
            return self._unlocked(before)

    def _pooled(self) -> AbstractContextManager[Connection]:
        return self._pool.lent(*self._pool.take())

    @contextmanager
    def _unlocked(self, before: connections.Stamp | None) -> Iterator[Connection]:
        with closing(sqlite3.connect(f"{self._path.as_uri()}?immutable=1", uri=True, isolation_level=None)) as db:
            try:
                connections.add_functions(db)
                yield db
            finally:
                if connections.stamp(self._path) != before:
                    raise StoreError(f"The read-only store at {self.folder} changed while being read. Try again.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> StoreError:
        is_damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT
        advice = RESTORE if is_damaged else "Check the path, its permissions and the free space."
        return StoreError(f"Cannot use the store at {self.folder}: {error}. {advice}")
