"""Which metadata a public key sees, filters by and counts by."""

import json

import pytest

import twofold
from twofold import Page
from twofold.serve.limits import Limits
from twofold.stores.embedded.store import EmbeddedStore

KB = "/api/kb/default"
PUBLIC = {"product": "ovens", "category": "care", "tags": ["clay", "heat"], "language": "en"}
PRIVATE = {
    "reviewer": "mo@staff.test",
    "author": {"name": "Docs team", "email": "li@staff.test"},
    "edits": [{"by": "jo@staff.test", "year": 2024}],
    "category.owner": "al@staff.test",
    "cost": 1200,
}
TEXT = "# Glazing\n\nDip the pot in the glaze, and let it dry."


@pytest.fixture
def site(serve):
    served = serve(limits=Limits(rate=1e6, public_rate=1e6))
    with twofold.open(served.store) as base:
        base.add(Page(f"v{n}/glaze", TEXT, metadata=PUBLIC | PRIVATE | {"version": str(n)}) for n in (1, 2))
    return served


def metadata_shown(client):
    """The page's metadata, which every route must agree on."""
    page = client.get(f"{KB}/pages/v2/glaze").json()
    for route in ("search", "search/embed", "suggest"):
        assert client.get(f"{KB}/{route}?q=glazing").json()["results"][0]["metadata"] == page["metadata"]
    return page["metadata"]


def probes(client, key, test="x"):
    """Every way to filter or count by a key."""
    for wanted in ({key: test}, {key: {"not": test}}, [{"product": "ovens"}, None, {key: {"gte": 1}}]):
        yield client.post(f"{KB}/search", json={"q": "glazing", "filter": wanted})
        for route, asked in [("search", {"q": "glazing"}), ("suggest", {"q": "gla"}), ("facets", {})]:
            yield client.get(f"{KB}/{route}", params=asked | {"filter": json.dumps(wanted)})
    yield client.post(f"{KB}/search", json={"q": "glazing", "facets": ["version", key]})
    yield client.get(f"{KB}/search", params={"q": "glazing", "facets": key})
    yield client.get(f"{KB}/facets", params={"keys": ["version", key]})


def test_only_the_usual_keys_are_shown_to_a_public_key_and_all_to_a_secret_one(site):
    visitor = site.visitor()
    assert metadata_shown(visitor) == PUBLIC | {"version": "2"}
    assert metadata_shown(site.client()) == PUBLIC | PRIVATE | {"version": "2"}
    assert set(visitor.get(f"{KB}/facets").json()["facets"]) == {*PUBLIC, "version"}
    for route in ("search?q=glazing&snippets=true", "suggest?q=gla", "facets", "article?page=v1/glaze"):
        reply = visitor.get(f"{KB}/{route}")
        assert reply.is_success and "staff.test" not in reply.text


def test_any_other_key_is_refused_whether_or_not_a_page_has_it(site):
    visitor = site.visitor()
    for key in ("reviewer", "author", "author.email", "edits.year", "category.owner", "cost", "unused", "tags "):
        for reply in probes(visitor, key):
            assert (reply.status_code, "public_metadata" in reply.text) == (403, True), reply.request
    assert {reply.status_code for reply in probes(visitor, "category")} == {200}
    assert {reply.status_code for reply in probes(site.client(), "reviewer")} == {200}
    by_id = visitor.post(f"{KB}/search", json={"q": "glazing", "filter": {"$page": {"prefix": "v1/"}}})
    assert [hit["page"] for hit in by_id.json()["results"]] == ["v1/glaze"]


def test_the_setting_opens_a_key_with_those_nested_in_it_and_holds_at_once(site):
    visitor = site.visitor()
    with twofold.open(site.store) as base:
        base.configure(public_metadata="author.name,edits,cos")
        opened = {"version": "2", "author": {"name": "Docs team"}, "edits": PRIVATE["edits"]}
        assert metadata_shown(visitor) == PUBLIC | opened
        for key, status in [("author.name", 200), ("edits.year", 200), ("author.email", 403), ("cost", 403)]:
            assert {reply.status_code for reply in probes(visitor, key)} == {status}
        base.configure(public_metadata=None)
        assert metadata_shown(visitor) == PUBLIC | {"version": "2"}


def test_a_keys_own_filter_opens_its_keys_to_that_key_alone(site):
    visitor = site.visitor(filter={"edits.year": {"gte": 2020}})
    assert metadata_shown(visitor) == PUBLIC | {"version": "2", "edits": [{"year": 2024}]}
    assert {reply.status_code for reply in probes(visitor, "edits.year")} == {200}
    assert {reply.status_code for reply in probes(site.visitor(), "edits.year")} == {403}


def test_the_keys_given_to_a_folder_or_a_site_are_public(site, tmp_path):
    (folder := tmp_path / "guides" / "wheel").mkdir(parents=True)
    (folder / "throwing.md").write_text("---\nreviewer: mo@staff.test\n---\n# Throwing\n\nCentre the clay.\n")
    visitor = site.visitor()
    assert visitor.get(f"{KB}/facets?keys=studio").status_code == 403
    with twofold.open(site.store) as base:
        base.index(folder.parent)
        base.index(folder, metadata={"studio": "north", "shop": {"region": "eu"}})
        base.index(f"{site.url}/", name="search-page", metadata={"channel": "web"}, max_pages=1)
    shown = visitor.get(f"{KB}/pages/guides/wheel/throwing.md").json()["metadata"]
    assert (shown["studio"], shown["shop"], "reviewer" in shown) == ("north", {"region": "eu"}, False)
    for key in ("studio", "shop.region", "channel"):
        assert {reply.status_code for reply in probes(visitor, key)} == {200}


def test_a_public_search_reads_the_records_no_more_often_than_a_secret_one(site, monkeypatch):
    visitor, member, reads = site.visitor(), site.client(), []

    def counted(method):
        return lambda *arguments: reads.append(arguments) or method(*arguments)

    def reads_for(client):
        client.get(f"{KB}/search?q=glazing")
        reads.clear()
        assert client.get(f"{KB}/search?q=glazing").json()["results"]
        return len(reads)

    for name in ("record", "generation_and"):
        monkeypatch.setattr(EmbeddedStore, name, counted(getattr(EmbeddedStore, name)))
    assert reads_for(visitor) == reads_for(member)
