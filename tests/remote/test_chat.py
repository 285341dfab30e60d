import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from remote.fake_server import WAIT

from twofold import InvalidInput, ModelError
from twofold.models.registry import as_chat

ASKED = [{"role": "user", "content": "Where is my invoice?"}]
DONE = "data: [DONE]\n\n"
REPLY = "Under Billing [1], if a < b."


def event(content=None, finish_reason=None, **delta):
    choice = {"delta": {"content": content, **delta}, "finish_reason": finish_reason}
    return f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\r\n\r\n"


def said(content, finish_reason="stop", **message):
    return 200, {"choices": [{"message": {"content": content, **message}, "finish_reason": finish_reason}]}


def model(fake):
    return as_chat(f"openai:m@{fake.url}")


def stream(fake, *events, is_reply=lambda text: "[1]" in text, **options):
    fake.queued.append((200, iter(events)))
    return model(fake).stream(ASKED, is_reply=is_reply, **options)


@pytest.mark.parametrize(
    "reasoning",
    [
        "",
        "<think>It may be [1].</think>\n\n",
        "\n<thinking>It may be [1].</thinking>",
        "[THINK]It may be [1].[/THINK]",
        "<|channel|>analysis<|message|>It may be [1].<|end|><|start|>assistant<|channel|>final<|message|>",
        "Invoices, then.</think>\n",
        "Okay, so they want an invoice, and [1] has that.\n</think>\n\n",
    ],
)
def test_reasoning_in_the_text_is_left_out_wherever_a_stream_is_cut(fake, reasoning):
    text = reasoning + REPLY
    for size in (1, 3, 1000):
        pieces = [event(text[start : start + size]) for start in range(0, len(text), size)]
        assert "".join(stream(fake, *pieces, DONE)) == REPLY
    fake.queued = [said(text)]
    assert model(fake).reply(ASKED) == (REPLY, False)


def test_reasoning_in_a_field_or_a_part_is_left_out(fake):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm [1]."}]}
    fake.queued = [said([thinking, {"type": "text", "text": REPLY}]), said(REPLY, reasoning_content="Hm [1].")]
    assert [model(fake).reply(ASKED).text for _ in range(2)] == [REPLY, REPLY]
    for first in (event([thinking]), event(reasoning="Hm [1].")):
        assert list(stream(fake, first, event("Yes"), event("."), DONE)) == ["Yes", "."]


def test_a_model_that_was_caught_reasoning_unmarked_is_waited_for(fake):
    events = [event("It is in [1]."), event("</think>"), event(REPLY), DONE]
    with pytest.raises(ModelError, match="reasoning parser"):
        list(stream(fake, *events))
    assert list(stream(fake, *events)) == [REPLY]


def test_a_mark_that_the_reply_quotes_stays(fake):
    text = "See [1]: strip `<think>` and `</think>`.\u2028Größe"
    assert "".join(stream(fake, *map(event, text), event(None, "stop"))) == text


@pytest.mark.parametrize(
    "reply", [said(None), said(" "), said("<think>Hm", "length"), said("Okay, the user wants", "length")]
)
def test_a_reply_that_is_only_reasoning_is_empty(fake, reply):
    fake.queued = [reply]
    with pytest.raises(ModelError, match="with nothing"):
        model(fake).reply(ASKED)


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([event(REPLY)], "before the reply was complete"),
        ([], "before the reply was complete"),
        ([event(REPLY), 'data: {"choi'], "cannot be used"),
        ([event(REPLY), 'data: {"error": {"message": "overloaded"}}\n\n'], "overloaded"),
        ([event(""), DONE], "with nothing"),
        ([event(refusal="No."), DONE], "declined"),
        ([event(REPLY), event(None, "content_filter")], "declined"),
    ],
)
def test_a_bad_stream_raises_and_is_not_sent_again(fake, events, cause):
    with pytest.raises(ModelError, match=cause):
        list(stream(fake, *events))
    assert len(fake.bodies) == 1


def test_a_stream_that_stalls_raises_even_if_it_is_kept_alive(fake):
    with pytest.raises(ModelError, match=r"within 0\.3 s"):
        list(stream(fake, event(REPLY), WAIT, timeout=0.3))
    fake.queued = [(200, iter(lambda: fake.released.wait(0.02) or ": ping\n\n", True))]
    with pytest.raises(ModelError, match=r"0\.3 s"):
        list(model(fake).stream(ASKED, is_reply=bool, timeout=0.3))


@pytest.mark.parametrize("status", [401, 429, 500, 503])
def test_a_streamed_request_is_sent_only_once(fake, monkeypatch, status):
    monkeypatch.setenv("TWOFOLD_CHAT_API_KEY", "for-chat")
    monkeypatch.setenv("TWOFOLD_WRITER_API_KEY", "for-writer")
    fake.answer = lambda body: (status, "for-chat cannot ask: Where is my invoice?")
    with pytest.raises(ModelError, match=f"chat model at .* answered {status}") as raised:
        list(model(fake).stream(ASKED, is_reply=bool))
    assert "for-chat" not in str(raised.value)
    assert "invoice" not in str(raised.value)
    assert fake.keys == ["Bearer for-chat"]


def test_a_server_that_does_not_stream_gives_one_piece(fake):
    assert list(stream(fake, json.dumps(said(REPLY)[1], indent=2))) == [REPLY]


def test_fifty_streams_run_at_once_and_another_thread_closes_them(fake):
    streams = [stream(fake, event(REPLY), WAIT) for _ in range(50)]
    assert [next(pieces) for pieces in streams] == [REPLY] * 50
    with ThreadPoolExecutor(25) as pool:
        reading = [pool.submit(list, pieces) for pieces in streams[:25]]
        for pieces in streams:
            pieces.close()
        assert [rest.result(20) for rest in reading] == [[]] * 25
    assert all(fake.hung_up.acquire(timeout=20) for _ in streams)


def test_a_stream_is_closed_while_it_waits_for_the_headers(fake):
    arrived = threading.Event()
    fake.answer = lambda body: arrived.set() or fake.hang(body)
    pieces = model(fake).stream(ASKED, is_reply=bool)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(list, pieces)
        assert arrived.wait(20)
        pieces.close()
        assert reading.result(20) == []


@pytest.mark.parametrize("name", ["hunter2", "openai:m@http://user:hunter2@127.0.0.1/v1", "openai:hunter2"])
def test_a_bad_name_for_chat_is_neither_stored_nor_repeated(kb, name):
    with pytest.raises(InvalidInput, match="chat model") as raised:
        kb.configure(chat=name)
    assert "hunter2" not in str(raised.value)
    assert kb.settings.chat == ""
