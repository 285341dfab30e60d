"""Brings the sources' records from formats 1 and 2 to format 3. `generations.py` migrates the pages and chunks.

The indexer leaves the record `upgrade` when it migrates a knowledge base. That record lives until each source has been
synced once, so that those syncs can name the pages which the earlier release refused.
"""

from typing import Any

from twofold.ingest.gate.followed import Inherited, inherited_groups
from twofold.ingest.gate.origins import Origin, add_tombstones
from twofold.ingest.indexer import UPGRADE, Indexer
from twofold.ingest.shingles import Sketch
from twofold.stores.protocol import Records, update_record


def is_due(records: Records) -> bool:
    upgrade = records.record(UPGRADE)
    return upgrade is not None and "unsynced" not in upgrade


def note_upgraded(records: Records, sources: list[str]) -> None:
    update_record(records, UPGRADE, lambda _: {"unsynced": sources} if sources else None)


def is_first_sync(records: Records, source: str) -> bool:
    return bool(source) and source in (records.record(UPGRADE) or {}).get("unsynced", ())


def note_synced(records: Records, source: str) -> None:
    def change(upgrade: Any) -> dict[str, list[str]] | None:
        others = [name for name in (upgrade or {}).get("unsynced", ()) if name != source]
        return {"unsynced": others} if others else None

    update_record(records, UPGRADE, change)


def migrate_tombstones(indexer: Indexer, sources: list[str]) -> None:
    """Format 2 kept the tombstones of folders in one record, and each site's in another, beside its live pages."""
    tombstones = [
        Origin(page, tuple(groups), Sketch.from_json([sample, size, ""]), is_gone=True)
        for page, _, groups, _, _, (sample, size) in (indexer.record("vanished") or {}).values()
    ]
    of_sites = [f"site-restricted:{source}" for source in sources]
    for name in of_sites:
        for page, (_, groups, sample, size, is_gone) in (indexer.record(name) or {}).items():
            if is_gone and size:
                tombstones.append(Origin(page, tuple(groups), Sketch.from_json([sample, size, ""]), is_gone=True))
    add_tombstones(indexer, tombstones)
    for name in ("vanished", *of_sites):
        update_record(indexer, name, lambda _: None)


def migrate_inherited(records: Records, groups_by_page: dict[str, list[str]]) -> None:
    """Format 2 did not note the page that they came from."""
    inherited = inherited_groups(records)
    for page, groups in groups_by_page.items():
        inherited.set(page, Inherited(tuple(groups), ""))
    inherited.save()
