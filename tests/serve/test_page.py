"""The search page, in headless Chromium against a real server."""

import os
import shutil
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import twofold
from twofold import Page

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update"]
SEARCHES = "**/search?*"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("TWOFOLD_REQUIRE_SERVERS") else pytest.skip)("chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def tab(browser, served):
    """Fails a test whose page throws, breaks the security policy or asks another origin for anything."""
    faults = []
    with browser.new_context() as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda sent: sent.url.startswith(f"{served.url}/") or faults.append(sent.url))
        yield tab
    assert faults == []


def enter(tab, served, address="", **rights):
    tab.goto(f"{served.url}/{address}#key={served.key(**rights)}")
    expect(tab.locator("#query")).to_be_focused()


def ask(tab, question):
    tab.fill("#query", question)
    tab.press("#query", "Enter")


def add(served, pages):
    with twofold.open(served.store) as base:
        base.add(pages)


def top(tab):
    return tab.locator(".hit h2 > *").first


def test_a_key_comes_from_a_link_or_the_form_and_lasts_until_sign_out(tab, served):
    enter(tab, served, "?q=ERR-4021")
    assert tab.url == f"{served.url}/?q=ERR-4021"
    tab.reload()
    expect(top(tab)).to_have_attribute("href", "https://example.com/seats#err-4021")
    expect(tab.locator(".hit").first.locator(".badge")).to_have_text(["Exact match", "Keyword", "Vector"])
    expect(tab.locator("#kb")).to_be_hidden()

    tab.click("#sign-out")
    expect(tab.locator(".hit")).to_have_count(0)
    assert tab.evaluate("localStorage.length") == 0
    for key, selector, text in [
        ("wrong", "#refusal", "not valid"),
        (served.key(kbs=["absent"]), "#output", "Nothing to search yet"),
    ]:
        tab.fill("#key", key)
        tab.press("#key", "Enter")
        expect(tab.locator(selector)).to_contain_text(text)

    enter(tab, served, "?q=ERR-4021", kbs=["default", "internal"])
    tab.select_option("#kb", "internal")
    expect(tab.locator(".panel h2")).to_have_text("No confident answer")
    assert tab.url == f"{served.url}/?kb=internal&q=ERR-4021"


def test_typing_searches_unlogged_and_a_finished_question_is_logged_once(tab, served):
    sent = []
    tab.on("request", lambda request: sent.append(dict(parse_qsl(urlsplit(request.url).query))))
    tab.clock.install(time=0)
    enter(tab, served)
    tab.clock.pause_at(3600)
    tab.locator("#query").evaluate(
        "box => { box.value = 'か'; box.dispatchEvent(new InputEvent('input', {isComposing: true})) }"
    )
    tab.clock.run_for(5000)
    tab.fill("#query", "")
    tab.keyboard.type("rotate")
    tab.clock.run_for(200)
    expect(top(tab)).to_have_text("API keys")
    tab.clock.run_for(5000)
    tab.keyboard.press("Enter")
    ask(tab, "zip archive")
    expect(top(tab)).to_have_text("Exporting data")
    assert [(one["q"], one["log"], one.get("rerank")) for one in sent if one] == [
        ("rotate", "false", "light"),
        ("rotate", "true", None),
        ("rotate", "false", None),
        ("zip archive", "true", None),
    ]


def test_a_late_reply_does_not_replace_a_newer_one(tab, served):
    held = []
    enter(tab, served)
    tab.route("**/search?q=rotate*", lambda route: held.append(route))
    ask(tab, "rotate")
    ask(tab, "zip archive")
    expect(top(tab)).to_have_text("Exporting data")
    with tab.expect_event("requestfinished", lambda request: "q=rotate" in request.url):
        held[-1].continue_()
    tab.evaluate("fetch('healthz').then(reply => reply.status)")
    assert top(tab).inner_text() == "Exporting data"


def test_indexed_text_and_urls_stay_inert(tab, served):
    markup = "<img src=x onerror=window.ran=1><script>window.ran=1</script>"
    urls = ["javascript:window.ran=1", " JaVa\tscript:1", "data:text/html,x", "//a.test", "/\\a.test", "/help/ok"]
    text = f"😀😀 𝒳 The wombat digs a burrow under the fence, at gate {{}}.\n\n```\n{markup}\n```"
    add(served, [Page(f"w{n}", text.format(n), f"{markup} {n}", url) for n, url in enumerate(urls)])
    enter(tab, served, "?q=wombat&explain=1")
    hits = tab.locator(".hit", has_text="wombat")
    expect(hits.locator("h2")).to_contain_text([markup] * 6)
    expect(hits.locator("mark")).to_have_text(["wombat"] * 6)
    assert hits.locator("a").evaluate_all("links => links.map(link => link.href)") == [f"{served.url}/help/ok"]
    hits.locator("button").first.click()
    expect(tab.locator(".full:visible")).to_contain_text(markup)
    assert tab.locator("main img, main script").count() == 0
    assert tab.evaluate("window.ran") is None


def test_the_keyboard_paging_and_the_back_button_work_on_a_narrow_screen(tab, served):
    add(served, [Page(f"n{n}", f"# Invoice {n}\n\nAn invoice is sent on day {n} of the month.") for n in range(12)])
    tab.set_viewport_size({"width": 360, "height": 700})
    enter(tab, served, "?q=invoice")
    tab.click("text=Next")
    expect(tab.locator("#status")).to_contain_text("Results 9–")
    assert tab.url == f"{served.url}/?q=invoice&page=2"
    tab.go_back()
    expect(tab.locator("#status")).to_contain_text("Results 1–8")

    tab.keyboard.press("/")
    expect(tab.locator("#query")).to_be_focused()
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        tab.keyboard.press(key)
    expect(top(tab)).to_have_attribute("aria-expanded", "true")
    tab.click("#explain")
    expect(tab.locator(".ranking")).to_have_count(4)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.keyboard.press("Escape")
    tab.keyboard.press("Escape")
    expect(tab.locator("#query")).to_have_value("")
    expect(tab.locator(".hit")).to_have_count(0)


def test_the_page_explains_its_answers_and_admits_doubt(tab, served):
    enter(tab, served, "?q=workspce+archive&explain=1")
    expect(tab.locator(".notes")).to_have_text("Also searched for “workspace”.")
    tab.locator(".ranking.final li").first.focus()
    expect(tab.locator(".traced b")).to_have_text(["Exporting data"] * 4)
    expect(tab.locator(".timeline tr", has_text="keyword")).to_contain_text(" ms")
    ask(tab, "ERR-9999")
    expect(tab.locator("#output .panel")).to_contain_text("No page mentions “ERR-9999”.")
    ask(tab, "what is the offside rule")
    expect(tab.locator("#output .panel")).to_contain_text("No confident answerTry other words.")


def test_trouble_is_told_calmly_and_a_retry_recovers(tab, served):
    enter(tab, served)
    for respond, title in [
        (lambda route: route.fulfill(status=429, json={}), "Too many searches at once"),
        (lambda route: route.fulfill(status=503, body="<h1>Proxy</h1>"), "Search is busy or unavailable"),
        (lambda route: route.abort(), "Cannot reach the server"),
    ]:
        tab.route(SEARCHES, respond)
        ask(tab, "rotate")
        expect(tab.locator(".panel h2")).to_have_text(title)
    tab.route(SEARCHES, lambda route: route.fulfill(json=route.fetch().json() | {"degraded": ["knn"]}))
    tab.click("text=Try again")
    expect(tab.locator("#output .notice")).to_contain_text("rely on keywords")
    expect(top(tab)).to_have_text("API keys")


def test_the_page_works_behind_a_path_prefix(tab, served):
    def proxy(route):
        assert "/help/" in route.request.url
        route.fulfill(response=route.fetch(url=route.request.url.replace("/help/", "/", 1)))

    tab.route("**/*", proxy)
    enter(tab, served, "help/?q=rotate")
    expect(top(tab)).to_have_text("API keys")
    tab.unroute_all(behavior="ignoreErrors")


def test_signing_out_or_changing_the_key_holds_in_every_tab(tab, served):
    enter(tab, served, "?q=zeppelin", groups=["hr"])
    other = tab.context.new_page()
    other.goto(f"{served.url}/?q=zeppelin")
    expect(top(other)).to_have_text("Salary bands")

    tab.click("#sign-out")
    expect(other.locator("#sign-in")).to_be_visible()
    expect(other.locator("#query")).to_be_hidden()
    assert "Salary" not in other.content()

    for groups, hits in [(["hr"], 1), ([], 0)]:
        tab.goto(f"{served.url}/?q=zeppelin#key={served.key(groups=groups)}")
        expect(other.locator(".hit", has_text="Salary bands")).to_have_count(hits)
        expect(other.locator("#sign-out")).to_be_visible()


def test_a_hit_links_to_its_other_versions(tab, served):
    urls = {"3": "https://example.com/3/", "2": "https://example.com/2/", "1": "javascript:alert(1)"}
    add(served, [Page(f"v{n}/kiln.md", "# Kilns\n\nFire the kiln slowly.", url=url) for n, url in urls.items()])
    enter(tab, served, "?q=kiln")
    expect(tab.locator(".versions")).to_have_text("Version 3. Also in 2, 1")
    expect(tab.locator(".versions a")).to_have_attribute("href", urls["2"])
