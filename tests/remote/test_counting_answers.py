"""What `ask` leaves in the stats and in `gaps`."""

import pytest
from remote.test_chat import DONE, event

from twofold import Page
from twofold.ask.prompt import DECLINE

SEATS, OFF_TOPIC = "how are seats counted", "what is ERR-9999?"
ANSWER = "Monthly [1]."


@pytest.fixture
def kb(kb, fake):
    kb.add(Page("seats", "# How seats are counted\n\nSeats are counted monthly."))
    kb.configure(analytics_days=30, question_log_days=30, chat=f"openai:m@{fake.url}")
    assert not kb.search(SEATS, log=False).low_confidence
    return kb


@pytest.fixture
def ask(kb, fake):
    def ask_with_reply(reply, **options):
        fake.queued.append((200, iter([event(reply), DONE])))
        return kb.ask(SEATS, **options)

    return ask_with_reply


def counts(kb):
    return {name: (one.searches, one.no_answer) for name, one in kb.stats().channels.items() if one.searches}


def gaps(kb):
    return [question for gap in kb.gaps() for question in gap.questions]


def test_a_declined_question_counts_once_and_is_a_gap_until_the_model_answers_it(kb, ask):
    assert not ask(DECLINE).answered
    assert (counts(kb), gaps(kb)) == ({"answers": (1, 1)}, [SEATS])
    assert [one.question for one in kb.stats().unanswered] == [SEATS]
    assert ask(ANSWER).answered
    assert (counts(kb), gaps(kb)) == ({"answers": (2, 1)}, [])


def test_a_quotation_in_place_of_a_failed_model_closes_no_gap(kb, ask, fake):
    ask(DECLINE)
    fake.answer = lambda body: (500, {})
    answer = kb.ask(SEATS)
    assert (answer.quoted, answer.degraded) == (True, ["chat"])
    assert (counts(kb), gaps(kb)) == ({"answers": (2, 1)}, [SEATS])


def test_an_answer_from_a_restricted_page_closes_no_gap(kb, ask):
    kb.add(
        Page("deals", "# Deals\n\nFor resellers, seats are counted yearly.", metadata={"team": "x"}, groups=["staff"])
    )
    ask(DECLINE)
    assert ask(ANSWER, groups=["staff"], filter={"team": "x"}).citations[0].page == "deals"
    assert gaps(kb) == [SEATS]
    assert ask(ANSWER, groups=["staff"]).citations[0].page == "seats"
    assert gaps(kb) == []


def test_a_question_that_no_model_read_is_a_gap_until_a_page_answers_it(kb, fake):
    assert not kb.ask(OFF_TOPIC).answered and not fake.bodies
    assert (counts(kb), gaps(kb)) == ({"answers": (1, 1)}, [OFF_TOPIC])
    kb.add(Page("errors", "# ERR-9999\n\nERR-9999 means that the disk is full."))
    assert gaps(kb) == []


def test_a_stream_counts_once_and_an_unlogged_question_not_at_all(kb, ask, fake):
    ask(DECLINE, log=False)
    assert (counts(kb), gaps(kb)) == ({}, [])
    fake.queued.append((200, iter([event(ANSWER), DONE])))
    assert list(kb.ask_stream(SEATS))[-1].answered
    assert counts(kb) == {"answers": (1, 0)}
