"""A server store beside the folder: scifact's quality, then size, recall and latency on the kb from scale.py.

Both knowledge bases move by export and import. Run quality.py and scale.py first.

TWOFOLD_JAVA_HEAP=4g TWOFOLD_STORE_ENGINES=opensearch scripts/store_servers.sh \\
    uv run --group peers python benchmarks/servers.py DATA
"""

import os
import time
from functools import partial
from pathlib import Path
from statistics import fmean

import httpx
import numpy as np
import psycopg
from latency import warm
from retrieval import DEPTH, neighbours
from scale import ONE_PERCENT, arguments, batches, kb_name, open_chunks, questions

import twofold
from twofold.evaluate.datasets import read_questions
from twofold.models.onnx.local import load_embedder
from twofold.models.registry import ENGLISH_EMBEDDER
from twofold.stores import open_store
from twofold.stores.elastic.address import parse_address


def moved(folder, url, name):
    archive = Path(folder, f"{name}.jsonl.gz")
    if not archive.exists():
        with twofold.open(folder, name, create=False) as kb:
            kb.export_to(archive)
    kb, started = twofold.open(url, name), time.perf_counter()
    print(f"imported {kb.import_from(archive)} pages in {time.perf_counter() - started:.0f} s", flush=True)
    return kb


def settled_bytes(url):
    if url.startswith("postgresql"):
        with psycopg.connect(url) as db:
            return db.execute("SELECT pg_database_size(current_database())").fetchone()[0]
    address = parse_address(url)
    with httpx.Client(base_url=f"http://{address.hosts[0]}", auth=address.login, timeout=600, trust_env=False) as http:
        while http.get("_stats").json()["_all"]["primaries"]["merges"]["current"]:
            time.sleep(2)
        for step in ("_refresh", "_flush"):
            http.post(step).raise_for_status()
        return http.get("_stats").json()["_all"]["primaries"]["store"]["size_in_bytes"]


def recalls(store, folder, name, texts):
    """Of the vector leg itself, as a search may embed other words than were typed."""
    ids, slices, vectors = [], [], []
    for writes in batches(open_store(folder, name, create=False)):
        for chunk, page, new in open_chunks(writes):
            ids.append(chunk)
            slices.append(page.metadata["slice"])
            vectors.append(new.vector)
    queries = np.array([load_embedder(ENGLISH_EMBEDDER).embed_query(text) for text in texts])
    cosines = queries @ np.array(vectors).T
    for only, some in ((None, cosines), (ONE_PERCENT, np.where(np.equal(slices, ONE_PERCENT["slice"]), cosines, -1))):
        own = partial(neighbours, store, dict(zip(texts, queries, strict=True)), only)
        true = ({ids[row] for row in np.argsort(-row)[:DEPTH]} for row in some)
        shares = (len(wanted.intersection(own(text))) / DEPTH for text, wanted in zip(texts, true, strict=True))
        print(f"recall, {'1% filter' if only else 'no filter'}: {fmean(shares):.3f}", flush=True)


def main():
    args = arguments(__doc__).parse_args()
    url = os.environ[f"TWOFOLD_TEST_{os.environ['TWOFOLD_STORE_ENGINES'].upper()}"]
    labelled, texts, name = read_questions(args.data / "scifact"), questions(args.data), kb_name(args.chunks)
    with twofold.open(args.store, "eval-scifact") as here, moved(args.store, url, "eval-scifact") as there:
        scores = (fmean(kb.evaluate(labelled, ["default"]).ndcg("default")) for kb in (there, here))
        print("scifact nDCG@10: {:.4f}, and {:.4f} in the folder".format(*scores), flush=True)
    before = settled_bytes(url)
    with moved(args.store, url, name) as kb:
        print(f"{(settled_bytes(url) - before) / args.chunks:.0f} bytes a chunk", flush=True)
        recalls(kb._store, args.store, name, texts)
        warm(kb, "light", texts)
        warm(kb, "light, 1% filter", texts, filter=ONE_PERCENT)


if __name__ == "__main__":
    main()
