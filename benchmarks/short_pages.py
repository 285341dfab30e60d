"""A corpus and an embedder for speed benchmarks, which need no model and work with any release of twofold.

The corpus is aws-docs cut into pages of 120 words. Each keeps its article's title, so many pages share a title, and
many begin or end in the middle of a table or a block of code. That is harder on a search than whole articles are.

uv run python benchmarks/short_pages.py DATA --chunks 20000 --cache FOLDER    # writes an export, and prints its path
"""

import argparse
import base64
import gzip
import json
import random
import re
import tempfile
import zlib
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

import twofold

WORDS_A_PAGE = 120
DIMENSION = 384
_PIECE = re.compile(rf"(?:\S+\s*){{1,{WORDS_A_PAGE}}}")
_LONG_WORD = re.compile(r"[a-z0-9]{4,}")
_WORD_VECTORS = np.random.default_rng(0).integers(-127, 128, (2**14, DIMENSION), dtype=np.int8)
# A trained model's vectors vary much more in some directions than in others, which a graph index depends on.
_SCALES = (np.arange(DIMENSION, dtype=np.float32) + 8) ** -0.5


def free_embedder(texts):
    """A fixed random projection of each text's words, so texts are near each other if they have words in common."""
    vectors = np.empty((len(texts), DIMENSION), np.float32)
    for row, text in enumerate(texts):
        words = set(_LONG_WORD.findall(text.lower())) or {""}
        slots = [zlib.crc32(word.encode()) % len(_WORD_VECTORS) for word in words]
        vectors[row] = _WORD_VECTORS[slots].sum(axis=0) * _SCALES
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


# twofold matches stored vectors to a function by its name, which must be the same when this file runs as a script.
free_embedder.__module__ = "short_pages"


def short_pages(data, whole_articles=False):
    """An endless series of pages, from articles in a fixed random order. It repeats after about 160,000 pages.

    A page's `slice` is one of 100 values, for a 1% filter.
    """
    lines = (data / "aws-docs" / "corpus.jsonl").read_bytes().splitlines()
    random.Random(0).shuffle(lines)
    numbers = count()
    for copy in count():
        for article in map(json.loads, lines):
            path = article["_id"].removesuffix(".md")
            texts = [article["text"]] if whole_articles else _PIECE.findall(article["text"])
            for part, text in enumerate(texts):
                page_id = f"{path}-copy{copy}-part{part}.md"
                yield twofold.Page(page_id, text, article["title"], metadata={"slice": next(numbers) % 100})


def prepared_export(data, chunks, cache, whole_articles=False):
    """The path of an export with about so many embedded chunks. It is made once, since importing is quicker."""
    export = Path(cache, f"{'articles' if whole_articles else 'short-pages'}-{chunks}.jsonl.gz")
    if not export.exists():
        export.parent.mkdir(parents=True, exist_ok=True)
        pages, chunks_a_page = short_pages(data, whole_articles), 8 if whole_articles else 1.5
        with tempfile.TemporaryDirectory() as scratch, twofold.open(scratch, embedder=free_embedder) as kb:
            # Some pages make several chunks, so each step adds fewer pages than there are chunks missing.
            while (missing := chunks - kb.counts()["chunks"]) > chunks // 100:
                kb.add(islice(pages, max(1, int(missing / chunks_a_page))))
            kb.export_to(export)
    return export


class ExportedChunk(NamedTuple):
    id: str
    title: str
    text: str
    vector: np.ndarray


def exported_chunks(export):
    """The chunks of an export, for loading the same text and vectors into another engine."""
    with gzip.open(export, "rt") as lines:
        for row in map(json.loads, islice(lines, 1, None)):
            page = row["page"]
            for position, chunk in enumerate(row["chunks"]):
                vector = np.frombuffer(base64.b64decode(chunk["vector"]), "<f4")
                yield ExportedChunk(f"{page['id']}#{position}", page["title"], chunk["chunk"]["text"], vector)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the unpacked data sets")
    parser.add_argument("--chunks", type=int, default=20_000)
    parser.add_argument("--cache", type=Path, default=".twofold", help="the folder that keeps the export")
    args = parser.parse_args()
    print(prepared_export(args.data, args.chunks, args.cache))


if __name__ == "__main__":
    main()
