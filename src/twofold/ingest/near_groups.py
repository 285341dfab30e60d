"""A key such as `group` may be a sidebar's, or a typo for `groups`. It is a typo when it names a group in use."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from twofold.ingest.readers.access import near_groups
from twofold.records import Page, PageState, Standing
from twofold.stores.protocol import PageReader, Records, StoredPage, update_record
from twofold.text.folding import fold

# `pages` has the names under such keys for each page that was indexed, in case one of them becomes a group.
# `groups` has the names that pages were withheld for, so that deleting a group's last page publishes none of those.
_RECORD = "near-groups"


class NearGroups:
    def __init__(self, store: PageReader, records: Records, warn: Callable[[str, str], None]) -> None:
        self._store, self._records, self._warn = store, records, warn
        self._written: set[str] = set()
        self._admitted: dict[str, list[str]] = {}
        self._typos: set[str] = set()

    def screen(self, pages: Iterable[StoredPage]) -> Iterator[StoredPage]:
        """A withheld page has no digest, so that the next run reads it again."""
        for stored in pages:
            self._written.update(map(fold, stored.page.groups))
            near = near_groups(stored.page)
            if near and (reason := self._reason(stored.page, self._in_use | self._written)):
                stored = replace(stored, standing=Standing(PageState.WITHHELD, reason), digest="")
            elif near:
                self._admitted[stored.page.id] = sorted({fold(name) for names in near.values() for name in names})
                self._warn(stored.page.id, f"its `{min(near)}` restricts nothing. To restrict it, write `groups`")
            yield stored

    def save(self) -> None:
        """Call it before the screened pages are written, so that a crash loses no name."""

        def change(record: Any) -> dict[str, Any]:
            pages, groups = (record or {}).get("pages", {}), (record or {}).get("groups", [])
            return {"pages": pages | self._admitted, "groups": sorted({*groups, *self._typos})}

        if self._admitted or self._typos:
            update_record(self._records, _RECORD, change)
            self._admitted = {}

    def earlier_typos(self) -> dict[str, str]:
        """Why to withhold each stored page whose key names a group that the screened pages have brought into use."""
        admitted = (self._records.record(_RECORD) or {}).get("pages", {}) if self._written else {}
        suspects = [page for page, names in admitted.items() if self._written.intersection(names)]
        visible = (
            one.page
            for one in (self._store.stored_pages(suspects) if suspects else ())
            if one.standing.state is not PageState.WITHHELD
        )
        return {page.id: reason for page in visible if (reason := self._reason(page, self._written))}

    @cached_property
    def _in_use(self) -> set[str]:
        groups = {fold(group) for page in self._store.restricted_pages().values() for group in page.groups}
        return groups | set((self._records.record(_RECORD) or {}).get("groups", ()))

    def _reason(self, page: Page, in_use: set[str]) -> str:
        for key, names in near_groups(page).items():
            meant = in_use.intersection(map(fold, names))
            if meant and not (page.groups and meant.issuperset(map(fold, page.groups))):
                self._typos |= meant
                return f"its `{key}` names the group {min(meant)}, but only `groups` restricts a page. Rename that key"
        return ""
