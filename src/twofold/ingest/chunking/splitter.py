"""Cuts a block that is too long for one chunk, at the best boundary that it has."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from twofold.ingest.chunking.outline import Block
from twofold.ingest.chunking.packing import pack

Measure = Callable[[Sequence[str]], list[int]]
Sized = tuple[str, int]
_BOUNDARIES = [
    re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"[.!?](?=\s)|[。！？؟।]", r"[,;，；、]", r"\S(?=\s)")
]


def cut(block: Block, size: int, room: int, measure: Measure) -> list[Sized]:
    """Pieces of about equal size, each within `room`. A table repeats its header, and code its fence."""
    if size <= room:
        return [(block.text, size)]
    head_size = measure([block.head])[0]
    if not block.head or head_size > room // 2:
        return _join(list(_fragments(block.text, room, measure)), room)
    room -= head_size
    pieces = _join(list(_fragments(block.text[len(block.head) :], room, measure)), room)
    closer = "".join(re.findall(r"^\s*(`+|~+)", block.head)) if block.kind == "fence" else ""
    return [
        (block.head + text.strip("\n") + f"\n{closer if index < len(pieces) else ''}\n", size + head_size)
        for index, (text, size) in enumerate(pieces, 1)
    ]


def _join(fragments: list[Sized], room: int) -> list[Sized]:
    runs = (fragments[run] for run in pack([text for text, _ in fragments], [size for _, size in fragments], room))
    return [("".join(text for text, _ in run), sum(size for _, size in run)) for run in runs]


def _fragments(text: str, room: int, measure: Measure, level: int = 0) -> Iterator[Sized]:
    if level < len(_BOUNDARIES):
        ends = [boundary.end() for boundary in _BOUNDARIES[level].finditer(text)]
    else:
        step = max(min(len(text) // 2, room), 1)
        ends = list(range(step, len(text), step))
    parts = [text[start:end] for start, end in pairwise([0, *ends, len(text)]) if start < end]
    if len(parts) == 1 and level < len(_BOUNDARIES):
        yield from _fragments(text, room, measure, level + 1)
        return
    for part, size in zip(parts, measure(parts), strict=True):
        if size <= room or len(part) == 1:
            yield part, size
        else:
            yield from _fragments(part, room, measure, level + 1)
