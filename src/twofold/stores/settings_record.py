"""A knowledge base's settings, as its store keeps them. Those that only a newer twofold knows are left in place."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from twofold.settings import Settings
from twofold.stores.protocol import Metadata, update_record

log = logging.getLogger(__name__)

SETTINGS = "settings"


class SettingsRecord:
    def __init__(self, store: Metadata) -> None:
        self._store = store
        self._warned_of: set[str] = set()

    def read(self) -> Settings:
        return self.parse(self._store.record(SETTINGS))

    def parse(self, record: Mapping[str, Any] | None) -> Settings:
        settings, ignored = Settings.from_stored(record or {})
        if names := ignored.keys() - self._warned_of:
            self._warned_of |= names
            log.warning(
                "This twofold cannot use what %r has stored for %s, and ignores it. A newer one may have set it.",
                self._store.kb,
                ", ".join(map(repr, sorted(names))),
            )
        return settings

    def change(self, settings: Mapping[str, Any]) -> None:
        self.update(lambda _: settings)

    def update(self, changes_to: Callable[[Settings], Mapping[str, Any]]) -> Settings:
        """Store changes that depend on the current settings, and give the settings that they were made to.

        `changes_to` runs again if another writer got in between.
        """
        current = Settings()

        def changed(stored: dict[str, Any] | None) -> dict[str, Any]:
            nonlocal current
            current, ignored = Settings.from_stored(stored or {})
            changes = changes_to(current)
            kept = {name: value for name, value in ignored.items() if name not in changes}
            return current.changed(changes).differences() | kept

        update_record(self._store, SETTINGS, changed)
        return current
