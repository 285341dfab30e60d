"""Groups pages into families: pages with different versions, one path or title, and much of their text in common.

Versions are taken from oldest to newest. Each page joins the family whose recent members it is most like, or starts a
new one. So a page that changes a little with each release stays one family, and no family has a version twice.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from twofold.ingest.families.description import shared_text
from twofold.ingest.shingles import decoded
from twofold.stores.lineage import PageLineage, key_of_text
from twofold.text.versions import around_version, sortable, without_version

# Relatives have this share of their phrases in common. With both path and title alike, it is a share of the shorter
# text, so a page may grow. With only one of them alike, it is a share of the longer text.
_MIN_SHARED = 0.4
# A page is compared with this many of a family's newest members, and with this many families for each of its keys.
_MEMBERS_COMPARED, _FAMILIES_COMPARED = 3, 4
# Where more families share a key, they are told apart by this many of their sketches' smallest hashes. A hash leads to
# a limited number of families, because following boilerplate to all of them would take quadratic time.
_HASHES_INDEXED, _FAMILIES_PER_HASH = 24, 16

Family = list[PageLineage]


class _Match(NamedTuple):
    """How well a page fits a family. A greater value is a better fit, and a shared path outranks any shared text."""

    has_same_path: bool
    has_same_title: bool
    similarity: float


class _Candidates:
    """The families that have a member with one path or title. A family is known by its position in a list."""

    def __init__(self) -> None:
        self._sketches: dict[int, str] = {}
        self._unindexed: set[int] = set()
        self._by_hash: defaultdict[int, dict[int, None]] = defaultdict(dict)

    def add(self, family: int, sketch: str) -> None:
        self._sketches[family] = sketch
        self._unindexed.add(family)

    def likeliest(self, sketch: str) -> list[int]:
        if len(self._sketches) <= _FAMILIES_COMPARED:
            return list(self._sketches)
        for family in sorted(self._unindexed):
            for phrase in _smallest_hashes(self._sketches[family]):
                if len(self._by_hash[phrase]) < _FAMILIES_PER_HASH:
                    self._by_hash[phrase][family] = None
        self._unindexed.clear()
        shared = Counter(family for phrase in _smallest_hashes(sketch) for family in self._by_hash.get(phrase, ()))
        return [family for family, _ in shared.most_common(_FAMILIES_COMPARED)]


def group(pages: Iterable[PageLineage]) -> dict[int, Family]:
    """The families by their numbers, each with its oldest page first. A page without a version never starts one."""
    families: list[Family] = []
    by_key: defaultdict[int, _Candidates] = defaultdict(_Candidates)
    in_order = sorted(pages, key=lambda page: (_age(page), page.page))
    for _, same_version in groupby(in_order, _age):
        cohort = list(same_version)
        joined = _best_families(cohort, families, by_key)
        for page in cohort:
            if page.page not in joined and not page.lineage.version:
                continue
            position = joined.get(page.page, len(families))
            if position == len(families):
                families.append([])
            families[position].append(page)
            for key in _keys(page):
                by_key[key].add(position, page.lineage.sketch)
    return _numbered(families)


def _age(page: PageLineage) -> tuple[int, str]:
    """Numbered versions in order, then names such as `next`, then pages without a version."""
    version = page.lineage.version
    if numbered := sortable(version):
        return 0, numbered
    return (1, version.casefold()) if version else (2, "")


def _path_keys(page: PageLineage) -> set[int]:
    """The second key differs for a page such as `docs/a.md` with a version in its front matter."""
    return {page.lineage.path_key, key_of_text(without_version(page.page))}


def _keys(page: PageLineage) -> list[int]:
    """A page without a version is related to others only by its path."""
    return [*_path_keys(page), page.lineage.title_key] if page.lineage.version else [page.lineage.path_key]


def _best_families(cohort: list[PageLineage], families: list[Family], by_key: dict[int, _Candidates]) -> dict[str, int]:
    """Pair pages of one version with families, best matches first. Each family takes at most one of them."""
    pairs = []
    for page in cohort:
        candidates = {
            position for key in _keys(page) if key in by_key for position in by_key[key].likeliest(page.lineage.sketch)
        }
        for position in sorted(candidates):
            if match := max(_matches(page, families[position][-_MEMBERS_COMPARED:]), default=None):
                pairs.append((match, page.page, position))
    joined: dict[str, int] = {}
    taken: set[int] = set()
    for _, page_id, position in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if page_id not in joined and position not in taken:
            joined[page_id] = position
            taken.add(position)
    return joined


def _matches(page: PageLineage, members: Family) -> Iterator[_Match]:
    path_keys = _path_keys(page)
    for member in members:
        has_same_path = not path_keys.isdisjoint(_path_keys(member))
        has_same_title = page.lineage.title_key == member.lineage.title_key
        if has_same_path or (has_same_title and not _are_of_different_products(page.page, member.page)):
            of_shorter, of_longer = shared_text(page.lineage.sketch, member.lineage.sketch)
            if (of_shorter if has_same_path and has_same_title else of_longer) >= _MIN_SHARED:
                yield _Match(has_same_path, has_same_title, of_longer)


def _are_of_different_products(page_id: str, other_id: str) -> bool:
    """`printer/v1/` and `camera/v2/` are each numbered on their own, however alike their pages are."""
    ends, other_ends = around_version(page_id), around_version(other_id)
    return ends is not None and other_ends is not None and ends[0] != other_ends[0]


def _numbered(families: list[Family]) -> dict[int, Family]:
    """A family takes the provisional number of its oldest page if that is free, so that few pages are written again."""
    numbered: dict[int, Family] = {}
    for family in families:
        oldest = family[0].lineage
        number = key_of_text(f"\n{family[0].page}") if oldest.path_key in numbered else oldest.path_key
        numbered[number] = family
    return numbered


def _smallest_hashes(sketch: str) -> list[int]:
    hashes: list[int] = decoded(sketch)[:_HASHES_INDEXED].tolist()
    return hashes
