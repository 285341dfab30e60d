"""Hybrid search beside LanceDB, with query vectors given: from the query to 10 hits with their text.

Both hold the chunks and vectors that scale.py made. Recall is of the 50 nearest vectors, against an exact scan.
The first run at a size builds and tunes LanceDB's indexes, which later runs reuse.

LANCEDB_LOG=error uv run --group peers python benchmarks/retrieval.py DATA --chunks 100000
"""

from functools import cache, partial
from pathlib import Path

from lance_peer import DEPTH, HITS, INDEXES, Tables
from measuring import medians
from scale import ONE_PERCENT, arguments, kb_name, questions

import twofold
from twofold.models.onnx.local import load_embedder
from twofold.models.registry import ENGLISH_EMBEDDER
from twofold.search.query.parse import read_query
from twofold.search.ranking.fusion import rrf
from twofold.search.retrieval import keyword_query
from twofold.stores import open_store
from twofold.stores.filters import Scope, parse_filter
from twofold.text.analysis import analyser_for


class FreeEmbedder:
    """The default embedder, at no cost for a query that it has seen."""

    as_stored = None  # The model's own would hand back the model itself.

    def __init__(self):
        self._model = load_embedder(ENGLISH_EMBEDDER)
        self.embed_query = cache(self._model.embed_query)

    def __getattr__(self, name):
        return getattr(self._model, name)


class Retrieval:
    """What the peer does too: read the query, run both legs, fuse, and fetch the text."""

    def __init__(self, store, vectors, only):
        self.store, self.generation, self.vectors = store, store.generation(), vectors
        self.scope, self.settings = Scope(conditions=parse_filter(only)), twofold.Settings()

    def reader(self):
        """One for each query, so that each sees the latest commit."""
        return self.store.reader(self.generation, self.scope)

    def neighbours(self, text):
        _, knn = self.reader().retrieve(None, self.vectors[text], self.settings.min_pool, None)
        return [f"{found.page}#{found.position}" for found in knn.found[:DEPTH]]

    def hybrid(self, text):
        reader, settings = self.reader(), self.settings
        query = read_query(text, analyser_for(self.generation.language), settings)
        bm25, knn = reader.retrieve(keyword_query(query, settings, ()), self.vectors[text], settings.min_pool, None)
        assert bm25.error is knn.error is None, (bm25.error, knn.error)
        best = rrf(bm25.found, knn.found, query.kind, settings)[:HITS]
        return [passage.chunk.text for passage in reader.passages([one.chunk.key for one in best]).values()]


def whole_search(kb, only, text):
    response = kb.search(text, HITS, filter=only)
    assert response.results and not response.degraded, response.stages


def main():
    parser = arguments(__doc__)
    parser.add_argument("--indexes", nargs="+", choices=INDEXES, default=list(INDEXES), help="LanceDB's, to try")
    parser.add_argument("--peer", type=Path, help="the folder for LanceDB's tables (default: in the store)")
    args = parser.parse_args()
    embedder, name = FreeEmbedder(), kb_name(args.chunks)
    vectors = {text: embedder.embed_query(text) for text in questions(args.data)}
    store, kb = open_store(args.store, name, create=False), twofold.open(args.store, name, embedder=embedder)
    tables = Tables(Path(args.peer or args.store, f"lancedb-{args.chunks}"), store, vectors)
    for label, only in (("no filter", None), ("a 1% filter", ONE_PERCENT)):
        peer, own = tables.quickest(args.indexes, bool(only)), Retrieval(store, vectors, only)
        assert all(len(one.hybrid(text)) == HITS for one in (peer, own) for text in vectors)
        peer_recall, own_recall = (tables.recall(one.neighbours, bool(only)) for one in (peer, own))
        searches = {"peer": peer.hybrid, "own": own.hybrid, "whole": partial(whole_search, kb, only)}
        theirs, retrieval, whole = medians(searches, list(vectors)).values()
        print(f"{label}\n  LanceDB: {theirs:.2f} ms, recall {peer_recall:.3f}, {peer.effort}")
        print(f"  twofold's retrieval: {retrieval:.2f} ms, recall {own_recall:.3f}: {theirs / retrieval:.1f}x")
        print(f"  a whole kb.search: {whole:.2f} ms: {theirs / whole:.1f}x", flush=True)


if __name__ == "__main__":
    main()
