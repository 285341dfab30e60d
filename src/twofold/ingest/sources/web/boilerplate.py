"""Finds the banners and footers that a site repeats around the text of its pages.

Repetition alone proves nothing: the pages on a product's errors may all end with the same fix.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from twofold.ingest.junk import plain
from twofold.ingest.pages import digest_of
from twofold.records import Page

_FEWEST_PAGES = 5
_SHARE = 0.7
_EDGE = 8
_TAGS = ("description", "keywords")
# Headings and code are a page's own, however often they recur.
_OWN = re.compile(r"\A\s*#|```|~~~|\A {4}")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_MENU_MARK = re.compile(r"\s[|·•»›]\s")
_ABOUT_THE_SITE = re.compile(
    r"""© | copyright | rights\ reserved | trademark | licen[sc]ed\ under | privacy\ (?:policy|notice)
    | terms\ of\ (?:use|service) | uses?\ cookies | (?:powered|generated)\ by | (?:built|made|created)\ (?:with|using)
    | last\ (?:updated|modified|edited|reviewed) | feedback | helpful | newsletter | follow\ us | let\ us\ know
    | th(?:is|e)\ (?:page|article|documentation) | these\ docs | thank | (?:more|further|need)\ help
    | ^\W*(?:please\ )?(?:contact|e-?mail|ask|reach\ out|get\ in\ touch|submit\ a)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_QUESTION = 100
_LABEL_BYTES = 10
_LONGEST_SLOGAN = 60


def repeated_blocks(texts: Sequence[str], pages: int, start: str) -> dict[str, str]:
    """The boilerplate near the top or bottom of most of `pages` pages, by key.

    It reads like a site's furniture, or it stands on the `start` page too, which shares no topic with the rest.
    """
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for text in dict.fromkeys(texts):
        counts.update((blocks := _at_the_edges(text)).keys())
        examples |= blocks
    site_wide = _at_the_edges(start)
    return {
        key: examples[key]
        for key, count in counts.items()
        if key and count >= max(_FEWEST_PAGES, _SHARE * pages) and (key in site_wide or _is_furniture(examples[key]))
    }


def repeated_tags(pages: Sequence[Page]) -> set[str]:
    """The keys of a description or keywords that the whole site has, and that say nothing of any one page."""
    distinct = {page.text: page for page in pages}.values()
    counts = Counter(
        _tag_key(name, page.metadata[name]) for page in distinct for name in _TAGS if name in page.metadata
    )
    return {key for key, count in counts.items() if count >= _FEWEST_PAGES and 2 * count > len(distinct)}


def own_metadata(page: Page, boilerplate: Collection[str]) -> dict[str, Any]:
    return {key: one for key, one in page.metadata.items() if key not in _TAGS or _tag_key(key, one) not in boilerplate}


def _tag_key(name: str, value: Any) -> str:
    return digest_of("meta", name, str(value))[:12]


def strip(text: str, boilerplate: Collection[str], is_start: bool = False) -> str:
    """Only from the two ends, since a sentence that recurs amid a page's text is part of it.

    The start page keeps what may be advice, so that it can be found once.
    """

    def is_cut(block: str) -> bool:
        return _key(block) in boilerplate and (not is_start or len(block) <= _LONGEST_SLOGAN or _is_furniture(block))

    blocks = text.split("\n\n")
    while blocks and (not blocks[-1].strip() or is_cut(blocks[-1])):
        blocks.pop()
    first = next((at for at, block in enumerate(blocks) if not is_cut(block)), 0)
    return "\n\n".join(blocks[first:])


def _at_the_edges(text: str) -> dict[str, str]:
    blocks = text.split("\n\n")
    return {_key(block): block for block in blocks[:_EDGE] + blocks[-_EDGE:] if not _OWN.search(block)}


def _is_furniture(block: str) -> bool:
    """Whether it is mostly links, or each sentence is a prompt, a row of labels or a remark on the site."""
    if _letters("".join(_LINK.findall(block))) > _letters(_LINK.sub("", block)):
        return True
    return all(
        _is_menu(sentence)
        or (sentence.endswith(("?", "？")) and len(sentence) <= _LONGEST_QUESTION)
        or _ABOUT_THE_SITE.search(sentence)
        for sentence in _SENTENCE_END.split(plain(block))
    )


def _is_menu(line: str) -> bool:
    """Links within a site reach the markdown as bare labels. A lone label must be shorter, to differ from a step."""
    labels = _MENU_MARK.split(line.removeprefix("- "))
    most_words = 4 if len(labels) > 1 else 2
    is_short = all(len(one.split()) <= most_words and len(one.encode()) <= _LABEL_BYTES * most_words for one in labels)
    return is_short and not line.startswith("|") and not line.endswith((".", "。", "!"))


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _key(block: str) -> str:
    """Blind to the targets of links, which differ from page to page in the same menu."""
    words = re.sub(r"\]\([^()\s]*\)", "]", block).split()
    return digest_of(*words)[:12] if words else ""
