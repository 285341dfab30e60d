import pytest

from twofold.ingest.junk import junk_reason


@pytest.mark.parametrize(
    ("title", "text", "reason"),
    [
        ("Oops", "We can’t find the page you were looking for. Try the search.", "not-found"),
        ("HTTP 502", "502 Bad Gateway\nnginx", "server error"),
        ("Pricing", "An unexpected error has occurred. If it persists, contact support.", "server error"),
        ("Acme", "We are down for scheduled maintenance and will be back shortly.", "maintenance"),
        ("Slow down", "Too many requests. Please wait a moment.", "rate-limit"),
        ("Members", "Please sign in to continue. Forgot your password?", "login wall"),
        ("App", "You need to enable JavaScript to run this app.", "empty template"),
    ],
)
def test_a_notice_is_junk(title, text, reason):
    assert reason in junk_reason(title, f"{title}\n{text}")


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("Bad gateway", "A bad gateway comes from the proxy. Raise its read timeout."),
        ("Locked out", "If you see access denied, contact your administrator."),
        ("429", "Too many requests means you must wait a minute and try again."),
        ("PAY-7310", "Something went wrong. Please try again later."),
        ("Sync", "Something went wrong with E1042. Please try again later or contact support."),
        ("Page not found", "Put a file called missing.html in the theme folder."),
        ("Internal Server Error", ""),
    ],
)
def test_a_short_page_about_an_error_is_kept(title, text):
    assert junk_reason(title, f"{title}\n{text}".strip()) == ""


@pytest.mark.parametrize("setting", [{"keep_pages": ["docs/down.md"]}, {"hide_junk": False}])
def test_junk_is_hidden_listed_and_can_be_let_back_in(kb, write, setting):
    report = kb.index(write({"down.md": "# Down\n\nService temporarily unavailable.", "a.md": "Invoices"}))
    assert report.hidden == kb.status().hidden == {"docs/down.md": "a server error notice"}
    assert not kb.search("unavailable", mode="keyword").results
    kb.configure(**setting)
    assert kb.search("unavailable").results[0].page == "docs/down.md"
    assert not kb.status().hidden
