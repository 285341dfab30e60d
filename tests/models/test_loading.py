import json
import os
import shutil
import subprocess
import sys
import threading
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from models.tiny import MODERNBERT, ROBERTA, Tiny

from twofold.errors import ModelError
from twofold.models.onnx import build, runtime
from twofold.models.onnx.files import locate
from twofold.models.onnx.local import LocalEmbedder, LocalReranker
from twofold.models.vectors import unit_rows


def vector(folder):
    return LocalEmbedder(locate(str(folder))).embed_query("a b c")


def test_a_model_that_another_program_left_partly_downloaded_is_completed_once(tmp_path, graphs, monkeypatch):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    for file in ("config.json", "tokenizer.json", "model.safetensors"):
        huggingface_hub.hf_hub_download(name, file)
    files = locate(name)
    assert (files.window, files.folder.is_relative_to(tmp_path)) == (256, True)
    monkeypatch.setattr(huggingface_hub, "HfApi", None)
    assert locate(name) == locate(name, files.revision) == files


def test_a_model_that_cannot_be_downloaded_says_what_to_do(tmp_path):
    script = "from twofold.models.onnx.files import locate; locate('sentence-transformers/all-MiniLM-L6-v2')"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "TWOFOLD_CACHE": str(tmp_path)}
    errors = subprocess.run([sys.executable, "-c", script], env=offline, capture_output=True, text=True).stderr
    assert "ModelError: Cannot download" in errors.splitlines()[-1]
    assert errors.endswith("give its folder.\n")


@pytest.mark.parametrize("name", ["config.json", "modules.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_model_file_is_a_model_error(tiny_folder, name):
    (tiny_folder / name).write_bytes((tiny_folder / name).read_bytes()[:30])
    with pytest.raises(ModelError, match="Download"):
        vector(tiny_folder)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match="not a model"):
        locate(str(tmp_path))


def test_an_unknown_pooling_is_refused(tiny_folder):
    (tiny_folder / "1_Pooling/config.json").write_text('{"pooling_mode_max_tokens": true}')
    with pytest.raises(ModelError, match="pools by"):
        vector(tiny_folder)


def test_an_onnx_file_that_leaves_out_a_dense_layer_is_refused(tiny_folder):
    (tiny_folder / "model.safetensors").rename(tiny_folder / "model.onnx")
    (tiny_folder / "modules.json").write_text(json.dumps([{"type": "models.Dense", "path": "2_Dense"}]))
    with pytest.raises(ModelError, match="Dense"):
        vector(tiny_folder)


def test_a_folder_s_revision_follows_its_content_and_not_its_place(tiny_folder, tmp_path):
    copy = shutil.copytree(tiny_folder, tmp_path / "copy")
    assert locate(str(copy)).revision == locate(str(tiny_folder)).revision
    (copy / "1_Pooling/config.json").write_text('{"pooling_mode": "cls"}')
    assert locate(str(copy)).revision != locate(str(tiny_folder)).revision
    assert not np.allclose(vector(tiny_folder), vector(copy), atol=0.01)


@pytest.mark.parametrize("share", [0, 1])
def test_a_rough_graph_is_kept_only_within_its_share_of_the_error(tmp_path, graphs, monkeypatch, share):
    monkeypatch.setattr(runtime, "_ROUGH_SHARE", share)
    model = Tiny()
    model.modernbert([0])
    vector(model.save(tmp_path / "model", MODERNBERT))
    [path] = graphs.rglob("*.onnx")
    assert (path.stem[:3], path.stem.endswith("rough")) == ("int", bool(share))


def test_a_cached_graph_is_not_built_again(tiny_folder, monkeypatch):
    expected = vector(tiny_folder)
    monkeypatch.delattr(build, "build")
    assert np.array_equal(vector(tiny_folder), expected)


@pytest.mark.parametrize("pattern", ["*.onnx", "*.weights", "*.npy"])
@pytest.mark.parametrize("damage", [lambda old: old[: len(old) // 2], lambda old: bytes(len(old))], ids=["cut", "zero"])
def test_a_damaged_graph_cache_is_built_again(tiny_folder, graphs, pattern, damage):
    expected = vector(tiny_folder)
    [path] = graphs.rglob(pattern)
    path.write_bytes(damaged := damage(path.read_bytes()))
    assert np.array_equal(vector(tiny_folder), expected)
    assert path.read_bytes() != damaged


def test_a_cache_that_cannot_be_written_names_the_setting(tiny_folder, graphs):
    graphs.parent.write_text("a file")
    with pytest.raises(ModelError, match="TWOFOLD_CACHE"):
        vector(tiny_folder)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_can_embed_after_its_parent_has(tiny_folder):
    script = """
import os, signal, sys
from twofold.models.onnx.local import load_embedder
embedder = load_embedder(sys.argv[1])
embedder.embed(["a"] * 64)
if os.fork() == 0:
    signal.alarm(20)
    os._exit(len(embedder.embed(["a"])) - 1)
sys.exit(os.wait()[1] != 0)
"""
    assert subprocess.run([sys.executable, "-c", script, tiny_folder]).returncode == 0


def test_the_reranker_gives_the_leading_scores_that_met_its_deadline(tmp_path, monkeypatch):
    model, released = Tiny(), threading.Event()
    reranker = LocalReranker(locate(model.save(tmp_path, ROBERTA | {"architectures": ["ForSequenceClassification"]})))

    def run(encoding, options):
        if "h" in encoding.tokens:
            released.wait()
        return [len(encoding)]

    monkeypatch.setattr(reranker, "_loaded", lambda: SimpleNamespace(run=run))
    try:
        assert reranker.score("a", ["b", "b b", "h", "b"], 1.0) == [5, 6]
    finally:
        released.set()
    assert reranker.score("a", ["h", "b b"], None) == [5, 6]


def test_an_embedder_s_rows_are_scaled_to_unit_length():
    np.testing.assert_allclose(unit_rows([[3, 4]], 1, 2), [[0.6, 0.8]], rtol=1e-6)


@pytest.mark.parametrize("rows", [[[0, 0]], [[1, np.nan]], [[1, np.inf]], [[1, 2, 3]], [1, 2], [[1, 2], [3, 4]]])
def test_rows_of_the_wrong_shape_or_without_a_direction_are_refused(rows):
    with pytest.raises(ModelError):
        unit_rows(rows, 1, 2)
