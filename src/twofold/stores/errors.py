"""How a write that lands in the middle of an operation is signalled, and the one loop that then tries again."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from twofold.errors import StoreError

T = TypeVar("T")
_TRIES_AFTER_A_REBUILD = 3


class StaleGeneration(StoreError):
    """The generation was replaced while it was in use. Read the active one, and try again."""

    def __init__(self) -> None:
        super().__init__("The knowledge base was rebuilt or dropped meanwhile. Run this again.")


class Overtaken(Exception):
    """A write replaced a page in the middle of a read, so `answer` may lack that page. It holds nothing hidden.

    `tries` is how many attempts in all a complete answer is worth.
    """

    def __init__(self, answer: Any, tries: int) -> None:
        self.answer, self.tries = answer, tries


def retry_after_writes(attempt: Callable[[], T]) -> T:
    """Call `attempt` until no write disturbs it. A busy writer cannot starve it: the last `Overtaken` answer stands."""
    stale = overtaken = 0
    while True:
        try:
            return attempt()
        except StaleGeneration:
            if (stale := stale + 1) >= _TRIES_AFTER_A_REBUILD:
                raise
        except Overtaken as signal:
            if (overtaken := overtaken + 1) >= signal.tries:
                return cast(T, signal.answer)
