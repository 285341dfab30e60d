import logging
import traceback
from email.utils import formatdate

import pytest

import twofold
from twofold import InvalidInput, ModelError
from twofold.models.registry import as_embedder, as_writer
from twofold.models.remote.breaker import Breaker, Unavailable

KEY = "sk-not/a-real-key-4021"


def remote(fake, options=""):
    return as_embedder(f"openai:m@{fake.url}#{options}")


def test_retries_wait_as_long_as_the_server_asks(fake, waits, monkeypatch):
    monkeypatch.setattr("twofold.retry_after.time", lambda: 1000)
    fake.queued = [(429, {}, ("Retry-After", "7")), (503, {}, ("Retry-After", formatdate(1020, usegmt=True)))]
    assert remote(fake).embed(["text"]).shape == (1, 64)
    assert waits == [7, 20]


def test_retries_are_bounded_and_a_query_gets_none(fake):
    fake.answer = lambda body: (503, "loading")
    with pytest.raises(Unavailable, match="503: loading"):
        remote(fake).embed(["text"])
    assert len(fake.bodies) == 4
    with pytest.raises(Unavailable):
        remote(fake).embed_query("text")
    assert len(fake.bodies) == 5


def test_a_long_retry_after_is_kept_without_waiting(fake, waits, clock):
    fake.queued, embedder = [(429, {}, ("Retry-After", "120"))], remote(fake)
    for _ in range(2):
        with pytest.raises(Unavailable, match="429"):
            embedder.embed(["text"])
        clock[0] += 61
    assert (waits, len(fake.bodies), len(embedder.embed(["text"]))) == ([], 1, 1)


def test_after_a_pause_one_caller_tries_and_a_failure_doubles_the_pause(clock):
    breaker = Breaker()
    for _ in range(3):
        breaker.failed("Down.")
    clock[0] += 2
    breaker.admit(1)
    with pytest.raises(Unavailable):
        breaker.admit(1)
    breaker.failed("Down.")
    clock[0] += 3
    with pytest.raises(Unavailable):
        breaker.admit(1)
    clock[0] += 1
    breaker.admit(1)


def test_refused_queries_do_not_shut_out_good_ones(fake):
    fake.queued, embedder = [(400, "bad")] * 5, remote(fake)
    for _ in range(5):
        with pytest.raises(ModelError, match="400"):
            embedder.embed_query("bad")
    assert len(embedder.embed_query("good")) == 64


def test_loading_and_counting_ask_the_server_nothing(fake):
    embedder = remote(fake, "window=128&passage_prompt=passage:+")
    embedder.load()
    assert (embedder.window, embedder.count_tokens(["Error 4021"]), fake.bodies) == (122, [6], [])


@pytest.mark.parametrize("status", [200, 302, 400, 401, 404, 503])
def test_an_echoed_key_reaches_no_message_log_or_store(fake, tmp_path, pages, monkeypatch, caplog, status):
    monkeypatch.setenv("TWOFOLD_EMBEDDER_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    echo = {"data": [{"index": 0, "embedding": [KEY]}]}
    fake.answer = lambda body: (status, echo)
    with twofold.open(tmp_path, embedder=f"openai:m@{fake.url}#dimensions=64") as kb:
        kb.configure(language="en")
        shown = f"{kb.add(pages)} {kb.status()} {kb.search('refunds')}"
    with pytest.raises(ModelError) as raised:
        remote(fake).embed_query("text")
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()).decode("latin-1")
    assert set(fake.keys) == {f"Bearer {KEY}"}
    assert KEY not in shown + caplog.text + stored + "".join(traceback.format_exception(raised.value))


def test_a_key_that_cannot_be_sent_is_not_quoted(fake, monkeypatch):
    monkeypatch.setenv("TWOFOLD_EMBEDDER_API_KEY", "first\nsecond")
    with pytest.raises(ModelError, match=r"^TWOFOLD_EMBEDDER_API_KEY holds a character that no key has\.$"):
        remote(fake).embed_query("text")


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("openai:m@http://user:hunter2@{}", "no credentials"),
        ("openai:m@http://{}?key=hunter2", "no credentials"),
        ("openai:m@http://{}#key=hunter2", "only these options"),
        ("openai:m@http://{}#timeout=hunter2", "number above 0"),
        ("openai:http://user:hunter2@{}", "openai:MODEL@URL"),
        ("http://user:hunter2@{}", "openai:MODEL@URL"),
        ("cohere:m@http://{}", "openai:MODEL@URL"),
        ("openai:m@http://127.0.0.1:hunter2", "host and port"),
    ],
)
def test_a_bad_name_is_refused_without_being_repeated(fake, tmp_path, form, cause):
    name = form.format(fake.url.removeprefix("http://"))
    for use in (as_writer, lambda name: twofold.open(tmp_path, embedder=name)):
        with pytest.raises(InvalidInput, match=cause) as raised:
            use(name)
        assert "hunter2" not in str(raised.value)
