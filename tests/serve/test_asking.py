"""Written answers over HTTP: in twofold's protocol, through its client, and through the real `openai` package."""

import json
import threading
from contextlib import ExitStack

import httpx
import openai
import pytest
from markdown_it import MarkdownIt
from remote.fake_server import WAIT, FakeServer

import twofold
from twofold import Page
from twofold.serve.limits import Limits

ASK, CHAT = "/api/kb/default/ask", "/api/kb/default/v1/chat/completions"
QUESTION = "How do I fix ERR-4021?"
MESSAGES = [{"role": "user", "content": QUESTION}]
START, REST = "Clear the cached seat count [1]. That", " mends it."
OFF_TOPIC = "Which volcano on Mars is the tallest?"


def event(text, finish=None):
    return f"data: {json.dumps({'choices': [{'delta': {'content': text}, 'finish_reason': finish}]})}\n\n"


def replying(body):
    return 200, iter([event(START), event(REST, "stop")])


def stalling(body):
    return 200, iter([event(START), WAIT])


def events_in(text):
    blocks = [dict(line.split(": ", 1) for line in block.split("\n")) for block in text.strip().split("\n\n")]
    return [(block["event"], json.loads(block["data"])) for block in blocks]


@pytest.fixture
def model():
    with FakeServer() as server:
        server.answer = replying
        yield server


@pytest.fixture
def chatting(serve, model):
    def start(**options):
        served = serve(**options)
        with twofold.open(served.store) as base:
            base.configure(chat=f"openai:mock@{model.url}")
        return served

    return start


def chat_client(served, key=None, **options):
    url, http = f"{served.url}/api/kb/default/v1", openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=url, api_key=key or served.key(), http_client=http, **options)


def test_the_answer_is_the_librarys_whole_streamed_and_through_the_client(chatting):
    served = chatting()
    with twofold.open(served.store) as base:
        expected = base.ask(QUESTION)
    assert (expected.text, expected.citations[0].page) == (START + REST, "seats")
    assert served.client().post(ASK, json={"q": QUESTION}).json() == expected.to_dict()

    origin = {"origin": "https://docs.test"}
    streamed = served.visitor(answers=9).post(ASK, json={"q": QUESTION, "stream": True}, headers=origin)
    *texts, last = events_in(streamed.text)
    assert "".join(data["text"] for _, data in texts) == expected.text and last == ("answer", expected.to_dict())
    assert streamed.headers["content-type"].startswith("text/event-stream")
    assert streamed.headers["access-control-allow-origin"] == "https://docs.test"

    with twofold.connect(served.url, served.key()) as remote:
        assert remote.ask(QUESTION) == expected
        *pieces, answer = remote.ask_stream(QUESTION)
        assert ("".join(pieces), answer) == (expected.text, expected)
        with pytest.raises(twofold.InvalidInput):
            remote.ask_stream(" ")


def test_asking_is_available_with_a_model_to_keys_that_may_ask(served, model):
    callers = [served.client(), served.visitor(answers=1), served.visitor()]
    assert [caller.get(ASK).json()["available"] for caller in callers] == [False, False, False]
    assert callers[0].post(ASK, json={"q": QUESTION}).json()["quoted"]
    with twofold.open(served.store) as base:
        base.configure(chat=f"openai:mock@{model.url}")
    assert [caller.get(ASK).json()["available"] for caller in callers] == [True, True, False]
    assert callers[2].post(ASK, json={"q": QUESTION}).status_code == 403
    assert callers[2].post(CHAT, json={"messages": MESSAGES}).status_code == 403
    assert not model.bodies


def test_only_answers_that_call_the_model_count_against_the_caps(chatting, model):
    visitor = chatting().visitor(answers=6)

    def ask(address, question=QUESTION):
        return visitor.post(ASK, json={"q": question, "stream": True}, headers={"x-forwarded-for": address})

    assert ask("192.0.2.1", OFF_TOPIC).is_success and not model.bodies
    assert [ask("192.0.2.1").status_code for _ in range(6)] == [200] * 5 + [429]
    assert ask("192.0.2.2").is_success
    refused = ask("192.0.2.3")
    assert (refused.status_code, refused.headers["x-should-retry"], len(model.bodies)) == (429, "false", 6)
    assert 0 < int(refused.headers["retry-after"]) <= 86_400
    assert ask("192.0.2.3", OFF_TOPIC).is_success


def test_tokens_ask_only_within_their_keys_answers_which_do_not_cap_the_key(chatting, model):
    served = chatting()
    assert served.sending(served.token()).post(ASK, json={"q": QUESTION}).status_code == 403
    key = served.key(answers=1)
    callers = [served.token(key), served.token(key), key]
    assert [served.sending(one).post(ASK, json={"q": QUESTION}).status_code for one in callers] == [200, 429, 200]
    assert len(model.bodies) == 2


def test_the_model_reads_only_what_the_caller_may_see(chatting, model):
    served = chatting()
    with twofold.open(served.store) as base:
        base.add(Page("public", "# ERR-4021\n\nCall us.", metadata={"team": "x", "owner": "ann@private.test"}))
        base.add(Page("staff", "# ERR-4021\n\nAsk the quokka.", metadata={"team": "x"}, groups=["hr"]))
    visitor = served.visitor(answers=9, filter={"team": "x"})
    reply = visitor.post(ASK, json={"q": QUESTION})
    assert [citation["page"] for citation in reply.json()["citations"]] == ["public"]
    staff = chat_client(served, served.key(groups=["hr"])).chat.completions
    staff.create(model="any", messages=MESSAGES)
    staff.create(model="any", messages=MESSAGES, extra_body={"groups": None})
    assert ["quokka" in str(body) for body in model.bodies] == [False, True, False]
    assert "cached seat" not in str(model.bodies[0]) and "private.test" not in str(model.bodies[0]) + reply.text
    assert visitor.post(ASK, json={"q": QUESTION, "filter": {"owner": "a"}}).status_code == 403
    assert visitor.post(ASK, json={"q": QUESTION, "history": MESSAGES * 21}).status_code == 422
    with pytest.raises(openai.UnprocessableEntityError, match="Did you mean groups"):
        staff.create(model="any", messages=MESSAGES, extra_body={"group": []})


def test_waiting_answers_hold_up_no_search_and_are_bounded(chatting, model):
    served = chatting(limits=Limits(max_in_flight=2, max_answers=20, max_open_kbs=1))
    model.answer = stalling
    with twofold.connect(served.url, served.key()) as remote, ExitStack() as stack:
        for _ in range(20):
            assert START.startswith(next(stack.enter_context(remote.ask_stream(QUESTION))))
        assert served.client(kbs=None).get("/api/kb/internal/status").is_success
        assert remote.search("ERR-4021").results[0].page == "seats"
        refused = served.client().post(ASK, json={"q": QUESTION})
        assert (refused.status_code, len(model.bodies)) == (503, 20) and "too many answers" in refused.text
    assert all(model.hung_up.acquire(timeout=10) for _ in range(20))


def test_closing_the_clients_stream_from_another_thread_ends_its_reading(chatting, model):
    served, model.answer = chatting(), stalling
    with twofold.connect(served.url, served.key()) as remote:
        stream = remote.ask_stream(QUESTION)
        next(stream)
        threading.Timer(0.1, stream.close).start()
        assert not any(isinstance(piece, twofold.Answer) for piece in stream)
    assert model.hung_up.acquire(timeout=10)


def test_a_timeout_stops_the_model_and_its_retry_is_not_paid_for(chatting, model):
    served = chatting()
    chat = chat_client(served).chat.completions
    chat.create(model="any", messages=[{"role": "user", "content": "ERR-4021"}])  # Loads what the first answer needs.
    model.answer = stalling
    with pytest.raises(openai.ConflictError, match="first try reached the model"):
        chat.create(model="any", messages=MESSAGES, timeout=1.5)
    assert model.hung_up.acquire(timeout=10) and len(model.bodies) == 2
    model.answer = replying
    assert chat.create(model="any", messages=MESSAGES).choices[0].message.content.startswith(START)


@pytest.mark.parametrize(
    ("status", "headers", "requests"),
    [(502, [], 1), (503, [], 1), (504, [("Retry-After", "0")], 1), (503, [("Retry-After", "0")], 3), (200, [], 1)],
)
def test_the_client_asks_again_only_after_a_refusal(model, status, headers, requests):
    model.answer = lambda body: (status, 'event: text\ndata: {"text": "Half"}\n\n', *headers)
    with twofold.connect(model.url, "key") as remote, pytest.raises(twofold.TwofoldError):
        remote.ask(QUESTION)
    assert len(model.bodies) == requests


def test_the_openai_package_gets_the_answer_and_then_its_sources(chatting, model):
    client = chat_client(chatting())
    assert [one.id for one in client.models.list()] == ["default"]
    assert [client.models.retrieve(name).id for name in ("default", "openai/gpt-4o")] == ["default", "default"]
    call = {"id": "1", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
    picture = {"type": "image_url", "image_url": {"url": "data:,"}}
    messages = [
        {"role": "system", "content": "Talk like a pirate."},
        {"role": "user", "content": "My seats are wrong."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "noon"},
        {"role": "user", "content": [{"type": "text", "text": QUESTION}, picture]},
    ]
    asked = {"model": "gpt-4o", "messages": messages, "temperature": 0.2, "max_tokens": 5, "user": "u"}
    content = client.chat.completions.create(**asked).choices[0].message.content
    assert content.startswith(START + REST + "\n\nSources:\n\n1. [Seat errors")
    assert "](https://example.com/seats" in content
    assert "seats are wrong" in str(model.bodies) and "pirate" not in str(model.bodies)
    with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        completion = stream.get_final_completion()
    [choice] = completion.choices
    assert (choice.message.role, choice.message.content, choice.finish_reason) == ("assistant", content, "stop")
    assert completion.usage.total_tokens == 0


def test_a_visitors_long_conversation_is_answered_and_counts_by_its_size(chatting, model):
    served = chatting(limits=Limits(public_rate=1))
    visitor = served.visitor(answers=9)
    earlier = [{"role": "user", "content": "My seats are wrong."}, {"role": "assistant", "content": "Sorry. " * 280}]
    body = {"messages": earlier * 200 + MESSAGES}
    assert visitor.post(CHAT, json=body).json()["twofold"]["text"] == START + REST
    assert visitor.post(CHAT, json=body).status_code == 429
    assert served.visitor(answers=9).post(CHAT, json={"messages": earlier * 300 + MESSAGES}).status_code == 413


def test_a_chat_stream_says_so_when_the_model_breaks_off(chatting, model):
    served = chatting()
    model.answer = lambda body: (200, iter([event(START)]))
    chunks = list(chat_client(served).chat.completions.create(model="any", messages=MESSAGES, stream=True))
    assert "disregard the text above" in "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert chunks[-1].twofold["degraded"] == ["chat"]


def test_a_sources_title_and_address_stay_text(chatting):
    served, title = chatting(), "![x](https://other.test/p.png) <b>"
    with twofold.open(served.store) as base:
        base.add(Page("seats", "ERR-4021: clear the cached seat count.", title, "https://example.com/a) (b"))
    content = served.client().post(CHAT, json={"messages": MESSAGES}).json()["choices"][0]["message"]["content"]
    html = MarkdownIt().render(content)
    assert '<a href="https://example.com/a%29%20%28b' in html and "<img" not in html and "<b>" not in html


def test_refusals_have_openais_shape(chatting):
    served = chatting(limits=Limits(max_body=1000))
    with pytest.raises(openai.AuthenticationError) as refused:
        chat_client(served, "tf_wrong").models.list()
    assert refused.value.type == "authentication_error" and "valid key" in refused.value.body["message"]
    for messages, status in [([{"role": "system", "content": "x"}], 422), ([], 422), (MESSAGES * 50, 413)]:
        reply = served.client().post(CHAT, json={"messages": messages})
        assert (reply.status_code, reply.json()["error"]["type"]) == (status, "invalid_request_error")
    assert httpx.get(f"{served.url}/api/kb/default/v1/none", trust_env=False).json()["error"]["message"] == "Not Found"
