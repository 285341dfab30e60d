"""The "Ask" row, in the search box and on the search page, against a real server and a mock or a real chat model."""

import json
import threading
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from remote import real_servers
from remote.fake_server import WAIT, FakeServer
from remote.test_chat import DONE, event

ASKS = "**/ask?*"
QUESTION = "what melts a glaze"
CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "*"}
CITATION = {"number": 1, "page": "glazes", "title": "Glazes", "section": "", "url": "/glazes/"}


@pytest.fixture
def model(add):
    with FakeServer() as server:
        server.answer = lambda body: reply("The **kiln** melts it [1].")
        add([], chat=f"openai:m@{server.url}")
        yield server


@pytest.fixture
def asks(tab):
    """The body of each request for an answer."""
    sent = []
    tab.on("request", lambda one: "/ask?" in one.url and one.post_data and sent.append(one.post_data_json))
    return sent


def reply(*pieces, last=DONE):
    """A model's stream. It waits at each piece that is an event, and holds the connection open at `WAIT`."""

    def events():
        for piece in pieces:
            if isinstance(piece, threading.Event):
                piece.wait(30)
            else:
                yield piece if piece is WAIT else event(piece)
        yield last

    return 200, events()


def serve_once(tab, body="", status=200, headers=None):
    """Answers the next request in the server's place, with what a sound server would not send."""
    tab.route(ASKS, lambda route: route.fulfill(status=status, body=body, headers=CORS | (headers or {})), times=1)


def offer(tab, question=QUESTION):
    tab.evaluate("question => twofoldSearch.open(question)", question)
    expect(tab.locator(".ask")).to_have_text(f"Ask {question}")


def ask(tab, question=QUESTION):
    offer(tab, question)
    tab.click(".ask")


def follow_up(tab, question):
    field = tab.get_by_label("Ask a follow-up")
    field.fill(question)
    field.press("Enter")


def test_the_row_needs_a_chat_model_and_a_key_that_may_ask(tab, site, add):
    for chat, answers in [("", 50), ("openai:m@http://127.0.0.1:{}/v1", 0)]:
        with FakeServer() as server:
            add([], chat=chat.format(server.server_port))
            site(answers=answers)
            with tab.expect_response(ASKS):
                tab.evaluate("twofoldSearch.open('glaze')")
            expect(tab.get_by_role("option").first).to_be_visible()
            expect(tab.locator(".ask")).to_be_hidden()


def test_a_conversation_by_keyboard_streams_above_hits_that_stay_still(tab, site, model, asks, check_accessibility):
    rest = threading.Event()
    model.queued.append(reply("The **kiln** melts it [1]. Then wait", rest, " a day:\n\n1. Let it cool.\n2. Open it."))
    origin = site(answers=50, contact="/help?subject={}")
    offer(tab)
    hit, field = tab.get_by_role("option").first, tab.get_by_role("combobox")
    expect(hit).to_have_attribute("aria-selected", "true")
    check_accessibility()
    tab.keyboard.press("ArrowUp")
    expect(tab.locator(".ask")).to_be_focused()
    tab.keyboard.press("ArrowDown")
    expect(field).to_be_focused()
    expect(hit).to_have_attribute("aria-selected", "true")
    assert asks == []

    tab.keyboard.press("ArrowUp")
    tab.keyboard.press("Enter")
    spoken = tab.locator(".chat > [aria-live]")
    expect(tab.locator(".prose strong")).to_have_text("kiln")
    expect(tab.get_by_role("group", name=QUESTION)).to_be_focused()
    expect(spoken).to_have_text("Reading the pages…")
    place = hit.bounding_box()
    rest.set()
    expect(spoken).to_contain_text("Open it.")
    expect(tab.locator(".prose ol li")).to_have_text(["Let it cool.", "Open it."])
    assert hit.bounding_box() == place
    tab.keyboard.press("Tab")
    expect(tab.get_by_role("link", name="Source 1: Glazes")).to_be_focused()

    with tab.expect_response("**/feedback?*") as sent:
        tab.get_by_role("button", name="This did not help").press("Enter")
    assert sent.value.status == 204
    assert sent.value.request.post_data_json == {"q": QUESTION, "helpful": False, "pages": ["glazes"]}
    expect(tab.locator(".contact")).to_have_attribute("href", f"{origin}/help?subject={quote(QUESTION)}")
    tab.get_by_role("button", name="This helped").press("Enter")
    expect(tab.locator("[aria-pressed=true]")).to_have_accessible_name("This did not help")
    check_accessibility()

    follow_up(tab, "and in which kiln?")
    expect(tab.locator(".sources")).to_have_count(2)
    asked, answered = asks[1]["history"]
    assert (asked, answered["role"]) == ({"role": "user", "content": QUESTION}, "assistant")
    assert answered["content"].endswith("Open it.")
    tab.evaluate("document.addEventListener('twofold:navigate', one => { one.preventDefault(); went = one.detail })")
    tab.locator(".sources a").first.click()
    expect(field).to_be_hidden()
    assert tab.evaluate("went") == {"url": f"{origin}/glazes/", "page": "glazes"}


def test_a_no_offers_the_contact_link_with_the_question_and_fires_an_event(tab, site, model, check_accessibility):
    question = "is a glaze $& safe #1?"
    text = quote(question)
    model.answer = lambda body: reply("I cannot tell from these passages.")
    for contact, address in [
        ("javascript:alert({})", None),
        ("mailto:help@example.com", f"mailto:help@example.com?body={text}"),
        ("https://example.com/new?form=1#top", f"https://example.com/new?form=1&q={text}#top"),
    ]:
        site(answers=50, contact=contact)
        tab.evaluate("document.addEventListener('twofold:unanswered', one => { heard = one.detail })")
        ask(tab, question)
        expect(tab.locator(".prose")).to_have_text("These pages do not seem to answer that.")
        links = tab.locator(".turn a").evaluate_all("links => links.map(link => link.href)")
        assert links == ([address] if address else [])
        assert tab.evaluate("heard") == {"question": question, "history": []}
    check_accessibility()


def test_closing_the_dialog_or_asking_again_stops_the_model(tab, site, model):
    model.answer = lambda body: reply("The kiln melts it [1]. Then", WAIT)
    site(answers=100)
    for leave, turns_left in [
        (lambda: tab.keyboard.press("Escape"), 0),
        (lambda: tab.get_by_role("combobox").fill("kiln"), 0),
        (lambda: follow_up(tab, "how do I fire the kiln"), 1),
    ]:
        ask(tab)
        expect(tab.locator(".prose")).to_contain_text("The kiln melts it")
        leave()
        expect(tab.locator(".turn", has_text=QUESTION)).to_have_count(0)
        assert model.hung_up.acquire(timeout=30)
        assert tab.locator(".turn").count() == turns_left


def test_a_stream_that_breaks_stalls_or_is_refused_leaves_no_half_answer(tab, site, model):
    prose, retry = tab.locator(".prose"), tab.get_by_role("button", name="Try again")
    tab.clock.install()
    site(answers=100, contact="/help")
    offer(tab)
    serve_once(tab, 'event: text\ndata: {"text": "Half of it [1]"}\n\n')
    tab.click(".ask")
    expect(prose).to_have_text("The answer did not come through.")
    serve_once(tab, "{}", 429, {"Retry-After": "2"})
    retry.click()
    expect(prose).to_contain_text("Too many questions")

    model.queued.append(reply("The kiln melts it [1]. Then", WAIT))
    retry.click()
    expect(prose).to_contain_text("The kiln melts it")
    tab.clock.fast_forward(46_000)
    expect(prose).to_have_text("The answer did not come through.")
    assert model.hung_up.acquire(timeout=30)

    # The model fails after some of its text has been shown.
    fails = threading.Event()
    model.queued.append(reply("Use a torch [1]. Then", fails, last="data: {"))
    retry.click()
    expect(prose).to_contain_text("Use a torch")
    fails.set()
    expect(prose.locator("blockquote")).to_contain_text("A glaze melts in the kiln.")
    assert prose.inner_text().count("closest passage") == 1
    expect(prose).to_contain_text("No answer could be written.")
    expect(prose).not_to_contain_text("Use a torch")


def test_past_the_daily_cap_search_still_works(tab, site, model):
    site(answers=1, contact="/help")
    ask(tab)
    expect(tab.locator(".sources")).to_be_visible()
    follow_up(tab, "how do I fire the kiln")
    expect(tab.locator(".prose").last).to_contain_text("No more answers are available")
    expect(tab.locator(".turn").last.locator(".actions")).to_have_text("Contact support")
    expect(tab.get_by_role("option").first).to_be_visible()


def test_the_models_text_stays_inert_and_fits_a_phone(tab, site, model, check_accessibility):
    markup = "<img src=x onerror=window.ran=1>"
    text = f"""## {markup}
![a map](/map.png) [a](javascript:alert(1)) [b](//a.test) [c](data:text/html,x) [**d**](/ok_(1) "Title") [1][7]
2 * 3 * 4 is \\*not\\* *this*, `a [1] **b**` m[0][1] <https://example.com/e>

3. Run:
   ```sh
   fire --slowly [1] {"--very-long" * 30}
   ```
   - {"nested" * 30}

4. Wait.

| a | b |
|---|---|"""
    tab.set_viewport_size({"width": 340, "height": 640})
    origin = site(answers=50)
    offer(tab)
    answer = {"text": text, "answered": True, "citations": [CITATION]}
    serve_once(tab, f": waiting\n\nevent: answer\r\ndata: {json.dumps(answer)}\r\n\r\n")
    tab.click(".ask")
    prose = tab.locator(".prose")
    expect(prose.locator("> p")).to_have_text(
        [markup, "a map a b c d 1[7] 2 * 3 * 4 is *not* this, a [1] **b** m[0][1] https://example.com/e"]
    )
    links = prose.locator("a").evaluate_all("links => links.map(link => link.href)")
    assert links == [f"{origin}/ok_(1)", f"{origin}/glazes/", "https://example.com/e"]
    expect(prose.locator("ol[start='3'] > li")).to_have_count(2)
    assert prose.locator("li pre").inner_text().startswith("fire --slowly [1]")
    expect(prose.locator("ol ul")).to_contain_text("nested")
    assert (tab.locator("img").count(), tab.evaluate("window.ran")) == (0, None)
    assert tab.locator(".thread").evaluate("thread => thread.scrollWidth") <= 340
    expect(tab.get_by_label("Ask a follow-up")).to_be_in_viewport(ratio=1)
    expect(tab.get_by_role("option").first).to_be_in_viewport()
    check_accessibility()


def test_the_search_page_keeps_a_conversation_until_the_key_changes(tab, served, model, asks, check_accessibility):
    address = f"{served.url}/?q=how+often+to+rotate+keys"
    serve_once(tab, "{}", 503)  # The row comes back after an outage.
    with tab.expect_response(ASKS):
        tab.goto(f"{address}#key={served.key()}")
    expect(tab.locator(".hit").first).to_be_visible()
    tab.keyboard.press("Enter")
    expect(tab.locator(".ask")).to_be_visible()
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    expect(tab.locator(".sources")).to_have_text("1 API keys")
    check_accessibility()
    tab.get_by_label("Ask a follow-up").press_sequentially("and/or")
    expect(tab.get_by_label("Ask a follow-up")).to_have_value("and/or")

    tab.click(".sources a")
    expect(tab.locator("article")).to_contain_text("ninety days")
    expect(tab.locator(".turn")).to_be_hidden()
    tab.go_back()
    expect(tab.locator(".turn")).to_be_visible()
    assert len(asks) == 1
    tab.goto(f"{tab.url}#key={served.key(groups=['hr'])}")
    expect(tab.locator(".ask")).to_be_visible()
    expect(tab.locator(".turn")).to_have_count(0)


def test_a_real_model_answers_in_the_search_box(tab, site, add, tmp_path):
    # So small a model seldom cites by itself. The grammar has it do so, and leaves the words to it.
    grammar = 'root ::= [A-Z] [a-z ]{20,60} " [1]."'
    with real_servers.llama(tmp_path, "writer", "--ctx-size", "4096", "--grammar", grammar) as server:
        add([], chat=f"openai:writer@{server.url}/v1#timeout=120")
        origin = site(answers=50)
        ask(tab)
        expect(tab.locator(".actions")).to_contain_text("Written by AI", timeout=120_000)
    assert len(tab.locator(".prose").inner_text()) > 20
    tab.click(".prose a")
    tab.wait_for_url(f"{origin}/glazes/")
