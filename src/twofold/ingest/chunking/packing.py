"""Groups consecutive pieces of text into runs that each fit a chunk."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

_WORD = re.compile(r"[^\W\d_]{3,}")
# Text is repetitive when a stretch of this many words has so few different ones. Prose has about 70.
_STRETCH, _FEW_DIFFERENT = 100, 15
_SHORTEST_THOUGHT = 5
_MOSTLY_NEW = 0.75


def pack(texts: Sequence[str], sizes: Sequence[int], room: int) -> list[slice]:
    """Runs of about equal size. Text that fits one chunk stays whole."""
    seams = sorted(set(_seams(texts))) if sum(sizes) > room else []
    return [
        slice(start + first, start + last)
        for start, end in pairwise([0, *seams, len(sizes)])
        for first, last in pairwise([*even_starts(sizes[start:end], room), end - start])
    ]


def even_starts(sizes: Sequence[int], room: int) -> list[int]:
    """Where the fewest runs that each fit `room` start, with the largest as small as it can be."""

    def starts(limit: int) -> list[int]:
        found, used = [0], 0
        for index, size in enumerate(sizes):
            if used and used + size > limit:
                found.append(index)
                used = 0
            used += size
        return found

    count = len(starts(room))
    low, high = math.ceil(sum(sizes) / count), room
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if len(starts(middle)) <= count else (middle + 1, high)
    return starts(high)


def _seams(texts: Sequence[str]) -> Iterator[int]:
    """Where new wording meets a log, a list of near-copies or other repetition, which would drown it in one vector."""
    by_text = [_WORD.findall(text.lower()) for text in texts]
    words = [word for some in by_text for word in some]
    for index, at in enumerate(accumulate(map(len, by_text[:-1])), 1):
        before, after = words[max(at - _STRETCH, 0) : at], words[at : at + _STRETCH]
        for stretch, neighbour in ((before, by_text[index]), (after, by_text[index - 1])):
            if len(stretch) == _STRETCH and len(repeated := set(stretch)) <= _FEW_DIFFERENT:
                new = set(neighbour) - repeated
                if len(new) >= _SHORTEST_THOUGHT and sum(word in new for word in neighbour) >= _MOSTLY_NEW * len(
                    neighbour
                ):
                    yield index
