"""Checks on a reply that lists one item for each input."""

from typing import Any


def in_order(items: Any, field: str, count: int) -> list[Any]:
    """Each item's `field`, placed by its `index`: servers may answer in any order."""
    if len(items) != count:
        raise ValueError(f"{len(items)} results for {count} inputs")
    by_index = {item["index"]: item[field] for item in items}
    if by_index.keys() != set(range(count)):
        raise ValueError("the results' indexes do not match the inputs")
    return [by_index[index] for index in range(count)]
