"""Vector segments against an exact scan. benchmarks/recall.py does the same on real vectors."""

import os

import numpy as np
import pytest

from twofold.stores.embedded.vectors import QUICK, VectorSegment, build, building, files, in_memory
from twofold.stores.embedded.vectors.quantiser import CodedQuery
from twofold.stores.embedded.vectors.segment import THOROUGH


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def topical(count, dimension=96, noise=0.5, seed=0):
    """Like embeddings: in topics, around a common mean, and with some directions stronger than others."""
    random = np.random.default_rng(seed)
    topics = random.normal(size=(60, dimension))[random.integers(60, size=count)]
    return unit((topics + noise * random.normal(size=topics.shape)) / np.arange(1, dimension + 1) ** 0.3 + 0.5)


def built(folder, vectors, trained=None):
    build(folder, len(vectors), vectors.__getitem__, trained)
    return VectorSegment(folder)


def recall(segment, vectors, queries, mask, limit=100, effort=THOROUGH):
    allowed, shares = segment.prepare(mask), []
    for query in queries:
        rows, cosines = segment.search(query, limit, allowed, effort)
        exact = np.where(True if mask is None else mask, vectors @ query, -np.inf)
        assert np.allclose(cosines, exact[rows], atol=1e-6)
        assert len(set(rows)) == min(limit, np.isfinite(exact).sum())
        assert (np.diff(cosines) <= 0).all()
        top = min(50, len(rows))
        shares.append((cosines[:top] >= np.sort(exact)[-top] - 1e-6).mean())
    return np.mean(shares)


@pytest.fixture
def clustered(monkeypatch):
    monkeypatch.setattr(building, "CLUSTERED", 1)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    vectors = topical(20_020)
    return built(tmp_path_factory.mktemp("large"), vectors[20:]), vectors[20:], vectors[:20]


@pytest.mark.parametrize("share", [None, 0.999, 0.5, 0.1, 0.02, 0.001])
def test_the_nearest_are_found_under_any_share_of_rows(large, share):
    segment, vectors, queries = large
    mask = share and np.random.default_rng(1).random(len(vectors)) < share
    assert recall(segment, vectors, queries, mask) >= 0.99


def test_the_nearest_are_found_when_the_mask_hides_every_cluster_near_the_query(large):
    segment, vectors, queries = large
    for query in queries[:5]:
        assert recall(segment, vectors, [query], vectors @ query < np.median(vectors @ query)) >= 0.98


@pytest.mark.parametrize("limit", [1, 1000, 30_000])
def test_any_limit_is_met(large, limit):
    segment, vectors, queries = large
    assert recall(segment, vectors, queries[:2], None, limit) >= 0.99


def test_the_effort_follows_the_data(large, monkeypatch):
    monkeypatch.delattr(CodedQuery, "all_residual_cosines")  # Clustered vectors never need a pass over all.
    scanned, score = [], CodedQuery.residual_cosines
    monkeypatch.setattr(CodedQuery, "residual_cosines", lambda *given: scanned.append(len(given[2])) or score(*given))
    assert recall(*large, None) >= 0.99
    assert sum(scanned) / 20 < 8000


def test_the_scan_reaches_further_in_a_segment_that_is_larger_than_its_effort_was_chosen_for(large, monkeypatch):
    careless = THOROUGH._replace(min_wanted=50, scanned_per_root=0, deviations=2)
    monkeypatch.setattr("twofold.stores.embedded.vectors.segment._FIRST_SCANNED", 2)
    as_chosen = recall(*large, None, 50, careless)
    monkeypatch.setattr("twofold.stores.embedded.vectors.segment._MEASURED_AT", 200)
    assert recall(*large, None, 50, careless) > as_chosen


@pytest.mark.parametrize("share", [None, 0.1])
def test_a_quick_search_finds_nearly_all_with_less_work(large, monkeypatch, share):
    mask = share and np.random.default_rng(1).random(len(large[1])) < share
    scanned, score = [], CodedQuery.residual_cosines
    monkeypatch.setattr(CodedQuery, "residual_cosines", lambda *given: scanned.append(len(given[2])) or score(*given))
    assert recall(*large, mask, 24, QUICK) >= 0.98
    quickly = sum(scanned)
    scanned.clear()
    recall(*large, mask, 24)
    assert quickly < 0.7 * sum(scanned)


@pytest.mark.parametrize("most_packed", [0, 1 << 30])
def test_vectors_without_clusters_are_found_with_and_without_a_pass_over_all(tmp_path, monkeypatch, most_packed):
    monkeypatch.setattr("twofold.stores.embedded.vectors.segment._MAX_PACKED_BYTES", most_packed)
    passes, score = [], CodedQuery.all_residual_cosines
    monkeypatch.setattr(CodedQuery, "all_residual_cosines", lambda *given: passes.append(1) or score(*given))
    shapeless = unit(np.random.default_rng(0).normal(size=(12_010, 128)))
    segment, vectors, queries = built(tmp_path, shapeless[10:]), shapeless[10:], shapeless[:10]
    for mask in (None, np.arange(len(vectors)) % 5 > 0):
        assert recall(segment, vectors, queries, mask) >= 0.99
    assert len(passes) == (20 if most_packed else 0)


def test_estimates_are_close_enough_to_rescore_few(large, monkeypatch):
    rescored, read = [], files.VectorFile.read
    monkeypatch.setattr(files.VectorFile, "read", lambda file, rows: rescored.append(len(rows)) or read(file, rows))
    assert recall(*large, None) >= 0.99
    assert sum(rescored) / 20 < 200


@pytest.mark.parametrize("dimension", [1, 3, 67, 300])
def test_any_dimension_works(tmp_path, clustered, dimension):
    vectors = topical(1005, dimension)
    assert recall(built(tmp_path, vectors[5:]), vectors[5:], vectors[:5], None) >= 0.99


def test_a_vector_has_the_same_cosine_in_every_kind_of_segment(large, tmp_path):
    segment, vectors, queries = large
    rows, cosines = segment.search(queries[0], 100, segment.prepare(None))
    for small in (in_memory(vectors[rows]), built(tmp_path, vectors[rows])):
        assert small.search(queries[0], 100, small.prepare(None))[1].tolist() == cosines.tolist()


def test_equal_vectors_come_by_row(tmp_path, clustered):
    vectors = np.tile(topical(1), (900, 1))
    for segment in (in_memory(vectors), built(tmp_path, vectors)):
        assert segment.search(vectors[0], 5, segment.prepare(np.arange(900) > 1))[0].tolist() == [2, 3, 4, 5, 6]


@pytest.mark.parametrize(("count", "present"), [(0, 0), (5, 0), (5, 1), (600, 300)])
def test_rows_without_a_vector_are_never_found(tmp_path, clustered, count, present):
    vectors, query = topical(count), -topical(1)[0]
    vectors[present:] = 0
    for segment in (in_memory(vectors), built(tmp_path, vectors)):
        for mask in (None, np.ones(count, bool)):
            assert sorted(segment.search(query, 1000, segment.prepare(mask))[0]) == list(range(present))
        assert not len(segment.search(query, 10, segment.prepare(np.zeros(count, bool)))[0])


@pytest.mark.skipif(not hasattr(os, "pread"), reason="Windows always maps")
def test_a_file_too_large_to_map_gives_the_same(tmp_path, clustered, monkeypatch):
    monkeypatch.setattr(files, "_MOST_MAPPED_BYTES", 0)
    vectors = topical(1000)
    segment = built(tmp_path, vectors)
    assert recall(segment, vectors, vectors[:5], None) >= 0.99
    for rows in (np.array([999, 0, 7]), np.arange(0)):
        assert np.array_equal(segment.vectors(rows), vectors[rows])


def test_centroids_serve_again_until_the_vectors_grow_or_change(tmp_path, clustered):
    vectors = topical(6000)
    first = built(tmp_path / "first", vectors[:2000])
    later = {"similar": vectors[:2100], "grown": vectors, "other": topical(2000, seed=1)}
    for name, some in later.items():
        segment = built(tmp_path / name, some, first)
        assert np.array_equal(segment.quantiser.centroids, first.quantiser.centroids) == (name == "similar")
        assert recall(segment, some, some[:5], None) >= 0.99


def test_a_file_that_is_lost_or_cut_short_is_noticed_on_opening(tmp_path, clustered):
    build(tmp_path, 300, topical(300).__getitem__)
    for path in list(tmp_path.iterdir()):
        whole = path.read_bytes()
        for kept in (0, len(whole) - 1):
            path.write_bytes(whole[:kept])
            with pytest.raises(ValueError):
                VectorSegment(tmp_path)
        path.unlink()
        with pytest.raises(OSError):
            VectorSegment(tmp_path)
        path.write_bytes(whole)
