import numpy as np
import pytest

from twofold.stores.embedded import quantised as sketch_module
from twofold.stores.embedded.quantised import Sketch

COUNT, DIMENSION, TOPICS = 12_000, 60, 40


def near(topics, chosen, random):
    rows = topics[chosen] + 0.7 * random.normal(size=(len(chosen), DIMENSION))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture
def filled(monkeypatch):
    monkeypatch.setattr(sketch_module, "_CLUSTERED", 1000)
    monkeypatch.setattr(sketch_module, "_CLUSTERS", 64)
    random = np.random.default_rng(0)
    topics = random.normal(size=(TOPICS, DIMENSION))
    vectors = near(topics, np.arange(COUNT) % TOPICS, random)
    sketch = Sketch.fitted(vectors[:4000], COUNT)
    sketch.add(list(range(COUNT)), vectors)
    return sketch, vectors, near(topics, np.arange(20), random)


def recall(sketch, vectors, queries, limit, allowed=None):
    keys = np.arange(COUNT) if allowed is None else np.array(allowed)
    true = (set(keys[np.argsort(-vectors[keys] @ query)[:50]]) for query in queries)
    found = (sketch.search(query, limit, allowed).keys() for query in queries)
    return np.mean([len(some & wanted) / 50 for some, wanted in zip(found, true, strict=True)])


def test_a_part_of_the_clusters_holds_the_nearest(filled):
    sketch, vectors, queries = filled
    assert sum(map(len, sketch._to_read(np.pad(queries[0], (0, 4)), 150))) < COUNT / 3
    assert recall(*filled, 150) >= 0.99
    assert recall(Sketch.from_bytes(b"".join(sketch.to_bytes())), vectors, queries, 150) >= 0.99


def test_far_clusters_are_asked_again_when_they_hold_more_of_the_answer(filled, monkeypatch):
    sketch, _, queries = filled
    in_steps = [sketch.search(query, 1200, None).keys() for query in queries]
    monkeypatch.setattr(sketch_module, "_SHARE_ASKED", 1)
    assert in_steps == [sketch.search(query, 1200, None).keys() for query in queries]


def test_an_allow_list_or_a_deep_search_reads_every_cluster(filled):
    sketch, _, queries = filled
    assert recall(*filled, 150, list(range(TOPICS - 1, COUNT, TOPICS))) >= 0.99
    assert len(sketch.search(queries[0], COUNT, None)) == COUNT


def test_an_allow_list_follows_adding_and_removing(filled):
    sketch, vectors, queries = filled
    allowed = [1, 2, COUNT]
    assert sketch.search(queries[0], 10, allowed).keys() == {1, 2}
    sketch.add([COUNT], vectors[:1])
    assert sketch.search(queries[0], 10, allowed).keys() == {1, 2, COUNT}
    sketch.remove(2)
    assert sketch.search(queries[0], 10, allowed).keys() == {1, COUNT}
    assert (len(sketch), 2 in sketch, 3 in sketch) == (COUNT, False, True)
