"""Splits a block that is too long for one chunk at its best boundary, and packs pieces into even chunks."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

from twofold.ingest.chunking.outline import Block
from twofold.text.struck import struck_phrases

Measure = Callable[[Sequence[str]], list[int]]
Sized = tuple[str, int]
_BOUNDARIES = [
    re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"[.!?](?=\s)|[。！？؟।]", r"[,;，；、]", r"\S(?=\s)")
]
_ROW_END = re.compile(r"</tr>\s*+(?!</t(?:able|body|foot)>)", re.I)
_WORD = re.compile(r"[^\W\d_]{3,}")
_ASCII_WORD = re.compile(r"[a-z]{3,}")  # It finds the same words in lower-case ASCII text, and sooner.
# Text is repetitive when `_STRETCH` words have only about `_FEW_DIFFERENT` different ones. Prose has about 70.
_STRETCH, _FEW_DIFFERENT = 100, 15
# The text beside it is split off if it has this many words that the repetition lacks, and this share of its words are
# new.
_LEAST_NEW_WORDS, _MOSTLY_NEW = 5, 0.75


def split(block: Block, size: int, room: int, measure: Measure) -> list[Sized]:
    """Pieces of about equal size, each within `room`. A table repeats its header, and code its fence."""
    if size <= room:
        return [(block.text, size)]
    head_size = measure([block.head])[0]
    if not block.head or head_size > room // 2:
        return _join(list(_fragments(block.text, room, measure)), room)
    room -= head_size
    boundaries, closer = _BOUNDARIES, ""
    if block.kind == "html_table":
        boundaries, closer = [_ROW_END, *_BOUNDARIES], "</table>"
    elif block.kind == "fence":
        closer = "".join(re.findall(r"^\s*(`+|~+)", block.head))
    pieces = _join(list(_fragments(block.text[len(block.head) :], room, measure, boundaries)), room)
    return [
        (block.head + text.strip("\n") + f"\n{closer if index < len(pieces) else ''}\n", size + head_size)
        for index, (text, size) in enumerate(pieces, 1)
    ]


def _join(fragments: list[Sized], room: int) -> list[Sized]:
    runs = (fragments[run] for run in pack([text for text, _ in fragments], [size for _, size in fragments], room))
    return [("".join(text for text, _ in run), sum(size for _, size in run)) for run in runs]


def _fragments(
    text: str, room: int, measure: Measure, boundaries: Sequence[re.Pattern[str]] = _BOUNDARIES
) -> Iterator[Sized]:
    if boundaries:
        ends = [boundary.end() for boundary in boundaries[0].finditer(text)]
        # A cut within a struck phrase would leave each half without one of its marks.
        struck = {at for start, end in struck_phrases(text) for at in range(start + 1, end)}
        ends = [end for end in ends if end not in struck]
    else:
        step = max(min(len(text) // 2, room), 1)
        ends = list(range(step, len(text), step))
    parts = [text[start:end] for start, end in pairwise([0, *ends, len(text)]) if start < end]
    if len(parts) == 1 and boundaries:
        yield from _fragments(text, room, measure, boundaries[1:])
        return
    for part, size in zip(parts, measure(parts), strict=True):
        if size <= room or len(part) == 1:
            yield part, size
        else:
            yield from _fragments(part, room, measure, boundaries[1:])


def pack(texts: Sequence[str], sizes: Sequence[int], room: int) -> list[slice]:
    """Runs of about equal size. Text that fits one chunk stays whole."""
    edges = sorted(set(_repetition_edges(texts))) if sum(sizes) > room else []
    return [
        slice(start + first, start + last)
        for start, end in pairwise([0, *edges, len(sizes)])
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


def _repetition_edges(texts: Sequence[str]) -> Iterator[int]:
    """Where ordinary text meets a log or other repetition, which would dominate a vector of the two together."""
    by_text = [(_ASCII_WORD if text.isascii() else _WORD).findall(text.lower()) for text in texts]
    words = [word for some in by_text for word in some]
    for index, at in enumerate(accumulate(map(len, by_text[:-1])), 1):
        for start, neighbour in ((at - _STRETCH, by_text[index]), (at, by_text[index - 1])):
            if len(neighbour) < _LEAST_NEW_WORDS or not 0 <= start <= len(words) - _STRETCH:
                continue
            if len(repeated := set(words[start : start + _STRETCH])) <= _FEW_DIFFERENT:
                new = set(neighbour) - repeated
                is_mostly_new = sum(word in new for word in neighbour) >= _MOSTLY_NEW * len(neighbour)
                if len(new) >= _LEAST_NEW_WORDS and is_mostly_new:
                    yield index
