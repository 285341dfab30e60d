"""LanceDB with the chunks and vectors that scale.py made, at its quickest setting for a given recall.

Its tables, the true neighbours and the efforts that reach the recall are kept on disk, and made again if the chunks
change. Each kind of vector index has its own copy of the table, by hard links.
"""

import hashlib
import json
import os
import shutil
import statistics
from functools import partial
from typing import NamedTuple

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, Bitmap, IvfHnswSq, IvfRq, IvfSq
from measuring import medians
from scale import ONE_PERCENT, batches, open_chunks

DEPTH, HITS, WANTED_RECALL = 50, 10, 0.99
# On unit vectors its default, Euclidean distance, ranks as the cosine does.
INDEXES = {"IVF_SQ": IvfSq, "IVF_RQ": IvfRq, "IVF_HNSW_SQ": IvfHnswSq}
# Partitions to probe, or a fifth of HNSW's beam. Then how many times the limit to score exactly.
BREADTHS, REFINES = (5, 10, 20, 30, 50, 80, 130, 200, 400, 1000), (None, 1, 2, 4, 10)
WHERE = f"slice = {ONE_PERCENT['slice']}"


class Effort(NamedTuple):
    index: str = "no index"
    breadth: int | None = None
    refine: int | None = None


class Peer:
    def __init__(self, table, vectors, effort, is_filtered):
        self.table, self.vectors, self.effort, self.is_filtered = table, vectors, effort, is_filtered

    def tuned(self, query):
        index, breadth, refine = self.effort
        if breadth:
            query = query.ef(max(5 * breadth, DEPTH * (refine or 1))) if "HNSW" in index else query.nprobes(breadth)
        query = query.refine_factor(refine) if refine else query
        return query.where(WHERE, prefilter=True) if self.is_filtered else query

    def neighbours(self, text):
        query = self.table.search(self.vectors[text]).select(["id", "_distance"]).limit(DEPTH)
        return self.tuned(query).to_arrow()["id"].to_pylist()

    def hybrid(self, text):
        query = self.table.search(query_type="hybrid").vector(self.vectors[text]).text(text)
        return self.tuned(query).select(["id", "text"]).limit(HITS).to_arrow()["text"].to_pylist()


class Tables:
    def __init__(self, folder, store, vectors):
        first = next(_rows(store))
        digest = hashlib.sha256(repr((first.to_pydict(), list(vectors))).encode()).hexdigest()[:12]
        self.folder, self.vectors, self.opened = folder / digest, vectors, {}
        self.database = lancedb.connect(self.folder)
        self.kept("table", partial(self._create, store, first.schema))
        asked = hashlib.sha256(np.array(list(vectors.values()))).hexdigest()[:12]  # Another graph rounds otherwise.
        self.truths = self.kept(f"truths-{asked}", self._nearest)

    def kept(self, name, make):
        if not (path := self.folder / f"{name}.json").exists():
            path.write_text(json.dumps(make()))
        return json.loads(path.read_text())

    def recall(self, neighbours, is_filtered):
        pairs = zip(map(neighbours, self.vectors), self.truths[is_filtered], strict=True)
        return statistics.fmean(len(set(found) & set(true)) / DEPTH for found, true in pairs)

    def quickest(self, indexes, is_filtered):
        """Of the efforts that reach the recall. A scan without an index always does."""
        efforts = [Effort()]
        for index in indexes:
            self.kept(index, partial(self._index, index))
            name = f"{index}-{'filtered' if is_filtered else 'all'}"
            efforts += [Effort(*one) for one in self.kept(name, partial(self._least_efforts, index, is_filtered))]
        peers, texts = [self._peer(effort, is_filtered) for effort in efforts], list(self.vectors)
        for some, kept in ((texts[:5], 4), (texts[:40], 1)):
            times = medians({peer: peer.hybrid for peer in peers}, some, 1)
            peers = sorted(peers, key=times.get)[:kept]
        return peers[0]

    def _peer(self, effort, is_filtered):
        name = effort.index if effort.index in INDEXES else "chunks"
        if name not in self.opened:
            self.opened[name] = self.database.open_table(name)
        return Peer(self.opened[name], self.vectors, effort, is_filtered)

    def _least_efforts(self, index, is_filtered):
        """For each refine factor, the least breadth that reaches the recall, if that is less than the last one's."""
        found, breadths = [], BREADTHS
        for refine in REFINES:
            efforts = (Effort(index, breadth, refine) for breadth in breadths)
            if least := next((effort for effort in efforts if self._reaches_recall(effort, is_filtered)), None):
                found.append(least)
                breadths = breadths[: breadths.index(least.breadth)]
        return found

    def _reaches_recall(self, effort, is_filtered):
        """It stops as soon as too many neighbours are missing, so an effort that fails costs only a few queries."""
        peer, may_miss = self._peer(effort, is_filtered), round((1 - WANTED_RECALL) * DEPTH * len(self.vectors))
        for text, true in zip(self.vectors, self.truths[is_filtered], strict=True):
            may_miss -= DEPTH - len(set(peer.neighbours(text)) & set(true))
            if may_miss < 0:
                return False
        return True

    def _create(self, store, schema):
        table = self.database.create_table("chunks", _rows(store), schema=schema, mode="overwrite")
        table.create_index("text", config=FTS())
        table.create_index("slice", config=Bitmap())

    def _index(self, index):
        shutil.rmtree(copy := self.folder / f"{index}.lance", ignore_errors=True)
        shutil.copytree(self.folder / "chunks.lance", copy, copy_function=_link_or_copy)
        self.database.open_table(index).create_index("vector", config=INDEXES[index]())

    def _nearest(self):
        """The ids of each query's true neighbours: among all, and in the 1% slice. Ties with the last one count."""
        held = self.database.open_table("chunks").search().select(["id", "slice", "vector"]).limit(None).to_arrow()
        vectors = held["vector"].combine_chunks().flatten().to_numpy().reshape(len(held), -1)
        cosines, ids = np.array(list(self.vectors.values())) @ vectors.T, held["id"].combine_chunks()
        in_slice = held["slice"].to_numpy() == ONE_PERCENT["slice"]
        return [
            [ids.filter(row >= np.partition(row, -DEPTH)[-DEPTH] - 1e-6).to_pylist() for row in some]
            for some in (cosines, np.where(in_slice, cosines, -1))
        ]


def _link_or_copy(source, target):
    """Only the data files are large, and they never change."""
    (os.link if source.endswith(".lance") else shutil.copy)(source, target)


def _rows(store):
    for chunks in map(open_chunks, batches(store)):
        vectors = np.array([new.vector for _, _, new in chunks])
        columns = {
            "id": [chunk for chunk, _, _ in chunks],
            "text": [f"{page.title}\n{new.chunk.text}" for _, page, new in chunks],
            "slice": [page.metadata["slice"] for _, page, _ in chunks],
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
        }
        yield pa.record_batch(columns)
