"""OpenTelemetry spans and metrics for a search and each of its stages. They hold no query and no page text."""

import sys
from functools import cache
from typing import Any

from twofold.records import Response
from twofold.search.trace import Trace

_BUCKETS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5]


def report(kb: str, trace: Trace, response: Response | None) -> None:
    """`response` is None for a search that failed. A program that has not loaded OpenTelemetry pays nothing."""
    if "opentelemetry.trace" not in sys.modules:
        return
    from opentelemetry import trace as tracing

    tracer, searches, stages = _instruments()
    outcome = "failed" if response is None else "low_confidence" if response.low_confidence else "answered"
    about: dict[str, Any] = {"twofold.kb": kb, "twofold.outcome": outcome, "twofold.degraded": bool(trace.degraded)}
    search = tracer.start_span("twofold.search", start_time=trace.started_ns, attributes=about)
    for stage in (stage for stage in trace.stages if stage.status != "skipped"):
        labels = {"twofold.kb": kb, "twofold.stage": stage.name, "twofold.status": stage.status}
        start = trace.started_ns + int(stage.at_ms * 1e6)
        inside = tracing.set_span_in_context(search)
        span = tracer.start_span(f"twofold.{stage.name}", inside, start_time=start, attributes=labels)
        span.set_attribute("twofold.hits", stage.hits)
        if stage.status in ("failed", "timeout"):
            span.set_status(tracing.StatusCode.ERROR)
        span.end(start + int(stage.ms * 1e6))
        stages.record(stage.ms / 1000, labels)
    if response is None:
        search.set_status(tracing.StatusCode.ERROR)
    search.end()
    searches.record(trace.elapsed_ms / 1000, about)


@cache
def _instruments() -> tuple[Any, Any, Any]:
    from opentelemetry import metrics, trace

    meter = metrics.get_meter("twofold")
    searches, stages = (
        meter.create_histogram(f"twofold.{name}.duration", "s", explicit_bucket_boundaries_advisory=_BUCKETS)
        for name in ("search", "stage")
    )
    return trace.get_tracer("twofold"), searches, stages
