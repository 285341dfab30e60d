"""What each section of a chunk shows. It is made when the chunk is indexed, so that a search parses no markdown."""

import zlib
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from twofold.records import Chunk, SectionStart
from twofold.text.plain import without_html
from twofold.text.rendering import render

# The default sets up ten times the memory, which takes longer than compressing a section does.
_MEMORY_LEVEL = 4


class Shown(NamedTuple):
    """`headings` and `body` are lines of plain text. `markdown` is for a prompt, and lacks the HTML for layout."""

    headings: str
    body: str
    markdown: str


class Section(NamedTuple):
    start: SectionStart
    markdown: str

    def shown(self) -> Shown:
        """Chunks of format 1 have nothing stored, and are rendered now."""
        return _unpacked(self.start.shown, self.markdown) if self.start.shown else _shown(self.markdown)


def with_shown(text: str, starts: Sequence[SectionStart]) -> tuple[SectionStart, ...]:
    return tuple(start._replace(shown=_packed(markdown)) for start, markdown in _with_markdown(text, starts))


def sections_of(chunk: Chunk) -> list[Section]:
    return list(_with_markdown(chunk.text, chunk.sections))


def _with_markdown(text: str, starts: Sequence[SectionStart]) -> Iterator[Section]:
    for at, start in enumerate(starts, 1):
        yield Section(start, text[start.offset : starts[at].offset if at < len(starts) else None])


def _shown(markdown: str) -> Shown:
    return Shown(*render(markdown), without_html(markdown))


def _packed(markdown: str) -> str:
    """With the markdown as zlib's dictionary, little but the differences from it is stored."""
    headings, body, cleaned = _shown(markdown)
    parts = (headings, body) if cleaned == markdown else (headings, body, cleaned)
    packer = zlib.compressobj(memLevel=_MEMORY_LEVEL, zdict=markdown.encode())
    return b2a_base64(packer.compress("\t".join(parts).encode()) + packer.flush(), newline=False).decode()


def _unpacked(packed: str, markdown: str) -> Shown:
    text = zlib.decompressobj(zdict=markdown.encode()).decompress(a2b_base64(packed)).decode()
    headings, body, *cleaned = text.split("\t", 2)
    return Shown(headings, body, cleaned[0] if cleaned else markdown)
