"""A hub on loopback that stalls, trickles and recovers."""

import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
from fakes import WordEmbedder
from typer.testing import CliRunner

import twofold
from twofold.cli import app
from twofold.errors import ModelError
from twofold.models.onnx import download
from twofold.models.onnx.files import locate

COMMIT = "c" * 40
FILES = {"config.json": b'{"model_type": "bert"}', "tokenizer.json": b"{}", "model.safetensors": bytes(400_000)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        listing = {"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": name} for name in FILES]}
        body = FILES.get(self.path.rpartition("/")[2]) or json.dumps(listing).encode()
        if self.server.stalls_at in self.path:
            self.server.recovered.wait(100)
        with suppress(OSError):
            self.send_response(200)
            headers = {"content-length": len(body), "x-repo-commit": COMMIT, "etag": hashlib.sha256(body).hexdigest()}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for start in range(0, len(body) if self.command == "GET" else 0, 20_000):
                time.sleep(self.server.pause if start else 0)
                self.wfile.write(body[start : start + 20_000])

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, graphs, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.stalls_at, server.pause, server.recovered = "nowhere", 0, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
        file_url = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", file_url)
        assert huggingface_hub.hf_hub_url("a/b", "config.json").startswith(server.url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(download, "_downloads", {})
        yield server
        server.recovered.set()
        server.shutdown()


@pytest.mark.parametrize("place", ["/api/", "model.safetensors"])
def test_a_search_gives_up_on_a_silent_hub_once_and_gets_the_model_when_it_recovers(hub, monkeypatch, place):
    monkeypatch.setattr(download, "_STALL_SECONDS", 1.0)
    hub.stalls_at = place
    with pytest.raises(ModelError, match="not downloaded yet"):
        locate("a/b", fail_fast=True)
    monkeypatch.setattr(download, "wait", lambda *_: pytest.fail("it waited again"))
    if place == "/api/":
        with pytest.raises(ModelError):
            locate("a/b", fail_fast=True)
    hub.recovered.set()
    [running] = download._downloads.values()
    running.result.result(60)
    assert locate("a/b", fail_fast=True).revision == COMMIT


def test_a_download_that_failed_is_tried_again_behind_later_searches(hub, monkeypatch):
    monkeypatch.setattr(download, "_LISTING_SECONDS", (0.1,))
    hub.stalls_at = "/api/"
    with pytest.raises(ModelError, match="Cannot download"):
        locate("a/b")
    monkeypatch.setattr(download, "_LISTING_SECONDS", (60,))
    monkeypatch.setattr(download, "_STALL_SECONDS", 0)
    with pytest.raises(ModelError, match="not downloaded yet"):
        locate("a/b", fail_fast=True)
    hub.recovered.set()
    [running] = download._downloads.values()
    running.result.result(60)
    assert locate("a/b", fail_fast=True).is_complete


def test_a_search_waits_for_a_slow_download_that_moves(hub):
    hub.pause = download._STALL_SECONDS / 16  # 19 pauses are longer than the silence that is borne.
    assert (locate("a/b", fail_fast=True).folder / "model.safetensors").stat().st_size == 400_000


def test_search_in_a_folder_answers_by_keyword_while_the_hub_is_silent(hub, monkeypatch, tmp_path, write):
    docs, store = write({"kiln.md": "# Kilns\n\nFire the glaze slowly."}), tmp_path / "store"
    other = write({"pots.md": "# Pots\n\nDip each pot in the glaze."}, "other")
    with twofold.open(store, embedder=WordEmbedder("a/b")) as base:
        base.configure(language="en")
        base.index(docs, other)
    monkeypatch.setattr(download, "_STALL_SECONDS", 0.2)
    hub.stalls_at = "/api/"

    def search():
        ran = CliRunner().invoke(app, ["search", "glaze", "--in", str(docs), "--store", str(store), "--json"])
        assert ran.exit_code == 0, ran.exception
        found = json.loads(ran.stdout)
        assert ([hit["page"] for hit in found["results"]], found["degraded"]) == (["docs/kiln.md"], ["knn"])
        assert not any(one.result.done() for one in download._downloads.values())  # It did not sit the download out.
        return ran.stderr

    assert "refreshed" not in search()
    write({"kiln.md": "# Kilns\n\nCool the glaze overnight."})
    warned = search()
    assert "docs/: it could not be refreshed" in warned and "Up to date" not in warned
    with twofold.open(store, embedder=WordEmbedder("a/b")) as base:
        assert base.refresh(docs).updated == 1


def test_a_process_ends_while_its_download_hangs(hub, tmp_path):
    hub.stalls_at = "model.safetensors"
    script = "from twofold.models.onnx import download, files; download._STALL_SECONDS = 2\n"
    script += "files.locate('a/b', None, True)"
    env = os.environ | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "HF_HUB_DOWNLOAD_TIMEOUT": "100"}
    env |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_ETAG_TIMEOUT": "100", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    run = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, timeout=90)
    assert "not downloaded yet" in run.stderr
