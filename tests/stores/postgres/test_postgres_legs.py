import random

import numpy as np
import psycopg
import pytest
from conformance.asking import Asking
from conformance.shelf import OPEN, Shelf, pages_of, query, vector_of, where

from twofold.errors import StoreError
from twofold.stores.postgres import keyword_leg, maintenance, vector_leg, visibility
from twofold.stores.postgres.connections import Session
from twofold.stores.postgres.exchange import Transaction, exchange
from twofold.stores.postgres.statements import Statement


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def with_vectors(write, vectors):
    return write._replace(chunks=[new._replace(vector=one) for new, one in zip(write.chunks, vectors, strict=True)])


def both(shelf, seconds=None):
    return Asking(shelf.store.reader(shelf.generation, OPEN)).retrieve(query("apple"), vector_of("apple"), 10, seconds)


@pytest.mark.parametrize(("kind", "late"), [("postings", 0), ("vectors", 1)])
def test_a_late_leg_times_out_alone(shelf, admin, table, kind, late):
    shelf.put("a", "apple")
    shelf.embed()
    with admin.transaction():
        admin.execute(f"LOCK {table(kind)}")
        legs = both(shelf, seconds=1)
    assert isinstance(legs[late].error, TimeoutError)
    assert pages_of(legs[1 - late].found) == ["a"]
    assert [pages_of(leg.found) for leg in both(shelf)] == [["a"], ["a"]]


def test_the_vector_leg_answers_after_the_keyword_leg_broke(shelf, admin, table):
    shelf.put("a", "apple")
    shelf.embed()
    admin.execute(f"DROP TABLE {table('postings')}")
    bm25, knn = both(shelf)
    assert isinstance(bm25.error, StoreError)
    assert pages_of(knn.found) == ["a"]


@pytest.mark.parametrize(
    ("statement", "error"),
    [("SELECT pg_sleep(5)", TimeoutError), ("SELECT pg_terminate_backend(pg_backend_pid())", psycopg.OperationalError)],
)
def test_an_answer_survives_the_server_then_falling_silent_or_hanging_up(server, statement, error):
    with Session.connect(server, autocommit=True) as db:
        first, second = exchange([db], [Transaction([Statement(text)], 0.5) for text in ("SELECT 1", statement)])
        assert (first.rows, first.error, db.closed) == ([[(1,)]], None, True)
        assert isinstance(second.error, error)


def test_the_graph_alone_finds_the_nearest_with_and_without_a_filter(store, monkeypatch):
    chance, shelf = np.random.default_rng(1), Shelf(store, 32)
    centres = chance.normal(size=(40, 32))
    vectors, questions = (unit(chance.choice(centres, n) + 0.6 * chance.normal(size=(n, 32))) for n in (6000, 10))
    pages = enumerate(vectors.reshape(600, 10, 32))
    shelf.put_all([with_vectors(shelf.page(str(n), *"x" * 10, metadata={"n": n % 100}), own) for n, own in pages])
    store.maintain(shelf.generation)
    # With the exact scan taken away, the last assertion shows that the graph is what answers.
    monkeypatch.setattr(visibility, "NARROW", 0)
    statement = vector_leg.knn
    monkeypatch.setattr(vector_leg, "knn", lambda *asked: without_exact_scan(statement(*asked)))

    def recall(scope, among):
        shares = []
        for question in questions:
            nearest = among[np.argsort(-vectors[among] @ question)[:50]]
            found = {10 * int(one.page) + one.position for one in shelf.knn(question, scope, 50)}
            shares.append(len(found & set(nearest)) / 50)
        return np.mean(shares)

    everything = np.arange(6000)
    one_in_100 = where({"n": 7}), everything[everything // 10 % 100 == 7]
    assert recall(OPEN, everything) >= 0.98
    assert recall(*one_in_100) >= 0.98
    monkeypatch.setattr(vector_leg, "search_settings", lambda tables, pool: Statement("SELECT"))
    assert recall(*one_in_100) < 0.5


def without_exact_scan(statement):
    assert "NOT (TABLE graph_suffices)" in statement.text
    return statement._replace(text=statement.text.replace("(TABLE graph_suffices)", "true"))


def test_the_pool_is_full_when_the_graph_stops_short(shelf, monkeypatch):
    monkeypatch.setattr(maintenance, "GRAPH_FROM", 1)
    monkeypatch.setattr(visibility, "NARROW", 0)
    too_narrow = Statement("SELECT set_config('hnsw.ef_search', '5', true)")
    monkeypatch.setattr(vector_leg, "search_settings", lambda tables, pool: too_narrow)
    shelf.put("crowd", *(f"text {n}" for n in range(1000)), groups=["hr"])
    shelf.put("open", *"abcdefghij")
    shelf.embed()
    shelf.store.maintain(shelf.generation)
    assert pages_of(shelf.knn("question", pool=10)) == ["open"] * 10


@pytest.mark.parametrize(("dimension", "has_graph"), [(3072, True), (4096, False)])
def test_long_vectors_and_zero_vectors_get_exact_scores(store, admin, table, monkeypatch, dimension, has_graph):
    monkeypatch.setattr(maintenance, "GRAPH_FROM", 1)
    shelf, near = Shelf(store, dimension), vector_of("near", dimension)
    shelf.put_all([with_vectors(shelf.page("a", "x", "y", "z"), [-near, 0 * near, near])])
    store.maintain(shelf.generation)
    assert bool(admin.execute("SELECT to_regclass(%s)", [f"{table('vectors')}_graph"]).fetchone()[0]) == has_graph
    assert [one.score for one in shelf.knn(near, pool=3)] == pytest.approx([1, 0, -1], abs=1e-5)


@pytest.mark.parametrize(("scope", "narrow"), [(OPEN, 0), (where({"n": 1}), 0), (where({"n": 1}), 4000)])
def test_maxscore_pruning_changes_no_result(shelf, monkeypatch, scope, narrow):
    monkeypatch.setattr(visibility, "NARROW", narrow)
    chance, terms = random.Random(2), [f"w{n}" for n in range(60)]

    def text(most):
        return " ".join(chance.choices(terms, [1 / n for n in range(1, 61)], k=chance.randint(1, most)))

    # Lists end up with merged blocks, later blocks and removed chunks.
    for turn, count in enumerate((100, 100, 100, 100, 100, 100, 100, 60)):
        pages = chance.sample(range(600), count)
        shelf.put_all([shelf.page(f"p{n}", text(25), title=text(3), metadata={"n": n % 3}) for n in pages])
        if turn == 6:
            shelf.store.maintain(shelf.generation)
    always = [one.key for one in shelf.bm25("w0", scope, pool=2)]
    asked = [query(f"{text(4)} {chance.choice(terms)}", {"text": 3, "title": 0.5}, always=always) for _ in range(15)]
    pruned = [shelf.bm25(one, scope, pool=3) for one in asked]
    monkeypatch.setattr(keyword_leg, "_LONG_LIST_POOLS", 1000)
    assert pruned == [shelf.bm25(one, scope, pool=3) for one in asked]
