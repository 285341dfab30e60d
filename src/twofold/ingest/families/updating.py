"""Keeps the stored families true to the stored pages.

Before a run writes or deletes a page that may have relatives, it notes the page's keys in the record `families-due`.
When the run ends, it groups the pages with those keys again. If it is interrupted, the next run does so instead.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from twofold.batches import in_batches
from twofold.ingest.families.description import describe, provisional_lineage
from twofold.ingest.families.grouping import Family, group
from twofold.records import Generation
from twofold.stores.lineage import LARGEST_FAMILY, NO_LINEAGE, Lineage, PageLineage, key_of_text
from twofold.stores.protocol import Store, update_record
from twofold.stores.values import PageWrite, StoredPage
from twofold.text.versions import DOCUSAURUS_VERSIONS, without_version

_DUE = "families-due"
# Beyond this many keys, a run notes only that every family is due.
_MOST_KEYS, _EVERY_FAMILY = 5000, "all"
_PAGES_A_BATCH = 200


class FamilyUpdate:
    """The changes of one run. In a knowledge base without versions, it only reads two records at each end."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._has_versions: bool | None = None
        # The keys of the pages that the run has changed, or None once they are too many.
        self._keys: set[int] | None = set()

    def before_writing(self, generation: Generation, writes: Sequence[PageWrite]) -> list[PageWrite]:
        """Returns the writes with their lineages. A page that stays in its version keeps its family for now."""
        provisional = {write.stored.page.id: provisional_lineage(write.stored.page) for write in writes}
        stored = self._note(generation, provisional)
        lineages = {page: _carried_over(stored.get(page), lineage) for page, lineage in provisional.items()}
        return [write._replace(lineage=lineages[write.stored.page.id]) for write in writes]

    def before_deleting(self, generation: Generation, ids: Sequence[str]) -> None:
        self._note(generation, dict.fromkeys(ids, NO_LINEAGE))

    def finish(self) -> None:
        generation, (largest, due) = self._store.generation_and(LARGEST_FAMILY, _DUE)
        if generation is None or generation.has_old_format or not (largest or due or self._has_versions):
            return
        # Another run may have taken this one's note before its pages were committed, so its own keys are added.
        keys = None if self._keys is None or due == _EVERY_FAMILY else self._keys.union(due or ())
        if keys is None or keys:
            regroup(self._store, generation, keys)
        if due is not None:
            self._store.swap_record(_DUE, due, None)
        self._keys = set()

    def _note(self, generation: Generation, pages: dict[str, Lineage]) -> dict[str, Lineage]:
        """Note the keys that these pages have now and will have. Returns their stored lineages."""
        if self._has_versions is None:
            self._has_versions = any(self._store.generation_and(LARGEST_FAMILY, _DUE)[1])
        self._has_versions = self._has_versions or any(lineage.family for lineage in pages.values())
        found = self._store.lineages(generation, list(pages), ()) if self._has_versions else []
        stored = {page: lineage for page, _, lineage in found}
        if self._keys is not None:
            self._keys |= {key_of_text(without_version(page)) for page in pages}
            self._keys |= _keys_of([*pages.values(), *stored.values()])
            if len(self._keys) > _MOST_KEYS:
                self._keys = None
        if self._has_versions:
            update_record(self._store, _DUE, self._with_own_keys)
        return stored

    def _with_own_keys(self, due: Any) -> list[int] | str:
        if self._keys is None or due == _EVERY_FAMILY:
            return _EVERY_FAMILY
        keys = self._keys.union(due or ())
        return sorted(keys) if len(keys) <= _MOST_KEYS else _EVERY_FAMILY


def regroup(store: Store, generation: Generation, keys: set[int] | None = None) -> None:
    """Group again the pages that these keys lead to, or all pages, and correct the lineages that were wrong."""
    stored = _all_pages(store, generation) if keys is None else _related_pages(store, generation, keys)
    versioned = [page for page in stored.values() if _has_own_version(page.lineage)]
    current_ids = {without_version(page.page) for page in versioned} - {page.page for page in versioned}
    current, urls = [], {}
    for found in _read_pages(store, sorted(current_ids)):
        current.append(PageLineage(found.page.id, found.digest, describe(found.page, "")))
        urls[found.page.id] = found.page.url
    families = group([*versioned, *current])

    wanted = {page.page: page._replace(lineage=NO_LINEAGE) for page in stored.values()}
    labels = _docusaurus_labels(store, families.values(), urls)
    for number, family in families.items():
        for page in family:
            if page.lineage.version:
                lineage = page.lineage._replace(family=number)
            else:
                lineage = Lineage(number, labels.get(page.page, ""), page.lineage.path_key)
            wanted[page.page] = page._replace(lineage=lineage)
    changes = [page for page in wanted.values() if page != stored.get(page.page)]
    for batch in in_batches(changes, _PAGES_A_BATCH):
        store.put_lineages(generation, batch)

    sizes = [[len(family), number] for number, family in families.items()]
    regrouped = None if keys is None else keys | {page.lineage.family for page in stored.values()}
    _note_largest(store, generation, max(sizes, default=None), regrouped)


def _note_largest(store: Store, generation: Generation, largest: list[int] | None, regrouped: set[int] | None) -> None:
    """`largest` is the size and the number of the largest family that was just formed.

    `regrouped` includes the earlier numbers of all the families that were grouped again. It is None if every one was.
    """
    noted = store.record(LARGEST_FAMILY)
    size = largest[0] if largest else 0
    if regrouped is None or noted is None or size > noted[0] or (size == noted[0] and noted[1] in regrouped):
        update_record(store, LARGEST_FAMILY, lambda _: largest)
    elif noted[1] in regrouped:  # The largest family has shrunk, and any other may now be the largest.
        regroup(store, generation)


def _carried_over(stored: Lineage | None, provisional: Lineage) -> Lineage:
    if stored is None:
        return provisional
    if not provisional.version:
        return provisional if _has_own_version(stored) else stored
    return provisional._replace(family=stored.family) if stored.version == provisional.version else provisional


def _has_own_version(lineage: Lineage) -> bool:
    """A page without a version keeps no title key or sketch, as it is read whenever its family is grouped."""
    return bool(lineage.title_key)


def _keys_of(lineages: Iterable[Lineage]) -> set[int]:
    return {key for lineage in lineages for key in (lineage.family, lineage.path_key, lineage.title_key) if key}


def _all_pages(store: Store, generation: Generation) -> dict[str, PageLineage]:
    return {page.page: page for page in store.lineages(generation, (), None)}


def _related_pages(store: Store, generation: Generation, keys: set[int]) -> dict[str, PageLineage]:
    """The pages with these keys, then the pages that share a path or title with those, and so on."""
    pages: dict[str, PageLineage] = {}
    asked: set[int] = set()
    ids: set[str] = set()
    while keys or ids:
        asked |= keys
        new = [page for page in store.lineages(generation, sorted(ids), sorted(keys)) if page.page not in pages]
        pages |= {page.page: page for page in new}
        paths = {without_version(page.page) for page in new}
        keys = (_keys_of(page.lineage for page in new) | set(map(key_of_text, paths))) - asked
        ids = paths - pages.keys()
    return pages


def _docusaurus_labels(store: Store, families: Iterable[Family], urls: dict[str, str]) -> dict[str, str]:
    """Beside `versioned_docs/`, the page in `docs/` is the next version, unless the site publishes it above the others.

    `urls` are those of the pages without a version.
    """
    releases = {
        family[-1].page: [page.page for page in family if DOCUSAURUS_VERSIONS in page.page]
        for family in families
        if not family[-1].lineage.version
    }
    to_read = [release for page, ids in releases.items() if urls[page] for release in ids]
    depths = {found.page.id: _depth(found.page.url) for found in _read_pages(store, to_read)}

    def label(page: str) -> str:
        is_shortest = all(_depth(urls[page]) < depths.get(release, 0) for release in releases[page])
        return "current" if is_shortest else "next"

    return {page: label(page) for page, ids in releases.items() if ids}


def _depth(url: str) -> int:
    return url.rstrip("/").count("/")


def _read_pages(store: Store, ids: Sequence[str]) -> Iterator[StoredPage]:
    for batch in in_batches(ids, _PAGES_A_BATCH):
        yield from store.stored_pages(batch)
