import asyncio
import json
import socket
import subprocess
import sys
import traceback
from dataclasses import replace
from datetime import date

import httpx
import pytest

import twofold
from twofold import Forbidden, InvalidInput, NotFound, Page, TwofoldError

KEY = "not-a-real-key"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waited = []
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("twofold.client.connection.sleep", waited.append)
    return waited


@pytest.fixture
def scripted(monkeypatch):
    """A client that gets the given replies in turn, and the list of the requests that it makes."""

    def connect(*replies, url="http://127.0.0.1"):
        requests = []

        def handle(self, request):
            requests.append(request)
            return replies[len(requests) - 1]

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)
        return twofold.connect(url, KEY), requests

    return connect


def test_the_client_returns_what_the_library_does(served):
    with twofold.connect(served.url, served.key()) as remote, twofold.open(served.store) as local:
        options = {"snippets": True, "explain": True, "mode": "keyword"}
        theirs, ours = remote.search("bank charge", **options), local.search("bank charge", **options)
        assert theirs.results[0].snippet.highlights and isinstance(theirs.stages[0], twofold.Stage)
        assert replace(theirs, ms=0, stages=[]) == replace(ours, ms=0, stages=[])
        assert remote.context("ERR-4021", 200) == local.context("ERR-4021", 200)
        assert remote.page("billing/cards") == local.page("billing/cards")
        assert remote.status().items() >= local.counts().items()
        assert [hit.page for hit in asyncio.run(remote.asearch("bank", filter={"team": "x"})).results] == [
            "billing/cards"
        ]
    with pytest.raises(TwofoldError, match="closed"):
        remote.status()


def test_awkward_page_ids_round_trip(served):
    ids = ["a/b.md", "/a//b/", ".", "..", "../status", "a#b", "a?wait=no", "100%", "a%2Fb", "ü +ß", "https://x.test/?a"]
    pages = [Page(name, f"# Note\n\nThe id is {name}.", metadata={"on": date(2024, 5, 1)}) for name in ids]
    with twofold.connect(served.url, served.key(write=True)) as kb, twofold.open(served.store) as local:
        assert kb.add(pages, wait=False).added == len(ids)
        assert set(ids) <= set(local.page_ids())
        assert [kb.page(name).text for name in ids] == [page.text for page in pages]
        report = kb.add([pages[0], replace(pages[1], text="# Other\n\nNew words.")])
        assert (report.added, report.updated, report.unchanged) == (0, 1, 1)
        assert kb.delete(ids, "never-there") == len(ids)
        assert kb.page(ids[0]) is None


def test_groups_narrow_a_key_and_an_edit_keeps_them(served):
    with twofold.connect(served.url, served.key(groups=["hr"], write=True)) as kb:
        assert kb.search("HR-5512").results[0].page == kb.page("pay", groups="hr").id == "pay"
        kb.add(Page("pay", "# Salary bands\n\nGrade HR-5512 is paid the most."))
        for nobody in (None, []):
            assert kb.search("HR-5512", groups=nobody).unknown_literals == ["HR-5512"]
            assert kb.page("pay", groups=nobody) is None
        with pytest.raises(Forbidden):
            kb.search("HR-5512", groups="board")


def test_refusals_raise_the_librarys_errors(served, waits):
    with (
        twofold.connect(served.url, served.key()) as kb,
        twofold.connect(served.url, served.key(write=True), "internal") as elsewhere,
        twofold.connect(served.url, KEY) as stranger,
    ):
        for error, message, call in [
            (InvalidInput, "size", lambda: kb.search("keys", 101)),
            (InvalidInput, "JSON", lambda: kb.search("keys", filter={"team": object()})),
            (InvalidInput, "groups", lambda: kb.search("keys", groups=[""])),
            (InvalidInput, "one line", lambda: kb.page("keys\n")),
            (Forbidden, "read-only", lambda: kb.delete("keys")),
            (Forbidden, "valid key", stranger.status),
            (NotFound, "knowledge base", lambda: elsewhere.search("keys")),
            (NotFound, "knowledge base", lambda: elsewhere.page("keys")),
            (NotFound, "knowledge base", lambda: elsewhere.delete("keys")),
        ]:
            with pytest.raises(error, match=message):
                call()
    assert waits == []


def test_retries_honour_retry_after_and_new_fields_are_ignored(scripted, waits):
    kb, requests = scripted(
        httpx.Response(429, headers={"retry-after": "3"}),
        httpx.Response(503, headers={"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        httpx.Response(200, json={"id": "a", "text": "b", "novelty": 1}),
        url="http://127.0.0.1/help/",
    )
    assert kb.page("a") == Page("a", "b")
    assert (waits, requests[0].url.path) == ([3, 0], "/help/api/kb/default/pages/a")


@pytest.mark.parametrize(
    ("reply", "tries", "message"),
    [
        (httpx.Response(503, json={"detail": f"Bad header {KEY}"}), 3, "503 Service Unavailable. Bad header <key>"),
        (httpx.Response(429, headers={"retry-after": "3600"}), 1, "429 Too Many Requests. Retry in 3600 s."),
        (httpx.Response(307, headers={"location": "http://127.0.0.1/other"}), 1, "redirects"),
        (httpx.Response(200, text="<html>"), 1, "not twofold's"),
    ],
)
def test_failures_end_in_a_clear_error_without_the_key(scripted, reply, tries, message):
    kb, requests = scripted(*[reply] * 4, url=f"http://127.0.0.1/#key={KEY}")
    with pytest.raises(TwofoldError, match=message) as caught:
        kb.search("keys")
    assert len(requests) == tries
    assert KEY not in repr(kb) + "".join(traceback.format_exception(caught.value))


def test_an_unreachable_server_is_tried_three_times(waits):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(TwofoldError, match="Cannot reach"):
            twofold.connect(f"http://127.0.0.1:{deaf.getsockname()[1]}", KEY).status()
    assert waits == [0.25, 1.0]


@pytest.mark.parametrize(("url", "key"), [(KEY, "http://127.0.0.1"), ("http://127.0.0.1", f"{KEY}\nx")])
def test_a_bad_address_or_key_is_refused_without_being_shown(url, key):
    with pytest.raises(InvalidInput) as caught:
        twofold.connect(url, key)
    assert KEY not in str(caught.value)


def test_the_client_imports_none_of_the_engine():
    code = "import sys, twofold; twofold.connect('http://127.0.0.1', 'k'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    whole_packages = ("twofold.records.", "twofold.client.")
    ours = {name for name in loaded if name.startswith("twofold.") and not name.startswith(whole_packages)}
    plain = (
        "caches",
        "client",
        "errors",
        "records",
        "retry_after",
        "search",
        "search.history",
        "search.options",
        "search.request",
        "streams",
        "settings",
    )
    assert ours == {f"twofold.{name}" for name in plain}
    assert "numpy" not in loaded


def test_history_reaches_the_search_by_client_and_by_url(served):
    history = [{"role": "user", "content": "how do I pay?"}]
    with twofold.connect(served.url, key := served.key()) as remote:
        assert "history" in [stage.name for stage in remote.search("and by card?", history=history).stages]
        assert remote.context("and by card?", history=history).query == "and by card?"
        with pytest.raises(InvalidInput, match="Turn 1 of history needs a role and content"):
            remote.search("and by card?", history=[{"text": "how do I pay?"}])
    url, headers = f"{served.url}/api/kb/default/search", {"x-api-key": key}
    reply = httpx.get(url, params={"q": "and by card?", "history": json.dumps(history)}, headers=headers)
    assert "history" in [stage["name"] for stage in reply.json()["stages"]]
    reply = httpx.get(url, params={"q": "and by card?", "history": "how do I pay?"}, headers=headers)
    assert "history takes JSON" in reply.json()["detail"]
