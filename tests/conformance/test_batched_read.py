"""`IndexReader.read` answers every type of question in one call, and only about what its scope may see."""

import numpy as np
import pytest
from conformance.shelf import OPEN, pages_of, query, vector_of

from twofold.stores import questions as ask
from twofold.stores.values import PhraseQuery, Span


def in_text(words):
    return PhraseQuery(("text",), tuple(words.split()))


@pytest.fixture
def reader(shelf):
    shelf.put("boiler", "boiler pressure valve", "boiler timer", title="boiler", metadata={"team": "heat"})
    shelf.put("pump", "pump pressure", metadata={"team": "water"})
    shelf.put("secret", "boiled marmot pressure", groups=["staff"], metadata={"team": "hidden"})
    shelf.embed()
    return shelf.store.reader(shelf.generation, OPEN)


def test_answers_come_in_the_order_of_the_questions(shelf, reader):
    answers = {
        ask.Occurs(in_text("pressure valve")): True,
        ask.Frequencies(("pressure", "marmot", "absent")): (4, [3, 0, 0]),
        ask.Occurs(in_text("marmot")): False,
        ask.SimilarForms("boilet", 1): ["boiler"],
        ask.Frequencies(()): (4, []),
        ask.Completions("boil"): ["boiler"],
        ask.Occurs(in_text("valve pressure")): False,
        ask.PageFacets(("team",), ("pump", "secret")): {"team": {"water": 1}},
        ask.State(("absent",)): (shelf.generation, [None]),
        ask.Passages(()): {},
    }
    assert reader.read(list(answers)) == list(answers.values())
    assert reader.read([]) == []


def test_chunks_are_found_and_then_read(reader):
    matches, firsts, neighbours = reader.read(
        [
            ask.Matches(in_text("pressure"), 5),
            ask.FirstChunks((("boi", "ler"), ("sec", "ret"))),
            ask.Neighbours((Span("boiler", 0, 5), Span("secret", 0, 5))),
        ]
    )
    assert sorted(pages_of(matches)) == ["boiler", "pump"]
    assert [(found.page, found.position) for found in firsts] == [("boiler", 0)]
    assert [passage.chunk.text for passage in neighbours] == ["boiler pressure valve", "boiler timer"]
    keys = (firsts[0].key,)
    passages, heads = reader.read([ask.Passages(keys), ask.Heads(keys)])
    assert passages[keys[0]].chunk.text == "boiler pressure valve"
    assert heads["boiler"].title == "boiler"


def test_the_state_has_a_change_made_after_the_reader(connect, reader):
    reader.read([ask.State(("note",))])
    assert connect().swap_record("note", None, {"text": "new"})
    [state] = reader.read([ask.State(("note",))])
    assert state.records == [{"text": "new"}]


def test_a_conditional_question_is_answered_or_declined(reader):
    similar, completions = reader.read(
        [ask.SimilarForms("boilet", 1, unless=in_text("boilet")), ask.Completions("boil", unless=in_text("pump"))]
    )
    assert similar == ["boiler"]
    assert completions in (None, ["boiler"])


def test_what_comes_with_the_legs_is_what_would_be_read(reader):
    [answer] = reader.read(
        [ask.Legs(query("pressure"), vector_of("pump pressure"), 10, with_passages=10, with_metadata=True)]
    )
    assert sorted(pages_of(answer.bm25.found)) == ["boiler", "pump"]
    assert answer.knn.found[0].page == "pump"
    [read] = reader.read([ask.Passages(tuple(answer.passages))])
    assert answer.passages == read
    visible = {"boiler": {"team": "heat"}, "pump": {"team": "water"}}
    assert answer.metadata == {page: visible[page] for page in answer.metadata}


def test_a_failed_leg_costs_no_other_answer(reader):
    wrong_size = np.ones(3, np.float32)
    answer, occurs = reader.read(
        [ask.Legs(query("pump"), wrong_size, 10, with_passages=5), ask.Occurs(in_text("pump"))]
    )
    assert answer.knn.error
    assert pages_of(answer.bm25.found) == ["pump"]
    assert occurs
