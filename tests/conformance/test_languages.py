"""A query is analysed in each language that the search may see."""

from dataclasses import replace

import pytest
from conformance.shelf import recipe

import twofold
from twofold import Page
from twofold.stores.values import PageWrite

PAGES = [
    Page("cars", "# Cars\n\nThe car is insured while you are driving it."),
    Page("bikes", "# Bikes\n\nThe bike is insured when you lock it."),
    Page("haus", "# Wohnen\n\nDie alten Häuser werden im Winter mit Holz geheizt."),
    Page("cheval", "# Écurie\n\nLes chevaux sont nourris chaque matin, car ils ont faim."),
]


@pytest.fixture
def kb(store, store_location, embedder):
    with twofold.open(store_location, store.kb, embedder=embedder) as base:
        base.configure(language="en", leg_timeout_ms=0)
        yield base


def ask(kb, query, **options):
    response = kb.search(query, mode="keyword", **options)
    assert not response.degraded
    return response


def test_stems_stop_words_phrases_and_highlights_follow_each_page(kb):
    kb.add(PAGES)
    for query, page, marked in [
        ("Haus", "haus", ["Häuser"]),
        ("wo ist das alte Haus", "haus", ["alten", "Häuser"]),
        ("cheval", "cheval", ["chevaux"]),
        ("car insurance", "cars", ["car", "insured"]),
        ("drives", "cars", ["driving"]),
    ]:
        response = ask(kb, query, snippets=True)
        snippet = response.results[0].snippet
        assert (response.results[0].page, response.low_confidence, response.corrections) == (page, False, {})
        assert [snippet.text[start:end] for start, end in snippet.highlights] == marked
    assert [(hit.page, hit.exact) for hit in ask(kb, '"altes Haus"').results] == [("haus", True)]
    assert [hit.page for hit in ask(kb, "car", filter={"language": "fr"}).results] == ["cheval"]
    assert ask(kb, "Winetr").corrections == {"Winetr": "winter"}


def test_a_restricted_page_does_not_show_its_language(kb):
    kb.add([*PAGES[:2], Page("war", "# Die\n\nThe die was cast in the war, and the hat fell.")])
    queries = ("die war hat insured", "carer", "bikes")

    def seen():
        responses = [ask(kb, query) for query in queries]
        return [(r.corrections, [hit.page for hit in r.results], [stage.name for stage in r.stages]) for r in responses]

    before = seen()
    kb.add(replace(PAGES[2], groups=["staff"]))
    assert seen() == before
    assert ask(kb, "Haus", groups="staff").results[0].page == "haus"


def test_languages_add_up_and_outlast_the_switch(shelf):
    store = shelf.store
    begun = store.begin_generation(recipe("next"))
    for generation, tags in ((begun, ["fr"]), (begun, ["de"]), (shelf.generation, ["ja"])):
        store.add_languages(generation, tags)
    assert store.generation().other_languages == ("ja",)
    assert store.activate(begun, shelf.generation)
    assert store.generation().other_languages == ("de", "fr")


def test_a_rebuild_gives_metadata_only_to_the_version_that_it_read(shelf):
    def put(page_id, colour):
        stored, chunks, _ = shelf.page(page_id, "apple", metadata={"colour": colour})
        shelf.put_all([PageWrite(replace(stored, digest=""), chunks)])

    store = shelf.store
    put("a", "red")
    put("b", "red")
    read = store.unchunked(begun := store.begin_generation(recipe("next")), 10)
    put("b", "green")
    derived = [replace(one, page=replace(one.page, metadata={**one.page.metadata, "ripe": True})) for one in read]
    store.put_chunks(begun, [PageWrite(one, [shelf.chunk("apple", model="next")]) for one in derived], read)
    [left] = store.unchunked(begun, 10)
    assert (left.page.id, left.page.metadata) == ("b", {"colour": "green"})
    store.put_chunks(begun, [PageWrite(left, [shelf.chunk("apple", model="next")])])
    assert store.activate(begun, shelf.generation)
    assert store.stored_pages(["a"])[0].page.metadata == {"colour": "red", "ripe": True}
