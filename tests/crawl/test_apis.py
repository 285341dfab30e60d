import gzip
import json
import time
from itertools import count

import pytest
from help_desks import BEARER, TOKEN, Article, Confluence, ConfluenceV2, Intercom, Zendesk, reply

import twofold
from twofold.errors import InvalidInput, SourceError
from twofold.ingest.sources.api import client

TEXTS = {
    1: "Invoices are sent on the first day of each month.",
    2: "Seats are counted whenever a colleague joins the workspace.",
    3: "Refunds reach your card within five working days.",
    4: "Webhooks are retried for a day, at growing intervals.",
    5: "Passkeys replace the password on supported browsers.",
}
ALL = [f"s/{number}" for number in TEXTS]


def only(*kinds):
    return pytest.mark.parametrize("desk", kinds, indirect=True)


@pytest.fixture(params=[Zendesk, Intercom, Confluence, ConfluenceV2])
def desk(request, site, monkeypatch):
    monkeypatch.setenv("TWOFOLD_SOURCE_TOKEN", TOKEN)
    mock = request.param(site)
    mock.articles = {number: Article(text) for number, text in TEXTS.items()}
    return mock


@pytest.fixture
def index(kb, desk):
    recipe = {"name": "s", "headers": desk.headers, "groups": desk.groups, "rate": 5000}
    return lambda **options: kb.index(desk.url, **recipe | options)


@pytest.fixture
def listed(found):
    return lambda **options: found("guide", **options)


def test_a_recipe_through_add_edit_restrict_delete_and_failure(desk, index, kb, listed, tmp_path):
    report = index()
    assert (report.added, report.skipped, report.warnings, listed()) == (5, {}, {}, ALL)
    page = kb.page("s/1")
    assert (page.title, page.text, page.url) == ("Guide 1", TEXTS[1], "https://help.example.com/1")
    assert kb.sync().unchanged == 5

    desk.articles[6], desk.articles[7] = Article(""), Article("Not ready yet.", is_draft=True)
    desk.articles[1].text = "Invoices are sent every quarter."
    desk.articles[2].is_restricted = True
    del desk.articles[3]
    report = kb.sync()
    assert (report.sync_errors, report.added, report.states["s/7"]) == ({}, 1, "unpublished")
    assert [page for page in listed() if page != "s/6"] == ["s/1", "s/4", "s/5"]
    assert "quarter" in kb.page("s/1").text
    assert ("s/2" in listed(groups=["7001"])) == isinstance(desk, Zendesk)

    before, desk.tamper = listed(), lambda number, listing: (503, {}, "")
    assert "503" in kb.sync().sync_errors["s"] and listed() == before
    [source] = kb.sources()
    assert (source.kind, source.options["headers"], "503" in source.error) == ("api", desk.headers, True)
    kb.export_to(tmp_path / "kb.gz")
    assert TOKEN not in gzip.decompress((tmp_path / "kb.gz").read_bytes()).decode()
    kb.remove_source("s")
    assert (kb.sources(), listed()) == ([], [])


@only(Zendesk)
def test_a_wrong_token_or_url_leaves_no_source(desk, index, kb):
    with pytest.raises(SourceError, match=r"401\. Check the URL and the --header"):
        index(headers={"Authorization": "Bearer expired"})
    with pytest.raises(InvalidInput, match="--exclude"):
        index(exclude="1")
    desk.tamper = lambda number, listing: (503, {}, "<h1>Down for maintenance</h1>")
    with pytest.raises(SourceError, match="503"):
        index(groups="staff")
    desk.tamper = lambda number, listing: reply({"tickets": []})
    with pytest.raises(SourceError, match="no listing of Zendesk, Intercom or Confluence"):
        index()
    assert not kb.sources()


def test_a_site_with_a_likely_address_is_still_crawled(site, crawl, kb):
    site.page("/articles", TEXTS[1])
    assert crawl("/articles").added == 1 and kb.sources()[0].kind == "site"


@only(Zendesk)
def test_a_centre_that_needs_a_sign_in_is_withheld(desk, index, kb, listed):
    index()
    desk.needs_sign_in = desk.articles[2].is_restricted = True
    desk.articles[6] = Article("Audit logs are kept for a year.", is_restricted=True)
    report = kb.sync()
    assert "--public or --group" in report.skipped["s/1"] and report.warnings["s"].count("7001") == 1
    assert (listed(), listed(groups=["7001"])) == ([], ["s/2", "s/6"])
    index(groups="customers")
    assert (listed(), listed(groups=["customers"])) == ([], ["s/1", "s/3", "s/4", "s/5"])


@only(Zendesk)
@pytest.mark.parametrize("groups", [None, []])
def test_an_anonymous_source_is_withheld_while_its_centre_is_closed(desk, index, kb, listed, groups):
    index(headers=None, groups=groups)
    desk.needs_sign_in = True
    assert "401" in kb.sync().sync_errors["s"] and listed() == []
    desk.needs_sign_in = False
    assert not kb.sync().sync_errors and listed() == ALL


@only(Zendesk)
@pytest.mark.parametrize("groups", [[], ["staff"]])
def test_an_article_that_visitors_do_not_get_is_withheld(desk, index, listed, groups):
    def hide_from_visitors(number, listing):
        if number in (2, 3, 4):  # The anonymous listing follows the request that recognises the product.
            listing["articles"] = [record for record in listing["articles"] if record["id"] != 5]

    index(groups=groups)
    desk.listings, desk.tamper = 0, hide_from_visitors
    assert "anonymous" in index(groups=groups).skipped["s/5"] and listed(groups=groups) == ALL[:4]


@only(Zendesk)
@pytest.mark.parametrize("needs_sign_in", [True, False])
def test_a_draft_section_reaches_no_group(desk, index, kb, listed, needs_sign_in):
    desk.needs_sign_in, desk.articles[4].is_restricted = needs_sign_in, True
    index(groups="staff")
    assert listed(groups=["staff", "7001"]) == ALL
    desk.articles[4].is_in_draft_section = desk.articles[5].is_in_draft_section = True
    assert kb.sync().states == {"s/4": "unpublished", "s/5": "unpublished"}
    assert listed(groups=["staff", "7001"]) == ALL[:3]
    desk.articles[4].is_in_draft_section = desk.articles[5].is_in_draft_section = False
    assert not kb.sync().states and listed(groups=["staff", "7001"]) == ALL


@only(Zendesk)
@pytest.mark.parametrize("refused", ["translations", "categories", "sections/2224"])
def test_an_article_is_withheld_if_the_token_cannot_tell_whether_its_section_is_a_draft(desk, index, listed, refused):
    desk.needs_sign_in, desk.articles[5].is_in_draft_section, desk.refused = True, True, refused
    assert "hc:read" in index(groups="staff").skipped["s/5"]
    assert listed(groups=["staff"]) == ([] if refused == "translations" else ALL[:4])


@only(Intercom)
def test_intercom_needs_its_readers_named(desk, index, kb, listed):
    assert "--public or --group" in index(groups=None).skipped["s/1"] and listed() == []
    index(groups="customers")
    assert (listed(), listed(groups=["customers"])) == ([], ALL)


@only(Intercom)
def test_a_saved_listing_gives_the_pages_that_its_api_does(desk, index, kb, tmp_path):
    def save(number, listing):
        listing[desk.key][0]["tags"] = {"type": "tag.list", "tags": [{"type": "tag", "id": "1", "name": "Billing"}]}
        (tmp_path / "saved.json").write_text(json.dumps(listing))

    desk.articles, desk.tamper = {1: desk.articles[1]}, save
    index()
    kb.index(tmp_path / "saved.json", name="file")
    live, saved = kb.page("s/1"), kb.page("file/saved.json/1")
    assert (live.text, live.metadata) == (saved.text, saved.metadata)
    assert (saved.text, saved.metadata["tags"]) == (f"{TEXTS[1]}\n\ntags: Billing", ["Billing"])


@only(Intercom)
def test_an_intercom_version_without_audiences_is_withheld(desk, index, kb, listed):
    index(headers=BEARER | {"Intercom-Version": "2.11"})
    assert "2.16" in kb.sync().skipped["s/1"] and listed() == []


@only(Intercom)
def test_translations_come_and_go(desk, index, kb):
    german = {"title": "Rechnungen", "body": "<p>Rechnungen kommen monatlich.</p>", "state": "published"}

    def translate(number, listing):
        for record in listing["data"]:
            record["translated_content"] = {"type": "article_translated_content", "de": german, "fr": None}

    desk.articles, desk.tamper = {1: desk.articles[1]}, translate
    assert index().added == 2
    page = kb.page("s/1/de/rechnungen")
    assert (page.text, page.metadata["language"]) == ("Rechnungen kommen monatlich.", "de")
    german["state"] = "draft"
    assert kb.sync().removed == 1


@only(Confluence, ConfluenceV2)
def test_confluence_needs_its_readers_named_and_inherits_restrictions(desk, index, kb, listed):
    desk.folders = {90: Article("", is_restricted=True), 91: Article("", is_draft=True), 92: Article("")}
    for child, parent in {1: 5, 5: 90, 2: 91, 3: 92}.items():
        desk.articles[child].parent = parent
    assert "--public or --group" in index(groups=None).skipped["s/3"] and listed() == []
    report = index()
    assert report.states == {"s/1": "unpublished", "s/5": "unpublished", "s/2": "withheld"}
    assert listed() == ["s/3", "s/4"] and "restrictions" not in str(kb.page("s/3").metadata)


@only(Intercom)
def test_new_groups_hold_even_if_the_api_is_down(desk, index, listed):
    index()
    desk.tamper = lambda number, listing: (500, {}, "")
    with pytest.raises(SourceError):
        index(groups="staff")
    assert listed() == []


@only(Intercom)
@pytest.mark.parametrize("is_deleted", [True, False])
def test_a_listing_that_shifts_loses_no_page(desk, index, kb, listed, is_deleted):
    def shift(number, listing):
        if number == 2 and is_deleted:  # Article 3 moves up into the reply that was just given.
            del desk.articles[5]
        elif number == 2:  # An edit moves it to the front.
            desk.articles[3] = desk.articles.pop(3)

    index()
    desk.listings, desk.tamper = 0, shift
    report = kb.sync()
    assert (report.sync_errors, report.removed, listed()) == ({}, 0, ALL)


FRESH = count(100)
FAULTS = {
    "not a whole JSON": lambda listing: (200, {"Content-Type": "application/json"}, '{"type": "list", "data": [{'),
    "not a whole JSON object": lambda listing: (200, {"Content-Type": "application/json"}, "[" * 100_000),
    "a web page": lambda listing: "<h1>Sign in</h1>",
    "no Intercom listing: it has no list": lambda listing: reply({"type": "list", "data": []}),
    "no valid id": lambda listing: reply(listing | {"data": [{"id": "../x"}]}),
    "kept changing or gave fewer": lambda listing: reply(listing | {"data": [], "pages": {}}),
    "goes round in a loop": lambda listing: reply(listing | {"pages": {"next": "/articles"}}),
    "in a loop": lambda listing: reply(listing | {"pages": {"next": {"starting_after": str(next(FRESH))}}}),
    "does not end within 60": lambda listing: reply(
        listing | {"data": [{"id": next(FRESH)}], "pages": {"next": {"starting_after": str(next(FRESH))}}}
    ),
    "asks for a wait of 86400": lambda listing: (429, {"Retry-After": "86400"}, ""),
    "answered 429": lambda listing: (429, {}, ""),
    "without end": lambda listing: (302, {"Location": "/articles"}, ""),
}


@only(Intercom)
def test_a_broken_listing_gives_an_error_and_loses_nothing(desk, index, kb, listed):
    index(max_pages=60)
    desk.articles[5].is_restricted = True
    for message, fault in FAULTS.items():
        desk.listings, desk.tamper = 0, lambda number, listing, fault=fault: number > 2 and fault(listing)
        assert message in kb.sync().sync_errors["s"]
        assert listed() == ALL[:4]  # What it gave before it broke off still counts.


@only(Intercom)
def test_paging_and_redirects_stay_on_the_origin(desk, index, kb, elsewhere):
    index()
    away = f"{elsewhere.url}/articles"
    for fault in (lambda listing: reply(listing | {"pages": {"next": away}}), lambda _: (307, {"Location": away}, "")):
        desk.tamper = lambda number, listing, fault=fault: fault(listing)
        assert "another origin" in kb.sync().sync_errors["s"]
    assert not elsewhere.log


@only(Intercom)
def test_retry_after_is_waited_out(desk, index, monkeypatch):
    waits, times = [], {}
    monkeypatch.setattr(client, "sleep", waits.append)

    def throttle(number, listing):
        times[number] = time.monotonic()
        return {3: (429, {"Retry-After": "1"}, ""), 5: (429, {"Retry-After": "300"}, "")}.get(number)

    desk.tamper = throttle
    assert index().added == 5
    assert times[4] - times[3] >= 1 and waits == [300]


@only(Confluence)
def test_an_api_that_refuses_the_token_has_its_pages_withheld_until_it_answers(desk, index, kb, listed, monkeypatch):
    index()
    with monkeypatch.context() as patch:
        patch.setattr(desk, "admits", lambda headers: False)
        assert "401" in kb.sync().sync_errors["s"] and listed() == []
    assert (kb.sync().embedded, listed()) == (0, ALL)


def test_an_empty_listing_deletes_only_with_prune(desk, index, kb, listed):
    index()
    desk.articles = {}
    assert "--prune" in kb.sync().sync_errors["s"] and listed() == []
    assert index(prune=True).removed == 5


@only(Confluence)
def test_a_password_in_the_url_is_not_stored(desk, kb):
    url = desk.url.replace("://", f"://bot%40example.com:{TOKEN}@")
    report = kb.index(url, groups=[], rate=5000, dry_run=True)
    assert report.added == 5 and not kb.sources()
    assert TOKEN not in f"{kb.index(url, groups=[], rate=5000)} {kb.sources()}"


@only(Zendesk)
def test_a_record_that_cannot_be_read_withholds_only_its_own_page(desk, index, kb, listed):
    index()
    desk.tamper = lambda number, listing: (
        listing["articles"][0].update(body=[[]]) if len(listing["articles"]) == 1 else None
    )
    assert list(kb.sync().skipped) == ["s/5"] and listed() == ALL[:4] and kb.page("s/5") is None


@only(Confluence)
def test_an_api_is_exported_to_a_config_and_applied_from_it(desk, index, kb, tmp_path, embedder):
    index()
    config = tmp_path / "twofold.toml"
    config.write_text(kb.export_config(tmp_path))
    assert TOKEN not in config.read_text() and not kb.apply(config).changes
    with twofold.open(tmp_path / "other", embedder=embedder) as other:
        assert other.apply(config).pages.added == 5
