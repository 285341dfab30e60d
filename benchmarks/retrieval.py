"""A whole search beside LanceDB's hybrid search, from the query to 10 hits with their text. Embedding is not timed.

Both hold the chunks and vectors that scale.py made. Recall is of the 50 nearest vectors, against an exact scan.
The first run on a store builds and tunes LanceDB's indexes, which later runs reuse.

LANCEDB_LOG=error uv run --group peers python benchmarks/retrieval.py DATA --chunks 100000
"""

from functools import partial
from pathlib import Path

from lance_peer import DEPTH, HITS, INDEXES, Tables
from measuring import medians
from scale import ONE_PERCENT, arguments, kb_name, open_with_free_embedder, questions

import twofold
from twofold.stores import open_store
from twofold.stores.filter_parsing import parse_filter
from twofold.stores.filters import Scope
from twofold.stores.questions import Legs


def neighbours(store, vectors, only, text):
    """The ids of the chunks that lead twofold's vector leg."""
    reader = store.reader(store.generation(), Scope(conditions=parse_filter(only)))
    [legs] = reader.read([Legs(None, vectors[text], twofold.Settings().min_pool)])
    return [f"{found.page}#{found.position}" for found in legs.knn.found[:DEPTH]]


def whole_search(kb, only, text):
    response = kb.search(text, HITS, filter=only)
    assert response.results and not response.degraded, response.stages


def main():
    parser = arguments(__doc__)
    parser.add_argument("--indexes", nargs="+", choices=INDEXES, default=list(INDEXES), help="LanceDB's, to try")
    parser.add_argument("--peer", type=Path, help="the folder for LanceDB's tables (default: in the store)")
    args = parser.parse_args()
    store = open_store(args.store, kb_name(args.chunks), create=False)
    kb, embed = open_with_free_embedder(args.store, kb_name(args.chunks))
    vectors = {text: embed(text) for text in questions(args.data)}
    tables = Tables(Path(args.peer or args.store, f"lancedb-{args.chunks}"), store, vectors)
    for label, only in (("no filter", None), ("a 1% filter", ONE_PERCENT)):
        peer = tables.quickest(args.indexes, bool(only))
        assert all(len(peer.hybrid(text)) == HITS for text in vectors)
        peer_recall = tables.recall(peer.neighbours, bool(only))
        own_recall = tables.recall(partial(neighbours, store, vectors, only), bool(only))
        searches = {"peer": peer.hybrid, "own": partial(whole_search, kb, only)}
        theirs, ours = medians(searches, list(vectors)).values()
        print(f"{label}\n  LanceDB: {theirs:.2f} ms, recall {peer_recall:.3f}, {peer.effort}")
        print(f"  a whole kb.search: {ours:.2f} ms, recall {own_recall:.3f}: {theirs / ours:.1f}x", flush=True)


if __name__ == "__main__":
    main()
