import pytest


def test_a_soft_404_is_hidden_whatever_it_says(kb, docs, crawl):
    docs.fallback = lambda request: docs.html("Hoppla", f"Unter {request.path} gibt es leider nichts.")
    del docs.routes["/docs/b"]
    assert list(crawl().hidden) == ["s/b"]
    assert kb.status().hidden["s/b"].startswith("a soft 404")
    assert crawl().unchanged == 3


def test_a_home_page_that_answers_for_missing_pages_stays(kb, docs, crawl):
    docs.fallback = docs.routes["/docs/"]
    del docs.routes["/docs/b"]
    assert list(crawl().hidden) == ["s/b"]
    assert not crawl().skipped


def test_notices_are_hidden_until_they_become_pages_and_a_page_about_one_stays(kb, docs, crawl):
    docs.page("/docs/a", "Too many requests. Please wait a moment.", title="Slow down")
    docs.page("/docs/b", "The API answers 429 past sixty calls a minute. Batch your calls.", title="Too many requests")
    assert crawl().hidden == {"s/a": "a rate-limit notice"}
    docs.page("/docs/a", "Invoices are monthly.")
    crawl()
    assert not kb.status().hidden


def test_a_repeated_footer_is_dropped_and_a_page_of_nothing_else_is_hidden(kb, site, crawl):
    topics, footer = ["invoices", "seats", "refunds", "taxes", "exports", "roles"], "Acme ships happiness since 1999."
    site.validates = False
    site.page("/docs/", f"Welcome to the handbook.</p><p>{footer}", *topics, "blank")
    for topic in topics:
        site.page(f"/docs/{topic}", f"All there is to know on {topic}.</p><p>{footer}", title=topic)
    site.page("/docs/blank", footer)
    assert list(crawl().hidden) == ["s/blank"]
    assert kb.page("s/seats").text.endswith("All there is to know on seats.")
    assert not kb.search("happiness", mode="keyword").results
    assert crawl().unchanged == 8


FIX = "Close the valve under the tank, then hold the reset button until the pump stops."
FURNITURE = [
    "Did this solve your problem?",
    "Yes No",
    "Still stuck? Contact our crew.",
    "© 2031 Acme. All rights reserved.",
]


def faults(site, *shared, home="Every fault of the pump has a page."):
    site.page("/docs/", home, *map(str, range(7)))
    for number in range(7):
        site.page(f"/docs/{number}", "</p><p>".join([f"Light {number} blinks.", *shared]), title=f"Fault {number}")


@pytest.mark.parametrize("fix", [FIX, "Close the valve.", "Is the valve open? Shut it, or contact the plumber."])
def test_a_fix_that_pages_share_stays_on_them_and_the_furniture_below_it_goes(site, crawl, found, fix):
    faults(site, fix, *FURNITURE, '<a href="/">Pricing</a> | <a href="/jobs">Careers</a>')
    assert "Did this solve your problem?" in crawl().warnings["s"]
    assert len(found("valve")) == 7
    assert not found("solve stuck crew reserved careers yes")


def test_advice_on_every_page_can_still_be_found_once(site, crawl, found):
    faults(site, FIX, home=f"Every fault of the pump has a page.</p><p>{FIX}")
    assert FIX in crawl().warnings["s"]
    assert found("valve") == ["s/"]
