"""The stage that keeps one version of each page. Indexing stored the families, and `choosing.py` picks from them."""

import math
from collections.abc import Collection, Mapping, Sequence

from twofold.search import retrieval
from twofold.search.choosing import Chooser
from twofold.search.families import newest_first, with_families_from_ids
from twofold.search.inputs import DISTINCT_CHUNKS, Search
from twofold.search.query.versions import named_versions
from twofold.search.ranking import fusion
from twofold.search.ranking.candidate import Ranking, passages_by_key
from twofold.stores.filter_parsing import version_preference
from twofold.stores.questions import Heads, Passages
from twofold.stores.values import Found, Leg, Member, best_first
from twofold.text.versions import around_version

_DEEPEST_POOL = 4000
Families = Mapping[int, Sequence[Member]]


def collapse(search: Search, ranking: Ranking) -> Ranking:
    if not search.settings.collapse_identical:
        return ranking
    ranking = _with_old_families(search, ranking)
    if not any(candidate.chunk.family for candidate in ranking.candidates):
        return ranking if search.pool == search.usual_pool else _folded(search, ranking, {})
    with search.trace.stage("versions") as stage:
        ranking, depth = _deepened(search, ranking)
        families = _families(search, ranking)
        ranking, named = _with_named_versions(search, ranking, families)
        is_chosen = version_preference(search.request.filter)
        versions = {member.chunk.version for members in families.values() for member in members}
        named = named or set(filter(is_chosen, versions))
        by_preference = {family: newest_first(members, named) for family, members in families.items()}
        chooser = Chooser(ranking, by_preference, named, depth)
        chosen = chooser.choose(passages_by_key(search, chooser.keys_to_read(), "candidate"))
        shown = {
            family: member.chunk
            for family, members in families.items()
            for member in members
            if member.chunk.page == chosen[family]
        }
        ranking = _folded(search, ranking, shown)._replace(
            versions={member.chunk.page: members for members in families.values() for member in members},
            is_thinned=len(ranking.bm25_found) >= depth,
        )
        # If a server must be asked for the members, the same read brings the text of the likely leaders.
        leaders = ranking.candidates[: 2 * search.settings.text_depth]
        search.answers.prefetch([Passages(tuple(candidate.chunk.key for candidate in leaders))])
        stage.hits = len(ranking.candidates)
    return ranking


def _with_old_families(search: Search, ranking: Ranking) -> Ranking:
    if not search.generation.has_old_format:
        return ranking
    chunks = with_families_from_ids(ranking.bm25_found + ranking.knn_found)
    count = len(ranking.bm25_found)
    return _with_legs(search, ranking, chunks[:count], chunks[count:])


def _deepened(search: Search, ranking: Ranking) -> tuple[Ranking, int]:
    """The pools were sized for the versions, up to a limit. The legs run again only if dozens of them crowd a leg."""
    depth = search.pool
    for found in (ranking.bm25_found, ranking.knn_found):
        distinct = len({(chunk.family or chunk.page, chunk.position) for chunk in found})
        if len(found) >= search.pool and distinct < min(DISTINCT_CHUNKS, search.usual_pool):
            depth = max(depth, min(math.ceil(DISTINCT_CHUNKS * len(found) / distinct), _DEEPEST_POOL))
    if depth < 2 * search.pool:
        return ranking, search.pool
    keywords = ranking.keywords if ranking.bm25_found else None
    bm25, knn, *_ = retrieval.run_legs(search, keywords, ranking.vector if ranking.knn_found else None, depth)
    if bm25.error or knn.error or search.answers.is_waiting:
        return ranking, search.pool
    return _with_old_families(search, _with_legs(search, ranking, bm25.found, knn.found)), depth


def _families(search: Search, ranking: Ranking) -> Families:
    """The visible members of each family that the legs found, newest first."""
    found = {candidate.chunk.page: candidate.chunk for candidate in ranking.candidates if candidate.chunk.family}
    urls: dict[str, str] = {}
    stored: Families = {}
    if search.generation.has_old_format:
        heads = search.answers.get(Heads(tuple(chunk.key for chunk in found.values())), {})
        urls = {page: head.url for page, head in heads.items()}
    else:
        stored = search.answers.members(sorted({chunk.family for chunk in found.values()}))
    # Without stored members, the pages that the legs found stand in for them.
    families = {family: list(members) for family, members in stored.items() if members}
    for chunk in found.values():
        if not stored.get(chunk.family):
            families.setdefault(chunk.family, []).append(Member(chunk, urls.get(chunk.page, "")))
    return {family: newest_first(members) for family, members in families.items()}


def _with_named_versions(search: Search, ranking: Ranking, families: Families) -> tuple[Ranking, Collection[str]]:
    """The versions that the question names. A page need not contain those words, so they are taken out of the query."""
    versions = {member.chunk.version for members in families.values() for member in members} - {""}
    paths = (member.url or member.chunk.page for members in families.values() for member in members[:2])
    products = {search.kb, *(ends[0] for ends in map(around_version, paths) if ends)}
    named = named_versions(search, ranking.query, versions, " ".join(products))
    if not named:
        return ranking, ()
    query = ranking.query._replace(
        words=[word for word in ranking.query.words if word.text.lower() not in named] or ranking.query.words,
        literals=[literal for literal in ranking.query.literals if literal.text.lower() not in named],
    )
    matches = [match for match in ranking.literals if match.literal in query.literals]
    return ranking._replace(query=query, literals=matches), set().union(*named.values())


def _folded(search: Search, ranking: Ranking, shown: Mapping[int, Found]) -> Ranking:
    """Keep each family's chosen page, whose first chunk is in `shown`, and cut the legs to their usual size."""
    best_chunks = {candidate.chunk.page: candidate.chunk for candidate in reversed(ranking.candidates)}
    pin_keys = set(ranking.pin_keys)

    def fold(found: Sequence[Found]) -> list[Found]:
        # A write between the two legs may give a chunk another family in each, of which `shown` has only one.
        best_of_family = {chunk.family: chunk for chunk in reversed(found) if chunk.family in shown}
        kept = []
        for chunk in found:
            if chunk.family not in shown:
                kept.append(chunk)
            elif chunk.page == shown[chunk.family].page:
                # The page's best chunk takes the best score of any of its versions.
                kept.append(chunk._replace(score=best_of_family.pop(chunk.family, chunk).score))
        # These families have no chunk of the chosen page in this leg. Another of its chunks takes their place if it
        # has the same text, or if the page would otherwise be lost.
        for family, best in best_of_family.items():
            own = best_chunks.get(shown[family].page)
            if own is None or own.fingerprint == best.fingerprint:
                kept.append((own or shown[family])._replace(score=best.score))
        kept = best_first(kept)
        return kept[: search.usual_pool] + [chunk for chunk in kept[search.usual_pool :] if chunk.key in pin_keys]

    return _with_legs(search, ranking, fold(ranking.bm25_found), fold(ranking.knn_found))


def _with_legs(search: Search, ranking: Ranking, bm25: list[Found], knn: list[Found]) -> Ranking:
    """The ranking with these chunks in its legs, fused again."""

    def refilled(leg: Leg | None, found: list[Found]) -> Leg | None:
        return leg._replace(found=found) if leg else None

    fused = fusion.rrf(bm25, knn, ranking.query.kind, search.settings)
    return ranking._replace(
        bm25=refilled(ranking.bm25, bm25), knn=refilled(ranking.knn, knn), fused=fused, candidates=fused
    )
