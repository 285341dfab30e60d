"""Iterators over a reply that is still being written, which any thread may stop."""

from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Generic, Self, TypeVar

from twofold.errors import ModelError
from twofold.records import Answer

T = TypeVar("T")


class Stream(Generic[T]):
    """One thread reads the `items`, and any thread may close the stream. `interrupt` wakes a reader that is waiting."""

    def __init__(self, items: Generator[T, None, None], interrupt: Callable[[], None]) -> None:
        self._items, self._interrupt = items, interrupt
        self._is_closed = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        try:
            if not self._is_closed:
                return next(self._items)
        except Exception:
            if not self._is_closed:  # Otherwise the error only says that the reading was interrupted.
                raise
        self._items.close()
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """End the stream and its connection at once, which stops the model."""
        self._is_closed = True
        self._interrupt()
        with suppress(ValueError):  # Another thread is reading. It wakes now, and cleans up.
            self._items.close()


class AnswerPieces(Stream[str | Answer]):
    """Yields pieces of text, and last the `Answer`.

    The pieces add up to the answer's text, unless the model fails after some were given out. The `Answer` then has
    "chat" in `degraded`, and its text replaces them.
    """

    def answer(self) -> Answer:
        """Read the rest of the stream, and return its `Answer`."""
        with self:
            for item in self:
                if isinstance(item, Answer):
                    return item
        raise ModelError("The stream was closed before its answer was read.")
