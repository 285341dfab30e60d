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
