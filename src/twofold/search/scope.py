"""Turns a caller's filter and groups, and the settings that hide pages, into the `Scope` that a store enforces."""

from twofold.records import AllGroups
from twofold.search.request import Groups, Request
from twofold.settings import Settings
from twofold.stores.filters import Scope, group_names, parse_filter
from twofold.text.analysis import Analyser
from twofold.text.folding import spellings


def search_scope(request: Request, settings: Settings, analyser: Analyser) -> Scope:
    return Scope(
        conditions=parse_filter(request.filter),
        groups=visible_groups(request.groups),
        hide_junk=settings.hide_junk,
        kept_pages=spellings(*settings.keep_pages),
        min_tokens=settings.min_tokens,
        excluded_phrases=tuple(filter(None, map(analyser.phrase, settings.exclude_phrases))),
    )


def visible_groups(groups: Groups) -> tuple[str, ...] | AllGroups:
    return groups if isinstance(groups, AllGroups) else spellings(*group_names(groups))
