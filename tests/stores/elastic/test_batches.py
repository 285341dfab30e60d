"""A list of questions is one request, which ends by reading the head, and no remembered answer outlives a commit."""

import json
import threading

import pytest
from conformance.shelf import OPEN, pages_of, query, vector_of, where

from twofold.stores import questions as asked
from twofold.stores.elastic import pages
from twofold.stores.elastic.head import short_hash
from twofold.stores.lineage import Lineage
from twofold.stores.values import PhraseQuery, Span


def phrase(text):
    return PhraseQuery(("text",), tuple(text.split()))


def read(shelf, *questions, scope=OPEN):
    return shelf.store.reader(shelf.generation, scope).read(questions)


def record_calls(relay):
    calls = []
    relay.answer = lambda call: calls.append(call) or call.passed_on()
    return calls


def test_every_kind_of_question_goes_in_one_request_that_reads_the_head_last(relay, relayed):
    relayed.put("a", "red apple", "green pear", metadata={"team": "fruit"})
    relayed.embed()
    relayed.store.swap_record("note", None, 7)
    key = relayed.bm25("pear")[0].key
    calls = record_calls(relay)
    state, counts, present, absent, matched, similar, completed, legs, passages, near, first, facets = read(
        relayed,
        asked.State(("note", "none")),
        asked.Frequencies(("apple", "plum")),
        asked.Occurs(phrase("red apple")),
        asked.Occurs(phrase("red pear")),
        asked.Matches(phrase("pear"), 3),
        asked.SimilarForms("aple", 1),
        asked.Completions("gre"),
        asked.Legs(query("apple"), vector_of("green pear"), 10, with_passages=1, with_metadata=True),
        asked.Passages((key,)),
        asked.Neighbours((Span("a", 0, 0),)),
        asked.FirstChunks((("", "a"),)),
        asked.PageFacets(("team",), ("a",)),
    )
    assert (state, counts, present, absent) == ((relayed.generation, [7, None]), (2, [1, 0]), True, False)
    assert (pages_of(matched), similar, completed, pages_of(first)) == (["a"], ["apple"], ["green"], ["a"])
    assert (legs.knn.found[0].key, legs.passages[key], legs.metadata["a"]) == (key, passages[key], {"team": "fruit"})
    assert ([passage.chunk.text for passage in near], facets) == (["red apple"], {"team": {"fruit": 1}})
    [call] = calls
    assert "max_concurrent_searches=1" in call.path
    assert json.loads(call.body.splitlines()[-2])["index"].endswith(".catalog")


def test_a_search_that_is_sent_again_is_followed_by_the_head_again(shelf, relay, relayed):
    shelf.put("a", "old")
    assert relayed.texts("a") == ["old"]
    failed = []

    def answer(call):
        status, body = call.passed_on()
        if not failed:
            failed.append(body["responses"][0]["_shards"].update(failed=1))
            shelf.put("a", "new")
            shelf.store.check()
        return status, body

    relay.answer = answer
    assert relayed.texts("a") == ["new"]


def test_a_remembered_answer_serves_one_scope_until_the_next_commit(shelf, relay, relayed):
    shelf.put("a", "apple", metadata={"team": "fruit"})
    questions = asked.Occurs(phrase("apple")), asked.Frequencies(("apple",)), asked.Completions("app")
    assert read(relayed, *questions) == [True, (1, [1]), ["apple"]]
    calls = record_calls(relay)
    assert read(relayed, *questions) == [True, (1, [1]), ["apple"]]
    assert [len(call.body.splitlines()) for call in calls] == [2]
    assert read(relayed, *questions, scope=where({"team": "other"})) == [False, (1, [0]), []]
    shelf.store.withhold(["a"], "secret")
    assert read(relayed, *questions) == [False, (1, [0]), []]


def test_forms_are_sampled_only_for_a_word_that_no_passage_or_answer_has_shown(shelf):
    shelf.put_all([shelf.page("a", "apple pear"), shelf.page("b", "plum", groups=["staff"])])
    [legs] = read(shelf, asked.Legs(query("apple"), None, 10, with_passages=1))
    assert [passage.page for passage in legs.passages.values()] == ["a"]
    questions = [asked.SimilarForms(word, 1, unless=phrase(word)) for word in ("pear", "paer", "plum")]
    assert read(shelf, *questions) == [None, ["pear"], []]


def test_an_answer_that_lacks_a_shard_is_not_remembered(relay, relayed):
    relayed.put("a", "apple")

    def without_a_shard(call):
        status, body = call.passed_on()
        if "_msearch" in call.path:
            body["responses"][0]["_shards"]["total"] = 2
            body["responses"][0]["aggregations"] = {"each": {"buckets": [{"doc_count": 0}]}}
        return status, body

    passing_on, relay.answer = relay.answer, without_a_shard
    assert read(relayed, asked.Occurs(phrase("apple"))) == [False]
    relay.answer = passing_on
    assert read(relayed, asked.Occurs(phrase("apple"))) == [True]


def test_a_chunk_keeps_its_bundle_when_its_embedding_fails_and_then_succeeds(shelf):
    shelf.put("a", "apple", title="Fruit \U0001f34f")
    shelf.store.fail_vectors(shelf.generation, [shelf.digest("apple")], "the model is down")
    shelf.embed()
    [legs] = read(shelf, asked.Legs(None, vector_of("apple"), 10, with_passages=1))
    assert [(passage.title, passage.chunk.text) for passage in legs.passages.values()] == [
        ("Fruit \U0001f34f", "apple")
    ]


def test_chunks_without_a_bundle_are_read_from_their_source(shelf, cluster):
    shelf.put("a", "apple")
    key = shelf.bm25("apple")[0].key
    [index] = cluster.get(f"*.{short_hash(shelf.store.kb)}.*").json()
    cluster.post(f"{index}/_update/{key}?refresh=true", json={"doc": {"error": "x"}}).raise_for_status()
    legs, similar = read(shelf, asked.Legs(query("apple"), None, 10, with_passages=1), asked.SimilarForms("aple", 1))
    assert (pages_of(legs.bm25.found), dict(legs.passages), similar) == (["a"], {}, ["apple"])


@pytest.mark.parametrize("is_small", [True, False])
def test_the_legs_volunteer_only_whole_families(shelf, monkeypatch, is_small):
    monkeypatch.setattr(pages, "_FEW_MEMBERS", 3 if is_small else 2)
    texts = {"v1/a": "apple", "v2/a": "pear", "v3/a": "plum"}
    shelf.put_all([shelf.page(page, text)._replace(lineage=Lineage(family=5)) for page, text in texts.items()])

    def volunteered():
        [legs] = read(shelf, asked.Legs(query("apple"), None, 10, with_passages=1))
        return {family: sorted(member.chunk.page for member in found) for family, found in legs.members.items()}

    assert volunteered() == ({5: list(texts)} if is_small else {})
    read(shelf, asked.Members((5,)))
    assert volunteered() == {5: list(texts)}
    shelf.store.delete_pages(["v3/a"])
    assert volunteered() == {5: ["v1/a", "v2/a"]}


def test_a_request_that_is_late_is_sent_again_without_its_vector_leg(relay, relayed):
    relayed.put("a", "apple")
    released = threading.Event()

    def answer(call):
        if b'"knn"' in call.body:
            released.wait()
            return None
        return call.passed_on()

    relay.answer = answer
    legs, counts = read(relayed, asked.Legs(query("apple"), vector_of("apple"), 10, 1.0), asked.Frequencies(("apple",)))
    released.set()
    assert (pages_of(legs.bm25.found), counts, isinstance(legs.knn.error, TimeoutError)) == (["a"], (1, [1]), True)
