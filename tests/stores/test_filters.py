import math
from datetime import UTC, date, datetime

import pytest

from twofold.errors import InvalidInput
from twofold.stores.filter_parsing import parse_filter
from twofold.stores.filters import AnyOf, Between, PagePrefix, canonical, facets, group_names


@pytest.mark.parametrize(
    "values", [(2, 2.0, "2", "2.0"), (True, "true", "True"), (date(2026, 1, 31), "2026-01-31"), (-1.5, "-1.5")]
)
def test_spellings_of_one_value_share_a_canonical_text(values):
    assert len(set(map(canonical, values))) == 1


@pytest.mark.parametrize("values", [("3.1", "3.10"), ("007", 7), (1, True), ("a", "A"), ("1.2.0", "1.2")])
def test_different_values_keep_different_texts(values):
    assert len(set(map(canonical, values))) == 2


def test_facets_flatten_lists_and_nesting_and_skip_nulls():
    found = facets({"a": [1, ["x"]], "b": {"c": [{"d": "2026-01-31"}]}, "e": None, "f": "2026-13-45", "g": "nan"})
    assert list(found) == [
        ("a", "1", "number", 1.0),
        ("a", "x", None, None),
        ("b.c.d", "2026-01-31", "date", datetime(2026, 1, 31, tzinfo=UTC).timestamp()),
        ("f", "2026-13-45", None, None),
        ("g", "nan", None, None),
    ]


def test_a_filter_becomes_a_condition_for_each_key():
    assert parse_filter(None) == ()
    assert parse_filter({"a": [2.0, "x"], "n": {"gte": "1"}, "$page": {"prefix": "2.0"}}) == (
        AnyOf("a", ("2", "x")),
        Between("n", "number", 1, math.inf),
        PagePrefix(("2.0",)),
    )


@pytest.mark.parametrize(
    "wanted",
    [
        "team=x",
        {"$or": []},
        {"a": None},
        {"a": {}},
        {"a": [{"gte": 1}]},
        {"a": {"like": "x"}},
        {"a": {"prefix": "x"}},
        {"$page": {"gte": 1}},
        {"a": {"gte": "soon"}},
        {"a": {"gte": math.nan}},
        {"a": {"gte": True}},
        {"a": {"gte": 1, "lte": "2026-01-31"}},
    ],
)
def test_a_filter_without_a_clear_meaning_is_refused(wanted):
    with pytest.raises(InvalidInput):
        parse_filter(wanted)


@pytest.mark.parametrize(("given", "names"), [(None, ()), ("hr", ("hr",)), ([" b ", "a", "b", 7], ("7", "a", "b"))])
def test_groups_are_a_name_or_a_list_of_names(given, names):
    assert group_names(given) == names


@pytest.mark.parametrize("given", ["", [" "], [None], {"hr": True}, b"hr", "hr\0other"])
def test_a_group_that_is_not_plainly_a_name_is_refused(given):
    with pytest.raises(InvalidInput):
        group_names(given)
