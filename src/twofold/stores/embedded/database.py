"""Opens the SQLite file, checks its format, and lends out transactions."""

import json
import os
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Literal

from filelock import FileLock

from twofold.errors import NotFound, StoreError

FORMAT = 1
FILE_NAME = "twofold.db"
Connection = sqlite3.Connection
# Ends a query whose parameter is `listed(values)`. SQLite limits the number of parameters, but not this.
IN_LIST = "IN (SELECT value FROM json_each(?))"
RESTORE = "Restore it from a backup, or index the sources into a new store."
_WRITE_WAIT_SECONDS = 600
_MISTYPED_ADDRESS = re.compile(r"(postgres(ql)?|(open|elastic)search)(\+https)?:|:[^/\\]*@|password=", re.IGNORECASE)
# The cache holds the narrow rows of about 200,000 chunks. Each connection has its own, so few are kept.
_PRAGMAS = ("foreign_keys = ON", "synchronous = FULL", "journal_size_limit = 67108864", "cache_size = -32768")
_MOST_IDLE = 8
_OWNERS = {"pages": "kb", "chunks": "generation"}
Counted = Literal["pages", "chunks"]


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def last_write(db: Connection) -> int:
    """A number that every write to the store changes."""
    return int(db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'changes'").fetchall()[0][0])


def count(db: Connection, what: Counted, owner: int | None) -> int:
    return int(db.execute(f"SELECT count(*) FROM {what} WHERE {_OWNERS[what]} = ?", [owner]).fetchone()[0])


def total(db: Connection, what: Counted, owner: int | None) -> int:
    """`count`, without reading the rows."""
    rows = db.execute("SELECT total FROM totals WHERE what = ? AND owner = ?", (what, owner)).fetchall()
    return int(rows[0][0]) if rows else 0


class Database:
    def __init__(self, folder: Path, create: bool) -> None:
        self.folder, self._path = folder, folder / FILE_NAME
        self._idle: list[Connection] = []
        self._closed = False
        with self._explained():
            if not folder.exists() and _MISTYPED_ADDRESS.search(str(folder)):  # Not echoed: it may hold a password.
                raise StoreError(
                    "The store looks like a mistyped address. Write it as postgresql://USER@HOST/DATABASE."
                )
            if not create and not self._path.is_file():
                raise NotFound(
                    f"There is no store at {folder}. Check --store, or create one with `twofold index FOLDER`."
                )
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                (folder / ".gitignore").write_text("*\n")
            if not self._path.exists() or self._format() == 0:
                self._create()
        if (found := self._format()) > FORMAT:
            self.close()
            raise StoreError(
                f"The store at {folder} has format {found}, and this twofold reads up to {FORMAT}. Upgrade twofold."
            )

    @property
    def is_writable(self) -> bool:
        return os.access(self.folder, os.W_OK) and os.access(self._path, os.W_OK)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot, which no writer blocks."""
        with self._explained(), self._reader() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All or nothing. Writers take turns."""
        with self._explained(), self._writer() as db:
            db.execute("BEGIN IMMEDIATE")
            # Change numbers follow the clock, so a file restored from a backup repeats none that an index has applied.
            now = time.time_ns() // 1000
            db.execute("UPDATE sqlite_sequence SET seq = max(seq + 1, ?) WHERE name = 'changes'", [now])
            yield db
            db.commit()

    def recount(self) -> None:
        with self.write() as db:
            db.execute("DELETE FROM totals")
            for what, owner in _OWNERS.items():
                db.execute(f"INSERT INTO totals SELECT '{what}', {owner}, count(*) FROM {what} GROUP BY {owner}")

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    def _format(self) -> int:
        with self.read() as db:
            return int(db.execute("PRAGMA user_version").fetchone()[0])

    def _create(self) -> None:
        # Switching to WAL does not wait for other connections, so creators take turns.
        with FileLock(self.folder / "create.lock"), self._pooled(self._take()) as db:
            if db.execute("PRAGMA user_version").fetchone()[0] == 0:
                schema = (files(__package__) / "schema.sql").read_text()
                db.execute("PRAGMA page_size = 16384")
                db.execute("PRAGMA journal_mode = WAL")
                db.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {FORMAT}; COMMIT")

    def _writer(self) -> AbstractContextManager[Connection]:
        if not self._closed and self._path.exists() and not self.is_writable:
            raise StoreError(f"The store at {self.folder} is read-only. Check its permissions, or work on a copy.")
        return self._pooled(self._take())

    def _reader(self) -> AbstractContextManager[Connection]:
        """Even a reader writes files beside a WAL database. Where it cannot, it reads the one file as it lies."""
        if self._idle or self._closed:
            return self._pooled(self._take())
        before = self._stamp()
        if self._is_at_rest() and not self.is_writable:
            return self._unlocked(before)
        try:
            return self._pooled(self._take())
        except sqlite3.OperationalError:
            if not self._is_at_rest():
                raise
            return self._unlocked(before)

    @contextmanager
    def _unlocked(self, before: tuple[int, int]) -> Iterator[Connection]:
        with closing(sqlite3.connect(f"{self._path.as_uri()}?immutable=1", uri=True, isolation_level=None)) as db:
            try:
                yield db
            finally:
                if self._stamp() != before:
                    raise StoreError(f"The read-only store at {self.folder} changed while being read. Try again.")

    def _is_at_rest(self) -> bool:
        """Whether the main file holds every commit."""
        try:
            return self._path.with_name(f"{FILE_NAME}-wal").stat().st_size == 0
        except FileNotFoundError:
            return True

    def _stamp(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_mtime_ns, status.st_size

    def _take(self) -> Connection:
        if self._closed:
            raise StoreError("This knowledge base is closed. Open it again.")
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    @contextmanager
    def _pooled(self, db: Connection) -> Iterator[Connection]:
        try:
            yield db
        finally:
            db.rollback()
            if self._closed or len(self._idle) >= _MOST_IDLE:
                db.close()
            else:
                self._idle.append(db)

    def _connect(self) -> Connection:
        db = sqlite3.connect(self._path, _WRITE_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            for pragma in _PRAGMAS:
                db.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            db.close()
            raise
        return db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            is_damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT
            way_on = RESTORE if is_damaged else "Check the path, its permissions and the free space."
            raise StoreError(f"Cannot use the store at {self.folder}: {error}. {way_on}") from error
