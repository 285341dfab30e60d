"""Runs a model's graph on ONNX Runtime: with no padding, and each run on one thread."""

import logging
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, when ONNX Runtime is imported.

import numpy as np
import onnxruntime as onnxruntime  # Others take it from here, with its telemetry off.
from filelock import FileLock
from tokenizers import Encoding

from twofold.errors import ModelError
from twofold.models.onnx.files import ModelFiles, cache_folder
from twofold.models.onnx.packing import packed_inputs, packed_shares, shares
from twofold.records import Vector

log = logging.getLogger(__name__)
onnxruntime.disable_telemetry_events()

# Raise this when a change to the builders makes cached graphs stale.
_GRAPH_VERSION = 5
# The most that a quantised graph's output may stray from float32, relative to its norm: a cosine of 0.99.
_LARGEST_ERROR = 0.14
# A rough graph saves little time, so it gets only this share of that error: a cosine of 0.998.
_ROUGH_SHARE = 0.45


class Session:
    def __init__(self, files: ModelFiles, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # Every run has another length.
        if files.is_built and files.config["model_type"] == "modernbert":  # It would find nothing, and take 20 ms.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED  # As built, which suits the cache.
        options.log_severity_level = 4  # Failures arrive as exceptions.
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._inputs = {node.name for node in self._session.get_inputs()}
        self._files = files
        self.packs = "positions" in self._inputs

    def run(self, encoding: Encoding, options: onnxruntime.RunOptions | None = None, skipped: int = 0) -> Vector:
        """A mean leaves out the first `skipped` tokens."""
        rows = self.run_packed([encoding], options, skipped)
        # A repository's own graph gives a row for each token.
        return np.asarray(rows[0] if self._files.pooling != "mean" else shares(len(rows), skipped) @ rows)

    def run_packed(
        self, encodings: Sequence[Encoding], options: onnxruntime.RunOptions | None = None, skipped: int = 0
    ) -> Vector:
        """The row that each sequence would get alone. Several need a graph that `packs`, and must be `SHORT`."""
        ids = np.array([[token for one in encodings for token in one.ids]], dtype=np.int64)
        lengths = tuple(map(len, encodings))
        feed = {"input_ids": ids} | packed_inputs(lengths, self._inputs)
        if "shares" in self._inputs:
            feed["shares"] = packed_shares(lengths, skipped)
        if "token_type_ids" in self._inputs:
            feed["token_type_ids"] = np.array([encodings[0].type_ids], dtype=np.int64)
        if "attention_mask" in self._inputs:
            feed["attention_mask"] = np.ones_like(ids)
        output: Vector = self._session.run(None, feed, options)[0][0]
        return np.atleast_2d(output)


def open_session(files: ModelFiles, is_reranker: bool, samples: list[Encoding]) -> Session:
    """The fastest graph that matches float32 on this CPU, as seen on `samples`."""
    if not files.is_built and files.onnx_file:
        if files.modules("Dense"):
            raise ModelError(f"{files.name} has a Dense layer that its ONNX file leaves out. Pick another model.")
        return Session(files, files.onnx_file)
    cache = cache_folder() / "graphs"
    folder = cache / f"{files.revision}-{'scorer' if is_reranker else files.pooling}-{_GRAPH_VERSION}"
    # A cache may travel to another CPU, or be damaged, so it is checked at every load.
    if session := _cached(files, folder, samples[0]):
        return session
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / f"{folder.name}.lock"):
            return _cached(files, folder, samples[0]) or _build(files, is_reranker, folder, samples)
    except OSError as error:
        raise ModelError(
            f"Cannot prepare {files.name} in {cache}: {error}. Set TWOFOLD_CACHE to a folder with room to write."
        ) from error


def is_close(outputs: Vector, expected: Vector, share: float = 1) -> bool:
    # A relative error means little for a logit near zero, so a logit's norm counts as at least 2.
    lengths = np.maximum(np.linalg.norm(expected, axis=-1), 2 if expected.shape[-1] == 1 else 0)
    return bool(np.all(np.linalg.norm(outputs - expected, axis=-1) <= share * _LARGEST_ERROR * lengths))


def _cached(files: ModelFiles, folder: Path, sample: Encoding) -> Session | None:
    try:
        expected = np.load(folder / "expected.npy")
        session = Session(files, next(folder.glob("*.onnx")))
        return session if is_close(session.run(sample), expected) else None
    except Exception:  # Missing or damaged, it is built again.
        return None


def _build(files: ModelFiles, is_reranker: bool, folder: Path, samples: list[Encoding]) -> Session:
    from twofold.models.onnx.build import build
    from twofold.models.onnx.graph import Graph, Precision

    log.info("Preparing %s for this CPU (once)", files.name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()

    def path_of(precision: Precision, rough: bool = False) -> Path:
        return folder / f"{precision}{'-rough' * rough}.onnx"

    def outputs(precision: Precision, rough: bool = False) -> Vector:
        graph, path = Graph(precision, rough=rough), path_of(precision, rough)
        graph.save(path, build(files, is_reranker, graph))
        session = Session(files, path)
        return np.array([session.run(sample) for sample in samples])

    expected = outputs("float32")
    quantised: list[Precision] = ["int7"] if _int8_saturates(folder) else ["int8", "int7"]
    forms = [(precision, False) for precision in quantised]
    if not is_reranker and files.config.get("hidden_activation") == "gelu":
        forms.insert(0, (quantised[0], True))
    close = (path_of(*form) for form in forms if is_close(outputs(*form), expected, _ROUGH_SHARE if form[1] else 1))
    chosen = next(close, path_of("float32"))
    for path in folder.iterdir():
        if path.stem != chosen.stem:
            path.unlink()
    np.save(folder / "expected.npy", expected[0])
    return Session(files, chosen)


def _int8_saturates(folder: Path) -> bool:
    """Whether this CPU overflows on the largest int8 products. The samples alone might not show it."""
    from twofold.models.onnx.graph import FLOAT, Graph

    graph, ones = Graph("int8"), np.ones((16, 16), dtype=np.float32)
    graph.save(folder / "probe.onnx", graph.linear(graph.input("x", 2, FLOAT), ones, None))
    probe = onnxruntime.InferenceSession(folder / "probe.onnx", providers=["CPUExecutionProvider"])
    return not np.allclose(probe.run(None, {"x": ones})[0], ones @ ones, rtol=0.01)
