"""Builds the large knowledge bases that the speed benchmarks search.

The text is aws-docs, as whole articles or as short pages (see short_pages.py). It is chunked once, kept in the folder
`--sources`, and repeated as often as needed. No text is embedded by a model:

- With `--vectors real`, each vector mixes two that the default model made, and does not belong to its text. They come
  from the store `--sample`, or else from embedding aws-docs-small once.
- With `--vectors free`, they come from `free_embedder`. A repeated chunk mixes its vector with another chunk's.

A page's `slice` is one of 100 values, for a 1% filter. The pages of one slice are restricted to a group.

uv run python benchmarks/scale.py DATA --chunks 100000
uv run python benchmarks/scale.py DATA --chunks 100000 --corpus short-pages --vectors free --store SHORT_PAGES
"""

import argparse
import json
import re
import time
import uuid
from dataclasses import replace
from functools import cache
from itertools import count, islice
from pathlib import Path

import numpy as np
from short_pages import free_embedder, short_pages

import twofold
from twofold.evaluate.datasets import read_corpus, read_questions
from twofold.models.onnx.local import load_embedder
from twofold.models.registry import ENGLISH_EMBEDDER
from twofold.records import LISTED
from twofold.stores import open_shared, open_store

ONE_PERCENT = {"slice": 7}
GROUPS, RESTRICTED_SLICE = ["staff"], 99
# Each corpus has at least so many chunks before it repeats.
MOST_DISTINCT = 100_000
# A page that starts in the middle of a code block may seem to state its groups, and would be refused.
_GROUPS_FIELD = re.compile(r"""^\W*groups?["'\s]*[:=]""", re.IGNORECASE | re.MULTILINE)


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
    return [
        (f"{stored.page.id}#{at}", stored.page, new) for stored, chunks, _ in shown for at, new in enumerate(chunks)
    ]


def real_vectors(data, sources, sample):
    """Vectors that the default model made. They are kept in a file, so that they outlive their store."""
    kept = Path(sources, "real-vectors.npy")
    if not kept.exists():
        if sample is None:
            sample = sources
            with twofold.open(sample, "eval-aws-docs-small") as kb:
                kb.add(read_corpus(data / "aws-docs-small"))
        stores = [open_store(sample, name, create=False) for name in open_shared(sample, create=False).kbs()]
        embedded = [store for store in stores if store.generation() and store.generation().embedder == ENGLISH_EMBEDDER]
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.save(kept, [vector for store in embedded for vector in stored_vectors(store)])
    return np.load(kept)


class SampledEmbedder:
    """The default model, at no cost: passages get vectors from a sample, and each query is embedded only once."""

    as_stored = None  # The model's own method would hand back the model itself.

    def __init__(self, sample=None):
        self._model, self._sample, self._random = load_embedder(ENGLISH_EMBEDDER), sample, np.random.default_rng(0)
        self.embed_query = cache(self._model.embed_query)

    def embed(self, passages):
        return self._sample[self._random.integers(len(self._sample), size=len(passages))]

    def __getattr__(self, name):
        return getattr(self._model, name)


def open_with_free_embedder(folder, name):
    """A knowledge base that this script built, and the function that gives a query's vector."""
    if open_store(folder, name, create=False).generation().embedder == ENGLISH_EMBEDDER:
        embedder = SampledEmbedder()
        return twofold.open(folder, name, embedder=embedder), embedder.embed_query
    return twofold.open(folder, name, embedder=free_embedder), lambda text: free_embedder([text])[0]


def chunked_text(args, embedder):
    """A knowledge base of about `args.distinct` chunks, which a later run reuses."""
    name, is_whole = f"text-{args.corpus}-{args.vectors}-{args.distinct}", args.corpus == "articles"
    with twofold.open(args.sources, name, embedder=embedder) as kb:
        kb.add([])  # If an older twofold chunked the text, this chunks it again before it is repeated.
        accepted = (page for page in short_pages(args.data, is_whole) if not _GROUPS_FIELD.search(page.text))
        pages = islice(accepted, kb.counts()["pages"], None)
        while (missing := args.distinct - kb.counts()["chunks"]) > args.distinct // 100:
            kb.add(islice(pages, max(1, int(missing / (8 if is_whole else 1.5)))))
    return open_store(args.sources, name, create=False)


def repeated(text, chunks, sample, keeps_vectors):
    """Batches of the pages of `text`, until they hold `chunks`. Vectors are mixed with those of `sample`."""
    random, page_numbers = np.random.default_rng(0), count()

    def mixed(new):
        first, second = sample[random.integers(len(sample), size=2)]
        share = random.uniform(0.5, 1)
        vector = share * (new.vector if keeps_vectors else first) + (1 - share) * second
        return new._replace(vector=vector / np.linalg.norm(vector))

    for copy in count():
        for writes in batches(text):
            batch = []
            for write in writes:
                page, part = write.stored.page, next(page_numbers) % 100
                groups = GROUPS if part == RESTRICTED_SLICE else []
                page = replace(page, id=f"copy{copy}/{page.id}", metadata={"slice": part}, groups=groups)
                new_chunks = write.chunks[:chunks]
                if copy or not keeps_vectors:
                    new_chunks = [mixed(new) for new in new_chunks]
                batch.append(write._replace(stored=replace(write.stored, page=page), chunks=new_chunks))
                chunks -= len(new_chunks)
                if not chunks:
                    yield batch
                    return
            yield batch


def main():
    parser = arguments(__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("--corpus", choices=["articles", "short-pages"], default="articles")
    parser.add_argument("--vectors", choices=["real", "free"], default="real")
    parser.add_argument("--sample", help="a store with vectors of the default model, for --vectors real")
    parser.add_argument("--distinct", type=int, default=MOST_DISTINCT, help="the number of chunks before they repeat")
    parser.add_argument("--sources", default=".twofold", help="the folder that keeps the chunked text and real vectors")
    args = parser.parse_args()
    args.distinct, is_free = min(args.distinct, args.chunks), args.vectors == "free"
    real = None if is_free else real_vectors(args.data, args.sources, args.sample)
    embedder = free_embedder if is_free else SampledEmbedder(real)
    text = chunked_text(args, embedder)
    print(f"The text is chunked, after {time.process_time():.0f} s of CPU", flush=True)
    store = open_store(args.store, kb_name(args.chunks), create=True)
    generation = store.begin_generation(replace(text.generation(), id=uuid.uuid4().hex))
    store.activate(generation, store.generation())
    for batch in repeated(text, args.chunks, stored_vectors(text) if is_free else real, keeps_vectors=is_free):
        store.put_pages(generation, batch)
    with twofold.open(args.store, kb_name(args.chunks), embedder=embedder) as kb:
        kb.add([])  # Finishes the indexes, and calibrates.
        print(f"{kb.counts()}, after {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
