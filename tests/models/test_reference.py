"""Real models against the output of sentence-transformers. They are downloaded on first use."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from twofold.errors import ModelError
from twofold.models.onnx import runtime
from twofold.models.onnx.build import build
from twofold.models.onnx.files import ModelFiles, locate
from twofold.models.onnx.graph import Graph
from twofold.models.onnx.local import LocalEmbedder, LocalReranker, load_embedder, load_reranker

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_bytes())
TEXTS, VECTORS, RERANK = REFERENCE["texts"], REFERENCE["embeddings"], REFERENCE["rerank"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def no_prompts(monkeypatch):
    monkeypatch.setattr(ModelFiles, "prompts", ("", ""))


@pytest.fixture
def unquantised(tmp_path, monkeypatch):
    def open_session(files, scorer, samples):
        graph = Graph("float32")
        graph.save(tmp_path / "float32.onnx", build(files, scorer, graph))
        return runtime.Session(files, tmp_path / "float32.onnx")

    monkeypatch.setattr(runtime, "open_session", open_session)
    yield
    (tmp_path / "float32.weights").unlink()


@pytest.mark.parametrize("name", VECTORS)
def test_float32_vectors_equal_the_reference(no_prompts, unquantised, name):
    assert locate(name).window == REFERENCE["max_tokens"][name]
    np.testing.assert_allclose(LocalEmbedder(locate(name)).embed(TEXTS), VECTORS[name], atol=5e-5)


@pytest.mark.parametrize("name", VECTORS)
def test_tuned_vectors_are_close_to_the_reference(no_prompts, name):
    assert (LocalEmbedder(locate(name)).embed(TEXTS) * VECTORS[name]).sum(axis=1).min() > 0.985


def test_float32_logits_equal_the_reference(unquantised):
    logits = LocalReranker(locate(RERANK["model"])).score(RERANK["query"], TEXTS, None)
    assert logits == pytest.approx(RERANK["logits"], abs=1e-3)


def test_tuned_logits_are_close_to_the_reference():
    logits = load_reranker(RERANK["model"]).score(RERANK["query"], TEXTS, None)
    assert logits == pytest.approx(RERANK["logits"], abs=0.4)


def test_a_repository_s_own_onnx_file_gives_the_same_vectors():
    # That repository states a longer window, so the long text is left out.
    vectors = load_embedder("Xenova/all-MiniLM-L6-v2").embed(TEXTS[:3])
    np.testing.assert_allclose(vectors, VECTORS[MINILM][:3], atol=5e-5)


def test_e5_gets_its_prompts_and_a_window_that_leaves_room_for_them():
    files = locate("intfloat/e5-small-v2")
    assert files.prompts == ("query: ", "passage: ")
    assert LocalEmbedder(files).window == 512 - 2 - 2


def test_an_embedder_is_refused_as_a_reranker():
    with pytest.raises(ModelError, match="not a cross-encoder"):
        load_reranker(MINILM)


def test_cached_models_run_without_a_connection_and_without_torch():
    load_embedder(MINILM).load()
    load_reranker(RERANK["model"]).load()
    script = f"""
import os, sys
seen = []
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo") or (event == "import" and arguments[0] == "torch"):
        seen.append(arguments)
        raise OSError(event)
sys.addaudithook(watch)
from twofold.models.onnx.local import load_embedder, load_reranker
load_embedder({MINILM!r}).embed(["a"])
load_reranker({RERANK["model"]!r}).score("a", ["b"], None)
print(seen, os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[] 1"
