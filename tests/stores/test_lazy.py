"""The mapping in which a server volunteers passages."""

from collections import ChainMap

from twofold.stores.lazy import LazyMapping


def test_only_the_values_that_are_looked_up_are_decoded():
    decoded = []
    mapping = LazyMapping({1: "a", 2: "b"}, lambda text: decoded.append(text) or text.upper())
    assert (list(mapping), len(mapping), 1 in mapping, 3 in mapping, decoded) == ([1, 2], 2, True, False, [])
    assert (ChainMap(mapping, {3: "C"})[3], mapping[2], decoded) == ("C", "B", ["b"])
