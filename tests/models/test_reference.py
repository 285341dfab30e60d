"""Real models against the output of sentence-transformers. They are downloaded on first use."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from twofold.errors import ModelError
from twofold.models.onnx import runtime, samples
from twofold.models.onnx.build import build
from twofold.models.onnx.files import locate
from twofold.models.onnx.graph import Graph
from twofold.models.onnx.local import LocalEmbedder, LocalReranker, load_embedder, load_reranker
from twofold.models.onnx.packing import SHORT
from twofold.models.registry import ENGLISH_EMBEDDER

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_bytes())
TEXTS, VECTORS, RERANK = REFERENCE["texts"], REFERENCE["embeddings"], REFERENCE["rerank"]
RECIPES = json.loads(Path(__file__).with_name("recipes.json").read_bytes())
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def unprompted(name):
    return LocalEmbedder(locate(name), "#query_prompt=&passage_prompt=")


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
def test_float32_vectors_equal_the_reference(unquantised, name):
    assert locate(name).window == REFERENCE["max_tokens"][name]
    np.testing.assert_allclose(unprompted(name).embed(TEXTS), VECTORS[name], atol=5e-5)


@pytest.mark.parametrize("name", VECTORS)
def test_tuned_vectors_are_close_to_the_reference(name):
    assert (unprompted(name).embed(TEXTS) * VECTORS[name]).sum(axis=1).min() > 0.985


def test_float32_logits_equal_the_reference(unquantised):
    logits = LocalReranker(locate(RERANK["model"])).score(RERANK["query"], TEXTS, None)
    assert logits == pytest.approx(RERANK["logits"], abs=1e-3)


def test_tuned_logits_are_close_to_the_reference():
    logits = load_reranker(RERANK["model"]).score(RERANK["query"], TEXTS, None)
    assert logits == pytest.approx(RERANK["logits"], abs=0.4)


def test_a_repository_s_own_onnx_file_gives_the_same_vectors():
    # That repository states a longer window, so the long text is left out.
    vectors = load_embedder("Xenova/all-MiniLM-L6-v2#pooling=mean").embed(TEXTS[:3])
    np.testing.assert_allclose(vectors, VECTORS[MINILM][:3], atol=5e-5)


def test_e5_gets_its_prompts_and_a_window_that_leaves_room_for_them():
    embedder = load_embedder("intfloat/e5-small-v2")
    assert (embedder.recipe.query_prompt, embedder.recipe.passage_prompt) == ("query: ", "passage: ")
    assert embedder.window == 512 - 2 - 2


@pytest.mark.parametrize("case", RECIPES["cases"].values(), ids=RECIPES["cases"])
def test_a_folder_is_run_as_sentence_transformers_runs_it(tmp_path, unquantised, case):
    folder = shutil.copytree(locate(case["model"]).folder, tmp_path / "ours", ignore=shutil.ignore_patterns("*.md"))
    for name, content in case["files"].items():
        (folder / name).write_text(json.dumps(content))
    embedder = LocalEmbedder(locate(str(folder)))
    np.testing.assert_allclose(embedder.embed_query(RECIPES["text"])[:16], case["query"], atol=5e-5)
    np.testing.assert_allclose(embedder.embed([RECIPES["text"]])[0, :16], case["passage"], atol=5e-5)
    shutil.rmtree(folder)


def test_the_default_embedder_gives_a_query_the_same_vector_in_any_batch():
    embedder = load_embedder(ENGLISH_EMBEDDER)
    session = embedder._loaded()
    queries = [embedder._encode(text, SHORT - 2) for text in ["", "CORS", *TEXTS]]
    assert max(map(len, queries)) == SHORT
    np.testing.assert_allclose(session.run_packed(queries), [session.run(one) for one in queries], atol=1e-5)


def test_the_default_embedder_stays_close_to_float32_on_long_passages(request):
    tuned, text = load_embedder(ENGLISH_EMBEDDER), Path(__file__).with_name("tiny.py").read_text()
    passages = [text[:300], text[:1000], text[2000:3500], " ".join(samples.PASSAGES[::-1])]
    vectors = tuned.embed(passages)
    request.getfixturevalue("unquantised")
    # The bound allows for the 7-bit weights of a processor without VNNI, which give 0.9979.
    assert (LocalEmbedder(locate(ENGLISH_EMBEDDER)).embed(passages) * vectors).sum(axis=1).min() > 0.997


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
