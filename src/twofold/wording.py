"""Words that many messages need."""

# What messages call the two retrievers.
LEG_NAMES = {"bm25": "keyword", "knn": "vector"}


def counted(number: int, noun: str) -> str:
    """A number with its noun, which must have a regular plural: "1 page", "1,200 pages"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
