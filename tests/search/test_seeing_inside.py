"""Telemetry, the question log and its gaps."""

import gzip
import time

from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import twofold
from twofold import Page
from twofold.analytics import query_log


def test_each_stage_has_a_span_and_a_metric_and_neither_holds_the_query(kb, embedder):
    spans, reader, provider = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    metrics.set_meter_provider(MeterProvider([reader]))
    kb.add(Page("a", "Otters hold hands."))
    embedder.query_error = ConnectionError("refused")
    kb.search("otters")
    by_name = {span.name.removeprefix("twofold."): span for span in spans.get_finished_spans()}
    spans.shutdown()  # The provider is global. Shutting that down would make it warn in every later test.
    assert {"bm25", "knn", "fusion", "blend", "confidence"} < set(by_name)
    assert by_name["bm25"].parent.span_id == by_name["search"].context.span_id
    assert by_name["search"].start_time <= by_name["bm25"].start_time <= by_name["fusion"].start_time
    assert (by_name["bm25"].status.is_ok, by_name["knn"].status.is_ok) == (True, False)
    assert not any("otters" in span.to_json() for span in by_name.values())
    [measured] = reader.get_metrics_data().resource_metrics[0].scope_metrics
    counts = {metric.name: sum(point.count for point in metric.data.data_points) for metric in measured.metrics}
    assert counts == {"twofold.search.duration": 1, "twofold.stage.duration": len(by_name) - 1}


def test_gaps_group_unanswered_questions_by_meaning_until_a_page_answers_them(tmp_path):
    with twofold.open(tmp_path) as base:
        base.add(
            [
                Page("kiln", "# Kilns\n\nFiring pottery takes eight hours."),
                Page("glaze", "# Glazes\n\nDip the pot twice."),
            ]
        )
        base.search("was this asked before the log was on?")
        base.configure(question_log_days=30)
        for question in ["can I pay with PayPal?", "Can I pay with paypal?", "is PayPal accepted as payment"]:
            base.search(question)
        base.context("where can I park my car")
        base.search("where can I pa", log=False)
        base.search("how long does firing take")
        assert [(gap.count, len(gap.questions)) for gap in base.gaps()] == [(3, 2), (1, 1)]
        base.add(Page("pay", "# Payment\n\nYou can pay with PayPal."))
        assert [gap.questions for gap in base.gaps()] == [["where can I park my car"]]


def test_questions_expire_and_go_when_the_log_is_turned_off(kb, monkeypatch):
    kb.add(Page("a", "Otters hold hands."))
    kb.configure(question_log_days=2)
    kb.search("tax forms")
    assert len(kb.gaps()) == 1
    later = time.time() + 3 * 86_400
    with monkeypatch.context() as patch:
        patch.setattr(query_log.time, "time", lambda: later)
        assert kb.gaps() == []
    kb.search("parking")
    assert [gap.questions for gap in kb.gaps()] == [["parking"]]
    kb.configure(question_log_days=0)
    kb.configure(question_log_days=2)
    assert kb.gaps() == []


def test_logged_questions_stay_out_of_an_export(kb, tmp_path):
    kb.add(twofold.Page("cards", "# Cards\n\nThe bank refused the charge."))
    kb.configure(question_log_days=30)
    kb.search("whereabouts of zanzibar")
    assert len(kb.gaps()) == 1
    kb.export_to(tmp_path / "kb.gz")
    exported = gzip.decompress((tmp_path / "kb.gz").read_bytes())
    assert b"refused the charge" in exported and b"zanzibar" not in exported
