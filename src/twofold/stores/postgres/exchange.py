"""Runs several transactions in one round trip, on one connection or on several at once.

It drives libpq's pipeline mode directly, because psycopg's own pipeline waits for each transaction before it sends the
next. On a connection that can keep prepared statements, it prepares them in the same round trip as their first use.
"""

import selectors
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from psycopg import errors
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGresult

from twofold.stores.postgres.connections import Selector, Session
from twofold.stores.postgres.statements import Rows, Statement, cleaned

# The server ends a late statement itself. This much later, it is taken to be out of reach.
_GRACE_SECONDS = 0.5
# The plan of a keyword leg takes about 1 MB of the server's memory. A connection that has this many starts afresh.
_MOST_PREPARED = 64
_statement_numbers = count()


class Transaction(NamedTuple):
    """`seconds` is the longest wait for its answer. With `prepare`, the server keeps its statements for next time."""

    statements: Sequence[Statement]
    seconds: float
    prepare: bool = False


@dataclass
class Answer:
    """The rows of each statement of a transaction that succeeded, and the error of the one that did not, if any."""

    rows: list[Rows] = field(default_factory=list)
    error: Exception | None = None
    ms: float = 0.0


def exchange(sessions: Sequence[Session], transactions: Sequence[Transaction]) -> list[Answer]:
    """Deal the transactions out to the connections, and wait for all the answers. Each transaction may fail alone."""
    pipelines = [_Pipeline(db) for db in sessions]
    answers = [Answer() for _ in transactions]
    try:
        for number, pipeline in enumerate(pipelines):
            share = slice(number, None, len(pipelines))
            pipeline.send(transactions[share], answers[share])
        while waiting := [pipeline for pipeline in pipelines if pipeline.is_waiting]:
            _wait_for_any(waiting)
            for pipeline in waiting:
                pipeline.receive()
    finally:
        for pipeline in pipelines:
            if pipeline.is_waiting:  # The caller was interrupted, and answers are still owed on the connection.
                pipeline.db.close()
    return answers


def _wait_for_any(pipelines: Sequence["_Pipeline"]) -> None:
    with Selector() as selector:
        for pipeline in pipelines:
            writable = selectors.EVENT_WRITE if pipeline.has_unsent_data else 0
            selector.register(pipeline.db.pgconn.socket, selectors.EVENT_READ | writable)
        selector.select(max(min(pipeline.deadline for pipeline in pipelines) - time.perf_counter(), 0))


class _Pending(NamedTuple):
    """A transaction that was sent. For each of its commands, `commands` has the text and name that it prepares."""

    answer: Answer
    seconds: float
    commands: deque[tuple[str, bytes] | None]


class _Pipeline:
    """The transactions on one connection, which the server runs in turn."""

    def __init__(self, db: Session) -> None:
        self.db, self.has_unsent_data = db, False
        self._adapter = Transformer(db)
        self._pending: deque[_Pending] = deque()
        self._started = time.perf_counter()  # Of the transaction that is running.

    @property
    def is_waiting(self) -> bool:
        return bool(self._pending)

    @property
    def deadline(self) -> float:
        return self._started + self._pending[0].seconds + _GRACE_SECONDS

    def send(self, transactions: Sequence[Transaction], answers: Sequence[Answer]) -> None:
        for transaction, answer in zip(transactions, answers, strict=True):
            self._pending.append(_Pending(answer, transaction.seconds, deque()))
        try:
            self.db.pgconn.enter_pipeline_mode()
            if self.db.prepared and len(self.db.prepared) >= _MOST_PREPARED:
                self.db.prepared.clear()
                self.db.pgconn.send_query_params(b"DEALLOCATE ALL", None)
                self._pending[0].commands.append(None)
            for transaction, pending in zip(transactions, self._pending, strict=True):
                self._send_transaction(transaction, pending)
            self.has_unsent_data = bool(self.db.pgconn.flush())
        except (errors.Error, OSError) as error:
            self._abandon(error)

    def receive(self) -> None:
        """Take in what has arrived, without waiting for more."""
        wire = self.db.pgconn
        try:
            self.has_unsent_data = bool(wire.flush())
            wire.consume_input()
            while self._pending and not wire.is_busy():
                if (result := wire.get_result()) is not None:
                    self._take(result)
                elif self.db.closed:
                    raise errors.OperationalError("the connection was lost")
            if not self._pending:
                wire.exit_pipeline_mode()
            elif time.perf_counter() >= self.deadline:
                raise TimeoutError("the server did not answer in time")
        except (errors.Error, OSError) as error:
            self._abandon(error)

    def _send_transaction(self, transaction: Transaction, pending: _Pending) -> None:
        wire, prepared = self.db.pgconn, self.db.prepared
        # A statement counts as prepared only once the server confirms it, since its transaction may fail before then.
        preparing: dict[str, bytes] = {}
        for text, values in transaction.statements:
            parameters, formats = self._parameters(values)
            if prepared is None or not transaction.prepare:
                wire.send_query_params(text.encode(), parameters, param_formats=formats)
            else:
                name = prepared.get(text) or preparing.get(text)
                if name is None:
                    name = preparing[text] = b"twofold_%d" % next(_statement_numbers)
                    wire.send_prepare(name, text.encode())
                    pending.commands.append((text, name))
                wire.send_query_prepared(name, parameters, param_formats=formats)
            pending.commands.append(None)
        wire.pipeline_sync()

    def _parameters(self, values: Sequence[Any]) -> tuple[Any, list[Format]]:
        """Bytes are taken to be a value in its type's binary format. Everything else is sent as text."""
        are_binary = [isinstance(value, bytes) for value in values]
        dumped_as = [PyFormat.BINARY if is_binary else PyFormat.TEXT for is_binary in are_binary]
        formats = [Format.BINARY if is_binary else Format.TEXT for is_binary in are_binary]
        return self._adapter.dump_sequence(cleaned(values), dumped_as), formats

    def _take(self, result: PGresult) -> None:
        answer, _, commands = self._pending[0]
        if result.status == ExecStatus.PIPELINE_SYNC:
            self._finish()
            return
        preparation = commands.popleft() if commands else None
        if result.status == ExecStatus.FATAL_ERROR:
            answer.error = answer.error or errors.error_from_result(result)
        elif result.status == ExecStatus.TUPLES_OK:
            self._adapter.set_pgresult(result)
            answer.rows.append(self._adapter.load_rows(0, result.ntuples, tuple))
        elif result.status == ExecStatus.COMMAND_OK and preparation and self.db.prepared is not None:
            text, name = preparation
            self.db.prepared[text] = name

    def _finish(self) -> None:
        now = time.perf_counter()
        self._pending.popleft().answer.ms = 1000 * (now - self._started)
        self._started = now

    def _abandon(self, error: Exception) -> None:
        """The transactions that have no answer yet fail, and the connection cannot be used again."""
        self.db.close()
        while self._pending:
            answer = self._pending[0].answer
            answer.error = answer.error or error
            self._finish()
