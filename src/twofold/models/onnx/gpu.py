"""Runs the local models' float32 graphs on a GPU, in padded batches. A query is still embedded on the CPU."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Encoding

from twofold.batches import in_batches
from twofold.errors import ModelError
from twofold.models import Embedder, Reranker
from twofold.models.onnx.files import ModelFiles
from twofold.models.onnx.local import LocalEmbedder, LocalReranker, relevance
from twofold.models.onnx.packing import shares
from twofold.models.onnx.runtime import Session, is_close, onnxruntime
from twofold.records import Vector

_PROVIDER = "CUDAExecutionProvider"
# Attention's memory grows with a batch's rows times its length squared. This is 64 passages of 512 tokens.
_BATCH_AREA = 64 * 512 * 512
_ADVICE = "or go back to the CPU with `twofold config device=cpu`."


def require_gpu() -> None:
    if _PROVIDER not in onnxruntime.get_available_providers():
        raise ModelError(
            "device is cuda, but this ONNX Runtime has no CUDA provider. Replace onnxruntime with onnxruntime-gpu, "
            f"{_ADVICE}"
        )


class _Batches:
    def __init__(self, files: ModelFiles, is_reranker: bool, on_cpu: Session, samples: list[Encoding]) -> None:
        require_gpu()
        self._files = files
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            self._session = onnxruntime.InferenceSession(self._graph(is_reranker, Path(folder)), providers=[_PROVIDER])
        # ONNX Runtime falls back to the CPU with only a warning.
        if _PROVIDER not in self._session.get_providers():
            raise ModelError(f"device is cuda, but no GPU could be started. Check its driver and CUDA, {_ADVICE}")
        if not is_close(np.array([on_cpu.run(sample) for sample in samples]), self._run(samples)):
            raise ModelError(f"{files.name} gives other results on this GPU than on the CPU. Update CUDA, {_ADVICE}")

    def _graph(self, is_reranker: bool, folder: Path) -> Path:
        from twofold.models.onnx.build import build
        from twofold.models.onnx.graph import Graph

        if not self._files.is_built and self._files.onnx_file:
            return self._files.onnx_file
        graph = Graph("float32", padded=True)
        graph.save(folder / "padded.onnx", build(self._files, is_reranker, graph))
        return folder / "padded.onnx"

    def run(self, encodings: Sequence[Encoding], skipped: int = 0) -> Iterator[Vector]:
        """A batch of rows at a time."""
        size = max(_BATCH_AREA // max(map(len, encodings), default=1) ** 2, 1)
        return (self._run(batch, skipped) for batch in in_batches(encodings, size))

    def _run(self, encodings: Sequence[Encoding], skipped: int = 0) -> Vector:
        padded = np.zeros((3, len(encodings), max(map(len, encodings))), dtype=np.int64)
        weights = np.zeros((len(encodings), 1, padded.shape[2]), dtype=np.float32)
        for row, one in enumerate(encodings):
            weights[row, 0, : len(one)] = shares(len(one), skipped)
            padded[:, row, : len(one)] = one.ids, one.type_ids, one.attention_mask
        given = dict(zip(("input_ids", "token_type_ids", "attention_mask"), padded, strict=True)) | {"shares": weights}
        output: Vector = self._session.run(None, {one.name: given[one.name] for one in self._session.get_inputs()})[0]
        if output.ndim == 2:
            return output
        if output.shape[1] == 1 or self._files.pooling == "cls":
            return output[:, 0]
        return np.asarray(weights @ output)[:, 0]


class _GpuEmbedder(LocalEmbedder):
    def __init__(self, model: LocalEmbedder) -> None:
        super().__init__(model.files, model.options, model.recipe, model.revision)
        self._batches = _Batches(self.files, False, self._loaded(), self._samples())

    def embed(self, passages: Sequence[str]) -> Vector:
        prompt = self.recipe.passage_prompt
        encodings = [self._encode(prompt + one) for one in passages]
        rows = np.concatenate(list(self._batches.run(encodings, self._unpooled(prompt))))
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


class _GpuReranker(LocalReranker):
    def __init__(self, files: ModelFiles) -> None:
        super().__init__(files)
        self._batches = _Batches(files, True, self._loaded(), self._samples())

    def score(self, query: str, passages: Sequence[str], seconds: float | None) -> list[float]:
        start, scores = time.perf_counter(), list[float]()
        for batch in self._batches.run([self._encode(query, passage) for passage in passages]):
            scores += map(relevance, batch)
            if seconds is not None and time.perf_counter() - start > seconds:
                break
        return scores


def on_gpu(model: Embedder | Reranker) -> Embedder | Reranker:
    if not isinstance(model, LocalEmbedder | LocalReranker):
        return model
    require_gpu()
    return _moved(model)


@cache
def _moved(model: LocalEmbedder | LocalReranker) -> Embedder | Reranker:
    return _GpuReranker(model.files) if isinstance(model, LocalReranker) else _GpuEmbedder(model)
