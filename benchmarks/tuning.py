"""The default models' tuned graphs beside plain ones, on the same passages and cores.

Also the rerank deadline, and the embedder's share of an indexing run.

uv run python benchmarks/tuning.py DATA
"""

import argparse
import statistics
import tempfile
import time
from copy import copy
from pathlib import Path

import numpy as np
from embedding import passages_of
from plain_graph import build_plain

import twofold
from twofold.evaluate.datasets import read_corpus, read_questions
from twofold.models.onnx.build import build
from twofold.models.onnx.graph import Graph
from twofold.models.onnx.local import load_embedder, load_reranker
from twofold.models.onnx.runtime import Session
from twofold.models.registry import ENGLISH_EMBEDDER, ENGLISH_RERANKER
from twofold.settings import Settings

CANDIDATES = 50


def running(model, path):
    """The same model and threads, on another graph."""
    other = copy(model)
    other._session = Session(model.files, path)
    return other


def in_float32(model, scorer, path):
    graph = Graph("float32")
    graph.save(path, build(model.files, scorer, graph))
    return running(model, path)


def race(unit, runs, batches):
    seconds = dict.fromkeys(runs, 0.0)
    for batch in batches:
        for name, run in runs.items():
            started = time.perf_counter()
            run(batch)
            seconds[name] += time.perf_counter() - started
    count, (ours, *_) = sum(map(len, batches)), seconds.values()
    for name, taken in seconds.items():
        print(f"  {name:12} {count / taken:6.1f} {unit}/s   twofold is {taken / ours:.2f}x")


def print_cosines(tuned, passages, folder):
    cosines = (tuned.embed(passages) * in_float32(tuned, False, folder / "embedder.onnx").embed(passages)).sum(axis=1)
    print(f"embedder, {np.mean(tuned.count_tokens(passages)):.0f} tokens a passage")
    print(f"  cosine to float32: mean {cosines.mean():.4f}, lowest {cosines.min():.4f}")


def embedder(passages, folder):
    tuned = load_embedder(ENGLISH_EMBEDDER)
    build_plain(tuned.files, folder / "plain.onnx")
    plain = running(tuned, folder / "plain.onnx")
    print_cosines(tuned, passages[::4], folder)
    batches = [sorted(passages[at : at + 32], key=len, reverse=True) for at in range(0, len(passages), 32)]
    race("passages", {"twofold": tuned.embed, "plain int8": plain.embed}, batches)


def reranker(passages, questions, folder):
    tuned, settings = load_reranker(ENGLISH_RERANKER), Settings()
    tuned.load()
    exact = in_float32(tuned, True, folder / "reranker.onnx")
    windows = [" ".join(passage.split()[: settings.rerank_words]) for passage in passages]
    windows = [window for window in windows if len(tuned._encode(questions[0], window)) <= 160][:CANDIDATES]
    print(f"cross-encoder, {np.mean([len(tuned._encode(questions[0], one)) for one in windows]):.0f} tokens a pair")
    models = {"twofold": tuned, "float32": exact}
    runs = {name: lambda some, m=model: m.score(questions[0], some, None) for name, model in models.items()}
    race("pairs", runs, [windows] * 5)
    times, scored = [], []
    for question in questions:
        started = time.perf_counter()
        scored.append(len(tuned.score(question, windows, settings.rerank_deadline_ms / 1000)))
        times.append(1000 * (time.perf_counter() - started))
    slowest = statistics.quantiles(times, n=100, method="inclusive")[-1]
    print(f"  within the deadline: {statistics.median(scored):.0f} of {len(windows)}, and p99 is {slowest:.0f} ms")


def indexing(pages, folder):
    model, inside = copy(load_embedder(ENGLISH_EMBEDDER)), []

    def embed(passages, plain=model.embed):
        started = time.perf_counter()
        vectors = plain(passages)
        inside.append(time.perf_counter() - started)
        return vectors

    model.as_stored = None  # That method would hand back the untimed model.
    model.embed, started = embed, time.perf_counter()
    with twofold.open(folder / "store", embedder=model) as kb:
        chunks = kb.add(pages).embedded
    taken = time.perf_counter() - started
    print(f"indexing {chunks} chunks: {taken:.0f} s, of which {1 - sum(inside) / taken:.1%} is not embedding")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the unpacked data sets")
    data = parser.parse_args().data / "aws-docs"
    passages = passages_of(data, 256, load_embedder(ENGLISH_EMBEDDER))
    with tempfile.TemporaryDirectory() as folder:
        embedder(passages, Path(folder))
        reranker(passages, [one.text for one in read_questions(data)], Path(folder))
        indexing(read_corpus(data)[::100], Path(folder))


if __name__ == "__main__":
    main()
