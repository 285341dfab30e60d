"""Finds the site's own names from its pages. `query/site_names.py` takes them out of queries."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from twofold.records import LISTED, Page
from twofold.stores.filters import Scope
from twofold.stores.protocol import Store
from twofold.text.analysis import Analyser
from twofold.text.folding import fold, normalise
from twofold.text.literals import Shape, shape_of
from twofold.text.plain import plain
from twofold.text.site_names import LETTER

_SAMPLED_PAGES, _SAMPLED_CHARACTERS = 200, 8000
# A name is on at least this many pages, and this share of them.
_LEAST_PAGES, _LEAST_SHARE = 4, 0.6
# A second name, or a name's second word, is on nearly as many pages as the first.
_BESIDE_THE_FIRST = 0.75
# The share of a word's uses that must be written as a name is.
_CONSISTENT = 0.8
_INLINE_CODE = regex.compile(r"(?<!`)`[^`\n]{1,200}`(?!`)")
# A word amid Chinese or Japanese is within a sentence.
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー。、]+")
_SENTENCE_END = regex.compile(r"\p{Ll}{4,}[.?!]")
# German capitalises every noun, but gives a name no article.
_ARTICLE = regex.compile(r"d(?:e[mnrs]|ie|as)|(?:[dkms]?ein|dies|jed|unser)(?:e[mnrs]?)?|[aiu]m|zu[mr]|vom|beim")


@dataclass
class _Uses:
    """How often a word stands within a sentence and at the start of one, and how often it is then written as a name."""

    within: int = 0
    capitalised: int = 0
    after_article: int = 0
    opening: int = 0
    opening_small: int = 0

    def is_name(self, language: str) -> bool:
        """Other words take a capital at the start of a sentence, and only there. "Jest" and "npm" do not change."""
        if language == "de" and self.after_article > (1 - _CONSISTENT) * self.within:
            return False
        return self.capitalised >= max(2, _CONSISTENT * self.within) or (
            self.opening_small >= max(3, _CONSISTENT * self.opening)
        )


def of_store(store: Store, analyser: Analyser) -> list[str]:
    """Find the site's names in an even sample of the pages that everyone may see."""
    unseen = {*store.restricted_pages(), *store.hidden_pages(Scope())}
    ids = sorted(store.page_versions([""]).keys() - unseen)
    sample = store.stored_pages(ids[:: len(ids) // _SAMPLED_PAGES + 1])
    return of_pages([one.page for one in sample if not one.page.groups and one.standing == LISTED], analyser)


def of_pages(pages: Sequence[Page], analyser: Analyser) -> list[str]:
    """The words, folded, that are written as names and are on most of the pages."""
    texts = [_prose(page) for page in pages]
    spread = Counter(word for text in texts for word in {*map(fold, {*regex.findall(f"{LETTER}+", text)})})
    least = max(_LEAST_PAGES, _LEAST_SHARE * len(pages))
    common = {word for word, count in spread.items() if count >= least and not analyser.is_stop_word(word)}
    uses = _uses(texts, common) if common else {}
    found = {word: spread[word] for word, use in uses.items() if use.is_name(analyser.language)}
    return sorted(word for word, count in found.items() if count >= _BESIDE_THE_FIRST * max(found.values()))


def _prose(page: Page) -> str:
    markdown = _INLINE_CODE.sub("¶", page.text[:_SAMPLED_CHARACTERS])
    return normalise(f"{page.title}\n{plain(markdown, keep_code=False)}")


def _uses(texts: Sequence[str], wanted: Collection[str]) -> dict[str, _Uses]:
    uses = defaultdict[str, _Uses](_Uses)
    for text in texts:
        is_within = False  # A line of capitalised words is a heading or a button, and no sentence.
        for before, word in pairwise(_UNSPACED.sub(" x ", text).replace("\n", " ¶ ").split()):
            is_within = before.rstrip(",").isalpha() and (is_within or before.islower())
            bare = word.removesuffix("'s").strip('.,;:!?()"')
            if (folded := fold(bare)) not in wanted or shape_of(bare) is Shape.CODE:
                continue
            use = uses[folded]
            if is_within:
                use.within += 1
                use.capitalised += bare != bare.lower()
                use.after_article += bool(_ARTICLE.fullmatch(before))
            elif _SENTENCE_END.fullmatch(before):
                use.opening += 1
                use.opening_small += bare.islower()
    return uses
