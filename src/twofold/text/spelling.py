"""Which words may be corrected, and by how much."""

from collections.abc import Sequence

_SHORTEST = 4
_TWO_EDITS_FROM = 8
_LONGEST = 30


def allowed_edits(word: str) -> int:
    """Identifiers get none: their neighbours are other things. Swapping two letters is one edit."""
    if not word.isalpha() or not _SHORTEST <= len(word) <= _LONGEST or not word[1:].islower():
        return 0
    return 1 if len(word) < _TWO_EDITS_FROM else 2


def within_edits(word: str, forms: Sequence[str], edits: int) -> list[str]:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    near = process.extract(word, forms, scorer=OSA.distance, score_cutoff=edits, limit=None)
    return [form for form, _, _ in near if form.isalpha()]
