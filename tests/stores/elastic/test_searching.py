"""What only shows at some size: the graph, several shards, and the engines' limits."""

import os

import numpy as np
import pytest
from conformance.shelf import OPEN, Shelf, pages_of, query, where

from twofold.stores.elastic.head import short_hash
from twofold.stores.values import KeywordQuery

# Lucene scans a segment exactly when a filter leaves fewer than the 500 candidates. From 60,000 up, 1% leaves more.
VECTORS = int(os.environ.get("TWOFOLD_TEST_VECTORS", 4000))


def test_the_graph_finds_the_true_neighbours_under_any_filter(connect, cluster):
    chance, shelf = np.random.default_rng(0), Shelf(connect(), dimension=48)
    centres = chance.normal(size=(40, 48))
    vectors = (centres[chance.integers(40, size=VECTORS + 20)] + chance.normal(size=(VECTORS + 20, 48))).astype("f4")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    chunk, pages = shelf.chunk("x"), np.arange(VECTORS) % 100
    shelf.put_all(
        [
            shelf.page(str(n), metadata={"n": n})._replace(
                chunks=[chunk._replace(vector=v) for v in vectors[n:-20:100]]
            )
            for n in range(100)
        ]
    )
    # In one segment, there are too many to scan.
    cluster.post(f"*.{short_hash(shelf.store.kb)}.*/_forcemerge?max_num_segments=1").raise_for_status()
    cluster.post(f"*.{short_hash(shelf.store.kb)}.*/_refresh").raise_for_status()
    for scope, allowed in ((OPEN, pages >= 0), (where({"n": 7}), pages == 7), (where({"n": {"lt": 30}}), pages < 30)):
        recalls = []
        for asked in vectors[-20:]:
            true = [row for row in np.argsort(-vectors[:-20] @ asked) if allowed[row]][:50]
            found = [int(one.page) + 100 * one.position for one in shelf.knn(asked, scope, pool=50)]
            recalls.append(len(set(found) & set(true)) / len(true))
        print(f"recall@50 among {allowed.sum()} of {VECTORS}: {np.mean(recalls):.4f}")
        assert np.mean(recalls) >= 0.98


def test_equal_chunks_score_alike_on_every_shard(relay, connect, cluster):
    shelf = Shelf(connect(f"{relay.url}?shards=3&replicas=0"))
    shelf.put_all([shelf.page(f"p{n:02}", "apple" if n < 12 else "pear and plum") for n in range(40)])
    shelf.embed()
    [about] = cluster.get(f"*.{short_hash(shelf.store.kb)}.*/_settings").json().values()
    assert (about["settings"]["index"]["number_of_shards"], about["settings"]["index"]["number_of_replicas"]) == (
        "3",
        "0",
    )
    assert len({one.score for one in shelf.bm25("apple")}) == 1
    assert pages_of(shelf.bm25("apple", pool=2)) == pages_of(shelf.knn("apple", pool=2)) == ["p00", "p01"]
    assert shelf.frequencies(["apple"]) == (40, [12])


def test_a_chunk_whose_embedding_failed_has_no_vector_field(shelf, cluster):
    shelf.put("a", "good")
    shelf.embed()
    shelf.put("b", "bad")
    shelf.store.fail_vectors(shelf.generation, [shelf.digest("bad")], "the model is down")
    with_vector = {"query": {"exists": {"field": "vector"}}}
    assert cluster.post(f"*.{short_hash(shelf.store.kb)}.*/_count", json=with_vector).json()["count"] == 1
    assert (pages_of(shelf.bm25("bad")), pages_of(shelf.knn("bad"))) == (["b"], ["a"])


def test_long_queries_ids_and_values_stay_within_the_engines_limits(shelf):
    page, value, words = "😀" * 2000, "v" * 40_000, [f"w{n}" for n in range(200)]
    shelf.put(page, " ".join(words), metadata={value: value, "n": [-0.0, 1e308]}, groups=[])
    boosts = dict.fromkeys(("search_terms", "text", "title", "section"), 1.0)
    wide = [{f"{word}x": 0.5, f"{word}y": 0.5, word: 1.0} for word in words]
    for asked in (KeywordQuery(wide, boosts), KeywordQuery(wide, boosts, min_words=200)):
        assert pages_of(shelf.bm25(asked)) == [page]
    for wanted in ({value: value}, {"$page": {"prefix": page}}, {"n": {"gte": 0, "lte": 0}}):
        assert pages_of(shelf.bm25(query("w1"), where(wanted))) == [page]
    assert list(shelf.store.page_versions([*map(str, range(1500)), page])) == [page]
    assert shelf.frequencies([*words, *map(str, range(2000))]) == (1, [1] * 200 + [0] * 2000)


@pytest.mark.parametrize("url", ["opensearch"], indirect=True)
def test_lists_go_on_past_one_block(shelf):
    ids = [f"p{n:04}" for n in range(1100)]
    shelf.put_all([shelf.page(page, "same") for page in ids])
    assert list(shelf.store.page_versions([""])) == ids
    assert shelf.embed() == 1100
    assert [len(write.chunks) for write in shelf.store.dump(shelf.generation, "", 2000)] == [1] * 1100
    assert shelf.store.delete_pages(ids) == 1100
