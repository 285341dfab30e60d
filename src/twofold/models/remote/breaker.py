"""A circuit breaker: it stops calling a server that keeps failing, and lets a trial call through now and then."""

import threading
from time import monotonic

from twofold.errors import ModelError

FAILURES_TO_OPEN = 3
FIRST_COOLDOWN = 2.0
LONGEST_COOLDOWN = 30.0


class Unavailable(ModelError):
    """The model fails whatever it is given, so a smaller batch would not help."""


class Breaker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures, self._cause = 0, ""
        self._cooldown, self._open_until = FIRST_COOLDOWN, 0.0

    def admit(self, seconds: float) -> None:
        """Raises while open. After the cooldown it is half open: one caller has `seconds` to try."""
        with self._lock:
            if monotonic() < self._open_until:
                raise Unavailable(f"{self._cause} It is left alone for a moment.")
            if self._failures >= FAILURES_TO_OPEN:
                self._open_until = monotonic() + seconds
                self._cooldown = min(2 * self._cooldown, LONGEST_COOLDOWN)

    def succeeded(self) -> None:
        with self._lock:
            self._failures, self._cooldown, self._open_until = 0, FIRST_COOLDOWN, 0.0

    def failed(self, cause: str, retry_after: float = 0) -> None:
        with self._lock:
            self._failures, self._cause = self._failures + 1, cause
            cooldown = self._cooldown if self._failures >= FAILURES_TO_OPEN else 0
            self._open_until = monotonic() + max(cooldown, retry_after)
