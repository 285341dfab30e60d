"""Scopes that list very many values."""

import pytest
from conformance.shelf import pages_of, query, where

from twofold.stores.filters import Scope

ODD = ['a"b', "a.b", "a|b", "a(b", "a\\d", "a b", "a#b", "a<1-2>", "a~b", "a&b", "a@", "é𝄞", "x" * 1200]


def test_a_thousand_prefixes_match_as_text_beside_a_long_query(shelf):
    words = " ".join(f"w{n}" for n in range(950))
    wanted = [f"{prefix}/page" for prefix in (*ODD, "team/7", "team/999")]
    others = ["aXb/page", "a1/page", "b/page", "team/1000/page", "team/7"]
    shelf.put_all([shelf.page(page, "w1 w2") for page in wanted + others])
    shelf.embed()
    scope = where({"$page": {"prefix": [*ODD, "team/7/pa", *(f"team/{n}/" for n in range(1000))]}})
    for found in (shelf.bm25(query(words), scope), shelf.knn("w1", scope), shelf.matches("w2", scope)):
        assert sorted(pages_of(found)) == sorted(wanted)


@pytest.mark.parametrize("count", [1000, 70_000])
def test_many_values_groups_and_kept_pages(shelf, count):
    names = (*(f"n{n}" for n in range(count)), "NULL", '{a, "b"}\\')
    shelf.put(names[-1], "apple", metadata={"sku": names[-1]}, groups=[names[-1]], junk="a stub")
    shelf.put("n1", "apple", metadata={"sku": "other"})
    shelf.put("n2", "apple", metadata={"sku": "n2"}, groups=["other"])
    shelf.put("stub", "apple", metadata={"sku": "n3"}, junk="a stub")
    scope = Scope(where({"sku": names}).conditions, names, kept_pages=names)
    assert pages_of(shelf.bm25("apple", scope)) == [names[-1]]


def test_every_one_of_many_keys_must_match(shelf):
    wanted = {f"k{n}": n for n in range(12)}
    shelf.put_all([shelf.page(key, "apple", metadata=wanted | {key: -1}) for key in (*wanted, "other")])
    assert pages_of(shelf.bm25("apple", where(wanted))) == ["other"]
