"""Opens the SQLite file, checks its format, and lends out transactions."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files
from pathlib import Path

from filelock import FileLock

from twofold.errors import NotFound, StoreError

FORMAT = 1
FILE_NAME = "twofold.db"
Connection = sqlite3.Connection
# Ends a query whose parameter is `listed(values)`. SQLite limits the number of parameters, but not this.
IN_LIST = "IN (SELECT value FROM json_each(?))"
_WRITE_WAIT_SECONDS = 600


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


class Database:
    def __init__(self, folder: Path, create: bool) -> None:
        self.folder = folder
        self._idle: list[Connection] = []
        self._closed = False
        if not create and not (folder / FILE_NAME).is_file():
            raise NotFound(f"There is no store at {folder}. Check --store, or create one with `twofold index FOLDER`.")
        with self._explained():
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                (folder / ".gitignore").write_text("*\n")
            if self._format() == 0:
                self._create()
        if (found := self._format()) > FORMAT:
            self.close()
            raise StoreError(
                f"The store at {folder} has format {found}, and this twofold reads up to {FORMAT}. Upgrade twofold."
            )

    def read(self) -> AbstractContextManager[Connection]:
        """One snapshot, which no writer blocks."""
        return self._transaction("BEGIN")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All or nothing. Writers take turns."""
        with self._transaction("BEGIN IMMEDIATE") as db:
            # Change numbers follow the clock, so a file restored from a backup repeats none that an index has applied.
            db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = 'changes'", [time.time_ns() // 1000])
            yield db

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    def _format(self) -> int:
        with self.read() as db:
            return int(db.execute("PRAGMA user_version").fetchone()[0])

    def _create(self) -> None:
        # Switching to WAL does not wait for other connections, so creators take turns.
        with FileLock(self.folder / "create.lock"), self._connection() as db:
            if db.execute("PRAGMA user_version").fetchone()[0] == 0:
                schema = (files(__package__) / "schema.sql").read_text()
                db.execute("PRAGMA page_size = 16384")
                db.execute("PRAGMA journal_mode = WAL")
                db.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {FORMAT}; COMMIT")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._explained(), self._connection() as db:
            db.execute(begin)
            yield db
            db.commit()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        if self._closed:
            raise StoreError("This knowledge base is closed. Open it again.")
        try:
            db = self._idle.pop()
        except IndexError:
            db = self._connect()
        try:
            yield db
        finally:
            db.rollback()
            if self._closed:
                db.close()
            else:
                self._idle.append(db)

    def _connect(self) -> Connection:
        db = sqlite3.connect(
            self.folder / FILE_NAME, _WRITE_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        for pragma in ("foreign_keys = ON", "synchronous = FULL", "journal_size_limit = 67108864"):
            db.execute(f"PRAGMA {pragma}")
        return db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(
                f"Cannot use the store at {self.folder}: {error}. Check the path, its permissions and the free space."
            ) from error
