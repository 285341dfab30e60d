"""What every part of a knowledge base shares: its store, models, settings and logs."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from twofold.analytics.logs import Logs, OpenLog
from twofold.caches import note_closed, note_opened
from twofold.errors import TwofoldError
from twofold.models.registry import Models, check_settings
from twofold.records import (
    ALL,
)
from twofold.search import calibration, rules
from twofold.search.page_names import page_named
from twofold.search.request import Groups
from twofold.search.scope import conditions_of, visible_groups
from twofold.settings import Settings
from twofold.stores.filters import Scope
from twofold.stores.protocol import Store
from twofold.stores.settings_record import SettingsRecord
from twofold.text.folding import spellings

if TYPE_CHECKING:
    from twofold.ingest.writer import Writer


class Base:
    def __init__(self, store: Store, models: Models, open_log: OpenLog) -> None:
        self._store, self._models = store, models
        self._settings = SettingsRecord(store)
        self._logs = Logs(store, open_log, self._settings.read)
        try:
            if generation := store.generation():
                models.refuse_another(generation)
        except TwofoldError:
            store.close()
            raise
        note_opened(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store, and stop any work in the background. The next `index` or `add` resumes that work."""
        self._stop_embedding()
        self._logs.close()
        self._store.close()
        note_closed(self)

    @property
    def settings(self) -> Settings:
        """The knowledge base's current settings. Use `configure` to change them."""
        return self._settings.read()

    def configure(self, **settings: Any) -> Settings:
        """Change settings. They are stored with the knowledge base, and so apply to every process that opens it.

        Args:
            **settings: New values by name, such as `analytics_days=30`. None restores a setting's default. `twofold
                config --all` lists the names.

        Returns:
            All the settings, after the change.

        Raises:
            InvalidInput: A name is unknown, or a value is not allowed. Nothing is changed.
        """
        check_settings(Settings().changed(settings))
        before = self.settings
        self._settings.change(settings)
        self._logs.expire(before, self.settings)
        return self.settings

    def drop(self) -> None:
        """Delete the knowledge base for good, with its pages, settings and logs."""
        self._stop_embedding()
        self._store.drop()
        self._logs.drop()

    def _readable(self, filter: Mapping[str, Any] | None, groups: Groups, unlisted: bool = True) -> Scope:
        """The pages that can be read by id: listed and unlisted ones, and the unpublished ones in `keep_pages`."""
        settings = self.settings
        return Scope(
            conditions_of(self._store, filter),
            visible_groups(groups),
            hide_junk=settings.hide_junk and not unlisted,
            kept_pages=spellings(*settings.keep_pages),
        )

    def _named(self, name: str, groups: Groups = ALL) -> str:
        """The id for an id or a URL, among the pages of any state that the groups may see."""
        return page_named(self._store, name, lambda page_id: self._is_for(groups, page_id))

    def _named_in(self, name: str, scope: Scope) -> str:
        """The id for an id or a URL, among the pages that can be read in the scope."""
        return page_named(self._store, name, lambda page_id: self._store.page(page_id, scope) is not None)

    def _is_for(self, groups: Groups, page_id: str) -> bool:
        """Whether the page is stored, and the groups may see it."""
        from twofold.ingest.questions.listing import may_see

        return any(
            may_see(visible_groups(groups), stored.page.groups) for stored in self._store.stored_pages([page_id])
        )

    @cached_property
    def _writer(self) -> "Writer":
        from twofold.ingest.rules import RuleCalls
        from twofold.ingest.writer import Writer
        from twofold.search.page_names import names_of_url
        from twofold.search.rule_following import extend_rules, follow_versions, ruled_pages

        calls = RuleCalls(ruled_pages, extend_rules, follow_versions, rules.always_hidden_pages, names_of_url)
        return Writer(self._store, lambda: self._models, self._settings.read, calibration.keep_current, calls)

    def _stop_embedding(self) -> None:
        if "_writer" in vars(self):
            self._writer.maintenance.stop()
