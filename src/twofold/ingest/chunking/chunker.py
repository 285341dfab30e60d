"""The chunker: splits at headings, merges small sections, and sizes by the embedder's own tokens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, dropwhile, zip_longest

from twofold.ingest.chunking.outline import Block, Section
from twofold.ingest.chunking.splitter import Measure, pack, split
from twofold.records import SectionStart
from twofold.text.plain import plain, plain_line

# Raise this when the same page would get other chunks, or show other text. Stored pages are then chunked again.
VERSION = 3
# A section under this share of a chunk joins its neighbour.
_SMALL = 0.3
# Link targets and markup cost no tokens. This keeps a passage of them from growing without end.
_MOST_CHARACTERS_A_TOKEN = 16
_LONGEST_PREFIX = 400
# The title of a tab or a box, as readers write it.
_LABEL = re.compile(r"\*\*[^*\n]{1,100}\*\*\s*")


@dataclass(frozen=True)
class Draft:
    """A chunk before analysis. `embedded` is `body` with the title and heading path in front."""

    text: str
    section: str
    sections: tuple[SectionStart, ...]
    headings: tuple[str, ...]
    body: str
    embedded: str
    tokens: int


@dataclass(frozen=True)
class _Piece:
    text: str
    size: int
    section: Section
    kind: str
    head: str


class Chunker:
    def __init__(self, count_tokens: Measure, limit: int) -> None:
        self._count, self._limit = count_tokens, limit

    def chunks(self, title: str, sections: list[Section]) -> list[Draft]:
        """Every chunk's embedded text is within the limit."""
        prefixes = self._prefixes(title, sections)
        sizes = iter(self._measure([block.text for section in sections for block in section.blocks]))
        runs: list[list[_Piece]] = []
        room_left = 0
        for section, prefix_size in zip(sections, self._count(prefixes), strict=True):
            room = self._limit - prefix_size - 1
            pieces = [
                _Piece(text, size, section, block.kind, block.head)
                for block in section.blocks
                for text, size in split(block, next(sizes), room, self._measure)
            ]
            size = sum(piece.size for piece in pieces)
            fits = size <= room_left and min(size, room - room_left) < _SMALL * self._limit
            # A section is not appended to a deeper one, or it would be embedded under the wrong heading path.
            if fits and runs and section.has_body and section.level >= _lead(runs[-1]).section.level:
                runs[-1] += pieces
                room_left -= size
                continue
            waiting = runs.pop() if runs and _only_headings(runs[-1]) else []
            runs += self._runs(waiting + pieces, room)
            room_left = room - sum(piece.size for piece in runs[-1] if piece.kind != "heading")
        by_section = {id(section): prefix for section, prefix in zip(sections, prefixes, strict=True)}
        return self._finish(title, runs, by_section)

    def _measure(self, texts: Sequence[str]) -> list[int]:
        counts = self._count([plain(text) for text in texts])
        return [
            max(count + ("\n" in text), len(text) // _MOST_CHARACTERS_A_TOKEN)
            for text, count in zip(texts, counts, strict=True)
        ]

    def _prefixes(self, title: str, sections: list[Section]) -> list[str]:
        prefixes = [" > ".join(filter(None, (title, *_path(section, title))))[:_LONGEST_PREFIX] for section in sections]
        for index, size in enumerate(self._count(prefixes)):
            while size > self._limit // 3:
                prefixes[index] = prefixes[index][: len(prefixes[index]) * 3 // 4]
                size = self._count([prefixes[index]])[0]
        return prefixes

    @staticmethod
    def _runs(pieces: list[_Piece], room: int) -> list[list[_Piece]]:
        """Opening headings stay with the text below them, and cost nothing, as the prefix stands in for them."""
        opening = len(pieces) - len(list(dropwhile(lambda piece: piece.kind == "heading", pieces)))
        sizes = [0] * opening + [piece.size for piece in pieces[opening:]]
        if _only_headings(pieces):
            sizes = [piece.size for piece in pieces]
        # A label takes the size of what it names, so that no chunk ends between the two.
        for at in reversed(range(opening, len(pieces) - 1)):
            if _LABEL.fullmatch(pieces[at].text) and (both := sizes[at] + sizes[at + 1]) <= room:
                sizes[at : at + 2] = both, 0
        texts = [""] * opening + [piece.text for piece in pieces[opening:]]
        return [pieces[run] for run in pack(texts, sizes, room)]

    def _finish(self, title: str, runs: list[list[_Piece]], prefixes: dict[int, str]) -> list[Draft]:
        """Token counts do not add up exactly, so each chunk is counted again, and halved if it is too long."""
        runs = [run for run in runs if any(piece.text.strip() for piece in run)]
        texts = ["".join(piece.text for piece in run) for run in runs]
        bodies = [plain(text) for text in texts]
        embedded = [
            _with_prefix(prefixes[id(_lead(run).section)], body, {title, *_lead(run).section.path})
            for run, body in zip(runs, bodies, strict=True)
        ]
        drafts = []
        for run, text, body, full, tokens in zip(runs, texts, bodies, embedded, self._count(embedded), strict=True):
            if tokens <= self._limit:
                section = " > ".join(_path(_lead(run).section, title))
                drafts.append(
                    Draft(text.rstrip(), section, _section_starts(run, title), _headings(run), body, full, tokens)
                )
            else:
                drafts += self._finish(title, self._halves(run), prefixes)
        return drafts

    def _halves(self, run: list[_Piece]) -> list[list[_Piece]]:
        largest = max(run, key=lambda piece: piece.size)
        total = sum(piece.size for piece in run)
        if largest.size > total // 2 or len(run) == 1:
            head = largest.head if largest.text.startswith(largest.head) else ""
            size = max(largest.size, 2)
            parts = split(Block(largest.text, largest.kind, head), size, size * 2 // 3, self._measure)
            if len(parts) == 1:
                middle = len(largest.text) // 2
                parts = [(largest.text[:middle], size // 2), (largest.text[middle:], size // 2)]
            at = run.index(largest)
            pieces = [_Piece(text, size, largest.section, largest.kind, head) for text, size in parts]
            return [run[:at] + pieces[:1], pieces[1:] + run[at + 1 :]]
        middle = next(index for index, used in enumerate(accumulate(p.size for p in run)) if used * 2 >= total)
        middle = max(middle, 1)
        return [run[:middle], run[middle:]]


def _only_headings(run: list[_Piece]) -> bool:
    return all(piece.kind == "heading" for piece in run)


def _lead(run: list[_Piece]) -> _Piece:
    return next((piece for piece in run if piece.kind != "heading"), run[0])


def _path(section: Section, title: str) -> tuple[str, ...]:
    return section.path[1:] if section.path[:1] == (title,) else section.path


def _with_prefix(prefix: str, body: str, said: set[str]) -> str:
    lines = dropwhile(lambda line: line in said and line in prefix, body.split("\n"))
    return "\n".join(filter(None, (prefix, *lines)))


def _section_starts(run: list[_Piece], title: str) -> tuple[SectionStart, ...]:
    """Where each section starts in the chunk. A heading that only opens a deeper section belongs to that one."""
    sections: list[SectionStart] = []
    offset = start = 0
    last = None
    for piece, following in zip_longest(run, run[1:]):
        offset += len(piece.text)
        opens = following and (following.section is piece.section or following.section.level > piece.section.level)
        if piece.kind != "heading" or not opens:
            if piece.section is not last:
                path = _path(piece.section, title)
                sections.append(
                    SectionStart(
                        start, " > ".join(path), piece.section.anchor if path or "=" in piece.section.anchor else ""
                    )
                )
            start, last = offset, piece.section
    return tuple(sections)


def _headings(run: list[_Piece]) -> tuple[str, ...]:
    """The headings of the sections here, and the header rows of their tables."""
    headings = [heading for piece in run for heading in piece.section.path[-1:]]
    headers = [plain_line(piece.head.split("\n")[0]) for piece in run if piece.kind == "table"]
    headers += [plain_line(piece.head) for piece in run if piece.kind == "html_table"]
    return tuple(dict.fromkeys(headings + headers))
