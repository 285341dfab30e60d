from unittest.mock import Mock

import pytest

from twofold.errors import StoreError
from twofold.stores.errors import Conflict, Overtaken, StaleGeneration, retry_after_writes


def test_the_first_undisturbed_answer_is_returned():
    attempt = Mock(side_effect=[Overtaken("part", 3), StaleGeneration(), Overtaken("part", 3), "whole", "unasked"])
    assert retry_after_writes(attempt) == "whole"


def test_a_writer_that_never_rests_still_lets_the_last_answer_through():
    assert retry_after_writes(Mock(side_effect=[Overtaken(turn, 4) for turn in range(1, 99)])) == 4


def test_endless_rebuilds_are_an_error():
    attempt = Mock(side_effect=StaleGeneration)
    with pytest.raises(StaleGeneration):
        retry_after_writes(attempt)
    assert attempt.call_count == 3


def test_a_conflict_without_a_limit_is_tried_until_it_succeeds():
    assert retry_after_writes(Mock(side_effect=[Conflict()] * 500 + ["swapped"])) == "swapped"


def test_a_conflict_that_runs_out_of_tries_is_not_tried_again_by_an_outer_loop():
    attempt = Mock(side_effect=Conflict("It changes too fast.", tries=4))
    with pytest.raises(StoreError, match="too fast"):
        retry_after_writes(lambda: retry_after_writes(attempt))
    assert attempt.call_count == 4
