import json
import signal
import socket
import subprocess
import sys
from contextlib import closing
from unittest.mock import Mock

import httpx
import pytest
from typer.testing import CliRunner

import twofold
from twofold.cli import app
from twofold.cli.serving import serve
from twofold.serve import workers
from twofold.serve.keys import Keys


def command(store, *arguments):
    return [sys.executable, "-m", "twofold", *arguments, "--store", str(store), "--json"]


def run(store, *arguments):
    return json.loads(subprocess.run(command(store, *arguments), capture_output=True, check=True).stdout)


def test_a_first_start_prints_a_signed_in_link_on_loopback_and_keys_can_be_managed(tmp_path):
    twofold.open(tmp_path, "help").close()
    with subprocess.Popen(command(tmp_path, "serve", "--port", "0"), stdout=subprocess.PIPE, text=True) as server:
        try:
            started = json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")
            assert started["url"].startswith("http://127.0.0.1:")
            assert started["link"] == f"{started['url']}#key={started['key']}"
            client = httpx.Client(base_url=started["url"], timeout=60, trust_env=False)
            made = run(tmp_path, "keys", "create", "--group", "hr")
            assert (made["kbs"], made["groups"], made["write"]) == (["help"], ["hr"], False)
            assert run(tmp_path, "keys", "revoke", started["key"])
            codes = [client.get("/api/kb", headers={"x-api-key": one["key"]}).status_code for one in (started, made)]
            assert codes == [401, 200]
            assert run(tmp_path, "keys", "list") == {"keys": [{k: v for k, v in made.items() if k != "key"}]}
        finally:
            server.send_signal(signal.SIGINT)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_first_start_puts_no_key_in_a_log(tmp_path, monkeypatch, capsys, is_terminal):
    twofold.open(tmp_path).close()
    monkeypatch.setattr(workers, "Supervisor", lambda make_app, listeners: Mock(run=lambda *_: listeners[0].close()))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    serve(port=0, workers=1, store=str(tmp_path))
    with closing(Keys(str(tmp_path), create=False)) as keys:
        assert ("#key=tf_" in capsys.readouterr().out, bool(keys.all())) == (is_terminal, is_terminal)


def test_a_public_key_is_made_listed_and_revoked_and_takes_no_more_rights(tmp_path):
    def keys(*words):
        return CliRunner().invoke(app, ["keys", *words, f"--store={tmp_path}"])

    site = "--origin=https://Docs.test/guide/"
    for refused in (["--public"], [site], ["--filter=a=b"], ["--public", "--origin=docs.test"]):
        assert isinstance(keys("create", *refused).exception, twofold.InvalidInput), refused
    for right in ("--write", "--group=hr", "--all-groups", "--all-kbs"):
        assert isinstance(keys("create", "--public", site, right).exception, twofold.InvalidInput), right
    made = json.loads(keys("create", "--public", site, "--filter=product=hub", "--json").stdout)
    assert (made["key"][:4], made["origins"], made["filter"]) == ("tfp_", ["https://docs.test"], {"product": ["hub"]})
    assert "public; knowledge bases: default; origins: https://docs.test; filter:" in keys("list").stdout
    keys("revoke", made["key"])
    assert "No keys" in keys("list").stdout


@pytest.mark.parametrize("scheme", ["postgresql", "opensearch"])
def test_a_store_that_is_down_is_named_without_its_password(scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}/help"
        ran = subprocess.run(command(f"{scheme}://me:hunter2@{place}", "serve"), capture_output=True, text=True)
    assert ran.returncode and place in ran.stdout + ran.stderr
    assert "hunter2" not in ran.stdout + ran.stderr


def test_a_public_key_is_made_and_listed_with_its_answers_a_day(tmp_path):
    def keys(*words):
        return CliRunner().invoke(app, ["keys", *words, f"--store={tmp_path}"])

    assert "answers for its tokens: 5 a day" in keys("create", "--answers=5").output
    assert keys("create", "--public", "--origin=https://docs.test", "--answers=0").exit_code != 0
    assert keys("create", "--public", "--origin=https://docs.test", "--answers=1500").exit_code == 0
    assert "answers: 1,500 a day" in " ".join(keys("list").stdout.split())
