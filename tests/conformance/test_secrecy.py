"""A caller cannot tell from any response whether pages that it may not see hold a word."""

import json
import random
from dataclasses import asdict, replace

import pytest
from fakes import WordEmbedder

import twofold
from twofold import Page
from twofold.records import PageState, Standing
from twofold.stores.filters import Scope
from twofold.stores.values import PageWrite

WORDS = ["boiler", "valve", "pump", "gauge", "flue", "burner", "pipe", "timer", "sensor", "filter", "tank", "seal"]
FILLER = " ".join(f"{first}{second}{third}" for first in WORDS for second in WORDS for third in ("ed", "ing"))
# Hidden pages hold each first word, and no page holds its second.
PAIRS = {"marmot": "wombat", "marmto": "wombta", "KV-7310": "JW-8421", "gaugo": "gaugu"}
QUERIES = [
    "boiler marmot",
    "pump marmot valve flue timer gauge seal",
    "burner KV-7310 pipe sensor tank",
    '"marmot KV-7310" tank',
    "gaugo pump",
    "marmto valve",
    f"marmot KV-7310 boiler valve {FILLER}",
]


def swapped(text):
    for secret, decoy in PAIRS.items():
        text = text.replace(secret, decoy)
    return text


def told(kb, query, groups, wanted):
    response = asdict(kb.search(query, 20, mode="keyword", snippets=True, explain=True, groups=groups, filter=wanted))
    stages = [(stage["name"], stage["status"], stage["hits"], stage["detail"]) for stage in response["stages"]]
    return json.loads(swapped(json.dumps(response | {"stages": stages, "ms": 0})))


@pytest.mark.parametrize(
    ("hide", "groups"),
    [
        ("groups", None),
        ("groups", "staff"),
        ("withholding", twofold.ALL),
        ("unpublishing", twofold.ALL),
        ("filter", None),
    ],
)
def test_a_word_that_only_hidden_pages_hold_is_a_word_that_no_page_holds(store_location, store, hide, groups):
    chance = random.Random(3)
    texts = [" ".join(chance.choices(WORDS, k=chance.randint(4, 12))) for _ in range(90)]
    hidden = [
        Page(f"p{n}", f"{texts[n]} marmot KV-7310 gaugo", "Notes", groups=["board"] if hide == "groups" else [])
        for n in range(0, 90, 3)
    ]
    pages = {f"p{n}": Page(f"p{n}", text, "Notes") for n, text in enumerate(texts)} | {one.id: one for one in hidden}
    wanted = {"$page": {"not": [one.id for one in hidden]}} if hide == "filter" else None
    with twofold.open(store_location, store.kb, embedder=WordEmbedder()) as kb:
        kb.configure(language="en", leg_timeout_ms=0, hide_junk=False)
        kb.add([*pages.values(), Page("glossary", FILLER)])
        assert kb.search("marmot", mode="keyword", groups="board").results
        if hide == "withholding":
            store.withhold([page.id for page in hidden], "unreadable")
        if hide == "unpublishing":
            generation, draft = store.generation(), Standing(PageState.UNPUBLISHED, "it is a draft")
            writes = [write for write in store.dump(generation, "", 100) if "marmot" in write.stored.page.text]
            store.put_pages(generation, [PageWrite(replace(stored, standing=draft), new) for stored, new, _ in writes])
        for query in QUERIES[:2] if groups == "staff" else QUERIES:
            before, asked = told(kb, swapped(query), groups, wanted), told(kb, query, groups, wanted)
            # A cluster may merge segments between two searches, which moves every score.
            assert asked == before or asked == told(kb, swapped(query), groups, wanted), query[:40]


def test_a_term_that_no_visible_chunk_has_in_its_text_counts_nothing(shelf):
    shelf.put_all([shelf.page(f"open{n}", "apple", title="plum") for n in range(20)])
    shelf.put("closed", "apple plum", "fig", groups=["hr"])
    shelf.put("gone", "date", groups=["hr"])
    shelf.store.maintain(shelf.generation)
    assert shelf.frequencies(["apple", "plum", "fig", "date"]) == (23, [21, 0, 0, 0])
    shelf.store.delete_pages(["gone"])
    assert shelf.frequencies(["plum", "fig", "date"], Scope(groups=("hr",), hide_junk=False)) == (22, [1, 1, 0])


def test_an_unpublished_page_is_counted_only_where_it_is_kept(shelf):
    shelf.put("open", "apple")
    shelf.put("draft", "plum", standing=Standing(PageState.UNPUBLISHED, "it is a draft"))
    for scope, seen in [(Scope(), 0), (Scope(hide_junk=False), 0), (Scope(kept_pages=("draft",)), 1)]:
        assert shelf.frequencies(["plum"], scope)[1] == [seen]
        counts = shelf.store.counts(shelf.generation, scope)
        assert (counts.pages, counts.chunks) == (1 + seen, 1 + seen)


def test_hidden_holders_of_a_word_do_not_change_its_corrections(shelf):
    shelf.put_all([shelf.page("a", *["bolt"] * 25), shelf.page("b", *["boxt"] * 230, groups=["hr"])])
    shelf.put("c", *["boot"] * 60)
    assert shelf.similar("boxt") == ["boot", "bolt"]
