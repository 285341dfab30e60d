"""One pool for each address in a process, shared by all its knowledge bases."""

import atexit
import os
import selectors
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool, PoolTimeout

from twofold.stores.postgres.address import Address
from twofold.stores.postgres.statements import Connection, run


class Session(Connection):
    """A connection of the pool. `prepared` has the name of each statement that the server keeps for it, by its text.

    A pooler such as PgBouncer may hand each transaction to another server process, so behind one `prepared` is None.
    """

    prepared: dict[str, bytes] | None = None


# Settings last only for a transaction, and psycopg prepares nothing, so that a pooler may stand in between.
_OPTIONS: dict[str, Any] = {"autocommit": True, "prepare_threshold": None, "cursor_factory": psycopg.RawCursor}
_PROBE_AFTER_SECONDS = 1.0
_BUSY_SECONDS = 600
_SPARE_SECONDS = 0.001
# For a socket or two, poll takes one system call where the default, epoll, takes four. Windows has only select.
Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)

_pools: dict[tuple[int, Address], ConnectionPool[Session]] = {}
_writers: dict[tuple[int, Address], threading.Semaphore] = {}
_users: Counter[Address] = Counter()
_lock = threading.Lock()


def connect(address: Address) -> Connection:
    return psycopg.connect(address.conninfo, **_OPTIONS)


def join(address: Address) -> None:
    with _lock:
        _users[address] += 1


def leave(address: Address) -> None:
    with _lock:
        _users[address] -= 1
        pool = None if _users[address] else _pools.pop((os.getpid(), address), None)
    if pool:
        pool.close()


@contextmanager
def borrow(address: Address, seconds: float | None = None) -> Iterator[Session]:
    pool = _pool(address)
    db = _take(pool, address, seconds)
    try:
        yield db
    finally:
        pool.putconn(db)


@contextmanager
def borrow_spare(address: Address) -> Iterator[Session | None]:
    """A second connection, if one is idle now. Waiting for it while holding the first could deadlock."""
    pool, db = _pool(address), None
    if pool.get_stats()["pool_available"]:
        with suppress(PoolTimeout):
            db = pool.getconn(_SPARE_SECONDS)
    try:
        if db and _was_hung_up(db):
            db.close()
        yield db if db and not db.closed else None
    finally:
        if db:
            pool.putconn(db)


@contextmanager
def writers_share(address: Address) -> Iterator[None]:
    """A writer keeps its connection while it waits for a lock, so writers get only half of the pool."""
    with _lock:
        share = _writers.setdefault((os.getpid(), address), threading.Semaphore(max(address.pool_size // 2, 1)))
    if not share.acquire(timeout=_BUSY_SECONDS):
        raise TimeoutError("no connection came free in time")
    try:
        yield
    finally:
        share.release()


def _pool(address: Address) -> ConnectionPool[Session]:
    """A forked process must not speak on its parent's connections."""
    with _lock:
        if (key := (os.getpid(), address)) not in _pools:
            _pools[key] = ConnectionPool(
                address.conninfo,
                connection_class=Session,
                kwargs=_OPTIONS,
                configure=_detect_pooler,
                min_size=min(2, address.pool_size),  # One for each leg of a search.
                max_size=address.pool_size,
                name="twofold",
                # The pool's pauses between tries would grow to minutes. The next caller has it try afresh instead.
                reconnect_timeout=_PROBE_AFTER_SECONDS,
                open=True,
            )
        return _pools[key]


def _detect_pooler(db: Session) -> None:
    """The server tells a new client its process id. A pooler has no single one to tell, so it makes one up."""
    if run(db, "SELECT pg_backend_pid()") == [(db.info.backend_pid,)]:
        db.prepared = {}


def _take(pool: ConnectionPool[Session], address: Address, seconds: float | None) -> Session:
    deadline, has_probed = time.monotonic() + (seconds or _BUSY_SECONDS), False
    while (left := deadline - time.monotonic()) > 0:
        try:
            db = pool.getconn(min(left, _PROBE_AFTER_SECONDS))
        except PoolTimeout:
            # The pool does not say whether it is busy or cannot connect, nor why. One that is not full has failed.
            stats = pool.get_stats()
            if seconds is None and (not has_probed or stats["pool_size"] < stats["pool_max"]):
                connect(address).close()
                has_probed = True
            continue
        if not _was_hung_up(db):
            return db
        db.close()
        pool.putconn(db)
    raise TimeoutError("no connection came free in time")


def _was_hung_up(db: Connection) -> bool:
    """A server writes to an idle connection only to close it, so this check needs no round trip."""
    with Selector() as selector:
        selector.register(db.pgconn.socket, selectors.EVENT_READ)
        return bool(selector.select(0))


@atexit.register
def _close_all() -> None:
    for (process, _), pool in list(_pools.items()):
        if process == os.getpid():
            pool.close()
