"""The real server, with pgvector's version number replaced."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conformance.shelf import pages_of

from twofold.stores.postgres import graph, maintenance, schema


@pytest.fixture
def fill(shelf, monkeypatch):
    monkeypatch.setattr(maintenance, "GRAPH_FROM", 1)

    def replace_all(version, word="text"):
        monkeypatch.setattr(schema, "pgvector_version", lambda db: version)
        shelf.put("a", *(f"{word} {n}" for n in range(250)))
        shelf.embed()
        shelf.store.maintain(shelf.generation)

    return replace_all


def about(admin, name, column):
    return admin.execute(f"SELECT {column} FROM pg_class WHERE oid = to_regclass(%s)", [name]).fetchone()[0]


def test_the_version_is_read_whole(admin, store):
    [(version,)] = admin.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    assert ".".join(map(str, schema.pgvector_version(admin))) == version


@pytest.mark.parametrize(
    ("version", "is_parallel", "is_vacuumed"),
    [((0, 8, 1), False, False), ((0, 8, 3), True, False), ((0, 8, 4), True, True)],
)
def test_the_graph_is_kept_from_what_its_version_gets_wrong(
    fill, admin, table, monkeypatch, version, is_parallel, is_vacuumed
):
    run, workers = graph.run, []

    def watched(db, text, *values):
        if text.startswith("CREATE INDEX"):
            workers.extend(run(db, "SHOW max_parallel_maintenance_workers"))
        return run(db, text, *values)

    monkeypatch.setattr(graph, "run", watched)
    fill(version)
    assert [count != "0" for (count,) in workers] == [is_parallel]
    assert ("vacuum_index_cleanup=off" not in about(admin, table("vectors"), "reloptions")) == is_vacuumed


def test_a_graph_that_is_never_vacuumed_is_built_again_once_it_is_overgrown(fill, shelf, admin, table):
    graphs = []
    for turn in range(8):
        fill((0, 8, 4) if turn else (0, 8, 1), f"turn{turn}")
        graphs.append(about(admin, f"{table('vectors')}_graph", "oid"))
    assert graphs[0] == graphs[1] and len(set(graphs)) == 2
    assert "vacuum_index_cleanup=off" not in about(admin, table("vectors"), "reloptions")
    assert pages_of(shelf.knn("turn7 0", pool=10)) == ["a"] * 10


def test_two_writers_that_find_the_graph_overgrown_drop_it_once(fill, shelf, table, monkeypatch):
    fill((0, 8, 1))
    monkeypatch.setattr(graph, "_MOST_GROWTH", 0)
    is_overgrown, both_have_looked, lookers = graph.is_overgrown, threading.Barrier(2, timeout=60), set()

    def at_the_same_time(db, *arguments):
        graph.run(db, "SET LOCAL deadlock_timeout = '10ms'")  # Otherwise the lock's timeout may hide a deadlock.
        answer = is_overgrown(db, *arguments)
        if threading.get_ident() not in lookers:
            lookers.add(threading.get_ident())
            both_have_looked.wait()
        return answer

    monkeypatch.setattr(graph, "is_overgrown", at_the_same_time)
    arguments = shelf.store, shelf.generation, table("vectors"), 1
    with ThreadPoolExecutor(2) as pool:
        drops = [pool.submit(maintenance._drop_overgrown_graph, *arguments) for _ in range(2)]
    assert sorted(drop.result() for drop in drops) == [False, True]
