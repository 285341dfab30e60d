"""Tells which pages are copies of one page: its versions, and near-identical pages with its title."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twofold.records import Page
from twofold.search.inputs import Search
from twofold.stores.values import Found, PageHead
from twofold.text.literals import Shape, shape_of
from twofold.text.tokens import WORD
from twofold.text.versions import around_version, version_of, without_version

# The share of their word pairs that two pages have in common. Less is asked if their paths or versions suggest a copy.
_NEAR_IDENTICAL, _RELATED = 0.8, 0.5
# Of a longer page, the start and the end are compared.
_COMPARED = 20_000
_MOST_VERDICTS = 50_000


class Copy(NamedTuple):
    """A page as far as its copies are told by. `path` is what its versions have in common."""

    page: str
    title: str
    url: str
    version: str
    language: str
    path: str
    key: int = 0  # This and the next are as in `PageHead`.
    revision: int = 0


Family = list[Copy]
# By generation, the two pages' revisions, and the likeness needed.
_verdicts: dict[tuple[str, int, int, float], bool] = {}


@lru_cache(2**13)
def copy_of(head: PageHead) -> Copy:
    page, title, url, version, language, key, revision = head
    if version is None:  # A store that could not be migrated has no versions in its metadata.
        version = version_of(Page(page, "", url=url))
    # A version that is not in the id came with the page's source, whose name the id starts with.
    path = without_version(page) if around_version(page) or not version else f"/{page.split('/', 1)[-1]}"
    return Copy(page, title, url, version, language, path, key, revision)


def read_copies(search: Search, chunks: Iterable[Found], known: dict[str, Copy]) -> dict[str, Copy]:
    """The known pages, and after them those of the chunks, in order."""
    if not (keys := {one.page: one.key for one in chunks if one.page not in known}):
        return known
    heads = search.reader.heads(list(keys.values()))
    if len(heads) < len(keys):
        search.trace.lost.add("candidate")
    return known | {page: copy_of(heads[page]) for page in keys if page in heads}


def families(search: Search, pages: Collection[Copy]) -> list[Family]:
    """Those of the pages that have copies, together. Texts are compared only where a path and a title leave doubt."""
    paths, titles = [one.path for one in pages], [one.title.casefold() for one in pages]
    by_path, by_title = Counter(paths), Counter(titles)
    if len(by_path) == len(by_title) == len(pages):
        return []
    alike = defaultdict[tuple[str, str], Family](list)
    for one in sorted(one for one, title in zip(pages, titles, strict=True) if by_path[one.path] + by_title[title] > 2):
        alike[one.path, one.title].append(one)
    rivals = defaultdict[tuple[str, ...], list[Family]](list)
    for (path, title), family in alike.items():
        rivals["path", path].append(family)
        if title:
            rivals["title", title.casefold(), family[0].language].append(family)
    contested = (some for some in rivals.values() if len(some) > 1)
    doubts = [some for some in contested if any(_likeness_needed(some[0], other) for other in some[1:])]
    merged, joined = {family[0]: family for family in alike.values()}, dict[Copy, Copy]()
    texts = _Texts(search, [family[0].page for some in doubts for family in some])
    for some in doubts:
        leaders: list[Copy] = []
        for page in (family[0] for family in some):
            while page in joined:
                page = joined[page]
            if page in leaders:
                continue
            for leader in leaders:
                if (needed := _likeness_needed(merged[leader], merged[page])) and texts.are_alike(leader, page, needed):
                    merged[leader], joined[page] = merged[leader] + merged.pop(page), leader
                    break
            else:
                leaders.append(page)
    return [family for family in merged.values() if len(family) > 1]


class _Texts:
    """Comparing two pages costs as much as a search. So verdicts are kept, and pages are read only for a new one."""

    def __init__(self, search: Search, pages: Sequence[str]) -> None:
        self._search, self._pages = search, pages

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {one.page.id: one.page.text for one in self._search.store.stored_pages(list({*self._pages}))}

    def are_alike(self, one: Copy, other: Copy, needed: float) -> bool:
        asked = self._search.reader.generation.id, one.revision, other.revision, needed
        if (verdict := _verdicts.get(asked)) is None:
            if one.page not in self._texts or other.page not in self._texts:
                return False
            if len(_verdicts) >= _MOST_VERDICTS:
                _verdicts.clear()
            verdict = _verdicts[asked] = _are_alike(self._texts[one.page], self._texts[other.page], needed)
        return verdict


def _likeness_needed(one: Sequence[Copy], other: Sequence[Copy]) -> float | None:
    """None if they cannot be copies, as two pages of one version are not."""
    versions, others = ({copy.version for copy in family} - {""} for family in (one, other))
    if one[0].path == other[0].path:
        return _RELATED
    if versions & others:
        return None
    return _RELATED if versions and others and not around_version(one[0].page) else _NEAR_IDENTICAL


def _are_alike(text: str, other_text: str, needed: float) -> bool:
    text, other_text = _ends(text), _ends(other_text)
    if text == other_text:
        return True
    one, other = _word_pairs(text), _word_pairs(other_text)
    if 2 * len(np.intersect1d(one, other, assume_unique=True)) < needed * (len(one) + len(other)):
        return False
    # Pages from one template that are each about a code of their own differ in substance.
    return needed < _NEAR_IDENTICAL or not (_has_own_code(text, other_text) and _has_own_code(other_text, text))


def _has_own_code(text: str, other_text: str) -> bool:
    return any(shape_of(word) is Shape.CODE for word in _with_digits(text) - _with_digits(other_text))


def _ends(text: str) -> str:
    return text if len(text) <= _COMPARED else text[: _COMPARED // 2] + text[-_COMPARED // 2 :]


@lru_cache(64)
def _word_pairs(text: str) -> NDArray[np.int64]:
    words = WORD.findall(text.casefold())
    return np.unique(np.fromiter(map(hash, zip(["", *words], words, strict=False)), np.int64))


@lru_cache(64)
def _with_digits(text: str) -> frozenset[str]:
    words = set(re.findall(r"\w[\w.-]{0,40}", text))
    return frozenset(word.rstrip(".") for word in words if not word.isalpha() and re.search(r"\d", word))
