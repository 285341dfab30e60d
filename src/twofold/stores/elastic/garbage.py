"""Garbage collection of replaced page versions and abandoned batches, and the integrity check."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from twofold.errors import StoreError
from twofold.stores.elastic.cluster import BLOCK, action
from twofold.stores.elastic.head import Head
from twofold.stores.elastic.queries import PAGES, among, any_of
from twofold.stores.elastic.snapshots import Snapshot, Snapshots
from twofold.stores.elastic.transport import Json
from twofold.wording import counted

# Reads that are running during a collection must start again, so collections are spaced out.
_SECONDS_BETWEEN = 10.0
_MOST_DEAD = 2000
# A batch that stays open for this long has lost its writer.
LEASE_SECONDS = 3600.0
# A writer that was only stalled may still add to its abandoned batch, which therefore stays hidden for long.
_REMEMBERED_SECONDS = 7 * 86_400.0


def is_due(head: Head) -> bool:
    now = time.time()
    newly_abandoned = any(since >= head.collected_at for since in head.abandoned.values())
    if not (head.dead or newly_abandoned or _expired(head, now)):
        return False
    return abs(now - head.collected_at) >= _SECONDS_BETWEEN or len(head.dead) > _MOST_DEAD


def collect(snapshots: Snapshots) -> int:
    """Delete replaced versions and abandoned batches, and count their documents."""
    cluster, catalog, now = snapshots.cluster, snapshots.catalog, time.time()
    _, marked = catalog.change_head(
        lambda head: replace(head.abandoning(_expired(head, now), now), horizon=head.commits, collected_at=now + 0.001)
    )
    garbage = {
        "query": any_of([among("rev", marked.dead), among("batch", map(int, marked.abandoned))]),
        "sort": ["key"],
    }
    deleted = sum(
        cluster.bulk(index, (action("delete", hit["sort"][0]) for hit in cluster.scan(index, garbage)))
        for index in map(catalog.index_of, marked.generations)
    )
    gone = set(marked.dead)
    forgotten = {batch for batch, since in marked.abandoned.items() if now - since > _REMEMBERED_SECONDS}
    catalog.change_head(
        lambda head: replace(
            head,
            dead=[rev for rev in head.dead if rev not in gone],
            abandoned={batch: since for batch, since in head.abandoned.items() if batch not in forgotten},
        )
    )
    return deleted


def check(snapshots: Snapshots) -> list[str]:
    cluster, catalog = snapshots.cluster, snapshots.catalog
    repaired, created = [], cluster.indexes(catalog.index_start)
    in_use = set(map(catalog.index_of, catalog.head().generations))
    for index in created.keys() - in_use:
        if time.time() - created[index] > LEASE_SECONDS:  # A new one may be about to enter the head.
            cluster.delete_index(index)
            repaired.append(f"Deleted the leftover index {index}.")
    versions = list(_incomplete_versions(snapshots))
    if strays := [rev for rev, has_page in versions if not has_page]:
        catalog.change_head(lambda head: head.committing(strays))
        repaired.append(f"Removed the chunks of {counted(len(strays), 'deleted page')}.")
    if deleted := collect(snapshots):
        repaired.append(f"Deleted {counted(deleted, 'document')} of replaced pages and unfinished writes.")
    if broken := [rev for rev, has_page in versions if has_page]:
        hits = snapshots.read(None, lambda snapshot: snapshot.scan(PAGES, among("rev", broken[:5]), sort=["page"]))
        names = ", ".join(hit["sort"][0] for hit in hits)
        damaged = counted(len(broken), "page")
        raise StoreError(f"Chunks are missing from {damaged}, such as {names}. Delete those, and index them again.")
    return repaired


def _expired(head: Head, now: float) -> list[str]:
    return [batch for batch, since in head.open.items() if now - since > LEASE_SECONDS]


def _incomplete_versions(snapshots: Snapshots) -> Iterator[tuple[int, bool]]:
    """The revs that lack some of their documents, and whether each still has its page document."""
    after: Json = {}
    while buckets := snapshots.read(None, partial(_count_versions, after)):
        for bucket in buckets:
            if bucket["doc_count"] != (expected := bucket["expected"]["value"]):
                yield bucket["key"]["rev"], bool(expected)
        after = {"after": buckets[-1]["key"]}


def _count_versions(after: Json, snapshot: Snapshot) -> list[Json]:
    if snapshot.generation is None:
        return []
    each = {"composite": {"size": BLOCK, "sources": [{"rev": {"terms": {"field": "rev"}}}], **after}}
    aggs = {"each": each | {"aggs": {"expected": {"sum": {"field": "documents"}}}}}
    answer = snapshot.cluster.search(snapshot.index, {"query": snapshot.where(), "size": 0, "aggs": aggs})
    return list(answer.raw["aggregations"]["each"]["buckets"])
