"""A search's arguments, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from twofold.errors import InvalidInput
from twofold.records import AllGroups, Mode, Rerank
from twofold.settings import Settings
from twofold.stores.filters import Scope, group_names, parse_filter
from twofold.text.analysis import Analyser
from twofold.text.folding import spellings

LARGEST_SIZE = 100
Groups = str | Sequence[str] | AllGroups | None


@dataclass(frozen=True)
class Request:
    query: str
    size: int = 5
    page: int = 1
    mode: Mode = "hybrid"
    rerank: Rerank | None = None
    filter: Mapping[str, Any] | None = None
    groups: Groups = None
    snippets: bool = False
    explain: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.query, str) or not self.query.strip():
            raise InvalidInput("The query is empty. Type a question, some words or an error code.")
        if type(self.size) is not int or not 1 <= self.size <= LARGEST_SIZE:
            raise InvalidInput(f"size takes a whole number from 1 to {LARGEST_SIZE}, not {self.size!r}.")
        if type(self.page) is not int or self.page < 1:
            raise InvalidInput(f"page takes a whole number of at least 1, not {self.page!r}.")
        for name, value, choices in (("mode", self.mode, Mode), ("rerank", self.rerank or "off", Rerank)):
            if value not in get_args(choices):
                raise InvalidInput(f"{name} takes {' or '.join(get_args(choices))}, not {value!r}.")
        parse_filter(self.filter)

    def scope(self, settings: Settings, analyser: Analyser) -> Scope:
        return Scope(
            conditions=parse_filter(self.filter),
            groups=visible_groups(self.groups),
            hide_junk=settings.hide_junk,
            kept_pages=spellings(*settings.keep_pages),
            min_tokens=settings.min_tokens,
            excluded_phrases=tuple(filter(None, map(analyser.phrase, settings.exclude_phrases))),
        )


def visible_groups(groups: Groups) -> tuple[str, ...] | AllGroups:
    return groups if isinstance(groups, AllGroups) else spellings(*group_names(groups))
