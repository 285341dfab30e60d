"""The site's own names. Nearly every page is about the product, so naming it says nothing of which page is wanted."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import regex

from twofold.records import LISTED, Page
from twofold.search.inputs import Search
from twofold.stores.filters import Scope
from twofold.stores.protocol import Store
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import Analyser
from twofold.text.folding import fold, normalise
from twofold.text.literals import Shape, shape_of
from twofold.text.plain import plain

_SAMPLED_PAGES, _SAMPLED_CHARACTERS = 200, 8000
# A name is on at least this many pages, and this share of them.
_LEAST_PAGES, _LEAST_SHARE = 4, 0.6
# A second name, or a name's second word, is on nearly as many pages as the first.
_BESIDE_THE_FIRST = 0.75
# The share of a word's uses that must be written as a name is.
_CONSISTENT = 0.8
_MOST_LONGER_NAMES = 8  # To look up for one query.
_LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{M}\d]"
# A word by itself, with its possessive. The "jest" of jest.mock, jest-cli and @jest/globals is part of another name.
_WORD = rf"(?<!{_LETTER}|[-_./\\@'’])(?P<word>{_LETTER}{{2,40}}+)(?:['’]s)?+(?!{_LETTER}|[_/\\@(]|[-.:]{_LETTER})"
_INLINE_CODE = regex.compile(r"(?<!`)`[^`\n]{1,200}`(?!`)")
# A word amid Chinese or Japanese is within a sentence.
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー。、]+")
_SENTENCE_END = regex.compile(r"\p{Ll}{4,}[.?!]")
_IN_QUERY = regex.compile(rf"""["“„«`][^"“”„«»`]{{1,300}}["”“»`]|{_WORD}""")
_REST_OF_A_NAME = regex.compile(rf" \p{{Lu}}{_LETTER}+")
_LEFT_SPACE = regex.compile(r"(?<![^ ]) | (?=[,.:?!](?:\s|$))")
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
    """From an even sample of the pages that everyone may see."""
    unseen = {*store.restricted_pages(), *store.hidden_pages(Scope())}
    ids = sorted(store.page_versions([""]).keys() - unseen)
    sample = store.stored_pages(ids[:: len(ids) // _SAMPLED_PAGES + 1])
    return of_pages([one.page for one in sample if not one.page.groups and one.standing == LISTED], analyser)


def of_pages(pages: Sequence[Page], analyser: Analyser) -> list[str]:
    """The words, folded, that are written as names and are on most of the pages."""
    texts = [_prose(page) for page in pages]
    spread = Counter(word for text in texts for word in {*map(fold, {*regex.findall(f"{_LETTER}+", text)})})
    least = max(_LEAST_PAGES, _LEAST_SHARE * len(pages))
    common = {word for word, count in spread.items() if count >= least and not analyser.is_stop_word(word)}
    uses = _uses(texts, common) if common else {}
    found = {word: spread[word] for word, use in uses.items() if use.is_name(analyser.language)}
    return sorted(word for word, count in found.items() if count >= _BESIDE_THE_FIRST * max(found.values()))


def without(search: Search, query: str, names: Collection[str]) -> str:
    """The query as if it had not named the site, unless that is all that it asks. A quotation stays whole."""
    folded = fold(normalise(query))
    if not any(name in folded for name in names):
        return query
    said = [one for one in _IN_QUERY.finditer(query) if _folded(one) in names]
    if not said or not (dropped := _standing_alone(search, said)):
        return query
    bounds = [0, *(bound for one in dropped for bound in one.span()), None]
    text = "".join(query[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
    if all(search.analyser.is_stop_word(token.text) for token in search.analyser.tokens(text)):
        return query
    return _LEFT_SPACE.sub("", text).lstrip(":, ")


def _standing_alone(search: Search, said: Sequence[regex.Match[str]]) -> list[regex.Match[str]]:
    """Those that are not within a longer name that a title has too, as in "Acme Cloud Drive"."""
    phrase = search.analyser.phrase

    def longer(name: regex.Match[str]) -> PhraseQuery | None:
        rest = name[0] == name["word"] and _REST_OF_A_NAME.match(name.string, name.end())
        return PhraseQuery(("title",), phrase(_folded(name) + rest[0])) if rest else None

    # The pages that gave a name may have been restricted since.
    held = {name for name in set(map(_folded, said)) if any(search.reader.frequencies(phrase(name))[1])}
    within = list(map(longer, said))
    asked = list(dict.fromkeys(filter(None, within)))[:_MOST_LONGER_NAMES]
    titled = set(compress(asked, search.reader.matches(asked, 1))) if asked else ()
    return [one for one, name in zip(said, within, strict=True) if _folded(one) in held and name not in titled]


def _prose(page: Page) -> str:
    markdown = _INLINE_CODE.sub("¶", page.text[:_SAMPLED_CHARACTERS])
    return normalise(f"{page.title}\n{plain(markdown, keep_code=False)}")


def _folded(found: regex.Match[str]) -> str:
    return fold(normalise(found["word"] or ""))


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
