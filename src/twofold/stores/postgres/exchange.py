"""Sends several transactions in one round trip. psycopg's own pipeline waits for each before it sends the next."""

import selectors
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from psycopg import errors
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus

from twofold.stores.postgres.statements import Connection, Rows, Statement, cleaned

# The server ends a late statement itself. This much later, it is taken to be out of reach.
_GRACE_SECONDS = 0.5


@dataclass
class Answer:
    """The rows of each statement in a transaction, or the error that ended it."""

    rows: list[Rows] = field(default_factory=list)
    error: Exception | None = None
    ms: float = 0.0


def exchange(db: Connection, transactions: Sequence[Sequence[Statement]], seconds: float) -> list[Answer]:
    """The server runs them in turn, and each may fail alone. `seconds` is the longest wait for each."""
    answers: list[Answer] = []
    started = time.perf_counter()
    try:
        _send(db, transactions)
        with selectors.DefaultSelector() as selector:
            selector.register(db.pgconn.socket, selectors.EVENT_READ)
            for _ in transactions:
                answers.append(_receive(db, selector, started + seconds + _GRACE_SECONDS))
                answers[-1].ms, started = 1000 * (time.perf_counter() - started), time.perf_counter()
        db.pgconn.exit_pipeline_mode()
    except BaseException as error:
        db.close()  # Answers are still owed on it.
        if not isinstance(error, errors.Error | OSError):
            raise
        answers += [Answer([], error, 1000 * (time.perf_counter() - started)) for _ in transactions[len(answers) :]]
    return answers


def _send(db: Connection, transactions: Sequence[Sequence[Statement]]) -> None:
    db.pgconn.enter_pipeline_mode()
    for statements in transactions:
        for text, values in statements:
            dumped = Transformer(db).dump_sequence(cleaned(values), [PyFormat.TEXT] * len(values))
            db.pgconn.send_query_params(text.encode(), dumped)
        db.pgconn.pipeline_sync()


def _receive(db: Connection, selector: selectors.BaseSelector, deadline: float) -> Answer:
    wire, answer = db.pgconn, Answer()
    while True:
        while wire.is_busy():
            selector.modify(wire.socket, selectors.EVENT_READ | (selectors.EVENT_WRITE if wire.flush() else 0))
            if not selector.select(max(deadline - time.perf_counter(), 0)):
                raise TimeoutError("the server did not answer in time")
            wire.consume_input()
        result = wire.get_result()
        if result is None:
            if db.closed:
                raise answer.error or errors.OperationalError("the connection was lost")
        elif result.status == ExecStatus.PIPELINE_SYNC:
            return answer
        elif result.status == ExecStatus.FATAL_ERROR:
            answer.error = answer.error or errors.error_from_result(result)
        elif result.status == ExecStatus.TUPLES_OK:
            loader = Transformer(db)
            loader.set_pgresult(result)
            answer.rows.append(loader.load_rows(0, result.ntuples, tuple))
