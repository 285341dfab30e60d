"""Writers that die, answers that get lost, and clusters that push back, between twofold and a real server."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from conformance.asking import Asking
from conformance.shelf import OPEN, Shelf, pages_of, query, recipe, vector_of

import twofold
from twofold.errors import StoreError
from twofold.stores.elastic import cluster as cluster_module
from twofold.stores.elastic import garbage
from twofold.stores.elastic.head import short_hash
from twofold.stores.errors import StaleGeneration
from twofold.stores.protocol import update_record
from twofold.stores.values import PageWrite, StoredPage

BUSY = {"type": "rejected_execution_exception", "reason": "the queue is full"}


@pytest.fixture
def eager_collection(monkeypatch):
    monkeypatch.setattr(garbage, "_SECONDS_BETWEEN", 0)


def indexes_of(shelf):
    return f"*.{short_hash(shelf.store.kb)}.*"


def documents_in(cluster, shelf):
    cluster.post(f"{indexes_of(shelf)}/_refresh")
    return cluster.get(f"{indexes_of(shelf)}/_count").json()["count"]


def once_before(relay, part, act):
    """Does something just before the next request with `part` in its path."""
    turns = itertools.count()

    def answer(call):
        if part in call.path and not next(turns):
            act()
        return call.passed_on()

    relay.answer = answer


def test_a_writer_may_die_after_any_request(shelf, relay, relayed, cluster, monkeypatch, eager_collection):
    monkeypatch.setattr(cluster_module, "_BULK_BYTES", 1)
    shelf.put("a", "red 0", "red 0")
    current, outcomes = ["red 0"] * 2, []
    for last in itertools.count(1):
        calls, new = itertools.count(), [f"red {last}"] * 2
        relay.answer = lambda call, calls=calls, last=last: call.passed_on() if next(calls) < last else None
        try:
            relayed.put("a", *new)
        except StoreError:
            assert shelf.texts("a") in (current, new)
        else:
            assert shelf.texts("a") == new
        outcomes.append(shelf.texts("a") == new)
        current = new if outcomes[-1] else current
        assert (len(shelf.bm25("red")), shelf.store.page("a", OPEN).text) == (2, "\n\n".join(current))
        if next(calls) <= last:
            break
        if outcomes[-1]:
            shelf.store.maintain(shelf.generation)
    assert set(outcomes) == {False, True}
    assert documents_in(cluster, shelf) > 3
    monkeypatch.setattr(garbage, "LEASE_SECONDS", 0)
    assert "unfinished writes" in shelf.store.check()[0]
    assert (documents_in(cluster, shelf), shelf.texts("a"), shelf.store.check()) == (3, current, [])


def test_a_writer_that_was_given_up_cannot_commit(shelf, relay, relayed, monkeypatch):
    shelf.put("a", "old")
    monkeypatch.setattr(garbage, "LEASE_SECONDS", 0)
    once_before(relay, "_bulk", shelf.store.check)
    with pytest.raises(StoreError, match="given up"):
        relayed.put("a", "new")
    assert shelf.texts("a") == ["old"]


def test_a_read_that_garbage_collection_overtakes_starts_again(shelf, relay, relayed, eager_collection):
    shelf.put("a", "old")
    searches = itertools.count()

    def answer(call):
        if "_msearch" in call.path and (turn := next(searches)) < 2:
            shelf.put("a", f"new {turn}")
        return call.passed_on()

    relay.answer = answer
    assert relayed.texts("a") == ["new 1"]


def test_of_two_writers_of_a_page_the_last_to_commit_wins_whole(shelf, relay, relayed):
    once_before(relay, "_bulk", lambda: shelf.put("a", "quick", "quick", "quick"))
    relayed.put("a", "slow")
    assert shelf.texts("a") == ["slow"]


def test_a_write_that_a_rebuild_overtakes_is_refused(shelf, relay, relayed, cluster):
    once_before(
        relay, "_bulk", lambda: shelf.store.activate(shelf.store.begin_generation(recipe("2")), shelf.generation)
    )
    with pytest.raises(StaleGeneration):
        relayed.put("a", "apple")
    assert len(cluster.get(indexes_of(shelf)).json()) == 1


def test_a_page_withheld_during_a_rebuild_is_not_copied_unhidden(shelf):
    write = shelf.page("a", "apple")
    shelf.put_all([write._replace(stored=StoredPage(write.stored.page, "docs", ""))])
    begun = shelf.store.begin_generation(recipe("next"))
    [stored] = shelf.store.unchunked(begun, 5)
    shelf.store.withhold(["a"], "broken")
    shelf.store.put_chunks(begun, [PageWrite(stored, write.chunks)])
    assert [one.standing.reason for one in shelf.store.unchunked(begun, 5)] == ["broken"]


def test_many_writers_leave_one_version_of_each_page(shelf, connect, eager_collection):
    def write(name):
        own = Shelf(connect())
        for _ in range(2):
            own.put_all([own.page(page, name, name) for page in ("a", "b", name)])
        own.embed()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, "xyz"))
    assert shelf.texts("a") == shelf.texts("b") in (["x"] * 2, ["y"] * 2, ["z"] * 2)
    assert (shelf.counts().pages, shelf.counts().embeddings) == (5, {"ok": 10, "pending": 0, "failed": 0})


def test_a_write_whose_answer_is_lost_applies_once(shelf, relay, relayed):
    sent, bulks = set(), itertools.count()

    def answer(call):
        answered, is_new = call.passed_on(), call.body not in sent
        sent.add(call.body)
        return None if is_new and (call.method == "PUT" or ("_bulk" in call.path and next(bulks) < 2)) else answered

    shelf.put("a", "old")
    relay.answer = answer
    relayed.put("a", "new")
    update_record(relayed.store, "n", lambda n: (n or 0) + 1)
    assert (shelf.texts("a"), shelf.store.record("n")) == (["new"], 1)


def test_a_busy_cluster_is_asked_again(relay, relayed):
    turns = itertools.count()
    relay.answer = lambda call: call.passed_on() if next(turns) % 2 else (429, {"error": BUSY})
    relayed.put("a", "apple")
    assert pages_of(relayed.bm25("apple")) == ["a"]


def test_only_the_rejected_items_of_a_bulk_are_sent_again(shelf, relay, relayed):
    sizes = []

    def answer(call):
        if "_bulk" not in call.path:
            return call.passed_on()
        lines = call.body.splitlines(keepends=True)
        sizes.append(len(lines) // 2)
        status, taken = call.passed_on(b"".join(lines[:4]))
        return status, {"items": taken["items"] + [{"index": {"status": 429, "error": BUSY}}] * (sizes[-1] - 2)}

    relay.answer = answer
    relayed.put("a", *"wxyz")
    assert (sizes, shelf.texts("a")) == ([5, 3, 1], list("wxyz"))


def test_an_item_that_the_engine_refuses_fails_its_batch_and_keeps_the_old_page(shelf):
    shelf.put("a", "old")
    write = shelf.page("a", "fine", "bad")
    bad = write.chunks[1]._replace(vector=vector_of("bad", 5))
    with pytest.raises(StoreError, match="answered 400"):
        shelf.put_all([write._replace(chunks=[write.chunks[0], bad])])
    assert shelf.texts("a") == ["old"]


def meddle_with_searches(relay, change):
    def answer(call):
        status, body = call.passed_on()
        if "_msearch" in call.path:
            for search, response in zip(call.body.splitlines()[1::2], body["responses"], strict=True):
                change(json.loads(search), response)
        return status, body

    relay.answer = answer


@pytest.mark.parametrize("fault", [{"status": 429, "error": BUSY}, {"timed_out": True}])
def test_both_legs_go_in_one_request_and_fail_alone(relay, relayed, fault):
    relayed.put("a", "apple")
    relayed.embed()
    meddle_with_searches(relay, lambda search, response: response.update(fault if "knn" in search["query"] else {}))
    meddling, bodies = relay.answer, []
    relay.answer = lambda call: bodies.append(call.body) or meddling(call)
    bm25, knn = Asking(relayed.store.reader(relayed.generation, OPEN)).retrieve(
        query("apple"), vector_of("apple"), 10, 60
    )
    assert len(bodies[0].splitlines()) == 6  # A header and a body for each leg, and for the head.
    assert (pages_of(bm25.found), bm25.error, knn.found) == (["a"], None, [])
    assert isinstance(knn.error, TimeoutError if "timed_out" in fault else StoreError)


def test_a_shard_that_fails_once_is_asked_again(relay, relayed):
    relayed.put("a", "apple")
    turns = itertools.count()
    meddle_with_searches(relay, lambda search, response: next(turns) or response["_shards"].update(failed=1))
    bm25, _ = Asking(relayed.store.reader(relayed.generation, OPEN)).retrieve(query("apple"), None, 10, None)
    assert (pages_of(bm25.found), bm25.lacking, next(turns)) == (["a"], "", 4)


def test_a_lost_shard_degrades_a_search_and_stops_an_export(relay, connect, embedder, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster_module, "_WHOLE_PATIENCE", 0)
    with twofold.open(relay.url, connect().kb, embedder=embedder) as kb:
        kb.configure(language="en", leg_timeout_ms=0)
        kb.add(twofold.Page("seats", "No seats are left."))
        meddle_with_searches(relay, lambda search, response: response["_shards"].update(total=2))
        response = kb.search("seats")
        with pytest.raises(StoreError, match="1 of 2 shards did not answer"):
            kb.export_to(tmp_path / "kb.gz")
    assert (response.degraded, pages_of(response.results)) == (["bm25", "knn"], ["seats"])


def test_check_removes_what_is_left_over_and_names_what_is_lost(shelf, cluster, monkeypatch):
    shelf.put_all([shelf.page("headless", "apple"), shelf.page("short", "pear", "plum")])
    [index] = cluster.get(indexes_of(shelf)).json()
    leftover = f"{index}-leftover.0"
    cluster.put(leftover).raise_for_status()
    assert shelf.store.check() == []
    monkeypatch.setattr(garbage, "LEASE_SECONDS", -60)
    cluster.delete(f"{index}/_doc/{shelf.bm25('apple')[0].key - 1}?refresh=true").raise_for_status()
    assert len(shelf.store.check()) == 3
    assert (shelf.bm25("apple"), list(cluster.get(indexes_of(shelf)).json())) == ([], [index])
    cluster.delete(f"{index}/_doc/{shelf.bm25('plum')[0].key}?refresh=true").raise_for_status()
    with pytest.raises(StoreError, match="such as short"):
        shelf.store.check()


def test_deleted_and_replaced_text_leaves_the_cluster(connect, cluster):
    shelf = Shelf(connect())
    shelf.put_all([shelf.page("a", "x"), shelf.page("b", "x")])
    shelf.store.delete_pages(["a"])
    assert documents_in(cluster, shelf) == 2
    shelf.put("b", "y")
    shelf.store.close()
    assert documents_in(cluster, shelf) == 2


def test_a_write_that_a_frozen_node_applies_late_brings_no_deleted_page_back(shelf, relay, relayed, eager_collection):
    held = []

    def answer(call):
        if "_bulk" in call.path and not held:
            return held.append(call)
        return call.passed_on()

    relay.answer = answer
    relayed.put("a", "secret plan")
    assert shelf.texts("a") == ["secret plan"]
    shelf.store.delete_pages(["a"])
    shelf.store.maintain(shelf.generation)
    held[0].passed_on()
    assert (shelf.texts("a"), shelf.bm25("secret"), shelf.store.page("a", OPEN)) == ([], [], None)
