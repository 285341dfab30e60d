"""Builds the large knowledge bases that the speed benchmarks search.

The text is aws-docs, repeated as often as needed. Each vector mixes two real ones of aws-docs-small.
A page's `slice` is one of 100 values, for a 1% filter. The pages of one slice are restricted to a group.

uv run python benchmarks/scale.py DATA --chunks 100000
"""

import argparse
import json
import time
import uuid
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

import twofold
from twofold.evaluate.datasets import read_corpus, read_questions
from twofold.ingest.indexer import Indexer
from twofold.models.registry import Models
from twofold.records import LISTED
from twofold.stores import open_store

ONE_PERCENT = {"slice": 7}
GROUPS, RESTRICTED_SLICE = ["staff"], 99


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of the unpacked data sets")
    parser.add_argument("--chunks", type=int, default=100_000)
    parser.add_argument("--store", default=".twofold")
    return parser


def kb_name(chunks):
    return f"scale-{chunks}"


def questions(data, site=None):
    """Those of aws-docs, or of one of DATA/sites."""
    if site:
        lines = (data / "sites" / site / "questions.jsonl").read_text(encoding="utf-8").splitlines()
        return [json.loads(line)["text"] for line in lines]
    return [one.text for one in read_questions(data / "aws-docs")]


def batches(store):
    generation, after = store.generation(), ""
    while writes := store.dump(generation, after, 500):
        yield writes
        after = writes[-1].stored.page.id


def stored_vectors(store):
    chunks = (new for writes in batches(store) for write in writes for new in write.chunks)
    return np.array([new.vector for new in chunks if new.vector is not None])


def open_chunks(writes):
    """The id, page and chunk of all that a search without groups may find."""
    shown = (write for write in writes if write.stored.standing == LISTED and not write.stored.page.groups)
    return [(f"{stored.page.id}#{at}", stored.page, new) for stored, chunks in shown for at, new in enumerate(chunks)]


def real_vectors(data, sources):
    """Kept in a file, so that they outlive the store that embedded them."""
    if not (kept := Path(sources, "real-vectors.npy")).exists():
        with twofold.open(sources, "eval-aws-docs-small") as kb:
            kb.add(read_corpus(data / "aws-docs-small"))
        np.save(kept, stored_vectors(open_store(sources, "eval-aws-docs-small", create=False)))
    return np.load(kept)


def chunked_text(data, sources):
    store = open_store(sources, "aws-docs-unembedded", create=True)
    Indexer(store, Models(None, None), twofold.Settings(), None).add(read_corpus(data / "aws-docs"))
    return store


def copies(text, real, chunks):
    """Batches of pages, until they hold `chunks`."""
    random, pages = np.random.default_rng(0), count()

    def mixed(new):
        vector = (share := random.uniform(0.5, 1)) * real[random.integers(len(real))]
        vector += (1 - share) * real[random.integers(len(real))]
        return new._replace(vector=vector / np.linalg.norm(vector))

    for copy in count():
        for writes in batches(text):
            batch = []
            for write in writes:
                page, part = write.stored.page, next(pages) % 100
                groups = GROUPS if part == RESTRICTED_SLICE else []
                page = replace(page, id=f"{copy}/{page.id}", metadata={"slice": part}, groups=groups)
                batch.append(type(write)(replace(write.stored, page=page), [*map(mixed, write.chunks[:chunks])]))
                if (chunks := chunks - len(write.chunks)) <= 0:
                    yield batch
                    return
            yield batch


def main():
    parser = arguments(__doc__)
    parser.add_argument("--sources", default=".twofold", help="the folder that keeps the chunked text and real vectors")
    args = parser.parse_args()
    real, text = real_vectors(args.data, args.sources), chunked_text(args.data, args.sources)
    store, started = open_store(args.store, kb_name(args.chunks), create=True), time.perf_counter()
    generation = store.begin_generation(replace(text.generation(), id=uuid.uuid4().hex))
    store.activate(generation, store.generation())
    for batch in copies(text, real, args.chunks):
        store.put_pages(generation, batch)
    with twofold.open(args.store, kb_name(args.chunks)) as kb:
        kb.add([])  # Finishes the indexes, and calibrates.
        print(f"{kb.counts()} in {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()
