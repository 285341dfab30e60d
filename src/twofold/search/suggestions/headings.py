"""The titles and headings of a passage, and where a query's words stand in one."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from twofold.caches import MB, cached
from twofold.records import Chunk
from twofold.search.suggestions.words import Word
from twofold.text.analysis import Analyser
from twofold.text.folding import fold, normalise
from twofold.text.tokens import UNSPACED

Span = tuple[int, int]
SEPARATOR = " > "
_LONGEST = 300
_HEADING_LINES = re.compile(r"(?:\s*#{1,6} [^\n]*)*")
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]"
_RUN = regex.compile(rf"(?V1)([{UNSPACED}])\p{{M}}*|{_LETTER}+(?:['’]{_LETTER}+)*(?:\+\+|#(?!\w))?|(?<=\d)\.(?=\d)")
_PART = regex.compile(r"(?<=\p{Ll})\p{Lu}|\p{Lu}(?=\p{Ll}{2})|(?<=\p{L})\d")


class Heading(NamedTuple):
    """`path` ends with the heading itself. It is empty for the page's title."""

    path: tuple[str, ...]
    anchor: str


TITLE = Heading((), "")


class _Folded(NamedTuple):
    text: str
    offsets: Sequence[int]  # The offset in the heading of each character of `text`, and of its end.
    starts: frozenset[int]  # Where a word or a part of an identifier starts in `text`.
    stems: dict[str, Span]


def headings_of(chunk: Chunk) -> Iterator[Heading]:
    """The chunk's headings. One that only opens a deeper section has no anchor stored, and takes that section's."""
    for start in chunk.sections:
        if not start.section:
            continue
        opening = _HEADING_LINES.match(chunk.text, start.offset)
        yield from _opened(opening[0] if opening else "", start.section, start.anchor)


@cached(8 * MB)
def _opened(opening: str, section: str, anchor: str) -> list[Heading]:
    """`opening` is the lines of headings that a section's text starts with."""
    lines, path = [line for line in opening.split("\n") if line.strip()], section.split(SEPARATOR)
    if lines and (own := lines[-1].count(SEPARATOR)):
        path[-own - 1 :] = [SEPARATOR.join(path[-own - 1 :])]
    first = max(len(path) - max(len(lines), 1), 0)
    return [Heading(tuple(path[: depth + 1]), anchor) for depth in range(first, len(path))]


def find(word: Word, heading: str, analyser: Analyser) -> tuple[int, int, bool] | None:
    """Where the word first starts and ends in a heading, and whether it is a whole word there."""
    text, offsets, starts, stems = _folded(heading[:_LONGEST], analyser)
    for start in word.starts:
        at = text.find(start)
        while at >= 0 and at not in starts:
            at = text.find(start, at + 1)
        if at >= 0:
            end = at + len(start)
            return offsets[at], max(offsets[end], offsets[end - 1] + 1), not text[end : end + 1].isalnum()
    for stem in word.stems:
        if stem in stems:
            return *stems[stem], True
    return None


@cached(16 * MB, size=lambda arguments, _: 1000 + 40 * len(arguments[0]))
def _folded(heading: str, analyser: Analyser) -> _Folded:
    starts, stems = [], dict[str, Span]()
    for run in _RUN.finditer(heading):
        starts += [run.start(), *(part.start() for part in _PART.finditer(heading, *run.span()))]
        for stem in () if run[1] else analyser.phrase(run[0]):
            stems.setdefault(stem, run.span())
    if heading.isascii():
        return _Folded(heading.lower(), range(len(heading) + 1), frozenset(starts), stems)
    letters = [(one.start(), fold(normalise(one[0]))) for one in regex.finditer(r"\X", heading)]
    offsets = [at for at, letter in letters for _ in letter] + [len(heading)]
    folded_starts = frozenset(at for at, offset in enumerate(offsets) if offset in starts)
    return _Folded("".join(letter for _, letter in letters), offsets, folded_starts, stems)
