"""Keeps the questions that got no confident answer, for as many days as a knowledge base asks."""

import logging
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

from twofold.stores.protocol import Metadata
from twofold.text.folding import storable

log = logging.getLogger(__name__)

PREFIX = "question:"
_LONGEST = 500
_MOST_WAITING = 1000
_DAY, _HOUR = 86_400, 3600


class QuestionLog:
    """Writes on a background thread, so that a search never waits for the store's lock."""

    def __init__(self, store: Metadata) -> None:
        self._store = store
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="twofold-questions")
        self._room = threading.Semaphore(_MOST_WAITING)
        self._next_expiry = 0.0

    def note(self, question: str | None, days: int) -> None:
        """Called for every search, with None for one that was answered, so that old questions expire regardless."""
        is_expiry_due = time.monotonic() >= self._next_expiry
        if days and (question or is_expiry_due) and self._room.acquire(blocking=False):
            self._next_expiry = time.monotonic() + _HOUR if is_expiry_due else self._next_expiry
            self._writer.submit(self._write, question, days if is_expiry_due else None)

    def current(self, days: int) -> list[tuple[float, str]]:
        """The times and texts of the questions that have not expired. The others are deleted."""
        return self._writer.submit(self._expire, days).result()

    def close(self) -> None:
        self._writer.shutdown()

    def _write(self, question: str | None, expiry_days: int | None) -> None:
        try:
            if question:
                entry = [time.time(), storable(" ".join(question.split())[:_LONGEST])]
                self._store.swap_record(PREFIX + uuid.uuid4().hex, None, entry)
            if expiry_days:
                self._expire(expiry_days)
        except Exception as error:
            log.warning("Could not write the question log: %s", error)
        finally:
            self._room.release()

    def _expire(self, days: int) -> list[tuple[float, str]]:
        kept = []
        for name, entry in self._store.records().items():
            if name.startswith(PREFIX) and entry[0] <= time.time() - days * _DAY:
                self._store.swap_record(name, entry, None)
            elif name.startswith(PREFIX):
                kept.append((entry[0], entry[1]))
        return sorted(kept)
