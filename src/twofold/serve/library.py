"""The knowledge bases of one store, kept open for a server."""

import threading
import time
from contextlib import suppress

import twofold
from twofold.errors import NotFound
from twofold.kb import KnowledgeBase
from twofold.serve.keys import Keys

_HEALTH_SECONDS = 1.0


class Library:
    def __init__(self, location: str) -> None:
        self._location = location
        self.keys = Keys(location, create=False)
        self._open: dict[str, KnowledgeBase] = {}
        self._opening, self._probing = threading.Lock(), threading.Lock()
        self._health: tuple[float, dict[str, str]] = (0.0, {})

    def close(self) -> None:
        for base in self._open.values():
            base.close()
        self.keys.close()

    def kb(self, name: str, create: bool = False) -> KnowledgeBase:
        if create and name not in self.keys.kbs():  # It may have been dropped since it was opened here.
            twofold.open(self._location, name).close()
        with self._opening:
            if name not in self._open:
                self._open[name] = twofold.open(self._location, name, create=False)
            return self._open[name]

    def health(self) -> dict[str, str]:
        """Each leg's worst state over all knowledge bases. It needs no key, so probes are spaced out."""
        with self._probing:
            if time.monotonic() >= self._health[0]:
                legs = {"bm25": "ok", "knn": "ok"}
                for name in self.keys.kbs():
                    with suppress(NotFound):
                        legs |= {leg: state for leg, state in self.kb(name).health().items() if state != "ok"}
                self._health = (time.monotonic() + _HEALTH_SECONDS, legs)
            return self._health[1]
