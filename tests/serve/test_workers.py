"""The real command, with its worker processes."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from remote.fake_server import WAIT, FakeServer

import twofold
from twofold.serve.keys import Keys
from twofold.serve.sync import seconds_in
from twofold.serve.workers import listen

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Workers are found through /proc.")

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        location /search/ {{ proxy_pass {server}; }}
        location /stripped/ {{ proxy_pass {server}/; }}
    }}
}}
"""


@pytest.fixture
def store(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/kilns.md").write_text("# Kilns\n\nFire the kiln slowly.")
    with FakeServer() as model:
        with twofold.open(tmp_path / "store", embedder=f"openai:m@{model.url}") as base:
            base.configure(language="en")
            base.index(tmp_path / "docs")
        yield str(tmp_path / "store")


@contextmanager
def command(store, *options):
    arguments = [sys.executable, "-m", "twofold", "serve", "--port=0", "--json", f"--store={store}", *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            started = json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")
            # Each request has a connection of its own, so they spread over the workers.
            headers = {"x-api-key": started["key"], "connection": "close"}
            yield server, httpx.Client(base_url=started["url"], headers=headers, timeout=60, trust_env=False)
        finally:
            server.terminate()


def key(store, **rights):
    with closing(Keys(store, create=False)) as keys:
        return {"x-api-key": keys.create("", None, **rights)[0]}


def children(server):
    return set(map(int, Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()))


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def eventually(condition):
    for _ in range(600):
        with suppress(httpx.ConnectError, OSError):
            if condition():
                return
        time.sleep(0.1)
    pytest.fail("It never happened.")


def test_workers_share_a_rate_and_a_revocation_and_a_dead_one_is_replaced(store):
    with command(store, "--workers=3", "--rate=0.01") as (server, http):
        assert [http.get("api/kb").status_code for _ in range(20)] == [200] + [429] * 19
        first = children(server)
        os.kill(victim := min(first), signal.SIGKILL)
        eventually(lambda: len(children(server) - first) == 1)
        assert len(first) == len(workers := children(server)) == 3
        assert {http.get("api/kb").status_code for _ in range(20)} == {429}
        with closing(Keys(store, create=False)) as keys:
            keys.revoke(http.headers["x-api-key"])
        assert {http.get("api/kb").status_code for _ in range(20)} == {401}

        server.terminate()
        assert (server.wait(30), any(map(is_running, workers))) == (0, False)
        [line] = server.stderr.read().splitlines()
        assert f"Worker {victim} ended" in line


def test_metrics_add_up_over_the_workers_and_outlive_one(store):
    def counted(series):
        lines = http.get("metrics", headers=manager).text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"twofold_{series} "))

    with command(store, "--workers=2") as (server, http):
        manager = key(store, groups=None, write=True)
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(lambda _: http.get("api/kb/default/search?q=kiln").is_success, range(40)))
        os.kill(min(children(server)), signal.SIGKILL)
        assert {counted('searches_total{channel="box",kb="default"}') for _ in range(6)} == {40}


def test_a_killed_parent_leaves_no_worker_and_frees_its_port(store):
    with command(store, "--workers=2") as (server, http):
        assert http.get("api/kb/default/search?q=kiln").json()["results"][0]["page"] == "docs/kilns.md"
        with pytest.raises(twofold.TwofoldError, match="Cannot listen"):
            listen("127.0.0.1", http.base_url.port, 2)
        workers = children(server)
        server.kill()
        eventually(lambda: not any(map(is_running, workers)))
        # A process shows as ended a moment before its last thread has let go of its sockets.
        eventually(lambda: socket.create_server(("127.0.0.1", http.base_url.port)).close() is None)


def test_endless_headers_are_refused_and_a_large_body_is_not(store):
    with command(store, "--workers=1") as (_, http):
        assert http.post("api/kb/default/search", content='{"q": "kiln"}' + " " * 1_000_000).status_code == 200
        with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=30) as connection:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nx: " + b"x" * 65_536)
            assert connection.recv(12) == b"HTTP/1.1 400"


def test_a_body_of_unclear_length_ends_its_connection_and_one_that_is_cut_short_logs_nothing(store):
    def statuses(request, then_hang_up=False):
        """Of all the replies until the server closes the connection."""
        with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=30) as connection:
            connection.sendall(request)
            if then_hang_up:
                connection.shutdown(socket.SHUT_WR)
            replies = b"".join(iter(lambda: connection.recv(65_536), b""))
        assert then_hang_up or b"connection: close" in replies.lower()
        return re.findall(rb"HTTP/1.1 (\d+)", replies)

    search, health = b"POST /api/kb/default/search HTTP/1.1\r\nhost: x\r\n", b"GET /healthz HTTP/1.1\r\nhost: x\r\n"
    two_lengths = b"content-length: 3\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n"
    with command(store, "--workers=1") as (server, http):
        assert statuses(search + two_lengths + health + b"\r\n") == [b"400"]
        assert statuses(health + two_lengths + health + b"\r\n") == [b"400"]
        assert statuses(search + b"expect: 100-continue\r\ncontent-length: 5000000\r\n\r\n") == [b"413"]
        assert statuses(search + b"content-length: 100\r\n\r\n{", then_hang_up=True) == []
        assert http.get("healthz").is_success
        server.terminate()
        assert server.stderr.read() == ""


def test_a_post_that_offers_http_2_keeps_its_body_and_logs_nothing(store):
    # Java's standard client and `curl --http2` send these headers to every http:// address.
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAMAAABkAAQAoAAAAAIAAAAA"}
    whole, in_chunks = b'{"q": "kiln"}', iter([b'{"q": ', b'"kiln"}'])
    with command(store, "--workers=1") as (server, http):
        for body in (whole, in_chunks):
            reply = http.post("api/kb/default/search", content=body, headers=offer)
            assert (reply.status_code, reply.json().get("query")) == (200, "kiln")
        server.terminate()
        assert server.stderr.read() == ""


def test_a_schedule_finds_new_pages_and_a_failure_shows_its_path_to_a_managing_key_only(store, tmp_path):
    with command(store, "--workers=2", "--sync=0.5s") as (_, http):
        (tmp_path / "docs/glaze.md").write_text("# Glaze\n\nDip the pot twice.")
        eventually(lambda: http.get("api/kb/default/pages/docs/glaze.md").is_success)
        (tmp_path / "docs").rename(tmp_path / "away")
        eventually(lambda: http.get("api/kb/default/status").json()["failed_sources"] == 1)
        for headers, is_told in [({}, False), (key(store, groups=None, write=True), True)]:
            status = http.get("api/kb/default/status", headers=headers)
            assert (status.json()["pages"], str(tmp_path) in status.text) == (2, is_told)


def test_an_interval_has_a_unit():
    assert list(map(seconds_in, ["90s", "15m", "1.5h", "1d"])) == [90, 900, 5400, 86_400]
    for bad in ("", "60", "0h", "-1h", "hourly"):
        with pytest.raises(twofold.InvalidInput):
            seconds_in(bad)


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed.")
def test_everything_answers_behind_nginx_at_a_sub_path(store, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with command(store, "--workers=1", "--root-path=/search") as (_, http):
        (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, server=str(http.base_url).rstrip("/")))
        nginx = subprocess.Popen(["nginx", "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"])
        try:
            eventually(lambda: http.get(f"http://127.0.0.1:{port}/search/healthz").is_success)
            for prefix in ("search", "stripped"):
                url = httpx.URL(f"http://127.0.0.1:{port}/{prefix}/")
                replies = [http.get(url.join(path)) for path in ("", "web/icon.svg", "api/kb/default/search?q=kiln")]
                ask = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
                replies += [http.post(url.join(path), json=ask) for path in ("mcp", "mcp/")]
                assert [reply.status_code for reply in replies] == [200] * 5
                assert http.get(url.join("api/kb/")).status_code == 404  # And no redirect out of the sub-path.
                [server] = http.get(url.join("openapi.json")).json()["servers"]
                assert url.join("openapi.json").join(server["url"]) == url
            # nginx would merge the slashes of this id, if it rewrote the path.
            page, writer = twofold.Page("https://x.test/a", "Otters."), key(store, groups=None, write=True)
            with twofold.connect(f"http://127.0.0.1:{port}/search", writer["x-api-key"]) as remote:
                remote.add(page)
                assert remote.page(page.id).id == page.id
                with FakeServer() as model, twofold.open(store) as base:
                    # The model never ends its reply, so a proxy that buffers would pass nothing on.
                    start = {"choices": [{"delta": {"content": "Fire it slowly [1]. Then"}}]}
                    model.answer = lambda body: (200, iter([f"data: {json.dumps(start)}\n\n", WAIT]))
                    base.configure(chat=f"openai:m@{model.url}")
                    with remote.ask_stream("Fire the kiln slowly") as stream:
                        assert next(stream).startswith("Fire it")
                        assert not model.hung_up.acquire(blocking=False)
                    assert model.hung_up.acquire(timeout=10)
        finally:
            nginx.terminate()
            nginx.wait(30)
