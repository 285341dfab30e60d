"""The stage that keeps one copy of each page: the newest, the one asked for, or the one with the query's own words."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from twofold.search import retrieval
from twofold.search.choosing import Chooser
from twofold.search.copies import Copy, Family, copy_of, families, read_copies
from twofold.search.inputs import Search
from twofold.search.query.versions import named_versions
from twofold.search.ranking import fusion
from twofold.search.ranking.candidate import Ranking
from twofold.stores.filters import PAGE_KEY, AnyOf
from twofold.stores.protocol import IndexReader
from twofold.stores.values import Found, Leg, best_first
from twofold.text.versions import DOCUSAURUS_VERSIONS, around_version, bare_versions, version_order, without_version

# Each page of a pool must be looked at, so a leg goes this many pools deep, unless that leaves too few other chunks.
_MOST_POOLS, _FEWEST_LEFT, _DEEPEST = 4, 40, 4000
# A pool is fetched again, deeper, when less than this share of it is left without the copies.
_ENOUGH_LEFT = 0.8
_CHUNKS_OF_A_LATE_COPY, _MOST_LATE_POOLS = 3, 20


def collapse(search: Search, ranking: Ranking) -> Ranking:
    if not search.settings.collapse_identical:
        return ranking
    pages = read_copies(search, [one.chunk for one in ranking.candidates[: search.settings.shortlist]], {})
    has_versions = any(one.version for one in pages.values())
    copied = set() if has_versions else {one.page for some in families(search, pages.values()) for one in some}
    if not (has_versions or copied or any(match.originals for match in ranking.literals)):
        return ranking
    # More pages mean more texts to compare. If the shortlist's copies all show as twins, only twins are looked at.
    are_twins = copied and copied <= {one.page for one in _twins(ranking)}
    with search.trace.stage("versions", may_fail=True) as stage:
        ranking = _collapsed(search, ranking, pages, _twins if are_twins else _chunks)
        stage.hits = len(ranking.candidates)
    return ranking


def _collapsed(
    search: Search, ranking: Ranking, pages: dict[str, Copy], suspects: Callable[[Ranking], list[Found]]
) -> Ranking:
    pages = read_copies(search, suspects(ranking), pages)
    at_first = families(search, pages.values())
    ranking = _deepened(search, ranking, at_first)
    more = read_copies(search, suspects(ranking), pages)
    pooled = {one.page for one in _chunks(ranking)}
    more = read_copies(search, _versions_elsewhere(search.reader, more.values()), more)
    found = families(search, more.values()) if len(more) > len(pages) else at_first
    found = [_labelled(one) for one in found if any(copy.page in pooled for copy in one)]
    versioned = [one for one in chain((more[page] for page in pooled if page in more), *found) if one.version]
    ranking, named = _with_named_versions(search, ranking, versioned)
    found = [by_preference(family, named) for family in found]

    chooser = Chooser(search, ranking, named, _margin(search, ranking))
    # The preferred copy may have missed the pool, or only its passage with the query's words may have.
    chosen, late = chooser.choose(found), ranking
    if beaten := [family[0].page for best, family in chosen if best.version != family[0].version]:
        chooser.add(_chunks(late := _search_within(search, ranking, beaten)))
        chosen = chooser.choose(found)

    winners = {copy.page: best.page for best, family in chosen for copy in family}
    bm25, knn = (_of_winners(leg, more, winners) for leg, more in ((ranking.bm25, late.bm25), (ranking.knn, late.knn)))
    others = {
        best.page: [one for one in (by_preference(family) if named else family) if one is not best]
        for best, family in chosen
    }
    ranking = ranking._replace(bm25=bm25, knn=knn, other_versions=others)
    fused = fusion.rrf(ranking.bm25_found, ranking.knn_found, ranking.query.kind, search.settings)
    return ranking._replace(fused=fused, candidates=fused)


def versions_of(reader: IndexReader, page: str) -> tuple[list[str], list[str]]:
    """The ids of a page's newer versions, and of its older ones. Each list has the newest first."""
    chunks = [one for one in reader.first_chunks([("", _file_name(page))]) if _may_share_path(one.page, page)]
    copies = {page: copy_of(head) for page, head in reader.heads([one.key for one in chunks]).items()}
    if (own := copies.get(page)) is None:
        return [], []
    # Two sources may each have an `index.md` and a version, and be about different things.
    is_by_source = own.path.startswith("/")
    family = [one for one in copies.values() if one.path == own.path and (not is_by_source or one.title == own.title)]
    ids = [one.page for one in by_preference(_labelled(family))]
    return ids[: ids.index(page)], ids[ids.index(page) + 1 :]


def _may_share_path(page: str, other: str) -> bool:
    return without_version(page) == without_version(other) or page.split("/", 1)[-1] == other.split("/", 1)[-1]


def _chunks(ranking: Ranking) -> list[Found]:
    return ranking.bm25_found + ranking.knn_found


def _twins(ranking: Ranking) -> list[Found]:
    """The legs' chunks whose text, or whose page's file name, another page in the legs has too."""
    chunks = _chunks(ranking)
    names = {page: _file_name(page) for page in {one.page for one in chunks}}
    by_name = Counter(names.values())
    by_text = Counter(fingerprint for fingerprint, _ in {(one.fingerprint, one.page) for one in chunks})
    return [one for one in chunks if by_name[names[one.page]] > 1 or by_text[one.fingerprint] > 1]


def _file_name(page: str) -> str:
    return page[page.rfind("/", 0, -1) + 1 :]


def _deepened(search: Search, ranking: Ranking, found: Sequence[Family]) -> Ranking:
    """Three versions leave a third of a leg's pool, so that leg is fetched three times as deep."""
    pool = search.pool

    def crowding(leg: Sequence[Found]) -> float:
        counts = Counter([one.page for one in leg])
        each = ([counts.get(one.page, 0) for one in family] for family in found)
        left = len(leg) - sum(sum(some) - max(some) for some in each)
        return len(leg) / (left or 1) if len(leg) >= pool else 1.0

    needs = [crowding(leg) for leg in (ranking.bm25_found, ranking.knn_found)]
    by_keyword, by_vector = (need * _ENOUGH_LEFT > 1 for need in needs)
    enough = min(pool * max(needs) / _ENOUGH_LEFT, pool * _MOST_POOLS)
    depth = math.ceil(max(enough, min(_FEWEST_LEFT * max(needs), _DEEPEST)))
    if by_keyword or by_vector:
        ranking = retrieval.again(search, ranking, search.reader, depth, by_keyword, by_vector)
    return ranking._replace(is_thinned=len(ranking.bm25_found) >= (depth if by_keyword else pool))


def _margin(search: Search, ranking: Ranking) -> set[str]:
    """The pages that only the spare end of a deepened leg holds."""
    pool, legs = search.pool, (ranking.bm25_found, ranking.knn_found)
    within = {one.page for leg in legs for one in leg[: max(pool, int(_ENOUGH_LEFT * len(leg)))]}
    return {one.page for one in _chunks(ranking)} - within


def _search_within(search: Search, ranking: Ranking, pages: Sequence[str]) -> Ranking:
    """The legs' best few chunks of each of these pages."""
    scope = search.reader.scope
    scope = replace(scope, conditions=(*scope.conditions, AnyOf(PAGE_KEY, tuple(sorted(pages)))))
    reader = search.store.reader(search.reader.generation, scope)
    ranking = retrieval.again(search, ranking, reader, search.pool * min(len(pages), _MOST_LATE_POOLS))

    def best(leg: Leg | None) -> Leg | None:
        taken, found = Counter[str](), []
        for one in leg.found if leg else ():
            taken[one.page] += 1
            found += [one] * (taken[one.page] <= _CHUNKS_OF_A_LATE_COPY)
        return leg and leg._replace(found=found)

    return ranking._replace(bm25=best(ranking.bm25), knn=best(ranking.knn))


def _versions_elsewhere(reader: IndexReader, pages: Collection[Copy]) -> list[Found]:
    """A chunk of each visible page whose id differs from one of these pages' only by a version or by its source."""
    ends = {around_version(one.page) or ("", one.path) for one in pages if one.version}
    # Docusaurus keeps the version that is not released yet in a folder of another kind.
    for root in {one.page.partition(DOCUSAURUS_VERSIONS)[0] for one in pages if DOCUSAURUS_VERSIONS in one.page}:
        ends |= {(root, one.page[len(f"{root}docs") :]) for one in pages if one.page.startswith(f"{root}docs/")}
    paths = {one.path for one in pages}
    chunks = reader.first_chunks(sorted(ends)) if ends else []
    return [one for one in chunks if without_version(one.page) in paths or f"/{one.page.split('/', 1)[-1]}" in paths]


def _labelled(family: Family) -> Family:
    """The versions that only its copies tell of a page.

    Beside `versioned_docs/`, the one in `docs/` is the next, unless the site publishes it above the others.
    """
    if all(one.version for one in family):
        return family
    depths = [one.url.rstrip("/").count("/") for one in family if DOCUSAURUS_VERSIONS in one.page]
    bare = bare_versions([one.page for one in family])

    def label(copy: Copy) -> str:
        if not depths:
            return ""
        return "current" if copy.url and copy.url.rstrip("/").count("/") < min(depths) else "next"

    return [one if one.version else one._replace(version=bare.get(one.page) or label(one)) for one in family]


def by_preference(family: Family, named: Collection[str] = ()) -> Family:
    """Newest first. A site that keeps old versions in folders has the current one at the same path without any."""
    paths = {one.path for one in family if one.version}

    def preference(copy: Copy) -> tuple[Any, ...]:
        return copy.version in named, not copy.version and copy.path in paths, version_order(copy.version)

    return sorted(sorted(family), key=preference, reverse=True)


def _with_named_versions(search: Search, ranking: Ranking, pages: Sequence[Copy]) -> tuple[Ranking, set[str]]:
    """A version that the question names is no word that a page must hold."""
    versions = {one.version for one in pages} - {""}
    paths = " ".join({search.kb, *((around_version(one.url or one.page) or [""])[0] for one in pages)})
    named = named_versions(search, ranking.query, versions, paths) if versions else {}
    query = ranking.query._replace(
        words=[word for word in ranking.query.words if word.text.lower() not in named] or ranking.query.words,
        literals=[literal for literal in ranking.query.literals if literal.text.lower() not in named],
    )
    matches = [match for match in ranking.literals if match.literal in query.literals]
    return ranking._replace(query=query, literals=matches), set().union(*named.values())


def _of_winners(leg: Leg | None, late: Leg | None, winners: Mapping[str, str]) -> Leg | None:
    """The leg without the copies that lost. A winner's best chunk gets the best score of any of its copies."""
    if leg is None or late is None:
        return leg
    best = {winners[one.page]: one.score for one in reversed(leg.found) if one.page in winners}
    chunks = leg.found if late is leg else best_first({one.key: one for one in late.found + leg.found}.values())
    kept = (one for one in chunks if winners.get(one.page, one.page) == one.page)
    raised = (one._replace(score=best.pop(one.page)) if one.page in best else one for one in kept)
    return leg._replace(found=best_first(raised))
