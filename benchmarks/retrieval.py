"""Hybrid retrieval beside LanceDB, with query vectors given: from the query to its hits, with their text.

Both hold the chunks and vectors that scale.py made. Recall is of the 50 nearest vectors, against an exact scan.

LANCEDB_LOG=error uv run --group peers python benchmarks/retrieval.py DATA --chunks 100000
"""

import statistics
import time
from functools import partial
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, BTree, IvfPq, IvfSq
from scale import ONE_PERCENT, arguments, batches, kb_name, questions

import twofold
from twofold.models.onnx.local import load_embedder
from twofold.models.registry import ENGLISH_EMBEDDER
from twofold.search.query.parse import read_query
from twofold.search.ranking.fusion import rrf
from twofold.search.retrieval import keyword_query
from twofold.stores import open_store
from twofold.stores.filters import Scope, parse_filter
from twofold.text.analysis import analyser_for

DEPTH = 50
WANTED_RECALL = 0.99
# Partitions to probe, and how many times the limit to score exactly.
EFFORTS = [(probes, refine) for probes in (20, 50, 100, 200, 400) for refine in (1, 2, 5, 20, 80)]


def rows(store):
    for writes in batches(store):
        chunks = [(write.stored, at, new) for write in writes for at, new in enumerate(write.chunks)]
        chunks = [(stored.page, at, new) for stored, at, new in chunks if not stored.junk]
        vectors = np.array([new.vector for _, _, new in chunks])
        columns = {
            "id": [f"{page.id}#{at}" for page, at, _ in chunks],
            "text": [f"{page.title}\n{new.chunk.text}" for page, _, new in chunks],
            "slice": [page.metadata["slice"] for page, _, _ in chunks],
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
        }
        yield pa.record_batch(columns)


def peer_table(args):
    folder = Path(args.store, f"lancedb-{args.chunks}")
    database = lancedb.connect(folder)
    if not (folder / "whole").exists():
        store = open_store(args.store, kb_name(args.chunks), create=False)
        table = database.create_table("chunks", rows(store), schema=next(rows(store)).schema, mode="overwrite")
        table.create_index("text", config=FTS())
        table.create_index("slice", config=BTree())
        (folder / "whole").touch()
    return database.open_table("chunks")


def nearest(table, vectors):
    """The ids of each query's true neighbours: among all, and in the 1% slice."""
    held = table.search().select(["id", "slice", "vector"]).limit(None).to_arrow()
    cosines = held["vector"].combine_chunks().flatten().to_numpy().reshape(len(held), -1) @ np.array(vectors).T
    in_slice = held["slice"].to_numpy() == ONE_PERCENT["slice"]
    return [
        [set(held["id"].take(np.argpartition(-column, DEPTH)[:DEPTH]).to_pylist()) for column in some.T]
        for some in (cosines, np.where(in_slice[:, None], cosines, -1))
    ]


def recall(found, truth):
    return statistics.fmean(len(set(ids) & true) / DEPTH for ids, true in zip(found, truth, strict=True))


def medians(searches, texts, rounds=3):
    """Each engine has its turn in every round, so that they share whatever else the machine does."""
    times = {name: [] for name in searches}
    for _ in range(rounds + 1):
        for name, search in searches.items():
            for text in texts:
                started = time.perf_counter()
                assert search(text)
                times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(some[len(texts) :]) for name, some in times.items()}


class Peer:
    def __init__(self, table, vectors, effort=None):
        self.table, self.vectors, self.effort = table, vectors, effort

    def tuned(self, query):
        return query.nprobes(self.effort[0]).refine_factor(self.effort[1]) if self.effort else query

    def neighbours(self, text):
        query = self.table.search(self.vectors[text]).select(["id", "_distance"]).limit(DEPTH)
        return self.tuned(query).to_arrow()["id"].to_pylist()

    def hybrid(self, size, text):
        query = self.table.search(query_type="hybrid").vector(self.vectors[text]).text(text)
        return self.tuned(query).select(["id", "text"]).limit(size).to_arrow()["text"].to_pylist()


def at_same_recall(table, vectors, truth):
    """The peer at the quickest effort that reaches twofold's recall, if there is one."""
    good = []
    for effort in EFFORTS:
        if not any(known.effort[0] <= effort[0] and known.effort[1] <= effort[1] for known in good):
            peer = Peer(table, vectors, effort)
            good += [peer] if recall(map(peer.neighbours, vectors), truth) >= WANTED_RECALL else []
    times = medians({peer: partial(peer.hybrid, DEPTH) for peer in good}, list(vectors), 1)
    return min(good, key=times.get, default=None)


class Ours:
    """What the peer does too: read the query, run both legs, fuse, and fetch the text."""

    def __init__(self, store, vectors, only=None):
        self.reader, self.vectors = store.reader(store.generation(), Scope(conditions=parse_filter(only))), vectors
        self.settings = twofold.Settings()

    def neighbours(self, text):
        _, knn = self.reader.retrieve(None, self.vectors[text], self.settings.min_pool, None)
        return [f"{found.page}#{found.position}" for found in knn.found[:DEPTH]]

    def hybrid(self, size, text):
        query, settings = read_query(text, analyser_for(self.reader.generation.language), self.settings), self.settings
        bm25, knn = self.reader.retrieve(
            keyword_query(query, settings, ()), self.vectors[text], settings.min_pool, None
        )
        best = rrf(bm25.found, knn.found, query.kind, settings)[:size]
        return [passage.chunk.text for passage in self.reader.passages([one.chunk.key for one in best]).values()]


def compare(label, peer, ours, truth):
    print(f"LanceDB, {label}: recall {recall(map(peer.neighbours, peer.vectors), truth):.3f}")
    for size in (10, DEPTH):
        theirs, own = medians({one: partial(one.hybrid, size) for one in (peer, ours)}, list(peer.vectors)).values()
        print(f"  {size} hits: LanceDB {theirs:.1f} ms, twofold {own:.1f} ms: {theirs / own:.1f}x", flush=True)


def main():
    args = arguments(__doc__).parse_args()
    vectors = {text: load_embedder(ENGLISH_EMBEDDER).embed_query(text) for text in questions(args.data)}
    table, store = peer_table(args), open_store(args.store, kb_name(args.chunks), create=False)
    truth, sliced = nearest(table, list(vectors.values()))
    for label, only, true in (("no filter", None, truth), ("a 1% filter", ONE_PERCENT, sliced)):
        print(f"twofold, {label}: recall {recall(map(Ours(store, vectors, only).neighbours, vectors), true):.3f}")
    table.create_index("vector", config=IvfPq(), replace=True)
    compare("its default index", Peer(table, vectors), Ours(store, vectors), truth)
    table.create_index("vector", config=IvfSq(), replace=True)
    if peer := at_same_recall(table, vectors, truth):
        compare(f"IVF_SQ with probes and refine {peer.effort}", peer, Ours(store, vectors), truth)
    else:
        print(f"LanceDB does not reach a recall of {WANTED_RECALL}")


if __name__ == "__main__":
    main()
