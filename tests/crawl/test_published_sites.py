import pytest

from twofold.ingest.readers.reading import INDEX
from twofold.ingest.sources.web.urls import Area

TEXT = "Grease the winch before each season."


@pytest.mark.parametrize("hop", ["/docs/", "/docs/session"])
def test_a_redirect_that_sets_a_cookie_is_followed_back(site, crawl, found, hop):
    back = 302, {"Location": "/docs/", "Set-Cookie": "seen=1; Path=/"}, ""
    away = back if hop == "/docs/" else (302, {"Location": hop}, "")
    site.routes["/docs/session"] = back
    site.routes["/docs/"] = lambda request: site.html("Winch", TEXT) if request.headers["Cookie"] else away
    for _ in range(2):
        assert not crawl().skipped
        assert found("winch") == ["s/"]


def test_a_loop_ends_although_it_sets_cookies(docs, crawl):
    docs.routes["/docs/a"] = 302, {"Location": "/docs/a", "Set-Cookie": "seen=1"}, ""
    assert crawl().skipped == {"s/a": "it redirects without end"}
    assert docs.asked().count("/docs/a") == 2


def test_only_the_sites_own_http_links_become_https():
    area = Area("https://boats.example/docs/")
    assert area.resolve("http://boats.example:80/docs/a?b=1", area.root) == "https://boats.example/docs/a?b=1"
    for other in ("http://boats.example.org/docs/", "http://boats.example:81/docs/"):
        assert area.resolve(other, area.root) == other
    assert Area("http://boats.example/").resolve("https://boats.example/a", "") == "https://boats.example/a"


@pytest.mark.parametrize("editions", [("v1", "v2"), ("en", "pt-BR"), ("1.9", "latest")])
@pytest.mark.parametrize("has_canonical", [False, True])
def test_no_page_is_a_copy_of_another_editions(site, crawl, kb, editions, has_canonical):
    site.page("/docs/", "Pick the manual of your boat.", *(f"{one}/" for one in editions))
    head = f'<link rel="canonical" href="/docs/{editions[1]}/winch">' * has_canonical
    for one in editions:
        site.page(f"/docs/{one}/", "Care of the deck gear.", "winch", "winch?copy")
        site.page(f"/docs/{one}/winch", TEXT, head=head)
    site.page(f"/docs/{editions[1]}/winch?copy", TEXT, head=head)
    crawl()
    assert sorted(kb.page_ids("")) == sorted(["s/", *(f"s/{one}/{end}" for one in editions for end in ("", "winch"))])


def test_a_generated_index_is_hidden_but_followed(site, crawl, found, kb):
    site.page("/docs/", "Care of the deck gear.", "genindex.html")
    site.routes["/docs/genindex.html"] = '<h1>Index</h1><ul><li><a href="a">winch, greasing</a></ul>'
    site.page("/docs/a", TEXT)
    assert crawl().hidden == {"s/genindex.html": INDEX}
    assert not crawl().warnings
    assert found("winch") == ["s/a"]
    kb.configure(keep_pages=["s/genindex.html"])
    assert found("winch") == ["s/a", "s/genindex.html"]


def test_a_site_that_needs_scripts_is_named_so(site, crawl):
    site.routes["/docs/"] = '<title>Boats</title><div id="app"></div><script src="app.js"></script>'
    assert "JavaScript" in crawl().warnings["s"]


def test_links_outside_the_start_url_are_named(site, crawl):
    site.page("/docs/start", TEXT, "/", "/docs/deck/a", "/docs/hull")
    assert crawl("/docs/start").warnings["s"].endswith(f"index {site.url}/docs/")


def test_a_small_site_gets_no_advice(site, crawl):
    site.page("/docs/", TEXT, "/", "https://boats.example/", head='<script src="stats.js"></script>')
    assert not crawl().warnings


def test_a_page_keeps_its_own_tags_and_not_the_sites(site, crawl, kb):
    names, head = ["bow", "stern", "keel", "mast", "boom"], '<meta name="description" content="{}">'.format
    site.page("/docs/", "Parts of a boat.", *names, "winch", head=head("Boat manual"))
    for name in names:
        site.page(f"/docs/{name}", f"Inspect the {name}.", head=head("Boat manual"))
    site.routes["/docs/winch"] = 200, {"Content-Language": "sv"}, site.html("Winch", TEXT, head=head("Stiff drum"))
    crawl()
    assert [kb.page(f"s/{name}").metadata.get("description") for name in ("", "bow", "winch")] == [
        "Boat manual",
        None,
        "Stiff drum",
    ]
    assert kb.page("s/winch").metadata["language"] == "sv"
