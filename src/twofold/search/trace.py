"""Notes each stage's status and time for the response."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from twofold.records import Stage, StageStatus
from twofold.stores.errors import StaleGeneration

log = logging.getLogger(__name__)
# These only prepare a leg. When they fail, it is the leg that is named as lost.
_PREPARING = ("query", "embed")


@dataclass
class Running:
    status: StageStatus = "ok"
    hits: int = 0
    detail: str = ""
    error: Exception | None = None


class Trace:
    def __init__(self) -> None:
        self.stages: list[Stage] = []
        self.started_ns, self._started = time.time_ns(), time.perf_counter()

    @property
    def elapsed_ms(self) -> float:
        return round(1000 * (time.perf_counter() - self._started), 2)

    @property
    def degraded(self) -> list[str]:
        return [one.name for one in self.stages if one.status in ("failed", "timeout") and one.name not in _PREPARING]

    @contextmanager
    def stage(self, name: str, may_fail: bool = False) -> Iterator[Running]:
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
