import pytest

from twofold.errors import SourceError
from twofold.ingest.sources.web import copies, crawler, documents, sites
from twofold.stores.protocol import update_record

NOINDEX = '<meta name="robots" content="noindex">'
FORM = "<h1>Anmeldung</h1><p>Bitte geben Sie Ihr Kennwort ein.</p><form><input type=password></form>"
MARKDOWN = {"Content-Type": "text/markdown"}


def to(target, status=302):
    return status, {"Location": target}, ""


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({"a": (401, {}, "")}, "401"),
        ({"a": (403, {}, "")}, "403"),
        ({"a": to("/login?next=a")}, "login"),
        ({"a": to("/portal/start", 303)}, "out of the site"),
        ({"a": to("gate", 307), "gate": to("door"), "door": FORM}, "login"),
        ({"a": to("new", 301), "new": (403, {}, "")}, "403"),
        ({"a": to("gate"), "gate": to("/sso/begin")}, "login"),
        ({"a": to("signin"), "signin": "<p>Pick the company that employs you.</p>"}, "login"),
        ({"a": '<meta http-equiv="refresh" content="0; url=/login">'}, "login"),
        ({"a": "<title>Sign in</title><form><input type=password></form>"}, "login wall"),
        ({"a": FORM}, "login wall"),
        ({"a": f"{NOINDEX}<div id=app></div>"}, "noindex"),
        ({"a": (200, {"Content-Type": "application/pdf"}, "%PDF-1.7 and no more")}, "PDF"),
    ],
)
def test_a_page_that_closes_is_withheld_until_it_answers_again(kb, docs, crawl, found, routes, cause):
    crawl()
    before = dict(docs.routes)
    docs.routes |= {f"/docs/{place}": answer for place, answer in routes.items()}
    assert cause in crawl().hidden["s/a"]
    assert cause in kb.status().hidden["s/a"]
    assert (found("month"), kb.page("s/a")) == ([], None)
    docs.routes = before
    crawl()
    assert found("month") == ["s/a"]


def test_a_page_that_is_served_from_elsewhere_for_now_stays(docs, crawl, found):
    crawl()
    docs.routes |= {"/docs/login": docs.routes["/docs/a"], "/docs/a": to("login")}
    assert not crawl().hidden
    assert found("month") == ["s/a"]


NOT_FOUND = "<h1>Page not found</h1><p>Sorry, we could not find that page.</p>"


@pytest.mark.parametrize("answer", [(401, {}, ""), (404, {}, ""), to("/login"), FORM, NOT_FOUND])
def test_a_site_that_closes_at_once_is_withheld_until_it_answers_again(kb, docs, crawl, found, answer):
    crawl()
    before, docs.routes = docs.routes, dict.fromkeys(docs.routes, answer)
    for _ in range(2):
        with pytest.raises(SourceError, match=r"withheld.*--prune"):
            crawl()
        assert (found("month"), kb.page("s/a"), len(kb.page_ids())) == ([], None, 3)
    docs.routes = before
    assert (crawl().embedded, found("month"), kb.status().sync_errors) == (0, ["s/a"], {})


@pytest.mark.parametrize("status", [403, 404])
def test_a_site_that_mostly_closes_has_failed_until_it_is_pruned(kb, site, crawl, found, status):
    site.page("/docs/", "Welcome to the handbook.", *"abcdef")
    for name in "abcdef":
        site.page(f"/docs/{name}", f"Invoices of kind {name} are monthly.")
    crawl()
    site.routes |= {f"/docs/{name}": (status, {}, "") for name in "abcdef"}
    assert "--prune" in crawl().warnings["s"]
    assert (found("monthly"), found("handbook")) == ([], ["s/"])
    assert str(status) in kb.status().sync_errors["s"]
    assert str(status) in kb.sync().sync_errors["s"]
    assert crawl(prune=True).removed == 6
    assert (kb.sync().sync_errors, kb.page_ids()) == ({}, ["s/"])


def test_the_status_lists_what_a_site_does_not_give_but_no_broken_link(kb, docs, crawl):
    docs.page("/docs/b", "Seats are counted daily.", "closed", "damaged.pdf", "draft", "missing")
    docs.routes["/docs/closed"] = (403, {}, "")
    docs.routes["/docs/damaged.pdf"] = (200, {"Content-Type": "application/pdf"}, "%PDF-1.7 and no more")
    docs.routes["/docs/draft"] = (200, MARKDOWN, "---\ndraft: true\n---\nPay rises in May.")
    for _ in range(2):
        crawl()
        states = {page.page: page.state for page in kb.status().not_listed}
        assert states == {"s/closed": "unpublished", "s/damaged.pdf": "withheld", "s/draft": "unpublished"}
    docs.page("/docs/closed", "Refunds take five days.")
    del docs.routes["/docs/damaged.pdf"], docs.routes["/docs/draft"]
    crawl()
    assert kb.status().not_listed == []


def test_an_unfinished_crawl_hides_what_it_saw(kb, docs, crawl):
    def interrupt(stage, done, total):
        if (stage, done) == ("Crawling", 1):
            raise KeyboardInterrupt

    docs.page("/docs/b", "Seats are counted daily.", "c")
    docs.page("/docs/c", "Refunds take five days.")
    crawl()
    docs.routes |= {"/docs/a": (403, {}, ""), "/docs/b": (403, {}, "")}
    assert list(crawl(max_pages=2).hidden) == ["s/a"]
    with pytest.raises(KeyboardInterrupt):
        crawl(progress=interrupt)
    assert list(kb.status().hidden) == ["s/a", "s/b"]


@pytest.mark.parametrize("head", [None, NOINDEX, '<meta name="groups" content="hr">'])
def test_the_copy_in_an_overlapping_site_is_hidden_too(docs, crawl, found, head):
    docs.page("/", "The company makes rockets.", "docs/")
    crawl("/", name="all")
    crawl()
    docs.routes["/docs/a"] = docs.html("Guide", "Invoices go out each month.", head=head) if head else (403, {}, "")
    crawl()
    assert not found("month")


def test_a_crawl_without_the_password_hides_nothing_of_a_crawl_with_it(kb, docs, crawl, found):
    page = docs.routes["/docs/a"]
    docs.routes["/docs/a"] = lambda request: page if request.headers["Authorization"] else (401, {}, "")
    kb.index(docs.url.replace("//", "//me:pw@") + "/docs/", name="inside", groups=[], rate=5000)
    crawl()
    assert found("month") == ["inside/a"]


@pytest.mark.parametrize("is_header", [False, True])
def test_noindex_hides_a_stored_page_and_keep_pages_lets_it_back_in(kb, docs, crawl, found, is_header):
    crawl()
    page = docs.routes["/docs/a"]
    docs.routes["/docs/a"] = (200, {"X-Robots-Tag": "noindex"}, page) if is_header else NOINDEX + page
    assert crawl().hidden == {"s/a": "it says noindex"}
    assert docs.log.count(("/docs/a", 304)) == is_header
    assert not found("month")
    kb.configure(keep_pages=["s/a"])
    assert found("month") == ["s/a"]
    docs.routes["/docs/a"] = (403, {}, "")
    crawl()
    assert not found("month")


def test_a_site_that_says_noindex_everywhere_names_the_option_which_stays(docs, crawl, found):
    docs.routes = {path: NOINDEX + page for path, page in docs.routes.items()}
    assert "--ignore-noindex" in crawl().warnings["s"]
    assert not found("month")
    for options in ({"ignore_noindex": True}, {}):
        assert not crawl(**options).warnings
        assert found("month") == ["s/a"]
    crawl(ignore_noindex=False)
    assert not found("month")


def test_a_preview_build_that_is_deployed_by_mistake_blanks_nothing(docs, crawl, found):
    crawl()
    docs.routes = {path: NOINDEX + page for path, page in docs.routes.items()}
    assert "--prune" in crawl().warnings["s"]
    assert found("month") == ["s/a"]
    crawl(prune=True)
    assert not found("month")


def test_a_page_that_becomes_a_draft_is_removed_with_the_cause(kb, docs, crawl):
    docs.routes["/docs/a"] = (200, MARKDOWN, "Pay rises in May.")
    crawl()
    docs.routes["/docs/a"] = (200, MARKDOWN, "---\ndraft: true\n---\nPay rises in May.")
    assert "draft" in crawl().skipped["s/a"]
    assert kb.page_ids() == ["s/", "s/b"]


def test_what_older_readers_stored_is_mended_though_no_page_changed(kb, docs, crawl, found, monkeypatch):
    docs.routes["/docs/a"] = (200, MARKDOWN, "Pay rises in May.\n\nBonuses are cancelled.")
    read_pages = documents.read_pages
    crawl()

    def as_released(record):
        kept = ("name", "start", "groups", "include", "exclude", "boilerplate")
        return {name: {key: site[key] for key in kept} for name, site in record.items()}

    update_record(kb._store, "sites", as_released)
    update_record(kb._store, "site:s", lambda record: record | {"places": [row[:8] for row in record["places"]]})
    for module in (copies, crawler, documents, sites):
        monkeypatch.setattr(module, "VERSION", module.VERSION + 1)
    monkeypatch.setattr(documents, "read_pages", lambda id, body, *rest, **more: read_pages(id, body[:17], *rest))
    assert crawl().updated == 3
    assert (found("bonuses"), found("rises")) == ([], ["s/a"])
    assert crawl().unchanged == 3
