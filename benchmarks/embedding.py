"""Embedding speed beside fastembed, on the same model, passages and cores.

uv run --group peers python benchmarks/embedding.py DATA/scifact
"""

import argparse
import json
import statistics
import time
from itertools import islice
from pathlib import Path

import numpy as np

from twofold.models.cores import usable_cores
from twofold.models.local import load_embedder

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"


def fastembed_model():
    """fastembed on the float32 export of the model, reading the same 256 tokens as twofold."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(ONNX_EXPORT, PoolingType.MEAN, True, ModelSource(hf=ONNX_EXPORT), 384)
    peer = TextEmbedding(ONNX_EXPORT, threads=usable_cores())
    peer.model.tokenizer.enable_truncation(256)
    return peer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="a BEIR folder")
    parser.add_argument("--passages", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with (args.dataset / "corpus.jsonl").open(encoding="utf-8") as lines:
        passages = [json.loads(line)["text"] for line in islice(lines, args.passages)]

    ours = load_embedder(MODEL)
    ours.load()  # First, as it turns ONNX Runtime's telemetry off.
    peer = fastembed_model()
    engines = {
        "twofold": ours.embed,
        "fastembed": lambda texts: np.array(list(peer.embed(texts))),
        "fastembed, batches of 8": lambda texts: np.array(list(peer.embed(texts, batch_size=8))),
    }
    seconds, vectors = {name: [] for name in engines}, {}
    for _ in range(args.rounds):
        for name, embed in engines.items():
            start = time.perf_counter()
            vectors[name] = embed(passages)
            seconds[name].append(time.perf_counter() - start)
    speeds = {name: len(passages) / statistics.median(times) for name, times in seconds.items()}
    for name, speed in speeds.items():
        print(f"{name:24} {speed:6.1f} passages/s   twofold is {speeds['twofold'] / speed:.2f}x")
    print(f"lowest cosine between the two: {(vectors['twofold'] * vectors['fastembed']).sum(axis=1).min():.4f}")


if __name__ == "__main__":
    main()
