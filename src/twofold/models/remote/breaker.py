"""Stops asking a server that keeps failing, and lets one call through now and then to see if it is back."""

import threading
from time import monotonic

from twofold.errors import ModelError

FAILURES_TO_OPEN = 3
FIRST_PAUSE = 2.0
LONGEST_PAUSE = 30.0


class Unavailable(ModelError):
    """The model fails whatever it is given, so a smaller batch would not help."""


class Breaker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures, self._cause = 0, ""
        self._pause, self._shut_until = FIRST_PAUSE, 0.0

    def admit(self, seconds: float) -> None:
        """Raises during a pause. After one, a single caller has `seconds` to try, while the others still fail fast."""
        with self._lock:
            if monotonic() < self._shut_until:
                raise Unavailable(f"{self._cause} It is left alone for a moment.")
            if self._failures >= FAILURES_TO_OPEN:
                self._shut_until = monotonic() + seconds
                self._pause = min(2 * self._pause, LONGEST_PAUSE)

    def succeeded(self) -> None:
        with self._lock:
            self._failures, self._pause, self._shut_until = 0, FIRST_PAUSE, 0.0

    def failed(self, cause: str, asked_pause: float = 0) -> None:
        with self._lock:
            self._failures, self._cause = self._failures + 1, cause
            own_pause = self._pause if self._failures >= FAILURES_TO_OPEN else 0
            self._shut_until = monotonic() + max(own_pause, asked_pause)
