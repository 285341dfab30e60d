"""A key such as `group` may be a sidebar's, or a typo for `groups`. It is a typo when it names a group in use."""

from functools import cached_property
from typing import Any

from twofold.ingest.indexer import Indexer
from twofold.ingest.readers.access import near_groups
from twofold.records import LISTED, Page, PageState, Standing
from twofold.stores.protocol import update_record
from twofold.text.folding import fold

# `pages` has the names under such keys for each page that was indexed, in case one of them becomes a group.
# `groups` has the names that pages were withheld for, so that deleting a group's last page publishes none of those.
_RECORD = "near-groups"


class NearGroups:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._groups_in_this_run: set[str] = set()
        self._admitted: dict[str, list[str]] = {}
        self._typos: set[str] = set()
        self._saved_typos: set[str] = set()

    def standing_of(self, page: Page) -> Standing:
        """`page` has the groups that it will be stored with."""
        self._groups_in_this_run.update(map(fold, page.groups))
        near = near_groups(page)
        if not near:
            return LISTED
        if reason := self._reason(page, self._stored_groups | self._groups_in_this_run):
            return Standing(PageState.WITHHELD, reason)
        self._admitted[page.id] = sorted({fold(name) for names in near.values() for name in names})
        self._indexer.warn(page.id, f"its `{min(near)}` restricts nothing. To restrict it, write `groups`")
        return LISTED

    def save(self) -> None:
        """Call it before the pages are written, so that a crash loses no name."""

        def change(record: Any) -> dict[str, Any]:
            pages, groups = (record or {}).get("pages", {}), (record or {}).get("groups", [])
            return {"pages": pages | self._admitted, "groups": sorted({*groups, *self._typos})}

        if self._admitted or self._typos != self._saved_typos:
            update_record(self._indexer, _RECORD, change)
            self._admitted, self._saved_typos = {}, set(self._typos)

    def earlier_typos(self) -> dict[str, str]:
        """Why to withhold each stored page whose key names a group that this run has brought into use."""
        in_use = self._groups_in_this_run
        admitted = (self._indexer.record(_RECORD) or {}).get("pages", {}) if in_use else {}
        suspects = [page for page, names in admitted.items() if in_use.intersection(names)]
        reasons = {}
        for stored in self._indexer.stored_pages(suspects):
            if stored.standing.state != PageState.WITHHELD and (reason := self._reason(stored.page, in_use)):
                reasons[stored.page.id] = reason
        self.save()
        return reasons

    @cached_property
    def _stored_groups(self) -> set[str]:
        groups = {fold(group) for page in self._indexer.restricted_pages().values() for group in page.groups}
        return groups | set((self._indexer.record(_RECORD) or {}).get("groups", ()))

    def _reason(self, page: Page, in_use: set[str]) -> str:
        for key, names in near_groups(page).items():
            meant = in_use.intersection(map(fold, names))
            is_as_restricted_as_meant = page.groups and meant.issuperset(map(fold, page.groups))
            if meant and not is_as_restricted_as_meant:
                self._typos |= meant
                return f"its `{key}` names the group {min(meant)}, but only `groups` restricts a page. Rename that key"
        return ""
