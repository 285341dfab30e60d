"""Works out which pages a request may see."""

from dataclasses import replace
from functools import cache

from twofold.records import ALL, AllGroups, Generation
from twofold.search.request import Groups, Request, SuggestRequest
from twofold.search.rule_book import RuleBook
from twofold.settings import Settings
from twofold.stores.filters import (
    PAGE_KEY,
    AnyOf,
    Condition,
    Filter,
    Not,
    Scope,
    group_names,
    parse_filter,
    with_versions_listed,
)
from twofold.stores.protocol import Store
from twofold.text.analysis import all_analysers
from twofold.text.folding import spellings
from twofold.text.versions import VERSION_KEY

_EVERY_PAGE = Scope(groups=ALL, hide_junk=False)


def search_scope(
    store: Store, request: Request | SuggestRequest, settings: Settings, generation: Generation, rules: RuleBook
) -> Scope:
    excluded = (one.phrase(text) for text in settings.exclude_phrases for one in all_analysers(generation))
    hidden = rules.hidden + tuple(rules.for_query(request.query).hidden)
    scope = page_scope(store, request.filter, request.groups, settings, hidden, generation)
    if not settings.min_tokens and not settings.exclude_phrases:
        return scope
    return replace(scope, min_tokens=settings.min_tokens, excluded_phrases=tuple(dict.fromkeys(filter(None, excluded))))


def page_scope(
    store: Store,
    wanted: Filter | None,
    groups: Groups,
    settings: Settings,
    hidden: tuple[str, ...],
    generation: Generation | None,
) -> Scope:
    """`hidden` are the pages that rules hide."""
    return Scope(
        conditions=conditions_of(store, wanted, generation) + ((Not(AnyOf(PAGE_KEY, hidden)),) if hidden else ()),
        groups=visible_groups(groups),
        hide_junk=settings.hide_junk,
        kept_pages=spellings(*settings.keep_pages),
    )


def conditions_of(store: Store, wanted: Filter | None, generation: Generation | None = None) -> tuple[Condition, ...]:
    if wanted is None:
        return ()

    @cache
    def old_versions() -> list[str] | None:
        active = generation or store.generation()
        if active is None or not active.has_old_format:
            return None
        return list(store.facet_counts([VERSION_KEY], _EVERY_PAGE)[VERSION_KEY])

    return tuple(with_versions_listed(condition, old_versions) for condition in parse_filter(wanted))


def visible_groups(groups: Groups) -> tuple[str, ...] | AllGroups:
    return groups if isinstance(groups, AllGroups) else spellings(*group_names(groups))
