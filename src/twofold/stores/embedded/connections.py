"""A process's connections to one SQLite file. All its knowledge bases share them, and they follow the file's path."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakSet, WeakValueDictionary

from twofold.text.versions import sortable

_WRITE_WAIT_SECONDS = 600
# Each connection has a cache of its own, in KB, so it is small, and few connections are kept.
_PRAGMAS = ("foreign_keys = ON", "synchronous = FULL", "journal_size_limit = 67108864", "cache_size = -2048")
_MOST_IDLE = 8


class Stamp(NamedTuple):
    file: tuple[int, int]  # Device and inode.
    size: int
    modified: int
    changed: int  # A rename counts too.


def add_functions(db: sqlite3.Connection) -> None:
    db.create_function("sortable_version", 1, sortable, deterministic=True)


def stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Stamp((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Pool:
    """An open connection keeps a deleted or renamed file alive, and would go on reading and writing it."""

    def __init__(self, path: Path) -> None:
        self._path, self._wal = path, path.with_name(f"{path.name}-wal")
        self._lock = threading.Lock()
        self._idle: list[sqlite3.Connection] = []
        self._seen = stamp(path)
        self._held: tuple[Stamp | None, Stamp | None] = (None, None)  # The file and log of the latest connection.
        self.users: WeakSet[object] = WeakSet()
        self.epoch = 0  # Goes up whenever the path comes to name another file, or none.

    @property
    def has_idle(self) -> bool:
        return bool(self._idle)

    @property
    def is_at_rest(self) -> bool:
        """Whether the main file holds every commit."""
        wal = stamp(self._wal)
        return wal is None or wal.size == 0

    def look(self) -> Stamp | None:
        """Stat the file, and close the idle connections if it was changed or replaced since the last call."""
        with self._lock:
            before, now = self._seen, stamp(self._path)
            if (before and before.file) != (now and now.file):
                self.epoch += 1
                if now and self._holds_wal_from_before(now):
                    self.remove_wal()
            if now != before:  # A copy over the file keeps its inode.
                self._close_idle()
            self._seen = now
            return now

    def note_own_write(self) -> None:
        """Keep `look` from closing connections, and so losing their caches, for a change that this process made."""
        with self._lock:
            if (now := stamp(self._path)) and self._seen and now.file == self._seen.file:
                self._seen = now

    def remove_wal(self) -> None:
        """SQLite would apply the log of a file that is gone to the next file of that name."""
        for path in (self._wal, self._path.with_name(f"{self._path.name}-shm")):
            path.unlink(missing_ok=True)

    def take(self, create: bool = False) -> tuple[sqlite3.Connection, int]:
        """A connection, and the epoch of the file that it has open."""
        with self._lock:
            epoch = self.epoch
            if self._idle:
                return self._idle.pop(), epoch
        return self._connect(create), epoch

    def _connect(self, create: bool) -> sqlite3.Connection:
        address = f"{self._path.as_uri()}?mode={'rwc' if create else 'rw'}"
        db = sqlite3.connect(
            address, timeout=_WRITE_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        try:
            add_functions(db)
            for pragma in _PRAGMAS:
                db.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            db.close()
            raise
        self._held = stamp(self._path), stamp(self._wal)
        return db

    @contextmanager
    def lent(self, db: sqlite3.Connection, epoch: int) -> Iterator[sqlite3.Connection]:
        try:
            yield db
        finally:
            db.rollback()
            self.give_back(db, epoch)

    def give_back(self, db: sqlite3.Connection, epoch: int) -> None:
        with self._lock:
            if self.users and epoch == self.epoch and len(self._idle) < _MOST_IDLE:
                self._idle.append(db)
            else:
                db.close()

    def leave(self, user: object, has_written: bool) -> None:
        if has_written:
            self._checkpoint()
        with self._lock:
            self.users.discard(user)
            if not self.users:
                self._close_idle()

    def close_idle(self) -> None:
        with self._lock:
            self._close_idle()

    def _checkpoint(self) -> None:
        """Move the WAL into the main file, as SQLite does by itself only when no other process has it open."""
        with suppress(sqlite3.Error, OSError):
            if self.look() and not self.is_at_rest:
                db, _ = self.take()
                try:
                    db.execute("PRAGMA busy_timeout = 0")
                    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                finally:
                    db.close()

    def _holds_wal_from_before(self, file: Stamp) -> bool:
        """Whether the file alone was swapped, and nobody has written to it since."""
        wal, (held, held_wal) = stamp(self._wal), self._held
        if not (self._idle and wal and held and held_wal):
            return False
        return file.file != held.file and wal.file == held_wal.file and wal.modified <= file.changed

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()


_pools: WeakValueDictionary[tuple[int, Path], Pool] = WeakValueDictionary()
_joining = threading.Lock()


def join(path: Path, user: object) -> Pool:
    """A forked process must not use its parent's connections."""
    with _joining:
        pool = _pools.setdefault((os.getpid(), path), Pool(path))
        pool.users.add(user)
        return pool


def _close_before_fork() -> None:
    """A child inherits no file locks, but its SQLite would believe that it held them, on new connections too.

    The parent could then take itself for the last user, and delete the log that the child is committing to.
    """
    with _joining:
        for pool in list(_pools.values()):
            pool.close_idle()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_before_fork)
