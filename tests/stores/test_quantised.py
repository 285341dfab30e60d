import numpy as np
import pytest

from twofold.stores.embedded import quantised as quantised_module
from twofold.stores.embedded.quantised import QuantisedIndex

COUNT, DIMENSION, TOPICS = 12_000, 60, 40


def near(topics, chosen, random):
    rows = topics[chosen] + 0.7 * random.normal(size=(len(chosen), DIMENSION))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture
def filled(monkeypatch):
    monkeypatch.setattr(quantised_module, "_CLUSTERED", 1000)
    monkeypatch.setattr(quantised_module, "_CLUSTERS", 64)
    random = np.random.default_rng(0)
    topics = random.normal(size=(TOPICS, DIMENSION))
    vectors = near(topics, np.arange(COUNT) % TOPICS, random)
    quantised = QuantisedIndex.fitted(vectors[:4000], COUNT)
    quantised.add(list(range(COUNT)), vectors)
    return quantised, vectors, near(topics, np.arange(20), random)


def recall(quantised, vectors, queries, limit, allowed=None):
    keys = np.arange(COUNT) if allowed is None else np.array(allowed)
    true = (set(keys[np.argsort(-vectors[keys] @ query)[:50]]) for query in queries)
    found = (quantised.search(query, limit, allowed).keys() for query in queries)
    return np.mean([len(some & wanted) / 50 for some, wanted in zip(found, true, strict=True)])


def test_a_part_of_the_clusters_holds_the_nearest(filled):
    quantised, vectors, queries = filled
    assert sum(map(len, quantised._to_read(np.pad(queries[0], (0, 4)), 150))) < COUNT / 3
    assert recall(*filled, 150) >= 0.99
    assert recall(QuantisedIndex.from_bytes(b"".join(quantised.to_bytes())), vectors, queries, 150) >= 0.99


def test_far_clusters_are_asked_again_when_they_hold_more_of_the_answer(filled, monkeypatch):
    quantised, _, queries = filled
    in_steps = [quantised.search(query, 1200, None).keys() for query in queries]
    monkeypatch.setattr(quantised_module, "_SHARE_ASKED", 1)
    assert in_steps == [quantised.search(query, 1200, None).keys() for query in queries]


def test_an_allow_list_or_a_deep_search_reads_every_cluster(filled):
    quantised, _, queries = filled
    assert recall(*filled, 150, list(range(TOPICS - 1, COUNT, TOPICS))) >= 0.99
    assert len(quantised.search(queries[0], COUNT, None)) == COUNT


def test_an_allow_list_follows_adding_and_removing(filled):
    quantised, vectors, queries = filled
    allowed = [1, 2, COUNT]
    assert quantised.search(queries[0], 10, allowed).keys() == {1, 2}
    quantised.add([COUNT], vectors[:1])
    assert quantised.search(queries[0], 10, allowed).keys() == {1, 2, COUNT}
    quantised.remove(2)
    assert quantised.search(queries[0], 10, allowed).keys() == {1, COUNT}
    assert (len(quantised), 2 in quantised, 3 in quantised) == (COUNT, False, True)
