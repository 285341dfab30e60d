"""Finds the banners and footers that a site repeats around the text of its pages."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from twofold.ingest.pages import digest_of

_FEWEST_PAGES = 5
_SHARE = 0.7
_EDGE = 8
# Headings and code are a page's own, however often they recur.
_OWN = re.compile(r"\A\s*#|```|~~~|\A {4}")


def repeated_blocks(texts: Sequence[str], pages: int) -> set[str]:
    """Keys of the blocks that stand near the top or bottom of most of `pages` pages."""
    counts: Counter[str] = Counter()
    for text in set(texts):
        blocks = text.split("\n\n")
        counts.update({_key(block) for block in blocks[:_EDGE] + blocks[-_EDGE:] if not _OWN.search(block)})
    return {key for key, count in counts.items() if key and count >= max(_FEWEST_PAGES, _SHARE * pages)}


def strip(text: str, boilerplate: Collection[str]) -> str:
    """Only from the two ends, since a sentence that recurs amid a page's text is part of it."""
    blocks = text.split("\n\n")
    while blocks and (not blocks[-1].strip() or _key(blocks[-1]) in boilerplate):
        blocks.pop()
    first = next((at for at, block in enumerate(blocks) if _key(block) not in boilerplate), 0)
    return "\n\n".join(blocks[first:])


def _key(block: str) -> str:
    """Blind to the targets of links, which differ from page to page in the same menu."""
    words = re.sub(r"\]\([^()\s]*\)", "]", block).split()
    return digest_of(*words)[:12] if words else ""
