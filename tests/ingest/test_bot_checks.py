import pytest

from twofold.ingest.junk import OUTAGES, web_junk_reason
from twofold.ingest.readers.html_page import read_html


def reason_of(title, body):
    page = read_html(f"<html><head><title>{title}</title></head><body>{body}</body></html>".encode())
    return web_junk_reason(page.title, page.markdown)


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Just a moment...", "<noscript>Enable JavaScript and cookies to continue</noscript>"),
        (
            "Just a moment...",
            "<h1>help.acme.test</h1><p>Verifying you are human. This may take a few seconds.</p><p>help.acme.test "
            "needs to review the security of your connection before proceeding.</p><p>Ray ID: 8f2c41d07a9e</p>",
        ),
        ("Acme", "<h1>Checking your browser before accessing acme.test</h1><p>This process is automatic.</p>"),
        ("Pardon Our Interruption", "<p>Something about your browser made us think you were a bot.</p>"),
        ("acme.test", "<p>Please enable JS and disable any ad blocker</p>"),
        ("Acme", "<p>Press &amp; Hold to confirm you are a human (and not a bot).</p><p>Reference ID 5c1e-77ab</p>"),
        ("Human Verification", "<h1>Let's confirm you are human</h1><p>Complete the security check first.</p>"),
        ("Vercel Security Checkpoint", "<p>We're verifying your browser</p><p>Website owner? Click here to fix</p>"),
        ("One moment, please...", "<p>Please wait while your request is being verified...</p>"),
        ("Einen Moment", "<p>Ihr Browser wird geprüft.</p><script>window._cf_chl_opt = {}</script>"),
        ("Acme", '<p>Un instant.</p><script src="https://ct.captcha-delivery.com/c.js"></script>'),
        ("Acme", '<div id="sec-if-cpt-container">Powered and protected by</div>'),
        ("Acme", '<iframe src="/_Incapsula_Resource?CWUDNSAI=9&xinfo=1"></iframe>'),
        ("Acme", '<p>Calculando</p><script id="anubis_challenge" type="application/json">{}</script>'),
    ],
)
def test_a_bot_check_is_an_outage(title, body):
    assert reason_of(title, body) == "a bot check"
    assert "a bot check" in OUTAGES


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Just a moment...", "<p>Our firewall shows this screen to office proxies. Ask IT to exempt your laptop.</p>"),
        ("Checking your browser", "<p>Open Settings and choose About. Chrome 110 and newer are supported.</p>"),
        ("Stuck at a check", "<p>If the site asks you to verify you are human, allow cookies and try again.</p>"),
        ("Captchas", "<p>The signup form asks you to confirm you are human. Admins switch this off under Spam.</p>"),
        ("Checking your browser", "<p>Make sure that JavaScript and cookies are enabled in your browser.</p>"),
        ("Why is there a check?", "<p>We ask you to verify you are human to protect your account from bots.</p>"),
        ("Markup", "<p>A challenge sets this variable:</p><pre>window._cf_chl_opt = {}</pre>"),
        ("Hours", '<p>We open at nine.</p><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'),
        ("Hours", '<p>We open at nine.</p><script src="/_Incapsula_Resource?SWJIYLWA=7"></script>'),
        ("Hours", '<p>We open at nine.</p><script src="https://js.datadome.co/tags.js"></script>'),
        ("Contact", '<p>Write to the billing desk.</p><div class="cf-turnstile">Verify you are human</div>'),
    ],
)
def test_an_article_about_checks_and_a_page_with_a_vendors_script_stay(title, body):
    assert reason_of(title, body) == ""


def test_a_bot_check_says_nothing_about_the_page_that_it_stands_in_for():
    head = '<meta name="robots" content="noindex"><meta http-equiv="refresh" content="5; URL=\'/a?bm-verify=x\'">'
    page = read_html(f"{head}<a href='/b'>Help</a>".encode(), "https://acme.test/a")
    assert (page.noindex, page.refresh, page.links) == (False, "", ())
