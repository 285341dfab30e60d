from contextlib import suppress

import pytest

from twofold.errors import SourceError
from twofold.ingest.sources.web import crawler
from twofold.ingest.sources.web.frontier import Frontier

ALL_THREE = ["s/", "s/a", "s/b"]


@pytest.mark.parametrize("validates", [True, False])
def test_a_second_crawl_changes_and_embeds_nothing(docs, crawl, embedder, validates):
    docs.validates = validates
    crawl()
    embedder.embedded.clear()
    report = crawl()
    assert (report.added, report.updated, report.unchanged, embedder.embedded) == (0, 0, 3, [])
    assert docs.log.count(("/docs/a", 304)) == validates


@pytest.mark.parametrize("status", [404, 410])
def test_an_edit_and_a_removal_are_found_below_an_unchanged_page(kb, docs, crawl, status):
    crawl()
    docs.page("/docs/a", "Invoices are weekly.")
    docs.routes["/docs/b"] = (status, {}, "")
    report = crawl()
    assert (report.updated, report.removed, kb.page_ids()) == (1, 1, ["s/", "s/a"])
    assert "weekly" in kb.page("s/a").text


def test_a_renamed_page_moves_with_its_vectors(kb, docs, crawl):
    crawl()
    docs.routes |= {"/docs/new": docs.routes["/docs/a"], "/docs/a": (301, {"Location": "new"}, "")}
    assert crawl().embedded == 0
    assert kb.page_ids() == ["s/", "s/b", "s/new"]


def test_a_site_that_is_suddenly_gone_needs_prune(kb, docs, crawl):
    crawl()
    docs.routes.clear()
    with pytest.raises(SourceError, match="--prune"):
        crawl()
    assert kb.page_ids() == ALL_THREE
    assert crawl(prune=True).removed == 3


@pytest.mark.parametrize(
    "answer",
    [
        (500, {}, ""),
        (302, {"Location": "/maintenance.html"}, ""),
        (200, {"Content-Length": 9999}, "<p>Invoices are"),
        (200, {"X-Robots-Tag": "noindex"}, "<p>We are down for scheduled maintenance.</p>"),
        "<p>Acme Cloud is undergoing maintenance until 14:00 UTC while engineers swap a database.</p>",
        "<div id=app></div>",
    ],
)
def test_an_outage_never_costs_a_good_page(kb, docs, crawl, answer):
    crawl()
    before, docs.routes["/docs/a"] = kb.page("s/a"), answer
    assert list(crawl().skipped) == ["s/a"]
    assert kb.page("s/a") == before
    assert kb.search("invoices month").results[0].page == "s/a"


@pytest.mark.parametrize("is_everywhere", [True, False])
def test_one_text_in_place_of_every_page_changes_nothing_in_any_language(kb, docs, crawl, is_everywhere):
    crawl()
    before, notice = [kb.page(page) for page in ALL_THREE], docs.html("Wartung", "Wir sind gleich wieder da.")
    docs.routes = dict.fromkeys(docs.routes, notice)
    docs.fallback = notice if is_everywhere else docs.fallback
    assert sorted(crawl().skipped) == ALL_THREE
    assert [kb.page(page) for page in ALL_THREE] == before


def test_an_unfinished_crawl_removes_nothing_and_resumes(kb, docs, crawl):
    assert "unfinished" in crawl(max_pages=2).skipped[docs.url + "/docs/"]
    assert (crawl(max_pages=2).added, docs.asked().count("/docs/a")) == (1, 1)
    del docs.routes["/docs/a"]
    assert crawl(max_pages=2).removed == 0
    assert crawl(max_pages=2).removed == 1


def test_ctrl_c_keeps_what_was_fetched(kb, docs, crawl):
    def interrupt(stage, done, total):
        if (stage, done) == ("Crawling", 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        crawl(progress=interrupt)
    assert kb.page_ids() == ["s/", "s/a"]
    assert (crawl().added, docs.asked().count("/docs/a")) == (1, 1)


@pytest.mark.parametrize("failing", ["/docs/a", "/robots.txt"])
def test_new_groups_reach_every_stored_page_and_stay(kb, docs, crawl, failing):
    crawl()
    docs.routes[failing] = (503, {}, "")
    for options in ({"groups": ["hr"]}, {}):
        with suppress(SourceError):
            crawl(**options)
        assert [kb.page(page) for page in ALL_THREE] == [None] * 3
        assert [kb.page(page, groups=["hr"]).groups for page in ALL_THREE] == [["hr"]] * 3


def test_groups_of_a_section_cover_its_copies_in_a_wider_crawl(kb, docs, crawl):
    docs.page("/", "The company makes rockets.", "docs/")
    crawl("/", name="all")
    crawl(groups=["hr"])
    crawl("/", name="all")
    assert [page for page in kb.page_ids() if kb.page(page)] == ["all/"]


def test_a_moved_site_keeps_its_ids_and_vectors(kb, docs, elsewhere, crawl):
    crawl()
    elsewhere.routes = docs.routes
    assert kb.index(elsewhere.url + "/docs/", name="s", moved=True, rate=5000).embedded == 0
    assert kb.page("s/a").url == elsewhere.url + "/docs/a"


def test_a_greater_depth_finds_the_links_of_unchanged_pages(kb, docs, crawl):
    docs.page("/docs/b", "Seats are counted daily.", "ab")
    docs.page("/docs/ab", "Guests take no seat.", "c")
    docs.page("/docs/c", "Refunds take five days.")
    assert crawl(max_depth=2).added == 4
    assert crawl(max_depth=3).added == 1


def test_a_dry_run_leaves_no_trace(kb, docs, crawl):
    assert crawl(dry_run=True).added == 3
    assert (kb.page_ids(), kb.status().sources) == ([], {})
    assert crawl().added == 3


def test_broken_front_matter_hides_the_stored_copy_until_it_is_mended(kb, docs, crawl):
    docs.page("/docs/b", "Seats are counted daily.", "pay.md")
    for front_matter, is_public in [("title: Pay", True), ("groups: [hr", False), ("title: Pay", True)]:
        docs.routes["/docs/pay.md"] = (200, {"Content-Type": "text/markdown"}, f"---\n{front_matter}\n---\nPay rises.")
        for _ in range(2):
            crawl()
            assert bool(kb.page("s/pay.md")) == is_public


def test_the_frontier_of_a_larger_site_is_not_saved_more_often(site, crawl, monkeypatch):
    saves, save = [], Frontier.save
    monkeypatch.setattr(Frontier, "save", lambda frontier: saves.append(save(frontier)))
    monkeypatch.setattr(crawler, "BATCH", 2)
    site.page("/docs/", "Welcome to the handbook.", *map(str, range(60)))
    for number in range(60):
        site.page(f"/docs/{number}", f"Invoices of kind {number} are sent monthly.")
    assert crawl().added == 61
    assert 1 < len(saves) <= 6


def test_a_site_that_was_gone_can_come_back_at_new_addresses(kb, docs, crawl, found):
    crawl()
    invoices, docs.routes = docs.routes["/docs/a"], {}
    with pytest.raises(SourceError):
        crawl()
    docs.page("/docs/", "Welcome to the new handbook.", "new")
    docs.routes["/docs/new"] = invoices
    assert (crawl().removed, found("month")) == (2, ["s/new"])
