import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from conformance.shelf import OPEN, Shelf, pages_of, recipe, where

from twofold.errors import StoreError
from twofold.stores import open_store
from twofold.stores.errors import StaleGeneration
from twofold.stores.postgres import maintenance
from twofold.stores.values import PageWrite


def test_writers_of_the_same_pages_neither_deadlock_nor_miscount(shelf, url, monkeypatch):
    monkeypatch.setattr(maintenance, "_LEAST_CHURN", 1)
    monkeypatch.setattr(maintenance, "GRAPH_FROM", 20)
    monkeypatch.setattr(maintenance, "_vacuum", lambda *_, **__: None)
    names = [f"p{n}" for n in range(20)]

    def work(seed):
        chance = random.Random(seed)
        with closing(open_store(url, "default", False)) as store:
            own = Shelf(store)
            for _ in range(8):
                texts = [f"all w{chance.randrange(200)}" for _ in range(60)]
                own.put_all([own.page(name, *chance.sample(texts, 3)) for name in chance.sample(names, 12)])
                store.fail_vectors(own.generation, list(map(own.digest, texts)), "down")
                own.embed()
                store.withhold(chance.sample(names, 2), "broken")
                store.delete_pages(chance.sample(names, 3))
                store.maintain(own.generation)
                own.bm25("all")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    pages = len(shelf.store.page_versions([""]))
    assert shelf.frequencies(["all"]) == (3 * pages, [3 * pages])
    assert shelf.store.check() == []


def test_a_write_under_way_holds_up_no_writer_of_other_pages(shelf, admin):
    shelf.put("a", "apple")
    with admin.transaction():
        admin.execute("SELECT FROM pages, tallies FOR UPDATE")
        shelf.put("b", "apple")
    assert shelf.frequencies(["apple"]) == (2, [2])


def test_searches_beside_rebuilds_answer_or_are_stale(shelf):
    shelf.put("a", "apple")
    store = shelf.store

    def rebuild():
        for _ in range(5):
            begun = store.begin_generation(recipe())
            store.put_chunks(begun, [PageWrite(one, [shelf.chunk("apple")]) for one in store.unchunked(begun, 9)])
            assert store.activate(begun, store.generation())

    with ThreadPoolExecutor(1) as pool:
        rebuilding = pool.submit(rebuild)
        while not rebuilding.done():
            try:
                assert pages_of(Shelf(store).bm25("apple")) == ["a"]
            except StaleGeneration:
                continue
    rebuilding.result()


def test_several_may_create_a_store_at_once(url):
    with ThreadPoolExecutor(4) as pool:
        stores = list(pool.map(lambda n: open_store(url, f"kb{n % 2}", True), range(4)))
    assert stores[0].kbs() == ["kb0", "kb1"]
    for store in stores:
        store.close()


def test_a_write_that_fails_midway_leaves_the_old_page(shelf):
    shelf.put("a", "apple")
    stored, [new], _ = shelf.page("a", "pear")
    with pytest.raises(StoreError, match="dimensions"):
        shelf.put_all([PageWrite(stored, [new._replace(vector=np.ones(3, np.float32))])])
    assert (shelf.store.page("a", OPEN).text, pages_of(shelf.bm25("apple"))) == ("apple", ["a"])


def test_maintenance_merges_postings_and_changes_no_score(shelf, admin, table):
    for turn in range(12):
        shelf.put(f"p{turn % 8}", *(f"apple t{turn}" + " pad" * (n % 7) for n in range(100)))
    before = shelf.bm25("apple t1 t9", pool=1000)
    shelf.store.maintain(shelf.generation)
    query = f"SELECT holders FROM {table('postings')} WHERE term IN ('apple', 't1') AND field = 1 ORDER BY 1"
    assert admin.execute(query).fetchall() == [(200,), (600,)]
    assert shelf.bm25("apple t1 t9", pool=1000) == before
    assert shelf.similar("appel") == ["apple"]


def test_long_and_odd_text_is_stored_and_found(shelf):
    stem = "".join(map(chr, random.Random(3).choices(range(0x4E00, 0x9FFF), k=1990)))
    for end in "ba":
        shelf.put(stem + end, "nul\0 tab\t \\N {NULL} 'x", metadata={stem: stem + end}, groups=[])
    assert pages_of(shelf.bm25("\\N", where({stem: stem + "b"}))) == [stem + "b"]
    assert pages_of(shelf.bm25("nul\0", where({"$page": {"prefix": stem + "a"}}))) == [stem + "a"]
    assert [one.stored.page.id for one in shelf.store.dump(shelf.generation, stem + "a", 5)] == [stem + "b"]
    assert shelf.texts(stem + "a") == ["nul\ufffd tab\t \\N {NULL} 'x"]
    assert shelf.store.swap_record(stem, None, "\0\ud800")
    assert shelf.store.records() == {stem: "\0\ud800"}


def test_dropping_leaves_no_rows_or_tables(shelf, admin, schema):
    shelf.put("a", "apple", metadata={"n": 1})
    shelf.store.swap_record("mine", None, 1)
    shelf.store.drop()
    tables = [name for (name,) in admin.execute("SELECT tablename FROM pg_tables WHERE schemaname = %s", [schema])]
    assert [name for name in tables if name[-1].isdigit() or admin.execute(f"TABLE {name}").fetchall()] == [
        "twofold_format"
    ]


@pytest.mark.parametrize(
    ("damage", "repair"),
    [
        ("DELETE FROM {} WHERE term = 'apple'", "Rebuilt the keyword index"),
        ("UPDATE {} SET holders = 9", "Rebuilt the keyword index"),
        ("DELETE FROM tallies WHERE name = 'text'", "Rebuilt the keyword index"),
        ("DELETE FROM tallies WHERE name = 'pages'", "Counted the pages again"),
        ("CREATE TABLE chunks_999 ()", "Removed tables that were left over"),
    ],
)
def test_check_repairs_what_is_derived(shelf, admin, table, damage, repair):
    shelf.put("a", "apple pie", "pear")
    before = shelf.bm25("apple"), shelf.counts()
    admin.execute(damage.format(table("postings")))
    assert (shelf.store.check(), shelf.store.check()) == ([repair], [])
    assert (shelf.bm25("apple"), shelf.counts()) == before


@pytest.mark.parametrize("kind", ["chunk_texts", "waiting", "chunked"])
def test_check_names_a_damaged_page_and_deleting_it_is_a_cure(shelf, admin, table, kind):
    shelf.put("broken", "apple")
    admin.execute(f"DELETE FROM {table(kind)}")
    shelf.put("whole", "apple")
    with pytest.raises(StoreError, match=r"damaged: broken\."):
        shelf.store.check()
    shelf.store.delete_pages(["broken"])
    shelf.store.check()
    assert shelf.frequencies(["apple"]) == (1, [1])
