"""Lends out transactions in the store's schema, and explains the server's errors."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import psycopg
from psycopg import errors

from twofold.errors import StoreError
from twofold.stores.errors import CLOSED, RESTORE
from twofold.stores.postgres import connections, schema
from twofold.stores.postgres.address import Address
from twofold.stores.postgres.exchange import Answer, Transaction, exchange
from twofold.stores.postgres.statements import Connection, Rows, Statement, run

# Compiling a query, or starting workers for it, takes longer than a search does.
_SETTINGS = {"jit": "off", "max_parallel_workers_per_gather": "0", "work_mem": "64MB", "random_page_cost": "1.1"}
_SET = "SELECT set_config(key, value, true) FROM json_each_text($1::json)"
# How long a read without a deadline waits for the server, and how long the server keeps a silent writer's locks.
_ANSWER_SECONDS, _SILENT_WRITER_SECONDS = 120.0, 300.0
_LONGEST_TIMEOUT_MS = 2**31 - 1


class Read(NamedTuple):
    """Statements that run as one transaction, with these settings. The server cancels any that outlasts `seconds`.

    `prepare` is for statements that every search repeats, with other values.
    """

    statements: Sequence[Statement]
    settings: Mapping[str, str] = {}
    seconds: float | None = None
    prepare: bool = False


class Database:
    def __init__(self, address: Address, create: bool) -> None:
        self.address = address
        with self._explained(), connections.connect(address) as db:
            self._settings = _SETTINGS | {"search_path": schema.prepare(db, address, create)}
        self._closed = False
        connections.join(address)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            connections.leave(self.address)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        self._refuse_if_closed()
        with self._explained(), connections.borrow(self.address) as db:
            yield db

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Writers rely on each statement seeing the latest commits, whatever the server's default is."""
        silence = {"idle_in_transaction_session_timeout": f"{_SILENT_WRITER_SECONDS}s"}
        with self.connection() as db:
            db.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            with db.transaction():
                run(db, _SET, json.dumps(self._settings | silence))
                yield db

    @contextmanager
    def long_transaction(self) -> Iterator[Connection]:
        """A transaction that may wait long for a lock. These get half of the pool, which leaves some for searches."""
        with self._explained(), connections.writers_share(self.address), self.transaction() as db:
            yield db

    def read(self, *statements: Statement) -> list[Rows]:
        """In one round trip."""
        [answer] = self.read_apart([Read(statements)])
        if answer.error:
            raise answer.error
        return answer.rows

    def read_apart(self, reads: Sequence[Read]) -> list[Answer]:
        """In one round trip, each with its own deadline and error. Several run on two connections, if one is spare."""
        self._refuse_if_closed()
        transactions = [self._as_transaction(read) for read in reads]
        deadlines = [read.seconds for read in reads if read.seconds is not None]
        wait_for_connection = max(deadlines) if len(deadlines) == len(reads) else None
        try:
            with ExitStack() as borrowed:
                sessions = [borrowed.enter_context(connections.borrow(self.address, wait_for_connection))]
                if len(reads) > 1 and (spare := borrowed.enter_context(connections.borrow_spare(self.address))):
                    sessions.append(spare)
                answers = exchange(sessions, transactions)
        except (psycopg.Error, OSError) as error:
            answers = [Answer(error=error) for _ in reads]
        for read, answer in zip(reads, answers, strict=True):
            del answer.rows[:1]  # Drop the rows of the first statement, which only applied the settings.
            answer.error = answer.error and self._explain(answer.error, read.seconds)
        return answers

    def _as_transaction(self, read: Read) -> Transaction:
        settings = {**self._settings, **read.settings}
        if read.seconds is not None:
            milliseconds = math.ceil(1000 * read.seconds)
            settings["statement_timeout"] = str(min(max(milliseconds, 1), _LONGEST_TIMEOUT_MS))
        statements = [Statement(_SET, [json.dumps(settings)]), *read.statements]
        return Transaction(statements, _ANSWER_SECONDS if read.seconds is None else read.seconds, read.prepare)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise StoreError(CLOSED)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, TimeoutError) as error:
            # A driver's connection error carries the connection, and with it the password.
            raise self._explain(error, None) from None

    def _explain(self, error: Exception, seconds: float | None) -> Exception:
        if seconds is not None and isinstance(error, errors.QueryCanceled | TimeoutError):
            return TimeoutError()
        said = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
        if isinstance(error, errors.UndefinedTable):
            return MissingTable(f"The store at {self.address.shown} is damaged: {said}. {RESTORE}")
        if isinstance(error, errors.InsufficientPrivilege | errors.ReadOnlySqlTransaction):
            advice = "Connect to the primary server, as a role that owns the store's schema."
        elif getattr(error, "sqlstate", None):
            advice = "The server's log may say more."
        else:
            advice = "Check the address, the password and that the server is running."
        return StoreError(f"Cannot use the store at {self.address.shown}: {said}. {advice}")


class MissingTable(StoreError):
    """A table does not exist. That means damage, unless the table's generation was replaced or dropped."""
