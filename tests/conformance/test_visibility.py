from collections import Counter
from datetime import date

import pytest
from conformance.asking import Asking
from conformance.shelf import OPEN, Shelf, pages_of, vector_of, where

from twofold import ALL
from twofold.records import PageState, Standing
from twofold.stores.filter_parsing import parse_filter
from twofold.stores.filters import Scope
from twofold.stores.states import UNPUBLISHED_MARK

PAGES = {
    "docs/a": {"metadata": {"team": "billing", "n": 2, "day": "2026-01-31", "on": True, "tags": ["x", "y"]}},
    "docs/b": {"metadata": {"team": "Billing", "n": "10", "day": "2026-01-31T18:00:00Z", "deep": {"k": "v"}}},
    "do_s/c": {"metadata": {"team": "sales", "n": [-1.5, 30], "day": "2026-02-01", "on": False, "tags": "y"}},
    "bare": {},
    "hr": {"groups": ["hr"], "metadata": {"team": "sales"}},
    "board": {"groups": ["board", "hr leads"]},
    "junk": {"junk": "a login wall"},
    "withheld": {},
    "draft": {"standing": Standing(PageState.UNPUBLISHED, "it is a draft")},
}
PUBLIC = "docs/a docs/b do_s/c bare"
SCOPES = {
    "the default": (OPEN, PUBLIC),
    "equal": (where({"team": "billing"}), "docs/a"),
    "a number as text": (where({"n": "2"}), "docs/a"),
    "text as a number": (where({"n": 10.0}), "docs/b"),
    "a truth value": (where({"on": "False"}), "do_s/c"),
    "any of": (where({"team": ["billing", "sales"]}), "docs/a do_s/c"),
    "any of nothing": (where({"team": []}), ""),
    "a stored list": (where({"tags": "y"}), "docs/a do_s/c"),
    "two keys": (where({"tags": "y", "team": "sales"}), "do_s/c"),
    "a nested key": (where({"deep.k": "v"}), "docs/b"),
    "a missing key": (where({"absent": "billing"}), ""),
    "a closed range": (where({"n": {"gte": 2, "lte": 10}}), "docs/a docs/b"),
    "an open range": (where({"n": {"gt": 2, "lt": 10}}), ""),
    "a range on a list": (where({"n": {"lt": 0}}), "do_s/c"),
    "a range on text": (where({"team": {"gte": 0}}), ""),
    "numbers against dates": (where({"day": {"gte": 0}}), ""),
    "up to a whole day": (where({"day": {"lte": date(2026, 1, 31)}}), "docs/a docs/b"),
    "after a whole day": (where({"day": {"gt": "2026-01-31"}}), "do_s/c"),
    "from a moment": (where({"day": {"gte": "2026-01-31T19:00:00+01:00"}}), "docs/b do_s/c"),
    "a prefix": (where({"$page": {"prefix": "docs/"}}), "docs/a docs/b"),
    "literal prefixes": (where({"$page": {"prefix": ["do_s", "%", "*", "DOCS"]}}), "do_s/c"),
    "page ids": (where({"$page": ["bare", "hr", "docs"]}), "bare"),
    "not": (where({"team": {"not": "billing"}}), "docs/b do_s/c bare"),
    "none of": (where({"team": {"not": ["billing", "sales"]}}), "docs/b bare"),
    "none of nothing": (where({"team": {"not": []}}), PUBLIC),
    "not in a stored list": (where({"tags": {"not": "x"}}), "docs/b do_s/c bare"),
    "not in a range": (where({"n": {"not": {"gte": 10}}}), "docs/a bare"),
    "not beside a range": (where({"n": {"gte": 2, "not": 10}}), "docs/a do_s/c"),
    "not these pages": (where({"$page": {"not": ["bare", "docs/a"]}}), "docs/b do_s/c"),
    "not a prefix": (where({"$page": {"not": {"prefix": "docs/"}}}), "do_s/c bare"),
    "not many prefixes": (where({"$page": {"not": {"prefix": ["do", *map(str, range(30))]}}}), "bare"),
    "two filters on one key": (where([{"team": ["billing", "sales"]}, None, {"team": "sales"}]), "do_s/c"),
    "a filter that cannot widen another": (where([{"team": "billing"}, {"team": {"not": "billing"}}]), ""),
    "a group": (Scope(groups=("hr",)), f"{PUBLIC} hr"),
    "one group of several": (Scope(groups=("hr leads", "other")), f"{PUBLIC} board"),
    "near misses of a group": (Scope(groups=("HR", "all", "*", "%", "leads")), PUBLIC),
    "all groups": (Scope(groups=ALL), f"{PUBLIC} hr board"),
    "a group and a filter": (Scope(parse_filter({"team": "sales"}), ("hr",)), "do_s/c hr"),
    "junk shown": (Scope(hide_junk=False), f"{PUBLIC} junk"),
    "unpublished page kept": (Scope(kept_pages=("draft",)), f"{PUBLIC} draft"),
    "pages kept": (Scope(kept_pages=("junk", "withheld", "hr")), f"{PUBLIC} junk"),
}


def test_every_way_of_reading_sees_the_same_pages(shelf):
    forms = {f"word{letter}": page for letter, page in zip("abcdefghi", PAGES, strict=True)}
    shelf.put_all([shelf.page(page, f"red apple {form}", **PAGES[page]) for form, page in forms.items()])
    shelf.embed()
    keys = [one.key for one in shelf.bm25("apple", Scope(groups=ALL, kept_pages=tuple(PAGES)))]
    shelf.store.withhold(["withheld"], "broken front matter")
    for name, (scope, visible) in SCOPES.items():
        expected = set(visible.split())
        seen = {
            "bm25": pages_of(shelf.bm25("apple", scope)),
            "knn": pages_of(shelf.knn("apple", scope)),
            "term": pages_of(shelf.matches("apple", scope)),
            "phrase": pages_of(shelf.matches("red apple", scope)),
            "similar_forms": [forms[form] for form in shelf.similar("wordz", scope)],
            "completions": [forms[form] for form in shelf.completions("wor", scope)],
            "passages": pages_of(Asking(shelf.store.reader(shelf.generation, scope)).passages(keys).values()),
            "heads": Asking(shelf.store.reader(shelf.generation, scope)).heads(keys),
            "neighbours": [page for page in PAGES if shelf.texts(page, scope)],
            "page": [page for page in PAGES if shelf.store.page(page, scope)],
        }
        assert {way: set(pages) for way, pages in seen.items()} == dict.fromkeys(seen, expected), name
        teams = Counter(team for page in expected if (team := PAGES[page].get("metadata", {}).get("team")))
        assert shelf.store.facet_counts(["team"], scope) == {"team": teams}, name


@pytest.mark.parametrize(
    ("crowd", "scope"),
    [
        ({"groups": ["hr"]}, OPEN),
        ({"junk": "a login wall"}, OPEN),
        ({"metadata": {"n": 1}}, where({"n": 2})),
        ({"metadata": {"n": 1}}, where({"n": {"gt": 1}})),
        ({}, where({"$page": {"prefix": "wanted"}})),
        ({}, Scope(min_tokens=4)),
        ({}, Scope(excluded_phrases=(("apple", "bolt"),))),
    ],
)
def test_a_scope_applies_before_the_cut(shelf, crowd, scope):
    wanted = [shelf.page(f"wanted{n}", "bolts or red apple and boot", metadata={"n": 2}) for n in range(2)]
    shelf.put_all([shelf.page("crowd", *["red apple bolt"] * 450, **crowd), *wanted])
    shelf.embed()
    for found in (
        shelf.bm25("apple", scope, pool=2),
        shelf.knn(vector_of("red apple bolt"), scope, pool=2),
        shelf.matches("apple", scope, pages=2),
        shelf.matches("red apple", scope, pages=2),
    ):
        assert sorted(pages_of(found)) == ["wanted0", "wanted1"]
    assert shelf.similar("boxt", scope) == ["boot"]


def test_new_groups_and_metadata_take_the_place_of_the_old(shelf):
    shelf.put("a", "apple", metadata={"team": "x"})
    assert len(shelf.bm25("apple", where({"team": "x"}))) == 1
    shelf.put("a", "apple", groups=["hr"])
    assert shelf.bm25("apple") == shelf.bm25("apple", Scope(parse_filter({"team": "x"}), ALL)) == []


@pytest.mark.parametrize("reason", ["broken front matter", ""])
def test_a_withheld_page_is_hidden_until_it_is_put_again(shelf, reason):
    shelf.put("a", "apple")
    shelf.store.withhold(["a"], reason)
    assert shelf.bm25("apple", Scope(groups=ALL, hide_junk=False)) == []
    assert shelf.store.page_versions(["a"])["a"].digest == ""
    shelf.put("a", "apple")
    assert pages_of(shelf.bm25("apple")) == ["a"]


def test_hidden_pages_are_listed_with_their_reasons(shelf):
    shelf.put_all([shelf.page("fine", "x"), shelf.page("junk", "x", junk="a login wall"), shelf.page("held", "x")])
    shelf.store.withhold(["held"], "broken")
    assert shelf.store.hidden_pages(OPEN) == {"junk": ("unlisted", "a login wall"), "held": ("withheld", "broken")}
    for scope in (Scope(hide_junk=False), Scope(kept_pages=("junk", "held"))):
        assert shelf.store.hidden_pages(scope) == {"held": ("withheld", "broken")}


def test_pages_that_no_state_hides_are_counted_by_source(shelf, connect, monkeypatch):
    monkeypatch.setattr("twofold.stores.elastic.listing.BLOCK", 2)
    assert shelf.store.pages_by_source(OPEN) == {}
    Shelf(connect("-other")).put("junk", "x", junk="a login wall")
    pages = [shelf.page("a", "x", "y"), shelf.page("b", "x", groups=["hr"]), shelf.page("c", "x", source="")]
    shelf.put_all([*pages, shelf.page("junk", "x", junk="a login wall", source="site"), shelf.page("held", "x")])
    shelf.store.withhold(["held"], "broken")
    assert shelf.store.pages_by_source(OPEN) == {"docs": 2, "": 1}
    for scope in (Scope(hide_junk=False), Scope(kept_pages=("junk", "held"))):
        assert shelf.store.pages_by_source(scope) == {"docs": 2, "": 1, "site": 1}
    shelf.put("c", "moved")
    assert shelf.store.pages_by_source(OPEN) == {"docs": 3}


@pytest.mark.parametrize("reason", ["a reason", "", UNPUBLISHED_MARK])
@pytest.mark.parametrize("state", [PageState.UNLISTED, PageState.UNPUBLISHED, PageState.WITHHELD])
def test_a_state_is_kept_whatever_its_reason(shelf, state, reason):
    shelf.put("a", "apple", standing=Standing(state, reason))
    stored, kept = Standing(state, reason or state), Scope(kept_pages=("a",))
    assert [page.standing for page in shelf.store.stored_pages(["a"])] == [stored]
    assert shelf.store.hidden_pages(OPEN) == {"a": stored}
    assert bool(shelf.store.hidden_pages(Scope(hide_junk=False))) == (state != PageState.UNLISTED)
    assert bool(shelf.store.hidden_pages(kept)) == (not shelf.bm25("apple", kept)) == (state == PageState.WITHHELD)
    shelf.store.withhold(["a"], reason)
    assert (shelf.bm25("apple", kept), shelf.store.page("a", kept)) == ([], None)
