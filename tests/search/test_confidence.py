import math
import time
from types import SimpleNamespace

import pytest

from twofold import Page
from twofold.models.adapters import OwnEmbedder
from twofold.search import calibration

PAGES = {
    "jam": "# Fault KL-2210\n\nThe kiln door is jammed. Let it cool, and lift the latch.",
    "probe": "# Heat probes\n\nA cracked probe reads too low, and the panel shows PB-310 or 0x80AF0031.",
    "timer": "# The timer\n\nError 6612 means that the timer has lost its setting.",
    "orders": "# Late orders\n\nQuote the order number, such as ORD-100200, when a parcel is late.",
    "panel": "# The web panel\n\nThe panel listens on port 8123 of your router.",
}


@pytest.fixture
def kilns(kb):
    kb.add(Page(name, text) for name, text in PAGES.items())
    return kb


@pytest.mark.parametrize("mode", ["hybrid", "keyword"])
@pytest.mark.parametrize(
    ("query", "other"),
    [
        ("the kiln door is jammed and I cannot lift the latch, it says KL-2299", "KL-2210"),
        ("the kiln door is jammed and I cannot lift the latch, error Z417", "KL-2210"),
        ("my cracked probe reads too low and the panel shows pb311", "PB-310"),
        ("my cracked probe reads too low and the panel shows 0x80BE0007", "0x80AF0031"),
        ("the timer has lost its setting twice today with error 6613", "6612"),
    ],
)
def test_another_codes_page_is_no_answer(kilns, query, other, mode):
    response = kilns.search(query, mode=mode, explain=True)
    assert response.low_confidence
    assert other in response.evidence.rule


@pytest.mark.parametrize(
    ("query", "page"),
    [
        ("10:02:11 request=RQ-5517 order 88213441 failed: KL-2210", "jam"),
        ("request RQ-5517: the kiln door is jammed, lift the latch", "jam"),
        ("my parcel is late, order number ORD-554433", "orders"),
        ("the web panel listens on port 9443 of my router", "panel"),
    ],
)
def test_a_number_given_in_passing_is_no_obstacle(kilns, query, page):
    response = kilns.search(query)
    assert (response.results[0].page, response.low_confidence) == (page, False)


def test_a_name_that_no_page_holds_counts_against(kilns):
    def evidence(query):
        return kilns.search(query, explain=True).evidence

    assert evidence("connect the panel to Zigbee").contributions["unknown_names"] < 0
    assert evidence("connect the Panel to zigbee").features["unknown_names"] == 0
    assert evidence("Connect the panel").features["unknown_names"] == 0


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "vector"])
def test_the_contributions_add_up_to_the_log_odds(kilns, mode):
    response = kilns.search("does the parcel need a signature", mode=mode, explain=True)
    odds = response.confidence / (1 - response.confidence)
    assert math.log(odds) == pytest.approx(sum(response.evidence.contributions.values()))
    assert kilns.search("parcel", mode=mode).evidence is None


def test_without_vectors_a_shared_word_is_not_enough(kilns, embedder):
    embedder.query_error = RuntimeError("down")
    assert kilns.search("how to open a wooden door").low_confidence
    assert not kilns.search("jammed kiln door").low_confidence


def test_a_baseline_that_is_not_stored_yet_is_measured_once_in_a_while(kb, monkeypatch):
    measure, measured = calibration._measure, []
    monkeypatch.setattr(calibration, "keep_current", lambda *_: None)
    monkeypatch.setattr(calibration, "_measure", lambda *given: measured.append(measure(*given)) or measured[-1])
    kb.add(Page("clay", "Clay must dry first."))
    assert len({kb.search("dry clay").confidence for _ in range(3)}) == len(measured) == 1
    later = time.monotonic() + 2 * calibration._SECONDS_UNSTORED
    monkeypatch.setattr(calibration, "time", SimpleNamespace(monotonic=lambda: later))
    kb.search("dry clay")
    assert len(measured) == 2


def test_two_functions_of_one_name_each_get_their_own_probe_vectors():
    def always(vector):
        return OwnEmbedder(lambda texts: [vector] * len(texts))

    first, second = always([1.0, 0.0]), always([0.0, 1.0])
    assert first.name == second.name
    assert [calibration.probe_vectors(model, "en")[0].tolist() for model in (first, second)] == [[1, 0], [0, 1]]
