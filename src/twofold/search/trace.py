"""Records each stage's status and time for the response."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from twofold.records import Stage, StageStatus
from twofold.stores.errors import StaleGeneration
from twofold.stores.values import Leg

log = logging.getLogger(__name__)
# These only prepare a leg. When they fail, `degraded` names that leg instead.
_PREPARING = ("query", "embed")
ChunkRole = Literal["candidate", "hit"]


@dataclass
class Running:
    status: StageStatus = "ok"
    hits: int = 0
    detail: str = ""
    error: Exception | None = None


class Trace:
    def __init__(self) -> None:
        self.stages: list[Stage] = []
        self.lost: set[ChunkRole] = set()  # What a concurrent write has removed since the search found it.
        self.started_ns, self._started = time.time_ns(), time.perf_counter()

    @property
    def elapsed_ms(self) -> float:
        return self.ms_at(time.perf_counter())

    @property
    def degraded(self) -> list[str]:
        return [one.name for one in self.stages if one.status in ("failed", "timeout") and one.name not in _PREPARING]

    def ms_at(self, perf_counter: float) -> float:
        return round(1000 * (perf_counter - self._started), 2)

    def add_leg(self, name: str, leg: Leg | None, at_ms: float) -> None:
        """Record work that was timed elsewhere: in the store, or on another thread."""
        if leg is None:
            self.stages.append(Stage(name, "skipped"))
            return
        detail = describe(leg.error) if leg.error else leg.lacking
        status: StageStatus = "timeout" if isinstance(leg.error, TimeoutError) else "failed" if detail else "ok"
        self.stages.append(Stage(name, status, len(leg.found), round(leg.ms, 2), detail, at_ms))

    @contextmanager
    def stage(self, name: str, may_fail: bool = False) -> Iterator[Running]:
        """Time a block. With `may_fail`, an error ends only the block, and the search goes on degraded."""
        running, started = Running(), self.elapsed_ms
        try:
            yield running
        except Exception as error:
            if isinstance(error, StaleGeneration) or not may_fail:
                raise
            running.status, running.hits, running.detail, running.error = "failed", 0, describe(error), error
            log.warning("The %s stage failed: %s", name, running.detail)
        finally:
            ms = round(self.elapsed_ms - started, 2)
            self.stages.append(Stage(name, running.status, running.hits, ms, running.detail, started))


def describe(error: Exception) -> str:
    return str(error) or ("it timed out" if isinstance(error, TimeoutError) else type(error).__name__)
