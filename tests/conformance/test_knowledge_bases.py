from concurrent.futures import ThreadPoolExecutor

import pytest
from conformance.asking import Asking
from conformance.shelf import OPEN, Shelf, pages_of

import twofold
from twofold.errors import NotFound
from twofold.stores.protocol import update_record


def test_a_record_keeps_any_json_value(store):
    value = {"name": "Büro 重置", "list": [1, 2.5, None, True], "a.b": {}}
    assert store.record("settings") is None
    assert store.swap_record("settings", None, value)
    assert store.record("settings") == value


def test_the_generation_and_records_are_read_together(shelf):
    shelf.store.swap_record("b", None, {"n": 1})
    assert shelf.store.generation_and("a", "b") == (shelf.generation, [None, {"n": 1}])
    shelf.store.swap_record("a", None, "x")
    assert shelf.store.generation_and("a", "b") == (shelf.generation, ["x", {"n": 1}])


def test_a_record_is_swapped_only_from_the_expected_value(store):
    assert store.swap_record("n", None, 0)
    assert not store.swap_record("n", None, 5)
    assert not store.swap_record("n", 1, 5)
    assert store.swap_record("n", 0, 1)
    assert store.record("n") == 1


def test_concurrent_updates_of_a_record_are_all_kept(connect):
    handles = [connect(), connect()]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda turn: update_record(handles[turn % 2], "n", lambda n: (n or 0) + 1), range(20)))
    assert handles[0].record("n") == 20


def test_opening_without_create_makes_no_knowledge_base(store, connect):
    with pytest.raises(NotFound):
        connect("-typo", create=False)
    assert store.kb in store.kbs()
    assert f"{store.kb}-typo" not in store.kbs()


def test_knowledge_bases_in_one_store_share_no_pages_or_records(shelf, connect):
    other = Shelf(connect("-other"))
    shelf.put("a", "apple pie")
    other.put("a", "apple tart")
    other.put("b", "apple")
    shelf.embed()
    other.embed()
    shelf.store.swap_record("mine", None, 1)
    assert other.store.record("mine") is None
    assert pages_of(shelf.bm25("apple")) == pages_of(shelf.knn("apple")) == ["a"]
    assert Asking(shelf.store.reader(shelf.generation, OPEN)).passages([one.key for one in other.bm25("apple")]) == {}
    assert other.store.delete_pages(["a"]) == 1
    assert shelf.texts("a") == ["apple pie"]


def test_a_dropped_knowledge_base_comes_back_empty_and_spares_the_others(shelf, connect):
    other = Shelf(connect("-other"))
    shelf.put("a", "apple")
    other.put("a", "apple")
    shelf.store.swap_record("mine", None, 1)
    shelf.store.drop()
    assert shelf.store.kb not in other.store.kbs()
    assert pages_of(other.bm25("apple")) == ["a"]
    again = connect()
    assert (again.generation(), again.record("mine"), again.counts(None).pages) == (None, None, 0)


def test_a_second_handle_sees_each_commit(shelf, connect):
    reader = Shelf(connect())
    assert reader.bm25("apple") == reader.knn("apple") == []
    shelf.put("a", "apple")
    assert pages_of(reader.bm25("apple")) == ["a"]
    shelf.embed()
    assert pages_of(reader.knn("apple")) == ["a"]
    shelf.put("a", "pear")
    shelf.store.maintain(shelf.generation)
    assert reader.bm25("apple") == reader.knn("apple") == []
    assert pages_of(reader.matches("pear")) == ["a"]
    shelf.store.delete_pages(["a"])
    assert reader.bm25("pear") == []


def test_the_public_api_finds_a_page_after_reopening(store_location, store, embedder):
    with twofold.open(store_location, kb=store.kb, embedder=embedder) as kb:
        kb.configure(language="en")
        kb.add([twofold.Page("seats", "ERR-4021 means no seats are left."), twofold.Page("cards", "Cards expire.")])
    with twofold.open(store_location, kb=store.kb, embedder=embedder, create=False) as kb:
        best = kb.search("what is ERR-4021?").results[0]
    assert (best.page, best.exact, best.match_via) == ("seats", True, ["bm25", "knn"])
